// Draws axes, lines, marks and text on a chart's canvas, and records where each mark is, so that
// plot.js can find the one under the pointer. Each redraw has a new Painter.

import { palette } from "../base/theme.js";

const LONGEST_LABEL = 110;

export class Painter {
  colours = palette();
  /** `{left, right, top, bottom, tip}`; `tip` has `href` and a function `content`. */
  targets = [];
  /** What the chart shows, in words, for readers who cannot see it. */
  descriptions = [];

  constructor(context, width, height) {
    Object.assign(this, { context, width, height });
    context.lineJoin = "round";
    context.lineCap = "round";
  }

  /**
   * Draws both axes and a grid, and sets `frame`. It returns the functions from values to pixels,
   * which put a value that lies beyond an axis at its end.
   */
  axes(horizontal, vertical, rightMargin = 4) {
    const [top, bottom] = [22, this.height - 38];
    const rows = vertical.ticks(Math.floor((bottom - top) / 42));
    const left =
      10 + Math.min(LONGEST_LABEL, d3.max(rows, ({ label }) => this.measure(label)) ?? 0);
    const right = this.width - rightMargin;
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
    this.frame = { left, right, top, bottom };
    this.descriptions.push(horizontal.text, vertical.text);
    const within = (axis, value) => Math.max(0, Math.min(1, axis.place(value)));
    return [(value) => toX(within(horizontal, value)), (value) => toY(within(vertical, value))];
  }

  /** Draws a dashed line across the frame at `x`, with a label above it. */
  divider(x, label, tip) {
    const { top, bottom } = this.frame;
    this.context.setLineDash([3, 4]);
    this.line(
      [
        [x, top - 4],
        [x, bottom],
      ],
      { colour: this.colours.faint },
    );
    this.context.setLineDash([]);
    this.text(label, x, top - 12, { halo: true, colour: this.colours.text });
    this.targets.push({ left: x - 4, right: x + 4, top: 0, bottom: top - 8, tip });
    this.descriptions.push(label);
  }

  /** Fills the frame. `colourAt` takes a place from 0 to 1 on each axis, and gives `[r, g, b, a]`. */
  fill(colourAt) {
    const { left, right, top, bottom } = this.frame;
    const [width, height] = [right - left, bottom - top].map((side) =>
      Math.max(1, Math.round(side)),
    );
    const image = new ImageData(width, height);
    for (let row = 0; row < height; row++) {
      for (let column = 0; column < width; column++) {
        const colour = colourAt((column + 0.5) / width, 1 - (row + 0.5) / height);
        image.data.set(colour, 4 * (row * width + column));
      }
    }
    const layer = new OffscreenCanvas(width, height);
    layer.getContext("2d").putImageData(image, 0, 0);
    this.context.globalAlpha = 1;
    this.context.drawImage(layer, left, top);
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

  /** Draws one mark. `shape` is `dot`, `cross`, an arrow `up` or `down`, or `ring`, which stands out. */
  mark(x, y, { shape = "dot", colour, opacity = 1, radius = 3.2, outlined }, tip) {
    const { context } = this;
    const arm = radius * 0.8;
    const stroke = (...offsets) =>
      this.line(
        offsets.map(([across, down]) => [x + across * arm, y + down * arm]),
        { colour, opacity, width: 1.5 },
      );
    if (shape === "cross") {
      stroke([-1, -1], [1, 1]);
      stroke([-1, 1], [1, -1]);
    } else if (shape === "up" || shape === "down") {
      const point = shape === "up" ? -0.7 : 0.7;
      stroke([-1.2, -point], [0, point], [1.2, -point]);
    } else {
      Object.assign(context, { fillStyle: colour, globalAlpha: opacity });
      context.beginPath();
      context.arc(x, y, shape === "ring" ? 5.5 : radius, 0, 2 * Math.PI);
      context.fill();
      context.strokeStyle = this.colours.surface;
      context.lineWidth = shape === "ring" ? 2 : 1;
      if (shape === "ring" || outlined) context.stroke();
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
