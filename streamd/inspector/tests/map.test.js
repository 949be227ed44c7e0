// The map and the panels, on a plain `streamd`.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, test } from "node:test";
import { clickMap, game, launch, mapSettled, open, openacre, says, serve, settled, until } from "./rig.js";
import { MARKUP, valley } from "./worlds.js";

let browser, world, daemon, page, player;

before(async () => {
  world = valley();
  openacre("bake", world.file, "-o", world.baked);
  [browser, daemon] = await Promise.all([launch(), serve("streamd", [world.baked])]);
  const observer = { type: "observer", id: MARKUP, position: [280, 0, 280] };
  player = await game(daemon, { name: MARKUP, resident_bytes: 8 << 20 }, observer, { type: "layer", name: MARKUP, state: "active" });
  page = await open(browser, daemon.url, { width: 1280, height: 800 });
});

after(() => Promise.all([browser?.close(), daemon?.stop()]));

/** The map's pixel at this x and z. */
const colorAt = (point) =>
  page.evaluate((point) => {
    const [x, y] = point.map((at, axis) => (at - inspector.map.area()[axis]) * inspector.map.scale);
    return [...document.getElementById("map").getContext("2d").getImageData(x, y, 1, 1).data];
  }, point);

test("the map shows the very cells that a client has active, and its budget", async () => {
  await page.selectOption("#layer", ":");
  await mapSettled(page);
  const cells = await page.evaluate(() => inspector.map.state.cells);
  const rows = Array.from({ length: cells.length / 8 }, (_, at) => cells.slice(8 * at, 8 * at + 8));
  const shown = rows.filter((row) => row[4] === 1).map(([x, z, side, , , level]) => `near.${x / side}.${z / side}${level ? `.h${level}` : ""}`);
  assert.deepEqual(shown.sort(), [...player.active].filter((id) => !id.includes(".l")).sort());
  assert.ok(shown.length > 10 && shown.some((id) => id.endsWith(".h1")));
  const [redByState] = await colorAt([300, 230]);
  await page.selectOption("#color-by", "grid");
  await mapSettled(page);
  const [redByGrid] = await colorAt([300, 230]);
  assert.ok(redByGrid > redByState + 20, "an active cell is green, and the first grid is yellow");
  await page.selectOption("#color-by", "state");
  assert.match(await page.innerText("#clients"), /ready[^]*of 8 MiB/);
  await until(page, () => document.getElementById("loads-figures").innerText.includes("median"));

  await page.selectOption("#layer", `:${MARKUP}`);
  await page.selectOption("#level", ":0");
  await mapSettled(page);
  assert.deepEqual(await page.evaluate(() => inspector.map.state.cells), [256, 256, 64, 64, 1, 0, 0, 0]);
  for (const id of ["#layer", "#level"]) await page.selectOption(id, "");
});

test("a click shows a cell's contents, and why a client has it or not", async () => {
  await clickMap(page, [300, 230]);
  await page.waitForSelector("#details");
  assert.equal(await page.innerText("#cell-id"), "near.4.3");
  assert.match(await page.innerText("#details"), /active[^]*its range is 80[^]*TERR[^]*NAV0/);
  await clickMap(page, [20, 200]);
  await until(page, () => /near\.0\.3\n[^]*unloaded[^]*m nearer/.test(document.getElementById("details").innerText));
});

test("names from the world and from clients stay text", async () => {
  for (const id of ["#clients", "#cell-why", "#layer"]) assert.ok((await page.textContent(id)).includes(MARKUP), id);
  assert.equal(await page.locator("img").count(), 1);
  await page.keyboard.press("Escape");
});

test("a binding budget shows, and a click on its client leaves out the others", async () => {
  const phone = await game(daemon, { name: "phone", resident_bytes: 200_000 }, { type: "observer", id: "p", position: [60, 0, 60] });
  await page.click("button.client:has-text('phone')");
  await mapSettled(page);
  const { counts, observers } = await page.evaluate(() => inspector.map.state);
  assert.deepEqual([counts[1], observers.map((it) => it.id)], [phone.active.size, ["p"]]);
  assert.ok(counts[4] > 0, "some cells are over its budget");
  assert.match(await page.innerText("#clients"), /wants \d/);

  const cells = await page.evaluate(() => inspector.map.state.cells);
  const left = cells.findIndex((value, at) => at % 8 === 4 && value === 4 && cells[at + 1] === 0) - 4;
  await clickMap(page, [cells[left] + 32, cells[left + 1] + 32]);
  await says(page, "cell-why", "budget of");
  assert.match(await page.innerText("#cell-why"), /(wants|takes) [\d.]+ [KM]iB.* budget of 195 KiB/);
  await page.keyboard.press("Escape");
  phone.close();
  await until(page, () => !document.getElementById("clients").innerText.includes("phone"));
});

test("the picked client is picked again when it comes back under another number", async () => {
  const other = await game(daemon, { name: "tablet" }, { type: "observer", id: "t", position: [400, 0, 60] });
  const phone = await game(daemon, { name: "phone" }, { type: "observer", id: "again", position: [60, 0, 60] });
  await page.waitForSelector("button.client[aria-pressed=true]:has-text('phone')");
  await until(page, () => inspector.map.state.observers.map((it) => it.id).join() === "again");
  await page.click("button.client:has-text('phone')");
  for (const it of [other, phone]) it.close();
});

test("long names show whole, and equal ones with their numbers", async () => {
  const long = "eu-west-dedicated-server-match-2f9c1e7a-shard-";
  const games = await Promise.all(["01", "02", "02"].map((end) => game(daemon, { name: long + end })));
  const names = page.locator("#clients .name", { hasText: long });
  await names.nth(2).waitFor();
  const shown = await names.evaluateAll((all) => all.map((it) => it.scrollWidth <= it.clientWidth && it.innerText));
  assert.ok(shown.includes(`${long}01`) && shown.every(Boolean) && new Set(shown).size === 3, String(shown));
  for (const it of games) it.close();
});

test("an observer's range is drawn in its shape", async () => {
  const observer = (id, position, shape) => ({ type: "observer", id, position, shape });
  const shapes = await game(
    daemon,
    {},
    observer("square", [100, 0, 100], "square"),
    observer("volume", [420, 0, 80], { volume: { size: [100, 10, 40] } }),
    observer("sector", [100, 0, 420], { sector: { facing: [1, 0, 0], angle: 90 } }),
  );
  await mapSettled(page);
  const reds = [];
  for (const point of [[180, 170], [470, 95], [180, 420], [20, 420]]) reds.push((await colorAt(point))[0] > 200);
  assert.deepEqual(reds, [true, true, true, false]);
  shapes.close();
});

test("the worst-case overlay has the figure of `openacre budget`", async () => {
  await page.selectOption("#ground", "worst");
  await until(page, () => Boolean(inspector.map.worstCase()));
  await mapSettled(page);
  const { worst_bytes: bytes, worst_at: at } = JSON.parse(openacre("budget", world.baked, "--json"));
  const shown = await page.evaluate((at) => {
    const heat = inspector.map.worstCase();
    return [heat.worst, heat.at([at[0], at[2]])];
  }, at);
  assert.deepEqual(shown, [bytes, bytes]);
  const [[hot], [cool]] = [await colorAt([at[0] - 20, at[2] + 20]), await colorAt([5, 5])];
  assert.ok(hot > cool, `${hot} and ${cool}`);
  await clickMap(page, [at[0], at[2]]);
  await says(page, "details", "Worst case");
  assert.match(await page.textContent("#details"), /near · proxies 1\d+ cells?, [^]*By asset[0-9a-f]{8} · /);
  await page.keyboard.press("Escape");
});

test("with no geometry in the daemon, the world still streams, and what needs geometry is off", async () => {
  await page.click("#show-world");
  await settled(page);
  assert.ok(await page.evaluate(() => inspector.view.renderer.drawn.triangles > 10_000));
  for (const id of ["#tool-path", "#tool-dig", "#shows-wind"]) assert.ok(await page.isDisabled(id), id);
  assert.deepEqual(page.faults, []);
});

test("the page says when the daemon has gone, and goes on when it is back", async () => {
  await daemon.stop();
  await until(page, () => document.getElementById("link").innerText === "No answer" && inspector.view.client.active.size === 0);
  daemon = await serve("streamd", [world.baked], { inspect: new URL(daemon.url).host });
  await until(page, () => document.getElementById("link").innerText === "Live" && inspector.view.client.status.ready);
  await settled(page);
  assert.ok(await page.evaluate(() => inspector.view.client.active.size > 10 && inspector.view.renderer.drawn.plants > 10));
  await page.close();
});

test("a token is asked for, or taken from the address and removed from it", async (context) => {
  const token = "sésame & co";
  const guarded = await serve("streamd", [world.baked], { env: { OPENACRE_TOKEN: "for players", OPENACRE_OPERATOR_TOKEN: token } });
  context.after(() => guarded.stop());
  const locked = await open(browser, guarded.url, { waits: false });
  await locked.fill("#token", "wrong");
  await locked.keyboard.press("Enter");
  await locked.waitForSelector("dialog[open] #wrong-token");
  assert.equal(await locked.innerText("#facts"), "");
  await locked.fill("#token", token);
  await locked.keyboard.press("Enter");
  await until(locked, () => globalThis.inspector?.map.state);
  await locked.close();

  const linked = await open(browser, `${guarded.url}#view=world&token=${encodeURIComponent(token)}`);
  await until(linked, () => inspector.view.draws.list.ground.length > 0);
  assert.doesNotMatch(linked.url(), /token/);
  await linked.close();
});

test("a page of another origin cannot stream from the daemon", async (context) => {
  const elsewhere = createServer((_, response) => response.end("another program on this machine")).listen(0, "127.0.0.1");
  context.after(() => elsewhere.close().closeAllConnections());
  await once(elsewhere, "listening");
  const visitor = await browser.newPage();
  const streamsFrom = async (url) => {
    await visitor.goto(url);
    return visitor.evaluate((address) => {
      const socket = new WebSocket(address);
      return new Promise((resolve) => (socket.onopen = socket.onerror = (event) => resolve(event.type === "open")));
    }, `${daemon.url.replace("http", "ws")}stream`);
  };
  assert.equal(await streamsFrom(`http://127.0.0.1:${elsewhere.address().port}/`), false);
  assert.equal(await streamsFrom(daemon.url), true);
});
