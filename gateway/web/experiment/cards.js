// The pieces that tabs are made of. A part is `{element, update}`, and `update` is called whenever
// the model has changed.

import { h, patch } from "../base/dom.js";
import { card } from "../base/widgets.js";
import { Plot } from "../charts/plot.js";

const CHART_HEIGHT = 250;

export function combineParts(element, ...parts) {
  return { element, update: () => parts.filter(Boolean).forEach((part) => part.update()) };
}

/** A part whose content `build` makes anew for each update. */
export function rebuiltPart(build) {
  const element = h("div.stack");
  return { element, update: () => patch(element, build()) };
}

/** A card with one chart. `prepare` returns its painter and what stands beside its title. */
export function chartCard(title, signal, prepare, height = CHART_HEIGHT) {
  const plot = new Plot(title, height, signal);
  const aside = h("div.row");
  const update = () => {
    const [paint, ...controls] = prepare();
    patch(aside, controls);
    plot.show(paint);
  };
  return { element: card(title, aside, plot.element), update };
}
