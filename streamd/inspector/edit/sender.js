// Sends edits, and keeps each until it is answered, so that none is lost unsaid.

import { notify } from "../dom.js";

/** @typedef {{op: string, [key: string]: any}} Operation */

export const RETRY_MS = 500;
const random = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

export class Sender {
  /** By id, oldest first. @type {Map<string, Operation>} */
  unanswered = new Map();
  /** What the ids of this tab's edits start with, over reloads too. */
  #mark = sessionStorage.getItem("edits") ?? `inspector-${random()}-`;
  #client;
  #link;
  #changed;

  /** @param {import("../stream/client.js").Client} client @param {import("../link.js").Link} link @param {() => void} changed */
  constructor(client, link, changed) {
    sessionStorage.setItem("edits", this.#mark);
    this.#client = client;
    this.#link = link;
    this.#changed = changed;
  }

  /** @param {string} id */
  isOwn(id) {
    return id.startsWith(this.#mark);
  }

  /** Says so if the daemon is not there to take an edit. */
  checkLink() {
    const isLive = this.#link.isLive && this.#client.number !== undefined;
    if (!isLive) notify("The daemon does not answer, so this edit was not made.");
    return isLive;
  }

  /** @param {Operation} operation */
  send(operation) {
    if (!this.checkLink()) return;
    // An id names one edit for good, so it must differ from those of other pages and earlier days.
    const id = this.#mark + random();
    this.unanswered.set(id, operation);
    this.#transmit(id);
    this.#changed();
  }

  /** After a reconnection. The daemon applies an id only once. */
  resend() {
    for (const id of this.unanswered.keys()) this.#transmit(id);
  }

  /** @param {string} id */
  #transmit(id) {
    if (this.unanswered.has(id)) this.#client.send({ ...this.unanswered.get(id), type: "edit", id });
  }

  /** @param {{id: string, warnings: string[]}} answer */
  accepted({ id, warnings }) {
    if (warnings.length) notify(warnings.join("; "));
    this.unanswered.delete(id);
    this.#changed();
  }

  /** @param {{edit: string, message: string, retry: boolean}} fault */
  refused({ edit: id, message, retry }) {
    if (retry) return void setTimeout(() => this.#transmit(id), RETRY_MS);
    notify(message);
    this.unanswered.delete(id);
    this.#changed();
  }
}
