// Finds what lies under the pointer or the camera, in the cells that the page holds.

import { cross, distance, dot, minus, plus, times } from "./math.js";

/** @typedef {import("./math.js").Vector} Vector */
/** @typedef {import("../stream/client.js").Client} Client */

/** Boxes grow by this, so that a flat one is not missed. */
const SLACK = 0.01;

/** How far along the ray it enters the box; infinite if it misses. @param {Vector} from @param {Vector} way @param {{min: Vector, max: Vector}} box */
function entry(from, way, { min, max }) {
  let [enters, leaves] = [0, Infinity];
  for (let axis = 0; axis < 3; axis++) {
    const ends = [min[axis] - SLACK, max[axis] + SLACK].map((at) => (at - from[axis]) / way[axis]);
    [enters, leaves] = [Math.max(enters, Math.min(...ends)), Math.min(leaves, Math.max(...ends))];
  }
  return enters <= leaves ? enters : Infinity;
}

/** Möller and Trumbore's test on every triangle. @param {Vector} from @param {Vector} way @param {Uint32Array} indices @param {(vertex: number) => Vector} point */
function nearestHit(from, way, indices, point) {
  let nearest = Infinity;
  for (let at = 0; at < indices.length; at += 3) {
    const corner = point(indices[at]);
    const [first, second, start] = [minus(point(indices[at + 1]), corner), minus(point(indices[at + 2]), corner), minus(from, corner)];
    const [side, turned] = [cross(way, second), cross(start, first)];
    const size = dot(first, side);
    const [u, v, along] = [dot(start, side) / size, dot(way, turned) / size, dot(second, turned) / size];
    if (u >= -1e-6 && v >= -1e-6 && u + v <= 1 + 1e-6 && along > 0) nearest = Math.min(nearest, along);
  }
  return nearest;
}

/** @param {Float32Array} positions @param {number} vertex */
const vertexOf = (positions, vertex) => [positions[3 * vertex], positions[3 * vertex + 1], positions[3 * vertex + 2]];

/** The first ground or prop on a ray. @param {Client} client @param {Vector} eye @param {Vector} way */
export function pick({ active, assets }, eye, way, { props = true, reach = Infinity } = {}) {
  const crossed = [...active].map((cell) => ({ cell, enters: entry(eye, way, cell) })).sort((a, b) => a.enters - b.enters);
  let [nearest, found] = [reach, ""];
  for (const { cell, enters } of crossed) {
    if (enters >= nearest) break;
    const [from, { terrain }] = [minus(eye, cell.origin), cell];
    let along = terrain ? nearestHit(from, way, terrain.indices, (it) => vertexOf(terrain.positions, it)) : Infinity;
    for (const prop of props ? cell.props : []) {
      const entersProp = entry(from, way, prop);
      if (!prop.mesh && entersProp > 0) along = Math.min(along, entersProp + SLACK);
      const mesh = prop.mesh && assets.get(assets.get(prop.mesh)?.lods?.at(-1) ?? prop.mesh)?.mesh;
      if (!mesh || entersProp >= along) continue;
      /** @param {number} vertex */
      const placed = (vertex) => prop.rows.map((row) => row[3] + dot(row, plus(vertexOf(mesh.positions, vertex), prop.offset)));
      along = Math.min(along, nearestHit(from, way, mesh.indices, placed));
    }
    if (along < nearest) [nearest, found] = [along, cell.id];
  }
  return found ? { cell: found, point: plus(eye, times(way, nearest)) } : undefined;
}

/** Undefined where there is no ground, or it is a mesh, as where it was dug. @param {Client} client @param {Vector} point */
export function groundUnder({ active }, [x, , z]) {
  for (const { terrain, origin } of active) {
    const height = terrain?.heightAt(x - origin[0], z - origin[2]);
    if (height !== undefined) return origin[1] + height;
  }
  return undefined;
}

/** How far the camera stays above a heightfield, and from dug ground, where there is less room. */
const [EYE_HEIGHT, SKIN] = [1.5, 0.6];

/**
 * Where a camera that moves from `from` towards `to` comes to, and the ground's height under it there.
 * @param {Client} client @param {Vector} from @param {Vector} to
 * @returns {{position: Vector, ground?: number}}
 */
export function stayAboveGround(client, from, to) {
  /** @param {Vector} start @param {Vector} way */
  const cast = (start, way, reach = Infinity) => pick(client, start, way, { props: false, reach })?.point;
  let position = to;
  const length = distance(from, to);
  if (length > 0 && [from, to].some((it) => groundUnder(client, it) === undefined)) {
    const way = times(minus(to, from), 1 / length);
    const wall = cast(from, way, length + SKIN);
    if (wall) position = plus(from, times(way, Math.max(distance(from, wall) - SKIN, 0)));
  }
  const level = groundUnder(client, position);
  // With nothing below it, it may be inside the ground.
  const ground = level ?? (cast(position, [0, -1, 0]) ?? cast(position, [0, 1, 0]))?.[1];
  if (ground === undefined) return { position };
  return { position: [position[0], Math.max(position[1], ground + (level === undefined ? SKIN : EYE_HEIGHT)), position[2]], ground };
}
