// The first tab of a batch: the failures first, then the run times, and the jobs by state.

import { experimentLink, trialLink } from "../base/address.js";
import { h, patch } from "../base/dom.js";
import { count, counted, duration, paramsText, typedParams } from "../base/format.js";
import { STATES, card, facts, narrowingSelect } from "../base/widgets.js";
import { histogram } from "../charts/histogram.js";
import { source } from "../data/source.js";
import { chartCard, combineParts } from "./cards.js";
import { JobTable } from "./job_table.js";

const MOST_RUNNING = 9;

function failuresCard(model) {
  const list = new JobTable(model, "Failed jobs");
  const causes = h("a", { href: `${experimentLink(model.name)}/errors` });
  const element = card("Failed jobs", causes, list.element);
  const update = () => {
    element.hidden = model.status.counts.failed === 0;
    patch(causes, model.errors.length > 0 && counted(model.errors.length, "cause"));
    list.update({ state: "failed", from: 0 });
  };
  return { element, update };
}

function runTimesCard(model, signal) {
  return chartCard("Run times", signal, () => {
    const times = model.status.run_times;
    const ended = d3.sum(times?.counts ?? []);
    return [
      (painter) => histogram(painter, times),
      ended > 0 && `${duration(times.sum / ended)} on average`,
    ];
  });
}

/** The jobs that have run longest come first, since one that hangs is among them. */
function runningCard(model) {
  const body = h("div");
  const element = card("Running now", null, body);
  const row = (job) => [
    [
      h("a", { href: trialLink(model.name, job.trial) }, `#${job.trial}`),
      ` ${duration(job.seconds)}`,
    ],
    h("div.line", paramsText(typedParams(model.spec, job))),
  ];
  const update = () => {
    const { running, counts, state } = model.status;
    const listed = running.toSorted((a, b) => b.seconds - a.seconds).slice(0, MOST_RUNNING);
    const more = counts.running - listed.length;
    element.hidden = state !== "running" && counts.running === 0;
    patch(
      body,
      listed.length > 0 ? facts(listed.map(row)) : h("p.empty", "Nothing"),
      more > 0 && h("p.faint", `and ${count(more)} more`),
    );
  };
  return { element, update };
}

function jobsCard(model) {
  const list = new JobTable(model, "Jobs");
  const start = h("input.short", {
    type: "number",
    min: 0,
    value: model.choices.get("from"),
    "aria-label": "From job",
    placeholder: "From job",
    oninput: () => model.choices.set("from", start.value),
  });
  const stateChoice = h("div.row");
  const update = () => {
    const { choices, status } = model;
    const inUse = STATES.filter((state) => status.counts[state] > 0);
    patch(stateChoice, narrowingSelect(choices, "state", "all states", inUse));
    const from = Math.min(2 ** 52, Math.max(0, Math.floor(Number(choices.get("from"))) || 0));
    list.update({ state: choices.oneOf("state", ["", ...STATES]), from });
  };
  return { element: card("Jobs", [stateChoice, start], list.element), update };
}

export function jobs(model, signal) {
  const [failures, running, all] = [failuresCard, runningCard, jobsCard].map((make) => make(model));
  const times = runTimesCard(model, signal);
  const charts = h("div.charts", times.element, source.live && running.element);
  const element = h("div.stack", failures.element, charts, all.element);
  return combineParts(element, failures, times, running, all);
}
