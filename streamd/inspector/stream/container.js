// Opens cells and the frame that every stored form has. docs/cell-format.md gives the bytes.

/** @typedef {import("../view/math.js").Vector} Vector */

const utf8 = new TextDecoder();

/** Reads fields from one record, little-endian. A read past its end throws. */
export class Record {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** @param {number} at */
  u16(at) {
    return this.view.getUint16(at, true);
  }

  /** @param {number} at */
  u32(at) {
    return this.view.getUint32(at, true);
  }

  /** @param {number} at */
  f32(at) {
    return this.view.getFloat32(at, true);
  }

  /** @param {number} at @param {number} count */
  floats(at, count) {
    return Array.from({ length: count }, (_, place) => this.f32(at + 4 * place));
  }

  /** @param {number} at @returns {Vector} */
  position(at) {
    return [0, 8, 16].map((step) => this.view.getFloat64(at + step, true));
  }

  /** @param {number} at */
  hash(at) {
    return Array.from(this.bytes.subarray(at, at + 16), (byte) => byte.toString(16).padStart(2, "0")).join("");
  }

  /**
   * What the span at `at` points to in `column`.
   * @template T
   * @param {number} at
   * @param {{length: number, slice(start: number, end: number): T}} column
   */
  span(at, column) {
    const [start, count] = [this.u32(at), this.u32(at + 4)];
    if (start + count > column.length) throw new Error("a span lies outside its column");
    return column.slice(start, start + count);
  }

  /** @param {number} at @param {Uint8Array} column */
  text(at, column) {
    return utf8.decode(this.span(at, column));
  }
}

/** @param {Uint8Array} column @param {number} size */
export function records(column, size) {
  const count = Math.floor(column.length / size);
  return Array.from({ length: count }, (_, place) => new Record(column.subarray(place * size, (place + 1) * size)));
}

/** @param {Uint8Array} column */
export const floats = (column) => new Float32Array(column.buffer, column.byteOffset, column.length >> 2);
/** @param {Uint8Array} column */
export const words = (column) => new Uint32Array(column.buffer, column.byteOffset, column.length >> 2);
/** @param {Uint8Array} column */
export const shorts = (column) => new Int16Array(column.buffer, column.byteOffset, column.length >> 1);

/** @param {Uint8Array} bytes @param {number} start @param {number} length */
function part(bytes, start, length) {
  if (start + length > bytes.length) throw new Error("a part lies outside its bytes");
  return bytes.subarray(start, start + length);
}

/** @param {Uint8Array} bytes @param {string} tag */
function opened(bytes, tag) {
  const head = new Record(bytes);
  if (utf8.decode(part(bytes, 0, 4)) !== tag) throw new Error(`it does not start with ${tag}`);
  if (head.u32(4) !== 1) throw new Error(`${tag} has version ${head.u32(4)}, and this page reads 1`);
  return head;
}

/** The columns of a stored form. @param {Uint8Array} bytes @param {string} tag */
export function columns(bytes, tag) {
  const spans = records(part(bytes, 16, 8 * opened(bytes, tag).u32(8)), 8);
  return spans.map((span) => part(bytes, span.u32(0), span.u32(4)));
}

/** @param {Uint8Array} stored @param {number} length */
function lz4(stored, length) {
  const out = new Uint8Array(length);
  let [from, to] = [0, 0];
  /** @param {number} nibble */
  const count = (nibble) => {
    for (let more = nibble === 15; more; more = stored[from++] === 255) nibble += stored[from];
    return nibble;
  };
  while (from < stored.length) {
    const token = stored[from++];
    const literals = count(token >> 4);
    out.set(stored.subarray(from, from + literals), to);
    [from, to] = [from + literals, to + literals];
    if (from >= stored.length) break;
    const back = stored[from] | (stored[from + 1] << 8);
    from += 2;
    const end = Math.min(to + count(token & 15) + 4, length);
    for (; to < end; to++) out[to] = out[to - back];
  }
  if (to !== length) throw new Error("a compressed section does not decode");
  return out;
}

/** @param {Uint8Array} stored @param {number} codec @param {number} length */
function decode(stored, codec, length) {
  if (codec === 0) return stored;
  if (codec > 2) throw new Error(`this page does not know the codec ${codec}`);
  const planes = lz4(stored, length);
  if (codec === 1) return planes;
  const [joined, count] = [planes.slice(), length >> 2];
  for (let plane = 0; plane < 4; plane++) {
    for (let word = 0, sum = 0; word < count; word++) joined[4 * word + plane] = sum = (sum + planes[plane * count + word]) & 255;
  }
  return joined;
}

/** @param {Uint8Array} bytes */
export function openCell(bytes) {
  const head = opened(bytes, "OACL");
  const table = part(bytes, 128 + 40 * head.u32(12) + 28 * head.u32(16), 20 * head.u32(20));
  const entries = new Map(records(table, 20).map((entry) => [utf8.decode(entry.bytes.subarray(0, 4)), entry]));
  return {
    level: head.u16(28),
    origin: head.position(56),
    min: head.position(80),
    max: head.position(104),
    /** @param {string} tag */
    section(tag) {
      const entry = entries.get(tag);
      return entry && decode(part(bytes, entry.u32(8), entry.u32(12)), entry.bytes[6], entry.u32(16));
    },
  };
}
