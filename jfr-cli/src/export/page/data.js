// Reads what export/flame.rs writes.

import { element } from "./dom.js";

/**
 * @typedef {object} GraphInfo
 * @property {string} kind
 * @property {string} title
 * @property {string} unit
 * @property {string} note
 * @property {number} nodes
 * @property {number} rows
 * @property {string[]} names In order.
 * @property {string[]} threads
 */

/**
 * @typedef {object} PageInfo
 * @property {string} title
 * @property {number} start Milliseconds since the epoch.
 * @property {number} duration Milliseconds.
 * @property {number} slots The timeline's steps. In a comparison, slot 0 is before and slot 1 is after.
 * @property {"share" | "amount" | null} comparison
 * @property {GraphInfo[]} graphs
 */

export const TYPES = ["Interpreted", "C1", "Compiled", "Inlined", "Native", "C++", "Kernel", "Class", "Other"];
export const CLASS_TYPE = 7;
export const OTHER_TYPE = 8;

/** @returns {PageInfo} */
export function readPage() {
  return JSON.parse(element("page", HTMLScriptElement).text);
}

/**
 * A call tree and its samples. Node 0 is the root of all, and each node comes before its children, so that a subtree
 * is a range of nodes.
 */
export class Profile {
  /**
   * @param {GraphInfo} info
   * @param {Uint8Array} bytes
   */
  constructor(info, bytes) {
    this.info = info;
    this.names = [...info.names, "all"];
    this.size = info.nodes + 1;
    this.name = new Uint32Array(this.size);
    this.type = new Uint8Array(this.size);
    this.parent = new Uint32Array(this.size);
    /** The node after the subtree. */
    this.end = new Uint32Array(this.size);
    /** 1 unless a caller has the same name. A recursive method's total counts only these nodes. */
    this.outermost = new Uint8Array(this.size);
    /** @type {Set<number>} */
    this.types = new Set();
    this.rows = {
      node: new Uint32Array(info.rows),
      thread: new Uint32Array(info.rows),
      slot: new Uint16Array(info.rows),
      count: new Float64Array(info.rows),
      value: new Float64Array(info.rows),
    };
    const varints = new Varints(bytes);
    this.readNodes(varints);
    this.readRows(varints);
  }

  /** @param {Varints} varints */
  readNodes(varints) {
    const { name, type, parent, end, outermost, size } = this;
    const open = new Uint32Array(this.names.length);
    let [last, depth, types] = [0, 0, 0];
    name[0] = this.names.length - 1;
    type[0] = OTHER_TYPE;
    for (let node = 1; node < size; ) {
      for (const first = varints.next(); depth > first; depth--, last = parent[last]) {
        end[last] = node;
        open[name[last]]--;
      }
      for (const stop = node + varints.next(); node < stop; last = node++, depth++) {
        const both = varints.next();
        name[node] = both / TYPES.length;
        type[node] = both % TYPES.length;
        parent[node] = last;
        outermost[node] = open[name[node]]++ === 0 ? 1 : 0;
        types |= 1 << type[node];
      }
    }
    for (; depth >= 0; depth--, last = parent[last]) {
      end[last] = size;
    }
    this.types = new Set([...TYPES.keys()].filter((type) => types & (1 << type)));
  }

  /** @param {Varints} varints */
  readRows(varints) {
    const { node, thread, slot, count, value } = this.rows;
    for (let row = 0, at = 1; row < node.length; row++) {
      at += varints.next();
      node[row] = at;
      thread[row] = varints.next();
      slot[row] = varints.next();
      count[row] = varints.next();
      value[row] = varints.next();
    }
  }
}

class Varints {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  next() {
    let [number, byte] = [0, 128];
    // Shifts have only 32 bits.
    for (let scale = 1; byte >= 128; scale *= 128) {
      byte = this.bytes[this.at++];
      number += (byte & 127) * scale;
    }
    return number;
  }
}

/**
 * @param {PageInfo} page
 * @param {number} position
 */
export async function loadProfile(page, position) {
  const text = atob(element(`data-${position}`, HTMLScriptElement).text);
  const packed = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) {
    packed[at] = text.charCodeAt(at);
  }
  const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Profile(page.graphs[position], new Uint8Array(await new Response(unpacked).arrayBuffer()));
}
