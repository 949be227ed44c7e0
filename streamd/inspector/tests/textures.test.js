// The world view draws with the mips that have come.

import assert from "node:assert/strict";
import { test } from "node:test";
import { launch, open, openacre, serve, settled } from "./rig.js";
import { stripes } from "./worlds.js";

test("a texture gains its larger mips as the camera nears, and loses them as it leaves", async (context) => {
  const world = stripes();
  openacre("bake", world.file, "-o", world.baked);
  const [browser, daemon] = await Promise.all([launch(), serve("streamd", [world.baked])]);
  context.after(() => Promise.all([browser.close(), daemon.stop()]));
  const page = await open(browser, `${daemon.url}#view=world&camera=4,4,200,0,0`);

  /** The width of the largest mip, and the range of red along the middle of the picture. */
  async function seenFrom(distance) {
    await page.evaluate((distance) => inspector.view.camera.place([4, 4, distance], 0, 0), distance);
    await settled(page);
    return page.evaluate(() => {
      const [{ gl, client }, row] = [inspector.view, new Uint8Array(4 * 64)];
      inspector.view.draw(0);
      gl.readPixels(gl.drawingBufferWidth / 2 - 32, gl.drawingBufferHeight / 2, 64, 1, gl.RGBA, gl.UNSIGNED_BYTE, row);
      const reds = row.filter((_, at) => at % 4 === 0);
      const { mips } = [...client.assets.values()].find((it) => it.mips);
      return { width: mips[0].width, contrast: Math.max(...reds) - Math.min(...reds) };
    });
  }

  assert.equal((await seenFrom(200)).width, 128);
  const near = await seenFrom(1);
  assert.ok(near.width === 512 && near.contrast > 60, JSON.stringify(near));
  assert.equal((await seenFrom(200)).width, 128);
  assert.deepEqual(page.faults, []);
});
