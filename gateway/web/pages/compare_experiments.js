// The page that shows experiments side by side: what they found and spent, and how their specs differ.

import { Choices, experimentLink, trialLink } from "../base/address.js";
import { h, patch } from "../base/dom.js";
import {
  duration,
  estimate,
  exact,
  number,
  paramsText,
  size,
  typedParams,
} from "../base/format.js";
import { differ, sideBySide } from "../base/tables.js";
import { seriesColour } from "../base/theme.js";
import {
  badge,
  choiceSelect,
  chosenScale,
  emptyState,
  failureState,
  progressText,
  rankedScore,
  scaleSelect,
  stateCounts,
  swatch,
} from "../base/widgets.js";
import { SPENDING, race } from "../charts/race.js";
import { Dimensions } from "../data/dimensions.js";
import { PacedRead, poll } from "../data/polling.js";
import { endedCount, readTrials, source, trialCount } from "../data/source.js";
import { chartCard } from "../experiment/cards.js";

/** The chart follows each experiment this far. */
const MOST_TRIALS = 20_000;
/** A comparison costs the broker an analysis of each experiment. */
const COMPARISON_PAUSE_MS = 5000;

/** Changes whenever an experiment has new results, or a new spec. */
const resultsKey = (status) =>
  [status.id, status.state, status.revision, status.trials, endedCount(status)].join();

async function readExperiment(status) {
  const [spec, axes] = await Promise.all(["spec", "axes"].map((p) => source.read(status.id, p)));
  if (axes.objectives.length === 0) return { status, spec, axes };
  const trials = await readTrials(status.id, 0, Math.min(MOST_TRIALS, trialCount(status)), false);
  return { status, spec, axes, trials, dimensions: new Dimensions(axes, spec, []) };
}

const specRow = ({ key, values }) => ({
  name: key,
  values: values.map((value) => (value === null ? undefined : exact(value))),
});

/** A score, above the trial and the parameters that it belongs to. */
const scoredSet = ({ status, spec }, set, score) => [
  h("strong", score),
  " ",
  h("a", { href: trialLink(status.name, set.trial) }, `trial ${set.trial}`),
  h("div.faint", paramsText(typedParams(spec, set))),
];

const objectiveText = ({ objectives }) =>
  objectives
    .map(({ metric, maximize }) => `${maximize ? "highest" : "lowest"} ${metric}`)
    .join(", ");

function sections(experiments, differences) {
  const rows = (readers) =>
    Object.entries(readers)
      .map(([name, read]) => ({
        name,
        values: experiments.map((one) => read(one.status, one) || undefined),
      }))
      .filter(({ values }) => values.some(Boolean));
  const found = {
    State: ({ state }) => badge(state),
    Owner: ({ owner }) => owner,
    Objective: (_, { axes }) => objectiveText(axes),
    Best: ({ best }, one) => best && scoredSet(one, best, number(rankedScore(best), 6)),
    Recommended: ({ recommended: set }, one) => set && scoredSet(one, set, estimate(set)),
    Outlook: ({ outlook }) => outlook?.text,
  };
  const spent = {
    Trials: (status) => [progressText(status), h("div.row.faint", stateCounts(status))],
    "Run time": ({ seconds }) => duration(seconds),
    "Time in trials": ({ trial_seconds: seconds }) => duration(seconds),
    Stored: (status) => size(status.size),
  };
  return [
    ["", rows(found)],
    ["Spent", rows(spent)],
    ["What differs in their specs", differences.map(specRow)],
  ];
}

/** Scores can share a chart only if they measure the same thing. */
function bestSoFar(painter, experiments, choices) {
  const goals = experiments.map(({ axes }) => axes.objectives[0]);
  if (differ(goals)) return "Their objectives differ";
  const series = experiments.map((one, index) => ({ ...one, colour: seriesColour(index) }));
  return race(painter, series, choices.oneOf("order", Object.keys(SPENDING)), chosenScale(choices));
}

export function compareExperimentsPage(query, signal) {
  const choices = new Choices(query, () => chart.update());
  const names = (choices.list("names") ?? []).map(String);
  if (names.length === 0) return emptyState("Tick experiments in their list to compare them");
  const body = h("div", h("p.empty", "Loading"));
  let experiments = [];

  const chart = chartCard("Best so far", signal, () => [
    (painter) => bestSoFar(painter, experiments, choices),
    names.map((name, index) => swatch(seriesColour(index), name)),
    choiceSelect(choices, "order", "Order", Object.keys(SPENDING)),
    scaleSelect(choices),
  ]);
  chart.element.hidden = true;
  const head = (name, index) =>
    swatch(seriesColour(index), h("a", { href: experimentLink(name) }, name));
  const compare = async () => {
    const comparison = await source.compare(names);
    experiments = await Promise.all(comparison.experiments.map(readExperiment));
    const content = sections(experiments, comparison.differences);
    patch(body, sideBySide("Experiments side by side", names.map(head), content));
    chart.element.hidden = experiments.some(({ dimensions }) => !dimensions);
    chart.update();
  };
  const paced = new PacedRead(COMPARISON_PAUSE_MS);
  const refresh = async () => {
    const statuses = await Promise.all(names.map(source.status));
    await paced.run(statuses.map(resultsKey).join(), compare);
    return 2000;
  };
  poll(signal, refresh, (error) => patch(body, failureState(error)));
  return h("div.stack", h("div.heading", h("h1", "Experiments side by side")), chart.element, body);
}
