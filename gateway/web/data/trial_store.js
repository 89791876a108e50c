// Holds the trials of one experiment and keeps them up to date. Events only say which trials
// changed, and those are fetched again, so the rules for what an event means stay in the broker.

import { hasEnded, readTrials, source, trialCount } from "./source.js";

/** Curves and attempts are kept for this many trials that changed last, and for the best. */
const MOST_DETAILED_TRIALS = 2000;
/** Of a larger experiment, the older trials are not read. A page would run out of memory. */
const MOST_TRIALS = 200_000;
const OLDER_PER_READ = 10_000;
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

export class TrialStore {
  /** By trial number, with holes. */
  records = [];
  /** `{record, reports, attempts, checkpoints}`, by trial number. */
  details = new Map();
  /** Goes up with each event that may have changed the spec. */
  specChanges = 0;

  #id;
  #seq;
  #stream = null;
  #changed = new Set();
  #changedSets = new Set();
  /** The trials from `#oldest` up to `#readFrom` have yet to be read. */
  #oldest;
  #readFrom;
  #count;

  constructor(status) {
    this.#id = status.id;
    this.#seq = status.seq;
    const count = trialCount(status);
    this.#oldest = source.live ? Math.max(0, count - MOST_TRIALS) : 0;
    this.#readFrom = this.#count = Math.max(0, count - MOST_DETAILED_TRIALS);
  }

  get unread() {
    return this.#readFrom - this.#oldest;
  }

  get isFollowing() {
    return this.#stream !== null;
  }

  /** Opens the stream of events, unless it is open or no event is to come. */
  follow(status) {
    const isOver = hasEnded(status.state) && this.#seq >= status.seq;
    if (this.#stream || isOver || !source.live) return;
    this.#stream = source.events(this.#id, this.#seq);
    this.#stream.onmessage = (message) => this.#onEvent(JSON.parse(message.data));
    this.#stream.onerror = () => this.unfollow();
  }

  unfollow() {
    this.#stream?.close();
    this.#stream = null;
  }

  /** Reads what is new or has changed, and a part of what is older. Says whether there was any. */
  async read(status) {
    const isFirst = this.records.length === 0;
    for (const record of status.running) this.records[record.trial] = record;
    this.#noteChanges(status);
    const changed = await this.#readChanged(status.best?.trial);
    const older = !isFirst || !changed ? await this.#readOlder() : false;
    return changed || older || status.running.length > 0;
  }

  #onEvent(event) {
    this.#seq = event.seq;
    if (event.type === "experiment_updated") this.specChanges++;
    if (event.trial !== undefined) this.#changed.add(event.trial);
    // The last run of a parameter set gives all of them their mean.
    if (event.record?.set !== undefined) this.#changedSets.add(event.record.set);
  }

  #noteChanges(status) {
    for (const count = trialCount(status); this.#count < count; this.#count++) {
      this.#changed.add(this.#count);
    }
    if (status.best && !this.details.has(status.best.trial)) this.#changed.add(status.best.trial);
    if (this.#changedSets.size === 0) return;
    this.records.forEach(
      ({ trial, set }) => this.#changedSets.has(set) && this.#changed.add(trial),
    );
    this.#changedSets.clear();
  }

  async #readChanged(best) {
    const numbers = [...this.#changed].sort(d3.ascending);
    this.#changed.clear();
    try {
      for (const [from, end] of ranges(numbers)) {
        for (const detail of await readTrials(this.#id, from, end, true)) {
          this.records[detail.record.trial] = detail.record;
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
      if (number !== best) this.details.delete(number);
    }
    return numbers.length > 0;
  }

  async #readOlder() {
    if (this.unread === 0) return false;
    // A report has its records at hand, however thinly they are spread.
    const from = source.live ? Math.max(this.#oldest, this.#readFrom - OLDER_PER_READ) : 0;
    for (const record of await readTrials(this.#id, from, this.#readFrom, false)) {
      this.records[record.trial] = record;
    }
    this.#readFrom = from;
    return true;
  }
}
