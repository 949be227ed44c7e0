// The brushes and the history, and how the page bears a changing world, in a window of 900 by 600.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { clickAt, clickMap, edits, floorUnder, game, launch, mapSettled, open, openacre, pixelOf, says, serve, settled, until } from "./rig.js";
import { MARKUP, meadow } from "./worlds.js";

const [POSE, TOKEN] = [[64, 70, 125, 0, -50], "trowel"];
let browser, world, daemon, page;

const start = (inspect) => serve("openacre", ["serve", world.file, "-o", world.baked, "--allow-edits", "--watch"], { inspect, env: { OPENACRE_EDIT_TOKEN: TOKEN } });

before(async () => {
  world = meadow();
  [browser, daemon] = await Promise.all([launch(), start()]);
  page = await open(browser, `${daemon.url}#view=world&camera=${POSE}&edit_token=wrong`, { height: 600 });
  await page.uncheck("#shows-shadows");
});

after(() => Promise.all([browser?.close(), daemon?.stop()]));

const heightAt = (x, z) => floorUnder(page, [x, 100, z]);
const states = async () => (await edits(page)).map((it) => it.state);
const camera = () => page.evaluate(() => inspector.view.camera.pose);
const setPose = (pose) => page.evaluate((pose) => (inspector.view.camera.pose = pose), pose);

/** Drags through these points, and gives the edit that it came to. */
async function stroke(first, ...others) {
  await page.mouse.move(...(await pixelOf(page, first)));
  await page.mouse.down();
  for (const point of others) await page.mouse.move(...(await pixelOf(page, point)));
  await page.mouse.up();
  return (await edits(page)).at(-1).edit;
}

test("a wrong edit token is said to be wrong, and the right one can be given", async () => {
  await says(page, "unlock", "The edit token is wrong");
  assert.match(await page.textContent("#notice"), /edit token is wrong/);
  for (const tool of ["dig", "sculpt", "paint", "foliage"]) assert.ok(await page.isDisabled(`#tool-${tool}`), tool);
  await page.click("#unlock");
  await page.fill("#token", TOKEN);
  await page.keyboard.press("Enter");
  await page.waitForSelector("#tool-sculpt:enabled");
  assert.ok((await page.isHidden("#unlock")) && (await page.isHidden("#temporary")));
  await settled(page);
});

test("a stroke of each sculpting brush is one edit, which does that to the ground", async () => {
  await page.click("#tool-sculpt");
  const raised = await stroke([44, 0, 70], [56, 0, 70]);
  assert.deepEqual([raised.op, raised.edits.length, raised.edits[0].op], ["batch", 5, "raise"]);
  assert.deepEqual(await camera(), POSE);
  const ridge = await heightAt(50, 70);
  assert.ok(ridge > 2 && (await heightAt(50, 80)) === 0, `${ridge} m`);

  await page.selectOption("#sculpting", "smooth");
  await stroke([50, ridge, 70]);
  assert.ok((await heightAt(50, 70)) < ridge - 0.01);
  await page.selectOption("#sculpting", "flatten");
  await stroke([50, 0, 84], [50, 0, 66]);
  assert.ok(Math.abs(await heightAt(50, 70)) < 0.01);
  await page.selectOption("#sculpting", "lower");
  await page.fill("#strength", "50");
  await stroke([80, 0, 80]);
  assert.ok(Math.abs((await heightAt(80, 80)) + 0.5) < 0.01);
  await page.fill("#strength", "100");
});

test("the right button looks while a brush is chosen, and Escape drops a stroke", async () => {
  await page.mouse.down({ button: "right" });
  await page.mouse.move(300, 350);
  await page.mouse.up({ button: "right" });
  assert.notDeepEqual(await camera(), POSE);
  await setPose(POSE);
  await page.mouse.down();
  await page.keyboard.press("Escape");
  await page.mouse.up();
  assert.equal((await edits(page)).length, 4);
});

test("paint covers the ground with a layer, and plants can be erased, added and regrown", async () => {
  const cover = () =>
    page.evaluate(() => {
      const { origin, terrain } = [...inspector.view.client.active].find((it) => it.id === "near.1.1");
      const sample = terrain.zs.indexOf(70 - origin[2]) * terrain.xs.length + terrain.xs.indexOf(80 - origin[0]);
      return terrain.surfaces.map((it) => it.weights[sample]);
    });
  assert.equal((await cover())[0], 255);
  await page.click("#tool-paint");
  assert.equal((await stroke([80, 0, 70])).paint, MARKUP);
  assert.deepEqual(await cover(), [0, 255]);

  const plantsAfter = async (brush) => {
    if (brush) await page.selectOption("#planting", brush);
    if (brush) await stroke([64, 0, 60]);
    await settled(page);
    return page.evaluate(() => inspector.view.renderer.drawn.plants);
  };
  await page.click("#tool-foliage");
  await page.fill("#radius", "16");
  const [grown, erased] = [await plantsAfter(), await plantsAfter("erase_foliage")];
  assert.ok(erased < grown - 8, `${erased} of ${grown}`);
  assert.ok((await plantsAfter("paint_foliage")) > erased + 4);
  assert.equal(await plantsAfter("regenerate_foliage"), grown);
  await page.fill("#radius", "5");
});

test("a double-click digs once, and the open card follows the dig", async () => {
  await page.click("#tool-inspect");
  await clickAt(page, [74, 0, 90]);
  await says(page, "details", "near.1.1");
  const [before, count] = [await page.innerText("#cell-storage"), (await edits(page)).length];
  await page.click("#tool-dig");
  await clickAt(page, [74, 0, 90], { clickCount: 2 });
  assert.equal((await edits(page)).length, count + 1);
  const { hash } = await (await fetch(`${daemon.url}api/cell?cell=near.1.1`)).json();
  await says(page, "cell-storage", hash.slice(0, 12));
  assert.notEqual(/Cost\s*(.*)/.exec(await page.innerText("#cell-storage"))[1], /Cost\s*(.*)/.exec(before)[1]);
});

test("the card covers no control, and nothing of the map or the world", async () => {
  const [card, stage] = [await page.locator("#details").boundingBox(), await page.locator("#stage").boundingBox()];
  assert.ok(card.x >= stage.x + stage.width && card.y + card.height <= 600 && card.height > 200, JSON.stringify(card));
  await page.keyboard.press("Escape");
});

test("the history has each edit's place and time as text, and undoes and redoes it", async () => {
  const row = page.locator("#edits li").first();
  assert.match(await row.textContent(), /^digUndox 74, z 90inspector/);
  assert.equal(await row.locator("time").getAttribute("datetime"), new Date((await edits(page)).at(-1).time).toJSON());
  assert.ok((await page.textContent("#edits")).includes(`paint ${MARKUP}`) && (await page.locator("img").count()) === 1);
  for (const [button, depth] of [["Undo", 0], ["Redo", 5]]) {
    await row.getByRole("button", { name: button }).click();
    await edits(page);
    assert.ok(Math.abs((await heightAt(74.2, 90.2)) + depth) < 0.3, button);
  }
});

test("Ctrl+Z takes back this page's edits in turn and leaves a teammate's, and Ctrl+Shift+Z restores them", async () => {
  const mate = await game(daemon, { name: "mate", edit_token: TOKEN }, { type: "edit", id: "theirs", op: "raise", center: [20, 0, 20], radius: 4, height: 1 });
  await says(page, "edits", "mate");
  mate.close();
  for (let press = 0; press < 2; press++) await page.keyboard.press("Control+z");
  assert.deepEqual((await states()).slice(-4), ["applied", "undone", "undone", "applied"]);
  await page.keyboard.press("Control+Shift+z");
  assert.deepEqual((await states()).slice(-4), ["applied", "applied", "undone", "applied"]);
  await page.click("#redo");
  assert.ok((await states()).every((it) => it === "applied") && (await page.isDisabled("#redo")));
});

test("after a click on a tool, the arrows fly", async () => {
  await page.click("#tool-path");
  await page.keyboard.down("ArrowRight");
  await until(page, (x) => inspector.view.camera.position[0] > x + 1 || !document.getElementById("tool-path").checked, POSE[0]);
  await page.keyboard.up("ArrowRight");
  assert.ok(await page.isChecked("#tool-path"));
  await until(page, () => !inspector.view.camera.velocity.some(Boolean));
});

test("the camera stays above the ground at any speed, and above the floor of a pit", async () => {
  for (const [x, z, least, most] of [[30, 100, 1.5, 1.5], [74.2, 90.2, -4.9, -4]]) {
    await setPose([x, 3, z, 0, 0]);
    await page.keyboard.down("Shift");
    await page.keyboard.down("q");
    const heights = await page.evaluate(() => Array.from({ length: 12 }, () => (inspector.view.camera.fly(0.1), inspector.view.camera.position[1])));
    for (const key of ["q", "Shift"]) await page.keyboard.up(key);
    assert.ok(Math.min(...heights) > least - 0.01 && heights.at(-1) < most + 0.01, String(heights));
    await page.evaluate(() => (inspector.view.camera.velocity = [0, 0, 0]));
  }
  await setPose(POSE);
});

test("a frozen daemon is not shown as live, an edit is refused aloud, and one that was on its way is not lost", async () => {
  await page.click("#tool-dig");
  const count = (await edits(page)).length;
  await page.evaluate(() => (inspector.link.patience = Infinity));
  await page.waitForSelector("#link.good");
  await page.waitForSelector(".client .badge.good");
  daemon.freeze();
  await clickAt(page, [44, 0, 50]);
  await says(page, "edits", "waiting");
  await page.evaluate(() => (inspector.link.patience = 0));
  await says(page, "link", "No answer");
  assert.ok(await page.locator(".client .badge").isHidden());
  await clickAt(page, [84, 0, 50]);
  await says(page, "notice", "this edit was not made");

  await page.evaluate(() => (inspector.link.patience = Infinity));
  await daemon.stop("SIGKILL");
  await until(page, () => inspector.view.client.number === undefined);
  daemon = await start(new URL(daemon.url).host);
  await says(page, "link", "Live");
  assert.equal((await edits(page)).length, count + 1);
  assert.ok((await heightAt(44.2, 50.2)) < -4 && (await heightAt(84.2, 50.2)) === 0);
});

test("a path is found again after a restart onto a changed world, and can be cleared", async () => {
  await page.click("#tool-path");
  for (const end of [[58, 0, 44], [90, 0, 44]]) await clickAt(page, end);
  await until(page, () => inspector.view.tools.path);
  const { length } = await page.evaluate(() => inspector.view.tools.path);
  await daemon.stop();
  appendFileSync(world.file, '[[prop]]\nmesh = "cottage.glb"\nposition = [74, 0, 44]\nscale = 2\ngrid = "near"\n');
  daemon = await start(new URL(daemon.url).host);
  await until(page, (length) => inspector.view.tools.path?.length > length + 1, length);
  await page.click("#clear-path");
  assert.deepEqual(await page.evaluate(() => [inspector.view.tools.ends, inspector.view.tools.path]), [[], undefined]);
  assert.ok(await page.isHidden("#clear-path"));
});

test("the brushes offer what a changed world file adds", async () => {
  appendFileSync(world.file, '[[foliage]]\nname = "sapling"\nmesh = "pine.glb"\nspacing = 40\nscale = 0.1\n');
  await page.waitForSelector("#species option[value=sapling]", { state: "attached" });
});

test("a reload keeps the view, the camera and the map's place, and this page's edits are still its own", async () => {
  await setPose([20.5, 30, 99, 45, -10]);
  await page.evaluate(() => (inspector.map.place = [70, 60, 40]));
  await until(page, () => location.hash === "#view=world&camera=20.5,30,99,45,-10&map=70,60,40");
  await page.reload();
  await page.waitForSelector("#undo:enabled");
  assert.deepEqual(await page.evaluate(() => inspector.address), { view: "world", camera: [20.5, 30, 99, 45, -10], map: [70, 60, 40] });
  await page.click("#show-map");
  await until(page, () => location.hash.startsWith("#view=map&camera=20.5"));
});

test("a click anywhere in a cell's square opens its card", async () => {
  await page.selectOption("#grid", ":far");
  await clickMap(page, [15, 110]);
  await says(page, "details", "far.0.0");
});

test("the worst case follows the grid that is chosen, and its mark opens what it is made of", async () => {
  const report = JSON.parse(openacre("budget", world.baked, "--json"));
  const worstOf = async (grid) => {
    await page.selectOption("#grid", grid);
    await until(page, () => Boolean(inspector.map.worstCase()));
    await mapSettled(page);
    return page.evaluate(() => ({ ...inspector.map.worstCase(), image: undefined, at: undefined }));
  };
  await page.selectOption("#ground", "worst");
  const [far, all] = [await worstOf(":far"), await worstOf("")];
  assert.ok(all.worst === report.worst_bytes && far.worst < all.worst);
  await clickMap(page, [all.worstAt[0], all.worstAt[2]]);
  await says(page, "details", "Worst case");
  const [text, words] = [await page.textContent("#details"), (value) => page.evaluate(async (value) => (await import("/dom.js")).bytes(value), value)];
  const pine = report.assets.find((it) => it.kind === "MESH" && it.used_by.includes("pine"));
  for (const line of [`near4 cells, ${await words(report.shares.find((it) => it.grid === "near").bytes)}`, "far1 cell", `${pine.used_by.join(", ")} · mesh${await words(pine.bytes)}`]) {
    assert.ok(text.includes(line), `${line} is not in ${text}`);
  }
  await page.selectOption("#grid", ":far");
  await until(page, () => !document.getElementById("details").textContent.includes("pine"));
  assert.ok((await page.textContent("#details")).includes(`Total${await words(far.worst)}`));
  assert.deepEqual(page.faults, []);
});
