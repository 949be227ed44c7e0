// Asks the daemon what to draw. It runs the Rust client's `DrawList` for this camera, over the cells and levels
// that the page holds. src/inspector/draws gives the messages.

import { fromBase64, openSocket } from "../api.js";
import { BOX, QUAD, boxMesh, readMaterials } from "../stream/sections.js";
import { minus } from "./math.js";

/** @typedef {import("./math.js").Vector} Vector */
/** @typedef {import("../stream/client.js").Cell} Cell */
/** @typedef {import("../stream/client.js").Asset} Asset */
/**
 * @typedef {object} Model
 * @property {"prop" | "plant" | "grass"} kind
 * @property {string} name
 * @property {string} [mesh] The hash of its asset.
 * @property {Asset} [shape] What is drawn if it has none.
 * @property {{sphere: number[], frames: number, hemisphere: boolean}} [impostor]
 * @property {import("../stream/sections.js").Material[]} materials
 * @property {boolean} mirrored
 * @property {Vector} root
 * @property {number} height A plant's, by which the wind bends it; otherwise 0.
 */
/** @typedef {{model: Model, asset: Asset, count: number, offset: number}} Draw */
/** @typedef {{id: string, cell: Cell, indices: Uint32Array}} Ground */
/** @typedef {{origin: Vector, corners: Float32Array, faceCorners: number, lineCorners: number}} Tile */
/**
 * What the page held when it asked. The list keeps showing that, so a swap or an edit leaves no gap.
 * @typedef {{cells: Map<string, Cell>, assets: Map<string, Asset>}} Held
 */
/**
 * @typedef {object} List
 * @property {Vector} eye What its matrices count from.
 * @property {boolean} isAllRound
 * @property {Held} held
 * @property {Draw[]} draws
 * @property {Uint8Array} instances
 * @property {Ground[]} ground
 * @property {Tile[]} tiles
 */

export const INSTANCE_BYTES = 52;
/** The list is for a view this many times as wide, which covers the start of a turn. */
const WIDER = 1.6;
/** What stands this many metres outside that can still cast a shadow into it. */
const MARGIN = 40;
/** A turn is taken to go on over a pause this long. */
const TURN_MS = 500;
const RETRY_MS = 1000;
/** @type {List} */
export const NOTHING = {
  eye: [0, 0, 0], isAllRound: false, held: { cells: new Map(), assets: new Map() }, draws: [], instances: new Uint8Array(), ground: [], tiles: [],
};

/** @param {any} described @returns {Model} */
function readModel(described) {
  const { kind, mesh, impostor, root, height } = described;
  const model = { ...described, materials: readMaterials(fromBase64(described.materials)) };
  if (mesh) return model;
  if (impostor) return { ...model, shape: QUAD };
  if (kind === "prop") return { ...model, shape: BOX };
  return { ...model, shape: { mesh: boxMesh(minus(root, [height / 4, 0, height / 4]), [height / 2, height, height / 2]) } };
}

export class Draws {
  list = NOTHING;
  /** Answers taken. */
  lists = 0;
  /** What need not be sent again, by id. @type {Map<string, any>} */
  #known = new Map();
  /** The last ground of each cell, by its hash. It outlasts the list, for when the camera turns back. @type {Map<string, Ground>} */
  #ground = new Map();
  /** What the daemon was last told, until that changes. @type {Held | undefined} */
  #told;
  /** The request that is not answered yet. @type {Pick<List, "eye" | "isAllRound" | "held"> | undefined} */
  #awaited;
  /** What the last request depended on. */
  #asked = { place: "", view: "", turns: 0, time: 0 };
  #isStale = true;
  #isChanging = false;
  #turnedAt = -Infinity;
  #retryAt = 0;
  /** Sockets closed since one last opened. */
  #refusals = 0;
  /** @type {WebSocket | undefined} */
  #socket;
  #client;
  #listener;

  /** @param {import("../stream/client.js").Client} client @param {{changed(): void, complained(message: string): void}} listener */
  constructor(client, listener) {
    this.#client = client;
    this.#listener = listener;
  }

  /** The page's cells or levels are others, or the world's. */
  invalidate() {
    [this.#told, this.#isStale] = [undefined, true];
  }

  /** Whether the list is the last word on what `update` was last given. */
  get isCurrent() {
    return !this.#isStale && !this.#awaited;
  }

  /**
   * Asks for a new list if one is needed, and `mayAsk`.
   * @param {import("./camera.js").Camera} camera @param {number} aspect
   * @param {number | undefined} navmesh How far its tiles are wanted. @param {boolean} mayAsk
   */
  update(camera, aspect, navmesh, mayAsk) {
    const [eye, last, now] = [camera.position, this.#asked, performance.now()];
    const matrix = camera.matrix(eye, aspect, WIDER);
    const view = [0, 4, 8, 12].map((start) => matrix.slice(start, start + 4));
    const asked = { place: String([eye, navmesh]), view: String([camera.heading, camera.pitch, aspect]), turns: camera.turns, time: now };
    this.#isStale ||= asked.place !== last.place || (asked.view !== last.view && !(this.#awaited ?? this.list).isAllRound);
    if (this.#client.number === undefined) return this.#clear();
    if (!this.#isStale || this.#awaited || !mayAsk || now < this.#retryAt) return;
    this.#socket ??= this.#connect();
    if (this.#socket.readyState !== WebSocket.OPEN) return;

    // A camera that is being turned gets all that is round it, so that the turn waits for nothing.
    if (asked.turns !== last.turns) this.#turnedAt = now;
    const isAllRound = now - this.#turnedAt < TURN_MS || (this.list.isAllRound && asked.place === last.place);
    const held = this.#told ? undefined : this.#holdings();
    this.#told ??= { cells: new Map(Array.from(this.#client.active, (it) => [it.hash, it])), assets: new Map(this.#client.assets) };
    // A fade starts now, however long the camera has rested.
    const elapsed = Math.min((now - last.time) / 1000, this.#isChanging ? 1 : 0.03);
    const seconds = matchMedia("(prefers-reduced-motion)").matches ? 1 : elapsed;
    const request = { eye, view: isAllRound ? undefined : view, margin: MARGIN, seconds, navmesh, held, known: [...this.#known.keys()] };
    this.#socket.send(JSON.stringify(request));
    [this.#awaited, this.#asked, this.#isStale] = [{ eye, isAllRound, held: this.#told }, asked, false];
  }

  #holdings() {
    const { active, assets } = this.#client;
    return {
      cells: Object.fromEntries(Array.from(active, (it) => [it.id, it.hash])),
      levels: Object.fromEntries([...assets].flatMap(([hash, { lods }]) => (lods?.length ? [[hash, lods.length]] : []))),
    };
  }

  #connect() {
    const socket = openSocket("draws", true);
    socket.onmessage = ({ data }) => (typeof data === "string" ? this.#listener.complained(`Nothing can be drawn: ${data}`) : this.#take(data));
    socket.onopen = () => (this.#refusals = 0);
    socket.onclose = () => {
      // One may come as the daemon stops.
      if (++this.#refusals > 2) this.#listener.complained("Nothing can be drawn: the WebSocket at /draws does not open.");
      this.#disconnect();
    };
    return socket;
  }

  /** The daemon closes a socket that has been idle, and the list then stays good. */
  #disconnect() {
    if (this.#socket) Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
    this.#isStale ||= Boolean(this.#awaited);
    this.#socket = this.#awaited = this.#told = undefined;
    this.#retryAt = performance.now() + RETRY_MS;
  }

  #clear() {
    if (this.#socket) this.#disconnect();
    if (this.list === NOTHING) return;
    [this.list, this.#known, this.#ground, this.#isStale] = [NOTHING, new Map(), new Map(), true];
    this.#listener.changed();
  }

  /** @param {ArrayBuffer} message */
  #take(message) {
    if (!this.#awaited) return;
    const [{ held }, before] = [this.#awaited, this.#known];
    const start = 4 + new DataView(message).getUint32(0, true);
    const head = JSON.parse(new TextDecoder().decode(new Uint8Array(message, 4, start - 4)));
    let at = start;
    /** Copied, so that what is kept does not keep the whole message. @param {number} bytes */
    const next = (bytes) => message.slice(at, (at += bytes));
    /** @template T @param {string} id @param {() => T} read @returns {T} */
    const remember = (id, read) => this.#known.set(id, before.get(id) ?? read()).get(id);
    this.#known = new Map();

    // For a revision that was replaced before the daemon could read it, the list still has the one before.
    /** @type {Draw[]} */
    const draws = [];
    for (const { id, count, model: described } of head.draws) {
      const model = remember(id, () => readModel(described));
      const asset = model.shape ?? held.assets.get(model.mesh ?? "") ?? this.list.draws.find((it) => it.model === model)?.asset;
      if (asset) draws.push({ model, asset, count, offset: at - start });
      at += INSTANCE_BYTES * count;
    }
    const instances = new Uint8Array(message, start, at - start);
    /** @type {Ground[]} */
    const ground = [];
    for (const { id, cell: hash, triangles = 0 } of head.ground) {
      const [cell, indices] = [held.cells.get(hash) ?? this.#ground.get(hash)?.cell, new Uint32Array(next(12 * triangles))];
      if (cell) ground.push(Object.assign(remember(id, () => ({ id, cell, indices })), { cell }));
    }
    const unseen = [...this.#ground].filter(([hash]) => held.cells.has(hash));
    this.#ground = new Map([...unseen, ...ground.map((it) => /** @type {const} */ ([it.cell.hash, it]))]);
    for (const it of this.#ground.values()) this.#known.set(it.id, it);
    for (const hash of head.unread) {
      const cell = held.cells.get(hash);
      if (cell?.terrain) ground.push({ id: hash, cell, indices: cell.terrain.indices });
    }
    const tiles = head.tiles.map((/** @type {any} */ { id, origin, corners: [faceCorners, lineCorners] = [0, 0] }) => {
      const corners = new Float32Array(next(16 * (faceCorners + lineCorners)));
      return remember(id, () => ({ origin, corners, faceCorners, lineCorners }));
    });

    this.list = { ...this.#awaited, draws, instances, ground, tiles };
    [this.#awaited, this.#isChanging] = [undefined, head.changing];
    this.#isStale ||= head.changing;
    this.lists++;
    if (head.problem) this.#listener.complained(head.problem);
    this.#listener.changed();
  }
}
