// The card for one cell: what it holds, and why each client has it or not.

import { ask } from "../api.js";
import { byId, bytes, clientHue, count, element, fill, nameOf, plural, swatch } from "../dom.js";

const MOST_CLIENTS = 20;

/** @param {string} title @param {(string | false | null | undefined)[][]} rows */
function table(title, rows) {
  const given = rows.filter(([, value]) => value);
  const lines = given.map(([name, value]) => element("span.line", element("span.name", name), element("span.end.faint", value)));
  return given.length > 0 && element("section", element("h2", title), ...lines);
}

/** Each name once, with the sum of its amounts. @param {[string, number][]} entries */
function sums(entries) {
  /** @type {Map<string, number>} */
  const found = new Map();
  for (const [name, amount] of entries) found.set(name, (found.get(name) ?? 0) + amount);
  return [...found].slice(0, 50);
}

/** @param {any} cell @param {any} contents What the daemon's embedder adds, if anything. */
function describeContents(cell, contents) {
  const { entities = [], damage } = cell.stored;
  const { terrain, props = [], plants = {}, grass = [], replaces = [] } = contents ?? {};
  return [
    damage && element("p.badge.bad", damage),
    table("Contents", [
      ["Replaces", replaces.length > 0 && plural(replaces.length, "cell")],
      ["Terrain", terrain && `${terrain.samples.join(" × ")} samples`],
      ["Paint", terrain?.layers.join(", ")],
      ["Grass", grass.join(", ")],
      ...sums(props.map((/** @type {string} */ name) => [name || "unnamed", 1])).map(([name, many]) => [name, plural(many, "prop")]),
      ...Object.entries(plants).map(([name, many]) => [name, plural(many, "plant")]),
      ...entities.map((/** @type {string} */ id) => [id, "entity"]),
    ]),
  ];
}

/** @param {any} cell */
function describeStorage(cell) {
  const { sections = [] } = cell.stored;
  return [
    table("Cell", [
      ["Cost", bytes(cell.bytes)],
      ["HLOD level", cell.level > 0 && String(cell.level)],
      ["Layer", cell.layer],
      ["Priority", cell.priority !== 0 && String(cell.priority)],
      ["Height", `${count(cell.bounds.min[1])} to ${count(cell.bounds.max[1])} m`],
      ["Hash", cell.hash.slice(0, 12)],
    ]),
    table("Sections", sections.map((/** @type {any} */ it) => [`${it.tag} · ${it.channel}`, bytes(it.bytes)])),
    table("Shared assets", sums(cell.assets.map((/** @type {any} */ it) => [it.kind, it.bytes])).map(([kind, sum]) => [kind, bytes(sum)])),
    table("Finer levels", sums(cell.finer_levels.map((/** @type {any} */ it) => [`level ${it.level}`, it.bytes])).map(([level, sum]) => [level, bytes(sum)])),
  ];
}

export class Details {
  /** The chosen cell, once it is known. @type {{id: string, bounds: import("../api.js").Bounds} | undefined} */
  cell;
  /** Counts choices, so that a late answer to an earlier one is dropped. */
  #turn = 0;
  #context;

  /** @param {{world(): import("../api.js").World, client(): number | undefined, changed(): void}} context */
  constructor(context) {
    this.#context = context;
    byId("close-details").onclick = () => this.close();
    addEventListener("keydown", (event) => event.key === "Escape" && this.close());
  }

  close() {
    this.#turn++;
    this.cell = undefined;
    byId("details").hidden = true;
    this.#context.changed();
  }

  /** @param {string[]} ids The cells at one place. @param {string} id The one to show. */
  async open(ids, id = ids[0]) {
    if (!id) return this.close();
    const turn = ++this.#turn;
    const hasContents = this.#context.world().topics.includes("contents");
    // A damaged cell has no contents, and `cell` says why.
    const [cell, contents] = await Promise.all([ask("cell", { cell: id }), hasContents ? ask("contents", { cell: id }).catch(() => null) : null]);
    if (turn !== this.#turn) return;
    this.cell = cell;
    fill(byId("cell-id"), id);
    const others = ids.filter((it) => it !== id).map((other) => Object.assign(element("button.chip", other), { onclick: () => this.open(ids, other) }));
    fill(byId("cell-contents"), ...describeContents(cell, contents));
    fill(byId("cell-storage"), ...describeStorage(cell), others.length > 0 && element("section", element("h2", "Also here"), ...others));
    await this.explain();
    byId("details").hidden = turn !== this.#turn;
    this.#context.changed();
  }

  async explain() {
    const [turn, cell] = [this.#turn, this.cell?.id];
    if (!cell) return;
    /** @param {any} client */
    const finding = ({ client, name, cells: [found] }) =>
      element(
        "div.finding",
        element("span.line", swatch(clientHue(client)), element("b.name", nameOf({ name }, client)), element(`span.badge${found.state === "active" ? ".good" : ""}`, found.state)),
        element("p", found.reason),
        found.state !== "active" && element("p.faint", found.remedy),
      );
    const findings = await ask("explain", { cell, client: this.#context.client() }).then(
      ({ clients }) => clients.slice(0, MOST_CLIENTS).map(finding),
      (error) => [element("p.faint", error.message)],
    );
    if (turn === this.#turn) fill(byId("cell-why"), ...findings);
  }
}
