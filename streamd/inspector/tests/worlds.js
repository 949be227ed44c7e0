// The worlds that the tests and the screenshots use.

import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { crc32, deflateSync } from "node:zlib";
import { openacre, scratch } from "./rig.js";

export const DATA = process.env.OPENACRE_DATA && resolve(process.env.OPENACRE_DATA);
export const MARKUP = '<img src=x onerror="alert(1)">&amp;';

function written(text, folder = scratch()) {
  const [file, baked] = [join(folder, "world.toml"), join(folder, "baked")];
  writeFileSync(file, text);
  return { folder, file, baked };
}

function greyPng(side, level) {
  const word = (value) => Buffer.from(Uint32Array.of(value).buffer).reverse();
  const chunk = (name, data) => {
    const body = Buffer.concat([Buffer.from(name), data]);
    return Buffer.concat([word(data.length), body, word(crc32(body))]);
  };
  const rows = Buffer.alloc(side * (side + 1));
  for (let at = 0; at < side * side; at++) rows[at + 1 + Math.floor(at / side)] = level(at);
  const head = Buffer.concat([word(side), word(side), Buffer.of(8, 0, 0, 0, 0)]);
  const signature = Buffer.from("89504e470d0a1a0a", "hex");
  return Buffer.concat([signature, chunk("IHDR", head), chunk("IDAT", deflateSync(rows)), chunk("IEND", Buffer.of())]);
}

/** The starter's 512 m of hills and its cottage, with one of everything, and markup for names. */
export function valley() {
  const folder = join(scratch(), "valley");
  openacre("init", folder);
  const starter = readFileSync(join(folder, "world.toml"), "utf8");
  const corners = [-0.5, 0.5].flatMap((x) => [-3, 4].flatMap((y) => [-8, 8].map((z) => `v ${x} ${y} ${z}`)));
  const faces = ["1 2 4 3", "5 7 8 6", "1 5 6 2", "3 4 8 7", "1 3 7 5", "2 6 8 4"].map((it) => `f ${it}`);
  writeFileSync(join(folder, "wall.obj"), `${[...corners, ...faces].join("\n")}\n`);
  const more = `
[[prop]]
name = '${MARKUP}'
mesh = "cottage.glb"
position = [290, 0, 290]
scale = [-1, 1, 1]
on_ground = true

[[prop]]
name = "lamp"
mesh = "pine.glb"
position = [270, 0, 270]
layer = '${MARKUP}'
on_ground = true

[[asset]]
name = "/Game/Tower"
bounds = { min = [-2, 0, -2], max = [2, 9, 2] }

[[prop]]
asset = "/Game/Tower"
position = [240, 0, 250]
on_ground = true

[[material]]
name = "glass"
color = "#80c0ff80"
alpha = "blend"

[[prop]]
mesh = "cottage.glb"
material = "glass"
position = [274, 0, 250]
on_ground = true

[[foliage]]
name = "pine"
mesh = "pine.glb"
spacing = 24

[[grass]]
name = "seedling"
mesh = "pine.glb"
spacing = 2
scale = 0.05
cull_distance = 60

[[asset]]
name = "/Game/Wall"
stand_in = "wall.obj"

[[prop]]
asset = "/Game/Wall"
position = [256, 0, 304]
layer = "siege"
on_ground = true

[navmesh]
cell_size = 0.5
region = [192, 192, 320, 320]
`;
  return written(starter.replace("loading_range = 256", "loading_range = 80\nhlod_levels = 2\nunload_delay = 0\ncompress = true") + more, folder);
}

/** 128 m of flat ground that is quick to draw, with a paint layer, a few pines, a navmesh and a second grid. */
export function meadow() {
  const folder = join(scratch(), "meadow");
  openacre("init", folder);
  for (const name of ["flat", "sand"]) writeFileSync(join(folder, `${name}.png`), greyPng(65, () => 0));
  const text = `
[[grid]]
name = "near"
cell_size = 64
loading_range = 128

[[grid]]
name = "far"
cell_size = 128
loading_range = 512

[[material]]
name = '${MARKUP}'
color = "#e0c080"

[terrain]
heightmap = "flat.png"
spacing = 2
height_scale = 1

[[terrain.paint]]
name = '${MARKUP}'
weights = "sand.png"

[[prop]]
name = "barn"
mesh = "cottage.glb"
position = [110, 0, 20]
grid = "far"

[[foliage]]
name = "pine"
mesh = "pine.glb"
spacing = 6
scale = 0.2

[navmesh]
cell_size = 0.5
`;
  return written(text, folder);
}

/** An SRTM tile of the White Mountains, 79 by 111 km, with a textured windmill. */
export const SRTM = { file: DATA && join(DATA, "terrain/N44W072.hgt"), samples: 1201, spacing: [66, 93], windmill: [57_000, 82_000] };

export function mountains() {
  const model = (name) => JSON.stringify(join(DATA, "meshes/kaykit", name));
  const folder = scratch();
  const heights = readFileSync(SRTM.file);
  for (const [name, low, high] of [["meadow", 520, 380], ["scrub", 950, 1250], ["rock", 1300, 1480], ["snow", 1560, 1720]]) {
    const share = (at) => Math.min(Math.max((heights.readInt16BE(2 * at) - low) / (high - low), 0), 1);
    writeFileSync(join(folder, `${name}.png`), greyPng(SRTM.samples, (at) => 255 * share(at)));
  }
  const colors = { forest: "#3f6b3c", meadow: "#86a354", scrub: "#7d8650", rock: "#8f897f", snow: "#ffffff" };
  const paint = Object.keys(colors).slice(1).map((name) => `[[terrain.paint]]\nname = "${name}"\nweights = "${name}.png"`);
  return written(
    `
[[grid]]
name = "land"
cell_size = 2048
loading_range = 6000
hlod_levels = 3
compress = true

${Object.entries(colors).map(([name, color]) => `[[material]]\nname = "${name}"\ncolor = "${color}"`).join("\n")}

[terrain]
heightmap = ${JSON.stringify(SRTM.file)}
spacing = [${SRTM.spacing}]
material = "forest"
${paint.join("\n")}

[[prop]]
name = "windmill"
mesh = ${model("building_windmill_blue.gltf")}
position = [${SRTM.windmill[0]}, 0, ${SRTM.windmill[1]}]
scale = 60
on_ground = true
`,
    folder,
  );
}

/** 1,024 by 1,024 cells of 64 m, each one square of rolling ground. */
export function million() {
  const [folder, side] = [scratch(), 1025];
  const height = (x, z) => 400 + 250 * Math.sin(x / 61) * Math.cos(z / 83) + 90 * Math.sin(x / 13 + Math.sin(z / 17));
  writeFileSync(join(folder, "heights.r16"), Uint16Array.from({ length: side ** 2 }, (_, at) => height(at % side, at / side)));
  const grid = '[[grid]]\nname = "near"\ncell_size = 64\nloading_range = 256';
  return written(`${grid}\n[terrain]\nheightmap = "heights.r16"\nspacing = 64\ncollision = false`, folder);
}

/** A wall 8 m square, with black and white stripes that only its largest mip has. */
export function stripes() {
  const folder = scratch();
  writeFileSync(join(folder, "stripes.png"), greyPng(512, (at) => 255 * (at % 2)));
  writeFileSync(join(folder, "wall.obj"), "v 0 0 0\nv 8 0 0\nv 8 8 0\nv 0 8 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n");
  const material = '[[material]]\nname = "stripes"\ncolor_texture = "stripes.png"';
  // The camera's near plane follows its height above the ground.
  writeFileSync(join(folder, "flat.png"), greyPng(9, () => 0));
  const ground = '[terrain]\nheightmap = "flat.png"\nspacing = 32\nheight_scale = 1';
  const grid = '[[grid]]\nname = "near"\ncell_size = 64\nloading_range = 256';
  return written(`${grid}\n${material}\n${ground}\n[[prop]]\nmesh = "wall.obj"\nmaterial = "stripes"`, folder);
}
