// Draws the fleet page's timeline: a row for each device or core, and a bar for each worker.

import { duration } from "../base/format.js";
import { trialTip } from "./marks.js";
import { clockAxis } from "./scales.js";

const LABEL_WIDTH = 190;
const AXIS_HEIGHT = 24;
const END_TIME_SLACK = 0.02;
const SHORTEST_BREAK = 60;

function deviceOf({ cores, gpus, xpus }) {
  if (gpus.length > 0) return gpus.map((id) => `GPU ${id}`);
  if (xpus.length > 0) return xpus.map((id) => `XPU ${id}`);
  return cores.map((id) => `core ${id}`);
}

function barsOf(experiment, { record, attempts }, now) {
  return attempts.flatMap(({ started, ended, error, workers }, index) => {
    const earlier = error ? "failed" : "paused";
    const state =
      index === attempts.length - 1 && record.state !== "waiting" ? record.state : earlier;
    const end = ended ?? Math.max(now, started);
    const tip = trialTip(
      experiment,
      record,
      ["experiment", experiment],
      ["time", duration(end - started)],
    );
    return workers.flatMap(({ agent, placement }) =>
      deviceOf(placement).map((device) => ({ agent, device, started, end, state, tip })),
    );
  });
}

/** When the latest stretch of work began: after the last break that is longer than that stretch. */
function startOfLatest(bars, to) {
  let from = to;
  for (const { started, end } of bars.toSorted((a, b) => b.end - a.end)) {
    if (from - end > Math.max(SHORTEST_BREAK, to - from)) break;
    from = Math.min(from, started);
  }
  return from;
}

/**
 * `histories` has trials with their attempts, by experiment. It lays out the last `span` seconds of
 * activity, or with no span the latest stretch.
 */
export function layOutTimeline(histories, now, span) {
  const bars = histories.flatMap(([name, trials]) => trials.flatMap((t) => barsOf(name, t, now)));
  const to = d3.max(bars, ({ end }) => end);
  const first = d3.min(bars, ({ started }) => started);
  const from = Math.min(to - 1, span ? Math.max(first, to - span) : startOfLatest(bars, to));
  const rows = rowsOf(bars.filter(({ end }) => end > from));
  const rowHeight = Math.max(3, Math.min(24, Math.floor(720 / rows.length)));
  return { from, to, rows, rowHeight, height: Math.max(80, AXIS_HEIGHT + rows.length * rowHeight) };
}

/** Workers that share a device get a row each. */
function rowsOf(bars) {
  const devices = new Map();
  for (const bar of bars.sort((a, b) => a.started - b.started)) {
    const label = `${bar.agent} · ${bar.device}`;
    if (!devices.has(label)) devices.set(label, []);
    const rows = devices.get(label);
    // The broker stamps an end when it hears of it, which may be just after the next start.
    const freeAt = (time) => rows.find((one) => one.at(-1).end <= time);
    const row = freeAt(bar.started) ?? freeAt(bar.started + END_TIME_SLACK);
    if (row) row.push(bar);
    else rows.push([bar]);
  }
  const labels = [...devices.keys()].sort(new Intl.Collator([], { numeric: true }).compare);
  return labels.flatMap((label) =>
    devices.get(label).map((row, index) => ({ label: index === 0 ? label : "", bars: row })),
  );
}

export function timeline(painter, { from, to, rows, rowHeight: height }) {
  if (rows.length === 0) return "Nothing has run yet";
  const axis = clockAxis(from, to);
  const left = Math.min(
    LABEL_WIDTH,
    painter.width / 3,
    12 + d3.max(rows, ({ label }) => painter.measure(label)),
  );
  const toX = d3.interpolateNumber(left, painter.width - 2);
  const bottom = rows.length * height;
  for (const { at, label } of axis.ticks(Math.floor((painter.width - left) / 130))) {
    painter.line(
      [
        [toX(at), 0],
        [toX(at), bottom],
      ],
      { colour: painter.colours.grid },
    );
    painter.text(label, toX(at), bottom + AXIS_HEIGHT / 2);
  }

  let labelled = -Infinity;
  rows.forEach(({ label, bars }, index) => {
    const top = index * height;
    if (label && top - labelled >= 12) {
      painter.text(label, 0, top + Math.max(6, height / 2), { align: "left", room: left - 8 });
      labelled = top;
    }
    const gap = Math.ceil(height / 8);
    for (const { started, end, state, tip } of bars) {
      const x = toX(axis.place(Math.max(started, from)));
      const width = Math.max(1, toX(axis.place(end)) - x - 1);
      painter.box(
        x,
        top + gap / 2,
        width,
        height - gap,
        { colour: painter.colours[state], opacity: 0.85 },
        tip,
      );
    }
  });
  return undefined;
}
