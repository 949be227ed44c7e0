// Reads plants, and sows grass from its masks. docs/sections.md gives the bytes.
//
// Both give `rows`: for each plant, the three rows of its transform from the cell's origin.

import { Record, columns, floats, records, words } from "./container.js";
import { BOX, model } from "./sections.js";

/** @typedef {import("./sections.js").Tables} Tables */
/** @typedef {ReturnType<typeof readAppearance>} Appearance */
/** @typedef {ReturnType<typeof readGrass>[number]} Grass */

/** @param {Record} record @param {Uint8Array[]} pools @param {Tables} tables */
function readAppearance(record, [lods, entries, text], tables) {
  const stem = Math.max(record.f32(32), 0.01);
  return {
    name: record.text(0, text),
    stem,
    size: Math.hypot(...[0, 4, 8].map((at) => record.f32(28 + at) - record.f32(16 + at))),
    fade: record.f32(40),
    cull: record.f32(44),
    lods: record.span(8, records(lods, 48)).map((lod) => {
      const isEngines = lod.u32(20) > 0;
      return {
        distance: lod.f32(44),
        model: model({
          mesh: isEngines ? BOX : lod.hash(0),
          offset: isEngines ? [-0.5, 0, -0.5] : lod.floats(32, 3),
          isMirrored: false,
          stem,
        }, lod.span(24, words(entries)), tables),
      };
    }),
  };
}

/** @param {number[]} position @param {number[]} rotation @param {number[]} scale */
function compose([px, py, pz], [x, y, z, w], [sx, sy, sz]) {
  return [
    (1 - 2 * (y * y + z * z)) * sx, 2 * (x * y - z * w) * sy, 2 * (x * z + y * w) * sz, px,
    2 * (x * y + z * w) * sx, (1 - 2 * (x * x + z * z)) * sy, 2 * (y * z - x * w) * sz, py,
    2 * (x * z - y * w) * sx, 2 * (y * z + x * w) * sy, (1 - 2 * (x * x + y * y)) * sz, pz,
  ];
}

/** @param {number} bits */
function unpackRotation(bits) {
  const small = [20, 10, 0].map((shift) => (((bits >>> shift) & 1023) - 511) / 511 / Math.SQRT2);
  const parts = [Math.sqrt(Math.max(0, 1 - Math.hypot(...small) ** 2)), ...small];
  return [0, 1, 2, 3].map((at) => parts[(at + 4 - (bits >>> 30)) % 4]);
}

/** @param {Uint8Array} bytes @param {Tables} tables */
export function readFoliage(bytes, tables) {
  const [batches, nodeBytes, plantBytes, widthBytes, ...pools] = columns(bytes, "FOLI");
  const [boxes, plants, widths] = [floats(nodeBytes), new Record(plantBytes), new Record(widthBytes)];
  return records(batches, 80).map((batch) => {
    const [firstNode, nodes, firstPlant, count, firstWidth, widthCount] = [48, 52, 56, 60, 64, 68].map((at) => batch.u32(at));
    const rows = new Float32Array(12 * count);
    /** @param {number} node @param {number} start @param {number} end */
    const visit = (node, start, end) => {
      if (2 * node + 1 < nodes) {
        const middle = start + ((end - start) >> 1);
        visit(2 * node + 1, start, middle);
        visit(2 * node + 2, middle, end);
        return;
      }
      const box = boxes.subarray(6 * (firstNode + node));
      for (let place = start; place < end; place++) {
        const [at, wide] = [20 * (firstPlant + place), 4 * (firstWidth + place)];
        const position = [0, 1, 2].map((axis) => box[axis] + ((box[axis + 3] - box[axis]) * plants.u16(at + 12 + 2 * axis)) / 65535);
        const tall = plants.f16(at + 18);
        const scale = widthCount ? [widths.f16(wide), tall, widths.f16(wide + 2)] : [tall, tall, tall];
        rows.set(compose(position, unpackRotation(plants.u32(at + 8)), scale), 12 * place);
      }
    };
    visit(0, 0, count);
    return { look: readAppearance(batch, pools, tables), rows };
  });
}

/** @param {Uint8Array} bytes @param {Tables} tables */
export function readGrass(bytes, tables) {
  const [layers, masks, ...pools] = columns(bytes, "GRAS");
  return records(layers, 124).map((layer) => ({
    look: readAppearance(layer, pools, tables),
    salt: layer.u32(48),
    spacing: layer.f32(56),
    scale: layer.floats(60, 2),
    sink: layer.f32(88),
    area: layer.floats(92, 4),
    size: [layer.u32(108), layer.u32(112)],
    mask: layer.span(116, masks),
    /** @type {Map<string, Float32Array>} The patches that were last near the camera. */
    sown: new Map(),
  }));
}

/** From 0 to 1. @param {number} seed */
export function chance(seed) {
  const mixed = Math.imul(seed ^ (seed >>> 16), 0x21f0aaad);
  const again = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
  return ((again ^ (again >>> 15)) >>> 0) / 2 ** 32;
}

/** Tufts along a patch's side. */
export const PATCH = 32;

/**
 * One patch of a jittered lattice, thinned by the mask.
 * @param {Grass} grass @param {import("./terrain.js").Terrain} terrain @param {number} column @param {number} row
 */
export function sow({ salt, spacing, scale, sink, area, size, mask }, terrain, column, row) {
  const rows = [];
  for (let place = 0; place < PATCH * PATCH; place++) {
    const steps = [column * PATCH + (place % PATCH), row * PATCH + Math.floor(place / PATCH)];
    const seed = salt + Math.imul(steps[0], 0x9e3779b1) + Math.imul(steps[1], 0x85ebca6b);
    const [x, z] = steps.map((step, axis) => area[axis] + (step + chance(seed + axis)) * spacing);
    if (x > area[2] || z > area[3]) continue;
    const [across, down] = [x, z].map((at, axis) => Math.round(((at - area[axis]) / (area[axis + 2] - area[axis])) * (size[axis] - 1)));
    const y = chance(seed + 2) * 255 < mask[down * size[0] + across] ? terrain.heightAt(x, z) : undefined;
    if (y === undefined) continue;
    const [turn, tall] = [Math.PI * chance(seed + 3), scale[0] + (scale[1] - scale[0]) * chance(seed + 4)];
    rows.push(...compose([x, y - sink, z], [0, Math.sin(turn), 0, Math.cos(turn)], [tall, tall, tall]));
  }
  return Float32Array.from(rows);
}
