// With no argument, writes the pictures in docs/inspector. Given a folder, writes there both views at two window
// sizes, of the demo and, with OPENACRE_DATA, of real terrain.

import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { ROOT, clickAt, clickMap, edits, game, groundAt, launch, mapSettled, open, pixelOf, serve, settled, until } from "./rig.js";
import { DATA, SRTM, mountains } from "./worlds.js";

const [LARGE, SMALL] = [{ width: 1440, height: 810 }, { width: 800, height: 1000 }];
const folder = resolve(ROOT, process.argv[2] ?? "docs/inspector");
const browser = await launch();

async function shoot(page, name) {
  const path = join(folder, `${name}.png`);
  if (await page.isVisible("#scene")) await settled(page);
  await mapSettled(page);
  await page.screenshot({ path });
  if (page.faults.length) throw new Error(page.faults.join("\n"));
  try {
    execFileSync("pngquant", ["--force", "--strip", "--speed=1", "--output", path, path]);
  } catch {
    console.warn("install pngquant for pictures a quarter of the size");
  }
  console.log(path);
}

async function survey(name, url, point) {
  const page = await open(browser, url, LARGE);
  await page.click("#show-world");
  for (const [size, viewport] of Object.entries({ large: LARGE, small: SMALL })) {
    await page.setViewportSize(viewport);
    await page.click("#show-world");
    await shoot(page, `${name}-world-${size}`);
    await page.click("#show-map");
    await page.click("#zoom-fit");
    await clickMap(page, point);
    await shoot(page, `${name}-map-${size}`);
    await page.keyboard.press("Escape");
  }
  await page.close();
}

async function illustrate(url) {
  const page = await open(browser, `${url}#view=world`, LARGE);
  await settled(page);
  /** Points on the ground, by their x and z from where the camera starts. */
  const { position: home } = await (await fetch(`${url}api/start`)).json();
  const ground = (x, z) => groundAt(page, home[0] + x, home[2] + z);
  const setEnds = (...ends) => page.evaluate((ends) => inspector.view.tools.setEnds(ends), ends);
  await page.check("#tool-path");
  await setEnds(await ground(-72, -128), await ground(-10, -330));
  // Gives the plots something to show.
  await until(page, () => inspector.map.state.history.length > 40);
  await shoot(page, "world");

  await page.check("#tool-dig");
  const [pit, before] = [await ground(-50, -140), await page.evaluate(() => inspector.world.hash)];
  await page.evaluate((pit) => inspector.view.camera.place([pit[0] + 14, pit[1] + 22, pit[2] + 40], -16, -19), pit);
  await page.fill("#radius", "7");
  await clickAt(page, pit);
  await until(page, (before) => inspector.world.hash !== before, before);
  await setEnds(await ground(-68, -135), await ground(-30, -147));
  await page.check("#shows-navmesh");
  await shoot(page, "navmesh");

  await page.uncheck("#shows-navmesh");
  await page.click("#clear-path");
  const drag = async (tool, ...points) => {
    await page.click(`#tool-${tool}`);
    for (const [place, point] of points.entries()) {
      await page.mouse.move(...(await pixelOf(page, await ground(...point))));
      if (place === 0) await page.mouse.down();
    }
  };
  for (const tool of ["sculpt", "paint"]) {
    await drag(tool, [-80, -150], [-66, -162], [-44, -166]);
    await page.mouse.up();
    await edits(page);
  }
  await drag("sculpt", [-76, -142], [-68, -136], [-62, -128]);
  await shoot(page, "editing");
  await page.keyboard.press("Escape");
  await page.mouse.up();

  await page.click("#show-map");
  await clickMap(page, [home[0] - 50, home[2] - 230]);
  await shoot(page, "map");
  await page.keyboard.press("Escape");
  await page.click("#zoom-fit");
  await page.selectOption("#ground", "worst");
  await page.selectOption("#grid", "");
  await until(page, () => inspector.map.worstCase());
  await mapSettled(page);
  await clickMap(page, await page.evaluate(() => inspector.map.worstCase().worstAt.toSpliced(1, 1)));
  await page.waitForSelector("#details");
  await shoot(page, "worst-case");
}

mkdirSync(folder, { recursive: true });
const demo = await serve("openacre", ["demo", "--serve"]);
await (process.argv[2] ? survey("demo", demo.url, [1000, 2400]) : illustrate(demo.url));
await demo.stop();
if (process.argv[2] && DATA) {
  const [world, [x, z]] = [mountains(), SRTM.windmill];
  const daemon = await serve("openacre", ["serve", world.file, "-o", world.baked]);
  await game(daemon, { name: "glider", resident_bytes: 4 << 20 }, { type: "observer", id: "g", position: [25_000, 0, 40_000] });
  await survey("terrain", `${daemon.url}#camera=${x - 2500},2100,${z + 4500},10,-9`, [x, z]);
  await daemon.stop();
}
await browser.close();
