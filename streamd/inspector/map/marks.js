// The live marks on the map: cells in their states, and observers with their ranges.

import { clientHue, hue, nameOf, tag } from "../dom.js";

/** @typedef {import("./map.js").Frame} Frame */
/** @typedef {import("../api.js").State} State */
/** @typedef {import("../api.js").World} World */

/** In the daemon's order. */
export const STATES = [
  { name: "Failed", color: "#ff4d5e" },
  { name: "Active", color: "#5ef0b8" },
  { name: "Loading", color: "#ffe14d" },
  { name: "Queued", color: "#ffa23e" },
  { name: "Over budget", color: "#ff6fb5" },
  { name: "Leaving", color: "#6cc4ff" },
  { name: "Hidden", color: "#a9b6c6" },
];
export const PROXY = { name: "Proxy", color: "#b39bff" };
const [ACTIVE, HIDDEN] = [1, 6];
/** With more observers than these in sight, their names and then their ranges are left out. */
const [MOST_NAMED, MOST_RANGED] = [12, 256];

/** Gathers the cells that look alike into one path, the largest cells first. @param {State} state @param {string} colorBy */
export function batches({ cells, coarse }, colorBy) {
  const origin = [cells[0] ?? 0, cells[1] ?? 0];
  /** @type {Map<string, {color: string, side: number, isFilled: boolean, path: Path2D}>} */
  const found = new Map();
  for (let at = 0; at < cells.length; at += 8) {
    const [x, z, width, depth, state, level, grid, layer] = cells.slice(at, at + 8);
    const byState = state === ACTIVE && level > 0 ? PROXY.color : STATES[state].color;
    const color = { grid: hue(grid), layer: layer < 0 ? STATES[HIDDEN].color : hue(layer) }[colorBy] ?? byState;
    const [side, isFilled] = [coarse ? 2 ** level : 2 ** Math.round(Math.log2(width)), state !== HIDDEN || level === 0];
    const key = `${color} ${side} ${isFilled}`;
    const batch = found.get(key) ?? { color, side, isFilled, path: new Path2D() };
    batch.path.rect(x - origin[0], z - origin[1], width, depth);
    found.set(key, batch);
  }
  return { origin, coarse, list: [...found.values()].sort((a, b) => b.side - a.side || Number(a.isFilled) - Number(b.isFilled)) };
}

/** @param {Frame} frame @param {ReturnType<typeof batches>} cells @param {number} strength */
export function drawCells({ pen, scale, place }, { origin, coarse, list }, strength) {
  const finest = list.at(-1)?.side ?? 1;
  pen.save();
  pen.transform(scale, 0, 0, scale, ...place(origin[0], origin[1]));
  pen.lineWidth = 1 / scale;
  for (const { color, side, isFilled, path } of list) {
    const [hasEdges, isFinest] = [!coarse && side * scale > 5, side === finest];
    pen.fillStyle = pen.strokeStyle = color;
    pen.globalAlpha = strength * (hasEdges ? 0.24 : 0.45) * (isFinest ? 1 : 0.08);
    if (isFilled) pen.fill(path);
    pen.globalAlpha = strength * (isFilled ? (isFinest ? 0.5 : 0.3) : 0.06);
    if (hasEdges) pen.stroke(path);
  }
  pen.restore();
}

/** @param {Frame} frame @param {import("../api.js").Observer} observer @param {number} range */
function rangePath({ scale, place }, { position, shape }, range) {
  const [path, [x, y], radius] = [new Path2D(), place(position[0], position[2]), range * scale];
  if (shape.volume) {
    const [width, , depth] = shape.volume.size.map((/** @type {number} */ it) => it * scale);
    path.rect(x - width / 2, y - depth / 2, width, depth);
  } else if (shape === "square") path.rect(x - radius, y - radius, 2 * radius, 2 * radius);
  else if (shape.sector && shape.sector.angle < 360) {
    const [middle, half] = [Math.atan2(shape.sector.facing[2], shape.sector.facing[0]), (shape.sector.angle * Math.PI) / 360];
    path.moveTo(x, y);
    path.arc(x, y, radius, middle - half, middle + half);
    path.closePath();
  } else path.arc(x, y, radius, 0, 2 * Math.PI);
  return path;
}

/** @param {Frame} frame @param {State} state @param {import("../api.js").Grid[]} grids @param {number} level @param {boolean} hasNames */
export function drawObservers(frame, { observers, clients }, grids, level, hasNames) {
  const { pen, place } = frame;
  const isCrowded = observers.length > MOST_RANGED;
  for (const observer of isCrowded ? [] : observers) {
    const { position, velocity, look_ahead: ahead } = observer;
    Object.assign(pen, { strokeStyle: clientHue(observer.client), lineWidth: 1.75 });
    for (const grid of grids.filter((it) => !it.always_loaded && (observer.grids?.includes(it.name) ?? true))) {
      const range = grid.loading_range * 2 ** level * observer.range_scale + Math.hypot(...velocity) * observer.range_growth;
      pen.globalAlpha = grid === grids[0] ? 1 : 0.3;
      pen.stroke(rangePath(frame, observer, range));
    }
    pen.globalAlpha = 1;
    pen.beginPath();
    pen.moveTo(...place(position[0], position[2]));
    pen.lineTo(...place(position[0] + velocity[0] * ahead, position[2] + velocity[2] * ahead));
    pen.stroke();
    pen.setLineDash([4, 4]);
    if (observer.must_have) pen.stroke(rangePath(frame, { ...observer, shape: "cylinder" }, observer.must_have));
    pen.setLineDash([]);
  }
  for (const { client, position } of observers) {
    const [x, y] = place(position[0], position[2]);
    Object.assign(pen, { fillStyle: clientHue(client), strokeStyle: "#0d1219", lineWidth: 2 });
    if (isCrowded) {
      pen.fillRect(x - 1.5, y - 1.5, 3, 3);
      continue;
    }
    pen.beginPath();
    pen.arc(x, y, 5.5, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }
  /** @type {number[][]} */
  const named = [];
  for (const { client, id, position } of hasNames && observers.length <= MOST_NAMED ? observers : []) {
    const [[x, y], owner] = [place(position[0], position[2]), clients.find((it) => it.number === client)];
    let row = y - 18;
    while (named.some(([left, top]) => Math.abs(left - x) < 160 && Math.abs(top - row) < 22)) row -= 22;
    named.push([x, row]);
    tag(pen, nameOf(owner ?? {}, client, clients) + (owner?.observers === 1 ? "" : ` · ${id}`), x + 4, row);
  }
}
