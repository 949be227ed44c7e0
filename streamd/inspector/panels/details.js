// The card: what one cell holds, and why each client has it or not; or what the worst case is made of.

import { Refusal, ask } from "../api.js";
import { byId, bytes, clientHue, count, element, fill, nameOf, notify, plural, swatch, table } from "../dom.js";
import { describeWorst } from "./worst.js";

const MOST_CLIENTS = 20;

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
  /** The cells at one place and the one to show; or no cell, for the worst case. @type {{ids: string[], id?: string} | undefined} */
  #subject;
  /** What the card's figures are for, once they have been asked for. @type {string | undefined} */
  #shown;
  /** Counts choices, so that a late answer to an earlier one is dropped. */
  #turn = 0;
  #context;

  /** @param {{world(): import("../api.js").World, grid(): string | undefined, client(): number | undefined, changed(): void}} context */
  constructor(context) {
    this.#context = context;
    byId("close-details").onclick = () => this.close();
    addEventListener("keydown", (event) => event.key === "Escape" && this.close());
  }

  close() {
    this.#turn++;
    this.cell = this.#subject = undefined;
    byId("details").hidden = true;
    this.#context.changed();
  }

  /** @param {string[]} ids The cells at one place. @param {string} id The one to show. */
  open(ids, id = ids[0]) {
    if (id) this.#choose({ ids, id });
    else this.close();
  }

  openWorst() {
    this.#choose({ ids: [] });
  }

  /** @param {{ids: string[], id?: string}} subject */
  #choose(subject) {
    [this.#subject, this.#shown] = [subject, undefined];
    byId("details").parentElement?.scrollTo(0, 0);
    this.follow();
  }

  /** Fills the card again if the world, or the chosen grid, is another. */
  async follow() {
    const [subject, world, grid] = [this.#subject, this.#context.world(), this.#context.grid()];
    const wanted = JSON.stringify([world.hash, !subject?.id && grid]);
    if (!subject || this.#shown === wanted) return;
    const turn = ++this.#turn;
    this.#shown = wanted;
    try {
      const { cell, contents, storage } = subject.id ? await this.#describe(subject.ids, subject.id) : { cell: undefined, contents: await describeWorst(world, grid), storage: [] };
      if (turn !== this.#turn) return;
      this.cell = cell;
      fill(byId("cell-id"), subject.id ?? "Worst case");
      fill(byId("cell-contents"), ...contents);
      fill(byId("cell-storage"), ...storage);
      byId("why").hidden = !cell;
      await this.explain();
      if (turn === this.#turn) byId("details").hidden = false;
      this.#context.changed();
    } catch (error) {
      if (turn !== this.#turn) return;
      this.#shown = undefined;
      // Otherwise the daemon is away, and is asked again when it is back.
      if (!(error instanceof Refusal && error.status === 400)) return;
      notify(error);
      this.close();
    }
  }

  /** @param {string[]} ids @param {string} id */
  async #describe(ids, id) {
    const hasContents = this.#context.world().topics.includes("contents");
    // A damaged cell has no contents, and `cell` says why.
    const [cell, contents] = await Promise.all([ask("cell", { cell: id }), hasContents ? ask("contents", { cell: id }).catch(() => null) : null]);
    const others = ids.filter((it) => it !== id).map((other) => Object.assign(element("button.chip", other), { onclick: () => this.open(ids, other) }));
    const storage = [...describeStorage(cell), others.length > 0 && element("section", element("h2", "Also here"), ...others)];
    return { cell, contents: describeContents(cell, contents), storage };
  }

  async explain() {
    const [turn, cell] = [this.#turn, this.cell?.id];
    if (!cell) return;
    /** @param {any} client @param {any[]} all */
    const finding = ({ client, name, cells: [found] }, all) =>
      element(
        "div.finding",
        element("span.line", swatch(clientHue(client)), element("b.name.whole", nameOf({ name }, client, all)), element(`span.badge${found.state === "active" ? ".good" : ""}`, found.state)),
        element("p", found.reason),
        found.state !== "active" && element("p.faint", found.remedy),
      );
    const findings = await ask("explain", { cell, client: this.#context.client() }).then(
      ({ clients }) => clients.slice(0, MOST_CLIENTS).map((/** @type {any} */ it) => finding(it, clients)),
      (error) => [element("p.faint", error.message)],
    );
    if (turn === this.#turn) fill(byId("cell-why"), ...findings);
  }
}
