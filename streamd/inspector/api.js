// Asks the daemon. docs/inspector.md lists the topics.

/** @typedef {{min: number[], max: number[]}} Bounds */
/** @typedef {{name: string, cell_size: number, loading_range: number, hlod_levels: number, always_loaded: boolean}} Grid */
/**
 * @typedef {object} World
 * @property {string} hash
 * @property {number} cells
 * @property {number} bytes
 * @property {Bounds | null} bounds
 * @property {Grid[]} grids
 * @property {{name: string, initial: string}[]} layers
 * @property {string[]} topics What the daemon's embedder answers.
 */
/**
 * @typedef {object} ClientState
 * @property {number} number
 * @property {string | null} name
 * @property {number} observers
 * @property {boolean} ready
 * @property {boolean} blocked
 * @property {boolean} over_budget
 * @property {number} wanted_cells
 * @property {number} active_cells
 * @property {number} resident_bytes
 * @property {number} wanted_bytes
 * @property {number | null} allowance
 */
/**
 * @typedef {object} Observer
 * @property {number} client
 * @property {string} id
 * @property {number[]} position
 * @property {number[]} velocity
 * @property {number} look_ahead
 * @property {number} range_growth
 * @property {number} range_scale
 * @property {string[] | null} grids
 * @property {number | null} must_have
 * @property {any} shape
 */
/**
 * @typedef {object} State
 * @property {string} world
 * @property {Record<string, number>} figures
 * @property {number | null} budget
 * @property {number[][][]} history For each second, of passes and of loads: count, median, 99th percentile, longest.
 * @property {ClientState[]} clients
 * @property {Observer[]} observers
 * @property {number[]} cells Eight numbers each: x, z, width, depth, state, level, grid, layer.
 * @property {boolean} coarse
 * @property {number[]} counts
 */
/** @typedef {Record<string, string | number | number[] | undefined>} Query */

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Tokens last as long as the tab. */
export const token = (kind = "token") => sessionStorage.getItem(kind) ?? undefined;
/** @param {string} given */
export const setToken = (given, kind = "token") => sessionStorage.setItem(kind, given);

/** A header takes bytes, one for each character. */
const tokenBytes = () => String.fromCharCode(...new TextEncoder().encode(token()));

/** @param {string} name @param {boolean} [carriesToken] As a protocol, which is the only header that a page can set. */
export function openSocket(name, carriesToken) {
  const encoded = btoa(tokenBytes()).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  const socket = new WebSocket(new URL(name, location.href).href.replace(/^http/, "ws"), carriesToken ? [name, `bearer.${encoded}`] : []);
  socket.binaryType = "arraybuffer";
  return socket;
}

/** @param {string} topic @param {Query} query */
export async function request(topic, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const bytes = tokenBytes();
  const response = await fetch(`api/${topic}?${search}`, { headers: bytes ? { Authorization: `Bearer ${bytes}` } : {} });
  if (!response.ok) throw new Refusal(response.status, (await response.text()).trim());
  return response;
}

/** @param {string} topic @param {Query} [query] @returns {Promise<any>} */
export const ask = async (topic, query) => (await request(topic, query)).json();

/** @param {string} text @returns {Uint8Array<ArrayBuffer>} */
export function fromBase64(text) {
  const native = /** @type {any} */ (Uint8Array).fromBase64;
  if (native) return native(text);
  const plain = atob(text);
  const bytes = new Uint8Array(plain.length);
  for (let at = 0; at < plain.length; at++) bytes[at] = plain.charCodeAt(at);
  return bytes;
}
