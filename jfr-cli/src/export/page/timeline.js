// The weight over time, on which a range is selected.

import { blankCanvas, element, themeColour } from "./dom.js";
import { showAmount } from "./format.js";

/** @import { PageInfo } from "./data.js" */
/** @import { Slots } from "./weights.js" */

const AXIS = 16;
/** Slots in one bar. */
const BAR = 5;
/** Slots for one press of a key. */
const STRIDE = 20;

/** Milliseconds between the axis's labels. */
const TICKS = [1, 10, 100, 500, 1e3, 2e3, 5e3, 1e4, 3e4, 6e4, 3e5, 6e5, 18e5, 36e5, 108e5, 432e5];

export class Timeline {
  /**
   * @param {PageInfo} page
   * @param {() => void} changed
   */
  constructor(page, changed) {
    this.page = page;
    this.changed = changed;
    this.canvas = element("timeline", HTMLCanvasElement);
    /** @type {Float64Array} */
    this.sums = new Float64Array(page.slots);
    /** @type {Slots | null} */
    this.range = null;
    /** Where a drag began. @type {number | null} */
    this.anchor = null;

    const { canvas } = this;
    new ResizeObserver(() => this.draw()).observe(canvas);
    canvas.addEventListener("keydown", (event) => this.press(event));
    canvas.addEventListener("pointerdown", (event) => {
      // Another button opens a menu, after which the drag would never end.
      if (event.button === 0) {
        canvas.setPointerCapture(event.pointerId);
        this.anchor = this.slotAt(event);
      }
    });
    canvas.addEventListener("pointermove", (event) => this.drag(event));
    canvas.addEventListener("pointerup", (event) => {
      this.drag(event);
      this.anchor = null;
      changed();
    });
  }

  /** @param {PointerEvent} event */
  slotAt({ offsetX }) {
    const { slots } = this.page;
    return Math.max(0, Math.min(slots, Math.round((offsetX / this.canvas.clientWidth) * slots)));
  }

  /** A click without a drag selects everything again. @param {PointerEvent} event */
  drag(event) {
    if (this.anchor !== null) {
      const slot = this.slotAt(event);
      this.range = slot === this.anchor ? null : [Math.min(slot, this.anchor), Math.max(slot, this.anchor)];
      this.draw();
    }
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const step = { ArrowLeft: -STRIDE, ArrowRight: STRIDE }[event.key];
    if (step) {
      event.preventDefault();
      const { slots } = this.page;
      const [first, end] = this.range ?? [0, step > 0 ? 0 : slots];
      const shift = Math.max(-first, Math.min(step, slots - end));
      const resizes = event.shiftKey || !this.range;
      this.range = resizes ? [first, Math.min(slots, Math.max(first + 1, end + step))] : [first + shift, end + shift];
      this.changed();
    }
  }

  /** The offset from the start. @param {number} slot */
  offset(slot) {
    return slot === 0
      ? "0"
      : showAmount(Math.round((slot / this.page.slots) * this.page.duration * 1e3) * 1e3, "nanoseconds");
  }

  /** The selected time, in words. */
  describe() {
    if (this.range) {
      return `from ${this.offset(this.range[0])} to ${this.offset(this.range[1])}`;
    }
    const start = new Date(this.page.start).toISOString().replace("T", " ").slice(0, 19);
    return `in a recording of ${this.offset(this.page.slots)} from ${start} UTC`;
  }

  draw() {
    const context = blankCanvas(this.canvas);
    const { slots } = this.page;
    const [width, height] = [this.canvas.clientWidth, this.canvas.clientHeight - AXIS];
    const bars = new Float64Array(Math.ceil(slots / BAR));
    for (const [slot, sum] of this.sums.entries()) {
      bars[Math.floor(slot / BAR)] += sum;
    }
    const [highest, step] = [Math.max(...bars), width / bars.length];
    /** @param {string} colour */
    const drawBars = (colour) => {
      context.fillStyle = themeColour(colour);
      for (const [at, sum] of bars.entries()) {
        const size = sum > 0 ? Math.max(1, (sum / highest) * (height - 2)) : 0;
        context.fillRect(at * step, height - size, step > 3 ? step - 1 : step, size);
      }
    };
    context.fillStyle = themeColour("panel");
    context.fillRect(0, 0, width, height);
    drawBars("bar");

    context.fillStyle = themeColour("faint");
    const { duration } = this.page;
    const gap = TICKS.find((gap) => (gap / duration) * width >= 90) ?? duration / 4;
    for (let time = 0; (time / duration) * width < width - 24; time += gap) {
      const x = (time / duration) * width;
      context.fillRect(x, height, 1, AXIS - 2);
      context.fillText(this.offset((time / duration) * slots).replace(/\.0+ /, " "), x + 4, height + AXIS / 2 + 2);
    }
    if (this.range) {
      const [left, right] = this.range.map((slot) => (slot / slots) * width);
      context.strokeStyle = themeColour("accent");
      context.rect(left, 0.5, right - left, height);
      context.stroke();
      context.clip();
      drawBars("accent");
    }
  }
}
