// Finds what lies under the pointer or the camera, in the cells that the page holds.

import { cross, dot, minus, plus, times } from "./math.js";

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
export function pick({ active, assets }, eye, way) {
  const crossed = [...active].map((cell) => ({ cell, enters: entry(eye, way, cell) })).sort((a, b) => a.enters - b.enters);
  let [nearest, found] = [Infinity, ""];
  for (const { cell, enters } of crossed) {
    if (enters >= nearest) break;
    const [from, { terrain }] = [minus(eye, cell.origin), cell];
    let along = terrain ? nearestHit(from, way, terrain.indices, (it) => vertexOf(terrain.positions, it)) : Infinity;
    for (const prop of cell.props) {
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

/** @param {Client} client @param {Vector} point */
export function groundUnder({ active }, [x, , z]) {
  for (const { terrain, origin } of active) {
    const height = terrain?.heightAt(x - origin[0], z - origin[2]);
    if (height !== undefined) return origin[1] + height;
  }
  return undefined;
}
