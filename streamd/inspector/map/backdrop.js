// The baked world under the live marks. It is drawn from tiles, which are fetched as they come into
// sight, so a frame costs the same for a million cells as for a hundred.

import { request } from "../api.js";
import { HEAT, RELIEF, picture, ramp } from "./heat.js";

/** Squares along the side of a tile, and of a block. */
const [TILE, BLOCK] = [256, 16];
const PICTURE_PIXELS = 512;
const MOST_KEPT = 200;
const MOST_FETCHES = 2;
/** Cell bytes are coloured from this many times below the mean to as many above. */
export const BYTES_SPREAD = 8;

/** @typedef {import("../api.js").World} World */
/** @typedef {import("./map.js").Frame} Frame */
/** @typedef {{grid: import("../api.js").Grid, level: number, layer?: string, showsBytes: boolean}} Subject */

/** @param {World} world @param {Subject} subject @param {number[]} tile */
async function indexTile(world, { grid, level, layer, showsBytes }, tile) {
  const squares = new Float32Array(await (await request("tile", { grid: grid.name, level, layer, tile })).arrayBuffer());
  const [low, high] = [world.bounds?.min[1] ?? 0, world.bounds?.max[1] ?? 0];
  const [mean, side] = [world.bytes / world.cells, grid.cell_size * 2 ** level];
  return picture(TILE, TILE, (place) => {
    const [cost, height] = [squares[2 * place], squares[2 * place + 1]];
    if (!cost) return undefined;
    if (showsBytes) return ramp(HEAT, 0.5 + Math.log(cost / mean) / Math.log(BYTES_SPREAD) / 2);
    /** @param {number} step @param {boolean} isFirst */
    const rise = (step, isFirst) => {
      const other = place + (isFirst ? step : -step);
      return squares[2 * other] ? (height - squares[2 * other + 1]) * (isFirst ? -1 : 1) : 0;
    };
    const light = 0.9 + 0.45 * Math.tanh((2 * (rise(1, place % TILE === 0) + rise(TILE, place < TILE))) / side);
    return ramp(RELIEF, (height - low) / (high - low)).map((channel) => channel * light);
  });
}

/** For each tile that has cells, its place and its blocks' places within it. @param {Subject} subject */
async function outline({ grid, level }) {
  const blocks = new Int32Array(await (await request("blocks", { grid: grid.name, level })).arrayBuffer());
  /** @type {Map<string, {tile: number[], blocks: Path2D}>} */
  const tiles = new Map();
  for (let at = 0; at < blocks.length; at += 2) {
    const tile = [blocks[at] >> 4, blocks[at + 1] >> 4];
    const entry = tiles.get(String(tile)) ?? { tile, blocks: new Path2D() };
    entry.blocks.rect((blocks[at] & 15) * BLOCK, (blocks[at + 1] & 15) * BLOCK, BLOCK, BLOCK);
    tiles.set(String(tile), entry);
  }
  return [...tiles.values()];
}

/** Undefined if the square has too many cells. @param {number[]} square */
async function painting(square) {
  const file = await (await request("picture", { square })).blob();
  return file.type === "image/png" ? createImageBitmap(file) : undefined;
}

export class Backdrop {
  /** Least lately used first. @type {Map<string, {revision: string, value?: any}>} */
  #kept = new Map();
  fetches = 0;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /**
   * What is kept under `key`. With `fetch`, a missing one is asked for; one of an earlier revision
   * goes on showing meanwhile.
   * @template T @param {World} world @param {string} key @param {() => Promise<T>} [fetch]
   * @returns {T | undefined}
   */
  get(world, key, fetch) {
    const entry = this.#kept.get(key) ?? { revision: "" };
    if (fetch && entry.revision !== world.hash && this.fetches < MOST_FETCHES) {
      entry.revision = world.hash;
      this.fetches++;
      fetch()
        .then((value) => (entry.value = value))
        .catch(() => setTimeout(() => (entry.revision = ""), 5000))
        .finally(() => {
          this.fetches--;
          this.#changed();
        });
    }
    this.#kept.delete(key);
    if (entry.revision || entry.value) this.#kept.set(key, entry);
    if (this.#kept.size > MOST_KEPT) this.#kept.delete(this.#kept.keys().next().value ?? "");
    return entry.value;
  }

  /** @param {Frame} frame @param {World} world @param {Subject} subject */
  draw(frame, world, subject) {
    const { pen, scale, area } = frame;
    const { grid, level, layer, showsBytes } = subject;
    const side = grid.cell_size * 2 ** level * TILE;
    const tiles = this.get(world, JSON.stringify([grid.name, level]), () => outline(subject)) ?? [];
    const seen = tiles.filter(({ tile }) => tile.every((at, axis) => at * side < area[axis + 2] && (at + 1) * side > area[axis]));
    const isNear = seen.length <= MOST_KEPT / 2 && side * scale > TILE / 4;
    const { min, max } = world.bounds ?? { min: [0, 0, 0], max: [0, 0, 0] };
    const edge = new Path2D();
    edge.rect(...frame.box(min[0], min[2], max[0] - min[0], max[2] - min[2]));
    pen.save();
    pen.clip(edge);
    pen.imageSmoothingEnabled = !showsBytes || side * scale < TILE;
    pen.fillStyle = "#2c3d3c";
    for (const { tile, blocks } of seen) {
      const key = JSON.stringify([grid.name, level, layer, showsBytes, tile]);
      const image = isNear ? this.get(world, key, () => indexTile(world, subject, tile)) : undefined;
      const [left, top, width, height] = frame.box(tile[0] * side, tile[1] * side, side, side);
      if (image) pen.drawImage(image, left, top, width, height);
      else if (width < 4) pen.fillRect(left, top, Math.max(width, 2), Math.max(height, 2));
      else {
        pen.save();
        pen.transform(width / TILE, 0, 0, height / TILE, left, top);
        pen.fill(blocks);
        pen.restore();
      }
    }
    pen.restore();
    if (!showsBytes && world.topics.includes("picture")) this.#paint(frame, world);
  }

  /** Pictures of the ground itself, over coarser ones where they have not come yet. @param {Frame} frame @param {World} world */
  #paint(frame, world) {
    const finest = Math.min(...world.grids.map((it) => it.cell_size));
    const wanted = finest * 2 ** Math.max(0, Math.floor(Math.log2((1.5 * PICTURE_PIXELS) / frame.scale / finest)));
    const { bounds } = world;
    if (!bounds) return;
    // A larger square would have too many cells, and many smaller ones would take too long.
    const largest = 32 * finest;
    if (wanted > 4 * largest || (wanted > largest && world.cells > 20_000)) return;
    const fetched = Math.min(wanted, largest);
    for (let side = Math.min(4 * fetched, largest); side >= fetched; side /= 2) {
      const [[left, right], [top, bottom]] = [0, 1].map((axis) => [
        Math.floor(Math.max(frame.area[axis], bounds.min[2 * axis]) / side),
        Math.ceil(Math.min(frame.area[axis + 2], bounds.max[2 * axis]) / side),
      ]);
      if ((right - left) * (bottom - top) > MOST_KEPT / 3) return;
      for (let row = top; row < bottom; row++) {
        for (let column = left; column < right; column++) {
          const square = [column * side, row * side, side];
          const image = this.get(world, String(square), side === fetched ? () => painting(square) : undefined);
          if (image) frame.pen.drawImage(image, ...frame.box(square[0], square[1], side, side));
        }
      }
    }
  }
}
