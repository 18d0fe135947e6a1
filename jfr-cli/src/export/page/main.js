// Starts the page, and connects its buttons and keys.

import { loadProfile, readPage } from "./data.js";
import { create, element } from "./dom.js";
import { View } from "./view.js";

/** @param {boolean} isDark */
function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
}

async function start() {
  const page = readPage();
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  setTheme(prefersDark.matches);
  document.title = page.title;
  element("title", HTMLHeadingElement).textContent = page.title;
  element("time", HTMLDivElement).hidden = page.comparison !== null;
  element("side", HTMLSelectElement).hidden = page.comparison === null;

  const kinds = page.graphs.map(({ title }) => create("button", title));
  element("kinds", HTMLElement).append(...kinds);
  const profiles = [loadProfile(page, 0)];
  const view = new View(page, await profiles[0]);
  let wanted = 0;
  for (const [position, button] of kinds.entries()) {
    button.ariaPressed = String(position === 0);
    button.addEventListener("click", async () => {
      wanted = position;
      profiles[position] ??= loadProfile(page, position);
      const profile = await profiles[position];
      // A later click may have overtaken this one.
      if (wanted === position) {
        view.open(profile);
        for (const other of kinds) {
          other.ariaPressed = String(other === button);
        }
      }
    });
  }

  /** @param {boolean} isDark */
  const retheme = (isDark) => {
    setTheme(isDark);
    view.graph.draw();
    view.timeline.draw();
  };
  prefersDark.addEventListener("change", () => retheme(prefersDark.matches));
  view.searchField.addEventListener("input", () => view.search(view.searchField.value));
  view.threadField.addEventListener("change", () => view.weigh());
  view.sideField.addEventListener("change", () => view.arrange(true));

  /** By the button's id and its key. @type {[string, string, () => void][]} */
  const buttons = [
    ["theme", "d", () => retheme(document.documentElement.dataset.theme !== "dark")],
    ["keys", "?", () => element("help", HTMLDialogElement).showModal()],
    ["invert", "i", () => view.invert(!view.isInverted)],
    ["methods", "m", toggleTable],
    ["reset", "0", () => reset(view)],
  ];
  const keys = graphKeys(view);
  for (const [id, key, action] of buttons) {
    element(id, HTMLButtonElement).addEventListener("click", action);
    keys.set(key, action);
  }
  for (const [position, button] of kinds.entries()) {
    keys.set(String(position + 1), () => button.click());
  }
  document.addEventListener("keydown", (event) => press(event, view, keys));
}

function toggleTable() {
  const table = element("table", HTMLElement);
  table.hidden = !table.hidden;
  element("methods", HTMLButtonElement).ariaPressed = String(!table.hidden);
}

/** @param {View} view */
function reset(view) {
  view.searchField.value = "";
  view.threadField.value = "";
  view.timeline.range = null;
  view.graph.zoomed = null;
  view.graph.scroller.scrollTop = 0;
  view.weigh();
}

/** Undoes the zoom, or else the search, or else the range. @param {View} view */
function undo(view) {
  if (view.graph.zoomed !== view.root) {
    view.graph.scroller.scrollTop = 0;
    view.graph.show(view.root, null);
  } else if (view.searchField.value) {
    view.search("");
  } else {
    view.timeline.range = null;
    view.weigh();
  }
}

/** @param {View} view */
function graphKeys(view) {
  const { graph } = view;
  /** @param {typeof graph.zoomed | undefined} box */
  const zoom = (box) => {
    if (box) {
      graph.show(box, box);
      graph.reveal(box, 1);
    }
  };
  /** @type {Map<string, () => void>} */
  const keys = new Map([
    ["Enter", () => zoom(graph.cursor)],
    ["Backspace", () => zoom(graph.zoomed?.parent)],
    ["Escape", () => undo(view)],
    [
      "/",
      () => {
        view.searchField.focus();
        view.searchField.select();
      },
    ],
    ["n", () => view.visitMatch(1)],
    ["N", () => view.visitMatch(-1)],
    ["t", () => view.threadField.focus()],
    ["r", () => view.timeline.canvas.focus()],
    ["c", () => void (graph.cursor && navigator.clipboard.writeText(view.name(graph.cursor)))],
  ]);
  for (const key of ["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"]) {
    keys.set(key, () => {
      graph.scroller.focus();
      graph.move(key);
    });
  }
  return keys;
}

/**
 * @param {KeyboardEvent} event
 * @param {View} view
 * @param {Map<string, () => void>} keys
 */
function press(event, view, keys) {
  const { key, target } = event;
  const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
  const isCommand = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  let action = keys.get(key);
  if (event.defaultPrevented || element("help", HTMLDialogElement).open) {
    return;
  }
  if (isCommand) {
    // The browser's own search cannot look into a canvas.
    action = key === "f" && !event.altKey ? keys.get("/") : undefined;
  } else if (isTyping) {
    const leaves = key === "Escape" || (key === "Enter" && target === view.searchField);
    action = leaves ? () => view.graph.scroller.focus() : undefined;
  } else if (key === "Enter" && target instanceof HTMLButtonElement) {
    action = undefined;
  }
  if (action) {
    event.preventDefault();
    action();
  }
}

start().catch((/** @type {unknown} */ error) => {
  element("summary", HTMLOutputElement).textContent = `The profile cannot be shown: ${error}`;
  throw error;
});
