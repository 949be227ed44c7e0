// Streams real elevation data from a real daemon, and checks what the browser received against the source files.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { launch, open, openacre, serve, settled } from "./rig.js";
import { DATA, SRTM, mountains } from "./worlds.js";

test("the browser receives an SRTM tile's heights and a real model", { skip: !DATA && "needs OPENACRE_DATA" }, async (context) => {
  const world = mountains();
  openacre("bake", world.file, "-o", world.baked);
  const [browser, daemon] = await Promise.all([launch(), serve("streamd", [world.baked])]);
  context.after(() => Promise.all([browser.close(), daemon.stop()]));
  const [x, z] = SRTM.windmill;
  const page = await open(browser, `${daemon.url}#view=world&camera=${x},2000,${z + 600},0,-20`, { width: 640, height: 480 });
  await page.uncheck("#shows-shadows");
  await settled(page);

  const cells = await page.evaluate(() =>
    [...inspector.view.client.active]
      .filter((cell) => cell.terrain)
      .map(({ id, level, origin, terrain: { positions, indices } }) => {
        let area = 0;
        for (let at = 0; at < indices.length; at += 3) {
          const [a, b, c] = [0, 1, 2].map((corner) => 3 * indices[at + corner]);
          const turn = (p, q) => (positions[p + 2] - positions[a + 2]) * (positions[q] - positions[a]);
          area += (turn(b, c) - turn(c, b)) / 2;
        }
        return { id, level, area, points: Array.from(positions, (value, at) => value + origin[at % 3]).join() };
      }),
  );
  const heights = readFileSync(SRTM.file);
  let [checked, highest] = [0, 0];
  for (const { id, level, area, points: text } of cells) {
    const [points, box] = [text.split(",").map(Number), [Infinity, Infinity, 0, 0]];
    for (let at = 0; at < points.length; at += 3) {
      const [column, row] = [points[at] / SRTM.spacing[0], points[at + 2] / SRTM.spacing[1]];
      [box[0], box[1], box[2], box[3]] = [Math.min(box[0], column), Math.min(box[1], row), Math.max(box[2], column), Math.max(box[3], row)];
      if (level > 0) continue;
      const stored = heights.readInt16BE(2 * (Math.round(row) * SRTM.samples + Math.round(column)));
      assert.ok(Math.abs(column - Math.round(column)) + Math.abs(row - Math.round(row)) < 1e-4, id);
      assert.ok(stored === -32768 || Math.abs(points[at + 1] - stored) < 0.002, `${id}: ${points[at + 1]} is not ${stored}`);
      [checked, highest] = [checked + 1, Math.max(highest, points[at + 1])];
    }
    // The triangles face up, and cover the patch once.
    assert.ok(Math.abs(area / ((box[2] - box[0]) * (box[3] - box[1]) * SRTM.spacing[0] * SRTM.spacing[1]) - 1) < 1e-4, id);
  }
  assert.ok(checked > 20_000 && highest > 1900, "Mount Washington is in range");
  assert.deepEqual([...new Set(cells.map((it) => it.level))].sort(), [0, 1, 2, 3]);

  await page.evaluate(async ([x, z]) => {
    const { client, camera } = inspector.view;
    camera.place([x, (await import("/view/picking.js")).groundUnder(client, [x, 0, z]) + 2, z], 0, -20);
  }, [x, z]);
  await settled(page);
  const windmill = await page.evaluate(() => {
    const { client: { assets }, draws } = inspector.view;
    const [{ asset, model }] = draws.list.draws;
    return { triangles: asset.mesh.indices.length / 3, mips: assets.get(model.materials[0].texture.image).mips.map((it) => it.width) };
  });
  const folder = join(DATA, "meshes/kaykit");
  const { meshes, accessors } = JSON.parse(readFileSync(join(folder, "building_windmill_blue.gltf"), "utf8"));
  assert.equal(windmill.triangles, meshes.flatMap((it) => it.primitives).reduce((sum, it) => sum + accessors[it.indices].count / 3, 0));
  assert.deepEqual(windmill.mips.slice(-8), [128, 64, 32, 16, 8, 4, 2, 1]);
  assert.deepEqual(page.faults, []);
  context.diagnostic(`${checked} vertices of ${cells.length} cells`);
});
