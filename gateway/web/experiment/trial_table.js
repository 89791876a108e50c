// The sortable table of the trials that pass the filter. The document holds one page of its rows.

import { experimentLink, toggled, trialLink } from "../base/address.js";
import { h, patch } from "../base/dom.js";
import { count, counted } from "../base/format.js";
import { PAGE_ROWS, cells, linkedRow, table } from "../base/tables.js";
import { card, checkbox, compareLink, filterBox } from "../base/widgets.js";
import { brushChoice, brushes } from "../data/filter.js";
import { trialCount } from "../data/source.js";
import { optionalColumns, trialColumns } from "./columns.js";

/** Numbers come before text, and trials with no value come last in both directions. */
function sorted(trials, column, descending) {
  const keys = trials.map(column.read);
  const order = d3.range(trials.length);
  const byKey = (a, b) => d3.ascending(typeof a, typeof b) || d3.ascending(a, b);
  const known = order.filter((index) => keys[index] !== undefined);
  known.sort((a, b) => (descending ? -1 : 1) * byKey(keys[a], keys[b]));
  return [...known, ...order.filter((index) => keys[index] === undefined)].map((i) => trials[i]);
}

export class TrialTable {
  #chips = h("div.row");
  #menu = h("div.options");
  #body = h("div");
  #optional = { trials: null, columns: [] };
  #sorted = { version: null, trials: [] };

  constructor(model) {
    this.model = model;
    const filter = filterBox(model.choices, "Filter trials", "Filter, as in: completed score<0.5");
    filter.addEventListener("input", () => (model.pager.page = 0), { capture: true });
    const menu = h("details.menu", h("summary.button", "Columns"), this.#menu);
    this.element = card(model.isBatch ? "Jobs" : "Trials", [this.#chips, menu, filter], this.#body);
  }

  update() {
    const { model } = this;
    const columns = trialColumns(model, this.#chooseColumns());
    const order = this.#order(columns);
    if (model.version !== this.#sorted.version) {
      const trials = sorted(model.shown, order.column, order.descending);
      this.#sorted = { version: model.version, trials };
    }
    const trials = model.pager.slice(this.#sorted.trials);
    const above = (index) => this.#sorted.trials[model.pager.page * PAGE_ROWS + index - 1];
    const rows = trials.map((trial, index) => [
      order.column.key === "trial" && this.#revisionRow(above(index), trial, columns.length),
      linkedRow(trialLink(model.name, trial.trial), this.#tick(trial), cells(columns, trial)),
    ]);
    const head = [h("td.tick"), columns.map((column) => this.#heading(column, order))];
    const none = model.trials.length > 0 ? "No trial passes the filter" : "No trials yet";
    patch(
      this.#body,
      table("Trials", head, rows),
      rows.length === 0
        ? h("p.empty", none)
        : model.pager.footer(this.#total(), () => this.update()),
    );
    patch(
      this.#chips,
      brushes(model.dimensions, model.choices).map((brush) => this.#chip(brush)),
      compareLink(
        model.choices.carry(`${experimentLink(model.name)}/compare`),
        this.#ticked.length,
      ),
    );
  }

  get #ticked() {
    return this.model.choices.list("trials") ?? [];
  }

  /** Fills the menu of optional columns, and returns those that are on. */
  #chooseColumns() {
    const { choices, trials } = this.model;
    if (trials !== this.#optional.trials) {
      this.#optional = { trials, columns: optionalColumns(this.model) };
    }
    const { columns } = this.#optional;
    const keys = choices.list("columns") ?? columns.filter((c) => c.usual).map(({ key }) => key);
    const option = ({ key, title }) =>
      checkbox(title, keys.includes(key), () => choices.set("columns", toggled(keys, key)), title);
    patch(this.#menu, columns.map(option));
    return columns.filter(({ key }) => keys.includes(key));
  }

  /** The choice `sort` is a column's key, after a minus sign if the order is descending. */
  #order(columns) {
    const choice = this.model.choices.get("sort");
    const column = columns.find(({ key }) => [key, `-${key}`].includes(choice));
    return { column: column ?? columns[0], descending: !column || choice !== column.key };
  }

  #heading(column, order) {
    const isSorted = column === order.column;
    const descending = isSorted ? !order.descending : column.maximize;
    const onclick = () => {
      this.model.pager.page = 0;
      this.model.choices.set("sort", descending ? `-${column.key}` : column.key);
    };
    const direction = isSorted && (order.descending ? "descending" : "ascending");
    const button = h("button", { type: "button", onclick }, column.title);
    return h(column.numeric ? "th.numeric" : "th", { "aria-sort": direction }, button);
  }

  /** Says what changed, if a revision began between two neighbouring rows. */
  #revisionRow(above, trial, columns) {
    if (!above) return null;
    const [low, high] = d3.extent([above.trial, trial.trial]);
    const begun = this.model.status.revisions.filter(
      ({ first_trial: first }) => first > low && first <= high,
    );
    if (above.trial > trial.trial) begun.reverse();
    return begun.map(({ revision, first_trial: first, changes }) => {
      const text = `Revision ${revision}, from #${first}: ${changes.join("; ")}`;
      return h("tr.divider", h("th", { colspan: columns + 1, title: text }, text));
    });
  }

  #tick({ trial }) {
    const toggle = () => {
      const ticked = toggled(this.#ticked, trial);
      this.model.choices.set("trials", ticked.length > 0 && ticked);
    };
    return h("td.tick", checkbox(`Compare trial ${trial}`, this.#ticked.includes(trial), toggle));
  }

  #chip({ dimension, text }) {
    const onclick = () => this.model.choices.set(brushChoice(dimension), null);
    return h("button.chip", { type: "button", title: "Remove", onclick }, text);
  }

  #total() {
    const { shown, trials, unread, noun, status } = this.model;
    const leftOut = trialCount(status) - trials.length;
    return [
      shown !== trials && `${count(shown.length)} of `,
      counted(trials.length, noun),
      unread > 0 && `, and ${count(unread)} more on their way`,
      unread === 0 && leftOut > 0 && `, with ${count(leftOut)} more left out`,
    ];
  }
}
