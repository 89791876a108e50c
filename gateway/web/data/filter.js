// Decides which trials are shown: those inside every brushed range that match every typed term.

import { exact, number, ownValue } from "../base/format.js";

const FIELDS = ["trial", "state", "score", "step", "seconds", "attempts", "agent"];

function fieldOf(trial, name) {
  if (Object.hasOwn(trial.params, name)) return trial.params[name];
  return ownValue(trial.metrics, name) ?? (FIELDS.includes(name) ? trial[name] : undefined);
}

function comparison(name, operator, text) {
  const wanted = Number(text);
  const equals = (value) =>
    typeof value === "number"
      ? value === wanted
      : exact(value).toLowerCase() === text.toLowerCase();
  const ordered = (test) => (value) => typeof value === "number" && test(value);
  const holds = {
    "=": equals,
    "==": equals,
    "!=": (value) => !equals(value),
    "<": ordered((value) => value < wanted),
    "<=": ordered((value) => value <= wanted),
    ">": ordered((value) => value > wanted),
    ">=": ordered((value) => value >= wanted),
  }[operator];
  return (trial) => {
    const value = fieldOf(trial, name);
    return value !== undefined && holds(value);
  };
}

function search(word) {
  const wanted = word.toLowerCase();
  const has = (value) => typeof value === "string" && value.toLowerCase().includes(wanted);
  return ({ trial, state, name, agent, params, error }) =>
    `#${trial}` === wanted ||
    String(trial) === wanted ||
    [state, name, agent, error?.kind, error?.type, error?.message].some(has) ||
    Object.values(params).some(has);
}

function parse(query) {
  const terms = /([^\s<>=!"]+)\s*(<=|>=|==|!=|[<>=])\s*(?:"([^"]*)"?|(\S*))|"([^"]*)"?|(\S+)/g;
  return [...query.matchAll(terms)].flatMap(([, name, operator, quoted, bare, phrase, word]) => {
    if (!operator) return [search(phrase ?? word)];
    // A comparison that is still being typed filters nothing.
    return bare === "" ? [] : [comparison(name, operator, quoted ?? bare)];
  });
}

export function describeBrush({ dimension, low, high }) {
  if (!dimension.labels) return `${dimension.title} ${number(low, 3)} to ${number(high, 3)}`;
  const labels = dimension.labels.filter((_, index) => index >= low && index <= high);
  return `${dimension.title}: ${labels.join(", ") || "none"}`;
}

export class Filter {
  query = "";
  /** `{dimension, low, high}`, by the dimension's key. */
  brushes = new Map();

  constructor(onChange) {
    this.onChange = onChange;
  }

  setQuery(query) {
    this.query = query;
    this.onChange();
  }

  /** With no range, it removes the dimension's brush. */
  brush(dimension, range) {
    if (range) this.brushes.set(dimension.key, { dimension, low: range[0], high: range[1] });
    else this.brushes.delete(dimension.key);
    this.onChange();
  }

  apply(trials) {
    const tests = parse(this.query);
    for (const { dimension, low, high } of this.brushes.values()) {
      tests.push((trial) => dimension.read(trial) >= low && dimension.read(trial) <= high);
    }
    return tests.length > 0 ? trials.filter((trial) => tests.every((test) => test(trial))) : trials;
  }
}
