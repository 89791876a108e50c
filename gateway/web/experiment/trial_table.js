// The sortable table of the trials that pass the filter. The document holds one page of its rows.

import { h, patch } from "../base/dom.js";
import { describeBrush } from "../data/filter.js";
import {
  NO_VALUE,
  brief,
  count,
  counted,
  duration,
  exact,
  number,
  ownValue,
  typedParams,
} from "../base/format.js";
import { badge, card, linkedRow, table, trialLink } from "../base/widgets.js";

const PAGE_ROWS = 25;
const MOST_PARAMETERS = 30;

function remark({ error, reason, feasible }) {
  if (error) return error.type ? `${error.type}: ${error.message}` : error.message;
  return feasible === false ? "breaks a constraint" : reason;
}

/** A column has a `key`, a `title`, `read` to sort by, and `show`, which defaults to that. */
function columnsOf(model) {
  const { dimensions, importances, status, spec } = model;
  const field = (key, title, show, numeric) => ({
    key,
    title,
    numeric,
    read: (trial) => trial[key] ?? undefined,
    show: (trial) => show(trial[key], trial),
  });
  const link = (trial, { name }) => [
    h("a", { href: trialLink(model.name, trial) }, name ?? `#${trial}`),
    trial === status.best?.trial && h("span.star", "best"),
  ];
  const parameter = (dimension) => {
    const value = (trial) => ownValue(typedParams(spec, trial), dimension.title);
    const show = (trial) => h("span", { title: exact(value(trial)) }, brief(value(trial)));
    return { ...dimension, show, numeric: !dimension.labels };
  };
  const objective = (dimension) => ({
    ...dimension,
    numeric: true,
    show: (trial) => h("strong", number(dimension.read(trial), 5)),
  });
  return [
    field("trial", "Trial", link),
    field("state", "State", badge),
    ...dimensions.objectives.map(objective),
    spec.repeats > 1 && field("mean_score", "Mean", (mean) => number(mean, 5), true),
    ...dimensions.mostImportant(importances, MOST_PARAMETERS).map(parameter),
    dimensions.objectives.length > 0 && field("step", "Step", (step) => number(step), true),
    field("seconds", "Time", duration, true),
    field("agent", "Agent", (agent) => agent ?? NO_VALUE),
    { key: "remark", title: "Note", read: remark, show: (trial) => h("span.faint", remark(trial)) },
  ].filter(Boolean);
}

/** Trials with no value come last in both directions. */
function sorted(trials, column, descending) {
  const keys = trials.map(column.read);
  const order = d3.range(trials.length);
  const compare = descending ? d3.descending : d3.ascending;
  const known = order.filter((index) => keys[index] !== undefined);
  known.sort((a, b) => compare(keys[a], keys[b]));
  return [...known, ...order.filter((index) => keys[index] === undefined)].map((i) => trials[i]);
}

export class TrialTable {
  #brushes = h("div.row");
  #body = h("div");
  #sorted = { key: null, trials: [] };

  constructor(model) {
    this.model = model;
    this.view = model.choices.table ??= { key: "trial", descending: true, page: 0 };
    const query = h("input", {
      type: "search",
      id: "filter",
      value: model.filter.query,
      "aria-label": "Filter trials",
      placeholder: "Filter, as in: completed score<0.5",
      "aria-keyshortcuts": "/",
      spellcheck: "false",
      oninput: () => {
        this.view.page = 0;
        model.filter.setQuery(query.value);
      },
    });
    this.element = card("Trials", [this.#brushes, query], this.#body);
  }

  update() {
    const { model, view } = this;
    const columns = columnsOf(model);
    const key = [model.version, view.key, view.descending].join();
    if (key !== this.#sorted.key) {
      const column = columns.find((one) => one.key === view.key) ?? columns[0];
      this.#sorted = { key, trials: sorted(model.shown, column, view.descending) };
    }
    const { trials } = this.#sorted;
    const lastPage = Math.max(0, Math.ceil(trials.length / PAGE_ROWS) - 1);
    view.page = Math.max(0, Math.min(view.page, lastPage));

    const cell = (column, trial) => h(column.numeric ? "td.numeric" : "td", column.show(trial));
    const rows = trials.slice(view.page * PAGE_ROWS, (view.page + 1) * PAGE_ROWS).map((trial) =>
      linkedRow(
        trialLink(model.name, trial.trial),
        columns.map((c) => cell(c, trial)),
      ),
    );
    const none = model.trials.length > 0 ? "No trial passes the filter" : "No trials yet";
    patch(
      this.#body,
      table(
        "Trials",
        columns.map((column) => this.#heading(column)),
        rows,
      ),
      rows.length === 0 ? h("p.empty", none) : this.#footer(lastPage),
    );
    patch(
      this.#brushes,
      [...model.filter.brushes.values()].map((brush) => this.#chip(brush)),
    );
  }

  #choose(changes) {
    Object.assign(this.view, changes);
    this.update();
  }

  #heading({ key, title, numeric, maximize = false }) {
    const isSorted = key === this.view.key;
    const descending = isSorted ? !this.view.descending : maximize;
    const onclick = () => this.#choose({ key, descending, page: 0 });
    const order = isSorted && (this.view.descending ? "descending" : "ascending");
    const button = h("button", { type: "button", onclick }, title);
    return h(numeric ? "th.numeric" : "th", { "aria-sort": order }, button);
  }

  #chip(brush) {
    const onclick = () => this.model.filter.brush(brush.dimension, null);
    return h("button.chip", { type: "button", title: "Remove", onclick }, describeBrush(brush));
  }

  #footer(lastPage) {
    const { shown, trials, unread } = this.model;
    const { page } = this.view;
    const turn = (text, to) => {
      const stays = to < 0 || to > lastPage || to === page;
      const onclick = () => this.#choose({ page: to });
      // A disabled button would drop the keyboard's focus.
      return h("button", { type: "button", "aria-disabled": String(stays), onclick }, text);
    };
    return h(
      "footer",
      h(
        "span.total",
        shown !== trials && `${count(shown.length)} of `,
        counted(trials.length, "trial"),
        unread > 0 && `, and ${count(unread)} more on their way`,
      ),
      lastPage > 0 && [
        h("span", `Page ${count(page + 1)} of ${count(lastPage + 1)}`),
        [
          turn("First", 0),
          turn("Previous", page - 1),
          turn("Next", page + 1),
          turn("Last", lastPage),
        ],
      ],
    );
  }
}
