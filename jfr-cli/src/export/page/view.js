// What is shown of one profile: it follows the controls, and tells the graph, the timeline and the table.

import { CalleeBox, CallerBox, counterpart } from "./boxes.js";
import { changeColours, showLegend, typeColours } from "./colours.js";
import { OTHER_TYPE, TYPES } from "./data.js";
import { create, element, themeColour } from "./dom.js";
import { ratio, showAmount, showChange, showSamples, showShare } from "./format.js";
import { Graph } from "./graph.js";
import { MethodTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { threadChoices, Weights, weighSlots } from "./weights.js";

/** @import { Box } from "./boxes.js" */
/** @import { PageInfo, Profile } from "./data.js" */

/** In each group of the thread filter. */
const MOST_CHOICES = 1000;

export class View {
  /**
   * @param {PageInfo} page
   * @param {Profile} profile
   */
  constructor(page, profile) {
    this.page = page;
    this.profile = profile;
    this.searchField = element("search", HTMLInputElement);
    this.threadField = element("thread", HTMLSelectElement);
    this.sideField = element("side", HTMLSelectElement);
    this.graph = new Graph(this);
    this.timeline = new Timeline(page, () => this.weigh());
    this.table = new MethodTable((name) => this.toggleSearch(name));
    this.isInverted = false;
    /** The threads of each of the filter's values. @type {Map<string, number[]>} */
    this.choices = new Map();
    /** One, or in a comparison those before and after. @type {Weights[]} */
    this.weights = [];
    /** @type {ReturnType<Weights["byMethod"]>[]} */
    this.methods = [];
    /** @type {Box | null} */
    this.root = null;
    /** 1 for each name that the search finds. @type {Uint8Array | null} */
    this.matches = null;
    /** The nodes that it finds. @type {number[]} */
    this.found = [];
    this.foundAt = -1;
    this.open(profile);
  }

  /** Keeps the search, the range and, if the profile has them, the threads. @param {Profile} profile */
  open(profile) {
    this.profile = profile;
    this.weights = (this.page.comparison ? [0, 1] : [0]).map(() => new Weights(profile));
    this.graph.note = profile.info.note;
    this.graph.zoomed = null;
    this.graph.scroller.scrollTop = 0;
    showLegend(this.page.comparison ? null : profile.types);

    const chosen = this.threadField.value;
    const [pools, singles] = threadChoices(profile);
    const whole = singles.reduce((sum, { weight }) => sum + weight, 0);
    this.choices.clear();
    const groups = Object.entries({ Pools: pools, Threads: singles }).map(([label, choices]) => {
      const group = Object.assign(create("optgroup"), { label, hidden: choices.length === 0 });
      for (const { name, threads, weight } of choices.slice(0, MOST_CHOICES)) {
        this.choices.set(`${label}:${name}`, threads);
        group.append(new Option(`${name} (${showShare(ratio(weight, whole))})`, `${label}:${name}`));
      }
      return group;
    });
    this.threadField.replaceChildren(new Option("All threads", ""), ...groups);
    this.threadField.value = this.choices.has(chosen) ? chosen : "";
    this.weigh();
  }

  /** After a change of the threads or the range. */
  weigh() {
    const { page, profile, timeline } = this;
    const chosen = this.choices.get(this.threadField.value);
    const threads = new Uint8Array(profile.info.threads.length).fill(chosen ? 0 : 1);
    for (const thread of chosen ?? []) {
      threads[thread] = 1;
    }
    for (const [side, weights] of this.weights.entries()) {
      weights.choose(threads, page.comparison ? [side, side + 1] : (timeline.range ?? [0, page.slots]));
    }
    this.methods = this.weights.map((weights) => weights.byMethod());
    timeline.sums = weighSlots(profile, threads, page.slots);
    timeline.draw();

    const { unit } = profile.info;
    const [first, second] = this.weights.map(({ count, total }) =>
      unit === "count" ? showSamples(count) : `${showSamples(count)}, ${showAmount(total[0], unit)}`,
    );
    const summary = page.comparison ? `Before: ${first}. After: ${second}.` : `${first} ${timeline.describe()}`;
    element("summary", HTMLOutputElement).textContent = summary;
    this.arrange(true);
  }

  /** The weights that give the widths come first. */
  sides() {
    return this.sideField.value === "1" ? [...this.weights].reverse() : this.weights;
  }

  /** After a change of the weights or the direction. @param {boolean} keepsZoom */
  arrange(keepsZoom) {
    const { graph } = this;
    this.root = this.isInverted ? CallerBox.root(this.sides()) : new CalleeBox(this.sides());
    this.find();
    graph.show(keepsZoom && graph.zoomed ? counterpart(this.root, graph.zoomed) : this.root, null);
  }

  /** @param {boolean} isInverted */
  invert(isInverted) {
    this.isInverted = isInverted;
    element("invert", HTMLButtonElement).ariaPressed = String(isInverted);
    this.graph.scroller.scrollTop = 0;
    this.arrange(false);
  }

  /** Searches for the field's text, without drawing the graph. */
  find() {
    const { names } = this.profile;
    const text = this.searchField.value;
    this.matches = text ? matchNames(names, text) : null;
    const [shown] = this.sides();
    this.found = this.matches ? shown.matching(this.matches) : [];
    this.foundAt = -1;
    const weight = this.found.reduce((sum, node) => sum + shown.total[node], 0);
    const matched = `Matched: ${showShare(ratio(weight, shown.total[0]))} (${showAmount(weight, this.profile.info.unit)})`;
    element("matched", HTMLOutputElement).textContent = this.matches ? matched : "";
    this.list();
  }

  /** @param {string} text */
  search(text) {
    this.searchField.value = text;
    this.find();
    this.graph.draw();
  }

  /** Searches for exactly this name, or ends that search. @param {string} name */
  toggleSearch(name) {
    const exact = `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
    this.search(this.searchField.value === exact ? "" : exact);
    element("rows", HTMLTableSectionElement).querySelector("button")?.focus();
  }

  /** Zooms to the next match, the widest first. @param {1 | -1} step */
  visitMatch(step) {
    if (this.found.length > 0 && this.isInverted) {
      this.invert(false);
    }
    const { found, root } = this;
    if (found.length > 0 && root instanceof CalleeBox) {
      const { total } = this.sides()[0];
      if (this.foundAt < 0) {
        found.sort((a, b) => total[b] - total[a]);
      }
      this.foundAt = (Math.max(this.foundAt, step < 0 ? 0 : -1) + step + found.length) % found.length;
      const box = root.descendant(found[this.foundAt]) ?? root;
      this.graph.show(box, box);
      this.graph.reveal(box, 12);
    }
  }

  /**
   * A weight as a share of its side's total, or of the total before where amounts are compared.
   * @param {number} weight
   * @param {number} side
   */
  share(weight, side) {
    return ratio(weight, this.weights[this.page.comparison === "amount" ? 0 : side].total[0]);
  }

  list() {
    const { methods, matches } = this;
    const [first, second] = methods.map(({ self, total }, side) =>
      [self, total].map((weights) => weights.map((weight) => this.share(weight, side))),
    );
    const columns = ["Self", "Total"].map((title, at) =>
      second
        ? { title: `Δ ${title}`, shares: second[at].map((share, name) => share - first[at][name]), show: showChange }
        : { title, shares: first[at], show: showShare },
    );
    /** @param {number} name */
    const isListed = (name) => matches?.[name] !== 0 && methods.some(({ self, total }) => self[name] + total[name] > 0);
    this.table.show(this.profile.names, columns, isListed);
  }

  /** @param {Box} box */
  name(box) {
    return this.profile.names[box.name];
  }

  /** A box's weights before and after. @param {Box} box */
  compared({ total, other }) {
    return this.sideField.value === "1" ? [other, total] : [total, other];
  }

  colours() {
    const [byType, byChange, match] = [typeColours(), changeColours(), themeColour("match")];
    return (/** @type {Box} */ box) => {
      if (this.matches?.[box.name]) {
        return match;
      }
      if (!this.page.comparison) {
        return byType(box.type, box.name);
      }
      const [before, after] = this.compared(box);
      return byChange(this.share(before, 0), this.share(after, 1));
    };
  }

  /** @param {Box} box */
  describe(box) {
    /** @type {(weight: number, side: number) => string} */
    const show = (weight, side) =>
      `${showAmount(weight, this.profile.info.unit)} (${showShare(this.share(weight, side))})`;
    const lines = [this.name(box)];
    if (this.page.comparison) {
      const [before, after] = this.compared(box);
      const change = showChange(this.share(after, 1) - this.share(before, 0));
      lines.push(`Before ${show(before, 0)}, after ${show(after, 1)}: ${change}`);
    } else {
      const self = box.children().reduce((rest, child) => rest - child.total, box.total);
      lines.push(this.isInverted ? show(box.total, 0) : `Total ${show(box.total, 0)}, self ${show(self, 0)}`);
    }
    return box.type === OTHER_TYPE ? lines : [...lines, TYPES[box.type]];
  }
}

/**
 * The names that contain the text, or match it as a regular expression. Case matters if the text has a capital.
 * @param {string[]} names
 * @param {string} text
 */
function matchNames(names, text) {
  const ignoresCase = text === text.toLowerCase();
  /** @type {RegExp | null} */
  let pattern = null;
  try {
    pattern = new RegExp(text, ignoresCase ? "i" : "");
  } catch {
    // Such as `byte[`, which is looked for as it stands.
  }
  /** @param {string} name */
  const holds = (name) => (ignoresCase ? name.toLowerCase() : name).includes(text);
  // `byte[]` and `Map$Entry` are valid expressions too, but do not match themselves.
  const matches = Uint8Array.from(names, (name) => (holds(name) || pattern?.test(name) ? 1 : 0));
  // The last name is the root's.
  matches[names.length - 1] = 0;
  return matches;
}
