// The mips of a texture, from the KTX2 files that a bake writes.

/** @typedef {{format: number, width: number, height: number, data: Uint8Array}} Mip `format` is Vulkan's number. */

const SIGNATURE = [0xab, 0x4b, 0x54, 0x58, 0x20, 0x32, 0x30];

/** From the largest; or nothing, for a file of another kind. @param {Uint8Array} file @returns {Mip[] | undefined} */
export function readMips(file) {
  if (!SIGNATURE.every((byte, at) => file[at] === byte)) return undefined;
  const view = new DataView(file.buffer, file.byteOffset, file.byteLength);
  /** @param {number} at */
  const word = (at) => view.getUint32(at, true);
  const isSupercompressed = word(44) !== 0;
  if (isSupercompressed) return undefined;
  return Array.from({ length: Math.min(word(40), 32) }, (_, level) => {
    const [offset, length] = [word(80 + 24 * level), word(88 + 24 * level)];
    const [width, height] = [word(20), word(24)].map((side) => Math.max(side >> level, 1));
    return { format: word(12), width, height, data: file.subarray(offset, offset + length) };
  });
}
