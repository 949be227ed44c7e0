// The map: its controls, its panning and zooming, and the order in which it is drawn.

import { byId, bytes, canvas, count, element, fill, freshContext, hue, input, length, offer, onGestures, swatch, tag } from "../dom.js";
import { BYTES_SPREAD, Backdrop } from "./backdrop.js";
import { HEAT, worstCase } from "./heat.js";
import { PROXY, STATES, batches, drawCells, drawObservers } from "./marks.js";

/**
 * @typedef {object} Frame
 * @property {CanvasRenderingContext2D} pen
 * @property {number} scale Pixels a metre.
 * @property {number[]} area The lowest x and z in sight, then the highest.
 * @property {(x: number, z: number) => [number, number]} place
 * @property {(x: number, z: number, width: number, depth: number) => [number, number, number, number]} box In whole pixels, so that tiles meet.
 */

/** The daemon lists no more. */
const MOST_OBSERVERS = 2000;

/** A filter with nothing to tell apart is hidden. @param {string} id @param {string[][]} options */
function offerFilter(id, options) {
  offer(id, options);
  /** @type {HTMLElement} */ (input(id).parentElement).hidden = options.length < 3;
}

/** @param {string} low @param {string} high */
function scaleOfHeat(low, high) {
  const strip = element("i.ramp");
  strip.style.background = `linear-gradient(90deg, ${HEAT.map((stop) => `rgb(${stop})`)})`;
  return element("span", low, strip, high);
}

/** @param {number} scale */
const limited = (scale) => Math.min(Math.max(scale, 1e-7), 64);

export class WorldMap {
  /** Where it looks: x and z, and pixels a metre. */
  centre = [0, 0];
  scale = 1;
  /** While the map is an inset of the other view, the camera that it follows. @type {{position: number[], heading: number} | undefined} */
  following;
  /** @type {import("../api.js").Bounds | undefined} */
  selection;
  /** @type {import("../api.js").State | undefined} */
  state;
  backdrop = new Backdrop(() => this.invalidate());
  /** @type {ReturnType<typeof batches> | undefined} */
  #cells;
  /** @type {number[] | undefined} */
  #pointer;
  /** The pixels round the worst spot's mark and its label, while those show. @type {number[] | undefined} */
  #marker;
  #surface = canvas("map");
  #isDue = false;

  /** @param {import("../api.js").World} world @param {{picked(point: number[]): void, pickedWorst(): void, visited(point: number[]): void}} listener */
  constructor(world, listener) {
    this.world = world;
    this.setWorld(world);
    this.fit();
    const surface = this.#surface;
    const drag = (/** @type {number[]} */ ...by) => !this.following && this.lookAt(this.centre.map((at, axis) => at - by[axis] / this.scale));
    /** @param {number} x @param {number} y */
    const clicked = (x, y) => {
      const [left, top, right, bottom] = this.#marker ?? [];
      if (x >= left && x <= right && y >= top && y <= bottom) listener.pickedWorst();
      else listener.picked(this.pointAt(x, y));
    };
    onGestures(surface, { dragged: drag, clicked });
    surface.ondblclick = (event) => listener.visited(this.pointAt(event.offsetX, event.offsetY));
    surface.onpointermove = (event) => this.#hover(this.pointAt(event.offsetX, event.offsetY));
    surface.onpointerleave = () => this.#hover(undefined);
    surface.onwheel = (event) => {
      event.preventDefault();
      this.#zoom(2 ** (-event.deltaY / (event.deltaMode ? 10 : 350)), this.pointAt(event.offsetX, event.offsetY));
    };
    byId("zoom-in").onclick = () => this.#zoom(2, this.centre);
    byId("zoom-out").onclick = () => this.#zoom(0.5, this.centre);
    byId("zoom-fit").onclick = () => this.fit();
    byId("map-controls").onchange = () => {
      this.setWorld(this.world);
      if (this.state) this.show(this.state);
    };
    new ResizeObserver(() => this.invalidate()).observe(surface);
  }

  /** @param {import("../api.js").World} world */
  setWorld(world) {
    this.world = world;
    // Names come after a mark, so that none is taken for "all".
    offerFilter("grid", [...world.grids.map((it) => [`:${it.name}`, it.name]), ["", "All"]]);
    const levels = Array.from({ length: 1 + Math.max(0, ...this.#grids().map((it) => it.hlod_levels)) }, (_, level) => level);
    offerFilter("level", [["", "All"], ...levels.map((level) => [`:${level}`, level ? `Proxies ${level}` : "Full detail"])]);
    offerFilter("layer", [["", "All"], [":", "None"], ...world.layers.map((it) => [`:${it.name}`, it.name])]);
    this.invalidate();
  }

  /** Which cells the controls ask for. */
  choice() {
    const [grid, level, layer] = ["grid", "level", "layer"].map((id) => (input(id).value ? input(id).value.slice(1) : undefined));
    return { grid, level, layer };
  }

  #grids() {
    const { grid } = this.choice();
    return this.world.grids.filter((it) => grid === undefined || it.name === grid);
  }

  /** @param {import("../api.js").State} state */
  show(state) {
    this.state = state;
    this.#cells = batches(state, input("color-by").value);
    this.invalidate();
  }

  /** The x and z of its middle, and the metres in a hundred pixels. */
  get place() {
    return [...this.centre, 100 / this.scale];
  }

  set place([x, z, metres]) {
    this.scale = limited(100 / metres);
    this.lookAt([x, z]);
  }

  fit() {
    const { min, max } = this.world.bounds ?? { min: [0, 0, 0], max: [1000, 0, 1000] };
    const { clientWidth: width, clientHeight: height } = byId("stage");
    this.scale = Math.min((0.94 * width) / Math.max(max[0] - min[0], 1), Math.max(height - 120, 100) / Math.max(max[2] - min[2], 1));
    this.lookAt([(min[0] + max[0]) / 2, (min[2] + max[2]) / 2]);
  }

  /** @param {number[]} centre */
  lookAt(centre) {
    this.centre = centre.map((at) => Math.min(Math.max(at, -1e10), 1e10));
    this.invalidate();
  }

  /** @param {number} factor @param {number[]} fixed */
  #zoom(factor, fixed) {
    if (this.following) return;
    const before = this.scale;
    this.scale = limited(before * factor);
    this.lookAt(fixed.map((at, axis) => at + ((this.centre[axis] - at) * before) / this.scale));
  }

  #view() {
    const { clientWidth: width, clientHeight: height } = this.#surface;
    if (!this.following) return { centre: this.centre, scale: this.scale, width, height };
    const { loading_range: range = 100, cell_size: cell = 100 } = this.#grids()[0] ?? {};
    const { position } = this.following;
    return { centre: [position[0], position[2]], scale: width / (3.6 * Math.max(range, cell)), width, height };
  }

  /** The x and z under a pixel. @param {number} x @param {number} y */
  pointAt(x, y) {
    const { centre, scale, width, height } = this.#view();
    return [centre[0] + (x - width / 2) / scale, centre[1] + (y - height / 2) / scale];
  }

  area() {
    return [...this.pointAt(0, 0), ...this.pointAt(this.#surface.clientWidth, this.#surface.clientHeight)];
  }

  /** @param {number[] | undefined} point */
  #hover(point) {
    this.#pointer = point;
    this.invalidate();
  }

  /** Of the chosen grid; undefined until it has come. */
  worstCase() {
    const { grid } = this.choice();
    return this.backdrop.get(this.world, JSON.stringify({ worst: grid }), () => worstCase(grid));
  }

  invalidate() {
    if (!this.#isDue) requestAnimationFrame(() => this.draw());
    this.#isDue = true;
  }

  draw() {
    this.#isDue = false;
    const [{ pen }, { scale }, area] = [freshContext(this.#surface), this.#view(), this.area()];
    /** @type {Frame["place"]} */
    const place = (x, z) => [(x - area[0]) * scale, (z - area[1]) * scale];
    /** @type {Frame["box"]} */
    const box = (x, z, width, depth) => {
      const [left, top, right, bottom] = [...place(x, z), ...place(x + width, z + depth)].map(Math.round);
      return [left, top, right - left, bottom - top];
    };
    const [frame, grids, { level, layer }, ground] = [{ pen, scale, area, place, box }, this.#grids(), this.choice(), input("ground").value];
    if (grids.length) this.backdrop.draw(frame, this.world, { grid: grids[0], level: Number(level ?? 0), layer, showsBytes: ground === "bytes" });
    pen.globalCompositeOperation = "source-atop";
    pen.fillStyle = ground === "bytes" ? "transparent" : "#0a0f1640";
    pen.fillRect(0, 0, this.#surface.clientWidth, this.#surface.clientHeight);
    pen.globalCompositeOperation = "source-over";

    const heat = ground === "worst" ? this.worstCase() : undefined;
    if (heat?.image) {
      pen.globalAlpha = 0.78;
      pen.drawImage(heat.image, ...box(heat.box[0], heat.box[1], heat.box[2], heat.box[3]));
      pen.globalAlpha = 1;
    }
    if (this.#cells) drawCells(frame, this.#cells, ground === "terrain" ? 1 : 0.25);
    if (this.following) this.#drawSight(frame, this.following);
    if (this.state) drawObservers(frame, this.state, grids, Number(level ?? 0), !this.following);
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: 2 });
    if (this.selection) {
      const { min, max } = this.selection;
      pen.strokeRect(...box(min[0], min[2], max[0] - min[0], max[2] - min[2]));
    }
    this.#marker = undefined;
    if (heat?.image) {
      const [x, y] = place(heat.worstAt[0], heat.worstAt[2]);
      pen.strokeStyle = "#0d1219";
      pen.strokeRect(x - 5, y - 5, 10, 10);
      const width = tag(pen, `worst: ${bytes(heat.worst)}`, x + 10, y);
      if (!this.following) this.#marker = [x - 10, y - 10, x + 10 + width, y + 10];
    }
    if (!this.following) this.#caption(ground, heat);
  }

  /** @param {Frame} frame @param {{position: number[], heading: number}} camera */
  #drawSight({ pen, place }, { position, heading }) {
    const [[x, y], ahead] = [place(position[0], position[2]), heading - Math.PI / 2];
    const glow = pen.createRadialGradient(x, y, 0, x, y, 90);
    glow.addColorStop(0, "#ffffffb0");
    glow.addColorStop(1, "#ffffff00");
    pen.fillStyle = glow;
    pen.beginPath();
    pen.moveTo(x, y);
    pen.arc(x, y, 90, ahead - 0.6, ahead + 0.6);
    pen.fill();
  }

  /** @param {string} ground @param {import("./heat.js").WorstCase | undefined} heat */
  #caption(ground, heat) {
    const { grids, layers, cells, bytes: total } = this.world;
    /** @param {{name: string}[]} all */
    const named = (all) => all.slice(0, 8).map(({ name }, place) => element("span", swatch(hue(place)), name));
    const states = STATES.map(({ name, color }, state) => element("span", swatch(color), name, element("b", count(this.state?.counts[state] ?? 0))));
    if (this.#grids().some((it) => it.hlod_levels)) states.splice(2, 0, element("span", swatch(PROXY.color), PROXY.name));
    const key = {
      bytes: [scaleOfHeat(bytes(total / cells / BYTES_SPREAD || 0), `${bytes((total / cells) * BYTES_SPREAD || 0)} a square`)],
      worst: [heat ? scaleOfHeat(bytes(heat.least), `${bytes(heat.worst)} ${grids.length > 1 && this.choice().grid !== undefined ? `of ${this.choice().grid} ` : ""}for one observer; median ${bytes(heat.median)}`) : "Working out the worst case…"],
    }[ground];
    const colors = { grid: named(grids), layer: [element("span", swatch(STATES[6].color), "No layer"), ...named(layers)] }[input("color-by").value];
    const isPartial = this.state && (this.state.coarse || this.state.observers.length === MOST_OBSERVERS);
    fill(byId("legend"), ...(key ?? colors ?? states), isPartial && element("span.faint", "Zoom in for every cell and observer"));

    const power = 10 ** Math.floor(Math.log10(120 / this.scale));
    const metres = power * ([5, 2].find((it) => it * power * this.scale <= 120) ?? 1);
    fill(byId("ruler"), length(metres)).style.width = `${metres * this.scale}px`;
    const [point, here] = [this.#pointer, this.#pointer && heat?.at(this.#pointer)];
    fill(byId("pointer"), point && `x ${count(point[0])}  z ${count(point[1])}`, here !== undefined && `  ·  ${bytes(here)}`);
  }
}
