// Holds the data of one experiment and keeps it up to date. Events only say which trials changed,
// and those are fetched again, so the rules for what an event means stay in the broker.

import { Dimensions } from "./dimensions.js";
import { Filter } from "./filter.js";
import { poll } from "./polling.js";
import { hasEnded, readTrials, source, trialCount } from "./source.js";

/** Curves and attempts are kept for this many trials that changed last, and for the best. */
const MOST_DETAILED_TRIALS = 2000;
const OLDER_PER_READ = 10000;
/** Changed trials whose numbers differ by less than this are read in one request. */
const MERGED_GAP = 16;

/** Merges sorted trial numbers into ranges of [first, end). */
function ranges(numbers) {
  const found = [];
  for (const number of numbers) {
    const last = found.at(-1);
    if (last && number < last[1] + MERGED_GAP) last[1] = number + 1;
    else found.push([number, number + 1]);
  }
  return found;
}

/** Fires `change` whenever anything that a view shows may differ. */
export class ExperimentModel extends EventTarget {
  status = null;
  failure = null;
  filter = new Filter(() => this.#notifyViews(true));
  /** The reader's choices, such as the sort order. They are here so that they outlive a view. */
  choices = {};
  /** Goes up when `trials`, `shown` or a summary changes, so that idle views need not redraw. */
  version = 0;

  #stream = null;

  constructor(name, signal) {
    super();
    this.name = name;
    this.signal = signal;
    // A browser keeps only six connections to a server, so a hidden tab gives its stream up.
    document.addEventListener("visibilitychange", () => this.#closeStream(), { signal });
    signal.addEventListener("abort", () => this.#closeStream());
    poll(
      signal,
      () => this.#refresh(),
      (error) => {
        this.failure = error;
        this.#notifyViews(false);
      },
    );
  }

  #records;
  #changed;
  #seq;
  #summaries;

  async #start(status) {
    this.#closeStream();
    const [axes, spec] = await Promise.all(["axes", "spec"].map((p) => source.read(status.id, p)));
    const count = trialCount(status);
    this.#records = new Array(count);
    this.#seq = status.seq;
    this.#summaries = { outcomes: null, due: 0 };
    /** Trials below this number have yet to be read. */
    this.unread = Math.max(0, count - MOST_DETAILED_TRIALS);
    this.#changed = new Set(d3.range(this.unread, count));
    Object.assign(this, { spec, errors: [], front: [], importances: {}, trials: [], shown: [] });
    this.details = new Map();
    this.dimensions = new Dimensions(axes);
  }

  async #refresh() {
    const seen = this.#seq;
    const status = await source.status(this.name);
    // The name has passed to a new experiment, or the store was rolled back.
    const isNew = status.id !== this.status?.id || status.seq < seen;
    if (isNew) await this.#start(status);
    this.status = status;
    this.failure = null;
    this.#openStream();

    for (const record of status.running) this.#records[record.trial] = record;
    if (status.best && !this.details.has(status.best.trial)) this.#changed.add(status.best.trial);
    const updates = [
      isNew || status.running.length > 0,
      await this.#readChanged(),
      !isNew && (await this.#readOlder()),
      await this.#readSummaries(),
    ];
    this.#notifyViews(updates.some(Boolean));
    if (this.unread > 0) return 0;
    // Redrawing takes longer with more trials, and must leave the page time to answer its reader.
    return hasEnded(status.state) && !this.#stream ? 2000 : 700 + this.trials.length / 40;
  }

  #openStream() {
    const isOver = hasEnded(this.status.state) && this.#seq >= this.status.seq;
    if (this.#stream || isOver || !source.live || this.signal.aborted || document.hidden) return;
    this.#stream = source.events(this.status.id, this.#seq);
    this.#stream.onmessage = (message) => this.#onEvent(JSON.parse(message.data));
    this.#stream.onerror = () => this.#closeStream();
  }

  #closeStream() {
    this.#stream?.close();
    this.#stream = null;
  }

  #onEvent(event) {
    this.#seq = event.seq;
    if (event.type === "experiment_updated") this.#summaries.outcomes = null;
    if (event.trial === undefined) return;
    this.#changed.add(event.trial);
    // The last run of a parameter set gives all of them their mean.
    const set = event.record?.set;
    if (set === undefined) return;
    for (let run = 0; run < this.spec.repeats; run++) {
      this.#changed.add(set * this.spec.repeats + run);
    }
  }

  async #readChanged() {
    const numbers = [...this.#changed].sort(d3.ascending);
    this.#changed.clear();
    try {
      for (const [from, end] of ranges(numbers)) {
        for (const detail of await readTrials(this.status.id, from, end, true)) {
          this.#records[detail.record.trial] = detail.record;
          this.details.delete(detail.record.trial); // A Map keeps the order of insertion.
          this.details.set(detail.record.trial, detail);
        }
      }
    } catch (error) {
      for (const number of numbers) this.#changed.add(number);
      throw error;
    }
    for (const number of this.details.keys()) {
      if (this.details.size <= MOST_DETAILED_TRIALS + 1) break;
      if (number !== this.status.best?.trial) this.details.delete(number);
    }
    return numbers.length > 0;
  }

  async #readOlder() {
    if (this.unread === 0) return false;
    const from = Math.max(0, this.unread - OLDER_PER_READ);
    for (const record of await readTrials(this.status.id, from, this.unread, false)) {
      this.#records[record.trial] = record;
    }
    this.unread = from;
    return true;
  }

  /** Each costs the broker a pass over all trials, so the pause is 20 times as long as the read. */
  async #readSummaries() {
    const { id, state, counts } = this.status;
    const outcomes = [state, counts.completed, counts.pruned, counts.failed].join();
    const started = performance.now();
    if (outcomes === this.#summaries.outcomes || started < this.#summaries.due) return false;
    const parts = ["spec", "errors", "importances"];
    if (this.dimensions.objectives.length > 1) parts.push("front");
    await Promise.all(parts.map(async (part) => (this[part] = await source.read(id, part))));
    const ended = performance.now();
    this.#summaries = { outcomes, due: ended + 20 * (ended - started) };
    return true;
  }

  #notifyViews(trialsChanged) {
    if (trialsChanged) {
      this.trials = this.#records.filter(Boolean);
      this.shown = this.filter.apply(this.trials);
      this.version++;
    }
    this.dispatchEvent(new Event("change"));
  }
}
