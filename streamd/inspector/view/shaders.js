// The shaders. Positions count from an anchor near the camera, and colours are linear until `finish`.

import * as impostor from "./impostor.js";

/** The most paint layers, the base among them, that one patch of ground is drawn with. */
export const SURFACES = 12;

const AIR = `
uniform vec3 eye, sun;
uniform float haze;
const vec3 SUNLIGHT = vec3(1.72, 1.48, 1.12);

vec3 sky(vec3 way) {
  float up = max(way.y, 0.0), glare = max(dot(way, sun), 0.0);
  vec3 color = mix(vec3(0.66, 0.78, 0.92), vec3(0.11, 0.30, 0.78), 1.0 - exp(-3.6 * up));
  return color + vec3(0.55, 0.36, 0.12) * (pow(glare, 5.0) * 0.6 + pow(glare, 90.0));
}

vec3 finish(vec3 color) {
  vec3 shoulder = 0.6 + 0.4 * (1.0 - exp((0.6 - color) / 0.4));
  return pow(mix(color, shoulder, step(0.6, color)), vec3(1.0 / 2.2));
}
`;

const LIGHT = `${AIR}
uniform highp sampler2DShadow shadows[2];
uniform mat4 toShadow[2];
uniform float shadowTexel[2];
uniform vec4 tint;

// The light that arrives, and how far inside the map the point is.
vec2 cascade(highp sampler2DShadow map, mat4 matrix, float texel, vec3 at, vec3 normal) {
  vec3 spot = (matrix * vec4(at + (1.6 * normal + sun) * texel, 1.0)).xyz;
  float inside = smoothstep(1.0, 0.85, max(abs(spot.x), abs(spot.y))), lit = 0.0;
  if (inside == 0.0) return vec2(1.0, 0.0);
  vec2 reach = 0.6 / vec2(textureSize(map, 0));
  for (int tap = 0; tap < 4; tap++) {
    lit += textureLod(map, 0.5 + 0.5 * spot + vec3(reach * (2.0 * vec2(tap & 1, tap >> 1) - 1.0), 0.0), 0.0);
  }
  return vec2(lit / 4.0, inside);
}

float sunshine(vec3 at, vec3 normal) {
  if (shadowTexel[0] == 0.0) return 1.0;
  vec2 near = cascade(shadows[0], toShadow[0], shadowTexel[0], at, normal);
  if (near.y == 1.0) return near.x;
  vec2 far = cascade(shadows[1], toShadow[1], shadowTexel[1], at, normal);
  return mix(mix(1.0, far.x, far.y), near.x, near.y);
}

vec3 shade(vec3 albedo, vec3 at, vec3 normal, float roughness) {
  albedo = mix(albedo, tint.rgb, tint.a);
  float facing = max(dot(normal, sun), 0.0), direct = facing > 0.0 ? sunshine(at, normal) : 0.0;
  vec3 ambient = mix(vec3(0.20, 0.19, 0.15), vec3(0.30, 0.39, 0.56), 0.5 + 0.5 * normal.y);
  vec3 color = albedo * (ambient + SUNLIGHT * facing * direct);
  if (roughness < 0.7) {
    vec3 way = normalize(at - eye), mirrored = reflect(way, normal);
    float gloss = 1.0 - roughness / 0.7, glancing = pow(1.0 - abs(dot(way, normal)), 5.0);
    color = mix(color, sky(mirrored), gloss * (0.04 + 0.7 * glancing));
    color += SUNLIGHT * direct * gloss * gloss * pow(max(dot(mirrored, sun), 0.0), 4.0 + 300.0 * gloss * gloss);
  }
  return color;
}

vec3 throughAir(vec3 color, vec3 at) {
  float depth = distance(at, eye);
  vec3 way = normalize(at - eye), clear = exp(-depth * max(haze, 4e-5) * vec3(0.34, 0.44, 0.62) - pow(depth * haze, 6.0));
  return finish(mix(sky(vec3(way.x, 0.0, way.z)), color, clear));
}
`;

// A plant is darker towards its foot, and each differs a little.
const PLANT_SHADE = `
float plantShade(float rise, float seed) { return (0.72 + 0.4 * clamp(rise, 0.0, 1.0)) * (0.85 + 0.3 * fract(97.0 * seed)); }
`;

// The two LODs of an instance that is fading share out its pixels.
const FADE = `
flat in float fade;
float dither() { return fract(52.98 * fract(dot(gl_FragCoord.xy, vec2(0.06711, 0.00584)))); }
bool isFaded() { return fade < 0.0 ? dither() < 1.0 + fade : dither() >= fade; }
`;

const EMPTY = "void main() {}";

export const SKY = [
  `uniform mat3 lens;
  out vec3 way;
  void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0;
    way = lens * vec3(corner, 1.0);
    gl_Position = vec4(corner, 1.0, 1.0);
  }`,
  `${AIR}
  in vec3 way;
  out vec4 pixel;
  float speck(vec2 at) { return fract(sin(dot(at, vec2(127.1, 311.7))) * 43758.5453); }
  float billow(vec2 at) {
    vec2 corner = floor(at), part = smoothstep(0.0, 1.0, fract(at)), step = vec2(1.0, 0.0);
    return mix(mix(speck(corner), speck(corner + step), part.x), mix(speck(corner + step.yx), speck(corner + 1.0), part.x), part.y);
  }
  void main() {
    vec3 to = normalize(way), color = sky(vec3(to.x, max(to.y, 0.0), to.z));
    if (to.y > 0.0) {
      vec2 at = 1.7 * to.xz / (to.y + 0.14) + 11.0;
      float cloud = 0.0;
      for (float weight = 0.5; weight > 0.02; weight /= 2.0, at = mat2(1.7, 1.2, -1.2, 1.7) * at) cloud += weight * billow(at);
      color = mix(color, vec3(1.15, 1.12, 1.08), 0.85 * smoothstep(0.48, 0.78, cloud) * smoothstep(0.0, 0.16, to.y));
    }
    pixel = vec4(finish(color), 1.0);
  }`,
];

const GROUND_VERTEX = `
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in mat3x4 paint;
uniform mat4 toClip;
uniform vec3 origin;
out vec3 at, slope;
out vec2 plan;
out mat3x4 weights;
void main() {
  at = origin + position;
  slope = normal;
  plan = position.xz;
  weights = paint;
  gl_Position = toClip * vec4(at, 1.0);
}`;

// An array of samplers takes only constant indices.
const LAYERS = Array.from({ length: SURFACES }, (_, place) => {
  const [weight, mapping] = [`weights[${place >> 2}][${place & 3}]`, `mappings[${place}]`];
  return `if (surfaces > ${place}) {
    sum += ${weight} * vec4(colors[${place}].rgb * texture(images[${place}], plan * ${mapping}.xy + ${mapping}.zw).rgb, 1.0);`;
});

export const GROUND = [
  GROUND_VERTEX,
  `${LIGHT}
  uniform int surfaces;
  uniform sampler2D images[${SURFACES}];
  uniform vec4 colors[${SURFACES}], mappings[${SURFACES}];
  in vec3 at, slope;
  in vec2 plan;
  in mat3x4 weights;
  out vec4 pixel;
  void main() {
    vec4 sum = vec4(1e-5);
    ${LAYERS.join("\n")}${"}".repeat(SURFACES)}
    pixel = vec4(throughAir(shade(clamp(sum.rgb / sum.a, 0.0, 1.0), at, normalize(slope), 1.0), at), 1.0);
  }`,
];

export const GROUND_SHADOW = [GROUND_VERTEX, EMPTY];

/**
 * The shaders of props and plants, in sight and in the shadow maps.
 * @param {{glsl: string, uniforms: number[]}} [wind] What `Stack::shader` wrote, and its uniforms.
 */
export function modelShaders(wind) {
  const bend = `
    if (stem > 0.0) {
      // The weight rises from the root, and a small plant moves less than a tall one.
      float height = stem * length(vec3(row0.y, row1.y, row2.y)), most = min(pow(height / 8.0, 0.35), 1.0);
      vec3 along = normalize(cross(facing, abs(facing.y) < 0.9 ? vec3(0.0, 1.0, 0.0) : vec3(1.0, 0.0, 0.0))), across = cross(facing, along);
      float weight = most * clamp((local.y - root.y) / stem, 0.0, 1.0), rise = most / height;
      Deformed moved = deform(vec4(at, weight), vec4(along, rise * along.y), vec4(across, rise * across.y));
      at = moved.position;
      facing = moved.normal;
    }`;
  const vertex = `${PLANT_SHADE}
  layout(location = 0) in vec3 position;
  layout(location = 1) in vec3 normal;
  layout(location = 2) in vec4 color;
  layout(location = 3) in vec2 firstUv;
  layout(location = 4) in vec2 secondUv;
  layout(location = 5) in vec4 row0;
  layout(location = 6) in vec4 row1;
  layout(location = 7) in vec4 row2;
  layout(location = 8) in float share;
  uniform mat4 toClip;
  uniform mat3 uvTransform;
  uniform vec3 origin, root;
  uniform float stem, uvSet, handedness, upright;
  ${wind ? `uniform vec4 deform_uniforms[${wind.uniforms.length / 4}];\n${wind.glsl}` : ""}
  out vec3 at, facing;
  out vec2 uv;
  out vec4 shading;
  flat out float fade;
  void main() {
    vec4 local = vec4(position, 1.0);
    fade = share;
    at = origin + vec3(dot(row0, local), dot(row1, local), dot(row2, local));
    facing = handedness * normalize(normal * mat3(cross(row1.xyz, row2.xyz), cross(row2.xyz, row0.xyz), cross(row0.xyz, row1.xyz)));
    ${wind ? bend : ""}
    // Blades of grass are lit much as the ground under them is.
    facing = mix(facing, vec3(0.0, 1.0, 0.0), upright);
    uv = (uvTransform * vec3(uvSet == 1.0 ? secondUv : firstUv, 1.0)).xy;
    shading = color;
    if (stem > 0.0) shading.rgb *= plantShade((local.y - root.y) / stem, row0.x);
    gl_Position = toClip * vec4(at, 1.0);
  }`;
  const surface = `${FADE}
  uniform sampler2D image;
  uniform vec4 baseColor;
  uniform float cutoff;
  in vec3 at, facing;
  in vec2 uv;
  in vec4 shading;`;
  const fragment = `${LIGHT}${surface}
  uniform vec3 emission;
  uniform float roughness, unlit, blended;
  out vec4 pixel;
  void main() {
    vec4 albedo = baseColor * shading * texture(image, uv);
    if (albedo.a < cutoff || isFaded()) discard;
    vec3 lit = shade(albedo.rgb, at, normalize(gl_FrontFacing ? facing : -facing), roughness) + emission;
    pixel = vec4(throughAir(mix(lit, albedo.rgb, unlit), at), mix(1.0, albedo.a, blended));
  }`;
  const shadow = `${surface}
  void main() {
    if ((cutoff > 0.0 && baseColor.a * shading.a * texture(image, uv).a < cutoff) || isFaded()) discard;
  }`;
  return { sight: [vertex, fragment], shadow: [vertex, shadow] };
}

const IMPOSTOR_VERTEX = `${impostor.VERTEX}
layout(location = 0) in vec3 position;
layout(location = 5) in mat3x4 rows;
layout(location = 8) in float share;
uniform mat4 toClip;
uniform vec3 origin, viewer;
uniform vec4 sphere;
out vec3 onQuad;
flat out vec3 localEye;
flat out mat3x4 placement;
flat out float fade;
void main() {
  placement = rows;
  for (int axis = 0; axis < 3; axis++) placement[axis].w += origin[axis];
  fade = share;
  localEye = (viewer - vec4(0.0, 0.0, 0.0, 1.0) * placement) * inverse(mat3(rows));
  onQuad = impostor_corner(position.xy, localEye, sphere);
  gl_Position = toClip * vec4(vec4(onQuad, 1.0) * placement, 1.0);
}`;

const IMPOSTOR_HIT = `${FADE}
uniform sampler2D images[3];
uniform vec4 sphere;
uniform float frames, hemisphere;
in vec3 onQuad;
flat in vec3 localEye;
flat in mat3x4 placement;
vec4 texel(sampler2D image, vec2 uv, float footprint) { return textureGrad(image, uv, vec2(footprint, 0.0), vec2(0.0, footprint)); }
float impostor_depth(vec2 uv, float footprint) { return texel(images[1], uv, footprint).a; }
${impostor.FRAGMENT}
ImpostorHit hitHere() {
  return impostor_hit(onQuad, localEye, sphere, frames, hemisphere, dither());
}`;

export const IMPOSTOR = [
  IMPOSTOR_VERTEX,
  `${LIGHT}${PLANT_SHADE}${IMPOSTOR_HIT}
  uniform vec3 root, emission;
  uniform float stem, unlit;
  out vec4 pixel;
  void main() {
    ImpostorHit hit = hitHere();
    vec4 albedo = texel(images[0], hit.uv, hit.footprint);
    if (albedo.a * hit.inside < 0.5 || isFaded()) discard;
    vec3 facing = mat3(hit.right, hit.up, hit.back) * (2.0 * texel(images[1], hit.uv, hit.footprint).xyz - 1.0);
    vec3 at = vec4(hit.position, 1.0) * placement;
    if (stem > 0.0) albedo.rgb *= plantShade((hit.position.y - root.y) / stem, placement[0].x);
    // The quad that casts its shadow passes through its middle, so the sun is looked for outside it.
    vec3 sunward = (vec4(sphere.xyz, 1.0) * placement - at), lit = at + sun * (max(dot(sunward, sun), 0.0) + 0.5);
    vec3 color = shade(albedo.rgb, lit, normalize(inverse(mat3(placement)) * facing), 1.0);
    color += emission * texel(images[2], hit.uv, hit.footprint).rgb;
    pixel = vec4(throughAir(mix(color, albedo.rgb, unlit), at), 1.0);
  }`,
];

export const IMPOSTOR_SHADOW = [
  IMPOSTOR_VERTEX,
  `${IMPOSTOR_HIT}
  void main() {
    ImpostorHit hit = hitHere();
    if (texel(images[0], hit.uv, hit.footprint).a * hit.inside < 0.5 || isFaded()) discard;
  }`,
];

// What lies on the navmesh is drawn nearer than it is, since that follows the ground only roughly.
const LIFT = `
uniform mat4 toClip;
uniform vec3 origin, eye;
vec4 lifted(vec3 fromEye) { return toClip * vec4(eye + fromEye * max(0.99 - 1.2 / length(fromEye), 0.5), 1.0); }
`;

/** A strip with two vertices for each point, of the same width on the screen however far it is. */
export const PATH = [
  `${LIFT}
  layout(location = 0) in vec3 position;
  layout(location = 1) in vec3 direction;
  uniform float width;
  out float side;
  void main() {
    vec3 fromEye = origin + position - eye + vec3(0.0, 0.4, 0.0);
    side = float(2 * (gl_VertexID & 1) - 1);
    gl_Position = lifted(fromEye + side * width * length(fromEye) * normalize(cross(direction, fromEye)));
  }`,
  `uniform vec4 color;
  in float side;
  out vec4 pixel;
  void main() {
    float edge = smoothstep(0.45, 0.75, abs(side));
    pixel = mix(color, vec4(0.05, 0.07, 0.1, 0.45 * color.a), edge);
  }`,
];

export const NAVMESH = [
  `${LIFT}
  layout(location = 0) in vec4 corner;
  out vec3 fromEye;
  flat out float area;
  void main() {
    fromEye = origin + corner.xyz - eye + vec3(0.0, 0.15, 0.0);
    area = corner.w;
    gl_Position = lifted(fromEye);
  }`,
  `uniform float reach, outline;
  in vec3 fromEye;
  flat in float area;
  out vec4 pixel;
  void main() {
    vec3 color = area == 0.0 ? vec3(0.1, 0.72, 1.0) : 0.6 + 0.4 * cos(2.4 * area + vec3(4.0, 6.0, 2.0));
    pixel = vec4(mix(color, vec3(1.0), 0.7 * outline), mix(0.27, 0.4, outline) * smoothstep(reach, 0.6 * reach, length(fromEye)));
  }`,
];
