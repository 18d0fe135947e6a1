// The colours of boxes, and the legend.

import { TYPES } from "./data.js";
import { create, element, themeColour } from "./dom.js";

/**
 * @param {string} from
 * @param {string} to
 * @param {number} part How far from the one `#rrggbb` to the other.
 */
function mix(from, to, part) {
  const channels = [1, 3, 5].map((at) => {
    const [a, b] = [from, to].map((colour) => Number.parseInt(colour.slice(at, at + 2), 16));
    return Math.round(a + (b - a) * part);
  });
  return `rgb(${channels.join(" ")})`;
}

/** By frame type, in a few shades that tell neighbours apart. */
export function typeColours() {
  const page = themeColour("page");
  const shades = TYPES.map((_, type) => [0, 0.08, 0.16].map((part) => mix(themeColour(`type-${type}`), page, part)));
  return (/** @type {number} */ type, /** @type {number} */ name) => shades[type][name % 3];
}

/** By how much of the larger of two amounts their difference is. */
export function changeColours() {
  const [same, lost, gained] = ["same", "lost", "gained"].map(themeColour);
  const steps = 20;
  const [losses, gains] = [lost, gained].map((colour) =>
    Array.from({ length: steps + 1 }, (_, step) => mix(same, colour, step / steps)),
  );
  return (/** @type {number} */ before, /** @type {number} */ after) => {
    // A half is the full colour.
    const strength = Math.min(1, (2 * Math.abs(after - before)) / (Math.max(before, after) || 1));
    return (after > before ? gains : losses)[Math.round(strength * steps)];
  };
}

/** @param {Set<number> | null} types Null in a comparison. */
export function showLegend(types) {
  const entries = types
    ? [...types].map((type) => [TYPES[type], `type-${type}`])
    : [
        ["Gained", "gained"],
        ["Unchanged", "same"],
        ["Lost", "lost"],
      ];
  const items = [...entries, ["Match", "match"]].map(([title, colour]) => {
    const item = create("li", title);
    item.style.setProperty("--swatch", `var(--${colour})`);
    return item;
  });
  element("legend", HTMLUListElement).replaceChildren(...items);
}
