// Starts real daemons, real clients and a real headless Chromium.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

export const ROOT = resolve(import.meta.dirname, "../../..");
const BIN = process.env.OPENACRE_BIN ?? join(ROOT, "target/debug");
/** Without a GPU, and beside a build, one frame can take many seconds. */
export const PATIENCE = Number(process.env.PATIENCE_MS ?? 120_000);

/** A folder that goes when the process does. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "openacre-inspector-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const openacre = (...words) => execFileSync(join(BIN, "openacre"), words, { encoding: "utf8", maxBuffer: 2 ** 30, stdio: "pipe" });

/** Runs `streamd` or `openacre` on free loopback ports. */
export async function serve(program, words, { env = {}, inspect = "127.0.0.1:0" } = {}) {
  const child = spawn(join(BIN, program), [...words, "--listen", "127.0.0.1:0", "--inspect", inspect], {
    env: { ...process.env, OPENACRE_TOKEN: undefined, OPENACRE_OPERATOR_TOKEN: undefined, OPENACRE_EDIT_TOKEN: undefined, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [exited, lines] = [once(child, "exit"), []];
  process.on("exit", () => child.kill("SIGKILL"));
  for await (const line of createInterface(child.stdout)) if (lines.push(line) === 2) break;
  if (lines.length < 2) throw new Error(`${program} did not start`);
  const [port, url] = [Number(lines[0].split(":").at(-1)), lines[1].replace("inspector on ", "")];
  const stop = (signal = "SIGTERM") => (child.kill(signal), child.kill("SIGCONT"), exited);
  return { port, url, stop, freeze: () => child.kill("SIGSTOP") };
}

/** A game that acks all that it is sent. */
export async function game(daemon, hello, ...messages) {
  const socket = connect(daemon.port, "127.0.0.1").setNoDelay().on("error", () => {});
  const send = (message) => socket.write(`${JSON.stringify(message)}\n`);
  const [active, lines] = [new Set(), createInterface(socket).on("error", () => {})];
  [{ type: "hello", version: 1, ...hello }, ...messages, { type: "sync" }].forEach(send);
  await new Promise((settled, failed) => {
    lines.on("line", (line) => {
      const { type, ticket, cell, idle, message } = JSON.parse(line);
      if (ticket) send({ type: "ack", ticket });
      if (type === "activate") active.add(cell);
      if (type === "deactivate") active.delete(cell);
      if (type === "error") failed(new Error(message));
      if (type === "synced") (idle ? settled : send)({ type: "sync" });
    });
  });
  return { active, send, close: () => socket.destroy() };
}

export function launch() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) => folders.map((it) => join(it, name))).find(existsSync);
  const executablePath = process.env.CHROMIUM ?? found;
  if (!executablePath) throw new Error("install Chromium, or set CHROMIUM to its path");
  const quiet = ["background-networking", "component-update", "sync", "quic"].map((it) => `--disable-${it}`);
  // Software WebGL is asked for by name; with the rest of the page on it too, a map takes far longer.
  return chromium.launch({ executablePath, args: [...quiet, "--disable-gpu", "--enable-unsafe-swiftshader"] });
}

/** `page.faults` gathers errors, WebGL's complaints, and requests to any other place. */
export async function open(browser, url, { width = 900, height = 560, waits = true, ...options } = {}) {
  // The wind then starts still, so frames are drawn only when something changes.
  const page = await browser.newPage({ viewport: { width, height }, reducedMotion: "reduce", ...options });
  page.setDefaultTimeout(PATIENCE);
  page.faults = [];
  page.on("pageerror", (error) => page.faults.push(error.stack));
  page.on("console", (it) => /WebGL:|GL_INVALID|Content Security|Trusted/.test(it.text()) && page.faults.push(it.text()));
  page.on("request", (it) => new URL(it.url()).origin !== new URL(url).origin && page.faults.push(it.url()));
  if (process.env.PAGE_FROM_DISK) {
    const fileOf = (address) => join(import.meta.dirname, "..", new URL(address).pathname);
    await page.route((it) => /\.(js|css)$/.test(it.pathname) && existsSync(fileOf(it)), (route) => route.fulfill({ path: fileOf(route.request().url()) }));
  }
  await page.goto(url);
  if (waits) await until(page, () => globalThis.inspector?.map.state);
  return page;
}

/** Waits until `test`, which runs in the page, gives something true. */
export async function until(page, test, argument) {
  const deadline = Date.now() + PATIENCE;
  while (!(await page.evaluate(test, argument))) {
    if (page.faults.length || Date.now() > deadline) throw new Error(`gave up waiting for ${test}\n${page.faults.join("\n")}`);
    await page.waitForTimeout(100);
  }
}

/** Waits for a status that was asked for after now, since the last may be from before a new revision. */
export async function streamed(page) {
  await page.evaluate(() => {
    const { client } = inspector.view;
    client.status = { ...client.status, idle: false };
    client.send();
  });
  await until(page, () => inspector.view.client.status.idle);
}

/** Waits for that, and for the frame. */
export async function settled(page) {
  await streamed(page);
  await until(page, () => inspector.view.isSettled);
}

/** Waits for a state that was asked for after now, and for every tile in sight. */
export async function mapSettled(page) {
  for (let round = 0; round < 2; round++) {
    await page.evaluate(() => (inspector.map.state.isOld = true));
    await until(page, () => !inspector.map.state.isOld);
  }
  await until(page, () => (inspector.map.draw(), inspector.map.backdrop.fetches === 0));
}

/** The pixel of the window where a point of the world shows in the world view. */
export const pixelOf = (page, point) =>
  page.evaluate(async (point) => {
    const { project } = await import("/view/math.js");
    const { left, top, width, height } = document.getElementById("scene").getBoundingClientRect();
    const [x, y, , w] = project(inspector.view.camera.matrix([0, 0, 0], width / height), point);
    return [left + ((1 + x / w) * width) / 2, top + ((1 - y / w) * height) / 2];
  }, point);

export const clickAt = async (page, point, options) => page.mouse.click(...(await pixelOf(page, point)), options);

/** Clicks the map at this x and z. */
export async function clickMap(page, point) {
  const position = await page.evaluate((point) => {
    const [x, y] = point.map((at, axis) => (at - inspector.map.area()[axis]) * inspector.map.scale);
    return { x, y };
  }, point);
  await page.click("#map", { position });
}

/** The point of the ground at this x and z. */
export const groundAt = (page, x, z) =>
  page.evaluate(async ([x, z]) => [x, (await import("/view/picking.js")).groundUnder(inspector.view.client, [x, 0, z]), z], [x, z]);

/** The share of pixels in which the frame at this time of the wind differs from the one of the last call. */
export const changeOfFrame = (page, time) =>
  page.evaluate((time) => {
    const [{ gl }, before] = [inspector.view, globalThis.pixels];
    const now = (globalThis.pixels = new Uint32Array(gl.drawingBufferWidth * gl.drawingBufferHeight));
    inspector.view.draw(time);
    gl.readPixels(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(now.buffer));
    return before && now.filter((pixel, at) => pixel !== before[at]).length / now.length;
  }, time);

/** The height of the first ground under a point, dug or not. */
export const floorUnder = (page, point) =>
  page.evaluate(async (point) => (await import("/view/picking.js")).pick(inspector.view.client, point, [0, -1, 0], { props: false }).point[1], point);

/** Waits until the page's edits are answered and listed, and their cells have come. Gives the history, undos aside. */
export async function edits(page) {
  await until(page, () => inspector.view.editor.history.isCurrent && !document.getElementById("history").hidden);
  await streamed(page);
  return page.evaluate(() => inspector.view.editor.history.entries.filter((it) => it.op !== "undo"));
}

export const says = (page, id, words) => until(page, ([id, words]) => document.getElementById(id).innerText.includes(words), [id, words]);
