// Draws the best score so far of several experiments against what each had spent by then.

import { hasEnded } from "../data/source.js";
import { staircase } from "./charts.js";
import { trialTip } from "./marks.js";
import { axisFor, elapsedAxis, scaledAxis } from "./scales.js";

/** What one trial costs, and the axis for a total of that. */
export const SPENDING = {
  "by trials": {
    cost: () => 1,
    axis: (total) => axisFor({ title: "trials", integer: true }, [0, total]),
  },
  "by time in trials": { cost: ({ seconds }) => seconds, axis: elapsedAxis },
};

/** The trials that were the best so far, each with what was `spent` until it had ended. */
function progressOf({ trials, dimensions }, cost) {
  const ended = trials.filter(({ state }) => hasEnded(state));
  let total = 0;
  const spent = new Map(ended.map((trial) => [trial, (total += cost(trial))]));
  const step = (trial) => ({
    trial,
    spent: spent.get(trial),
    score: dimensions.result.read(trial),
  });
  return { steps: dimensions.improvements(ended).map(step), total };
}

/** Each of `series` has a `status`, `trials`, `dimensions`, and the name of its `colour`. */
export function race(painter, series, spending, scale) {
  const { cost, axis } = SPENDING[spending];
  const lines = series.map((one) => ({ ...one, ...progressOf(one, cost) }));
  const scores = lines.flatMap(({ steps }) => steps.map(({ score }) => score));
  if (scores.length === 0) return "No results yet";
  const [toX, toY] = painter.axes(
    axis(d3.max(lines, ({ total }) => total)),
    scaledAxis(series[0].dimensions.objectives[0], scale, scores),
  );
  for (const { status, steps, total, colour } of lines.filter((line) => line.steps.length > 0)) {
    const style = { colour: painter.colours[colour], width: 2 };
    const points = steps.map(({ spent, score }) => [toX(spent), toY(score)]);
    painter.line(staircase([...points, [toX(total), points.at(-1)[1]]]), style);
    steps.forEach(({ trial }, index) => {
      const tip = trialTip(status.name, trial, ["experiment", status.name]);
      painter.mark(...points[index], style, tip);
    });
  }
  return undefined;
}
