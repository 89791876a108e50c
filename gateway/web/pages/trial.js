// The page of one trial: its result, curve, parameters, attempts, log and artifacts.

import { wholeCurves } from "../charts/curves.js";
import { table } from "../base/tables.js";
import { h, patch } from "../base/dom.js";
import {
  NO_VALUE,
  counted,
  duration,
  exact,
  dateTime,
  number,
  size,
  typedParams,
} from "../base/format.js";
import { Plot } from "../charts/plot.js";
import { poll } from "../data/polling.js";
import { hasEnded, source } from "../data/source.js";
import {
  badge,
  card,
  code,
  copyButton,
  errorReport,
  facts,
  failureState,
  notice,
  select,
  tile,
} from "../base/widgets.js";

/** Listing files means fetching them all, so above this size the reader must ask for it. */
const LARGEST_AUTO_LISTED_BYTES = 16 * 1024 * 1024;
const MOST_FILES = 500;

function provenance({ origin, set, revision, exit_status: exitStatus }) {
  const parts = [
    { added: "Added", confirmation: "Run again to confirm" }[origin],
    set !== undefined && `Set ${set}`,
    `Revision ${revision}`,
    exitStatus !== undefined && `Exit status ${exitStatus}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

function summary(name, wayBack, { record, scored_step: scoredStep = record.step }) {
  const cores = record.cpu_seconds / record.seconds;
  return [
    h(
      "div.heading",
      h("a.parent", { href: wayBack }, name),
      h("h1", `Trial ${record.trial}`),
      badge(record.state),
      h("span.faint", record.name),
      h("span.faint.last", provenance(record)),
    ),
    h(
      "div.tiles.even",
      tile("Score", number(record.score, 6), scoredStep !== null && `at step ${scoredStep}`),
      record.mean_score !== undefined && tile("Mean of its set", number(record.mean_score, 6)),
      tile("Time", duration(record.seconds), counted(record.attempts, "attempt")),
      tile(
        "CPU time",
        duration(record.cpu_seconds),
        cores > 0 && `${number(cores, 2)} cores on average`,
      ),
      tile("Peak memory", size(record.peak_memory), record.agent && `on ${record.agent}`),
    ),
    record.reason && notice("Why", record.reason),
    record.feasible === false && notice("Not ranked", "it breaks a constraint"),
    record.error && card("Error", null, errorReport(record.error, !source.live)),
  ];
}

function placeOf({ agent, placement: { cores, gpus, xpus } }) {
  const kinds = Object.entries({ core: cores, GPU: gpus, XPU: xpus });
  const used = kinds.filter(([, ids]) => ids.length > 0).map(([kind, ids]) => `${kind} ${ids}`);
  return h("div", agent, " ", h("span.faint", used.join(" · ")));
}

/** The kept checkpoints. The one that earned the score, which `tunemq pull` gives, is marked. */
function checkpointsCard({ record, checkpoints, scored_step: scoredStep }) {
  const pulledStep = scoredStep ?? checkpoints.at(-1).step;
  const scored = record.score !== null && (scoredStep ?? record.step);
  const row = ({ step, blob }) => [
    `step ${step}`,
    [size(blob.size), step === scored && h("span.star", "scored")],
  ];
  const isKept = checkpoints.some(({ step }) => step === pulledStep);
  return card(
    "Checkpoints",
    "tunemq pull --step N fetches one",
    facts(checkpoints.map(row)),
    !isKept && notice("Not kept", `the checkpoint of step ${pulledStep}, which gave the score`),
  );
}

function attemptsCard({ attempts }) {
  const head = ["Attempt", "Started", "Time", "Where", "Ending"].map((title) => h("th", title));
  const row = ({ attempt, started, ended, ending, error, workers }) => {
    const outcome = error ? `${error.kind}: ${error.message}` : (ending ?? "running");
    const cells = [attempt, dateTime(started), duration((ended ?? source.now()) - started)];
    cells.push(workers.length > 0 ? workers.map(placeOf) : NO_VALUE, outcome);
    return h(
      "tr",
      cells.map((cell) => h("td", cell)),
    );
  };
  return card("Attempts", null, table("Attempts", head, attempts.map(row)));
}

function detailCards(trial, spec) {
  const { record, command, attempts } = trial;
  const params = Object.entries(typedParams(spec, record)).map(([name, value]) => [
    name,
    exact(value),
  ]);
  const metrics = Object.entries(record.metrics).map(([name, value]) => [name, number(value, 8)]);
  const attrs = Object.entries(record.attrs ?? {}).map(([name, value]) => [name, exact(value)]);
  const listed = (pairs) => (pairs.length > 0 ? facts(pairs) : h("p.faint", "None"));
  return [
    h(
      "div.charts",
      card("Parameters", `seed ${record.seed}`, listed(params)),
      card("Metrics", null, listed(metrics)),
      attrs.length > 0 && card("Attributes", null, facts(attrs)),
    ),
    command && card("Run it again", copyButton(), h("pre.wrapped", { tabindex: 0 }, command)),
    attempts.length > 0 && attemptsCard(trial),
    trial.checkpoints.length > 0 && checkpointsCard(trial),
  ];
}

export class TrialPage {
  #summary = h("div.stack", h("p.empty", "Loading"));
  #detailCards = h("div.stack");
  #metricChoice = h("div");
  #output = h("div.stack");
  #trial = null;
  #spec = null;
  #shown = null;
  #metric = null;
  #rank = 0;
  #log = null;
  #stacks = null;
  #files = null;

  /** `wayBack` is the link to its experiment. */
  constructor(name, trialNumber, wayBack, signal) {
    Object.assign(this, { name, number: trialNumber, wayBack });
    this.plot = new Plot("Learning curve", 220, signal);
    this.curveCard = card("Learning curve", this.#metricChoice, this.plot.element);
    this.curveCard.hidden = true;
    this.element = h("div.stack", this.#summary, this.curveCard, this.#detailCards, this.#output);
    const showFailure = (error) => {
      this.#shown = null;
      patch(this.#summary, failureState(error));
    };
    poll(signal, () => this.#refresh(), showFailure);
  }

  get #workers() {
    return this.#trial.attempts.at(-1)?.workers ?? [];
  }

  get #archive() {
    const archives = this.#trial.attempts.map(({ workers }) => workers[this.#rank]?.artifacts);
    return archives.findLast(Boolean);
  }

  async #refresh() {
    this.#trial = await source.trial(this.name, this.number);
    const { state, attempts } = this.#trial.record;
    const outcome = `${state} ${attempts}`;
    if (hasEnded(state) && outcome === this.#shown) return 3000;
    this.#spec ??= await source.read(this.name, "spec");
    patch(this.#summary, summary(this.name, this.wayBack, this.#trial));
    patch(this.#detailCards, detailCards(this.#trial, this.#spec));
    this.#showCurve();
    await this.#readOutput();
    this.#shown = outcome;
    return 1000;
  }

  async #readOutput() {
    if (this.#workers.length === 0) return;
    this.#log = await source.log(this.name, this.number, this.#rank);
    this.#files = null;
    if (source.live && this.#archive?.size < LARGEST_AUTO_LISTED_BYTES) await this.#listFiles();
    this.#showOutput();
  }

  async #listFiles() {
    this.#files = await source.artifacts(this.name, this.number, this.#rank);
  }

  async #takeStacks() {
    this.#stacks = await source.stack(this.name, this.number);
  }

  /** Makes a button that shows the error in the page if its action fails. */
  #action(text, work) {
    const onclick = async ({ target }) => {
      target.textContent = "Working";
      const failure = await work().catch((error) => error);
      this.#showOutput(failure);
    };
    return h("button", { type: "button", onclick }, text);
  }

  #showCurve() {
    const { reports, record } = this.#trial;
    this.curveCard.hidden = reports.length < 2;
    const metrics = Object.keys(record.metrics);
    const scored = metrics.find((name) => record.metrics[name] === record.score);
    const metric = this.#metric ?? scored ?? metrics[0];
    const choose = (name) => {
      this.#metric = name;
      this.#showCurve();
    };
    patch(this.#metricChoice, metrics.length > 1 && select("Metric", metrics, metric, choose));
    this.plot.show((painter) =>
      wholeCurves(painter, [{ reports, colour: "accent" }], metric, "auto"),
    );
  }

  #showOutput(failure) {
    const before = this.#output.querySelector(".log");
    const follows = !before || before.scrollTop + before.clientHeight >= before.scrollHeight - 8;
    patch(
      this.#output,
      this.#logCard(),
      this.#stacks && card("Stacks", null, code(this.#stacks)),
      this.#archive && this.#filesCard(),
      failure && notice("Failed", failure.message),
    );
    const log = this.#output.querySelector(".log");
    if (log && follows) log.scrollTop = log.scrollHeight;
  }

  #logCard() {
    const ranks = this.#workers.map((_, rank) => `rank ${rank}`);
    const chooseRank = (text) => {
      this.#rank = ranks.indexOf(text);
      this.#readOutput().catch((error) => this.#showOutput(error));
    };
    const controls = source.live && [
      ranks.length > 1 && select("Worker", ranks, ranks[this.#rank], chooseRank),
      this.#trial.record.state === "running" &&
        this.#action("Show stacks", () => this.#takeStacks()),
      h("a", { href: source.logUrl(this.name, this.number, this.#rank) }, "Whole log"),
    ];
    const none = this.#log === null ? "This report leaves it out" : "No output";
    const text = this.#log ? h("pre.log", { tabindex: 0 }, this.#log) : h("p.faint", none);
    return card("Log", controls, text);
  }

  #filesCard() {
    const packed = `${size(this.#archive.size)} packed`;
    if (!source.live) return card("Artifacts", packed, h("p.faint", "tunemq pull fetches them"));
    if (!this.#files)
      return card(
        "Artifacts",
        packed,
        this.#action("List files", () => this.#listFiles()),
      );
    const file = ({ path, size: bytes }) => [
      h("a", { href: source.artifactUrl(this.name, this.number, this.#rank, path) }, path),
      size(bytes),
    ];
    const more = this.#files.length > MOST_FILES && h("p.faint", "tunemq pull fetches the rest");
    const listed = facts(this.#files.slice(0, MOST_FILES).map(file));
    return card("Artifacts", counted(this.#files.length, "file"), listed, more);
  }
}
