// Vectors as plain arrays, and matrices as their 16 numbers, column after column.

/** @typedef {number[]} Vector */
/** @typedef {number[]} Matrix */

/** @type {(a: Vector, b: Vector) => Vector} */
export const plus = (a, b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
/** @type {(a: Vector, b: Vector) => Vector} */
export const minus = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
/** @type {(a: Vector, factor: number) => Vector} */
export const times = (a, factor) => [a[0] * factor, a[1] * factor, a[2] * factor];
/** @type {(a: Vector, b: Vector) => number} */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
/** @type {(a: Vector, b: Vector) => Vector} */
export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
/** @type {(a: Vector) => Vector} */
export const unit = (a) => times(a, 1 / Math.hypot(...a));
/** @type {(a: Vector, b: Vector) => number} */
export const distance = (a, b) => Math.hypot(...minus(a, b));

/**
 * The matrix whose rows measure along these axes from `eye`, each with a number added.
 * @param {Vector} eye @param {[Vector, number][]} rows
 * @returns {Matrix}
 */
export function measuring(eye, rows) {
  const full = rows.map(([axis, added]) => [...axis, added - dot(axis, eye)]);
  return [0, 1, 2, 3].flatMap((column) => full.map((row) => row[column]));
}

/** In clip space. @param {Matrix} matrix @param {Vector} point */
export function project(matrix, [x, y, z]) {
  return [0, 1, 2, 3].map((row) => matrix[row] * x + matrix[4 + row] * y + matrix[8 + row] * z + matrix[12 + row]);
}

/**
 * Whether a box may show through the four sides of a matrix's volume.
 * @param {Matrix} matrix @param {Vector} origin What the matrix measures from.
 * @returns {(box: {min: Vector, max: Vector}) => boolean}
 */
export function sieve(matrix, origin) {
  const planes = [0, 1].flatMap((row) => [1, -1].map((sign) => [0, 4, 8, 12].map((column) => matrix[column + 3] + sign * matrix[column + row])));
  return ({ min, max }) =>
    planes.every((plane) => plane[3] + dot(plane, origin.map((at, axis) => (plane[axis] > 0 ? max : min)[axis] - at)) >= 0);
}
