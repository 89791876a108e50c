// Builds the axes of charts. An axis is `{place, invert, ticks(count), title, text}`, where `place`
// maps a value to a position from 0 to 1, `invert` maps it back, and `text` describes the axis.

import { duration, number } from "../base/format.js";

const TIME_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600];

function axis(scale, title, tickValues, label) {
  const ticks = (count) =>
    tickValues(Math.max(2, count)).map((value) => ({ at: scale(value), label: label(value) }));
  const [low, high] = scale.domain().map((end) => number(end, 3));
  return {
    place: scale,
    invert: scale.invert,
    ticks,
    title,
    text: `${title} from ${low} to ${high}`,
  };
}

function choiceAxis({ labels, title }) {
  const scale = d3.scale.linear().domain([-0.5, labels.length - 0.5]);
  const values = (count) => d3.range(0, labels.length, Math.ceil(labels.length / (2 * count)));
  return { ...axis(scale, title, values, (index) => labels[index]), text: title };
}

function logAxis(low, high, title) {
  const margin = (high / low) ** 0.04;
  const scale = d3.scale.log().domain([low / margin, high * margin]);
  const values = (count) => {
    const all = scale.ticks().map((value) => Number(value.toPrecision(1)));
    const round = all.filter((value) => /^[125]/.test(value.toExponential()));
    if (round.length < 3) return d3.scale.linear().domain([low, high]).ticks(count);
    if (round.length <= count + 3) return round;
    const powers = round.filter((value) => value.toExponential().startsWith("1"));
    return powers.filter((_, index) => index % Math.ceil(powers.length / (count + 1)) === 0);
  };
  const plain = axis(scale, title, values, number);
  const place = (value) => (value > 0 ? scale(value) : -Infinity);
  return { ...plain, place, text: `${plain.text}, logarithmic` };
}

function linearAxis(low, high, { title, integer }) {
  const margin = (high - low) * 0.04 || Math.abs(low) * 0.1 || 1;
  const scale = d3.scale.linear().domain([low - margin, high + margin]);
  const values = (count) =>
    scale
      .ticks(count)
      .map((value) => Number(value.toPrecision(12)))
      .filter((value) => !integer || Number.isInteger(value));
  return axis(scale, title, values, (value) => number(value, 7));
}

/** Whether most values would lie at the bottom of a linear axis, as losses often do. */
function isSkewed(values, low, high) {
  return high > 5 * low && d3.median(sampleEvenly(values, 500)) < low + (high - low) / 4;
}

/** The axis of a dimension that holds all of `values`. */
export function axisFor(dimension, values) {
  if (dimension.kind === "choice") return choiceAxis(dimension);
  const [low = 0, high = 1] = d3.extent(values);
  const log =
    dimension.kind === "log" || (dimension.kind === "auto" && isSkewed(values, low, high));
  if (log && low > 0 && high > low) return logAxis(low, high, dimension.title);
  return linearAxis(low, high, dimension);
}

/** An axis of elapsed seconds. */
export function elapsedAxis(span) {
  const end = Math.max(span, 0.1);
  const scale = d3.scale.linear().domain([-0.02 * end, 1.02 * end]);
  const values = (count) => {
    const step = TIME_STEPS.find((one) => end / one <= count);
    return d3.range(0, end, step ?? 43200 * Math.ceil(end / count / 43200));
  };
  return axis(scale, "time", values, duration);
}

/** An axis of Unix times, labelled in the reader's time zone. */
export function clockAxis(from, to) {
  const dates = d3.time.scale().domain([from * 1000, to * 1000]);
  const form = to - from > 86400 ? "%b %d %H:%M" : to - from > 1200 ? "%H:%M" : "%H:%M:%S";
  const values = (count) =>
    dates
      .ticks(count)
      .map((date) => date / 1000)
      .filter(Number.isInteger);
  const label = (time) => d3.time.format(form)(new Date(time * 1000));
  return axis(d3.scale.linear().domain([from, to]), "", values, label);
}

/** About `limit` items, evenly spread. Every nth item could always hit one value of a grid. */
export function sampleEvenly(items, limit) {
  const share = limit / items.length;
  return share < 1 ? items.filter((_, index) => (index * Math.SQRT2) % 1 < share) : items;
}

/**
 * The axis of a result, on the scale that the reader chose. It spans only the completed trials,
 * since the early scores of pruned ones would squeeze those into a line.
 */
export function resultAxis(dimension, scale, trials) {
  const completed = trials.filter(({ state }) => state === "completed").map(dimension.read);
  const [low, high] = d3.extent(completed);
  return scaledAxis(dimension, scale, low < high ? completed : trials.map(dimension.read));
}

/** The axis for `values` on the scale that the reader chose. Its title says what that hides. */
export function scaledAxis(dimension, scale, values) {
  if (scale !== "log" || !values.some((value) => value <= 0)) {
    return axisFor({ ...dimension, kind: scale }, values);
  }
  const positive = values.filter((value) => value > 0);
  const isPossible = d3.min(positive) < d3.max(positive);
  const note = isPossible ? "0 and less at the edge" : "linear, for want of values above 0";
  const title = `${dimension.title} (${note})`;
  return axisFor({ ...dimension, kind: scale, title }, isPossible ? positive : values);
}
