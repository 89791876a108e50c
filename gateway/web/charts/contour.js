// Draws the result over two parameters as bands of colour, interpolated between completed trials.

import { number } from "../base/format.js";
import { havingValues, spread } from "./charts.js";
import { colourRamp, markTrials } from "./marks.js";
import { axisFor, sampleEvenly } from "./scales.js";

const FEWEST_TRIALS = 4;
const MOST_TRIALS = 800;
const BANDS = 8;
/** The surface is computed at this many points along each axis, and is linear between them. */
const GRID = 49;
const LEGEND_WIDTH = 96;
const BLANK = [0, 0, 0, 0];

/** Computes `valueAt` on the grid, and gives a function that is linear between those values. */
function gridded(valueAt) {
  const places = d3.range(GRID).map((index) => index / (GRID - 1));
  const grid = places.map((x) => places.map((y) => valueAt(x, y)));
  const between = (low, high, share) => low + (high - low) * share;
  return (x, y) => {
    const [across, up] = [x * (GRID - 1), y * (GRID - 1)];
    const [column, row] = [Math.floor(across), Math.floor(up)];
    const left = between(grid[column][row], grid[column][row + 1], up - row);
    const right = between(grid[column + 1][row], grid[column + 1][row + 1], up - row);
    return between(left, right, across - column);
  };
}

/**
 * Estimates the rank at any place, as a mean of the trials' ranks that favours the near ones. Ranks,
 * unlike scores, keep one diverged trial from taking up every band. Trials nearer than `smoothing`
 * count about the same. A place has no estimate if it is over twice that far from every result, or
 * nearer to a failure.
 */
function rankSurface(results, failures, smoothing) {
  const squaredDistance = (point, x, y) => (point.x - x) ** 2 + (point.y - y) ** 2;
  const rankAt = gridded((x, y) => {
    let [sum, weights] = [0, 0];
    for (const point of results) {
      const weight = 1 / (squaredDistance(point, x, y) + smoothing ** 2) ** 3;
      sum += weight * point.rank;
      weights += weight;
    }
    return sum / weights;
  });
  const gap = (points, x, y) => Math.sqrt(d3.min(points, (one) => squaredDistance(one, x, y)) ?? 2);
  const marginAt = gridded(
    (x, y) => Math.min(2 * smoothing, gap(failures, x, y)) - gap(results, x, y),
  );
  return (x, y) => (marginAt(x, y) >= 0 ? rankAt(x, y) : undefined);
}

/**
 * Nothing lies between the values of a choice, so each value has a strip of the chart to itself.
 * `strip` numbers the one that holds a place on the axis, and `within` is the place in it.
 */
const stripsOf = ({ labels }) =>
  labels
    ? { count: labels.length, strip: (place) => Math.floor(place * labels.length), within: () => 0 }
    : { count: 1, strip: () => 0, within: (place) => place };

/** A surface for each cell that the strips of the two axes make, from its own trials alone. */
function surfaceByCell(results, failures, across, up) {
  const cellAt = ({ x, y }) => across.strip(x) * up.count + up.strip(y);
  const inCell = ({ x, y, rank }) => ({ x: across.within(x), y: up.within(y), rank });
  const smoothing = 0.03 + 0.3 / Math.sqrt(results.length);
  const surfaces = new Map();
  for (const [cell, held] of Map.groupBy(results, cellAt)) {
    const failed = failures.filter((point) => cellAt(point) === cell);
    surfaces.set(cell, rankSurface(held.map(inCell), failed.map(inCell), smoothing));
  }
  return (x, y) => surfaces.get(cellAt({ x, y }))?.(across.within(x), up.within(y));
}

/** Lists the result at each border between two bands, the best at the top. */
function legend(painter, colours, results) {
  const { right, top, bottom } = painter.frame;
  const height = (bottom - top) / BANDS;
  colours.forEach((colour, band) => {
    painter.box(right + 12, top + band * height, 12, height - 1, { colour });
  });
  const borders = d3
    .range(BANDS + 1)
    .map((border) => results[Math.round((border / BANDS) * (results.length - 1))]);
  const tellsApart = (digits) =>
    new Set(borders.map((result) => number(result, digits))).size === new Set(borders).size;
  const digits = [3, 4].find(tellsApart) ?? 5;
  borders.forEach((result, border) => {
    const style = { align: "left", room: LEGEND_WIDTH - 30 };
    painter.text(number(result, digits), right + 30, top + border * height, style);
  });
}

/** Uses the trials that pass the filter, so a filter on the other parameters gives a slice. */
export function contour(painter, model, across, up) {
  const { dimensions } = model;
  const placed = havingValues(model.shown, across, up);
  const completed = havingValues(placed, dimensions.result).filter((t) => t.state === "completed");
  if (completed.length < FEWEST_TRIALS) return "Too few completed trials have both parameters";
  const axes = [across, up].map((dimension) => axisFor(dimension, placed.map(dimension.read)));
  const [toX, toY] = painter.axes(...axes, LEGEND_WIDTH);

  const loss = (trial) => dimensions.loss(trial);
  const ranked = completed.toSorted((a, b) => loss(a) - loss(b));
  const losses = ranked.map(loss);
  const pointOf = (trial) => ({
    x: axes[0].place(across.read(trial)),
    y: axes[1].place(up.read(trial)),
  });
  const results = sampleEvenly(completed, MOST_TRIALS).map((trial) => ({
    ...pointOf(trial),
    rank: d3.bisectLeft(losses, loss(trial)) / losses.length,
  }));
  const failed = placed.filter(({ state }) => state === "failed");
  const failures = sampleEvenly(failed, MOST_TRIALS).map(pointOf);
  const rankAt = surfaceByCell(results, failures, stripsOf(across), stripsOf(up));
  const ramp = colourRamp(painter.colours);
  const colours = d3.range(BANDS).map((band) => ramp(band / (BANDS - 1)));
  const pixels = colours.map((colour) => d3.rgb(colour)).map(({ r, g, b }) => [r, g, b, 255]);
  painter.fill((x, y) => pixels[Math.floor(rankAt(x, y) * BANDS)] ?? BLANK);
  legend(painter, colours, ranked.map(dimensions.result.read));

  for (const { trial, style, tip } of markTrials(model, placed, MOST_TRIALS, painter.colours)) {
    const [x, y] = [toX(spread(across, trial)), toY(spread(up, trial, Math.SQRT2))];
    painter.mark(x, y, { ...style, opacity: 1, outlined: true }, tip);
  }
  return undefined;
}
