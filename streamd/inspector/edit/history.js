// The panel of the world's latest edits, with undo and redo.

import { byId, count, element, fill, input, notify } from "../dom.js";

/** @typedef {import("./sender.js").Operation} Operation */
/** @typedef {{number: number, id: string, op: string, state: string, problem?: string, edit?: Operation, author?: string, time?: number}} Entry */

const MOST_LISTED = 200;
/** Between listings, while a game edits without a break. */
const PAUSE_MS = 150;
/** @type {Record<string, string>} */
const NAMES = { subtract: "dig", paint_foliage: "plant", erase_foliage: "erase plants", regenerate_foliage: "regrow" };

/** A point of where it was done, if it gives one. @param {Operation | undefined} edit @returns {number[] | undefined} */
function placeOf(edit) {
  if (!edit) return undefined;
  if (edit.edits) return placeOf(edit.edits[edit.edits.length >> 1]);
  const { sphere, box, cylinder, mesh } = edit.shape ?? {};
  const middle = box?.min.map((/** @type {number} */ at, /** @type {number} */ axis) => (at + box.max[axis]) / 2);
  return edit.center ?? edit.position ?? edit.points?.[edit.points.length >> 1] ?? sphere?.center ?? middle ?? cylinder?.start ?? mesh?.positions[0];
}

/** A stroke is a batch of one operation, and goes by its name. @param {Operation} edit @returns {string} */
function titleOf(edit) {
  const parts = new Set(/** @type {Operation[]} */ (edit.edits ?? []).map(titleOf));
  if (parts.size === 1) return [...parts][0];
  const subject = edit.paint ?? edit.foliage ?? edit.prop ?? edit.entity ?? edit.name;
  return [NAMES[edit.op] ?? edit.op.replaceAll("_", " "), subject].filter(Boolean).join(" ");
}

/** @param {number} milliseconds */
function timeOf(milliseconds) {
  const date = new Date(milliseconds);
  const isToday = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString(undefined, isToday ? { timeStyle: "medium" } : { dateStyle: "short", timeStyle: "short" });
  return Object.assign(element("time.end", text), { dateTime: date.toJSON() });
}

export class History {
  /** Oldest first, undos among them. @type {Entry[]} */
  entries = [];
  mayEdit = false;
  #total = 0;
  /** The answers so far of a listing that is under way. @type {{after: number, entries: Entry[], ownChanges: number} | undefined} */
  #listing;
  /** Counts this page's edits and their answers: so far, and when the listing that shows began. */
  #ownChanges = 0;
  #listedChanges = -1;
  /** There may be an edit that the last listing to start does not have. */
  #isStale = false;
  /** Each waits for the list to show the one before. @type {("undo" | "redo")[]} */
  #steps = [];
  #client;
  #sender;
  #visit;

  /** @param {import("../stream/client.js").Client} client @param {import("./sender.js").Sender} sender @param {(point: number[]) => void} visit */
  constructor(client, sender, visit) {
    this.#client = client;
    this.#sender = sender;
    this.#visit = visit;
    byId("undo").onclick = () => this.#step("undo");
    byId("redo").onclick = () => this.#step("redo");
    addEventListener("keydown", (event) => {
      const key = (event.ctrlKey || event.metaKey) && !event.altKey && event.key.toLowerCase();
      if ((key !== "z" && key !== "y") || !this.mayEdit || !byId("history").clientWidth || document.querySelector("dialog[open]")) return;
      event.preventDefault();
      this.#step(key === "y" || event.shiftKey ? "redo" : "undo");
    });
  }

  get isCurrent() {
    return !this.#listing && this.#listedChanges === this.#ownChanges && this.#sender.unanswered.size === 0 && this.#steps.length === 0;
  }

  /** For a new connection, which will not answer what the last was asked. @param {boolean} mayEdit */
  restart(mayEdit) {
    [this.mayEdit, this.#listing, this.#steps, this.#listedChanges] = [mayEdit, undefined, [], -1];
  }

  /** Starts the listing again, unless another has begun by then. @param {number} milliseconds */
  listAfter(milliseconds) {
    const listing = this.#listing;
    setTimeout(() => listing && listing === this.#listing && this.#list(), milliseconds);
  }

  /** This page has sent an edit, or has had its answer. */
  ownChanged() {
    this.#ownChanges++;
    this.refresh();
  }

  refresh() {
    this.#isStale = true;
    if (!this.#listing) this.#list();
    this.#show();
  }

  #list() {
    [this.#isStale, this.#listing] = [false, { after: Math.max(this.#total - MOST_LISTED, 0), entries: [], ownChanges: this.#ownChanges }];
    this.#client.send({ type: "list_edits", after: this.#listing.after });
  }

  /** @param {{total: number, edits: Entry[]}} answer */
  take({ total, edits }) {
    const [listing, last] = [this.#listing, edits.at(-1)];
    if (!listing) return;
    this.#total = total;
    // The count that it went by was far out.
    if (Math.abs(Math.max(total - MOST_LISTED, 0) - listing.after) > MOST_LISTED / 2) return this.#list();
    listing.entries.push(...edits);
    // An answer with large edits is cut short.
    if (last && last.number < total) return this.#client.send({ type: "list_edits", after: last.number });
    [this.entries, this.#listedChanges] = [listing.entries.slice(-MOST_LISTED), listing.ownChanges];
    if (this.#isStale) this.listAfter(PAUSE_MS);
    else this.#listing = undefined;
    this.#show();
    this.#proceed();
  }

  /** The edit that an undo must name, to undo or redo this tab's last step. A teammate's are left alone. */
  #targets() {
    const own = this.entries.filter((it) => this.#sender.isOwn(it.id));
    const made = own.filter((it) => it.op !== "undo");
    const since = own.slice(own.findLastIndex((it) => it.op !== "undo") + 1);
    return {
      undo: made.findLast((it) => it.state === "applied"),
      redo: since.findLast((it) => it.state === "applied" && made.some(({ id }) => id === it.edit?.edit)),
    };
  }

  /** @param {"undo" | "redo"} step */
  #step(step) {
    if (!this.#sender.checkLink()) return;
    this.#steps.push(step);
    this.#proceed();
  }

  #proceed() {
    while (this.#listedChanges === this.#ownChanges && this.#sender.unanswered.size === 0 && this.#steps.length) {
      const step = /** @type {"undo" | "redo"} */ (this.#steps.shift());
      const target = this.#targets()[step];
      if (target) this.#sender.send({ op: "undo", edit: target.id });
      else notify(`This page has nothing to ${step}.`);
    }
  }

  #show() {
    const targets = this.#targets();
    for (const step of /** @type {const} */ (["undo", "redo"])) input(step).disabled = !this.mayEdit || !targets[step];
    const waiting = [...this.#sender.unanswered.values()].map((it) => element("li", element("span.line", element("b.name", titleOf(it)), element("span.badge", "waiting"))));
    const listed = this.entries.filter((it) => it.op !== "undo").map((it) => this.#row(it));
    fill(byId("edits"), ...[...listed, ...waiting].reverse());
    const earlier = this.#total - this.entries.length;
    fill(byId("more-edits"), earlier > 0 && `and ${count(earlier)} earlier`, this.#total + waiting.length === 0 && "No edit has been made.");
  }

  /** @param {Entry} entry */
  #row({ id, op, state, problem, edit = { op }, author, time }) {
    const [place, isUndone] = [placeOf(edit), state === "undone"];
    const target = isUndone ? this.entries.findLast((it) => it.op === "undo" && it.state === "applied" && it.edit?.edit === id)?.id : id;
    /** @param {string} words @param {() => void} onclick */
    const button = (words, onclick) => Object.assign(element("button.chip", words), { onclick });
    return element(
      isUndone ? "li.undone" : "li",
      element(
        "span.line",
        element("b.name", titleOf(edit)),
        state !== "applied" && Object.assign(element("span.badge", state.replace("_", " ")), { title: problem ?? "" }),
        this.mayEdit && target && button(isUndone ? "Redo" : "Undo", () => this.#sender.send({ op: "undo", edit: target })),
      ),
      element(
        "span.line.faint",
        place && button(`x ${count(place[0])}, z ${count(place[2])}`, () => this.#visit([place[0], place[2]])),
        author && element("span.name", author),
        time !== undefined && timeOf(time),
      ),
    );
  }
}
