// A table of a batch's jobs that reads only the rows that it shows, so a million jobs weigh nothing.

import { trialLink } from "../base/address.js";
import { h, patch } from "../base/dom.js";
import { counted } from "../base/format.js";
import { PAGE_ROWS, cells, heading, linkedRow, pageButton, table } from "../base/tables.js";
import { Dimensions } from "../data/dimensions.js";
import { PacedRead } from "../data/polling.js";
import { SourceError, source, trialCount } from "../data/source.js";
import {
  AGENT,
  ENDED,
  EXIT_STATUS,
  REMARK,
  REVISION,
  SECONDS,
  STATE,
  numberColumn,
  parameterColumns,
} from "./columns.js";

export class JobTable {
  element = h("div", h("p.empty", "Loading"));

  /** The jobs to list: those in `state`, if there is one, from number `from`. */
  #selection = null;
  /** The first job of each page up to the present one. */
  #pages;
  #read;

  constructor(model, label) {
    Object.assign(this, { model, label });
  }

  /** Reads the page again if the batch has moved on. `selection` is `{state, from}`. */
  update(selection) {
    if (JSON.stringify(selection) === JSON.stringify(this.#selection)) this.#refresh();
    else {
      this.#selection = selection;
      this.#turnTo([selection.from]);
    }
  }

  #turnTo(pages) {
    this.#pages = pages;
    this.#read = new PacedRead();
    this.#refresh();
  }

  #count() {
    const { status } = this.model;
    const { state } = this.#selection;
    return state ? status.counts[state] : trialCount(status);
  }

  async #refresh() {
    const [pages, { state }, { id, seq }] = [this.#pages, this.#selection, this.model.status];
    // One more than a page shows whether there is a next. Asking for no more than there are lets
    // the search for a few failures stop at the last of them.
    const limit = Math.min(PAGE_ROWS + 1, this.#count());
    const read = async () => {
      const query = { from: pages.at(-1), limit, ...(state && { state }) };
      const jobs = limit > 0 ? await source.trials(id, query) : [];
      if (pages === this.#pages) this.#show(jobs);
    };
    try {
      await this.#read.run(seq, read);
    } catch (error) {
      if (!(error instanceof SourceError)) throw error;
      if (!error.isOutage) patch(this.element, h("p.empty", error.message));
    }
  }

  #show(jobs) {
    const { model } = this;
    const shown = jobs.slice(0, PAGE_ROWS);
    if (shown.length === 0 && this.#pages.length === 1) {
      const isMissing = !source.live && this.#count() > 0;
      patch(this.element, h("p.empty", isMissing ? "None in this report" : "No such jobs"));
      return;
    }
    const columns = [
      numberColumn(model),
      STATE,
      ...parameterColumns(model, new Dimensions(model.axes, model.spec, shown)),
      ...(model.status.revision > 1 ? [REVISION] : []),
      ...[SECONDS, EXIT_STATUS, AGENT, ENDED, REMARK],
    ];
    const rows = shown.map((job) =>
      linkedRow(trialLink(model.name, job.trial), cells(columns, job)),
    );
    patch(
      this.element,
      table(this.label, columns.map(heading), rows),
      this.#footer(jobs[PAGE_ROWS]),
    );
  }

  #footer(next) {
    const pages = this.#pages;
    const turn = (text, to) => pageButton(text, to && (() => this.#turnTo(to)));
    const hasEarlier = pages.length > 1;
    return h(
      "footer",
      h("span.total", counted(this.#count(), `${this.#selection.state} job`.trim())),
      (hasEarlier || next) && [
        turn("First", hasEarlier && pages.slice(0, 1)),
        turn("Previous", hasEarlier && pages.slice(0, -1)),
        turn("Next", next && [...pages, next.trial]),
      ],
    );
  }
}
