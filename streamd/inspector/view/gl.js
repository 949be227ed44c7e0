// The little that is needed to use WebGL 2 briefly.

/** @typedef {WebGL2RenderingContext} GL */

export class Program {
  /** @type {Map<string, {place: WebGLUniformLocation | null, type: number}>} */
  #uniforms = new Map();
  #gl;
  #program;

  /** @param {GL} gl @param {string[]} sources The vertex shader, then the fragment shader. */
  constructor(gl, sources) {
    const program = gl.createProgram();
    const shaders = [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].map((stage, place) => {
      const shader = /** @type {WebGLShader} */ (gl.createShader(stage));
      gl.shaderSource(shader, `#version 300 es\nprecision highp float;\n${sources[place]}`);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
      return shader;
    });
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
      throw new Error(`A shader does not compile: ${shaders.map((it) => gl.getShaderInfoLog(it)).join("")}${gl.getProgramInfoLog(program)}`);
    }
    for (let index = 0; index < gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS); index++) {
      const { name, type } = /** @type {WebGLActiveInfo} */ (gl.getActiveUniform(program, index));
      this.#uniforms.set(name.replace("[0]", ""), { place: gl.getUniformLocation(program, name), type });
    }
    this.#gl = gl;
    this.#program = program;
  }

  /** @param {Record<string, number | number[]>} values */
  use(values) {
    this.#gl.useProgram(this.#program);
    this.set(values);
  }

  /** Skips the names that the shaders do not use. @param {Record<string, number | number[]>} values */
  set(values) {
    const gl = this.#gl;
    for (const name in values) {
      const [uniform, value] = [this.#uniforms.get(name), values[name]];
      if (!uniform) continue;
      const [{ place, type }, list] = [uniform, typeof value === "number" ? [value] : value];
      if (type === gl.FLOAT) gl.uniform1fv(place, list);
      else if (type === gl.FLOAT_VEC3) gl.uniform3fv(place, list);
      else if (type === gl.FLOAT_VEC4) gl.uniform4fv(place, list);
      else if (type === gl.FLOAT_MAT3) gl.uniformMatrix3fv(place, false, list);
      else if (type === gl.FLOAT_MAT4) gl.uniformMatrix4fv(place, false, list);
      else gl.uniform1iv(place, list);
    }
  }
}

/** A vertex array with the buffers that it owns. It is left bound. */
export class Geometry {
  /** @type {WebGLBuffer[]} */
  #buffers = [];
  #gl;

  /** @param {GL} gl */
  constructor(gl) {
    this.#gl = gl;
    this.array = gl.createVertexArray();
    gl.bindVertexArray(this.array);
  }

  /** @param {number} target @param {ArrayBufferView} data */
  upload(target, data) {
    const buffer = this.#gl.createBuffer();
    this.#gl.bindBuffer(target, buffer);
    this.#gl.bufferData(target, data, this.#gl.STATIC_DRAW);
    this.#buffers.push(buffer);
    return buffer;
  }

  /** Whole numbers are read as shares. @param {number} location @param {number} size @param {Float32Array | Int16Array | Uint8Array} data */
  attribute(location, size, data) {
    const gl = this.#gl;
    if (data.length === 0) return undefined;
    const buffer = this.upload(gl.ARRAY_BUFFER, data);
    gl.enableVertexAttribArray(location);
    gl.vertexAttribPointer(location, size, { 1: gl.UNSIGNED_BYTE, 2: gl.SHORT }[data.BYTES_PER_ELEMENT] ?? gl.FLOAT, true, 0, 0);
    return buffer;
  }

  free() {
    this.#gl.deleteVertexArray(this.array);
    for (const buffer of this.#buffers) this.#gl.deleteBuffer(buffer);
  }
}
