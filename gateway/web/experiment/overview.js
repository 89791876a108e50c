// The first tab of a search: its progress in charts, and the table of its trials.

import { h, patch } from "../base/dom.js";
import { count } from "../base/format.js";
import { card, choiceSelect, meter, swatch } from "../base/widgets.js";
import { front, history, knowsTimes } from "../charts/charts.js";
import { curves } from "../charts/curves.js";
import { ParallelPlot } from "../charts/parallel.js";
import { chartCard, combineParts } from "./cards.js";
import { TrialTable } from "./trial_table.js";

const MOST_IMPORTANCES = 9;

function historyCard(model, signal) {
  return chartCard(model.isBatch ? "Time taken" : "Best score", signal, () => {
    const orders = knowsTimes(model) ? ["by time", "by trial"] : ["by trial"];
    // Days may pass between two revisions, which would leave most of a time axis empty.
    if (model.status.revision > 1) orders.reverse();
    const byTime = model.choices.oneOf("order", orders) === "by time";
    return [
      (painter) => history(painter, model, byTime),
      choiceSelect(model.choices, "order", "Order", orders),
      !model.isBatch && [swatch("best", "best so far"), swatch("ramp", "worse to better")],
    ];
  });
}

function curvesCard(model, signal) {
  const part = chartCard("Learning curves", signal, () => {
    const stepped = [...model.details.values()].filter(({ reports }) => reports.length > 1);
    const names = new Set(model.dimensions.objectives.map(({ title }) => title));
    for (const { record } of stepped) Object.keys(record.metrics).forEach((m) => names.add(m));
    part.element.hidden = stepped.length === 0 && !model.spec.early_stopping;
    const metric = model.choices.oneOf("curve", [...names]);
    const states = ["running", "paused", "pruned", "failed"].filter((s) => model.status.counts[s]);
    return [
      (painter) => curves(painter, model, metric),
      choiceSelect(model.choices, "curve", "Metric", [...names]),
      states.map((state) => swatch(state, state)),
    ];
  });
  return part;
}

function frontCard(model, signal) {
  if (model.dimensions.objectives.length < 2) return null;
  return chartCard("Pareto front", signal, () => {
    const [first, ...others] = model.dimensions.objectives;
    const titles = others.map(({ title }) => title);
    const second = others[titles.indexOf(model.choices.oneOf("front", titles))];
    return [
      (painter) => front(painter, model, second, first),
      choiceSelect(model.choices, "front", "Second objective", titles),
      swatch("best", `${count(model.front.length)} on the front`),
    ];
  });
}

function importanceCard(model) {
  if (model.isBatch) return null;
  const body = h("div");
  const update = () => {
    const ranked = Object.entries(model.importances).sort((a, b) => b[1] - a[1]);
    const row = ([name, share]) => {
      const percent = `${Math.round(100 * share)}%`;
      return h("li", h("span", name), h("span.faint", percent), meter(share, percent));
    };
    if (ranked.length === 0) patch(body, h("p.empty", "Too few results to tell"));
    else patch(body, h("ol.shares", ranked.slice(0, MOST_IMPORTANCES).map(row)));
  };
  return { element: card("Importance", null, body), update };
}

/** It is hidden while no parameter varies, as before the first trial has asked for one. */
function parametersRow(model, signal) {
  const parallel = new ParallelPlot(model, signal);
  const importance = importanceCard(model);
  const element = h(
    "div.split",
    card("Parallel coordinates", "Drag along an axis to filter", parallel.element),
    importance?.element,
  );
  const visibility = { update: () => (element.hidden = model.dimensions.parameters.length === 0) };
  return combineParts(element, visibility, parallel, importance);
}

export function overview(model, signal) {
  const charts = [historyCard, curvesCard, frontCard].map((make) => make(model, signal));
  const parameters = parametersRow(model, signal);
  const trials = new TrialTable(model);
  const row = h(
    "div.charts",
    charts.map((chart) => chart?.element),
  );
  const element = h("div.stack", row, parameters.element, trials.element);
  return combineParts(element, ...charts, parameters, trials);
}
