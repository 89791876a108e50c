// The audit page: who changed what and when, the newest first.

import { Choices } from "../base/address.js";
import { h, patch } from "../base/dom.js";
import { NO_VALUE, count, counted, dateTime } from "../base/format.js";
import { Pager, cells, heading, table } from "../base/tables.js";
import { emptyState, failureState, filterBox } from "../base/widgets.js";
import { poll } from "../data/polling.js";
import { source } from "../data/source.js";

const COLUMNS = [
  { title: "When", show: ({ time }) => h("span.faint", dateTime(time)) },
  { title: "Who", show: ({ who }) => who || NO_VALUE },
  { title: "Action", show: ({ action }) => h("strong", action) },
  { title: "Of", show: ({ target }) => target },
  { title: "Detail", show: ({ detail }) => h("span.prose", detail) },
];

function matching(records, filter) {
  const words = filter.toLowerCase().split(/\s+/);
  return records.filter(({ who, action, target, detail }) => {
    const text = [who, action, target, detail].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

export function auditPage(query, signal) {
  const body = h("div", h("p.empty", "Loading"));
  const pager = new Pager();
  const records = [];

  const choices = new Choices(query, () => draw());
  const draw = () => {
    if (records.length === 0) return patch(body, emptyState("Nothing has been changed yet"));
    const shown = matching(records, choices.get("filter")).reverse();
    const rows = pager.slice(shown).map((record) => h("tr", cells(COLUMNS, record)));
    const total = [
      shown.length < records.length && `${count(shown.length)} of `,
      counted(records.length, "change"),
    ];
    const content = [table("Audit", COLUMNS.map(heading), rows), pager.footer(total, draw)];
    return patch(body, h("section.card", content));
  };
  const refresh = async () => {
    const page = await source.audit(records.at(-1)?.id ?? 0);
    records.push(...page);
    draw();
    return page.length > 0 ? 0 : 2000;
  };
  poll(signal, refresh, (error) => patch(body, failureState(error)));
  const filter = filterBox(choices, "Filter changes", "Filter, as in: alice delete");
  return h("div.stack", h("div.heading", h("h1", "Audit"), h("div.last", filter)), body);
}
