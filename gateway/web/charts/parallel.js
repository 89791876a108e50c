// Parallel coordinates. Dragging along an axis filters the trials; a click on it undoes that.

import { brushChoice, brushOf, brushes } from "../data/filter.js";
import { markTrials } from "./marks.js";
import { Plot } from "./plot.js";
import { axisFor, scaledAxis } from "./scales.js";

const MOST_LINES = 1200;
const MOST_PARAMETERS = 12;
const HEIGHT = 300;
const [TOP, BOTTOM] = [28, HEIGHT - 26];
/** Where a line passes an axis that its trial has no value for. */
const NO_VALUE_Y = HEIGHT - 8;
const MARGIN = 64;
const AXIS_GRAB_PIXELS = 30;

const toY = d3.scale.linear().range([BOTTOM, TOP]).clamp(true);

export class ParallelPlot extends Plot {
  #columns = [];
  #drag = null;

  constructor(model, signal) {
    super("Parallel coordinates", HEIGHT, signal);
    this.model = model;
    this.canvas.classList.add("brushable");
    this.canvas.onpointerdown = (event) => this.#press(event);
    this.canvas.addEventListener("pointermove", (event) => this.#move(event));
    this.canvas.onpointerup = () => this.#release();
    this.canvas.onpointercancel = () => (this.#drag = null);
  }

  update() {
    this.show((painter) => this.#paint(painter));
  }

  #press({ offsetX, offsetY, pointerId }) {
    const column = this.#columns.find(({ x }) => Math.abs(x - offsetX) < AXIS_GRAB_PIXELS);
    if (!column) return;
    this.canvas.setPointerCapture(pointerId);
    this.#drag = { column, from: offsetY, moved: false };
  }

  #move({ offsetY }) {
    if (!this.#drag || (!this.#drag.moved && Math.abs(offsetY - this.#drag.from) < 4)) return;
    this.#drag.moved = true;
    const { column, from } = this.#drag;
    const range = [from, offsetY].map((y) => column.axis.invert(toY.invert(y)));
    const { dimension } = column;
    this.model.choices.preview(brushChoice(dimension), brushOf(dimension, d3.extent(range)));
  }

  #release() {
    const { choices } = this.model;
    if (this.#drag?.moved) choices.save();
    else if (this.#drag) choices.set(brushChoice(this.#drag.column.dimension), null);
    this.#drag = null;
  }

  #paint(painter) {
    const { choices, dimensions, importances, scale, trials } = this.model;
    if (trials.length === 0) return "No trials yet";
    const results = [...dimensions.objectives.slice(1), dimensions.result];
    const all = [...dimensions.mostImportant(importances, MOST_PARAMETERS), ...results];
    const gap = (painter.width - 2 * MARGIN) / Math.max(1, all.length - 1);
    const brushed = brushes(dimensions, choices);
    this.#columns = all.map((dimension, index) => ({
      dimension,
      axis: results.includes(dimension)
        ? scaledAxis(dimension, scale, trials.map(dimension.read))
        : axisFor(dimension, trials.map(dimension.read)),
      kept: brushed.find((brush) => brush.dimension === dimension)?.extent,
      x: Math.round(MARGIN + index * gap) + 0.5,
    }));

    for (const { trial, style } of markTrials(this.model, trials, MOST_LINES, painter.colours)) {
      const values = this.#columns.map(({ dimension }) => dimension.read(trial));
      // A trial with no result yet stops short, so that it does not look like the lowest.
      const known = this.#columns.slice(0, values.findLastIndex((one) => one !== undefined) + 1);
      const points = known.map(({ axis, x }, index) => [
        x,
        values[index] === undefined ? NO_VALUE_Y : toY(axis.place(values[index])),
      ]);
      const isBest = style.shape === "ring";
      const opacity = isBest ? 1 : style.opacity * (style.shape === "cross" ? 0.4 : 0.7);
      painter.line(points, { ...style, opacity, width: isBest ? 2.5 : 1.2, curved: true });
    }
    for (const column of this.#columns) this.#paintAxis(painter, column, gap);
    return undefined;
  }

  #paintAxis(painter, { dimension, axis, kept, x }, gap) {
    const { colours } = painter;
    painter.line(
      [
        [x, TOP],
        [x, BOTTOM],
      ],
      { colour: colours.faint },
    );
    painter.text(dimension.title, x, 9, { room: Math.min(gap - 8, 200), colour: colours.text });
    if (kept) {
      const [bottom, top] = kept.map((value) => toY(axis.place(value)));
      painter.box(x - 7, top, 14, bottom - top, { colour: colours.accent, opacity: 0.4 });
    }
    const isParameter = this.model.dimensions.parameters.includes(dimension);
    if (isParameter && this.model.trials.some((trial) => dimension.read(trial) === undefined)) {
      painter.text("none", x, NO_VALUE_Y, { halo: true });
    }
    const isLast = x > painter.width - MARGIN - 1;
    const room = x < MARGIN + 1 || isLast ? MARGIN - 8 : gap - 16;
    for (const { at, label } of axis.ticks(5)) {
      const side = isLast ? 1 : -1;
      painter.line(
        [
          [x, toY(at)],
          [x + 3 * side, toY(at)],
        ],
        { colour: colours.faint },
      );
      const align = isLast ? "left" : "right";
      painter.text(label, x + 8 * side, toY(at), { align, room, halo: true, colour: colours.text });
    }
  }
}
