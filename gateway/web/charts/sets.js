// Draws the best parameter sets in order, each with its mean and the runs that it is made of.

import { trialTip } from "./marks.js";
import { axisFor, scaledAxis } from "./scales.js";

const MOST_SETS = 20;

/** `sets` are in order, and those that have ended have a `rank`. */
export function leadingSets(painter, model, sets) {
  const leaders = sets.filter(({ rank }) => rank).slice(0, MOST_SETS);
  if (leaders.length === 0) return "No set has ended yet";
  const runsOf = ({ records }) => records.filter(({ state }) => state === "completed");
  const scores = leaders.flatMap((set) => [set.mean, ...runsOf(set).map(({ score }) => score)]);
  const [toX, toY] = painter.axes(
    axisFor({ kind: "choice", title: "set", labels: leaders.map(({ set }) => String(set)) }),
    scaledAxis(model.dimensions.objectives[0], model.scale, scores),
  );
  const { best, waiting } = painter.colours;
  leaders.forEach((set, place) => {
    const bar = [-0.25, 0.25].map((side) => [toX(place + side), toY(set.mean)]);
    painter.line(bar, { colour: best, width: 2.5 });
    for (const trial of runsOf(set)) {
      const style = { colour: waiting, opacity: 0.8 };
      painter.mark(toX(place), toY(trial.score), style, trialTip(model.name, trial));
    }
  });
  return undefined;
}
