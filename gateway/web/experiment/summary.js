// What stands above every tab of an experiment: its heading, its main figures, and its notices.

import { experimentLink, trialLink } from "../base/address.js";
import { h } from "../base/dom.js";
import {
  NO_VALUE,
  count,
  dateTime,
  duration,
  estimate,
  number,
  paramsText,
  rate,
  size,
  typedParams,
} from "../base/format.js";
import {
  badge,
  notice,
  progressBar,
  progressText,
  rankedScore,
  stateCounts,
  tile,
} from "../base/widgets.js";
import { endedCount, hasEnded, source } from "../data/source.js";

function heading({ status, spec, isBatch }) {
  const stopping = spec.early_stopping?.method;
  const method = `${status.search} search${stopping ? `, early stopping: ${stopping}` : ""}`;
  const earlier = status.after.map((name, index) => [
    index === 0 ? "after " : ", ",
    source.live ? h("a", { href: experimentLink(name) }, name) : name,
  ]);
  const details = [
    status.owner && `Owner ${status.owner}`,
    status.revision > 1 && `Revision ${status.revision}`,
    `${size(status.size)} stored`,
    `Started ${dateTime(status.created)}`,
  ];
  return h(
    "div.heading",
    h("h1", status.name),
    badge(status.state),
    h("span.faint", isBatch ? "batch" : method),
    earlier.length > 0 && h("span.faint", earlier),
    h("span.faint.last", details.filter(Boolean).join(" · ")),
  );
}

/** A link to a trial, and its parameters. */
function setNote({ name, spec }, trial) {
  const text = paramsText(typedParams(spec, trial));
  const link = h("a", { href: trialLink(name, trial.trial) }, `Trial ${trial.trial}`);
  return [link, " ", h("span", { title: text }, text)];
}

function bestTile(model) {
  const { best, revision } = model.status;
  const { maximize, title } = model.dimensions.result;
  const age = best?.revision < revision ? `, from revision ${best.revision}` : "";
  const label = `${maximize ? "Highest" : "Lowest"} ${title}${age}`;
  if (!best) return tile(label, NO_VALUE, "No trial qualifies yet");
  return tile(label, number(rankedScore(best), 6), setNote(model, best));
}

/** Without noise the recommended set is the best trial, whose tile says it all. */
function recommendedTile(model) {
  const { recommended, best } = model.status;
  if (!recommended || (recommended.error === 0 && recommended.trial === best?.trial)) return null;
  return tile(
    "Recommended, allowing for noise",
    estimate(recommended),
    setNote(model, recommended),
  );
}

const progressTile = (label, status) =>
  tile(
    label,
    [progressText(status), progressBar(status)],
    h("div.row", stateCounts(status)),
    "broad",
  );

function searchTiles(model) {
  const { status } = model;
  const left = status.seconds_left === null ? "" : `about ${duration(status.seconds_left)} left`;
  return [
    bestTile(model),
    recommendedTile(model),
    progressTile("Trials", status),
    tile("Run time", duration(status.seconds), status.reason ?? left, "narrow"),
  ];
}

function batchTiles({ status }) {
  const spent = duration(status.seconds);
  return [
    progressTile("Jobs", status),
    tile(
      "Rate",
      rate(endedCount(status) / status.seconds),
      hasEnded(status.state) ? "on average" : `on average; ${count(status.counts.running)} running`,
      "narrow",
    ),
    hasEnded(status.state)
      ? tile("Run time", spent, status.reason, "narrow")
      : tile("Time left", duration(status.seconds_left), `after ${spent}`, "narrow"),
  ];
}

/** The broker quotes commands and keys in backticks. */
const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 === 1 ? h("code", part) : part));

export function summary(model) {
  const { status } = model;
  return [
    heading(model),
    h("div.tiles", model.isBatch ? batchTiles(model) : searchTiles(model)),
    status.waiting && status.counts.running === 0 && notice("Waiting", status.waiting),
    status.outlook && notice("Outlook", status.outlook.text, "calm"),
    status.hints.map((hint) => notice("Hint", withCode(hint))),
    status.files_pruned &&
      notice("Pruned", "Its logs, checkpoints and artifacts were deleted.", "calm"),
    source.leftOut.length > 0 && notice("Left out", withCode(source.leftOut.join(" ")), "calm"),
  ];
}
