// The tabs of an experiment. Each gives its `element`, and `update` for when the model changed.

import { curves, front, history, knowsTimes, scatter } from "../charts/charts.js";
import { h, patch } from "../base/dom.js";
import { count, counted } from "../base/format.js";
import { ParallelPlot } from "../charts/parallel.js";
import { Plot } from "../charts/plot.js";
import { TrialTable } from "./trial_table.js";
import {
  card,
  code,
  copyButton,
  emptyState,
  errorReport,
  meter,
  select,
  swatch,
  trialLink,
} from "../base/widgets.js";

const CHART_HEIGHT = 250;
const MOST_SCATTERS = 24;
const MOST_IMPORTANCES = 9;
const TRIALS_PER_ERROR = 30;

function combineParts(element, ...parts) {
  return { element, update: () => parts.filter(Boolean).forEach((part) => part.update()) };
}

/** A card with one chart. `prepare` returns its painter and what stands beside its title. */
function chartCard(title, signal, prepare) {
  const plot = new Plot(title, CHART_HEIGHT, signal);
  const aside = h("div.row");
  const update = () => {
    const [paint, ...controls] = prepare(update);
    patch(aside, controls);
    plot.show(paint);
  };
  return { element: card(title, aside, plot.element), update };
}

/** A select whose choice the model remembers; it is left out when there is nothing to choose. */
function rememberedSelect(model, label, options, update) {
  const chosen = options.includes(model.choices[label]) ? model.choices[label] : options[0];
  const choose = (option) => {
    model.choices[label] = option;
    update();
  };
  return [chosen, options.length > 1 && select(label, options, chosen, choose)];
}

function historyCard(model, signal) {
  const isBatch = model.dimensions.objectives.length === 0;
  return chartCard(isBatch ? "Time taken" : "Best score", signal, (update) => {
    const options = knowsTimes(model) ? ["by time", "by trial"] : ["by trial"];
    const [chosen, control] = rememberedSelect(model, "Order", options, update);
    const paint = (painter) => history(painter, model, chosen === "by time");
    return [
      paint,
      control,
      !isBatch && [swatch("best", "best so far"), swatch("ramp", "worse to better")],
    ];
  });
}

function curvesCard(model, signal) {
  const part = chartCard("Learning curves", signal, (update) => {
    const details = [...model.details.values()];
    const stepped = details.filter(({ reports }) => reports.length > 1);
    const metrics = new Set(model.dimensions.objectives.map(({ title }) => title));
    for (const { record } of stepped) Object.keys(record.metrics).forEach((m) => metrics.add(m));
    part.element.hidden = stepped.length === 0 && !model.spec.early_stopping;
    const [metric, control] = rememberedSelect(model, "Metric", [...metrics], update);
    const states = ["running", "paused", "pruned", "failed"].filter((s) => model.status.counts[s]);
    return [(painter) => curves(painter, model, metric), control, states.map((s) => swatch(s, s))];
  });
  return part;
}

function frontCard(model, signal) {
  const { objectives } = model.dimensions;
  if (objectives.length < 2) return null;
  return chartCard("Pareto front", signal, (update) => {
    const titles = objectives.slice(1).map(({ title }) => title);
    const [title, control] = rememberedSelect(model, "Second objective", titles, update);
    const paint = (painter) =>
      front(painter, model, objectives[1 + titles.indexOf(title)], objectives[0]);
    return [paint, control, swatch("best", `${count(model.front.length)} on the front`)];
  });
}

function importanceCard(model) {
  if (model.dimensions.objectives.length === 0) return null;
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

function overview(model, signal) {
  const charts = [historyCard, curvesCard, frontCard].map((make) => make(model, signal));
  const varies = model.dimensions.parameters.length > 0;
  const parallel = varies && new ParallelPlot(model, signal);
  const importance = varies && importanceCard(model);
  const trials = new TrialTable(model);
  const element = h(
    "div.stack",
    h(
      "div.charts",
      charts.map((chart) => chart?.element),
    ),
    varies &&
      h(
        "div.split",
        card("Parallel coordinates", "Drag along an axis to filter", parallel.element),
        importance?.element,
      ),
    trials.element,
  );
  return combineParts(element, ...charts, parallel, importance, trials);
}

function parameters(model, signal) {
  const { dimensions, importances } = model;
  const charts = dimensions
    .mostImportant(importances, MOST_SCATTERS)
    .map((dimension) =>
      chartCard(dimension.title, signal, () => [
        (painter) => scatter(painter, model, dimension, dimensions.result),
        model.shown !== model.trials && `${counted(model.shown.length, "trial")} after the filter`,
      ]),
    );
  if (charts.length === 0) return combineParts(emptyState("No parameter varies"));
  return combineParts(
    h(
      "div.gallery",
      charts.map(({ element }) => element),
    ),
    ...charts,
  );
}

function errors(model) {
  const element = h("div.stack");
  const group = (error) => {
    const listed = error.trials.slice(0, TRIALS_PER_ERROR);
    return card(
      `${counted(error.count, "trial")} failed this way`,
      null,
      errorReport(error, true),
      h(
        "p.row",
        listed.map((trial) => h("a", { href: trialLink(model.name, trial) }, `#${trial}`)),
        error.count > listed.length && `and ${count(error.count - listed.length)} more`,
      ),
    );
  };
  const update = () =>
    patch(
      element,
      model.errors.length > 0 ? model.errors.map(group) : emptyState("No trial has failed"),
    );
  return { element, update };
}

function spec(model) {
  const element = h("div");
  const text = () => code(JSON.stringify(model.spec, null, 2));
  return {
    element,
    update: () => patch(element, card("With every default", copyButton(), text())),
  };
}

export const TABS = new Map([
  ["", { title: "Overview", make: overview }],
  ["parameters", { title: "Parameters", make: parameters }],
  ["errors", { title: "Errors", make: errors }],
  ["spec", { title: "Spec", make: spec }],
]);
