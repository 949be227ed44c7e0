// Turns a `TERR` section into triangles. docs/sections.md gives the bytes.

import { Record, columns, floats, records, shorts, words } from "./container.js";

/** The place of the interval of `line` that holds `at`. @param {Float32Array} line @param {number} at */
function locate(line, at) {
  let [low, high] = [0, line.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (line[middle] <= at) low = middle;
    else high = middle;
  }
  return low;
}

export class Terrain {
  /** @param {Uint8Array} bytes @param {import("./sections.js").Material[]} materials */
  constructor(bytes, materials) {
    const [base, x, z, u, v, y, slopes, holes, layers, weights, , free, freeNormals, freeTriangles] = columns(bytes, "TERR");
    const [xs, zs, us, vs, heights] = [x, z, u, v, y].map(floats);
    this.xs = xs;
    this.zs = zs;
    this.heights = heights;
    this.holes = holes;

    const [samples, packed] = [heights.length, shorts(slopes)];
    const count = samples + free.length / 12;
    this.positions = new Float32Array(3 * count);
    /** Over 32,767. */
    this.normals = new Int16Array(3 * count);
    for (let sample = 0, at = 0; sample < samples; sample++, at += 3) {
      this.positions[at] = xs[sample % xs.length];
      this.positions[at + 1] = heights[sample];
      this.positions[at + 2] = zs[Math.floor(sample / xs.length)];
      this.normals[at] = packed[2 * sample];
      this.normals[at + 2] = packed[2 * sample + 1];
      this.normals[at + 1] = Math.sqrt(Math.max(0, 32767 ** 2 - this.normals[at] ** 2 - this.normals[at + 2] ** 2));
    }
    this.positions.set(floats(free), 3 * samples);
    this.normals.set(shorts(freeNormals), 3 * samples);
    this.indices = this.#triangulate(words(freeTriangles));

    /** @param {Record} record @param {number} at @param {Uint8Array} share */
    const surface = (record, at, share) => {
      const [tileSize, ...phase] = record.floats(at + 4, 3);
      const [scaleU, scaleV] = [[xs, us], [zs, vs]].map(([line, shares]) => {
        const last = line.length - 1;
        return (shares[last] - shares[0]) / (line[last] - line[0]);
      });
      // Texture coordinates are x and z times the first two, plus the last two.
      const mapping =
        tileSize > 0 ? [1 / tileSize, 1 / tileSize, ...phase] : [scaleU, scaleV, us[0] - scaleU * xs[0], vs[0] - scaleV * zs[0]];
      return { material: materials[record.u32(at)], mapping, weights: share };
    };
    const painted = records(layers, 32).map((it, place) => surface(it, 12, weights.subarray(place * count, (place + 1) * count)));
    const bare = new Uint8Array(count).fill(255);
    for (const layer of painted) layer.weights.forEach((weight, vertex) => (bare[vertex] -= weight));
    this.surfaces = [surface(new Record(base), 0, bare), ...painted];
  }

  /** @param {Uint32Array} free */
  #triangulate(free) {
    const [across, down] = [this.xs.length, this.zs.length];
    const indices = new Uint32Array(6 * (across - 1) * (down - 1) + free.length);
    let used = 0;
    for (let row = 0; row < down - 1; row++) {
      for (let column = 0; column < across - 1; column++) {
        if (this.#isHole(column, row)) continue;
        const first = row * across + column;
        indices[used++] = first;
        indices[used++] = first + across;
        indices[used++] = first + 1;
        indices[used++] = first + 1;
        indices[used++] = first + across;
        indices[used++] = first + across + 1;
      }
    }
    indices.set(free, used);
    return indices.subarray(0, used + free.length);
  }

  /** @param {number} column @param {number} row */
  #isHole(column, row) {
    const square = row * (this.xs.length - 1) + column;
    return this.holes.length > 0 && ((this.holes[square >> 3] >> (square & 7)) & 1) === 1;
  }

  /** From the cell's origin; undefined off the lattice or in a hole. @param {number} x @param {number} z */
  heightAt(x, z) {
    const { xs, zs, heights } = this;
    if (x < xs[0] || x > xs[xs.length - 1] || z < zs[0] || z > zs[zs.length - 1]) return undefined;
    const [column, row] = [locate(xs, x), locate(zs, z)];
    if (this.#isHole(column, row)) return undefined;
    const across = (x - xs[column]) / (xs[column + 1] - xs[column]);
    const down = (z - zs[row]) / (zs[row + 1] - zs[row]);
    const first = row * xs.length + column;
    const [near, right, below, far] = [0, 1, xs.length, xs.length + 1].map((step) => heights[first + step]);
    return across + down <= 1
      ? near + across * (right - near) + down * (below - near)
      : far + (1 - across) * (below - far) + (1 - down) * (right - far);
  }
}
