// Builds the elements that several pages share, such as cards, badges and progress bars.

import { h } from "./dom.js";
import { count } from "./format.js";
import { hasEnded, trialCount } from "../data/source.js";

const STATES = ["completed", "pruned", "failed", "cancelled", "running", "paused", "waiting"];

export const experimentLink = (name) => `#/experiments/${encodeURIComponent(name)}`;
export const trialLink = (name, trial) => `${experimentLink(name)}/trials/${trial}`;

export const badge = (state) => h("span.badge", { "data-state": state }, state);

export const card = (title, aside, ...body) =>
  h("section.card", h("header", h("h2", title), aside && h("div.aside", aside)), body);

export const emptyState = (title, ...advice) => h("div.blank", h("h2", title), advice);

export const failureState = (error) =>
  emptyState(
    error.code === "not_found" ? "Not found" : "This cannot be shown",
    h("p", error.message),
    h("a", { href: "#/" }, "All experiments"),
  );

/** Lists pairs of a name and a value. A falsy entry is left out. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(Boolean).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

export const tile = (label, value, note) =>
  h("div.tile", h("div.label", label), h("div.value", value), h("div.note", note));

export const notice = (label, text) => h("p.notice", h("strong", label), " ", text);

/** `key` is a state, `best` or `ramp`. */
export const swatch = (key, text) => h("span.swatch", { "data-state": key }, text);

export const table = (label, head, rows) =>
  h(
    "div.scroller",
    h("table", { "aria-label": label }, h("thead", h("tr", head)), h("tbody", rows)),
  );

/** A whole row that opens its link; the link inside it serves the keyboard. */
export function linkedRow(href, ...cells) {
  const onclick = (event) => {
    if (!event.target.closest("a") && getSelection().isCollapsed) location.hash = href;
  };
  return h("tr.linked", { onclick }, cells);
}

export function meter(fraction, label) {
  const width = `width: ${100 * Math.max(0, Math.min(1, fraction))}%`;
  return h("div.progress", { role: "img", "aria-label": label }, h("span", { style: width }));
}

const statesInUse = (status) => STATES.filter((state) => status.counts[state] > 0);

export const stateCounts = (status) =>
  statesInUse(status).map((state) => swatch(state, `${count(status.counts[state])} ${state}`));

export function progressText(status) {
  const done = d3.sum(STATES.filter(hasEnded), (state) => status.counts[state]);
  return status.trials === null ? count(done) : `${count(done)} / ${count(status.trials)}`;
}

export function progressBar(status) {
  const total = Math.max(status.trials ?? 0, trialCount(status));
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
