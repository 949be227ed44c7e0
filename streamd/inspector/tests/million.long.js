// The page on a million cells, with ten thousand observers.

import assert from "node:assert/strict";
import { test } from "node:test";
import { clickMap, game, launch, mapSettled, open, openacre, serve, settled, until } from "./rig.js";
import { million } from "./worlds.js";

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

test("the map stays smooth on a million cells", async (context) => {
  const world = million();
  assert.equal(JSON.parse(openacre("bake", world.file, "-o", world.baked, "--json")).cells, 2 ** 20);
  const [browser, daemon] = await Promise.all([launch(), serve("streamd", [world.baked])]);
  context.after(() => Promise.all([browser.close(), daemon.stop()]));
  const spread = (number, step) => ((number * step) % 1) * 65_536;
  const crowd = Array.from({ length: 10_000 }, (_, at) => ({ type: "observer", id: `p${at}`, position: [spread(at, 0.7548777), 0, spread(at, 0.5698403)] }));
  const server = await game(daemon, { name: "server" }, ...crowd);

  const opened = Date.now();
  const page = await open(browser, daemon.url, { width: 1440, height: 900 });
  await mapSettled(page);
  context.diagnostic(`${server.active.size} cells held; the whole map had come after ${Date.now() - opened} ms`);
  for (const zoom of [1, 4, 16, 64]) {
    await page.evaluate((zoom) => (inspector.map.fit(), (inspector.map.scale *= zoom)), zoom);
    await mapSettled(page);
    const { frames, answers, listed } = await page.evaluate(async () => {
      const [{ map }, frames, answers] = [inspector, [], []];
      for (let step = 0; step < 30; step++) {
        const start = performance.now();
        map.centre[0] += 3 / map.scale;
        map.draw();
        // Reading a pixel makes the browser do the drawing that it has put off.
        document.getElementById("map").getContext("2d").getImageData(0, 0, 1, 1);
        frames.push(performance.now() - start);
      }
      for (let step = 0; step < 5; step++) {
        const start = performance.now();
        await (await fetch(`api/state?area=${map.area()}`)).json();
        answers.push(performance.now() - start);
      }
      return { frames, answers, listed: map.state.cells.length / 8 };
    });
    context.diagnostic(`zoom ${zoom}: ${listed} marks, a frame ${median(frames).toFixed(1)} ms, a state ${median(answers).toFixed(0)} ms`);
    assert.ok(listed > 0 && listed <= 16_384 && median(frames) < 100);
  }
  await clickMap(page, [32_800, 32_800]);
  await until(page, () => document.getElementById("cell-id").innerText === "near.512.512");
  await page.click("#show-world");
  await settled(page);
  assert.ok(await page.evaluate(() => inspector.view.client.active.size > 50));
  assert.deepEqual(page.faults, []);
});
