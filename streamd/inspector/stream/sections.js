// Reads materials and meshes, and where props stand. docs/sections.md gives the bytes.

import { columns, floats, records, words } from "./container.js";

/** @typedef {ReturnType<typeof readMaterials>[number]} Material */
/** @typedef {ReturnType<typeof readMesh>} Mesh */

/** What stands for an engine's asset that has no stand-in: a cube from 0 to 1. */
export const BOX = { mesh: boxMesh([0, 0, 0], [1, 1, 1]) };
/** What an impostor is drawn on: a square from -1 to 1. */
export const QUAD = { mesh: quadMesh() };

/** @param {Uint8Array} bytes */
export function readMaterials(bytes) {
  const [materials, textures] = columns(bytes, "MATS");
  const all = records(textures, 48);
  return records(materials, 80).map((record) => {
    /** @param {number} role */
    const texture = (role) => {
      const found = record.span(16, all).find((it) => it.bytes[16] === role);
      return found && {
        image: found.hash(0),
        isColor: role !== 2,
        wrap: [found.bytes[17], found.bytes[18]],
        isNearest: found.bytes[19] === 0,
        set: found.u32(24),
        transform: found.floats(28, 5),
      };
    };
    return {
      color: record.floats(24, 4),
      emission: record.floats(40, 3),
      roughness: record.f32(56),
      cutoff: record.u32(72) === 1 ? record.f32(60) : 0,
      isBlended: record.u32(72) === 2,
      isDoubleSided: (record.u32(76) & 1) !== 0,
      isUnlit: (record.u32(76) & 2) !== 0,
      texture: texture(0),
      normals: texture(2),
      glow: texture(4),
    };
  });
}

/** For picking. A prop with no `mesh` fills its bounds. @param {Uint8Array} bytes */
export function readProps(bytes) {
  const [props, , text] = columns(bytes, "PROP");
  return records(props, 128).map((record) => {
    const transform = record.floats(0, 12);
    return {
      name: record.text(88, text),
      min: record.floats(64, 3),
      max: record.floats(76, 3),
      rows: [0, 1, 2].map((axis) => [0, 3, 6, 9].map((column) => transform[column + axis])),
      mesh: record.u32(124) & 4 ? record.hash(48) : undefined,
      /** Added to the mesh's positions. */
      offset: record.floats(112, 3),
    };
  });
}

/** @param {Uint8Array} bytes */
export function readMesh(bytes) {
  const [, positions, normals, , uvs, colors, triangles, parts] = columns(bytes, "MESH");
  return {
    positions: floats(positions),
    normals: floats(normals),
    uvs: floats(uvs),
    colors: floats(colors),
    indices: words(triangles),
    parts: records(parts, 8).map((span) => ({ first: span.u32(0), count: span.u32(4) })),
  };
}

/** @param {number[]} corner @param {number[]} size @returns {Mesh} */
export function boxMesh(corner, size) {
  const [positions, normals, indices] = /** @type {number[][]} */ ([[], [], []]);
  for (let face = 0; face < 6; face++) {
    const [axis, side] = [face >> 1, face & 1];
    /** @param {number[]} it */
    const turned = (it) => [0, 1, 2].map((place) => it[(place + 3 - axis) % 3]);
    for (const [u, v] of [[0, 0], [1, 0], [1, 1], [0, 1]]) {
      positions.push(...turned(side ? [1, u, v] : [0, v, u]).map((at, place) => corner[place] + at * size[place]));
      normals.push(...turned([2 * side - 1, 0, 0]));
    }
    indices.push(...[0, 1, 2, 0, 2, 3].map((vertex) => 4 * face + vertex));
  }
  const [none, parts] = [new Float32Array(), [{ first: 0, count: 12 }]];
  return { positions: Float32Array.from(positions), normals: Float32Array.from(normals), uvs: none, colors: none, indices: Uint32Array.from(indices), parts };
}

/** @returns {Mesh} */
function quadMesh() {
  const [none, positions] = [new Float32Array(), Float32Array.of(-1, -1, 0, 1, -1, 0, 1, 1, 0, -1, 1, 0)];
  return { positions, normals: none, uvs: none, colors: none, indices: Uint32Array.of(0, 1, 2, 0, 2, 3), parts: [{ first: 0, count: 2 }] };
}
