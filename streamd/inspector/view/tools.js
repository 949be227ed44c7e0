// What a click in the world does, and the pins at the ends of the path.

import { ask } from "../api.js";
import { byId, canvas, fill, freshContext, input, length, notify, tag } from "../dom.js";
import { minus, project } from "./math.js";

/** @typedef {import("./math.js").Vector} Vector */

const HINTS = {
  inspect: "Drag to look · WASD, Q and E to fly · click a cell",
  path: "Click where the path starts, then where it ends",
  dig: "Click to dig, and the path finds a way round",
};

/** @param {string} id @param {string | false} lack Why it cannot be used. */
export function allow(id, lack) {
  input(id).disabled = Boolean(lack);
  /** @type {HTMLElement} */ (input(id).parentElement).title = lack || "";
}

export class Tools {
  /** @type {Vector[]} */
  ends = [];
  /** @type {{complete: boolean, length: number, points: Vector[]} | undefined} */
  path;
  /** Counts searches, so that a late answer to an earlier one is dropped. */
  #turn = 0;
  #client;
  #listener;

  /** @param {import("../stream/client.js").Client} client @param {{inspected(id: string): void, changed(): void}} listener */
  constructor(client, listener) {
    this.#client = client;
    this.#listener = listener;
    byId("view-controls").addEventListener("input", () => this.#describe());
    this.#describe();
  }

  get #chosen() {
    return /** @type {const} */ (["path", "dig"]).find((tool) => input(`tool-${tool}`).checked) ?? "inspect";
  }

  #describe() {
    fill(byId("hint"), HINTS[this.#chosen]);
    fill(byId("radius-text"), `${input("radius").value} m`);
    byId("digging").hidden = this.#chosen !== "dig";
  }

  /** @param {{cell: string, point: Vector}} hit */
  use({ cell, point }) {
    if (this.#chosen === "inspect") this.#listener.inspected(cell);
    else if (this.#chosen === "path") this.setEnds(this.ends.length === 1 ? [this.ends[0], point] : [point]);
    else this.dig(point, Number(input("radius").value));
  }

  /** @param {Vector} center @param {number} radius */
  dig(center, radius) {
    // An id names one edit for good, so it must differ from those of other pages and earlier days.
    const id = `inspector-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;
    this.#client.send({ type: "edit", id, op: "subtract", shape: { sphere: { center, radius } } });
  }

  /** @param {Vector[]} ends */
  setEnds(ends) {
    [this.ends, this.path] = [ends, undefined];
    this.#listener.changed();
    return this.search();
  }

  async search() {
    const [turn, [from, to]] = [++this.#turn, this.ends];
    if (!to) return;
    const path = await ask("path", { from, to, layers: JSON.stringify(Object.fromEntries(this.#client.layers)) }).catch(notify);
    if (turn !== this.#turn) return;
    if (path?.points.length === 0) notify("There is no navmesh where the path starts.");
    this.path = path;
    this.#listener.changed();
  }

  /** @param {import("./camera.js").Camera} camera */
  draw(camera) {
    const { pen, width, height } = freshContext(canvas("sketch"));
    const matrix = camera.matrix(camera.position, width / height);
    const color = this.path?.complete === false ? "#ff6b7a" : "#ffd24a";
    this.ends.forEach((end, place) => {
      const [across, up, , depth] = project(matrix, minus(end, camera.position));
      if (depth <= 0) return;
      const [x, y] = [((1 + across / depth) * width) / 2, ((1 - up / depth) * height) / 2];
      Object.assign(pen, { fillStyle: place ? color : "#fff", strokeStyle: "#0d1219", lineWidth: 1.5, lineJoin: "round" }).beginPath();
      pen.moveTo(x, y);
      pen.arc(x, y - 18, 8, 0.84 * Math.PI, 0.16 * Math.PI);
      pen.closePath();
      pen.fill();
      pen.stroke();
      if (place && this.path) tag(pen, this.path.complete ? length(this.path.length) : "No way there", x + 13, y - 18);
    });
  }
}
