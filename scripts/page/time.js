// Prints how many milliseconds a flame graph page takes to open, and to answer each action, until the next frame.
//
//     node scripts/page/time.js PAGE

import { pathToFileURL } from "node:url";
import { launch } from "./browser.js";

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
const painted = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

/** @type {Record<string, () => Promise<unknown>>} */
const actions = {
  open: async () => {
    await page.goto(pathToFileURL(process.argv[2]).href);
    await page.waitForFunction(() => document.querySelector("#rows tr"));
  },
  zoom: () => page.mouse.click(400, 330),
  "zoom out": () => page.keyboard.press("Escape"),
  scroll: () => page.locator("#scroller").evaluate((scroller) => scroller.scrollBy(0, 400)),
  search: () => page.fill("#search", "get"),
  range: async () => {
    await page.mouse.move(300, 110);
    await page.mouse.down();
    await page.mouse.move(1100, 110);
    await page.mouse.up();
  },
  reset: () => page.keyboard.press("0"),
  invert: () => page.keyboard.press("i"),
};
for (const [name, action] of Object.entries(actions)) {
  const start = performance.now();
  await action();
  await painted();
  console.log(`${name}: ${Math.round(performance.now() - start)} ms`);
}
await browser.close();
