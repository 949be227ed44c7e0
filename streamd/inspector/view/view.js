// The world view: a camera that is an observer, and a frame whenever something has changed.

import { ask } from "../api.js";
import { byId, canvas, count, element, fill, input, notify, plural, swatch } from "../dom.js";
import { Editor } from "../edit/editor.js";
import { Client } from "../stream/client.js";
import { Camera } from "./camera.js";
import { Draws } from "./draws.js";
import { distance } from "./math.js";
import { stayAboveGround } from "./picking.js";
import { LEVEL_COLORS, Renderer } from "./renderer.js";
import { Tools, allow } from "./tools.js";

/** @typedef {import("../api.js").World} World */

const OBSERVE_MS = 100;
const SLOW_MS = 250;
/** The anchor moves to the camera when they are this many metres apart, or the wind's phases this many seconds old. */
const [ANCHOR_METRES, ANCHOR_SECONDS] = [2000, 600];
const SWITCHES = ["navmesh", "levels", "foliage", "wind", "shadows"];

export class View {
  /** Frames drawn. */
  frames = 0;
  /** Whether the camera has been put where it starts. */
  hasStarted = false;
  /** The wind's uniforms at `time`, for positions that count from `at`, and their change in a second. */
  anchor = { at: [0, 0, 0], time: -Infinity, glsl: "", uniforms: [0], rates: [0] };
  #isAnchoring = false;
  #isDue = true;
  /** @type {string | undefined} */
  #selected;
  /** The last frame, until the GPU has finished it. @type {WebGLSync | null} */
  #fence = null;
  #last = { tick: 0, observed: 0, observedVersion: -1, drawn: 0, drawnVersion: -1, drawnList: 0, restsUntil: 0 };
  #surface = canvas("scene");

  /**
   * @param {World} world @param {import("../link.js").Link} link @param {number[] | undefined} pose
   * @param {{inspected(id: string): void, visited(point: number[]): void}} listener
   */
  constructor(world, link, pose, { inspected, visited }) {
    const gl = this.#surface.getContext("webgl2", { alpha: false, powerPreference: "high-performance" });
    if (!gl) throw new Error("The world view needs WebGL 2, which this browser does not give.");
    const changed = () => void (this.#isDue = true);
    const restock = () => void (this.#isDue = this.renderer.isStale = true);
    this.gl = gl;
    this.world = world;
    this.client = new Client({
      welcomed: (mayEdit) => {
        this.editor.welcomed(mayEdit);
        // The daemon may have started again on another world.
        this.tools.search();
      },
      changed: () => {
        this.draws.invalidate();
        this.camera.groundChanged();
      },
      mipsChanged: (image) => {
        this.renderer.resources.release(image);
        changed();
      },
      revised: () => {
        this.draws.invalidate();
        this.tools.search();
        this.editor.revised();
      },
      edited: (answer) => this.editor.sender.accepted(answer),
      refused: (fault) => this.editor.refused(fault),
      listed: (answer) => this.editor.history.take(answer),
      complained: notify,
    });
    /** @type {Draws} */
    this.draws = new Draws(this.client, { changed, complained: notify });
    /** @type {Renderer} */
    this.renderer = new Renderer(gl, changed);
    /** @type {Editor} */
    this.editor = new Editor(this.client, link, visited);
    const cruisingHeight = Math.max(30, Math.min(...world.grids.map((it) => it.cell_size), 1e4));
    /** @type {Camera} */
    this.camera = new Camera(this.#surface, cruisingHeight, (from, to) => stayAboveGround(this.client, from, to));
    /** @type {Tools} */
    this.tools = new Tools(this.client, this.camera, { inspected, edited: (operation) => this.editor.sender.send(operation), changed });
    this.setWorld(world);

    byId("view-controls").addEventListener("change", restock);
    new ResizeObserver(changed).observe(this.#surface);
    this.#surface.addEventListener("webglcontextlost", () => notify("The browser has taken the GPU away. Reload the page."));
    input("shows-wind").checked = world.topics.includes("wind") && !matchMedia("(prefers-reduced-motion)").matches;
    this.#start(pose).then(() => {
      this.hasStarted = true;
      requestAnimationFrame((now) => this.#tick(now));
    });
  }

  /** @param {number[] | undefined} pose */
  async #start(pose) {
    if (pose) return void (this.camera.pose = pose);
    const { min, max } = this.world.bounds ?? { min: [0, 0, 0], max: [0, 0, 0] };
    this.camera.position = [0, max[1] + 20, 0];
    this.camera.visit([(min[0] + max[0]) / 2, (min[2] + max[2]) / 2]);
    const { version } = this.camera;
    const start = this.world.topics.includes("start") && (await ask("start").catch(notify));
    if (start && version === this.camera.version) this.camera.place(start.position, start.heading, start.pitch);
  }

  /** @param {World} world */
  setWorld(world) {
    if (world.hash !== this.world.hash) this.editor.learn();
    this.world = world;
    const lack = "This needs geometry, which `openacre serve` has and `streamd` has not";
    allow("tool-path", !world.topics.includes("path") && lack);
    allow("shows-wind", !world.topics.includes("wind") && lack);
    const [list, names] = [byId("layer-list"), JSON.stringify(world.layers)];
    byId("layers").hidden = world.layers.length === 0;
    if (list.dataset.names === names) return;
    list.dataset.names = names;
    const switches = world.layers.map(({ name, initial }) => {
      const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: (this.client.layers.get(name) ?? initial) === "active" });
      box.onchange = () => {
        this.client.setLayer(name, box.checked ? "active" : "unloaded");
        this.tools.search();
      };
      return element("label.line", box, name);
    });
    fill(list, ...switches);
  }

  /** @param {string | undefined} id */
  select(id) {
    [this.#selected, this.#isDue] = [id, true];
  }

  /** Whether all that is in range has come, and is on the screen. */
  get isSettled() {
    this.#askForList(false);
    const isDrawn = !this.#isDue && !this.#fence && this.#last.drawnVersion === this.camera.version;
    const isCurrent = this.#last.observedVersion === this.camera.version && !this.#isAnchoring && this.draws.isCurrent;
    return isDrawn && isCurrent && this.client.status.idle && this.renderer.resources.pending === 0;
  }

  /** How far full-detail cells are, which have its tiles. */
  get #navmeshReach() {
    return Math.min(...this.world.grids.map((it) => it.loading_range + it.cell_size), 1e4) + this.camera.clearance;
  }

  /** @param {boolean} mayAsk */
  #askForList(mayAsk) {
    const { clientWidth: width, clientHeight: height } = this.#surface;
    if (width && height) this.draws.update(this.camera, width / height, input("shows-navmesh").checked ? this.#navmeshReach : undefined, mayAsk);
  }

  /** @param {number} time */
  async #moveAnchor(time) {
    this.#isAnchoring = true;
    const at = this.camera.position.map(Math.round);
    const wind = this.world.topics.includes("wind") ? await ask("wind", { at, time }).catch(notify) : undefined;
    if (wind && wind.glsl !== this.anchor.glsl) this.renderer.setWind(wind);
    this.anchor = { ...this.anchor, ...wind, at, time };
    this.#isAnchoring = false;
    this.#isDue = this.renderer.isStale = true;
  }

  /** @param {number} now In milliseconds. */
  #tick(now) {
    requestAnimationFrame((later) => this.#tick(later));
    const [{ gl, camera, anchor }, last] = [this, this.#last];
    camera.fly(Math.min(now - last.tick, 100) / 1000);
    last.tick = now;
    if (camera.version !== last.observedVersion && now - last.observed > OBSERVE_MS) {
      this.client.observe(camera.position, camera.velocity);
      [last.observed, last.observedVersion] = [now, camera.version];
    }
    const isAdrift = distance(camera.position, anchor.at) > ANCHOR_METRES || now / 1000 - anchor.time > ANCHOR_SECONDS;
    if (isAdrift && !this.#isAnchoring) this.#moveAnchor(now / 1000);
    // Lists come no faster than they are drawn.
    this.#askForList(last.drawnList === this.draws.lists);

    // A slow GPU gets fewer frames, not a queue of them, so the page still answers and acks.
    if (this.#fence && gl.getSyncParameter(this.#fence, gl.SYNC_STATUS) === gl.UNSIGNALED) return;
    if (this.#fence) {
      const cost = performance.now() - last.drawn;
      last.restsUntil = cost > SLOW_MS ? performance.now() + 8 * cost : 0;
      gl.deleteSync(this.#fence);
      this.#fence = null;
    }
    // Without a GPU, frames take the time that loading needs.
    if (now < last.restsUntil && !this.client.status.idle && camera.version === last.drawnVersion) return;
    const isWanted = this.#isDue || camera.version !== last.drawnVersion || input("shows-wind").checked;
    if (!isWanted || !this.#surface.clientWidth || anchor.time < 0) return;
    last.drawn = performance.now();
    this.draw(input("shows-wind").checked ? now / 1000 : undefined);
    this.#fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
  }

  /** @param {number} [time] The wind's clock, in seconds; without it the air is still. */
  draw(time) {
    const [{ camera, anchor, renderer, world }, surface] = [this, this.#surface];
    const [width, height] = [surface.clientWidth, surface.clientHeight].map((it) => Math.round(it * Math.min(devicePixelRatio, 2)));
    if (surface.width !== width || surface.height !== height) [surface.width, surface.height] = [width, height];
    const shows = Object.fromEntries(SWITCHES.map((name) => [name, input(`shows-${name}`).checked]));
    const grids = world.grids.filter((it) => !it.always_loaded);
    const withGround = new Set([...this.client.active].filter((it) => it.terrain).map((it) => it.id.split(".")[0]));
    /** @param {typeof grids} some */
    const reach = (some) => Math.max(0, ...some.map((it) => (it.loading_range + it.cell_size) * 2 ** it.hlod_levels));
    renderer.draw({
      camera,
      list: this.draws.list,
      anchor: anchor.at,
      // The haze hides where the ground ends.
      sight: reach(grids.filter((it) => withGround.has(it.name))) || reach(grids) || 5000,
      navmeshReach: this.#navmeshReach,
      wind: anchor.uniforms.map((value, place) => (time === undefined ? 0 : value + ((anchor.rates[place] * (time - anchor.time)) % 1))),
      shows,
      path: this.tools.path,
      selected: this.#selected,
    });
    this.tools.draw();
    this.#caption(shows.levels);
    [this.#isDue, this.#last.drawnVersion, this.#last.drawnList] = [false, camera.version, this.draws.lists];
    this.frames++;
  }

  /** @param {boolean} showsLevels */
  #caption(showsLevels) {
    const [cells, { triangles, plants }] = [[...this.client.active], this.renderer.drawn];
    const levels = [...new Set(cells.map((it) => it.level))].sort((a, b) => a - b).map((level) => {
      const color = LEVEL_COLORS[level % LEVEL_COLORS.length].map((it) => 255 * it ** (1 / 2.2));
      return element("span", swatch(`rgb(${color})`), `${level ? `Proxies ${level}` : "Full detail"} `, element("b", count(cells.filter((it) => it.level === level).length)), "\u2003");
    });
    const figures = [plural(cells.length, "cell"), plural(plants, "plant"), plural(triangles, "triangle")].join(" · ");
    fill(byId("readout"), ...(showsLevels ? levels : [figures]));
  }
}
