// What the pointer does in the world, and what is sketched over it: the brush, and the pins of the path.

import { ask } from "../api.js";
import { byId, canvas, fill, freshContext, input, length, notify, onGestures, tag } from "../dom.js";
import { BRUSHES, Stroke, dig, radius, showSettings } from "../edit/brushes.js";
import { minus, project } from "./math.js";
import { groundUnder, pick } from "./picking.js";

/** @typedef {import("./math.js").Vector} Vector */

const STROKE_HINT = "Drag a stroke · the right button looks · Ctrl+Z undoes";
/** @type {Record<string, string>} */
const HINTS = {
  inspect: "Drag to look · WASD, Q and E to fly · click a cell",
  path: "Click where the path starts, then where it ends",
  dig: "Click to dig · Ctrl+Z undoes",
  ...Object.fromEntries(BRUSHES.map((it) => [it, STROKE_HINT])),
};
const RING_POINTS = 32;

/** @param {string} id @param {string | false} lack Why it cannot be used. */
export function allow(id, lack) {
  input(id).disabled = Boolean(lack);
  /** @type {HTMLElement} */ (input(id).parentElement).title = lack || "";
  if (lack && input(id).type === "radio" && input(id).checked) input("tool-inspect").click();
}

/** After the pointer has used a control, the keys go back to flying. With Tab, they still work it. */
function returnFocusToScene() {
  const controls = byId("view-controls");
  let isPointer = false;
  addEventListener("pointerdown", () => (isPointer = true), true);
  addEventListener("keydown", () => (isPointer = false), true);
  for (const type of ["click", "change"]) {
    controls.addEventListener(type, ({ target }) => {
      // A click only opens a menu.
      if (isPointer && (type === "change" || target instanceof HTMLInputElement)) canvas("scene").focus();
    });
  }
}

export class Tools {
  /** @type {Vector[]} */
  ends = [];
  /** @type {{complete: boolean, length: number, points: Vector[]} | undefined} */
  path;
  /** @type {Stroke | undefined} */
  #stroke;
  /** In pixels, while it is over the scene. @type {number[] | undefined} */
  #pointer;
  /** The last pick, which is too slow to repeat in each frame. @type {{key: string, hit?: ReturnType<typeof pick>}} */
  #picked = { key: "" };
  #isSketchDue = false;
  /** Counts searches, so that a late answer to an earlier one is dropped. */
  #turn = 0;
  #client;
  #camera;
  #listener;

  /**
   * @param {import("../stream/client.js").Client} client @param {import("./camera.js").Camera} camera
   * @param {{inspected(id: string): void, edited(operation: import("../edit/sender.js").Operation): void, changed(): void}} listener
   */
  constructor(client, camera, listener) {
    this.#client = client;
    this.#camera = camera;
    this.#listener = listener;
    const surface = canvas("scene");
    onGestures(surface, {
      pressed: (x, y) => this.#startStroke([x, y]),
      dragged: (across, down) => (this.#stroke ? undefined : camera.turn(across, down)),
      released: (isMeant) => this.#endStroke(isMeant),
      clicked: (x, y) => this.#use([x, y]),
    });
    surface.addEventListener("pointermove", (event) => this.#hover([event.offsetX, event.offsetY]));
    surface.addEventListener("pointerleave", () => this.#hover(undefined));
    addEventListener("keydown", (event) => event.key === "Escape" && this.#cancel());
    byId("clear-path").onclick = () => this.setEnds([]);
    byId("view-controls").addEventListener("input", () => this.#describe());
    returnFocusToScene();
    this.#describe();
  }

  get #chosen() {
    return Object.keys(HINTS).find((tool) => input(`tool-${tool}`).checked) ?? "inspect";
  }

  #describe() {
    fill(byId("hint"), HINTS[this.#chosen]);
    showSettings(this.#chosen);
  }

  /** A brush works on the ground, whatever stands on it. @param {number[]} pixel */
  #pick([x, y]) {
    const { clientWidth: width, clientHeight: height } = canvas("scene");
    const way = this.#camera.ray((2 * x) / width - 1, 1 - (2 * y) / height, width / height);
    const [{ position }, props] = [this.#camera, !BRUSHES.includes(this.#chosen)];
    const key = String([position, way, props, this.#client.version]);
    if (key !== this.#picked.key) this.#picked = { key, hit: pick(this.#client, position, way, { props }) };
    return this.#picked.hit;
  }

  /** @param {number[]} pixel */
  #use(pixel) {
    const hit = !BRUSHES.includes(this.#chosen) && this.#pick(pixel);
    if (!hit) return;
    if (this.#chosen === "inspect") this.#listener.inspected(hit.cell);
    else if (this.#chosen === "path") this.setEnds(this.ends.length === 1 ? [this.ends[0], hit.point] : [hit.point]);
    else this.#listener.edited(dig(hit.point));
  }

  /** @param {number[]} pixel */
  #startStroke(pixel) {
    const hit = BRUSHES.includes(this.#chosen) && this.#pick(pixel);
    if (hit) (this.#stroke = new Stroke(this.#chosen)).extend(hit.point);
  }

  /** @param {boolean} isMeant */
  #endStroke(isMeant) {
    if (this.#stroke && isMeant) this.#listener.edited(this.#stroke.operation);
    this.#stroke = undefined;
    this.#invalidate();
  }

  #cancel() {
    if (this.#stroke) this.#endStroke(false);
    else if (this.#chosen === "path") this.setEnds([]);
  }

  /** @param {number[] | undefined} pixel */
  #hover(pixel) {
    const hit = pixel && this.#stroke && this.#pick(pixel);
    if (hit) this.#stroke?.extend(hit.point);
    this.#pointer = pixel;
    this.#invalidate();
  }

  #invalidate() {
    if (!this.#isSketchDue) requestAnimationFrame(() => this.draw());
    this.#isSketchDue = true;
  }

  /** @param {Vector[]} ends */
  setEnds(ends) {
    [this.ends, this.path] = [ends, undefined];
    byId("clear-path").hidden = ends.length === 0;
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

  draw() {
    this.#isSketchDue = false;
    const [{ pen, width, height }, { position }] = [freshContext(canvas("sketch")), this.#camera];
    const matrix = this.#camera.matrix(position, width / height);
    /** Undefined behind the camera. @param {Vector} point */
    const pixelOf = (point) => {
      const [across, up, , depth] = project(matrix, minus(point, position));
      return depth > 0 ? [((1 + across / depth) * width) / 2, ((1 - up / depth) * height) / 2] : undefined;
    };
    const isEditing = [...BRUSHES, "dig"].includes(this.#chosen);
    const under = isEditing && !this.#stroke && this.#pointer && this.#pick(this.#pointer);
    this.#drawRings(pen, pixelOf, this.#stroke?.dabs ?? (under ? [under.point] : []), this.#stroke?.radius ?? radius());
    const color = this.path?.complete === false ? "#ff6b7a" : "#ffd24a";
    this.ends.map(pixelOf).forEach((pixel, place) => {
      if (!pixel) return;
      const [x, y] = pixel;
      Object.assign(pen, { fillStyle: place ? color : "#fff", strokeStyle: "#0d1219", lineWidth: 1.5, lineJoin: "round" }).beginPath();
      pen.moveTo(x, y);
      pen.arc(x, y - 18, 8, 0.84 * Math.PI, 0.16 * Math.PI);
      pen.closePath();
      pen.fill();
      pen.stroke();
      if (place && this.path) tag(pen, this.path.complete ? length(this.path.length) : "No way there", x + 13, y - 18);
    });
  }

  /** Shades the ground that they cover, and outlines the last. @param {CanvasRenderingContext2D} pen @param {(point: Vector) => number[] | undefined} pixelOf @param {Vector[]} centres @param {number} reach */
  #drawRings(pen, pixelOf, centres, reach) {
    const all = new Path2D();
    const rings = centres.map(([x, y, z]) => {
      const ring = new Path2D();
      for (let step = 0; step < RING_POINTS; step++) {
        const angle = (2 * Math.PI * step) / RING_POINTS;
        const point = [x + reach * Math.cos(angle), y, z + reach * Math.sin(angle)];
        const pixel = pixelOf([point[0], groundUnder(this.#client, point) ?? y, point[2]]);
        if (pixel) ring.lineTo(pixel[0], pixel[1]);
      }
      ring.closePath();
      return ring;
    });
    for (const ring of rings) all.addPath(ring);
    Object.assign(pen, { fillStyle: "#ffffff38", strokeStyle: "#fff", lineWidth: 1.5 }).fill(all);
    pen.stroke(rings.at(-1) ?? all);
  }
}
