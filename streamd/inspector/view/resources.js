// What the GPU holds of a draw list. It is made when first drawn, and freed when a list no longer needs it.

import { Geometry } from "./gl.js";
import { SURFACES } from "./shaders.js";

/** @typedef {import("../stream/client.js").Cell} Cell */
/** @typedef {import("../stream/client.js").Asset} Asset */
/** @typedef {import("../stream/sections.js").Material} Material */

/** By Vulkan's number for a format: WebGL's, and the extension of one that is compressed. */
const FORMATS = new Map([
  [37, { format: 0x8058 }],
  [43, { format: 0x8c43 }],
  [132, { format: 0x8c4c, extension: "WEBGL_compressed_texture_s3tc_srgb" }],
  [138, { format: 0x8c4f, extension: "WEBGL_compressed_texture_s3tc_srgb" }],
  [145, { format: 0x8e8c, extension: "EXT_texture_compression_bptc" }],
  [146, { format: 0x8e8d, extension: "EXT_texture_compression_bptc" }],
]);

export class Resources {
  /** Images that are being decoded. */
  pending = 0;
  /** @type {Map<object, Record<string, {free(): void}>>} */
  #made = new Map();
  /** @type {Map<string, WebGLSampler>} */
  #samplers = new Map();
  #gl;
  /** @type {Map<string, Asset>} */
  #assets = new Map();
  #changed;
  #white;

  /** @param {import("./gl.js").GL} gl @param {() => void} changed */
  constructor(gl, changed) {
    this.#gl = gl;
    this.#changed = changed;
    this.#white = this.#texture(new ImageData(new Uint8ClampedArray(4).fill(255), 1));
  }

  /** How many cells, assets, index buffers and tiles it has something of. */
  get size() {
    return this.#made.size;
  }

  /** @param {import("./draws.js").List} list */
  follow({ held, draws, ground, tiles }) {
    const listed = [...draws.map((it) => it.asset), ...ground.flatMap((it) => [it.cell, it.indices]), ...tiles];
    const needed = new Set([...listed, ...held.assets.values(), ...[...held.cells.values()].flatMap((it) => [it, it.terrain?.indices])]);
    for (const owner of this.#made.keys()) if (!(/** @type {Set<unknown>} */ (needed).has(owner))) this.release(owner);
    this.#assets = held.assets;
  }

  /** @param {object} owner */
  release(owner) {
    for (const made of Object.values(this.#made.get(owner) ?? {})) made.free();
    this.#made.delete(owner);
  }

  /** @template {{free(): void}} T @param {object} owner @param {string} kind @param {() => T} make */
  #once(owner, kind, make) {
    const all = this.#made.get(owner) ?? {};
    this.#made.set(owner, all);
    return /** @type {T} */ (all[kind] ??= make());
  }

  /** @param {Cell} cell @param {import("../stream/terrain.js").Terrain} terrain */
  ground(cell, { positions, normals, surfaces: all }) {
    return this.#once(cell, "ground", () => {
      const covers = all.map((surface) => ({ surface, cover: surface.weights.reduce((sum, weight) => sum + weight, 0) }));
      const surfaces = covers.filter((it) => it.cover > 0).sort((a, b) => b.cover - a.cover).slice(0, SURFACES).map((it) => it.surface);
      const geometry = new Geometry(this.#gl);
      geometry.attribute(0, 3, positions);
      geometry.attribute(1, 3, normals);
      for (let quartet = 0; quartet < SURFACES / 4; quartet++) {
        const packed = new Uint8Array((4 * positions.length) / 3);
        surfaces.slice(4 * quartet, 4 * quartet + 4).forEach(({ weights }, lane) => weights.forEach((weight, vertex) => (packed[4 * vertex + lane] = weight)));
        geometry.attribute(2 + quartet, 4, packed);
      }
      const uniforms = {
        surfaces: surfaces.length,
        colors: surfaces.flatMap((it) => it.material.color),
        mappings: surfaces.flatMap((it) => it.mapping),
      };
      return Object.assign(geometry, { materials: surfaces.map((it) => it.material), uniforms });
    });
  }

  /** @param {Uint32Array} indices */
  indexBuffer(indices) {
    return this.#once(indices, "indices", () => {
      const geometry = new Geometry(this.#gl);
      return Object.assign(geometry, { buffer: geometry.upload(this.#gl.ELEMENT_ARRAY_BUFFER, indices) });
    }).buffer;
  }

  /** @param {import("./draws.js").Tile} tile */
  tile(tile) {
    return this.#once(tile, "tile", () => {
      const geometry = new Geometry(this.#gl);
      geometry.attribute(0, 4, tile.corners);
      return geometry;
    });
  }

  /** @param {Asset} asset */
  mesh(asset) {
    const [gl, { mesh }] = [this.#gl, asset];
    if (!mesh) return undefined;
    return this.#once(asset, "mesh", () => {
      const [geometry, vertices] = [new Geometry(gl), mesh.positions.length / 3];
      geometry.attribute(0, 3, mesh.positions);
      geometry.attribute(1, 3, mesh.normals);
      geometry.attribute(2, 4, mesh.colors);
      geometry.attribute(3, 2, mesh.uvs.subarray(0, 2 * vertices));
      geometry.attribute(4, 2, mesh.uvs.subarray(2 * vertices, 4 * vertices));
      geometry.upload(gl.ELEMENT_ARRAY_BUFFER, mesh.indices);
      for (const ofInstance of [5, 6, 7, 8]) {
        gl.enableVertexAttribArray(ofInstance);
        gl.vertexAttribDivisor(ofInstance, 1);
      }
      return Object.assign(geometry, { parts: mesh.parts });
    });
  }

  /** Binds one of a material's textures; white until that is decoded, or if the browser cannot. @param {number} unit @param {Material["texture"]} use */
  bind(unit, use) {
    const [gl, asset] = [this.#gl, use && this.#assets.get(use.image)];
    const { image, mips } = asset ?? {};
    gl.activeTexture(gl.TEXTURE0 + unit);
    let texture = this.#white;
    if (asset && mips) texture = this.#once(asset, "image", () => this.#upload(mips)).texture;
    if (asset && image) texture = this.#once(asset, "image", () => this.#decode(asset, image, use?.isColor)).texture;
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.bindSampler(unit, use ? this.#sampler(use) : null);
  }

  /** @param {import("../stream/mips.js").Mip[]} mips */
  #upload(mips) {
    const [gl, { format = 0, extension = "" } = {}] = [this.#gl, FORMATS.get(mips[0]?.format)];
    if (!format || (extension && !gl.getExtension(extension))) {
      console.warn('This GPU does not read a texture\'s format. For such a device, bake with textures.format = "original".');
      return { texture: this.#white, free() {} };
    }
    const texture = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, texture);
    mips.forEach(({ width, height, data }, level) => {
      if (extension) gl.compressedTexImage2D(gl.TEXTURE_2D, level, format, width, height, 0, data);
      else gl.texImage2D(gl.TEXTURE_2D, level, format, width, height, 0, gl.RGBA, gl.UNSIGNED_BYTE, data);
    });
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAX_LEVEL, mips.length - 1);
    return { texture, free: () => gl.deleteTexture(texture) };
  }

  /** @param {Asset} asset @param {Uint8Array<ArrayBuffer>} file */
  #decode(asset, file, isColor = true) {
    const image = { texture: this.#white, free: () => void (image.texture !== this.#white && this.#gl.deleteTexture(image.texture)) };
    this.pending++;
    createImageBitmap(new Blob([file]), { premultiplyAlpha: "none", colorSpaceConversion: "none" })
      .then((bitmap) => {
        if (this.#made.has(asset)) image.texture = this.#texture(bitmap, isColor);
        bitmap.close();
      })
      .catch(() => console.warn("An image is in a format that this browser does not read."))
      .finally(() => {
        this.pending--;
        this.#changed();
      });
    return image;
  }

  /** @param {TexImageSource} source */
  #texture(source, isColor = true) {
    const [gl, texture] = [this.#gl, this.#gl.createTexture()];
    gl.activeTexture(gl.TEXTURE0);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, isColor ? gl.SRGB8_ALPHA8 : gl.RGBA8, gl.RGBA, gl.UNSIGNED_BYTE, source);
    gl.generateMipmap(gl.TEXTURE_2D);
    return texture;
  }

  /** @param {NonNullable<Material["texture"]>} use */
  #sampler({ wrap, isNearest }) {
    const [gl, key] = [this.#gl, `${wrap} ${isNearest}`];
    const known = this.#samplers.get(key);
    if (known) return known;
    const [sampler, modes] = [gl.createSampler(), [gl.REPEAT, gl.MIRRORED_REPEAT, gl.CLAMP_TO_EDGE]];
    gl.samplerParameteri(sampler, gl.TEXTURE_WRAP_S, modes[wrap[0]]);
    gl.samplerParameteri(sampler, gl.TEXTURE_WRAP_T, modes[wrap[1]]);
    gl.samplerParameteri(sampler, gl.TEXTURE_MAG_FILTER, isNearest ? gl.NEAREST : gl.LINEAR);
    gl.samplerParameteri(sampler, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
    this.#samplers.set(key, sampler);
    return sampler;
  }
}
