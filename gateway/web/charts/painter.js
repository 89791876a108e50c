// Draws axes, lines, marks and text on a chart's canvas, and records where each mark is, so that
// plot.js can find the one under the pointer. Each redraw has a new Painter.

import { palette } from "../base/theme.js";

const LONGEST_LABEL = 110;

export class Painter {
  colours = palette();
  /** `{left, right, top, bottom, tip}`; `tip` has `href` and a function `content`. */
  targets = [];

  constructor(context, width, height) {
    Object.assign(this, { context, width, height });
    context.lineJoin = "round";
    context.lineCap = "round";
  }

  /** Draws both axes and a grid, and returns the functions from values to pixels. */
  axes(horizontal, vertical) {
    const [top, bottom] = [22, this.height - 38];
    const rows = vertical.ticks(Math.floor((bottom - top) / 42));
    const left =
      10 + Math.min(LONGEST_LABEL, d3.max(rows, ({ label }) => this.measure(label)) ?? 0);
    const right = this.width - 4;
    const toX = d3.interpolateNumber(left, right);
    const toY = d3.interpolateNumber(bottom, top);
    for (const { at, label } of rows) {
      const y = Math.round(toY(at)) + 0.5;
      this.line(
        [
          [left, y],
          [right, y],
        ],
        { colour: this.colours.grid },
      );
      this.text(label, left - 8, y, { align: "right" });
    }
    this.line(
      [
        [left, bottom + 0.5],
        [right, bottom + 0.5],
      ],
      { colour: this.colours.line },
    );
    const columns = horizontal.ticks(Math.floor((right - left) / 80));
    const room = (right - left) / columns.length;
    for (const { at, label } of columns) this.text(label, toX(at), bottom + 13, { room });
    this.text(horizontal.title, (left + right) / 2, bottom + 30, { room: right - left });
    this.text(vertical.title, 0, 7, { align: "left", room: right });
    return [(value) => toX(horizontal.place(value)), (value) => toY(vertical.place(value))];
  }

  measure(text) {
    return this.context.measureText(text).width;
  }

  /** Draws text, cut to a width of `room` pixels. A `halo` keeps it legible over lines. */
  text(text, x, y, { align = "center", room = LONGEST_LABEL, colour, halo } = {}) {
    const { context } = this;
    let shown = text.slice(0, 200);
    while (shown.length > 2 && this.measure(shown) > room) shown = `${shown.slice(0, -2)}…`;
    const half = align === "center" ? this.measure(shown) / 2 : 0;
    const inside = Math.max(half, Math.min(this.width - half, x));
    Object.assign(context, { textAlign: align, textBaseline: "middle", globalAlpha: 1 });
    if (halo) {
      Object.assign(context, { strokeStyle: this.colours.surface, lineWidth: 4 });
      context.strokeText(shown, inside, y);
    }
    context.fillStyle = colour ?? this.colours.faint;
    context.fillText(shown, inside, y);
  }

  /** Draws a line through the points. With `curved`, it is horizontal at each of them. */
  line(points, { colour, width = 1, opacity = 1, curved }) {
    const { context } = this;
    Object.assign(context, { strokeStyle: colour, lineWidth: width, globalAlpha: opacity });
    context.beginPath();
    points.forEach(([x, y], index) => {
      if (!curved || index === 0) return context.lineTo(x, y);
      const [lastX, lastY] = points[index - 1];
      const pull = (x - lastX) / 3;
      return context.bezierCurveTo(lastX + pull, lastY, x - pull, y, x, y);
    });
    context.stroke();
  }

  /** Draws one mark. `shape` is `dot`, `cross`, or `ring`, which stands out. */
  mark(x, y, { shape = "dot", colour, opacity = 1, radius = 3.2 }, tip) {
    const { context } = this;
    if (shape === "cross") {
      const arm = radius * 0.8;
      for (const turn of [arm, -arm]) {
        this.line(
          [
            [x - arm, y - turn],
            [x + arm, y + turn],
          ],
          { colour, opacity, width: 1.5 },
        );
      }
    } else {
      Object.assign(context, { fillStyle: colour, globalAlpha: opacity });
      context.beginPath();
      context.arc(x, y, shape === "ring" ? 5.5 : radius, 0, 2 * Math.PI);
      context.fill();
      Object.assign(context, { strokeStyle: this.colours.surface, lineWidth: 2 });
      if (shape === "ring") context.stroke();
    }
    this.target(x, y, tip);
  }

  box(left, top, width, height, { colour, opacity = 1 }, tip) {
    const { context } = this;
    Object.assign(context, { fillStyle: colour, globalAlpha: opacity });
    context.beginPath();
    context.roundRect(left, top, width, height, 3);
    context.fill();
    if (tip) this.targets.push({ left, right: left + width, top, bottom: top + height, tip });
  }

  target(x, y, tip) {
    if (tip) this.targets.push({ left: x, right: x, top: y, bottom: y, tip });
  }
}
