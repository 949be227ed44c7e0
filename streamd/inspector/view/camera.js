// A free camera: drag to look, keys and the wheel to fly.

import { cross, distance, measuring, minus, plus, times, unit } from "./math.js";

/** @typedef {import("./math.js").Vector} Vector */

/** The tangent of half the vertical field of view. */
const SPREAD = Math.tan((25 * Math.PI) / 180);
/** Right, up and forward, by the key's place on the keyboard. @type {Record<string, Vector>} */
const KEYS = {
  KeyW: [0, 0, 1], ArrowUp: [0, 0, 1], KeyS: [0, 0, -1], ArrowDown: [0, 0, -1],
  KeyD: [1, 0, 0], ArrowRight: [1, 0, 0], KeyA: [-1, 0, 0], ArrowLeft: [-1, 0, 0],
  KeyE: [0, 1, 0], KeyQ: [0, -1, 0],
};

/** Short of straight up or down. @param {number} pitch */
const limited = (pitch) => Math.min(Math.max(pitch, -1.55), 1.55);

export class Camera {
  position = [0, 0, 0];
  velocity = [0, 0, 0];
  /** Radians clockwise from north, which is -z, and above the horizon. */
  heading = 0;
  pitch = -0.25;
  /** Metres above the ground, as far as that is known. */
  clearance = 50;
  /** Counts changes. */
  version = 0;
  /** Counts those that were made by dragging. */
  turns = 0;
  /** It is to come down to its cruising height, once the ground has loaded. */
  #isLanding = false;
  /** It is to be held against the ground again, though it has not moved. */
  #isUnchecked = true;
  #cruisingHeight;
  #travel;
  /** @type {Set<string>} */
  #pressed = new Set();

  /**
   * @param {HTMLElement} surface @param {number} cruisingHeight
   * @param {(from: Vector, to: Vector) => {position: Vector, ground?: number}} travel Where the ground lets it go.
   */
  constructor(surface, cruisingHeight, travel) {
    this.#travel = travel;
    this.#cruisingHeight = cruisingHeight;
    addEventListener("keydown", (event) => {
      const isElsewhere = !surface.clientWidth || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]");
      // Arrows also work a control that Tab has led to.
      if (isElsewhere || (event.code.startsWith("Arrow") && document.activeElement?.matches("input, select"))) return;
      this.#pressed.add(event.code);
      if (event.code in KEYS) event.preventDefault();
    });
    addEventListener("keyup", (event) => this.#pressed.delete(event.code));
    addEventListener("blur", () => this.#pressed.clear());
    surface.onwheel = (event) => {
      event.preventDefault();
      this.#move(times(this.axes().forward, (-event.deltaY / (event.deltaMode ? 12 : 400)) * Math.max(this.clearance, 8)));
    };
  }

  /** @param {Vector} position @param {number} heading @param {number} pitch Both in degrees. */
  place(position, heading, pitch) {
    [this.position, this.heading, this.pitch] = [position, (heading * Math.PI) / 180, limited((pitch * Math.PI) / 180)];
    [this.#isLanding, this.#isUnchecked] = [false, true];
    this.version++;
  }

  /** Its x, y and z, then its heading and its pitch in degrees. */
  get pose() {
    return [...this.position, ((this.heading * 180) / Math.PI) % 360, (this.pitch * 180) / Math.PI];
  }

  set pose([x, y, z, heading, pitch]) {
    this.place([x, y, z], heading, pitch);
  }

  groundChanged() {
    this.#isUnchecked = true;
  }

  /** Goes to where it sees this x and z. @param {number[]} point */
  visit([x, z]) {
    this.place([x, this.position[1], z + 3 * this.#cruisingHeight], 0, -15);
    this.#isLanding = true;
  }

  /** @param {number} across @param {number} down In pixels dragged. */
  turn(across, down) {
    this.heading -= across / 600;
    this.pitch = limited(this.pitch + down / 600);
    this.turns++;
    this.version++;
  }

  /** @param {Vector} by */
  #move(by) {
    const before = this.position;
    const { position, ground } = this.#travel(before, plus(before, by));
    if (ground !== undefined) {
      if (this.#isLanding) position[1] = ground + this.#cruisingHeight;
      [this.clearance, this.#isLanding] = [position[1] - ground, false];
    }
    this.#isUnchecked = false;
    if (!by.some(Boolean) && distance(position, before) < 1e-3) return;
    this.position = position;
    this.version++;
  }

  /** @param {number} seconds */
  fly(seconds) {
    const [across, up, ahead] = [...this.#pressed].map((key) => KEYS[key] ?? [0, 0, 0]).reduce(plus, [0, 0, 0]);
    const { right, forward } = this.axes();
    const haste = this.#pressed.has("ShiftLeft") || this.#pressed.has("ShiftRight") ? 4 : 1;
    const wish = times(plus(plus(times(right, across), times(forward, ahead)), [0, up, 0]), haste * (12 + 1.2 * this.clearance));
    const wasMoving = this.velocity.some(Boolean);
    this.velocity = plus(wish, times(minus(this.velocity, wish), Math.exp(-8 * seconds)));
    if (Math.hypot(...this.velocity) < 0.2) this.velocity = [0, 0, 0];
    if (this.#isUnchecked || this.velocity.some(Boolean)) this.#move(times(this.velocity, seconds));
    // The observer is to hear that it has stopped.
    if (wasMoving) this.version++;
  }

  axes() {
    const level = Math.cos(this.pitch);
    const forward = [Math.sin(this.heading) * level, Math.sin(this.pitch), -Math.cos(this.heading) * level];
    const right = [Math.cos(this.heading), 0, Math.sin(this.heading)];
    return { right, up: cross(right, forward), forward };
  }

  /** The axes, scaled to reach the edges of the picture. @param {number} aspect */
  lens(aspect) {
    const { right, up, forward } = this.axes();
    return [times(right, SPREAD * aspect), times(up, SPREAD), forward];
  }

  /** The direction through a point of the picture, from -1 to 1 each way. @param {number} x @param {number} y @param {number} aspect */
  ray(x, y, aspect) {
    const [right, up, forward] = this.lens(aspect);
    return unit(plus(forward, plus(times(right, x), times(up, y))));
  }

  /** From points measured from `origin` to clip space, with no far plane. @param {Vector} origin @param {number} aspect */
  matrix(origin, aspect, wider = 1) {
    const [{ right, up, forward }, near] = [this.axes(), Math.max(0.3, this.clearance / 12)];
    return measuring(minus(this.position, origin), [
      [times(right, 1 / (wider * SPREAD * aspect)), 0],
      [times(up, 1 / (wider * SPREAD)), 0],
      [forward, -2 * near],
      [forward, 0],
    ]);
  }
}
