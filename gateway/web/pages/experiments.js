// The start page: a table of all experiments, the newest first, which can be filtered and compared.

import { Choices, experimentLink, toggled, withQuery } from "../base/address.js";
import { h, patch } from "../base/dom.js";
import { NO_VALUE, dateTime, duration, number, size } from "../base/format.js";
import { cells, heading, linkedRow, table } from "../base/tables.js";
import {
  badge,
  checkbox,
  code,
  compareLink,
  emptyState,
  failureState,
  filterBox,
  narrowingSelect,
  progressBar,
  progressText,
  rankedScore,
  stateCounts,
} from "../base/widgets.js";
import { poll } from "../data/polling.js";
import { source } from "../data/source.js";

const STATES = ["running", "paused", "completed", "failed", "cancelled"];

const nameCell = ({ name, search, run_times: runTimes }) => [
  h("a.name", { href: experimentLink(name) }, name),
  h("div.faint", runTimes ? "batch" : `${search} search`),
];

function progressCell(status) {
  const waits = status.counts.running === 0 && status.waiting;
  const note = h(
    "div.row.faint",
    stateCounts(status),
    waits && h("span.line", { title: waits }, waits),
  );
  return h("div.wide", progressBar(status), note);
}

const timeCell = ({ seconds, seconds_left: left }) => [
  duration(seconds),
  left !== null && h("div.faint", `${duration(left)} left`),
];

const columnsOf = (hasOwners) =>
  [
    { title: "Name", show: nameCell },
    hasOwners && { title: "Owner", show: ({ owner }) => owner ?? NO_VALUE },
    { title: "State", show: ({ state }) => badge(state) },
    { title: "Progress", show: progressCell },
    { title: "Trials", numeric: true, show: progressText },
    {
      title: "Best score",
      numeric: true,
      show: ({ best }) => h("strong", number(rankedScore(best), 6)),
    },
    { title: "Time", numeric: true, show: timeCell },
    { title: "Size", numeric: true, show: (status) => size(status.size) },
    { title: "Started", show: ({ created }) => h("span.faint", dateTime(created)) },
  ].filter(Boolean);

function passes(status, choices) {
  const matches = (name) => [status[name], ""].includes(choices.get(name));
  const text = choices.get("filter").trim().toLowerCase();
  return matches("owner") && matches("state") && status.name.toLowerCase().includes(text);
}

function list(experiments, choices, ticked) {
  if (experiments.length === 0) {
    return emptyState(
      "No experiments yet",
      h("p", "One appears here as soon as it is submitted:"),
      code("tunemq submit SPEC.yaml"),
    );
  }
  const shown = experiments.filter((status) => passes(status, choices));
  if (shown.length === 0) return emptyState("No experiment passes the filter");
  const columns = columnsOf(experiments.some(({ owner }) => owner));
  const tick = ({ name }) => {
    const toggle = () => choices.set("names", toggled(ticked, name));
    return h("td.tick", source.live && checkbox(`Compare ${name}`, ticked.includes(name), toggle));
  };
  const row = (status) =>
    linkedRow(experimentLink(status.name), tick(status), cells(columns, status));
  const head = [h("td.tick"), columns.map(heading)];
  return h("section.card.roomy", table("Experiments", head, shown.toReversed().map(row)));
}

export function experimentsPage(query, signal) {
  const body = h("div", h("p.empty", "Loading"));
  const controls = h("div.row");
  let experiments = [];

  const choices = new Choices(query, () => draw());
  const draw = () => {
    const names = experiments.map(({ name }) => name);
    const ticked = (choices.list("names") ?? []).filter((name) => names.includes(name));
    const owners = [...new Set(experiments.flatMap(({ owner }) => owner ?? []))].sort();
    patch(
      controls,
      h(
        "span",
        compareLink(withQuery("#/compare", { names: JSON.stringify(ticked) }), ticked.length),
      ),
      (owners.length > 0 || choices.get("owner")) &&
        narrowingSelect(choices, "owner", "all owners", owners),
      narrowingSelect(choices, "state", "all states", STATES),
    );
    patch(body, list(experiments, choices, ticked));
  };
  const refresh = async () => {
    experiments = await source.experiments();
    draw();
    return 1500;
  };
  poll(signal, refresh, (error) => patch(body, failureState(error)));
  const filter = filterBox(choices, "Filter by name", "Filter by name");
  return h(
    "div.stack",
    h("div.heading", h("h1", "Experiments"), h("div.row.last", controls, filter)),
    body,
  );
}
