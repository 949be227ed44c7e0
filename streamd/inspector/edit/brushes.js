// The tools that edit: their settings, and the edit that a click or a stroke comes to.

import { byId, fill, input, offer } from "../dom.js";

/** @typedef {import("../view/math.js").Vector} Vector */
/** @typedef {import("./sender.js").Operation} Operation */
/** @typedef {{paints: string[], foliage: string[], temporary: boolean}} Editing */

export const BRUSHES = ["sculpt", "paint", "foliage"];
/** The most operations in a batch. */
const MOST_DABS = 256;
/** How far one dab raises or lowers the ground at full strength, in radii. */
const RISE = 0.2;

/** @param {Editing} editing */
export function offerChoices({ paints, foliage }) {
  offer("paint", [...paints.map((it) => [it, it]), ["", "No paint"]]);
  offer("species", foliage.map((it) => [it, it]));
}

/** Shows only the settings that a tool has. @param {string} tool */
export function showSettings(tool) {
  for (const setting of byId("view-controls").querySelectorAll("[data-tools]")) {
    if (setting instanceof HTMLElement) setting.hidden = !setting.dataset.tools?.split(" ").includes(tool);
  }
  fill(byId("radius-text"), `${radius()} m`);
  fill(byId("strength-text"), `${input("strength").value}%`);
}

export const radius = () => Number(input("radius").value);

/** @param {Vector} center @returns {Operation} */
export const dig = (center) => ({ op: "subtract", shape: { sphere: { center, radius: radius() } } });

/** One drag of a brush. It is sent whole, so that one undo takes it back. */
export class Stroke {
  /** @type {Vector[]} */
  dabs = [];
  radius = radius();
  #tool;

  /** @param {string} tool */
  constructor(tool) {
    this.#tool = tool;
  }

  /** Dabs lie half a radius apart, however fast the pointer moves. @param {Vector} point */
  extend(point) {
    if (this.dabs.length === 0) this.dabs.push(point);
    while (this.dabs.length < MOST_DABS) {
      const last = this.dabs[this.dabs.length - 1];
      const share = this.radius / 2 / Math.hypot(point[0] - last[0], point[2] - last[2]);
      if (share > 1) return;
      this.dabs.push(last.map((at, axis) => at + share * (point[axis] - at)));
    }
  }

  /** @returns {Operation} */
  get operation() {
    const edits = this.dabs.map((it) => this.#dab(it));
    return edits.length === 1 ? edits[0] : { op: "batch", edits };
  }

  /** @param {Vector} center @returns {Operation} */
  #dab(center) {
    const brush = { center, radius: this.radius, strength: Number(input("strength").value) / 100 };
    if (this.#tool === "paint") return { ...brush, op: "paint", paint: input("paint").value };
    if (this.#tool === "foliage") {
      const op = input("planting").value;
      // To regrow is to go back to what the rules give.
      return { ...brush, op, foliage: input("species").value, discard_hand_work: op === "regenerate_foliage" };
    }
    const op = input("sculpting").value;
    if (op === "flatten") return { ...brush, op, center: [center[0], this.dabs[0][1], center[2]] };
    return op === "smooth" ? { ...brush, op } : { ...brush, op, height: RISE * this.radius };
  }
}
