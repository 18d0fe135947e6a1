// What the chosen threads and times weigh, in each node and each method.

import { CLASS_TYPE, OTHER_TYPE } from "./data.js";

/** @import { Profile } from "./data.js" */

/** @typedef {[first: number, end: number]} Slots */

export class Weights {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    /** By node, with its callees. */
    this.total = new Float64Array(profile.size);
    /** The nodes in which chosen stacks end, in order. @type {number[]} */
    this.ends = [];
    /** The weight that ends in each of those. @type {number[]} */
    this.endWeights = [];
    this.count = 0;
  }

  /**
   * @param {Uint8Array} threads 1 for each that is chosen.
   * @param {Slots} slots
   */
  choose(threads, [first, end]) {
    const { node, thread, slot, count, value } = this.profile.rows;
    const { total } = this;
    const { parent } = this.profile;
    /** @type {number[]} */
    const ends = [];
    let samples = 0;
    total.fill(0);
    for (let row = 0; row < node.length; row++) {
      if (threads[thread[row]] && slot[row] >= first && slot[row] < end) {
        if (total[node[row]] === 0 && value[row] > 0) {
          ends.push(node[row]);
        }
        total[node[row]] += value[row];
        samples += count[row];
      }
    }
    this.count = samples;
    this.ends = ends;
    this.endWeights = ends.map((node) => total[node]);
    for (let at = total.length - 1; at > 0; at--) {
      total[parent[at]] += total[at];
    }
  }

  /** Each name's weight on top of the stack, and with its callees. An allocated class is not a method's callee. */
  byMethod() {
    const { name, type, parent, outermost, names } = this.profile;
    const { total: nodes, ends, endWeights } = this;
    const [self, total] = [new Float64Array(names.length), new Float64Array(names.length)];
    for (let at = 0; at < ends.length; at++) {
      self[name[type[ends[at]] === CLASS_TYPE ? parent[ends[at]] : ends[at]]] += endWeights[at];
    }
    for (let node = 1; node < nodes.length; node++) {
      if (outermost[node] && type[node] !== CLASS_TYPE && type[node] !== OTHER_TYPE) {
        total[name[node]] += nodes[node];
      }
    }
    return { self, total };
  }

  /**
   * The outermost nodes with a matching name. Their totals add up to the stacks that hold a match.
   * @param {Uint8Array} matches By name.
   */
  matching(matches) {
    const { name, end } = this.profile;
    const { total } = this;
    const nodes = [];
    for (let node = 1; node < total.length; ) {
      const isFound = total[node] > 0 && matches[name[node]];
      if (isFound) {
        nodes.push(node);
      }
      node = isFound || total[node] === 0 ? end[node] : node + 1;
    }
    return nodes;
  }
}

/**
 * The weight of the chosen threads in each slot.
 * @param {Profile} profile
 * @param {Uint8Array} threads
 * @param {number} slots
 */
export function weighSlots(profile, threads, slots) {
  const { thread, slot, value } = profile.rows;
  const sums = new Float64Array(slots);
  for (let row = 0; row < slot.length; row++) {
    sums[slot[row]] += threads[thread[row]] * value[row];
  }
  return sums;
}

/**
 * The choices of the thread filter: pools of threads whose names differ only in numbers, and single threads. The
 * heaviest come first.
 * @param {Profile} profile
 */
export function threadChoices(profile) {
  const { thread, value } = profile.rows;
  const singles = profile.info.threads.map((name, at) => ({ name, threads: [at], weight: 0 }));
  for (let row = 0; row < thread.length; row++) {
    singles[thread[row]].weight += value[row];
  }
  /** @type {Map<string, (typeof singles)[number]>} */
  const pools = new Map();
  for (const { name, threads, weight } of singles) {
    const pattern = name.replace(/\d+/g, "*");
    const pool = pools.get(pattern) ?? { name: pattern, threads: [], weight: 0 };
    pool.threads.push(...threads);
    pool.weight += weight;
    pools.set(pattern, pool);
  }
  const groups = [[...pools.values()].filter((pool) => pool.threads.length > 1), singles];
  return groups.map((choices) => choices.sort((a, b) => b.weight - a.weight));
}
