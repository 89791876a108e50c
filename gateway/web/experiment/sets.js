// The tab that ranks parameter sets by the mean of their runs, for `repeats` and `confirm`.

import { trialLink } from "../base/address.js";
import { h, patch } from "../base/dom.js";
import { count, counted, number } from "../base/format.js";
import { Pager, cells, heading, table } from "../base/tables.js";
import { card, swatch } from "../base/widgets.js";
import { leadingSets } from "../charts/sets.js";
import { hasEnded } from "../data/source.js";
import { chartCard, combineParts } from "./cards.js";
import { parameterColumns } from "./columns.js";

const MOST_LINKED_RUNS = 8;

/** The sets with a run that passes the filter, the best first, each with its `records` and `rank`. */
function rankedSets(model) {
  const shown = new Set(model.shown);
  const sign = model.dimensions.result.maximize ? -1 : 1;
  const all = model.sets.map((set) => {
    const records = set.trials.map((trial) => model.record(trial)).filter(Boolean);
    // The mean of a set that is still running may rest on one lucky run.
    const isFinal = set.mean !== undefined && records.every(({ state }) => hasEnded(state));
    return { ...set, records, isFinal };
  });
  const final = all.filter((set) => set.isFinal).sort((a, b) => sign * (a.mean - b.mean));
  final.forEach((set, index) => (set.rank = index + 1));
  return [...final, ...all.filter((set) => !set.isFinal)].filter(
    ({ records }) => model.shown === model.trials || records.some((trial) => shown.has(trial)),
  );
}

function setColumns(model) {
  const { recommended } = model.status;
  const runLinks = ({ trials }) => [
    trials
      .slice(0, MOST_LINKED_RUNS)
      .map((trial) => [h("a", { href: trialLink(model.name, trial) }, `#${trial}`), " "]),
    trials.length > MOST_LINKED_RUNS && "…",
  ];
  const name = ({ set, trials }) => [
    `set ${set}`,
    trials.includes(recommended?.trial) && h("span.star", "recommended"),
  ];
  const parameter = (column) => ({
    ...column,
    show: ({ params, trials }) => column.show({ params, trial: trials[0] }),
  });
  return [
    { title: "Rank", show: ({ rank }) => number(rank) },
    { title: "Set", show: name },
    { title: "Mean", numeric: true, show: ({ mean }) => h("strong", number(mean, 5)) },
    { title: "Deviation", numeric: true, show: ({ deviation }) => number(deviation, 3) },
    { title: "Runs", numeric: true, show: ({ runs }) => count(runs) },
    ...parameterColumns(model, model.dimensions).map(parameter),
    { title: "Trials", show: runLinks },
  ];
}

function setTable(model) {
  const body = h("div");
  const pager = new Pager();
  const update = () => {
    const [all, columns] = [rankedSets(model), setColumns(model)];
    const rows = pager.slice(all).map((set) => h("tr", cells(columns, set)));
    const total = [counted(all.length, "set"), model.shown !== model.trials && " after the filter"];
    patch(body, table("Sets", columns.map(heading), rows), pager.footer(total, update));
  };
  return { element: card("Parameter sets", null, body), update };
}

export function sets(model, signal) {
  const chart = chartCard("Leading sets", signal, () => [
    (painter) => leadingSets(painter, model, rankedSets(model)),
    swatch("best", "mean"),
    swatch("waiting", "one run"),
  ]);
  const list = setTable(model);
  return combineParts(h("div.stack", chart.element, list.element), chart, list);
}
