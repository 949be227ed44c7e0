// Gathers the props and plants of all active cells by model and LOD, so that each is one draw. It chooses
// LODs as the Rust client's `DrawList` does.

import { PATCH, chance, sow } from "../stream/plants.js";
import { QUAD } from "../stream/sections.js";
import { distance, distanceToBox, minus, plus, times } from "./math.js";

/** @typedef {import("./math.js").Vector} Vector */
/** @typedef {import("../stream/client.js").Cell} Cell */
/** @typedef {import("../stream/sections.js").Model} Model */

/** Past these, further cells show no plants, and grass stops. */
const [MOST_PLANTS, MOST_PATCHES_AWAY] = [300_000, 6];

/** The width of a pixel at a distance of 1, on a screen 1,080 high at 60 degrees. */
const PIXEL_ANGLE = 0.001069;

/**
 * From coarse to fine, each with the distance from which it is within a pixel of full detail at a scale of 1.
 * @param {Model} model @param {import("../stream/client.js").Client["assets"]} assets
 */
function lodsOf(model, assets) {
  const meshes = [model.mesh, ...(assets.get(model.mesh)?.lods ?? [])].map((mesh) => ({ mesh, error: assets.get(mesh)?.mesh?.error ?? 0 }));
  const limit = model.impostor?.error ?? Infinity;
  const lods = [...(model.impostor ? [{ mesh: QUAD, error: limit }] : []), ...meshes.filter((it) => it.error < limit)];
  return lods.map(({ mesh, error }) => ({ from: error / PIXEL_ANGLE, model: { ...model, mesh, key: `${mesh} ${model.key}` } }));
}

/** The length of a transform's longest axis. @param {ArrayLike<number>} rows @param {number} at */
function scaleOf(rows, at) {
  let most = 0;
  for (let axis = at; axis < at + 3; axis++) most = Math.max(most, rows[axis] ** 2 + rows[axis + 4] ** 2 + rows[axis + 8] ** 2);
  return Math.sqrt(most);
}

export class Group {
  /** The three rows of each transform, from the anchor. */
  rows = new Float32Array(12);
  count = 0;
  /** Round the cells that it comes from. */
  min = [Infinity, Infinity, Infinity];
  max = [-Infinity, -Infinity, -Infinity];

  /** @param {Model} model @param {number} level @param {boolean} isGrass */
  constructor(model, level, isGrass) {
    this.model = model;
    this.level = level;
    this.isGrass = isGrass;
  }

  /** @param {ArrayLike<number>} rows @param {number} start @param {Vector} shift */
  add(rows, start, shift) {
    const at = 12 * this.count++;
    if (at === this.rows.length) {
      const grown = new Float32Array(2 * at);
      grown.set(this.rows);
      this.rows = grown;
    }
    for (let place = 0; place < 12; place++) this.rows[at + place] = rows[start + place];
    for (let axis = 0; axis < 3; axis++) this.rows[at + 4 * axis + 3] += shift[axis];
  }
}

/** The patches of one cell's grass that are in sight. @param {import("../stream/plants.js").Grass} grass @param {Cell} cell @param {Vector} eye From the cell's origin. @param {number} reach */
function patchesNear(grass, { terrain }, eye, reach) {
  const [side, { area }, before] = [PATCH * grass.spacing, grass, grass.sown];
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => [
    Math.floor(Math.max(eye[2 * axis] - reach - area[axis], 0) / side),
    (Math.min(eye[2 * axis] + reach, area[axis + 2]) - area[axis]) / side,
  ]);
  grass.sown = new Map();
  for (let row = top; terrain && row < bottom; row++) {
    for (let column = left; column < right; column++) {
      grass.sown.set(`${column} ${row}`, before.get(`${column} ${row}`) ?? sow(grass, terrain, column, row));
    }
  }
  return grass.sown.values();
}

/** @param {import("../stream/client.js").Client} client @param {Vector} camera @param {Vector} anchor @param {boolean} hasFoliage */
export function gather({ active, assets }, camera, anchor, hasFoliage) {
  /** @type {Map<string, Group>} */
  const groups = new Map();
  let plants = 0;
  const ranked = Array.from(active, (cell) => ({ cell, away: distanceToBox(camera, cell) })).sort((a, b) => a.away - b.away);
  for (const { cell, away } of ranked) {
    const [shift, eye] = [minus(cell.origin, anchor), minus(camera, cell.origin)];
    /** @param {Model} model @param {boolean} isGrass */
    const groupOf = (model, isGrass) => {
      const key = `${cell.level} ${isGrass} ${model.key}`;
      const group = groups.get(key) ?? new Group(model, cell.level, isGrass);
      group.min = group.min.map((at, axis) => Math.min(at, cell.min[axis]));
      group.max = plus(cell.max, [0, model.stem, 0]).map((at, axis) => Math.max(at, group.max[axis]));
      groups.set(key, group);
      return group;
    };
    /** @type {Map<string, {from: number, model: Model, group?: Group}[]>} */
    const chains = new Map();
    /** @param {Model} model @param {number} far In the model's own units. */
    const groupAt = (model, far, isGrass = false) => {
      const chain = chains.get(model.key) ?? lodsOf(model, assets).map((it) => ({ ...it, group: undefined }));
      chains.set(model.key, chain);
      const lod = chain.find((it) => it.from <= far) ?? chain[chain.length - 1];
      return lod.group?.isGrass === isGrass ? lod.group : (lod.group = groupOf(lod.model, isGrass));
    };
    /** @param {import("../stream/plants.js").Appearance} look @param {Float32Array} rows @param {number} cull @param {boolean} isGrass */
    const plant = ({ lods, fade, size }, rows, cull, isGrass) => {
      const full = isGrass ? cull / 3 : fade;
      for (let at = 0; at < rows.length; at += 12) {
        const far = Math.sqrt((rows[at + 3] - eye[0]) ** 2 + (rows[at + 7] - eye[1]) ** 2 + (rows[at + 11] - eye[2]) ** 2);
        if (far > full + (cull - full) * chance(at)) continue;
        let lod = lods.length - 1;
        while (lod > 0 && lods[lod].distance > far) lod--;
        groupAt(lods[lod].model, far / scaleOf(rows, at) - size / 2, isGrass).add(rows, at, shift);
        plants++;
      }
    };
    for (const { model, rows, min, max, groupSize } of cell.props) {
      const [far, size] = [distance(times(plus(min, max), 0.5), eye), distance(min, max)];
      if (far * PIXEL_ANGLE < Math.max(size, groupSize)) groupAt(model, (far - size / 2) / scaleOf(rows, 0)).add(rows, 0, shift);
    }
    if (!hasFoliage || plants > MOST_PLANTS) continue;
    for (const { look, rows } of cell.foliage) if (away < look.cull) plant(look, rows, look.cull, false);
    for (const grass of cell.grass) {
      const reach = Math.min(grass.look.cull, MOST_PATCHES_AWAY * PATCH * grass.spacing);
      if (away >= reach) grass.sown.clear();
      else for (const rows of patchesNear(grass, cell, eye, reach)) plant(grass.look, rows, reach, true);
    }
  }
  return [...groups.values()].filter((group) => group.count > 0);
}
