// The flame graph page, used as people use it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { launch } from "./browser.js";

/** @import { Page } from "playwright-core" */

const ROW = 18;
/** More levels than a script can recurse. */
const MANY = 20_000;
const HOSTILE = "</script><img src=x onerror=alert(1)>";
const SCHEMA = fileURLToPath(new URL("../../schemas/jdk.xml", import.meta.url));

const folder = mkdtempSync(join(tmpdir(), "flame-"));
const browser = await launch();
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/**
 * @param {string[]} words
 * @param {string} input
 */
function jfrtool(words, input = "") {
  execFileSync(process.env.JFRTOOL ?? "jfrtool", words, { input, cwd: folder });
}

/**
 * Writes CPU samples, 10 ms apart, and then one allocation.
 * @param {string} file
 * @param {[count: number, thread: string, stack: string | ((nth: number) => string)][]} runs Each stack is from its root on.
 */
function record(file, runs) {
  let millis = 0;
  /** @type {(type: string, thread: string, stack: string, more: object) => string} */
  const event = (type, thread, stack, more) => {
    const frames = stack.split(";").map((name) => ({
      method: { type: { name: "app/A" }, name, descriptor: "()V" },
      type: name === "spin" ? "Interpreted" : "JIT compiled",
    }));
    const values = {
      startTime: new Date(Date.UTC(2027, 0, 2) + millis).toISOString(),
      [type === "jdk.ExecutionSample" ? "sampledThread" : "eventThread"]: { javaName: thread, javaThreadId: 1 },
      stackTrace: { frames: frames.reverse() },
    };
    millis += 10;
    return JSON.stringify({ type, values: { ...values, ...more } });
  };
  const lines = runs.flatMap(([count, thread, stack]) =>
    Array.from({ length: count }, (_, nth) =>
      event("jdk.ExecutionSample", thread, typeof stack === "string" ? stack : stack(nth), {}),
    ),
  );
  const allocation = { objectClass: { name: "[B" }, weight: 3 * 2 ** 40 };
  lines.push(event("jdk.ObjectAllocationSample", "pool-1", "run;make", allocation));
  jfrtool(["write", "--schema", SCHEMA, "-", "--output", file], lines.join("\n"));
}

record("before.jfr", [
  [50, "pool-1", "run;parse;parse;spin"],
  [30, "pool-2", "run;send;spin"],
  [15, "timer", "run;send"],
  [5, HOSTILE, HOSTILE],
]);
record("after.jfr", [
  [50, "pool-1", "run;parse;parse;spin"],
  [150, "pool-2", "run;send;spin"],
]);
record("extreme.jfr", [
  [MANY, "wide", (nth) => `wide;leaf${nth}`],
  [1, "deep", Array.from({ length: MANY }, (_, depth) => `deep${depth}`).join(";")],
]);
jfrtool(["flame", "before.jfr", "--output", "flame.html"]);
jfrtool(["flame", "extreme.jfr", "--output", "extreme.html"]);
jfrtool(["diff", "before.jfr", "after.jfr", "--output", "diff.html"]);

/**
 * A test on a fresh page, which must raise no error or dialog, and load nothing but itself.
 * @param {string} name
 * @param {(page: Page) => Promise<void>} body
 */
function onPage(name, body, file = "flame.html") {
  test(name, async () => {
    const page = await browser.newPage({ viewport: { width: 1200, height: 700 }, offline: true });
    const url = pathToFileURL(join(folder, file)).href;
    /** @type {string[]} */
    const troubles = [];
    page.on("pageerror", (error) => troubles.push(error.message));
    page.on("console", (message) => message.type() === "error" && troubles.push(message.text()));
    page.on("dialog", (dialog) => troubles.push(dialog.message()));
    page.on("request", (request) => request.url() === url || troubles.push(request.url()));
    await page.goto(url);
    await page.waitForSelector("#rows tr");
    await body(page);
    if (process.env.SCREENSHOTS) {
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name.replace(/\W+/g, "-")}.png`) });
    }
    assert.deepEqual(troubles, []);
    await page.close();
  });
}

/** @type {(page: Page, id: string) => Promise<string>} */
const text = async (page, id) => (await page.textContent(`#${id}`)) ?? "";

/** @param {Page} page */
const table = (page) =>
  page.$$eval("#rows tr", (rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent).join(" ")));

/**
 * Moves the mouse to a part of an element's width, and a row of the graph. Returns the footer.
 * @type {(page: Page, part: number, row: number, id?: string) => Promise<string>}
 */
const point = async (page, part, row, id = "graph") => {
  const box = await page.locator(`#${id}`).boundingBox();
  assert.ok(box);
  await page.mouse.move(box.x + box.width * part, box.y + (row + 0.5) * ROW);
  return text(page, "details");
};

/** @type {(page: Page, part: number, row: number) => Promise<number[]>} */
const colour = (page, part, row) =>
  page.$eval(
    "canvas#graph",
    (canvas, [part, y]) => {
      const context = canvas instanceof HTMLCanvasElement ? canvas.getContext("2d") : null;
      return [...(context?.getImageData(context.canvas.width * part, y, 1, 1).data ?? [])];
    },
    [part, row * ROW + 3],
  );

/** @type {(page: Page, keys: string) => Promise<string>} */
const press = async (page, keys) => {
  for (const key of keys.split(" ")) {
    await page.keyboard.press(key);
  }
  return text(page, "details");
};

onPage("the graph, the table and the legend agree with the samples", async (page) => {
  assert.match(await text(page, "summary"), /^100 samples in a recording of 1.00 s from 2027-01-02 00:00:00 UTC/);
  assert.equal(
    await point(page, 0.8, 2),
    "app.A.send · Total 45 samples (45.00%), self 15 samples (15.00%) · Compiled",
  );
  // The recursion counts once.
  const rows = [
    "80.00% 80.00% app.A.spin",
    "15.00% 45.00% app.A.send",
    "0.00% 95.00% app.A.run",
    "0.00% 50.00% app.A.parse",
  ];
  assert.deepEqual(
    (await table(page)).filter((row) => !row.includes("script")),
    rows,
  );
  await page.click("th >> text=Total");
  assert.equal((await table(page))[0], rows[2]);
  assert.equal(await text(page, "legend"), "InterpretedCompiledMatch");
  assert.notDeepEqual(await colour(page, 0.3, 3), await colour(page, 0.3, 4));
});

onPage("names stay text", async (page) => {
  const name = `app.A.${HOSTILE.replace("/", ".")}`;
  assert.ok((await point(page, 0.02, 1)).startsWith(name));
  assert.ok((await text(page, "tip")).startsWith(name));
  await page.selectOption("#thread", `Threads:${HOSTILE}`);
  assert.deepEqual(await table(page), [`100.00% 100.00% ${name}`]);
  assert.equal(await page.locator("img").count(), 0);
});

onPage("a click zooms, and Escape undoes it", async (page) => {
  await point(page, 0.8, 2);
  await page.mouse.down();
  await page.mouse.up();
  assert.match(await point(page, 0.1, 3), /^app.A.spin · Total 30 samples/);
  await press(page, "Escape");
  assert.match(await point(page, 0.1, 3), /^app.A.parse/);
});

onPage("the search counts each stack once", async (page) => {
  const plain = await colour(page, 0.3, 2);
  await press(page, "/ p a r s e Enter");
  assert.equal(await text(page, "matched"), "Matched: 50.00% (50 samples)");
  assert.notDeepEqual(await colour(page, 0.3, 2), plain);
  await page.fill("#search", "send|spin");
  assert.equal(await text(page, "matched"), "Matched: 95.00% (95 samples)");
  assert.match(await press(page, "Enter n"), /^app.A.spin · Total 50/);
  assert.match(await press(page, "n"), /^app.A.send/);
  await page.fill("#search", "alert(");
  assert.equal(await text(page, "matched"), "Matched: 5.00% (5 samples)");
  await page.click("#reset");
  await page.click("td >> text=app.A.send");
  assert.equal(await text(page, "matched"), "Matched: 45.00% (45 samples)");
});

onPage("the inverted view starts from the top methods", async (page) => {
  await page.click("#invert");
  assert.match(await point(page, 0.1, 1), /^app.A.send · 15 samples/);
  assert.match(await point(page, 0.5, 1), /^app.A.spin · 80 samples/);
  assert.match(await point(page, 0.5, 4), /^app.A.run · 50 samples/);
  assert.match(await point(page, 0.9, 2), /^app.A.send · 30 samples/);
});

onPage("threads and a range of time narrow everything", async (page) => {
  await page.selectOption("#thread", "Pools:pool-*");
  assert.match(await text(page, "summary"), /^80 samples/);
  await point(page, 0.395, 1, "timeline");
  await page.mouse.down();
  await point(page, 0.895, 1, "timeline");
  await page.mouse.up();
  assert.match(await text(page, "summary"), /^40 samples from 395 ms to 895 ms/);
  assert.ok((await table(page)).includes("0.00% 75.00% app.A.send"));
  assert.match(await point(page, 0.5, 2), /^app.A.send · Total 30 samples \(75.00%\)/);
  await page.selectOption("#thread", "Threads:timer");
  await press(page, `r ${"ArrowLeft ".repeat(6)}i`);
  assert.match(await text(page, "summary"), /^0 samples/);
});

onPage("only the main button changes the range of time", async (page) => {
  await press(page, "r ArrowRight");
  await point(page, 0.5, 1, "timeline");
  await page.mouse.down({ button: "right" });
  await page.mouse.up({ button: "right" });
  assert.match(await text(page, "summary"), /^2 samples from 0 to 20.0 ms/);
});

onPage(
  "a very deep stack and very many siblings can be searched and inverted",
  async (page) => {
    assert.match(await text(page, "summary"), /^20,001 samples/);
    await page.fill("#search", "leaf");
    assert.match(await text(page, "matched"), /\(20,000 samples\)$/);
    await page.fill("#search", `deep${MANY - 1}`);
    assert.match(await press(page, "Enter n"), /^app.A.deep19999 · Total 1 sample/);
    assert.match(await press(page, "ArrowUp"), /^app.A.deep19998 /);
    await page.selectOption("#thread", "Threads:deep");
    await page.click("#invert");
    assert.match(await point(page, 0.5, 2), /^app.A.deep19998 · 1 sample/);
  },
  "extreme.html",
);

onPage("keys do all that the mouse does", async (page) => {
  assert.match(await press(page, "ArrowDown ArrowDown"), /^app.A.parse/);
  assert.match(await press(page, "ArrowRight Enter ArrowDown"), /^app.A.spin · Total 30/);
  assert.match(await press(page, "Backspace"), /^app.A.run/);
  await press(page, "0 r ArrowRight Shift+ArrowRight ArrowRight");
  assert.match(await text(page, "summary"), /^4 samples from 20.0 ms to 60.0 ms/);
  await press(page, "m ?");
  assert.deepEqual([await page.isVisible("#table"), await page.isVisible("#help")], [false, true]);
});

onPage("each kind has its own unit", async (page) => {
  await press(page, "2");
  await page.waitForSelector("button[aria-pressed=true] >> text=Allocation");
  assert.match(await text(page, "summary"), /^1 sample, 3.00 TiB/);
  assert.match(await point(page, 0.5, 3), /^byte\[\] · .* · Class$/);
  assert.equal((await table(page))[0], "100.00% 100.00% app.A.make");
});

onPage("the theme follows the system, and the button", async (page) => {
  const light = await colour(page, 0.5, 1);
  await page.emulateMedia({ colorScheme: "dark" });
  await page.waitForSelector("html[data-theme=dark]");
  assert.notDeepEqual(await colour(page, 0.5, 1), light);
  await page.click("#theme");
  assert.deepEqual(await colour(page, 0.5, 1), light);
});

onPage(
  "a comparison shows gains in red, losses in blue, and what vanished",
  async (page) => {
    assert.match(
      await point(page, 0.8, 2),
      /^app.A.send · Before 45 samples \(45.00%\), after 150 samples \(75.00%\): \+30.00%/,
    );
    const [gained, lost] = [await colour(page, 0.8, 2), await colour(page, 0.1, 2)];
    assert.ok(gained[0] > gained[2] && lost[0] < lost[2]);
    assert.equal((await table(page))[0], "+20.00% +20.00% app.A.spin");
    await page.selectOption("#side", "0");
    assert.match(await point(page, 0.02, 1), /script.*after 0 samples/);
    await page.click("#invert");
    assert.match(await point(page, 0.5, 1), /^app.A.spin · Before 80 samples \(80.00%\), after 200 samples/);
  },
  "diff.html",
);
