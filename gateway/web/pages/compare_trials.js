// The page that shows trials of one experiment side by side, with their learning curves.

import { Choices, experimentLink, trialLink } from "../base/address.js";
import { h, patch } from "../base/dom.js";
import { duration, exact, number, ownValue, size, typedParams } from "../base/format.js";
import { differ, sideBySide } from "../base/tables.js";
import { seriesColour } from "../base/theme.js";
import {
  badge,
  choiceSelect,
  chosenScale,
  emptyState,
  failureState,
  scaleSelect,
  swatch,
} from "../base/widgets.js";
import { wholeCurves } from "../charts/curves.js";
import { chartCard } from "../experiment/cards.js";
import { poll } from "../data/polling.js";
import { hasEnded, source } from "../data/source.js";

/** A row for each key that any of `maps` has. With `marks`, those that differ stand out. */
function rowsOf(maps, format, marks) {
  const names = new Set(maps.flatMap((map) => Object.keys(map)));
  return [...names].map((name) => {
    const values = maps.map((map) => ownValue(map, name));
    const texts = values.map((value) => (value === undefined ? undefined : format(value)));
    return { name, values: texts, marked: marks && differ(values) };
  });
}

function sections(records, spec) {
  const row = (name, read) => ({ name, values: records.map(read) });
  const outcome = [
    row("State", ({ state }) => badge(state)),
    row("Score", ({ score }) => score && h("strong", number(score, 6))),
    row("Mean of its set", ({ mean_score: mean }) => mean && number(mean, 6)),
    row("Step", ({ step }) => step),
    differ(records.map(({ revision }) => revision)) && {
      ...row("Revision", ({ revision }) => revision),
      marked: true,
    },
    row("Time", ({ seconds }) => duration(seconds)),
    row("Peak memory", ({ peak_memory: bytes }) => bytes && size(bytes)),
    row("Agent", ({ agent }) => agent),
    row("Note", ({ error, reason }) => error?.message ?? reason),
  ];
  const hasValue = (one) => one && one.values.some((value) => (value ?? null) !== null);
  return [
    ["", outcome.filter(hasValue)],
    [
      "Parameters",
      rowsOf(
        records.map((record) => typedParams(spec, record)),
        exact,
        true,
      ),
    ],
    [
      "Metrics",
      rowsOf(
        records.map(({ metrics }) => metrics),
        (value) => number(value, 6),
      ),
    ],
    [
      "Attributes",
      rowsOf(
        records.map(({ attrs = {} }) => attrs),
        exact,
      ),
    ],
  ];
}

/** `state` has the `trials` with their reports, and the experiment's `axes`. */
function curvesCard(state, choices, signal) {
  return chartCard("Learning curves", signal, () => {
    const { trials, axes } = state;
    const reported = trials.flatMap(({ record }) => Object.keys(record.metrics));
    const names = [...new Set([...axes.objectives.map(({ metric }) => metric), ...reported])];
    const series = trials.map(({ reports }, index) => ({ reports, colour: seriesColour(index) }));
    return [
      (painter) =>
        wholeCurves(painter, series, choices.oneOf("curve", names), chosenScale(choices)),
      trials.map(({ record }, index) => swatch(seriesColour(index), `#${record.trial}`)),
      choiceSelect(choices, "curve", "Metric", names),
      scaleSelect(choices),
    ];
  });
}

export function compareTrialsPage(name, query, signal) {
  const state = {};
  const choices = new Choices(query, () => draw());
  const numbers = (choices.list("trials") ?? []).filter(Number.isSafeInteger);
  if (numbers.length === 0) return emptyState("Tick trials in their table to compare them");
  const parent = h("a.parent", { href: choices.carry(experimentLink(name)) }, name);
  const body = h("div", h("p.empty", "Loading"));
  const curves = curvesCard(state, choices, signal);
  curves.element.hidden = true;

  const draw = () => {
    const records = state.trials.map(({ record }) => record);
    const head = ({ trial }, index) =>
      swatch(seriesColour(index), h("a", { href: trialLink(name, trial) }, `Trial ${trial}`));
    patch(
      body,
      sideBySide("Trials side by side", records.map(head), sections(records, state.spec)),
    );
    curves.element.hidden = state.trials.every(({ reports }) => reports.length < 2);
    curves.update();
  };
  const refresh = async () => {
    state.spec ??= await source.read(name, "spec");
    state.axes ??= await source.read(name, "axes");
    state.trials = await Promise.all(numbers.map((trial) => source.trial(name, trial)));
    draw();
    return state.trials.every(({ record }) => hasEnded(record.state)) ? 10_000 : 1500;
  };
  poll(signal, refresh, (error) => patch(body, failureState(error)));
  return h(
    "div.stack",
    h("div.heading", parent, h("h1", "Trials side by side")),
    curves.element,
    body,
  );
}
