// The tab that draws the result against each parameter, and over any two of them.

import { h } from "../base/dom.js";
import { counted } from "../base/format.js";
import { choiceSelect, emptyState } from "../base/widgets.js";
import { scatter } from "../charts/charts.js";
import { contour } from "../charts/contour.js";
import { chartCard } from "./cards.js";

const MOST_SCATTERS = 24;
const CONTOUR_HEIGHT = 400;

const filterNote = ({ shown, trials }) =>
  shown !== trials && `${counted(shown.length, "trial")} after the filter`;

function contourCard(model, signal) {
  const prepare = () => {
    const { choices, dimensions, importances } = model;
    const names = dimensions.byImportance(importances).map(({ title }) => title);
    const across = choices.oneOf("across", names);
    const others = names.filter((name) => name !== across);
    const up = choices.oneOf("up", others);
    return [
      (painter) => contour(painter, model, dimensions.parameter(across), dimensions.parameter(up)),
      h("span", filterNote(model)),
      h("span", `${dimensions.result.title}, interpolated between completed trials`),
      choiceSelect(choices, "across", "Across", names),
      choiceSelect(choices, "up", "Up", others),
    ];
  };
  return chartCard("Contour", signal, prepare, CONTOUR_HEIGHT);
}

function scatterCard(model, name, signal) {
  return chartCard(name, signal, () => {
    const { dimensions } = model;
    const paint = (painter) =>
      scatter(painter, model, dimensions.parameter(name), dimensions.result);
    return [paint, filterNote(model)];
  });
}

export function parameters(model, signal) {
  const element = h("div.stack");
  let shown = { key: null, cards: [] };

  /** Parameters come and go as trials ask for them and as the spec is amended. */
  const arrange = (names, key) => {
    const scatters = names.map((name) => scatterCard(model, name, signal));
    const pair = names.length > 1 ? [contourCard(model, signal)] : [];
    const gallery = h(
      "div.gallery",
      scatters.map((card) => card.element),
    );
    element.replaceChildren(
      ...pair.map((card) => card.element),
      names.length > 0 ? gallery : emptyState("No parameter varies"),
    );
    shown = { key, cards: [...pair, ...scatters] };
  };
  const update = () => {
    const chosen = model.dimensions.mostImportant(model.importances, MOST_SCATTERS);
    const names = chosen.map(({ title }) => title);
    if (JSON.stringify(names) !== shown.key) arrange(names, JSON.stringify(names));
    for (const card of shown.cards) card.update();
  };
  return { element, update };
}
