// Draws the charts that have a mark for each trial. Each function takes a Painter, and returns a
// text to show in its place if there is nothing to draw.

import { h } from "../base/dom.js";
import { counted } from "../base/format.js";
import { markTrials } from "./marks.js";
import { axisFor, elapsedAxis, resultAxis } from "./scales.js";

const MOST_DOTS = 4000;
/** Revisions closer than this many pixels share the line of the first. */
const REVISION_GAP = 36;
const TRIAL = { title: "trial", integer: true, read: (trial) => trial.trial };

/** A trial's place. Within a choice it has a stable offset, so that trials do not hide each other. */
export const spread = (dimension, trial, stride = 0.618034) =>
  dimension.read(trial) + (dimension.labels ? (((trial.trial * stride) % 1) - 0.5) * 0.45 : 0);

export const havingValues = (trials, ...dimensions) =>
  trials.filter((trial) => dimensions.every(({ read }) => read(trial) !== undefined));

/**
 * Draws a result, `up`, against anything. A trial beyond the axis is an arrow at its edge, and one
 * that failed with no result is a cross at the worse edge.
 * `underlay` is given the functions from values to pixels, and draws below the marks.
 */
export function scatter(painter, model, across, up, { axis, underlay } = {}) {
  const trials = havingValues(model.trials, across, up);
  if (trials.length === 0) return "No results yet";
  const vertical = resultAxis(up, model.scale, trials);
  const failed = havingValues(model.trials, across).filter(
    (trial) => trial.state === "failed" && up.read(trial) === undefined,
  );
  const horizontal = axis ?? axisFor(across, [...trials, ...failed].map(across.read));
  const [toX, toY] = painter.axes(horizontal, vertical);
  underlay?.(toX, toY, trials);
  const worst = up.maximize ? painter.frame.bottom : painter.frame.top;
  for (const { trial, style, tip } of markTrials(model, failed, MOST_DOTS, painter.colours)) {
    painter.mark(toX(spread(across, trial)), worst, style, tip);
  }
  const arrow = (trial) => {
    const place = vertical.place(up.read(trial));
    return (place > 1 && "up") || (place < 0 && "down");
  };
  for (const { trial, style, tip } of markTrials(model, trials, MOST_DOTS, painter.colours)) {
    const shape = arrow(trial) || style.shape;
    painter.mark(toX(spread(across, trial)), toY(up.read(trial)), { ...style, shape }, tip);
  }
  if (failed.length > 0) painter.descriptions.push(`${counted(failed.length, "trial")} failed`);
  const beyond = trials.filter(arrow).length;
  if (beyond > 0) painter.descriptions.push(`${counted(beyond, "trial")} beyond the axis`);
  return undefined;
}

/** The corners of a step line through `points`: across first, and then up or down. */
export function staircase(points) {
  return points.flatMap((point, index) =>
    index === 0 ? [point] : [[point[0], points[index - 1][1]], point],
  );
}

/** Whether every result has the time at which it came. One that was added from elsewhere has none. */
export const knowsTimes = ({ trials }) =>
  trials.every(({ state, started, ended }) => state !== "completed" || (started && ended));

/** Draws a line where each later revision began. Its label's tip says what changed. */
function revisionLines(painter, revisions, toPixel) {
  let last = -Infinity;
  for (const revision of revisions.filter((one) => one.revision > 1)) {
    const x = Math.round(toPixel(revision)) + 0.5;
    if (x - last < REVISION_GAP) continue;
    const content = () => [
      h("strong", `Revision ${revision.revision}`),
      revision.changes.map((change) => h("p", change)),
    ];
    painter.divider(x, `rev ${revision.revision}`, { content });
    last = x;
  }
}

/** Draws each trial's result, a line for the best so far, and where revisions began. */
export function history(painter, model, byTime) {
  const { dimensions, status } = model;
  const start = d3.min(model.trials, ({ started }) => started);
  const across = byTime ? { read: ({ ended }) => ended && ended - start } : TRIAL;

  const underlay = (toX, toY, trials) => {
    revisionLines(painter, status.revisions, (revision) =>
      toX(byTime ? revision.time - start : revision.first_trial - 0.5),
    );
    const points = dimensions
      .improvements(trials.toSorted((a, b) => across.read(a) - across.read(b)))
      .map((trial) => [toX(across.read(trial)), toY(dimensions.result.read(trial))]);
    if (model.isBatch || points.length === 0) return;
    points.push([toX(d3.max(trials, across.read)), points.at(-1)[1]]);
    painter.line(staircase(points), { colour: painter.colours.best, width: 2 });
  };
  const axis = byTime ? elapsedAxis(d3.max(model.trials, across.read) ?? 0) : undefined;
  return scatter(painter, model, across, dimensions.result, { axis, underlay });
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
