// Draws the flame graph, with its root at the top. The canvas covers only the rows that are in view.

import { blankCanvas, element, themeColour } from "./dom.js";

/** @import { Box } from "./boxes.js" */

const ROW = 18;
/** Narrower boxes are not drawn. */
const NARROWEST = 0.5;

/** @typedef {{ box: Box, x: number, width: number }} Placed */

/**
 * @typedef {object} GraphHost
 * @property {(box: Box) => string} name
 * @property {() => (box: Box) => string} colours
 * @property {(box: Box) => string[]} describe
 */

export class Graph {
  /** @param {GraphHost} host */
  constructor(host) {
    this.host = host;
    this.scroller = element("scroller", HTMLDivElement);
    this.canvas = element("graph", HTMLCanvasElement);
    this.tip = element("tip", HTMLDivElement);
    /** The box that has the full width. @type {Box | null} */
    this.zoomed = null;
    /** The box that the keys act on. @type {Box | null} */
    this.cursor = null;
    /** By depth, down to a little below the view. @type {Placed[][]} */
    this.rows = [];
    /** What the footer says when no box is pointed at. */
    this.note = "";

    this.scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.show(this.zoomed, this.cursor)).observe(this.scroller);
    this.canvas.addEventListener("mousemove", (event) => this.point(event));
    this.canvas.addEventListener("mouseleave", () => this.point(null));
    this.canvas.addEventListener("click", (event) => {
      const box = this.boxAt(event);
      if (box) {
        this.show(box, box);
        this.point(event);
      }
    });
  }

  /**
   * @param {Box | null} zoomed
   * @param {Box | null} cursor
   */
  show(zoomed, cursor) {
    this.zoomed = zoomed;
    this.cursor = cursor;
    this.rows = [];
    for (let box = zoomed; box; box = box.parent) {
      this.rows.push([{ box, x: 0, width: this.canvas.clientWidth }]);
    }
    this.rows.reverse();
    this.draw();
    this.point(null);
  }

  /** Lays out rows until there are `count`, or no more. @param {number} count */
  extend(count) {
    for (let last = this.rows.at(-1); last?.length && this.rows.length < count; last = this.rows.at(-1)) {
      /** @type {Placed[]} */
      const row = [];
      for (const parent of last) {
        let x = parent.x;
        for (const box of parent.box.children()) {
          const width = (box.total / parent.box.total) * parent.width;
          if (width >= NARROWEST) {
            row.push({ box, x, width });
          }
          x += width;
        }
      }
      this.rows.push(row);
    }
  }

  draw() {
    const { scroller, canvas } = this;
    const height = scroller.clientHeight;
    this.extend(Math.ceil((scroller.scrollTop + 2 * height) / ROW));
    canvas.style.height = `${height}px`;
    element("extent", HTMLDivElement).style.height = `${Math.max(this.rows.length * ROW, height)}px`;

    const context = blankCanvas(canvas);
    const [colourOf, label, text] = [this.host.colours(), themeColour("label"), themeColour("text")];
    const top = scroller.scrollTop;
    for (const row of this.rows.slice(Math.floor(top / ROW), Math.ceil((top + height) / ROW))) {
      for (const { box, x, width } of row) {
        const y = box.depth * ROW - top;
        context.fillStyle = colourOf(box);
        context.globalAlpha = box.depth < (this.zoomed?.depth ?? 0) ? 0.5 : 1;
        context.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
        context.globalAlpha = 1;
        if (width > 24) {
          context.fillStyle = label;
          context.fillText(fitted(context, this.host.name(box), width - 8), x + 4, y + ROW / 2);
        }
        if (box === this.cursor) {
          context.strokeStyle = text;
          context.lineWidth = 2;
          context.strokeRect(x + 1, y + 1, Math.max(width - 3, 1), ROW - 3);
        }
      }
    }
  }

  /** @param {MouseEvent} event */
  boxAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.box;
  }

  /** Describes the box under the mouse, or else the cursor's. @param {MouseEvent | null} event */
  point(event) {
    const pointed = event && this.boxAt(event);
    const box = pointed ?? this.cursor;
    const lines = box ? this.host.describe(box) : [this.note];
    element("details", HTMLOutputElement).textContent = lines.join(" · ");
    this.canvas.style.cursor = pointed ? "pointer" : "";
    this.tip.hidden = !pointed;
    if (pointed) {
      const { tip } = this;
      tip.textContent = lines.join("\n");
      tip.style.left = "0";
      tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 4))}px`;
      const isLow = event.clientY + 18 + tip.offsetHeight > innerHeight;
      tip.style.top = `${isLow ? event.clientY - 8 - tip.offsetHeight : event.clientY + 18}px`;
    }
  }

  /** Moves the cursor to the parent, the widest child or a neighbour. @param {string} key */
  move(key) {
    const from = this.cursor ?? this.zoomed;
    if (!from) {
      return;
    }
    this.extend(from.depth + 2);
    const row = this.rows[from.depth] ?? [];
    const at = row.findIndex(({ box }) => box === from);
    const children = (this.rows[from.depth + 1] ?? []).filter(({ box }) => box.parent === from);
    /** @type {Record<string, Box | null | undefined>} */
    const targets = {
      ArrowUp: from.parent,
      ArrowDown: children.sort((a, b) => b.width - a.width)[0]?.box,
      ArrowLeft: row[at - 1]?.box,
      ArrowRight: row[at + 1]?.box,
    };
    this.cursor = targets[key] ?? from;
    this.reveal(this.cursor, 1);
  }

  /**
   * Scrolls a box and some rows below it into view.
   * @param {Box} box
   * @param {number} below
   */
  reveal(box, below) {
    const { scroller } = this;
    const top = Math.min(
      Math.max(scroller.scrollTop, (box.depth + 1 + below) * ROW - scroller.clientHeight),
      box.depth * ROW,
    );
    this.extend(box.depth + below + 1);
    this.draw();
    scroller.scrollTop = top;
    this.point(null);
  }
}

/**
 * A name that fits a width: without its package if need be, and then without its end.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room
 */
function fitted(context, name, room) {
  // No letter is narrower, and a name can be very long.
  const most = Math.ceil(room / 2);
  if (name.length <= most && context.measureText(name).width <= room) {
    return name;
  }
  const short = name.replace(/^(?:[a-z_][a-z\d_]*\.)+(?=[A-Z$])/, "").slice(0, most + 1);
  const { width } = context.measureText(short);
  if (width <= room) {
    return short;
  }
  let length = Math.floor((short.length * room) / width);
  while (length > 0 && context.measureText(`${short.slice(0, length)}…`).width > room) {
    length--;
  }
  return length > 0 ? `${short.slice(0, length)}…` : "";
}
