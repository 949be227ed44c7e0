// Colour ramps, and the picture of the most memory that a client can hold at each place.

import { ask, fromBase64 } from "../api.js";

export const HEAT = [[18, 14, 54], [84, 22, 118], [166, 48, 108], [234, 98, 62], [252, 176, 64], [252, 246, 176]];
export const RELIEF = [[46, 84, 70], [84, 122, 76], [150, 146, 98], [150, 132, 116], [226, 228, 232]];

/** @param {number[][]} stops @param {number} share From 0 to 1. */
export function ramp(stops, share) {
  const along = Math.min(Math.max(share || 0, 0), 0.9999) * (stops.length - 1);
  const [from, to, part] = [stops[Math.floor(along)], stops[Math.floor(along) + 1], along % 1];
  return [from[0] + (to[0] - from[0]) * part, from[1] + (to[1] - from[1]) * part, from[2] + (to[2] - from[2]) * part];
}

/** @param {number} columns @param {number} rows @param {(place: number) => number[] | undefined} color Undefined is transparent. */
export function picture(columns, rows, color) {
  const image = new ImageData(columns, rows);
  for (let place = 0; place < columns * rows; place++) {
    const found = color(place);
    if (!found) continue;
    for (let channel = 0; channel < 3; channel++) image.data[4 * place + channel] = found[channel];
    image.data[4 * place + 3] = 255;
  }
  return createImageBitmap(image);
}

/** @typedef {Awaited<ReturnType<typeof worstCase>>} WorstCase */

/** @param {string | undefined} grid */
export async function worstCase(grid) {
  const found = await ask("worst-case", { grid });
  const [pixels, [columns, rows]] = [new Float32Array(fromBase64(found.bytes).buffer), found.size];
  const shades = Array.from({ length: 256 }, (_, step) => ramp(HEAT, step / 255));
  const least = pixels.reduce((low, bytes) => Math.min(low, bytes), found.worst_bytes);
  /** @param {number} place */
  const color = (place) => shades[Math.min(255, Math.round((255 * (pixels[place] - least)) / (found.worst_bytes - least || 1)))];
  return {
    least,
    /** @type {number} */
    worst: found.worst_bytes,
    /** @type {number} */
    median: found.median_bytes,
    /** @type {number[]} */
    worstAt: found.worst_at,
    /** x, z, width and depth. @type {number[]} */
    box: [...found.corner, columns * found.pixel, rows * found.pixel],
    image: columns ? await picture(columns, rows, color) : undefined,
    /** @param {number[]} point x and z. */
    at(point) {
      const [column, row] = point.map((along, axis) => Math.floor((along - found.corner[axis]) / found.pixel));
      return column >= 0 && column < columns ? pixels[row * columns + column] : undefined;
    },
  };
}
