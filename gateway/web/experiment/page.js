// The page of one experiment: a summary with its hints, and the tab that the URL names.

import { h, patch } from "../base/dom.js";
import { TABS } from "./tabs.js";
import { NO_VALUE, brief, count, duration, dateTime, number, typedParams } from "../base/format.js";
import {
  badge,
  experimentLink,
  failureState,
  notice,
  progressBar,
  progressText,
  rankedScore,
  stateCounts,
  tile,
  trialLink,
} from "../base/widgets.js";

function bestTile({ name, status: { best }, dimensions, spec }) {
  const [objective] = dimensions.objectives;
  if (!objective) return null;
  const what = spec.repeats > 1 ? `mean ${objective.title}` : objective.title;
  const label = `${objective.maximize ? "Highest" : "Lowest"} ${what}`;
  if (!best) return tile(label, NO_VALUE, "No trial qualifies yet");
  const params = Object.entries(typedParams(spec, best)).map(
    ([key, value]) => `${key}=${brief(value)}`,
  );
  const link = h("a", { href: trialLink(name, best.trial) }, `Trial ${best.trial}`);
  return tile(label, number(rankedScore(best), 6), [link, " ", params.join("  ")]);
}

function summary(model) {
  const { status, spec } = model;
  const stopping = spec.early_stopping?.method;
  const left = status.seconds_left === null ? "" : `about ${duration(status.seconds_left)} left`;
  return [
    h(
      "div.heading",
      h("h1", status.name),
      badge(status.state),
      h("span.faint", `${status.search} search`, stopping && ` with ${stopping}`),
      h("span.faint.last", `Started ${dateTime(status.created)}`),
    ),
    h(
      "div.tiles",
      bestTile(model),
      tile(
        "Trials",
        [progressText(status), progressBar(status)],
        h("div.row", stateCounts(status)),
      ),
      tile("Run time", duration(status.seconds), status.reason ?? left),
    ),
    status.waiting && status.counts.running === 0 && notice("Waiting", status.waiting),
    status.hints.map((hint) => notice("Hint", hint)),
  ];
}

function tabs({ name, status }, current) {
  const link = ([key, { title }]) =>
    h(
      "a",
      { href: `${experimentLink(name)}/${key}`, "aria-current": key === current && "page" },
      title,
      key === "errors" && status.counts.failed > 0 && h("span.count", count(status.counts.failed)),
    );
  return [...TABS].map(link);
}

export function experimentPage(model, tabKey, signal) {
  const current = TABS.has(tabKey) ? tabKey : "";
  const head = h("div.stack", h("p.empty", "Loading"));
  const navigation = h("nav.tabs", { "aria-label": "Views" });
  const body = h("div");
  let shown = {};

  const update = () => {
    navigation.hidden = body.hidden = !model.status || Boolean(model.failure);
    if (model.failure) patch(head, failureState(model.failure));
    if (body.hidden) return;
    patch(head, summary(model));
    patch(navigation, tabs(model, current));
    if (shown.dimensions !== model.dimensions) {
      shown = { dimensions: model.dimensions, tab: TABS.get(current).make(model, signal) };
      body.replaceChildren(shown.tab.element);
    }
    if (shown.version !== model.version) shown.tab.update();
    shown.version = model.version;
  };
  model.addEventListener("change", update, { signal });
  update();
  return h("div.stack", head, navigation, body);
}
