// `openacre demo --serve`.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { edits, floorUnder, groundAt, launch, open, scratch, serve, streamed, until } from "./rig.js";

let browser;

before(async () => (browser = await launch()));
after(() => browser?.close());

/** The world view connects, but is hidden before its first frame: without a GPU, those of the demo take long. */
async function visit(daemon) {
  const page = await open(browser, `${daemon.url}#camera=1500,900,1500,0,-90`);
  await page.evaluate(() => (inspector.show("world"), inspector.show("map")));
  await until(page, () => !document.getElementById("history").hidden);
  return page;
}

test("with a folder, a dig outlasts a restart", async (context) => {
  const words = ["demo", "--serve", "-o", join(scratch(), "demo")];
  let daemon = await serve("openacre", words);
  context.after(() => daemon.stop());
  const page = await visit(daemon);
  await until(page, () => [...inspector.view.client.active].some((it) => it.id === "near.23.23"));
  const center = await groundAt(page, 1500, 1500);
  await page.evaluate(async (center) => inspector.view.editor.sender.send((await import("/edit/brushes.js")).dig(center)), center);
  const made = await edits(page);
  assert.ok(made.length === 1 && (await page.getAttribute("#temporary", "hidden")) !== null);
  await page.close();

  await daemon.stop();
  daemon = await serve("openacre", words);
  const again = await visit(daemon);
  await again.waitForSelector("#edits li", { state: "attached" });
  assert.deepEqual(await edits(again), made);
  await until(again, () => [...inspector.view.client.active].some((it) => it.id === "near.23.23"));
  await streamed(again);
  assert.ok((await floorUnder(again, [1500.2, 900, 1500.2])) < center[1] - 4);
  await again.close();
});

test("with no folder, the page says that edits are temporary", async (context) => {
  const daemon = await serve("openacre", ["demo", "--serve"]);
  context.after(() => daemon.stop());
  const page = await visit(daemon);
  assert.match(await page.evaluate(() => (inspector.show("world"), document.getElementById("history").innerText)), /Edits are temporary/);
});
