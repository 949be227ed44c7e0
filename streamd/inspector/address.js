// The end of the page's address, which keeps the view and the camera over a reload. Browsers do not send that
// part, so it can also bring tokens.

import { setToken } from "./api.js";

/** @typedef {{view?: string, camera?: number[], map?: number[]}} Address */

/** @param {URLSearchParams} given */
function replace(given) {
  const hash = `#${given}`.replaceAll("%2C", ",");
  if (hash !== (location.hash || "#")) history.replaceState(null, "", hash);
}

/** Takes any tokens out of it, and passes over what is malformed. @returns {Address} */
export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const kind of ["token", "edit_token"].filter((it) => given.has(it))) {
    setToken(given.get(kind) ?? "", kind);
    given.delete(kind);
  }
  replace(given);
  /** @param {string} name @param {number} count */
  const numbers = (name, count) => {
    const found = given.get(name)?.split(",").map(Number);
    return found?.length === count && found.every((it) => Math.abs(it) < 1e10) ? found : undefined;
  };
  return { view: given.get("view") ?? undefined, camera: numbers("camera", 5), map: numbers("map", 3) };
}

/** @param {Address} address */
export function writeAddress({ view, camera, map }) {
  /** @param {number[] | undefined} numbers */
  const brief = (numbers) => numbers?.map((it) => Number(it.toFixed(2))).join();
  const parts = Object.entries({ view, camera: brief(camera), map: brief(map) });
  replace(new URLSearchParams(parts.flatMap(([name, value]) => (value ? [[name, value]] : []))));
}
