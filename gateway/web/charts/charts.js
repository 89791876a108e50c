// Draws the charts that have two axes. Each function takes a Painter, and returns a text to show in
// its place if there is nothing to draw.

import { number, ownValue } from "../base/format.js";
import { markTrials } from "./marks.js";
import { axisFor, elapsedAxis } from "./scales.js";

const MOST_DOTS = 4000;
const MOST_CURVES = 300;
const NO_RESULTS = "No results yet";
const TRIAL = { title: "trial", integer: true, read: (trial) => trial.trial };

/** A stable offset within a choice's column, so that its trials do not hide each other. */
const jitter = (trial) => (((trial.trial * 0.618034) % 1) - 0.5) * 0.45;

/** `underlay` is given the functions from values to pixels, and draws below the marks. */
export function scatter(painter, model, across, up, { axis, underlay } = {}) {
  const trials = model.trials.filter(
    (trial) => across.read(trial) !== undefined && up.read(trial) !== undefined,
  );
  if (trials.length === 0) return NO_RESULTS;
  const [toX, toY] = painter.axes(
    axis ?? axisFor(across, trials.map(across.read)),
    axisFor(up, trials.map(up.read)),
  );
  underlay?.(toX, toY, trials);
  for (const { trial, style, tip } of markTrials(model, trials, MOST_DOTS, painter.colours)) {
    const x = toX(across.read(trial) + (across.labels ? jitter(trial) : 0));
    painter.mark(x, toY(up.read(trial)), style, tip);
  }
  return undefined;
}

/** The corners of a step line through `points`: across first, and then up or down. */
function staircase(points) {
  return points.flatMap((point, index) =>
    index === 0 ? [point] : [[point[0], points[index - 1][1]], point],
  );
}

/** Whether the end time of every trial is known. */
export const knowsTimes = (model) =>
  model.unread === 0 && model.details.size >= model.trials.length;

/** Draws each trial's result, and a line for the best so far. */
export function history(painter, model, byTime) {
  const { result, objectives } = model.dimensions;
  const attempts = (trial) => model.details.get(trial.trial)?.attempts ?? [];
  const start = byTime && d3.min(model.trials, (trial) => attempts(trial)[0]?.started);
  const ended = (trial) => {
    const time = attempts(trial).at(-1)?.ended;
    return time ? time - start : undefined;
  };
  const across = byTime ? { read: ended } : TRIAL;

  const underlay = (toX, toY, trials) => {
    const sign = result.maximize ? -1 : 1;
    const score = (trial) => (trial.set === undefined ? trial.score : trial.mean_score);
    const ranked = trials.filter(
      (trial) => trial.state === "completed" && trial.feasible !== false,
    );
    const points = [];
    let least = Infinity;
    for (const trial of ranked.sort((a, b) => across.read(a) - across.read(b))) {
      if (!(sign * score(trial) < least)) continue;
      least = sign * score(trial);
      points.push([toX(across.read(trial)), toY(score(trial))]);
    }
    if (objectives.length === 0 || points.length === 0) return;
    points.push([toX(d3.max(trials, across.read)), points.at(-1)[1]]);
    painter.line(staircase(points), { colour: painter.colours.best, width: 2 });
  };
  const axis = byTime ? elapsedAxis(d3.max(model.trials, ended) ?? 0) : undefined;
  return scatter(painter, model, across, result, { axis, underlay });
}

/** Draws two objectives against each other, and marks the Pareto front. */
export function front(painter, model, across, up) {
  const underlay = (toX, toY) => {
    const sign = across.maximize ? -1 : 1;
    const points = model.front
      .toSorted((a, b) => sign * (across.read(a) - across.read(b)))
      .map((trial) => [toX(across.read(trial)), toY(up.read(trial))]);
    const colour = painter.colours.best;
    // With more objectives, the front is a surface, so its points are not joined.
    if (model.dimensions.objectives.length === 2)
      painter.line(staircase(points), { colour, width: 2 });
    for (const [x, y] of points) painter.mark(x, y, { colour, radius: 6.5, opacity: 0.45 });
  };
  return scatter(painter, model, across, up, { underlay });
}

const curveOf = (reports, metric) =>
  reports
    .map(({ step, metrics }) => [step, ownValue(metrics, metric)])
    .filter(([, value]) => Number.isFinite(value));

function curveAxes(painter, metric, points) {
  const steps = points.map(([step]) => step);
  const [toX, toY] = painter.axes(
    axisFor({ title: "step", integer: steps.every(Number.isInteger) }, steps),
    axisFor(
      { title: metric, kind: "auto" },
      points.map(([, value]) => value),
    ),
  );
  return ([step, value]) => [toX(step), toY(value)];
}

/** Draws many trials' learning curves. A cross ends one that was pruned or failed. */
export function curves(painter, model, metric) {
  const detailed = model.trials.filter((trial) => model.details.has(trial.trial));
  const lines = markTrials(model, detailed, MOST_CURVES, painter.colours)
    .map((mark) => ({
      ...mark,
      points: curveOf(model.details.get(mark.trial.trial).reports, metric),
    }))
    .filter(({ points }) => points.length > 0);
  if (lines.length === 0) return "No reports yet";
  const place = curveAxes(
    painter,
    metric,
    lines.flatMap(({ points }) => points),
  );
  for (const { points, style, tip } of lines) {
    const pixels = points.map(place);
    const isBest = style.shape === "ring";
    painter.line(pixels, {
      ...style,
      width: isBest ? 2.5 : 1.2,
      opacity: isBest ? 1 : style.opacity * 0.7,
    });
    for (const [x, y] of pixels) painter.target(x, y, tip);
    if (tip)
      painter.mark(...pixels.at(-1), { ...style, radius: style.shape === "cross" ? 3.5 : 2 });
  }
  return undefined;
}

/** Draws the learning curve of one trial. */
export function curve(painter, reports, metric) {
  const points = curveOf(reports, metric);
  if (points.length === 0) return "No finite value";
  const pixels = points.map(curveAxes(painter, metric, points));
  const colour = painter.colours.accent;
  painter.line(pixels, { colour, width: 2 });
  points.forEach(([step, value], index) => {
    const tip = { content: () => `step ${number(step)}: ${number(value, 6)}` };
    if (points.length > 60) painter.target(...pixels[index], tip);
    else painter.mark(...pixels[index], { colour, radius: 2.5 }, tip);
  });
  return undefined;
}
