// Draws learning curves. Each function takes a Painter, and returns a text to show in its place if
// there is nothing to draw.

import { number, ownValue } from "../base/format.js";
import { markTrials } from "./marks.js";
import { axisFor, scaledAxis } from "./scales.js";

const MOST_CURVES = 300;
const MOST_MARKED_REPORTS = 60;

const curveOf = (reports, metric) =>
  reports
    .map(({ step, metrics }) => [step, ownValue(metrics, metric)])
    .filter(([, value]) => Number.isFinite(value));

function curveAxes(painter, metric, scale, points) {
  const steps = points.map(([step]) => step);
  const [toX, toY] = painter.axes(
    axisFor({ title: "step", integer: steps.every(Number.isInteger) }, steps),
    scaledAxis(
      { title: metric },
      scale,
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
    model.scale,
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

/** Draws a few trials' whole curves. Each of `series` has `reports`, and the name of its `colour`. */
export function wholeCurves(painter, series, metric, scale) {
  const lines = series.map(({ reports }) => curveOf(reports, metric));
  if (lines.flat().length === 0) return "No finite value";
  const place = curveAxes(painter, metric, scale, lines.flat());
  lines.forEach((points, index) => {
    const colour = painter.colours[series[index].colour];
    painter.line(points.map(place), { colour, width: 2 });
    for (const [step, value] of points) {
      const tip = { content: () => `step ${number(step)}: ${number(value, 6)}` };
      if (points.length > MOST_MARKED_REPORTS) painter.target(...place([step, value]), tip);
      else painter.mark(...place([step, value]), { colour, radius: 2.5 }, tip);
    }
  });
  return undefined;
}
