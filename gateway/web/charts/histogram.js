// Draws the histogram of a batch's run times, from the buckets that the broker keeps.

import { counted, duration } from "../base/format.js";
import { axisFor } from "./scales.js";

/** One slow job among a million still has a bar. */
const LOWEST_BAR_PIXELS = 3;

/** The buckets from the first to the last that holds a job. The last of all has no `high`. */
function usedBuckets({ bounds, counts }) {
  const buckets = counts.map((jobs, at) => ({ jobs, low: bounds[at - 1] ?? 0, high: bounds[at] }));
  const isUsed = ({ jobs }) => jobs > 0;
  return buckets.slice(buckets.findIndex(isUsed), buckets.findLastIndex(isUsed) + 1);
}

/** Each bucket is as wide as the others, and the ticks are their borders. */
function bucketAxis(buckets) {
  const borders = [...buckets.map(({ low }) => low), buckets.at(-1).high];
  // With room on both sides, a few buckets do not become slabs.
  const margin = Math.max(0.2, (8 - buckets.length) / 2);
  const place = d3.scale.linear().domain([-margin, buckets.length + margin]);
  const ticks = (count) =>
    borders
      .map((border, index) => ({
        at: place(index),
        label: border === undefined ? "" : duration(border),
      }))
      .filter((_, index) => index % Math.ceil(borders.length / Math.max(2, 1.4 * count)) === 0);
  const text = `run time from ${duration(borders[0])}`;
  return { place, ticks, title: "run time", text };
}

export function histogram(painter, runTimes) {
  if (!runTimes?.counts.some(Boolean)) return "No job has ended yet";
  const buckets = usedBuckets(runTimes);
  const most = d3.max(buckets, ({ jobs }) => jobs);
  const vertical = axisFor({ title: "jobs", integer: true }, [0, most]);
  const [toX, toY] = painter.axes(bucketAxis(buckets), vertical);
  buckets.forEach(({ jobs, low, high }, index) => {
    if (jobs === 0) return;
    const span = high ? `${duration(low)} to ${duration(high)}` : `over ${duration(low)}`;
    const text = `${counted(jobs, "job")} took ${span}`;
    const height = Math.max(LOWEST_BAR_PIXELS, toY(0) - toY(jobs));
    const width = toX(index + 1) - toX(index) - 2;
    const style = { colour: painter.colours.accent, opacity: 0.85 };
    painter.box(toX(index) + 1, toY(0) - height, width, height, style, { content: () => text });
    painter.descriptions.push(text);
  });
  return undefined;
}
