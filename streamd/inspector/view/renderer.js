// Draws one frame: two shadow maps, then ground, models, sky, and what is see-through.

import { QUAD } from "../stream/sections.js";
import { Geometry, Program } from "./gl.js";
import { gather } from "./instances.js";
import { cross, distance, distanceToBox, dot, measuring, minus, plus, sieve, times, unit } from "./math.js";
import { Resources } from "./resources.js";
import { GROUND, GROUND_SHADOW, IMPOSTOR, IMPOSTOR_SHADOW, NAVMESH, PATH, SKY, SURFACES, modelShaders } from "./shaders.js";

/** @typedef {import("./math.js").Vector} Vector */
/** @typedef {import("./instances.js").Group} Group */
/**
 * @typedef {object} Scene
 * @property {import("./camera.js").Camera} camera
 * @property {Vector} anchor What positions count from, so that `f32` is enough anywhere.
 * @property {number} sight How far cells are loaded, in metres.
 * @property {number} detail How far full-detail cells are.
 * @property {number[]} wind The deformer's uniforms.
 * @property {Record<string, boolean>} shows
 * @property {{complete: boolean, points: Vector[]}} [path]
 * @property {string} [selected] A cell's id.
 */

const SUN = unit([-0.72, 0.5, 0.42]);
const SHADOW_PIXELS = 2048;
/** Props and plants take their levels of detail anew after the camera has moved this many metres. */
const REGATHER = 6;
export const LEVEL_COLORS = [[0.1, 0.75, 0.4], [0.1, 0.4, 1], [0.55, 0.25, 1], [1, 0.25, 0.45], [1, 0.6, 0.1]];
/** @type {import("../stream/sections.js").Material} */
const PLAIN = {
  key: "", color: [0.6, 0.6, 0.6, 1], emission: [0, 0, 0], roughness: 1, cutoff: 0,
  isBlended: false, isDoubleSided: false, isUnlit: false, texture: undefined, normals: undefined, glow: undefined,
};

/** As in KHR_texture_transform. @param {number[]} transform */
function uvMatrix([u, v, turn, width, height] = [0, 0, 0, 1, 1]) {
  return [Math.cos(turn) * width, -Math.sin(turn) * width, 0, Math.sin(turn) * height, Math.cos(turn) * height, 0, u, v, 1];
}

export class Renderer {
  /** The active cells, or what is shown of them, have changed. */
  isStale = true;
  /** Of the last frame, shadows aside. */
  drawn = { triangles: 0, plants: 0, props: 0 };
  /** @type {{group: Group, offset: number}[]} */
  #groups = [];
  #gatheredAt = [0, 0, 0];
  #gl;
  #client;
  #programs;
  #instances;
  #cascades;

  /** @param {import("./gl.js").GL} gl @param {import("../stream/client.js").Client} client @param {() => void} changed */
  constructor(gl, client, changed) {
    this.#gl = gl;
    this.#client = client;
    this.resources = new Resources(gl, client.assets, changed);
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

  /** @param {Scene} scene */
  #gather({ camera, anchor, shows }) {
    const [gl, groups] = [this.#gl, gather(this.#client, camera.position, anchor, shows.foliage)];
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#instances);
    gl.bufferData(gl.ARRAY_BUFFER, 48 * groups.reduce((sum, it) => sum + it.count, 0), gl.DYNAMIC_DRAW);
    let used = 0;
    this.#groups = groups.map((group) => {
      const offset = used;
      gl.bufferSubData(gl.ARRAY_BUFFER, offset, group.rows, 0, 12 * group.count);
      used += 48 * group.count;
      return { group, offset };
    });
    [this.#gatheredAt, this.isStale] = [camera.position, false];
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
    this.#drawGround(this.#programs.groundShadow, shared, scene, isSeen);
    this.#drawModels(this.#programs.modelShadow, shared, scene, (group) => !group.isGrass && isSeen(group), false);
    const viewer = plus(minus(centre, scene.anchor), times(SUN, 10 * scene.sight));
    this.#drawImpostors(this.#programs.impostorShadow, { ...shared, viewer }, scene, isSeen);
  }

  /** @param {Scene} scene */
  draw(scene) {
    const [gl, { camera, anchor, shows, sight }, programs] = [this.#gl, scene, this.#programs];
    const regathers = this.isStale || distance(camera.position, this.#gatheredAt) > Math.max(REGATHER, camera.clearance / 8);
    if (regathers) this.#gather(scene);
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.LEQUAL);
    gl.vertexAttrib4f(2, 1, 1, 1, 1);
    if (shows.shadows) {
      const radius = 2 ** Math.ceil(Math.log2(Math.max(100, 3 * camera.clearance)));
      this.#castShadows(scene, 0, plus(camera.position, times(camera.axes().forward, 0.8 * radius)), radius);
      // Wind cannot be seen that far, so this one is kept until the camera moves.
      if (regathers) this.#castShadows(scene, 1, camera.position, Math.max(0.7 * sight, 2 * radius));
    }

    const aspect = gl.drawingBufferWidth / gl.drawingBufferHeight;
    const toClip = camera.matrix(anchor, aspect);
    const isSeen = sieve(toClip, anchor);
    const shared = {
      toClip,
      eye: minus(camera.position, anchor),
      sun: SUN,
      haze: 0.8 / (sight + 2 * camera.clearance),
      shadows: [SURFACES, SURFACES + 1],
      toShadow: this.#cascades.flatMap((it) => it.matrix),
      shadowTexel: this.#cascades.map((it) => (shows.shadows ? it.texel : 0)),
      images: Array.from({ length: SURFACES }, (_, place) => place),
      deform_uniforms: scene.wind,
    };
    this.drawn = { triangles: 0, plants: 0, props: 0 };
    for (const { group } of this.#groups) this.drawn[group.model.stem ? "plants" : "props"] += group.count;
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    this.#drawGround(programs.ground, shared, scene, isSeen);
    this.#drawModels(programs.model, shared, scene, isSeen, false);
    this.#drawImpostors(programs.impostor, { ...shared, viewer: shared.eye }, scene, isSeen);
    gl.depthMask(false);
    gl.disable(gl.CULL_FACE);
    gl.bindVertexArray(null);
    programs.sky.use({ ...shared, lens: camera.lens(aspect).flat() });
    gl.drawArrays(gl.TRIANGLES, 0, 3);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    this.#drawModels(programs.model, shared, scene, isSeen, true);
    if (shows.navmesh) this.#drawNavmesh(shared, scene, isSeen);
    if (scene.path?.points.length) this.#drawPath(shared, scene, scene.path);
    gl.disable(gl.BLEND);
    gl.depthMask(true);
  }

  /** @param {Scene} scene @param {number} level */
  #tint({ shows }, level) {
    return [...LEVEL_COLORS[level % LEVEL_COLORS.length], shows.levels ? 0.4 : 0];
  }

  /** @param {Program} program @param {Record<string, any>} shared @param {Scene} scene @param {ReturnType<typeof sieve>} isSeen */
  #drawGround(program, shared, scene, isSeen) {
    const gl = this.#gl;
    program.use(shared);
    gl.enable(gl.CULL_FACE);
    gl.frontFace(gl.CCW);
    for (const cell of this.#client.active) {
      if (!cell.terrain || !isSeen(cell)) continue;
      const ground = this.resources.ground(cell, cell.terrain);
      program.set({ origin: minus(cell.origin, scene.anchor) });
      if (program === this.#programs.ground) {
        program.set({ ...ground.uniforms, tint: cell.id === scene.selected ? [1, 0.85, 0.4, 0.3] : this.#tint(scene, cell.level) });
        for (let place = 0; place < ground.materials.length; place++) this.resources.bind(place, ground.materials[place].texture);
      }
      gl.bindVertexArray(ground.array);
      gl.drawElements(gl.TRIANGLES, cell.terrain.indices.length, gl.UNSIGNED_INT, 0);
      this.drawn.triangles += cell.terrain.indices.length / 3;
    }
  }

  /** @param {Program} program @param {Record<string, any>} shared @param {Scene} scene @param {(group: Group) => boolean} isSeen @param {boolean} blends */
  #drawModels(program, shared, scene, isSeen, blends) {
    const gl = this.#gl;
    program.use(shared);
    for (const { group, offset } of this.#groups) {
      const { model } = group;
      const isWanted = model.mesh !== QUAD && (!blends || model.materials.some((it) => it.isBlended));
      const mesh = isWanted && isSeen(group) && this.#bindMesh(model.mesh, offset);
      if (!mesh) continue;
      gl.frontFace(model.isMirrored ? gl.CW : gl.CCW);
      const [handedness, upright] = [model.isMirrored ? -1 : 1, group.isGrass ? 0.7 : 0];
      program.set({ offset: model.offset, stem: model.stem, handedness, upright, tint: this.#tint(scene, group.level) });
      mesh.parts.forEach(({ first, count }, place) => {
        const { color, emission, roughness, cutoff, texture, isBlended, isDoubleSided, isUnlit } = model.materials[place] ?? model.materials[0] ?? PLAIN;
        if (isBlended !== blends || count === 0) return;
        if (isDoubleSided) gl.disable(gl.CULL_FACE);
        else gl.enable(gl.CULL_FACE);
        program.set({ baseColor: color, emission, roughness, cutoff, unlit: Number(isUnlit), blended: Number(isBlended) });
        program.set({ uvSet: texture?.set ?? 0, uvTransform: uvMatrix(texture?.transform) });
        this.resources.bind(0, texture);
        gl.drawElementsInstanced(gl.TRIANGLES, 3 * count, gl.UNSIGNED_INT, 12 * first, group.count);
        this.drawn.triangles += count * group.count;
      });
    }
  }

  /** @param {string} hash @param {number} offset Of its instances. */
  #bindMesh(hash, offset) {
    const [gl, mesh] = [this.#gl, this.resources.mesh(hash)];
    if (!mesh) return undefined;
    gl.bindVertexArray(mesh.array);
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#instances);
    for (const row of [0, 1, 2]) gl.vertexAttribPointer(5 + row, 4, gl.FLOAT, false, 48, offset + 16 * row);
    return mesh;
  }

  /** @param {Program} program @param {Record<string, any>} shared @param {Scene} scene @param {(group: Group) => boolean} isSeen */
  #drawImpostors(program, shared, scene, isSeen) {
    const gl = this.#gl;
    program.use({ ...shared, images: [0, 1, 2] });
    gl.disable(gl.CULL_FACE);
    for (const { group, offset } of this.#groups) {
      const { model } = group;
      if (model.mesh !== QUAD || !model.impostor || !isSeen(group)) continue;
      const { sphere, frames, hemisphere, atlas } = model.impostor;
      this.#bindMesh(QUAD, offset);
      program.set({ sphere, frames, hemisphere, offset: model.offset, stem: model.stem, tint: this.#tint(scene, group.level) });
      program.set({ emission: atlas.emission, unlit: Number(atlas.isUnlit) });
      [atlas.texture, atlas.normals, atlas.glow].forEach((texture, place) => this.resources.bind(place, texture));
      gl.drawElementsInstanced(gl.TRIANGLES, 6, gl.UNSIGNED_INT, 0, group.count);
      this.drawn.triangles += 2 * group.count;
    }
  }

  /** @param {Record<string, any>} shared @param {Scene} scene @param {ReturnType<typeof sieve>} isSeen */
  #drawNavmesh(shared, { camera, anchor, detail }, isSeen) {
    const [gl, program, reach] = [this.#gl, this.#programs.navmesh, detail + camera.clearance];
    program.use({ ...shared, reach });
    gl.disable(gl.CULL_FACE);
    for (const cell of this.#client.active) {
      if (cell.level > 0 || !isSeen(cell) || distanceToBox(camera.position, cell) > reach) continue;
      const { array, faceCorners, lineCorners } = this.resources.navigation(cell);
      if (faceCorners === 0) continue;
      gl.bindVertexArray(array);
      program.set({ origin: minus(cell.origin, anchor), outline: 0 });
      gl.drawArrays(gl.TRIANGLES, 0, faceCorners);
      program.set({ outline: 1 });
      gl.drawArrays(gl.LINES, faceCorners, lineCorners);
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
