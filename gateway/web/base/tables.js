// Builds tables, their rows, and the buttons that turn their pages.

import { h } from "./dom.js";
import { NO_VALUE, count } from "./format.js";

export const PAGE_ROWS = 25;

export const table = (label, head, rows) =>
  h(
    "div.scroller",
    h("table", { "aria-label": label }, h("thead", h("tr", head)), h("tbody", rows)),
  );

/** A column has a `title`, `show`, which gives an item's cell, and whether it is `numeric`. */
export const heading = ({ title, numeric }) => h(numeric ? "th.numeric" : "th", title);

export const cells = (columns, item) =>
  columns.map(({ show, numeric }) => h(numeric ? "td.numeric" : "td", show(item)));

/** A whole row that opens its link; the link inside it serves the keyboard. */
export function linkedRow(href, ...content) {
  const onclick = (event) => {
    if (!event.target.closest("a, label") && getSelection().isCollapsed) location.hash = href;
  };
  return h("tr.linked", { onclick }, content);
}

/** A button for a table's footer. Without `onclick` it is dimmed, but keeps the keyboard's focus. */
export const pageButton = (text, onclick) =>
  h(
    "button",
    { type: "button", "aria-disabled": String(!onclick), onclick: onclick || null },
    text,
  );

/** Shows a long list one page at a time. */
export class Pager {
  page = 0;
  #lastPage = 0;

  /** The items of the present page. */
  slice(items) {
    this.#lastPage = Math.max(0, Math.ceil(items.length / PAGE_ROWS) - 1);
    this.page = Math.min(this.page, this.#lastPage);
    return items.slice(this.page * PAGE_ROWS, (this.page + 1) * PAGE_ROWS);
  }

  /** Call it after `slice`. `redraw` is called once the reader has turned a page. */
  footer(total, redraw) {
    const [page, last] = [this.page, this.#lastPage];
    const turn = (text, to) => {
      const go = () => {
        this.page = to;
        redraw();
      };
      return pageButton(text, to < 0 || to > last || to === page ? null : go);
    };
    return h(
      "footer",
      h("span.total", total),
      last > 0 && [
        h("span", `Page ${count(page + 1)} of ${count(last + 1)}`),
        [turn("First", 0), turn("Previous", page - 1), turn("Next", page + 1), turn("Last", last)],
      ],
    );
  }
}

/** Whether these values are not all the same. */
export const differ = (values) => new Set(values.map((value) => JSON.stringify(value))).size > 1;

/**
 * A table with a column for each of several things. A section is `[title, rows]`, and a row is
 * `{name, values, marked}`. Sections without rows are left out.
 */
export function sideBySide(label, heads, sections) {
  const row = ({ name, values, marked }) =>
    h(
      marked ? "tr.marked" : "tr",
      h("th", { scope: "row" }, name),
      values.map((value) => h("td", value ?? NO_VALUE)),
    );
  const section = ([title, rows]) =>
    rows.length > 0 && [
      title && h("tr.divider", h("th", { colspan: heads.length + 1 }, title)),
      rows.map(row),
    ];
  const head = [h("td"), heads.map((one) => h("th", one))];
  return h("section.card.side-by-side", table(label, head, sections.map(section)));
}
