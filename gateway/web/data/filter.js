// Decides which trials are shown: those inside every brushed range that match every typed term.

import { brief, exact, number, ownValue } from "../base/format.js";
import { identity } from "./dimensions.js";

const FIELDS = `trial state score mean_score set revision origin step seconds attempts agent
  exit_status`.split(/\s+/);

/** Gives the function that reads what a term names: a parameter, metric, attribute or field. */
function readerOf(name, dimensions) {
  const parameter = dimensions.parameter(name);
  if (parameter) return parameter.value;
  return (trial) => {
    if (Object.hasOwn(trial.params, name)) return trial.params[name];
    const own = ownValue(trial.metrics, name) ?? ownValue(trial.attrs ?? {}, name);
    return own ?? (FIELDS.includes(name) ? trial[name] : undefined);
  };
}

function comparison(read, operator, text) {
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
    const value = read(trial);
    return value !== undefined && holds(value);
  };
}

function search(word) {
  const wanted = word.toLowerCase();
  const has = (value) => typeof value === "string" && value.toLowerCase().includes(wanted);
  return ({ trial, state, name, agent, params, attrs, reason, error }) =>
    `#${trial}` === wanted ||
    String(trial) === wanted ||
    [state, name, agent, reason, error?.kind, error?.type, error?.message].some(has) ||
    Object.values(params).some(has) ||
    Object.values(attrs ?? {})
      .flat()
      .some(has);
}

function parse(query, dimensions) {
  const terms = /([^\s<>=!"]+)\s*(<=|>=|==|!=|[<>=])\s*(?:"([^"]*)"?|(\S*))|"([^"]*)"?|(\S+)/g;
  return [...query.matchAll(terms)].flatMap(([, name, operator, quoted, bare, phrase, word]) => {
    if (!operator) return [search(phrase ?? word)];
    // A comparison that is still being typed filters nothing.
    return bare === "" ? [] : [comparison(readerOf(name, dimensions), operator, quoted ?? bare)];
  });
}

/** The name of the choice that holds a dimension's brush: its two ends, or the values kept. */
export const brushChoice = (dimension) => `keep.${dimension.key}`;

/** What to store under `brushChoice` for a drag between two places on an axis. */
export function brushOf({ values }, [low, high]) {
  if (values) return values.filter((_, place) => place >= low && place <= high);
  return [low, high].map((end) => Number(end.toPrecision(8)));
}

function choiceBrush(dimension, kept) {
  const wanted = new Set(kept.map(identity));
  const places = dimension.values.flatMap((one, place) => (wanted.has(identity(one)) ? place : []));
  return {
    dimension,
    extent: places.length > 0 && [places[0] - 0.4, places.at(-1) + 0.4],
    text: `${dimension.title}: ${kept.map(brief).join(", ") || "none"}`,
    holds: (trial) => wanted.has(identity(dimension.value(trial))),
  };
}

const rangeBrush = (dimension, [low, high]) => ({
  dimension,
  extent: [low, high],
  text: `${dimension.title} ${number(low, 3)} to ${number(high, 3)}`,
  holds: (trial) => dimension.read(trial) >= low && dimension.read(trial) <= high,
});

/** The brushes in force, each as `{dimension, extent, text, holds}`. */
export const brushes = (dimensions, choices) =>
  dimensions.all.flatMap((dimension) => {
    const kept = choices.list(brushChoice(dimension));
    if (!kept) return [];
    return dimension.values ? choiceBrush(dimension, kept) : rangeBrush(dimension, kept);
  });

/** Gives `trials` itself if nothing filters them. */
export function filterTrials(trials, dimensions, choices) {
  const tests = [
    ...parse(choices.get("filter"), dimensions),
    ...brushes(dimensions, choices).map(({ holds }) => holds),
  ];
  return tests.length > 0 ? trials.filter((trial) => tests.every((test) => test(trial))) : trials;
}
