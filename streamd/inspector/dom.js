// Builds elements and words figures. Strings only ever become text nodes, never markup.

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {string} selector A tag, then any classes, each after a dot. @param {Child[]} children */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  return fill(made, ...children);
}

/** @template {Element} T @param {T} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return parent;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const input = (id) => /** @type {HTMLInputElement} */ (byId(id));
/** @param {string} id */
export const canvas = (id) => /** @type {HTMLCanvasElement} */ (byId(id));

/** @param {string} color */
export function swatch(color) {
  const made = element("i.swatch");
  made.style.background = color;
  return made;
}

/** Rows with no value are left out. @param {string} title @param {(string | false | null | undefined)[][]} rows */
export function table(title, rows) {
  const given = rows.filter(([, value]) => value);
  const lines = given.map(([name, value]) => element("span.line", Object.assign(element("span.name", name), { title: name }), element("span.end.faint", value)));
  return given.length > 0 && element("section", element("h2", title), ...lines);
}

/** Fills a menu, and keeps its choice if that is still offered. @param {string} id @param {string[][]} options Each a value and its words. */
export function offer(id, options) {
  const [select, before] = [input(id), input(id).dataset.options && input(id).value];
  if (select.dataset.options === JSON.stringify(options)) return;
  select.dataset.options = JSON.stringify(options);
  fill(select, ...options.map(([value, words]) => new Option(words, value)));
  if (before !== undefined && options.some(([value]) => value === before)) select.value = before;
}

/** Sizes a canvas's pixels to its box, and returns a clear context that counts in CSS pixels. @param {HTMLCanvasElement} surface */
export function freshContext(surface) {
  const [width, height] = [surface.clientWidth, surface.clientHeight];
  [surface.width, surface.height] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  const pen = /** @type {CanvasRenderingContext2D} */ (surface.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `500 11px ${getComputedStyle(surface).fontFamily}`;
  return { pen, width, height };
}

/** A label on a dark pill. Returns its width. @param {CanvasRenderingContext2D} pen @param {string} text @param {number} x @param {number} y */
export function tag(pen, text, x, y) {
  // Names that are long mostly differ at their ends.
  const short = text.length > 40 ? `${text.slice(0, 19)}…${text.slice(-20)}` : text;
  const width = pen.measureText(short).width + 14;
  pen.fillStyle = "#0d1219d9";
  pen.beginPath();
  pen.roundRect(x, y - 10, width, 20, 6);
  pen.fill();
  pen.fillStyle = "#eef3f8";
  pen.fillText(short, x + 7, y + 4);
  return width;
}

/**
 * @typedef {object} Gestures
 * @property {(across: number, down: number) => void} dragged With the left button, the right one or a finger.
 * @property {(x: number, y: number) => void} clicked Only for the first click of a double-click.
 * @property {(x: number, y: number) => void} [pressed] The left button.
 * @property {(isMeant: boolean) => void} [released] It is not meant if it was cancelled, or ends a double-click.
 */

/** Tells drags from clicks, for a mouse or a finger. @param {HTMLElement} surface @param {Gestures} listener */
export function onGestures(surface, listener) {
  /** @type {{x: number, y: number, travel: number, isLeft: boolean, isRepeat: boolean} | undefined} */
  let held;
  surface.addEventListener("contextmenu", (event) => event.preventDefault());
  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 && event.button !== 2) return;
    held = { x: event.clientX, y: event.clientY, travel: 0, isLeft: event.button === 0, isRepeat: false };
    surface.setPointerCapture(event.pointerId);
    if (held.isLeft) listener.pressed?.(event.offsetX, event.offsetY);
  });
  // Pointer events do not count clicks.
  surface.addEventListener("mousedown", ({ detail }) => held && (held.isRepeat = detail > 1));
  surface.addEventListener("pointermove", ({ clientX: x, clientY: y }) => {
    if (!held) return;
    const [across, down] = [x - held.x, y - held.y];
    held = { ...held, x, y, travel: held.travel + Math.hypot(across, down) };
    if (across || down) listener.dragged(across, down);
  });
  surface.addEventListener("pointerup", (event) => {
    const isClick = held && held.travel < 4;
    if (held?.isLeft) listener.released?.(!(isClick && held.isRepeat));
    if (held?.isLeft && isClick && !held.isRepeat) listener.clicked(event.offsetX, event.offsetY);
    held = undefined;
  });
  surface.addEventListener("pointercancel", () => {
    listener.released?.(false);
    held = undefined;
  });
}

/** @type {ReturnType<typeof setTimeout> | undefined} */
let noticeTimer;

/** Shows a sentence for a few seconds. @param {unknown} what */
export function notify(what) {
  const notice = fill(byId("notice"), what instanceof Error ? what.message : String(what));
  notice.hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), 6000);
}

/** @param {number} value */
const brief = (value) => String(value >= 100 ? Math.round(value) : Number(value.toPrecision(value >= 10 ? 3 : 2)));
/** @param {number} value */
export const count = (value) => Math.round(value).toLocaleString("en");
/** @param {number} value @param {string} noun */
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
/** @param {number} metres */
export const length = (metres) => (metres >= 1000 ? `${brief(metres / 1000)} km` : `${brief(metres)} m`);

/** @param {number} value */
export function bytes(value) {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), 4);
  return `${brief(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} seconds */
export function time(seconds) {
  if (seconds >= 1) return `${brief(seconds)} s`;
  return seconds >= 1e-3 ? `${brief(seconds * 1e3)} ms` : `${brief(seconds * 1e6)} µs`;
}

const HUES = ["#ffd24a", "#ff7a8a", "#5ad7ff", "#c79bff", "#8be28b", "#ffa45c", "#7fa6ff", "#ff8fdc"];
/** The colour of a grid or a layer. @param {number} place */
export const hue = (place) => HUES[place % HUES.length];
/** The listed clients' numbers. Each keeps its place, and so its colour, while it is connected. @type {(number | undefined)[]} */
export const seats = [];
/** @param {number} number */
export const clientHue = (number) => hue(seats.includes(number) ? seats.indexOf(number) : number);
/** With its number, if another has the same name. @param {{name?: string | null}} client @param {number} number @param {{name?: string | null}[]} all */
export function nameOf({ name }, number, all) {
  if (!name) return `client ${number}`;
  return all.filter((it) => it.name === name).length > 1 ? `${name} #${number}` : name;
}
