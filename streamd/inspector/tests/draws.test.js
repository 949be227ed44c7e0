// The world view draws the Rust client's draw list.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { changeOfFrame, groundAt, launch, open, openacre, serve, settled, until } from "./rig.js";
import { valley } from "./worlds.js";

const EYE = [256, 60, 330];
let browser, world, daemon, page;

before(async () => {
  world = valley();
  [browser, daemon] = await Promise.all([launch(), serve("openacre", ["serve", world.file, "-o", world.baked, "--allow-edits"])]);
  page = await open(browser, `${daemon.url}#view=world&camera=${EYE},0,-20`, { width: 640, height: 480 });
  await page.uncheck("#shows-shadows");
  await settled(page);
});

after(() => Promise.all([browser?.close(), daemon?.stop()]));

/** What one frame hands to WebGL, grass aside: the ground's triangles, and each instance as the GPU's buffer has it. */
const frame = () =>
  page.evaluate(() => {
    const { gl, draws } = inspector.view;
    const found = { ground: 0, instances: [] };
    gl.drawElements = (_, corners) => (found.ground += corners / 3);
    gl.drawElementsInstanced = (_, corners, _type, _first, count) => {
      const [offset, numbers] = [gl.getVertexAttribOffset(5, gl.VERTEX_ATTRIB_ARRAY_POINTER), new Float32Array(13 * count)];
      const { kind } = draws.list.draws.find((it) => it.offset === offset).model;
      gl.getBufferSubData(gl.ARRAY_BUFFER, offset, numbers);
      for (let at = 0; kind !== "grass" && at < numbers.length; at += 13) {
        const place = draws.list.eye.map((from, axis) => from + numbers[at + 4 * axis + 3]);
        found.instances.push({ key: `${offset} ${at}`, kind, place, triangles: corners / 3, weight: numbers[at + 12] });
      }
    };
    inspector.view.draw();
    delete gl.drawElements;
    delete gl.drawElementsInstanced;
    // Each part of a mesh is a call.
    const whole = [...Map.groupBy(found.instances, (it) => it.key).values()];
    return { ...found, instances: whole.map((parts) => ({ ...parts[0], triangles: parts.reduce((sum, it) => sum + it.triangles, 0) })) };
  });

const turn = async (across) => {
  await page.evaluate((across) => inspector.view.camera.turn(across, 0), across);
  await settled(page);
};

test("the list is culled, which changes no pixel, and a turn then needs only one more", async () => {
  const culled = await frame();
  await changeOfFrame(page);
  for (const across of [1, -1]) await turn(across);
  const allRound = await frame();
  assert.ok(culled.instances.length < 0.8 * allRound.instances.length && culled.ground < allRound.ground);
  assert.ok((await changeOfFrame(page)) < 0.001);

  const lists = await page.evaluate(() => inspector.view.draws.lists);
  for (const across of [1900, -1900]) await turn(across);
  assert.equal(await page.evaluate(() => inspector.view.draws.lists), lists);
});

test("each prop, plant and piece of ground has the LOD that a Rust client draws from there", async () => {
  assert.deepEqual(await page.evaluate(() => inspector.view.camera.position), EYE);
  const file = join(world.folder, "seen.glb");
  openacre("export", world.baked, `--eye=${EYE}`, "-o", file);
  const bytes = readFileSync(file);
  const binary = 28 + bytes.readUInt32LE(12);
  const { nodes, meshes, accessors, bufferViews } = JSON.parse(bytes.subarray(20, binary - 8));
  const points = ({ bufferView, byteOffset = 0, count }) => {
    const start = binary + (bufferViews[bufferView].byteOffset ?? 0) + byteOffset;
    return Array.from({ length: count }, (_, at) => [0, 4, 8].map((axis) => bytes.readFloatLE(start + 12 * at + axis)));
  };
  const exported = nodes.flatMap(({ name, mesh, translation = [0, 0, 0], extensions }) => {
    const triangles = meshes[mesh].primitives.reduce((sum, it) => sum + accessors[it.indices].count / 3, 0);
    const places = extensions ? points(accessors[extensions.EXT_mesh_gpu_instancing.attributes.TRANSLATION]) : [translation];
    return places.map((place) => ({ name, place, triangles }));
  });
  const { ground, instances } = await frame();
  const lods = [...new Set(instances.map((it) => it.triangles))];
  assert.ok(instances.length > 300 && lods.length > 3, `${instances.length} instances, of ${lods} triangles`);
  for (const { place, triangles } of instances) {
    const twin = exported.findIndex((it) => it.triangles === triangles && it.place.every((at, axis) => Math.abs(at - place[axis]) < 0.01));
    assert.ok(twin >= 0, `none of ${triangles} triangles at ${place}`);
    exported.splice(twin, 1);
  }
  assert.deepEqual(exported, [{ name: "terrain", place: [0, 0, 0], triangles: ground }]);
});

test("an instance keeps its LOD over a small step back, and fades from one to the next", async () => {
  const moveTo = async (y) => {
    // With a turn, so that the list has all that is round it.
    await page.evaluate((place) => (inspector.view.camera.place(place, 0, -20), inspector.view.camera.turn(1, 0)), EYE.with(1, y));
    await settled(page);
    return (await frame()).instances.reduce((sum, it) => sum + it.triangles, 0);
  };
  await moveTo(400);
  const high = await moveTo(260);
  await page.emulateMedia({ reducedMotion: "no-preference" });
  await page.evaluate(() => {
    const { gl } = inspector.view;
    globalThis.weights = [];
    gl.bufferData = (target, data, usage) => {
      if (usage === gl.DYNAMIC_DRAW) globalThis.weights.push(...new Float32Array(data.slice().buffer).filter((it, at) => at % 13 === 12 && it !== 1));
      WebGL2RenderingContext.prototype.bufferData.call(gl, target, data, usage);
    };
  });
  const low = await moveTo(245);
  await page.emulateMedia({ reducedMotion: "reduce" });
  const weights = await page.evaluate(() => globalThis.weights);
  assert.ok(weights.some((it) => it > 0) && weights.some((it) => it < 0), `the weights were ${weights}`);
  assert.ok((await frame()).instances.every((it) => it.weight === 1));
  assert.ok(low > high, `${low} and ${high}`);
  assert.equal(await moveTo(260), low);
});

test("no frame has a gap in the ground across edits and swaps, and the GPU lets go of what is left", async () => {
  await page.evaluate(([x, y, z]) => {
    const { renderer, camera } = inspector.view;
    const draw = renderer.draw.bind(renderer);
    globalThis.gaps = [];
    renderer.draw = (scene) => {
      const over = scene.list.ground.filter(({ cell: { min, max } }) => min[0] < 270 && max[0] > 270 && min[2] < 270 && max[2] > 270);
      if (over.length !== 1) globalThis.gaps.push(over.map((it) => it.cell.id));
      draw(scene);
    };
    camera.place([x, y, z], 0, -20);
  }, EYE);
  await settled(page);
  const pit = await groundAt(page, 270, 280);
  for (let dig = 0; dig < 6; dig++) {
    const before = await page.evaluate(() => inspector.world.hash);
    await page.evaluate((center) => inspector.view.client.send({ type: "edit", id: String(center), op: "subtract", shape: { sphere: { center, radius: 2 } } }), pit.with(0, 262 + 3 * dig));
    if (dig % 3 === 2) await until(page, (before) => inspector.world.hash !== before, before);
  }
  for (const place of [[500, 200, 560], EYE]) {
    await page.evaluate((place) => inspector.view.camera.place(place, -20, -20), place);
    await settled(page);
  }
  const { gaps, strays, kept, held } = await page.evaluate(() => {
    const { client, draws, renderer } = inspector.view;
    const strays = draws.list.ground.filter((it) => !client.active.has(it.cell)).length;
    return { gaps: globalThis.gaps, strays, kept: renderer.resources.size, held: 2 * client.active.size + client.assets.size };
  });
  assert.deepEqual([gaps, strays], [[], 0]);
  assert.ok(kept <= held, `${kept} of ${held}`);
});

test("a cell that the daemon can no longer read still has its ground", async () => {
  const shown = await page.evaluate(async () => {
    const { client, draws } = inspector.view;
    const outdated = { ...draws.list.ground[0].cell, id: "near.0.0.h9", hash: "0".repeat(32) };
    client.active.add(outdated);
    draws.invalidate();
    while (!inspector.view.isSettled) await new Promise(requestAnimationFrame);
    const found = draws.list.ground.filter((it) => it.cell === outdated && it.indices === outdated.terrain.indices);
    client.active.delete(outdated);
    draws.invalidate();
    return found.length;
  });
  assert.equal(shown, 1);
});

test("a data layer changes what is drawn, the navmesh and the path", async () => {
  await page.check("#shows-navmesh");
  await page.evaluate((ends) => inspector.view.tools.setEnds(ends), [await groundAt(page, 246, 304), await groundAt(page, 266, 304)]);
  const look = async () => {
    await settled(page);
    const isWalkable = await page.evaluate(() =>
      inspector.view.draws.list.tiles.some(({ origin, corners, faceCorners }) =>
        Array.from({ length: faceCorners / 3 }, (_, face) => [0, 4, 8].map((at) => [corners[12 * face + at] + origin[0] - 256.7, corners[12 * face + at + 2] + origin[2] - 304.1]))
          .some((points) => Math.abs(points.reduce((sum, [x, z], at) => sum + Math.sign(x * points[(at + 1) % 3][1] - z * points[(at + 1) % 3][0]), 0)) === 3),
      ),
    );
    const hasWall = (await frame()).instances.some(({ place, triangles }) => triangles === 12 && Math.hypot(place[0] - 256, place[2] - 304) < 0.1);
    return { isWalkable, hasWall };
  };
  const { length } = await page.evaluate(() => inspector.view.tools.path);
  assert.deepEqual(await look(), { isWalkable: true, hasWall: false });
  await page.click("#layers summary");
  await page.getByLabel("siege", { exact: true }).check();
  await until(page, (length) => inspector.view.tools.path.length > length + 4, length);
  assert.deepEqual(await look(), { isWalkable: false, hasWall: true });
  await page.getByLabel("siege", { exact: true }).uncheck();
  await until(page, (length) => inspector.view.tools.path.length === length, length);
  assert.deepEqual(await look(), { isWalkable: true, hasWall: false });
  assert.deepEqual(page.faults, []);
});
