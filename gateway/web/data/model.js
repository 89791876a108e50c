// Holds all that the views of one experiment show, and keeps it up to date.

import { Choices } from "../base/address.js";
import { Pager } from "../base/tables.js";
import { chosenScale } from "../base/widgets.js";
import { Dimensions } from "./dimensions.js";
import { filterTrials } from "./filter.js";
import { PacedRead, ignoreSourceError, poll } from "./polling.js";
import { hasEnded, plannedCount, source } from "./source.js";
import { TrialStore } from "./trial_store.js";

/** Of a larger batch, no job is held. Its page reads only the rows that it shows. */
const MOST_JOBS = 10_000;
/** An analysis costs the broker a model's fit. */
const ANALYSIS_PAUSE_MS = 5000;

/** Fires `change` whenever anything that a view shows may differ. */
export class ExperimentModel extends EventTarget {
  status = null;
  failure = null;
  /** It is here so that the table's page outlives its view. */
  pager = new Pager();
  /** Goes up when anything but `status` changes, so that idle views need not redraw. */
  version = 0;

  /** Null for a large batch. */
  #store = null;
  #reads;

  constructor(name, signal) {
    super();
    this.name = name;
    this.signal = signal;
    // A browser keeps only six connections to a server, so a hidden tab gives its stream up.
    document.addEventListener("visibilitychange", () => this.#store?.unfollow(), { signal });
    signal.addEventListener("abort", () => this.#store?.unfollow());
    poll(
      signal,
      () => this.#refresh(),
      (error) => {
        this.failure = error;
        this.dispatchEvent(new Event("change"));
      },
    );
  }

  /** Takes the reader's choices from the query of a URL. */
  choose(query) {
    this.choices = new Choices(query, () => this.#applyChoices());
    if (this.status) this.#applyChoices();
  }

  get isBatch() {
    return this.axes.objectives.length === 0;
  }

  get noun() {
    return this.isBatch ? "job" : "trial";
  }

  get holdsTrials() {
    return this.#store !== null;
  }

  get hasSets() {
    return !this.isBatch && (this.spec.repeats > 1 || this.spec.confirm > 0);
  }

  get details() {
    return this.#store.details;
  }

  /** How many trials are still on their way. */
  get unread() {
    return this.#store?.unread ?? 0;
  }

  /** The kind of axis on which results are drawn. */
  get scale() {
    return chosenScale(this.choices);
  }

  record(trial) {
    return this.#store.records[trial];
  }

  async #start(status) {
    const [axes, spec] = await Promise.all(["axes", "spec"].map((p) => source.read(status.id, p)));
    Object.assign(this, { axes, spec, errors: [], front: [], sets: [] });
    this.importances = {};
    this.#store?.unfollow();
    this.#store = this.#isLargeBatch(status) ? null : new TrialStore(status);
    this.#reads = {
      summaries: new PacedRead(),
      errors: new PacedRead(),
      analysis: new PacedRead(ANALYSIS_PAUSE_MS),
    };
    this.status = status;
    this.#collectTrials();
  }

  #isLargeBatch(status) {
    return this.isBatch && plannedCount(status) > MOST_JOBS;
  }

  async #refresh() {
    const status = await source.status(this.name);
    // The name has passed to a new experiment, or the store was rolled back.
    const isNew = status.id !== this.status?.id || status.seq < this.status.seq;
    if (isNew || (this.holdsTrials && this.#isLargeBatch(status))) await this.#start(status);
    this.status = status;
    this.failure = null;
    if (!this.signal.aborted && !document.hidden) this.#store?.follow(status);

    const { completed, pruned, failed } = status.counts;
    const results = [status.state, status.revision, completed, pruned, failed].join();
    this.#analyse(results);
    const updates = [
      await this.#store?.read(status),
      await this.#reads.errors.run(results, () => this.#readErrors()),
      await this.#reads.summaries.run(
        [results, status.trials, this.#store?.specChanges].join(),
        () => this.#readSummaries(),
      ),
    ];
    if (updates.some(Boolean)) this.#collectTrials();
    this.dispatchEvent(new Event("change"));
    if (this.unread > 0) return 0;
    if (hasEnded(status.state) && !this.#store?.isFollowing) return 2000;
    // Redrawing takes longer with more trials, and must leave the page time to answer its reader.
    return 700 + this.trials.length / 40;
  }

  /** Has the broker bring its advice up to date. No view waits: a later status brings it. */
  #analyse(results) {
    if (this.isBatch || !source.live || hasEnded(this.status.state)) return;
    const ask = () => source.analysedStatus(this.status.id);
    this.#reads.analysis.run(results, ask).catch(ignoreSourceError);
  }

  async #readErrors() {
    this.errors = await source.read(this.status.id, "errors");
  }

  async #readSummaries() {
    const { id } = this.status;
    const parts = ["spec", "axes"];
    if (!this.isBatch) parts.push("importances");
    if (this.hasSets) parts.push("sets");
    if (this.axes.objectives.length > 1) parts.push("front");
    await Promise.all(parts.map(async (part) => (this[part] = await source.read(id, part))));
  }

  #collectTrials() {
    this.trials = this.#store?.records.filter(Boolean) ?? [];
    this.dimensions = new Dimensions(this.axes, this.spec, this.trials);
    this.shown = filterTrials(this.trials, this.dimensions, this.choices);
    this.version++;
  }

  #applyChoices() {
    this.shown = filterTrials(this.trials, this.dimensions, this.choices);
    this.version++;
    this.dispatchEvent(new Event("change"));
  }
}
