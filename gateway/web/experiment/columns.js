// The columns that tables of trials can have. Each has a `key`, a `title`, `read` to sort by, and
// `show`, which gives its cell.

import { trialLink } from "../base/address.js";
import { h } from "../base/dom.js";
import {
  NO_VALUE,
  brief,
  dateTime,
  duration,
  exact,
  number,
  ownValue,
  size,
  typedParams,
} from "../base/format.js";
import { badge } from "../base/widgets.js";

const MOST_PARAMETERS = 30;
const ATTRS_SHOWN_AT_FIRST = 4;
const ORIGINS = { added: "added", confirmation: "run again to confirm" };

const valueCell = (value) => h("span", { title: exact(value) }, brief(value));

function field(key, title, show, numeric) {
  const read = (trial) => trial[key] ?? undefined;
  return {
    key,
    title,
    numeric,
    read,
    show: (trial) => (read(trial) === undefined ? NO_VALUE : show(trial[key], trial)),
  };
}

function remark({ error, reason, feasible, origin }) {
  if (error) return error.type ? `${error.type}: ${error.message}` : error.message;
  return feasible === false ? "breaks a constraint" : (reason ?? ORIGINS[origin]);
}

export const STATE = field("state", "State", badge);
export const SECONDS = field("seconds", "Time", duration, true);
export const AGENT = field("agent", "Agent", String);
export const ENDED = field("ended", "Ended", dateTime);
export const EXIT_STATUS = field("exit_status", "Exit status", String, true);
export const REVISION = field("revision", "Revision", String, true);
export const REMARK = {
  key: "remark",
  title: "Note",
  read: remark,
  show: (trial) => h("span.faint", { title: remark(trial) }, remark(trial)),
};

export function numberColumn(model) {
  const link = (trial, { name }) => [
    h("a", { href: trialLink(model.name, trial) }, name ?? `#${trial}`),
    trial === model.status.best?.trial && h("span.star", "best"),
  ];
  return field("trial", model.isBatch ? "Job" : "Trial", link);
}

export function parameterColumns({ importances, spec }, dimensions) {
  return dimensions.mostImportant(importances, MOST_PARAMETERS).map((dimension) => {
    const show = (trial) => valueCell(dimension.value({ params: typedParams(spec, trial) }));
    const numeric = dimension.values?.every((value) => typeof value === "number") ?? true;
    return { ...dimension, show, numeric };
  });
}

/** What trials are ranked by comes first, and is bold. */
function resultColumns({ dimensions: { objectives, result } }) {
  if (objectives.length === 0) return [];
  const column = (dimension) => ({
    ...dimension,
    numeric: true,
    show: (trial) => h(dimension === result ? "strong" : "span", number(dimension.read(trial), 5)),
  });
  return [...new Set([result, ...objectives])].map(column);
}

function namesIn(trials, part) {
  const names = new Set();
  for (const trial of trials) for (const name in trial[part]) names.add(name);
  return [...names];
}

function metricColumn(name) {
  const read = ({ metrics }) => ownValue(metrics, name) ?? undefined;
  const show = (trial) => number(read(trial), 5);
  return { key: `metrics.${name}`, title: name, numeric: true, read, show };
}

function attrColumn(name) {
  const value = ({ attrs = {} }) => ownValue(attrs, name);
  const read = (trial) => (typeof value(trial) === "number" ? value(trial) : exact(value(trial)));
  return { key: `attrs.${name}`, title: name, read, show: (trial) => valueCell(value(trial)) };
}

/** The columns that the reader can turn on and off. Those that are on at first are `usual`. */
export function optionalColumns({ dimensions, spec, trials }) {
  const objectives = dimensions.objectives.map(({ title }) => title);
  const named = [...(spec.metrics ?? []), ...Object.keys(spec.constraints ?? {})];
  const metrics = namesIn(trials, "metrics").filter((name) => !objectives.includes(name));
  return [
    ...metrics.sort().map((name) => ({ ...metricColumn(name), usual: named.includes(name) })),
    ...namesIn(trials, "attrs").map((name, index) => ({
      ...attrColumn(name),
      usual: index < ATTRS_SHOWN_AT_FIRST,
    })),
    field("cpu_seconds", "CPU time", duration, true),
    field("peak_memory", "Peak memory", size, true),
    field("attempts", "Attempts", String, true),
    field("started", "Started", dateTime),
    ENDED,
    EXIT_STATUS,
  ];
}

/** `chosen` are those of the optional columns that are on. */
export function trialColumns(model, chosen) {
  return [
    numberColumn(model),
    STATE,
    ...resultColumns(model),
    model.hasSets && field("set", "Set", String, true),
    ...parameterColumns(model, model.dimensions),
    ...chosen,
    model.status.revision > 1 && REVISION,
    !model.isBatch && field("step", "Step", (step) => number(step), true),
    SECONDS,
    AGENT,
    REMARK,
  ].filter(Boolean);
}
