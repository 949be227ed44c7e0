// What the worst case of memory is made of, for the card.

import { ask } from "../api.js";
import { bytes, count, element, plural, table } from "../dom.js";

const MOST_ASSETS = 20;
/** @type {Record<string, string>} */
const KINDS = { MESH: "mesh", IMAG: "texture", SHAP: "collision", ENGN: "engine's" };

/** @param {import("../api.js").World} world @param {string | undefined} grid */
export async function describeWorst(world, grid) {
  // An asset is named after what uses it, which only the embedder can find.
  /** @type {{worst_bytes: number, worst_at: number[], shares: any[], assets: any[]}} */
  const { worst_bytes: total, worst_at: at, shares, assets } = await ask(world.topics.includes("budget") ? "budget" : "worst-case", { grid });
  /** @param {{bytes: number}[]} parts */
  const sum = (parts) => parts.reduce((all, it) => all + it.bytes, 0);
  /** Assets that go by the same words are one row. @type {Map<string, {bytes: number}>} */
  const rows = new Map();
  for (const it of assets) {
    const name = `${it.name ?? (it.used_by.join(", ") || it.hash.slice(0, 8))} · ${KINDS[it.kind] ?? it.kind}`;
    rows.set(name, { bytes: it.bytes + (rows.get(name)?.bytes ?? 0) });
  }
  const [largest, inAssets] = [[...rows].sort((a, b) => b[1].bytes - a[1].bytes).slice(0, MOST_ASSETS), total - sum(shares)];
  return [
    element("p.faint", `The most that one observer can hold${grid === undefined ? "" : ` of ${grid}`}. It is at x ${count(at[0])}, z ${count(at[2])}.`),
    table("In all", [["Total", bytes(total)], ["Cells", bytes(sum(shares))], ["Shared assets", bytes(inAssets)]]),
    table("By grid", shares.map((it) => [[it.grid, it.level && `proxies ${it.level}`, it.layer].filter(Boolean).join(" · "), `${plural(it.cells, "cell")}, ${bytes(it.bytes)}`])),
    table("By asset", [
      ...largest.map(([name, it]) => [name, bytes(it.bytes)]),
      ["All others", rows.size > largest.length && bytes(inAssets - sum(largest.map((it) => it[1])))],
    ]),
  ];
}
