// The boxes of the flame graph. A box finds its children only when it is wide enough to show them.

import { OTHER_TYPE } from "./data.js";

/** @import { Weights } from "./weights.js" */

/**
 * @typedef {object} Box
 * @property {Box | null} parent
 * @property {number} depth
 * @property {number} name
 * @property {number} type
 * @property {number} total In the weights that give the widths.
 * @property {number} other In the other side of a comparison.
 * @property {() => Box[]} children In order of name.
 */

/** @type {(parent: Box | null) => number} */
const depthUnder = (parent) => (parent ? parent.depth + 1 : 0);

/**
 * A node of the call tree.
 * @implements {Box}
 */
export class CalleeBox {
  /**
   * @param {Weights[]} sides The weights that give the widths, then those that they are compared with.
   * @param {CalleeBox | null} parent
   * @param {number} node
   */
  constructor(sides, parent = null, node = 0) {
    this.sides = sides;
    this.parent = parent;
    this.node = node;
    this.depth = depthUnder(parent);
    this.name = sides[0].profile.name[node];
    this.type = sides[0].profile.type[node];
    this.total = sides[0].total[node];
    this.other = sides.length > 1 ? sides[1].total[node] : 0;
    /** @type {CalleeBox[] | null} */
    this.found = null;
  }

  /** @returns {CalleeBox[]} */
  children() {
    if (!this.found) {
      const { profile, total } = this.sides[0];
      this.found = [];
      for (let child = this.node + 1; child < profile.end[this.node]; child = profile.end[child]) {
        if (total[child] > 0) {
          this.found.push(new CalleeBox(this.sides, this, child));
        }
      }
    }
    return this.found;
  }

  /**
   * The box of a node in this one's subtree.
   * @param {number} node
   */
  descendant(node) {
    const { end } = this.sides[0].profile;
    /** @type {CalleeBox | undefined} */
    let box = this;
    while (box && box.node !== node) {
      box = box.children().find((child) => node < end[child.node]);
    }
    return box;
  }
}

/**
 * The stacks of the inverted view. Each box owns a range of them, which it sorts to find its children.
 * @typedef {object} Strands
 * @property {Weights[]} sides
 * @property {Uint32Array} next Each stack's next node towards the root.
 * @property {Float64Array} weight Negative for the other side of a comparison.
 */

/**
 * The stacks that end in the same methods.
 * @implements {Box}
 */
export class CallerBox {
  /** @param {Weights[]} sides */
  static root(sides) {
    const next = new Uint32Array(sides.reduce((sum, side) => sum + side.ends.length, 0));
    const weight = new Float64Array(next.length);
    next.set(sides[0].ends);
    weight.set(sides[0].endWeights);
    if (sides.length > 1) {
      next.set(sides[1].ends, sides[0].ends.length);
      weight.set(
        sides[1].endWeights.map((weight) => -weight),
        sides[0].ends.length,
      );
    }
    const root = new CallerBox({ sides, next, weight }, null, sides[0].profile.name[0], OTHER_TYPE);
    root.end = next.length;
    root.total = sides[0].total[0];
    root.other = sides.length > 1 ? sides[1].total[0] : 0;
    return root;
  }

  /**
   * @param {Strands} strands
   * @param {CallerBox | null} parent
   * @param {number} name
   * @param {number} type
   */
  constructor(strands, parent, name, type) {
    this.strands = strands;
    this.parent = parent;
    this.depth = depthUnder(parent);
    this.name = name;
    this.type = type;
    this.total = 0;
    this.other = 0;
    this.first = 0;
    this.end = 0;
    /** The weight of the stack that gives the box its type. */
    this.heaviest = 0;
    /** @type {CallerBox[] | null} */
    this.found = null;
  }

  /** @returns {CallerBox[]} */
  children() {
    this.found ??= this.split().filter((child) => child.total > 0);
    return this.found;
  }

  split() {
    const { name, type, parent } = this.strands.sides[0].profile;
    const { next, weight } = this.strands;
    /** @type {Map<number, CallerBox>} */
    const byName = new Map();
    /** @type {CallerBox | undefined} */
    let child;
    for (let at = this.first; at < this.end; at++) {
      const node = next[at];
      if (node !== 0) {
        if (child?.name !== name[node]) {
          child = byName.get(name[node]) ?? new CallerBox(this.strands, this, name[node], type[node]);
          byName.set(child.name, child);
        }
        child.end++;
        child.total += Math.max(weight[at], 0);
        child.other -= Math.min(weight[at], 0);
        if (weight[at] > child.heaviest) {
          child.heaviest = weight[at];
          child.type = type[node];
        }
      }
    }
    const children = [...byName.values()].sort((a, b) => a.name - b.name);
    let place = this.first;
    for (const child of children) {
      child.first = place;
      place += child.end;
      child.end = child.first;
    }
    // A single child's stacks only move towards the start, so they need no copy.
    const [from, offset] =
      children.length > 1
        ? [{ next: next.slice(this.first, this.end), weight: weight.slice(this.first, this.end) }, this.first]
        : [this.strands, 0];
    for (let at = this.first - offset; at < this.end - offset; at++) {
      const node = from.next[at];
      if (node !== 0) {
        child = child?.name === name[node] ? child : byName.get(name[node]);
        if (child) {
          weight[child.end] = from.weight[at];
          next[child.end++] = parent[node];
        }
      }
    }
    return children;
  }
}

/**
 * The box under `root` that has the same names on its way as `box` has, or else the nearest to it.
 * @param {Box} root
 * @param {Box} box
 */
export function counterpart(root, box) {
  const names = [];
  for (let step = box; step.parent; step = step.parent) {
    names.push(step.name);
  }
  let found = root;
  for (const name of names.reverse()) {
    const child = found.children().find((child) => child.name === name);
    if (!child) {
      break;
    }
    found = child;
  }
  return found;
}
