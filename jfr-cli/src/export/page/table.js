// The table of the top methods.

import { create, element } from "./dom.js";

const MOST_ROWS = 100;

/**
 * @typedef {object} TableColumn
 * @property {string} title
 * @property {Float64Array} shares By name.
 * @property {(share: number) => string} show
 */

export class MethodTable {
  /** @param {(name: string) => void} pick */
  constructor(pick) {
    this.pick = pick;
    this.order = 0;
  }

  /**
   * @param {string[]} names
   * @param {TableColumn[]} columns
   * @param {(name: number) => boolean} isListed
   */
  show(names, columns, isListed) {
    const headings = columns.map(({ title }, position) => {
      const [heading, button] = [create("th"), create("button", title)];
      heading.append(button);
      heading.ariaSort = position === this.order ? "descending" : null;
      button.addEventListener("click", () => {
        this.order = position;
        this.show(names, columns, isListed);
        element("columns", HTMLTableRowElement).querySelectorAll("button")[position].focus();
      });
      return heading;
    });
    element("columns", HTMLTableRowElement).replaceChildren(...headings, create("th", "Method"));

    const [first, second] = [columns[this.order].shares, columns[this.order === 1 ? 0 : 1].shares];
    const listed = [...names.keys()].filter(isListed);
    listed.sort((a, b) => Math.abs(first[b]) - Math.abs(first[a]) || Math.abs(second[b]) - Math.abs(second[a]));
    const rows = listed.slice(0, MOST_ROWS).map((name) => {
      const [row, cell, button] = [create("tr"), create("td"), create("button")];
      button.append(create("bdi", names[name]));
      button.title = names[name];
      button.addEventListener("click", () => this.pick(names[name]));
      cell.append(button);
      row.append(...columns.map(({ shares, show }) => create("td", show(shares[name]))), cell);
      row.style.setProperty("--share", `${Math.abs(columns[0].shares[name]) * 100}%`);
      return row;
    });
    element("rows", HTMLTableSectionElement).replaceChildren(...rows);
  }
}
