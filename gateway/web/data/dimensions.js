// What a trial can be plotted, filtered and sorted by. A dimension has a `key`, a `title`, a `kind`
// of scale, and `read`, which gives a trial's place on it as a number, or undefined.

import { brief, ownValue } from "../base/format.js";

const finite = (value) => (Number.isFinite(value) ? value : undefined);
const identity = (value) => (typeof value === "object" ? `\0${JSON.stringify(value)}` : value);

function parameterDimension({ name, scale, integer, values }) {
  const dimension = { key: `parameter ${name}`, title: name, kind: scale, integer };
  if (scale !== "choice")
    return { ...dimension, read: (trial) => finite(ownValue(trial.params, name)) };
  const places = new Map(values.map((value, index) => [identity(value), index]));
  const read = (trial) => places.get(identity(ownValue(trial.params, name)));
  return { ...dimension, read, labels: values.map(brief) };
}

function objectiveDimension({ metric, maximize }, index) {
  const read = (trial) => finite(index === 0 ? trial.score : ownValue(trial.metrics, metric));
  return { key: `objective ${metric}`, title: metric, kind: "auto", maximize, read };
}

const DURATION = {
  key: "seconds",
  title: "seconds",
  kind: "auto",
  read: (trial) => (trial.attempts > 0 ? trial.seconds : undefined),
};

export class Dimensions {
  constructor(axes) {
    this.parameters = axes.parameters.map(parameterDimension);
    this.objectives = axes.objectives.map(objectiveDimension);
    /** What parameters are compared by: the score, or for a batch of jobs the time taken. */
    this.result = this.objectives[0] ?? DURATION;
  }

  /** The result with its sign set so that lower is better. */
  loss(trial) {
    const value = this.result.read(trial);
    return this.result.maximize && value !== undefined ? -value : value;
  }

  /** At most `limit` parameters, the most important ones, in the spec's order. */
  mostImportant(importances, limit) {
    const share = (dimension) => ownValue(importances, dimension.title) ?? 0;
    const chosen = new Set(this.parameters.toSorted((a, b) => share(b) - share(a)).slice(0, limit));
    return this.parameters.filter((dimension) => chosen.has(dimension));
  }
}
