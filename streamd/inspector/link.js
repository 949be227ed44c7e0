// Whether the daemon answers, and the tokens that it asks for.

import { Refusal, setToken } from "./api.js";
import { byId, fill, input } from "./dom.js";

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Resolves when the dialog has closed. @param {"token" | "edit_token"} kind @param {boolean} wasWrong */
export function askForToken(kind, wasWrong) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("login"));
  fill(byId("token-label"), `This daemon needs its ${kind === "token" ? "operator" : "edit"} token`);
  byId("wrong-token").hidden = !wasWrong;
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) => {
    const take = () => {
      // The dialog may since have been put to asking for the other token.
      if (dialog.dataset.kind === kind && input("token").value) {
        setToken(input("token").value.trim(), kind);
        input("token").value = "";
      }
      resolve(undefined);
    };
    dialog.dataset.kind = kind;
    dialog.addEventListener("close", take, { once: true });
  });
}

export class Link {
  /** A frozen daemon still accepts connections, so only time tells it from a busy one. In milliseconds. */
  patience = 5000;
  isLive = false;
  /** When the attempt that is under way began. */
  #since = Infinity;
  #wasLocked = false;

  constructor() {
    setInterval(() => performance.now() - this.#since > this.patience && this.#show("No answer"), 250);
  }

  /** @param {"Live" | "Locked" | "No answer"} state */
  #show(state) {
    this.isLive = state === "Live";
    fill(byId("link"), state).className = `badge ${this.isLive ? "good" : "bad"}`;
    document.body.classList.toggle("stale", !this.isLive);
  }

  /** Tries until the daemon answers. @template T @param {() => Promise<T>} attempt */
  async persist(attempt) {
    for (;;) {
      try {
        this.#since = performance.now();
        const answer = await attempt().finally(() => (this.#since = Infinity));
        this.#show("Live");
        this.#wasLocked = false;
        return answer;
      } catch (error) {
        const isLocked = error instanceof Refusal && [401, 403].includes(error.status);
        this.#show(isLocked ? "Locked" : "No answer");
        await (isLocked ? askForToken("token", this.#wasLocked) : sleep(1000));
        this.#wasLocked = isLocked;
      }
    }
  }
}
