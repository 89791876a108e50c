// What a trial can be plotted, filtered and sorted by. A dimension has a `key`, a `title`, a `kind`
// of scale, and `read`, which gives a trial's place on it as a number, or undefined.

import { brief, ownValue } from "../base/format.js";

/** A choice of numbers becomes a range once trials hold this many others, as after an amendment. */
const MOST_UNDECLARED_NUMBERS = 12;

const isNumber = (value) => typeof value === "number";
const finite = (value) => (Number.isFinite(value) ? value : undefined);

/** Equal parameter values have the same identity, also when they are lists or maps. */
export const identity = (value) =>
  typeof value === "object" ? `\0${JSON.stringify(value)}` : value;

/** The values of a choice, those included that the spec no longer has; or null for a range. */
function choicesOf({ scale, values: declared = [] }, held) {
  if (scale !== "choice" && held.every(isNumber)) return null;
  const distinct = new Map([...declared, ...held].map((value) => [identity(value), value]));
  const values = [...distinct.values()];
  const numbers = values.filter(isNumber).sort(d3.ascending);
  if (numbers.length === values.length) {
    return values.length - declared.length > MOST_UNDECLARED_NUMBERS ? null : numbers;
  }
  return scale === "choice" ? values : [...numbers, ...values.filter((one) => !isNumber(one))];
}

/** It also has `value`, which gives the parameter itself, and for a choice `values` and `labels`. */
function parameterDimension(axis, trials) {
  const { name, scale, integer, was } = axis;
  const value = ({ params }) => (Object.hasOwn(params, name) ? params[name] : was);
  const dimension = { key: `params.${name}`, title: name, integer, value };
  const values = choicesOf(
    axis,
    trials.map(value).filter((one) => one !== undefined),
  );
  if (!values) {
    const kind = scale === "choice" ? "auto" : scale;
    return { ...dimension, kind, read: (trial) => finite(value(trial)) };
  }
  const places = new Map(values.map((one, index) => [identity(one), index]));
  const read = (trial) => places.get(identity(value(trial)));
  return { ...dimension, kind: "choice", read, values, labels: values.map(brief) };
}

/** Parameters that vary among the trials although the spec has dropped them or made them constant. */
function undeclaredAxes(declared, trials) {
  const known = new Set(declared.map(({ name }) => name));
  const firstValues = new Map();
  const axes = [];
  for (const { params } of trials) {
    for (const name in params) {
      if (known.has(name)) continue;
      const value = identity(params[name]);
      if (!firstValues.has(name)) firstValues.set(name, value);
      if (firstValues.get(name) === value) continue;
      known.add(name);
      axes.push({ name, scale: "choice" });
    }
  }
  return axes;
}

function objectiveDimension({ metric, maximize }, index) {
  const read = (trial) => finite(index === 0 ? trial.score : ownValue(trial.metrics, metric));
  return { key: `metrics.${metric}`, title: metric, kind: "auto", maximize, read };
}

/** A completed trial has no place on it until its whole set has ended. */
function meanDimension({ title, maximize }) {
  const read = (trial) => finite(trial.state === "completed" ? trial.mean_score : trial.score);
  return { key: "mean_score", title: `mean ${title}`, kind: "auto", maximize, read };
}

const DURATION = {
  key: "seconds",
  title: "seconds",
  kind: "auto",
  read: (trial) => (trial.attempts > 0 ? trial.seconds : undefined),
};

const canBeBest = ({ state, feasible, origin }) =>
  state === "completed" && feasible !== false && origin !== "confirmation";

export class Dimensions {
  constructor(axes, spec, trials) {
    const parameters = [...axes.parameters, ...undeclaredAxes(axes.parameters, trials)];
    this.parameters = parameters.map((axis) => parameterDimension(axis, trials));
    this.objectives = axes.objectives.map(objectiveDimension);
    const [first] = this.objectives;
    /** What trials are ranked by: the score, the mean of a set, or for a batch the time taken. */
    this.result = first && spec.repeats > 1 ? meanDimension(first) : (first ?? DURATION);
    this.all = [...new Set([...this.parameters, ...this.objectives, this.result])];
  }

  /** The result with its sign set so that lower is better. */
  loss(trial) {
    const value = this.result.read(trial);
    return this.result.maximize && value !== undefined ? -value : value;
  }

  parameter(name) {
    return this.parameters.find(({ title }) => title === name);
  }

  /** The parameters, the most important first. */
  byImportance(importances) {
    const share = (dimension) => ownValue(importances, dimension.title) ?? 0;
    return this.parameters.toSorted((a, b) => share(b) - share(a));
  }

  /** At most `limit` parameters, the most important ones, in the spec's order. */
  mostImportant(importances, limit) {
    const chosen = new Set(this.byImportance(importances).slice(0, limit));
    return this.parameters.filter((dimension) => chosen.has(dimension));
  }

  /** Those of `trials`, in their order, that were the best so far. A set counts with its last run. */
  improvements(trials) {
    const ranked = trials.filter(canBeBest);
    const lastRuns = new Map(ranked.map((trial) => [trial.set, trial]));
    let least = Infinity;
    return ranked.filter((trial) => {
      const counts = trial.set === undefined || lastRuns.get(trial.set) === trial;
      const isBetter = counts && this.loss(trial) < least;
      if (isBetter) least = this.loss(trial);
      return isBetter;
    });
  }
}
