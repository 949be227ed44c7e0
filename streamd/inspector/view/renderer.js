// Draws one frame: two shadow maps, then ground, models, sky, and what is see-through.

import { INSTANCE_BYTES, NOTHING } from "./draws.js";
import { Geometry, Program } from "./gl.js";
import { cross, dot, measuring, minus, plus, sieve, times, unit } from "./math.js";
import { Resources } from "./resources.js";
import { GROUND, GROUND_SHADOW, IMPOSTOR, IMPOSTOR_SHADOW, NAVMESH, PATH, SKY, SURFACES, modelShaders } from "./shaders.js";

/** @typedef {import("./math.js").Vector} Vector */
/** @typedef {import("./draws.js").Draw} Draw */
/**
 * @typedef {object} Scene
 * @property {import("./camera.js").Camera} camera
 * @property {import("./draws.js").List} list
 * @property {Vector} anchor What positions count from, so that `f32` is enough anywhere.
 * @property {number} sight How far cells are loaded, in metres.
 * @property {number} navmeshReach
 * @property {number[]} wind The deformer's uniforms.
 * @property {Record<string, boolean>} shows
 * @property {{complete: boolean, points: Vector[]}} [path]
 * @property {string} [selected] A cell's id.
 */

const SUN = unit([-0.72, 0.5, 0.42]);
const SHADOW_PIXELS = 2048;
export const LEVEL_COLORS = [[0.1, 0.75, 0.4], [0.1, 0.4, 1], [0.55, 0.25, 1], [1, 0.25, 0.45], [1, 0.6, 0.1]];
/** @type {import("../stream/sections.js").Material} */
const PLAIN = {
  color: [0.6, 0.6, 0.6, 1], emission: [0, 0, 0], roughness: 1, cutoff: 0,
  isBlended: false, isDoubleSided: false, isUnlit: false, texture: undefined, normals: undefined, glow: undefined,
};

/** As in KHR_texture_transform. @param {number[]} transform */
function uvMatrix([u, v, turn, width, height] = [0, 0, 0, 1, 1]) {
  return [Math.cos(turn) * width, -Math.sin(turn) * width, 0, Math.sin(turn) * height, Math.cos(turn) * height, 0, u, v, 1];
}

/** @param {Scene} scene */
const shown = ({ list, shows }) => list.draws.filter((it) => shows.foliage || it.model.kind === "prop");

export class Renderer {
  /** The anchor, or what is shown, has changed. */
  isStale = true;
  /** Of the last frame, shadows aside. Grass counts as plants. */
  drawn = { triangles: 0, plants: 0, props: 0 };
  /** The one whose instances are on the GPU. */
  #list = NOTHING;
  #gl;
  #programs;
  #instances;
  #cascades;

  /** @param {import("./gl.js").GL} gl @param {() => void} changed */
  constructor(gl, changed) {
    this.#gl = gl;
    this.resources = new Resources(gl, changed);
    const [sky, ground, groundShadow, navmesh, path] = [SKY, GROUND, GROUND_SHADOW, NAVMESH, PATH].map((it) => new Program(gl, it));
    const [impostor, impostorShadow] = [IMPOSTOR, IMPOSTOR_SHADOW].map((it) => new Program(gl, it));
    this.#programs = { sky, ground, groundShadow, navmesh, path, impostor, impostorShadow, ...this.#modelPrograms() };
    this.#instances = gl.createBuffer();
    this.#cascades = [0, 1].map((place) => this.#shadowMap(SURFACES + place));
  }

  /** @param {Parameters<typeof modelShaders>[0]} [wind] */
  #modelPrograms(wind) {
    const { sight, shadow } = modelShaders(wind);
    return { model: new Program(this.#gl, sight), modelShadow: new Program(this.#gl, shadow) };
  }

  /** @param {Parameters<typeof modelShaders>[0]} wind */
  setWind(wind) {
    Object.assign(this.#programs, this.#modelPrograms(wind));
  }

  /** Its texture stays bound to `textureUnit`. @param {number} textureUnit */
  #shadowMap(textureUnit) {
    const [gl, texture, target] = [this.#gl, this.#gl.createTexture(), this.#gl.createFramebuffer()];
    gl.activeTexture(gl.TEXTURE0 + textureUnit);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texStorage2D(gl.TEXTURE_2D, 1, gl.DEPTH_COMPONENT24, SHADOW_PIXELS, SHADOW_PIXELS);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_COMPARE_MODE, gl.COMPARE_REF_TO_TEXTURE);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    gl.bindFramebuffer(gl.FRAMEBUFFER, target);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.TEXTURE_2D, texture, 0);
    return { target, matrix: Array(16).fill(0), texel: 0 };
  }

  /** @param {import("./draws.js").List} list */
  #upload(list) {
    const gl = this.#gl;
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#instances);
    gl.bufferData(gl.ARRAY_BUFFER, list.instances, gl.DYNAMIC_DRAW);
    this.resources.follow(list);
    [this.#list, this.isStale] = [list, true];
  }

  /** @param {Scene} scene @param {number} place @param {Vector} centre @param {number} radius */
  #castShadows(scene, place, centre, radius) {
    const [gl, cascade, texel] = [this.#gl, this.#cascades[place], (2 * radius) / SHADOW_PIXELS];
    const right = unit(cross([0, 1, 0], SUN));
    // Moving by whole texels keeps the shadows' edges from crawling.
    const [across, up] = [right, cross(SUN, right)].map(
      (axis) => /** @type {[Vector, number]} */ ([times(axis, 1 / radius), (dot(axis, centre) % texel) / radius]),
    );
    cascade.matrix = measuring(minus(centre, scene.anchor), [across, up, [times(SUN, -0.5 / scene.sight), 0], [[0, 0, 0], 1]]);
    cascade.texel = texel;
    gl.bindFramebuffer(gl.FRAMEBUFFER, cascade.target);
    gl.viewport(0, 0, SHADOW_PIXELS, SHADOW_PIXELS);
    gl.clear(gl.DEPTH_BUFFER_BIT);
    const [shared, isSeen] = [{ toClip: cascade.matrix, deform_uniforms: scene.wind }, sieve(cascade.matrix, scene.anchor)];
    const { ground, held } = scene.list;
    const listed = new Set(ground.map((it) => it.cell));
    // A mountain that is out of view still casts its shadow.
    const unlisted = [...held.cells.values()].flatMap((cell) => (cell.terrain && !listed.has(cell) ? [{ cell, indices: cell.terrain.indices }] : []));
    this.#drawGround(this.#programs.groundShadow, shared, scene, [...ground, ...unlisted].filter((it) => isSeen(it.cell)));
    const draws = shown(scene).filter((it) => it.model.kind !== "grass");
    this.#drawModels(this.#programs.modelShadow, shared, scene, draws, false);
    const viewer = plus(minus(centre, scene.anchor), times(SUN, 10 * scene.sight));
    this.#drawImpostors(this.#programs.impostorShadow, { ...shared, viewer }, scene, draws);
  }

  /** @param {Scene} scene */
  draw(scene) {
    const [gl, { camera, list, anchor, shows, sight }, programs] = [this.#gl, scene, this.#programs];
    if (list !== this.#list) this.#upload(list);
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.LEQUAL);
    gl.vertexAttrib4f(2, 1, 1, 1, 1);
    if (shows.shadows) {
      const radius = 2 ** Math.ceil(Math.log2(Math.max(100, 3 * camera.clearance)));
      this.#castShadows(scene, 0, plus(camera.position, times(camera.axes().forward, 0.8 * radius)), radius);
      // Wind cannot be seen that far, so this one is kept until the next list.
      if (this.isStale) this.#castShadows(scene, 1, camera.position, Math.max(0.7 * sight, 2 * radius));
    }

    const aspect = gl.drawingBufferWidth / gl.drawingBufferHeight;
    const draws = shown(scene);
    const shared = {
      toClip: camera.matrix(anchor, aspect),
      eye: minus(camera.position, anchor),
      sun: SUN,
      haze: 0.8 / (sight + 2 * camera.clearance),
      shadows: [SURFACES, SURFACES + 1],
      toShadow: this.#cascades.flatMap((it) => it.matrix),
      shadowTexel: this.#cascades.map((it) => (shows.shadows ? it.texel : 0)),
      images: Array.from({ length: SURFACES }, (_, place) => place),
      deform_uniforms: scene.wind,
    };
    [this.drawn, this.isStale] = [{ triangles: 0, plants: 0, props: 0 }, false];
    for (const { model, count } of draws) this.drawn[model.kind === "prop" ? "props" : "plants"] += count;
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    this.#drawGround(programs.ground, shared, scene, list.ground);
    this.#drawModels(programs.model, shared, scene, draws, false);
    this.#drawImpostors(programs.impostor, { ...shared, viewer: shared.eye }, scene, draws);
    gl.depthMask(false);
    gl.disable(gl.CULL_FACE);
    gl.bindVertexArray(null);
    programs.sky.use({ ...shared, lens: camera.lens(aspect).flat() });
    gl.drawArrays(gl.TRIANGLES, 0, 3);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    this.#drawModels(programs.model, shared, scene, draws, true);
    if (shows.navmesh) this.#drawNavmesh(shared, scene);
    if (scene.path?.points.length) this.#drawPath(shared, scene, scene.path);
    gl.disable(gl.BLEND);
    gl.depthMask(true);
  }

  /** @param {Program} program @param {Record<string, any>} shared @param {Scene} scene @param {{cell: import("../stream/client.js").Cell, indices: Uint32Array}[]} patches */
  #drawGround(program, shared, scene, patches) {
    const gl = this.#gl;
    program.use(shared);
    gl.enable(gl.CULL_FACE);
    gl.frontFace(gl.CCW);
    for (const { cell, indices } of patches) {
      if (!cell.terrain) continue;
      const [ground, buffer] = [this.resources.ground(cell, cell.terrain), this.resources.indexBuffer(indices)];
      program.set({ origin: minus(cell.origin, scene.anchor) });
      if (program === this.#programs.ground) {
        const byLevel = [...LEVEL_COLORS[cell.level % LEVEL_COLORS.length], scene.shows.levels ? 0.4 : 0];
        program.set({ ...ground.uniforms, tint: cell.id === scene.selected ? [1, 0.85, 0.4, 0.3] : byLevel });
        for (let place = 0; place < ground.materials.length; place++) this.resources.bind(place, ground.materials[place].texture);
      }
      gl.bindVertexArray(ground.array);
      gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, buffer);
      gl.drawElements(gl.TRIANGLES, indices.length, gl.UNSIGNED_INT, 0);
      this.drawn.triangles += indices.length / 3;
    }
  }

  /** @param {Program} program @param {Record<string, any>} shared @param {Scene} scene @param {Draw[]} draws @param {boolean} blends */
  #drawModels(program, shared, { list, anchor }, draws, blends) {
    const gl = this.#gl;
    program.use({ ...shared, origin: minus(list.eye, anchor) });
    for (const draw of draws) {
      const { model } = draw;
      const isWanted = !model.impostor && (!blends || model.materials.some((it) => it.isBlended));
      const mesh = isWanted && this.#bindMesh(draw);
      if (!mesh) continue;
      gl.frontFace(model.mirrored ? gl.CW : gl.CCW);
      program.set({ root: model.root, stem: model.height, handedness: model.mirrored ? -1 : 1, upright: model.kind === "grass" ? 0.7 : 0 });
      mesh.parts.forEach(({ first, count }, place) => {
        const { color, emission, roughness, cutoff, texture, isBlended, isDoubleSided, isUnlit } = model.materials[place] ?? model.materials[0] ?? PLAIN;
        if (isBlended !== blends || count === 0) return;
        if (isDoubleSided) gl.disable(gl.CULL_FACE);
        else gl.enable(gl.CULL_FACE);
        program.set({ baseColor: color, emission, roughness, cutoff, unlit: Number(isUnlit), blended: Number(isBlended) });
        program.set({ uvSet: texture?.set ?? 0, uvTransform: uvMatrix(texture?.transform) });
        this.resources.bind(0, texture);
        gl.drawElementsInstanced(gl.TRIANGLES, 3 * count, gl.UNSIGNED_INT, 12 * first, draw.count);
        this.drawn.triangles += count * draw.count;
      });
    }
  }

  /** @param {Draw} draw */
  #bindMesh({ asset, offset }) {
    const [gl, mesh] = [this.#gl, this.resources.mesh(asset)];
    if (!mesh) return undefined;
    gl.bindVertexArray(mesh.array);
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#instances);
    // Three rows, and a weight.
    [4, 4, 4, 1].forEach((size, place) => gl.vertexAttribPointer(5 + place, size, gl.FLOAT, false, INSTANCE_BYTES, offset + 16 * place));
    return mesh;
  }

  /** @param {Program} program @param {Record<string, any>} shared @param {Scene} scene @param {Draw[]} draws */
  #drawImpostors(program, shared, { list, anchor }, draws) {
    const gl = this.#gl;
    program.use({ ...shared, origin: minus(list.eye, anchor), images: [0, 1, 2] });
    gl.disable(gl.CULL_FACE);
    for (const draw of draws) {
      const { impostor, root, height, materials: [atlas] } = draw.model;
      if (!impostor) continue;
      this.#bindMesh(draw);
      program.set({ ...impostor, hemisphere: Number(impostor.hemisphere), root, stem: height });
      program.set({ emission: atlas.emission, unlit: Number(atlas.isUnlit) });
      [atlas.texture, atlas.normals, atlas.glow].forEach((texture, place) => this.resources.bind(place, texture));
      gl.drawElementsInstanced(gl.TRIANGLES, 6, gl.UNSIGNED_INT, 0, draw.count);
      this.drawn.triangles += 2 * draw.count;
    }
  }

  /** @param {Record<string, any>} shared @param {Scene} scene */
  #drawNavmesh(shared, { list, anchor, navmeshReach: reach }) {
    const [gl, program] = [this.#gl, this.#programs.navmesh];
    program.use({ ...shared, reach });
    gl.disable(gl.CULL_FACE);
    for (const tile of list.tiles) {
      gl.bindVertexArray(this.resources.tile(tile).array);
      program.set({ origin: minus(tile.origin, anchor), outline: 0 });
      gl.drawArrays(gl.TRIANGLES, 0, tile.faceCorners);
      program.set({ outline: 1 });
      gl.drawArrays(gl.LINES, tile.faceCorners, tile.lineCorners);
    }
  }

  /** It shows faintly through what hides it. @param {Record<string, any>} shared @param {Scene} scene @param {NonNullable<Scene["path"]>} path */
  #drawPath(shared, { anchor }, { complete, points }) {
    const [gl, program, strip] = [this.#gl, this.#programs.path, new Geometry(this.#gl)];
    /** @param {(point: Vector, place: number) => Vector} value */
    const doubled = (value) => Float32Array.from(points.map(value).flatMap((it) => [...it, ...it]));
    strip.attribute(0, 3, doubled((point) => minus(point, anchor)));
    strip.attribute(1, 3, doubled((point, place) => minus(points[place + 1] ?? point, points[place - 1] ?? point)));
    program.use({ ...shared, width: 3.6 / /** @type {HTMLCanvasElement} */ (gl.canvas).clientHeight });
    gl.disable(gl.CULL_FACE);
    for (const [test, alpha] of [[gl.GREATER, 0.22], [gl.LEQUAL, 1]]) {
      gl.depthFunc(test);
      program.set({ color: complete ? [1, 0.82, 0.29, alpha] : [1, 0.42, 0.48, alpha] });
      gl.drawArrays(gl.TRIANGLE_STRIP, 0, 2 * points.length);
    }
    strip.free();
  }
}
