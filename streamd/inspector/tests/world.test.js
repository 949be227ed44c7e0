// The world view, on `openacre serve --allow-edits`.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { changeOfFrame, clickAt, floorUnder, groundAt, launch, open, serve, settled, until } from "./rig.js";
import { MARKUP, valley } from "./worlds.js";

let browser, world, daemon, page;

before(async () => {
  world = valley();
  [browser, daemon] = await Promise.all([launch(), serve("openacre", ["serve", world.file, "-o", world.baked, "--allow-edits"])]);
  page = await open(browser, `${daemon.url}#view=world&camera=256,0,290,0,-30`);
  await page.uncheck("#shows-shadows");
  await settled(page);
  await page.evaluate(() => inspector.view.camera.place([256, inspector.view.camera.position[1] + 30, 305], 0, -40));
  await settled(page);
});

after(() => Promise.all([browser?.close(), daemon?.stop()]));

const ground = (x, z) => groundAt(page, x, z);
const change = (time) => changeOfFrame(page, time);

test("proxies stand in far off, and flying there trades them for cells and frees what is left", async () => {
  const ids = () => page.evaluate(() => [...inspector.view.client.active].map((it) => it.id));
  assert.ok((await ids()).includes("near.4.4") && (await ids()).some((id) => /^near\.0\.0\.h/.test(id)));
  const home = await page.evaluate(() => inspector.view.camera.position);
  await page.keyboard.down("w");
  await until(page, (home) => inspector.view.camera.position[2] < home[2] - 5, home);
  await page.keyboard.up("w");
  await page.evaluate(() => inspector.view.camera.place([10, 200, 10], 135, -30));
  await settled(page);
  assert.ok((await ids()).includes("near.0.0") && !(await ids()).includes("near.4.4"));
  await page.evaluate((home) => inspector.view.camera.place(home, 0, -40), home);
  await settled(page);
});

test("the emitted shader moves plants and nothing else, with the uniforms that the deformer gives", async () => {
  await change(10);
  assert.equal(await change(10), 0);
  assert.ok((await change(11.7)) > 0.002);
  await page.uncheck("#shows-foliage");
  assert.ok((await change(11.7)) > 0.01);
  assert.equal(await change(10), 0);
  await page.check("#shows-foliage");

  await page.check("#shows-wind");
  await until(page, (frames) => inspector.view.frames > frames + 2, await page.evaluate(() => inspector.view.frames));
  await page.uncheck("#shows-wind");

  const { at, time, glsl, uniforms, rates } = await page.evaluate(() => inspector.view.anchor);
  const later = await (await fetch(`${daemon.url}api/wind?at=${at}&time=${time + 300}`)).json();
  assert.match(glsl, /Deformed deform\(/);
  for (const [place, value] of later.uniforms.entries()) {
    const error = uniforms[place] + 300 * rates[place] - value;
    assert.ok(Math.abs(error - Math.round(error)) < 0.001, `uniform ${place} is off by ${error}`);
  }
});

test("the navmesh and the levels of HLOD can be shown", async () => {
  for (const id of ["#shows-navmesh", "#shows-levels", "#shows-shadows"]) {
    await change();
    await page.check(id);
    await settled(page);
    assert.ok((await change()) > 0.02, id);
    await page.uncheck(id);
    await settled(page);
  }
});

test("an engine's asset with no stand-in is a box of its size", async () => {
  const foot = await ground(240, 250);
  const top = await page.evaluate(async ([x, y, z]) => {
    return (await import("/view/picking.js")).pick(inspector.view.client, [x + 1.9, y + 50, z - 1.8], [0, -1, 0]).point[1];
  }, foot);
  assert.ok(Math.abs(top - foot[1] - 9) < 0.01, `it is ${top - foot[1]} m high`);
});

test("a click on the ground names what its cell holds, and a layer can be switched on", async () => {
  await page.click("#layers summary");
  await page.getByLabel(MARKUP, { exact: true }).check();
  await page.click("#layers summary");
  await until(page, () => [...inspector.view.client.active].some((cell) => cell.props.some((it) => it.name === "lamp")));
  await clickAt(page, await ground(260, 280));
  await page.waitForSelector("#details");
  const text = await page.textContent("#details");
  assert.equal(await page.textContent("#cell-id"), "near.4.4");
  assert.ok(text.includes(`${MARKUP}1 prop`) && text.includes("33 × 33 samples") && text.includes("inspector"), text);
  assert.equal(await page.locator("img").count(), 1);
  await page.keyboard.press("Escape");
});

test("two clicks give a path, and a pit that is dug across it makes it go round", async () => {
  await page.check("#tool-path");
  const ends = [await ground(240, 272), await ground(272, 272)];
  for (const end of ends) await clickAt(page, end);
  await until(page, () => inspector.view.tools.path);
  const before = await page.evaluate(() => inspector.view.tools.path);
  const apart = (a, b) => Math.hypot(a[0] - b[0], a[2] - b[2]);
  assert.ok(before.complete && apart(before.points[0], ends[0]) < 1 && apart(before.points.at(-1), ends[1]) < 1);

  const pit = await ground(256, 272);
  await page.check("#tool-dig");
  await page.fill("#radius", "6");
  await clickAt(page, pit);
  await until(page, (length) => inspector.view.tools.path.length > length + 1, before.length);
  const { complete, points } = await page.evaluate(() => inspector.view.tools.path);
  assert.ok(complete && points.every((point) => apart(point, pit) > 5));
  await settled(page);
  const floor = await floorUnder(page, [pit[0] + 0.3, pit[1] + 1, pit[2] + 0.3]);
  assert.ok(Math.abs(pit[1] - 6 - floor) < 0.6, `the pit is ${pit[1] - floor} m deep`);
  assert.deepEqual(page.faults, []);
});
