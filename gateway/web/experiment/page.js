// The page of one experiment: its summary, and the tab that the URL names.

import { experimentLink } from "../base/address.js";
import { h, patch } from "../base/dom.js";
import { count } from "../base/format.js";
import { failureState, scaleSelect } from "../base/widgets.js";
import { source } from "../data/source.js";
import { summary } from "./summary.js";
import { tabsOf } from "./tabs.js";

function tabBar(model, tabs, current) {
  const { name, choices, status } = model;
  const link = ({ key, title }) =>
    h(
      "a",
      {
        href: choices.carry(`${experimentLink(name)}/${key}`),
        "aria-current": key === current.key && "page",
      },
      title,
      key === "errors" && status.counts.failed > 0 && h("span.count", count(status.counts.failed)),
    );
  const csv = { href: source.csvUrl?.(status.id), download: `${status.name}.csv` };
  return [
    h("nav.tabs", { "aria-label": "Views" }, tabs.map(link)),
    h(
      "div.row",
      current.scaled && scaleSelect(choices),
      source.live && h("a.button", csv, `All ${model.noun}s as CSV`),
    ),
  ];
}

export function experimentPage(model, tabKey, signal) {
  const head = h("div.stack", h("p.empty", "Loading"));
  const bar = h("div.tab-bar");
  const body = h("div");
  let shown = {};

  const update = () => {
    bar.hidden = body.hidden = !model.status || Boolean(model.failure);
    if (model.failure) patch(head, failureState(model.failure));
    if (body.hidden) return;
    const tabs = tabsOf(model);
    const tab = tabs.find(({ key }) => key === tabKey) ?? tabs[0];
    patch(head, summary(model));
    patch(bar, tabBar(model, tabs, tab));
    if (shown.id !== model.status.id || shown.make !== tab.make) {
      shown = { id: model.status.id, make: tab.make, part: tab.make(model, signal) };
      body.replaceChildren(shown.part.element);
    }
    if (tab.followsStatus || shown.version !== model.version) shown.part.update();
    shown.version = model.version;
  };
  model.addEventListener("change", update, { signal });
  update();
  return h("div.stack", head, bar, body);
}
