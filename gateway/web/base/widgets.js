// Builds the elements that several pages share, such as cards, badges and progress bars.

import { h } from "./dom.js";
import { count } from "./format.js";
import { endedCount, plannedCount } from "../data/source.js";

export const STATES = [
  "completed",
  "pruned",
  "failed",
  "cancelled",
  "running",
  "paused",
  "waiting",
];
const SCALES = ["auto", "log", "linear"];

export const badge = (state) => h("span.badge", { "data-state": state }, state);

export const card = (title, aside, ...body) =>
  h("section.card", h("header", h("h2", title), aside && h("div.aside", aside)), body);

export const emptyState = (title, ...advice) => h("div.blank", h("h2", title), advice);

export const failureState = (error) =>
  emptyState(
    { not_found: "Not found", denied: "Not allowed" }[error.code] ?? "This cannot be shown",
    h("p", error.message),
    h("a", { href: "#/" }, "All experiments"),
  );

/** Lists pairs of a name and a value. A falsy entry is left out. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(Boolean).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

/** `width` is `narrow` or `broad`, if the tile is to differ from its neighbours. */
export const tile = (label, value, note, width = "") =>
  h(`div.tile.${width}`, h("div.label", label), h("div.value", value), h("div.note", note));

/** `tone` is `calm` or `urgent`, if it is not a plain warning. */
export const notice = (label, text, tone = "") =>
  h(`p.notice.${tone}`, h("strong", label), " ", text);

/** `key` is a state, `best`, `ramp`, or one of theme.js's series. */
export const swatch = (key, text) => h("span.swatch", { "data-state": key }, text);

export function meter(fraction, label) {
  const width = `width: ${100 * Math.max(0, Math.min(1, fraction))}%`;
  return h("div.progress", { role: "img", "aria-label": label }, h("span", { style: width }));
}

const statesInUse = (status) => STATES.filter((state) => status.counts[state] > 0);

export const stateCounts = (status) =>
  statesInUse(status).map((state) => swatch(state, `${count(status.counts[state])} ${state}`));

export function progressText(status) {
  const done = endedCount(status);
  return status.trials === null ? count(done) : `${count(done)} / ${count(status.trials)}`;
}

export function progressBar(status) {
  const total = plannedCount(status);
  const part = (state) =>
    h("span", { "data-state": state, style: `width: ${(100 * status.counts[state]) / total}%` });
  const started = statesInUse(status).filter((state) => state !== "waiting");
  const label = `${progressText(status)} trials done`;
  return h("div.progress", { role: "img", "aria-label": label }, started.map(part));
}

/** With `repeats`, trials are ranked by the mean of their set. */
export const rankedScore = (trial) => trial?.mean_score ?? trial?.score;

export const code = (text) => h("pre", { tabindex: 0 }, text);

export function errorReport({ kind, type, message, traceback, log_tail: tail }, withTail) {
  return h(
    "div.error",
    h("p.cause", h("span.kind", kind), type && h("strong", type), h("span", message)),
    traceback && code(traceback),
    withTail && tail && h("details", h("summary", "Last output"), code(tail)),
  );
}

/** Copies the <pre> of its card. Off localhost, browsers offer the clipboard only over HTTPS. */
export function copyButton() {
  const onclick = ({ target }) => {
    const text = target.closest(".card").querySelector("pre");
    getSelection().selectAllChildren(text);
    navigator.clipboard?.writeText(text.textContent).catch(() => {});
  };
  return h("button", { type: "button", onclick }, navigator.clipboard ? "Copy" : "Select");
}

/** Makes a <select> of `options`, which are strings. */
export function select(label, options, chosen, choose) {
  const onchange = ({ target }) => choose(options[target.selectedIndex]);
  const option = (text) => h("option", { selected: text === chosen && "" }, text);
  return h("select", { "aria-label": label, onchange }, options.map(option));
}

/** A <select> whose choice is kept in the URL under `name`. With one option it is left out. */
export function choiceSelect(choices, name, label, options) {
  const choose = (option) => choices.set(name, option);
  return options.length > 1 && select(label, options, choices.oneOf(name, options), choose);
}

/** A <select> that narrows a list to one of `values`. Its first option, `all`, undoes that. */
export function narrowingSelect(choices, name, all, values) {
  const chosen = choices.get(name);
  // A link may name a value that nothing has by now, and the reader must see why the list is empty.
  const options = [...new Set([all, ...values, chosen || all])];
  const choose = (option) => choices.set(name, option === all ? null : option);
  return select(name, options, chosen || all, choose);
}

/** The box whose text is kept in the URL as `filter`. Make it once, since typing must survive. */
export const filterBox = (choices, label, placeholder) =>
  h("input", {
    type: "search",
    id: "filter",
    value: choices.get("filter"),
    "aria-label": label,
    placeholder,
    "aria-keyshortcuts": "/",
    spellcheck: "false",
    oninput: ({ target }) => choices.set("filter", target.value),
  });

/** `label` is for those who cannot see where the box stands. */
export const checkbox = (label, checked, onchange, text) =>
  h(
    "label.check",
    h("input", { type: "checkbox", "aria-label": label, checked: checked && "", onchange }),
    text,
  );

/** Leads to the page that shows the ticked rows side by side. */
export const compareLink = (href, ticked) =>
  ticked > 1
    ? h("a.button.primary", { href }, `Compare ${ticked}`)
    : ticked === 1 && h("span.faint", "Tick another to compare");

/** The kind of axis on which the reader wants results drawn. */
export const chosenScale = (choices) => choices.oneOf("scale", SCALES);

export function scaleSelect(choices) {
  const text = (scale) => `${scale} scale`;
  const choose = (option) =>
    choices.set(
      "scale",
      SCALES.find((scale) => text(scale) === option),
    );
  return select("Scale", SCALES.map(text), text(chosenScale(choices)), choose);
}
