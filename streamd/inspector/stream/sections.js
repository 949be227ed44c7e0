// Reads materials, props, meshes, impostors and navigation. docs/sections.md gives the bytes.

import { Record, columns, floats, records, words } from "./container.js";

/** @typedef {import("../view/math.js").Vector} Vector */
/** @typedef {ReturnType<typeof readMaterials>[number]} Material */
/** @typedef {ReturnType<typeof readMesh>} Mesh */
/**
 * @typedef {object} Impostor
 * @property {number[]} sphere Its centre and its radius.
 * @property {number} error
 * @property {number} frames
 * @property {number} hemisphere 0 or 1.
 * @property {Material} atlas
 */
/**
 * What the numbers of a cell's props and plants refer to.
 * @typedef {object} Tables
 * @property {Material[]} materials
 * @property {Map<string, Impostor>} impostors By mesh and material numbers.
 */
/**
 * A mesh as it is drawn. Models with the same key are drawn together.
 * @typedef {object} Model
 * @property {string} key
 * @property {string} mesh The hash of its asset, or `BOX`.
 * @property {Material[]} materials
 * @property {Vector} offset Added to the mesh's positions.
 * @property {boolean} isMirrored
 * @property {Impostor} [impostor] What may stand for it from afar.
 * @property {number} stem A plant's height, by which the wind bends it; otherwise 0.
 */

/** What stands for an engine's asset that has no stand-in: a cube from 0 to 1. */
export const BOX = "box";
/** What an impostor is drawn on: a square from -1 to 1. */
export const QUAD = "quad";

/** @param {Omit<Model, "key" | "materials">} parts @param {Uint32Array} numbers @param {Tables} tables @returns {Model} */
export function model(parts, numbers, tables) {
  const [materials, impostor] = [Array.from(numbers, (it) => tables.materials[it]), tables.impostors.get(`${parts.mesh} ${numbers}`)];
  const key = [parts.mesh, parts.offset, parts.isMirrored, parts.stem, impostor?.atlas.key, materials.map((it) => it.key)].join("|");
  return { ...parts, materials, impostor, key };
}

/** @param {Uint8Array} bytes @param {Material[]} materials @returns {Tables["impostors"]} */
export function readImpostors(bytes, materials) {
  const [impostors, entries] = columns(bytes, "IMPO");
  return new Map(records(impostors, 56).map((record) => [
    `${record.hash(0)} ${record.span(16, words(entries))}`,
    { sphere: record.floats(24, 4), error: record.f32(40), frames: record.u32(44), atlas: materials[record.u32(48)], hemisphere: record.u32(52) & 1 },
  ]));
}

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
    const look = {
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
    return { ...look, key: JSON.stringify(look) };
  });
}

/** Each prop's `rows` are those of its transform. @param {Uint8Array} bytes @param {Tables} tables */
export function readProps(bytes, tables) {
  const [props, entries, text, groups] = columns(bytes, "PROP");
  const groupSizes = floats(groups ?? new Uint8Array());
  return records(props, 128).map((record, place) => {
    const [stored, min, max, flags] = [record.floats(0, 12), record.floats(64, 3), record.floats(76, 3), record.u32(124)];
    const hasMesh = (flags & 4) !== 0;
    /** @param {number} axis */
    const row = (axis) =>
      hasMesh
        ? [0, 3, 6, 9].map((column) => stored[column + axis])
        : [...[0, 1, 2].map((column) => (column === axis ? max[axis] - min[axis] : 0)), min[axis]];
    return {
      name: record.text(88, text),
      min,
      max,
      groupSize: groupSizes[place] ?? 0,
      rows: [0, 1, 2].flatMap(row),
      model: model({
        mesh: hasMesh ? record.hash(48) : BOX,
        offset: hasMesh ? record.floats(112, 3) : [0, 0, 0],
        isMirrored: hasMesh && (flags & 1) !== 0,
        stem: 0,
      }, record.span(104, words(entries)), tables),
    };
  });
}

/** @param {Uint8Array} bytes */
export function readMesh(bytes) {
  const [, positions, normals, , uvs, colors, triangles, parts, lod] = columns(bytes, "MESH");
  return {
    error: lod?.length ? new Record(lod).f32(16) : 0,
    positions: floats(positions),
    normals: floats(normals),
    uvs: floats(uvs),
    colors: floats(colors),
    indices: words(triangles),
    parts: records(parts, 8).map((span) => ({ first: span.u32(0), count: span.u32(4) })),
  };
}

/** @returns {Mesh} */
export function boxMesh() {
  const [positions, normals, indices] = /** @type {number[][]} */ ([[], [], []]);
  for (let face = 0; face < 6; face++) {
    const [axis, side] = [face >> 1, face & 1];
    /** @param {number[]} it */
    const turned = (it) => [0, 1, 2].map((place) => it[(place + 3 - axis) % 3]);
    for (const [u, v] of [[0, 0], [1, 0], [1, 1], [0, 1]]) {
      positions.push(...turned(side ? [1, u, v] : [0, v, u]));
      normals.push(...turned([2 * side - 1, 0, 0]));
    }
    indices.push(...[0, 1, 2, 0, 2, 3].map((corner) => 4 * face + corner));
  }
  const [none, parts] = [new Float32Array(), [{ first: 0, count: 12 }]];
  return { error: 0, positions: Float32Array.from(positions), normals: Float32Array.from(normals), uvs: none, colors: none, indices: Uint32Array.from(indices), parts };
}

/** @returns {Mesh} */
export function quadMesh() {
  const [none, positions] = [new Float32Array(), Float32Array.of(-1, -1, 0, 1, -1, 0, 1, 1, 0, -1, 1, 0)];
  return { error: 0, positions, normals: none, uvs: none, colors: none, indices: Uint32Array.of(0, 1, 2, 0, 2, 3), parts: [{ first: 0, count: 2 }] };
}

/**
 * The surface of a cell's tiles and the outlines of their polygons, as corners of x, y, z from
 * `origin`, and the area type. A baked world's up is +y, so a tile's axes are the world's.
 * @param {Uint8Array} bytes
 * @param {Vector} origin
 */
export function readNavigation(bytes, origin) {
  const [spans, pool] = columns(bytes, "NAVM");
  const [triangles, lines] = /** @type {number[][]} */ ([[], []]);
  for (const span of records(spans, 8)) {
    const [head, vertexBytes, polygons, cornerBytes, detailBytes] = columns(pool.subarray(span.u32(0), span.u32(4)), "NAVT");
    const shift = new Record(head).position(0).map((at, axis) => at - origin[axis]);
    const [vertices, corners, detail] = [floats(vertexBytes), words(cornerBytes), words(detailBytes)];
    for (const polygon of records(polygons, 16)) {
      const [first, count, sides, area] = [polygon.u32(4), polygon.u32(8), polygon.bytes[12], polygon.bytes[13]];
      /** @param {number} place */
      const corner = (place) => corners[2 * (polygon.u32(0) + place)];
      /** @param {number} vertex */
      const point = (vertex) => [...shift.map((by, axis) => by + vertices[3 * vertex + axis]), area];
      const surface = count
        ? Array.from(detail.subarray(3 * first, 3 * (first + count)))
        : Array.from({ length: sides - 2 }, (_, fan) => [corner(0), corner(fan + 1), corner(fan + 2)]).flat();
      // The edges that no other triangle runs back along are the outline, which so follows the ground.
      const edges = surface.map((from, place) => [from, surface[place % 3 === 2 ? place - 2 : place + 1]]);
      const known = new Set(edges.map(([from, to]) => from * 2 ** 24 + to));
      for (const [from, to] of edges) {
        triangles.push(...point(from));
        if (!known.has(to * 2 ** 24 + from)) lines.push(...point(from), ...point(to));
      }
    }
  }
  return { triangles: Float32Array.from(triangles), lines: Float32Array.from(lines) };
}
