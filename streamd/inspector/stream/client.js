// A streaming client like any game's: the JSON wire form with inline delivery, over a WebSocket.

import { fromBase64, openSocket, token } from "../api.js";
import { openCell } from "./container.js";
import { readMips } from "./mips.js";
import { readMaterials, readMesh, readProps } from "./sections.js";
import { Terrain } from "./terrain.js";

/** @typedef {ReturnType<typeof readCell>} Cell */
/**
 * @typedef {object} Asset
 * @property {import("./sections.js").Mesh} [mesh]
 * @property {Uint8Array<ArrayBuffer>} [image] A file for the browser to decode.
 * @property {import("./mips.js").Mip[]} [mips] All that have come, from the largest.
 * @property {string[]} [lods] The hashes of a mesh's finer levels that have come, from the coarsest.
 * @property {Asset} [of] For a finer level, the asset whose `mips` or `lods` have it.
 */

const BUDGET = 512 * 2 ** 20;
const RETRY_MS = 1000;

/** Plants and the navmesh come with the draw list. @param {string} id @param {string} hash @param {Uint8Array} bytes */
function readCell(id, hash, bytes) {
  const { section, ...head } = openCell(bytes);
  const [materials, terrain, props] = ["MATS", "TERR", "PROP"].map(section);
  return {
    id,
    hash,
    ...head,
    terrain: terrain && new Terrain(terrain, materials ? readMaterials(materials) : []),
    props: props ? readProps(props) : [],
  };
}

/**
 * @typedef {object} Listener
 * @property {(mayEdit: boolean) => void} welcomed
 * @property {() => void} changed The active cells, or the levels of an asset, are others.
 * @property {(image: Asset) => void} mipsChanged
 * @property {() => void} revised The world has a new revision.
 * @property {(answer: any) => void} edited
 * @property {(fault: any) => void} refused An edit, or a listing of them that came too soon.
 * @property {(answer: any) => void} listed The world's edits.
 * @property {(message: string) => void} complained
 */

export class Client {
  /** @type {Set<Cell>} */
  active = new Set();
  /** Counts their changes. */
  version = 0;
  /** @type {Map<string, Asset>} */
  assets = new Map();
  /** As of the last `synced`. */
  status = { ready: false, idle: false, resident_bytes: 0 };
  /** The daemon's number for this client, while it is connected. @type {number | undefined} */
  number;
  /** The states that the page has given data layers. @type {Map<string, string>} */
  layers = new Map();
  /** @type {Map<string, Cell>} By revision. */
  #held = new Map();
  /** @type {any[]} The start of a swap, which waits for the rest so that both land in one frame. */
  #swap = [];
  /** @type {object[]} */
  #outbox = [];
  /** @type {object | undefined} */
  #observer;
  /** @type {WebSocket | undefined} */
  #socket;
  #syncsOwed = 0;
  #listener;

  /** @param {Listener} listener */
  constructor(listener) {
    this.#listener = listener;
    this.#connect();
    setInterval(() => this.#syncsOwed === 0 && this.send(), 250);
  }

  /** @param {number[]} position @param {number[]} velocity */
  observe(position, velocity) {
    this.#observer = { type: "observer", id: "camera", position, velocity };
    this.send(this.#observer);
  }

  /** @param {string} name @param {string} state */
  setLayer(name, state) {
    this.layers.set(name, state);
    this.send({ type: "layer", name, state });
  }

  /** Sends messages, and asks for the status that follows them. @param {object[]} messages */
  send(...messages) {
    if (this.number === undefined) return;
    if (messages.length) this.status = { ...this.status, ready: false, idle: false };
    this.#outbox.push(...messages, { type: "sync" });
    this.#syncsOwed++;
    this.#flush();
  }

  /** Says hello again, with the tokens as they now are. */
  reconnect() {
    this.#socket?.close();
  }

  #flush() {
    // The daemon takes a megabyte in one message.
    while (this.#outbox.length) this.#socket?.send(this.#outbox.splice(0, 512).map((it) => `${JSON.stringify(it)}\n`).join(""));
  }

  #connect() {
    const socket = (this.#socket = openSocket("stream"));
    const decoder = new TextDecoder();
    let unfinished = "";
    socket.onopen = () => {
      const wishes = { delivery: "inline", channels: ["render", "navigation"], resident_bytes: BUDGET };
      this.#outbox = [{ type: "hello", version: 1, name: "inspector", token: token(), edit_token: token("edit_token"), ...wishes }];
      this.#flush();
    };
    socket.onmessage = ({ data }) => {
      const lines = decoder.decode(data, { stream: true }).split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      for (const line of lines) this.#obey(JSON.parse(line));
      this.#flush();
    };
    socket.onclose = () => {
      for (const held of [this.assets, this.#held, this.active]) held.clear();
      this.version++;
      [this.number, this.#swap, this.#syncsOwed] = [undefined, [], 0];
      this.status = { ready: false, idle: false, resident_bytes: 0 };
      this.#listener.changed();
      setTimeout(() => this.#connect(), RETRY_MS);
    };
  }

  /** @param {any} message */
  #obey(message) {
    const { type, ticket, cell, hash } = message;
    switch (type) {
      case "welcome":
        this.number = message.client;
        this.#listener.welcomed(message.may_edit);
        for (const [name, state] of this.layers) this.setLayer(name, state);
        if (this.#observer) this.send(this.#observer);
        break;
      case "asset":
        this.#attempt(`The asset ${hash}`, () => {
          if (message.kind === "MESH") this.#takeMesh(hash, this.assets.get(message.of), fromBase64(message.data));
          if (message.kind === "IMAG") this.#takeImage(hash, fromBase64(message.data));
          if (message.kind === "MIPS") this.#takeLevel(hash, this.assets.get(message.of), fromBase64(message.data));
        });
        break;
      case "drop_asset": {
        const of = this.assets.get(hash)?.of;
        if (of?.mips) this.#setMips(of, of.mips.slice(1));
        of?.lods?.pop();
        this.assets.delete(hash);
        this.#listener.changed();
        break;
      }
      case "load": {
        const reason = this.#attempt(cell, () => this.#held.set(`${cell} ${hash}`, readCell(cell, hash, fromBase64(message.data))));
        this.#outbox.push(reason ? { type: "fail", ticket, reason } : { type: "ack", ticket });
        break;
      }
      case "activate":
      case "deactivate":
        if (this.#swap.push(message) >= (message.swap?.size ?? 1)) this.#trade();
        break;
      case "unload":
        this.#held.delete(`${cell} ${hash}`);
        this.#outbox.push({ type: "ack", ticket });
        break;
      case "synced":
        if (--this.#syncsOwed === 0) this.status = message;
        break;
      case "world":
        this.status = { ...this.status, idle: false };
        this.send();
        this.#listener.revised();
        break;
      case "edited":
        this.#listener.edited(message);
        break;
      case "edits":
        this.#listener.listed(message);
        break;
      case "error":
        if (message.edit || message.retry) this.#listener.refused(message);
        else this.#listener.complained(message.message);
    }
  }

  /** @param {string} hash @param {Asset | undefined} of @param {Uint8Array} bytes */
  #takeMesh(hash, of, bytes) {
    this.assets.set(hash, { mesh: readMesh(bytes), of });
    if (!of) return;
    (of.lods ??= []).push(hash);
    this.#listener.changed();
  }

  /** @param {string} hash @param {Uint8Array<ArrayBuffer>} file */
  #takeImage(hash, file) {
    const mips = readMips(file);
    this.assets.set(hash, mips ? { mips } : { image: file });
  }

  /** @param {string} hash @param {Asset | undefined} of @param {Uint8Array} file */
  #takeLevel(hash, of, file) {
    const finer = readMips(file);
    if (!of?.mips || !finer) return;
    this.assets.set(hash, { of });
    this.#setMips(of, [...finer, ...of.mips]);
  }

  /** @param {Asset} asset @param {import("./mips.js").Mip[]} mips */
  #setMips(asset, mips) {
    asset.mips = mips;
    this.#listener.mipsChanged(asset);
  }

  #trade() {
    this.version++;
    for (const { type, ticket, cell, hash } of this.#swap.splice(0)) {
      const held = this.#held.get(`${cell} ${hash}`);
      if (held && type === "activate") this.active.add(held);
      else if (held) this.active.delete(held);
      this.#outbox.push({ type: "ack", ticket });
    }
    this.#listener.changed();
  }

  /** Returns why it failed, if it did. @param {string} what @param {() => unknown} read */
  #attempt(what, read) {
    try {
      read();
      return undefined;
    } catch (error) {
      const reason = `${what} cannot be read: ${/** @type {Error} */ (error).message}`;
      this.#listener.complained(reason);
      return reason;
    }
  }
}
