// Chooses the colour, shape and tooltip of a trial, so that it looks the same in every chart.

import { trialLink } from "../base/address.js";
import { h } from "../base/dom.js";
import { brief, number } from "../base/format.js";
import { sampleEvenly } from "./scales.js";
import { badge, facts } from "../base/widgets.js";

const PARAMETERS_IN_A_TIP = 10;

export function trialTip(experiment, trial, ...extra) {
  const content = () => {
    const params = Object.entries(trial.params).slice(0, PARAMETERS_IN_A_TIP);
    return [
      h("div.row", h("strong", `Trial ${trial.trial}`), badge(trial.state)),
      facts([
        trial.score !== null && ["score", number(trial.score, 6)],
        trial.mean_score !== undefined && ["mean", number(trial.mean_score, 6)],
        trial.revision > 1 && ["revision", trial.revision],
        ...extra,
        ...params.map(([name, value]) => [name, brief(value)]),
      ]),
    ];
  };
  return { href: trialLink(experiment, trial.trial), content };
}

/** Gives the colour of a rank, from 0 for the best to 1 for the worst. */
export const colourRamp = ({ better, worse }) => d3.interpolateHcl(d3.rgb(better), d3.rgb(worse));

/** Colour follows rank among all trials, so one outlier spoils nothing and all charts agree. */
function rankColours(model, loss, colours) {
  const completed = model.trials.filter(({ state }) => state === "completed");
  const losses = sampleEvenly(completed, 1000).map(loss).sort(d3.ascending);
  const blend = colourRamp(colours);
  return (trial) => blend(d3.bisectLeft(losses, loss(trial)) / losses.length);
}

/**
 * Up to `limit` of `trials` as `{trial, style, tip}`, in the order to draw them: those that the
 * filter hides first and faint, the best last.
 */
export function markTrials(model, trials, limit, colours) {
  const { dimensions, status } = model;
  const isFiltered = model.shown !== model.trials;
  const shown = isFiltered ? new Set(model.shown) : { has: () => true };
  const hidden = isFiltered
    ? sampleEvenly(
        trials.filter((trial) => !shown.has(trial)),
        limit / 4,
      )
    : [];
  const visible = trials.filter((trial) => shown.has(trial));
  const best = visible.find((trial) => trial.trial === status.best?.trial);

  const loss = (trial) => dimensions.loss(trial) ?? Number.MAX_VALUE;
  const ranked = sampleEvenly(visible, limit).filter((trial) => trial !== best);
  const completed = ranked.filter((trial) => trial.state === "completed");
  completed.sort((a, b) => loss(b) - loss(a));
  const ramp = rankColours(model, loss, colours);
  const crowded = ranked.length > 600;
  const [radius, opacity] = crowded ? [2, 0.6] : [3.2, 0.85];

  const mark = (trial, style) => ({ trial, style, tip: trialTip(model.name, trial) });
  return [
    ...hidden.map((trial) => ({ trial, style: { colour: colours.line, opacity: 0.45, radius } })),
    ...ranked
      .filter(({ state }) => state !== "completed")
      .map((trial) => {
        const shape = ["pruned", "failed"].includes(trial.state) ? "cross" : "dot";
        return mark(trial, { shape, colour: colours[trial.state], opacity: opacity * 0.8, radius });
      }),
    ...completed.map((trial) => mark(trial, { colour: ramp(trial), opacity, radius })),
    ...(best ? [mark(best, { shape: "ring", colour: colours.best, opacity: 1 })] : []),
  ];
}
