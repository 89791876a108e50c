// The start page: a table of all experiments, the newest first.

import { h, patch } from "../base/dom.js";
import { duration, dateTime, number } from "../base/format.js";
import { poll } from "../data/polling.js";
import { source } from "../data/source.js";
import {
  badge,
  code,
  emptyState,
  experimentLink,
  failureState,
  linkedRow,
  progressBar,
  progressText,
  rankedScore,
  stateCounts,
  table,
} from "../base/widgets.js";

function row(status) {
  const href = experimentLink(status.name);
  const left = status.seconds_left === null ? "" : `${duration(status.seconds_left)} left`;
  return linkedRow(
    href,
    h("td", h("a.name", { href }, status.name), h("div.faint", `${status.search} search`)),
    h("td", badge(status.state)),
    h("td.wide", progressBar(status), h("div.row.faint", stateCounts(status))),
    h("td.numeric", progressText(status)),
    h("td.numeric", h("strong", number(rankedScore(status.best), 6))),
    h("td.numeric", duration(status.seconds), h("div.faint", left)),
    h("td.faint", dateTime(status.created)),
  );
}

function list(experiments) {
  if (experiments.length === 0) {
    return emptyState(
      "No experiments yet",
      h("p", "One appears here as soon as it is submitted:"),
      code("tunemq submit SPEC.yaml"),
    );
  }
  const head = [
    ["Name", "State", "Progress"].map((title) => h("th", title)),
    ["Trials", "Best score", "Time"].map((title) => h("th.numeric", title)),
    h("th", "Started"),
  ];
  return h("section.card.roomy", table("Experiments", head, experiments.toReversed().map(row)));
}

export function experimentsPage(signal) {
  const body = h("div", h("p.empty", "Loading"));
  const refresh = async () => {
    patch(body, list(await source.experiments()));
    return 1500;
  };
  poll(signal, refresh, (error) => patch(body, failureState(error)));
  return h("div.stack", h("div.heading", h("h1", "Experiments")), body);
}
