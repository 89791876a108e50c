// A chart on a canvas, which stays quick with thousands of marks. It redraws itself on a change of
// size or theme, describes the mark under the pointer, and opens it on a click.

import { h, patch } from "../base/dom.js";
import { Painter } from "./painter.js";

const POINTER_REACH_PIXELS = 12;

export class Plot {
  #paint = () => {};
  #targets = [];
  #scheduled = false;
  #tip = h("div.tip", { hidden: "" });
  #notice = h("p.empty");

  constructor(label, height, signal) {
    this.canvas = h("canvas", { role: "img", "aria-label": label });
    this.element = h("div.plot", this.canvas, this.#notice, this.#tip);
    this.height = height;
    const resizing = new ResizeObserver(() => this.#schedule());
    resizing.observe(this.element);
    signal.addEventListener("abort", () => resizing.disconnect());
    document.addEventListener("themechange", () => this.#schedule(), { signal });
    this.canvas.onpointermove = (event) => this.#describe(event);
    this.canvas.onpointerleave = () => (this.#tip.hidden = true);
    this.canvas.onclick = (event) => {
      const href = this.#nearest(event)?.tip.href;
      if (href) location.hash = href;
    };
  }

  set height(pixels) {
    this.element.style.height = `${pixels}px`;
  }

  /** `paint` takes a Painter. If there is nothing to draw, it returns the text that says why. */
  show(paint) {
    this.#paint = paint;
    this.#schedule();
  }

  #schedule() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame(() => {
      this.#scheduled = false;
      this.#draw();
    });
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.element;
    if (width === 0) return;
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    const context = this.canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${getComputedStyle(this.element).fontFamily}`;
    const painter = new Painter(context, width, height);
    const notice = this.#paint(painter);
    this.#notice.hidden = !notice;
    this.#notice.textContent = notice ?? "";
    this.#targets = painter.targets;
    this.canvas.setAttribute("aria-description", painter.descriptions.join("; "));
  }

  #nearest({ offsetX: x, offsetY: y }) {
    let [nearest, least] = [null, POINTER_REACH_PIXELS];
    for (const target of this.#targets) {
      const across = Math.max(0, target.left - x, x - target.right);
      const distance = Math.hypot(across, Math.max(0, target.top - y, y - target.bottom));
      if (distance <= least) [nearest, least] = [target, distance];
    }
    return nearest;
  }

  #describe(event) {
    const target = event.buttons ? null : this.#nearest(event);
    this.#tip.hidden = !target;
    this.canvas.classList.toggle("pointing", Boolean(target?.tip.href));
    if (!target) return;
    patch(this.#tip, target.tip.content());
    const { offsetX: x, offsetY: y } = event;
    const fits = x + POINTER_REACH_PIXELS + this.#tip.offsetWidth < this.element.clientWidth;
    this.#tip.style.left = `${fits ? x + POINTER_REACH_PIXELS : Math.max(0, x - POINTER_REACH_PIXELS - this.#tip.offsetWidth)}px`;
    this.#tip.style.top = `${y + POINTER_REACH_PIXELS}px`;
  }
}
