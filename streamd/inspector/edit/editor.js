// Joins the brushes, the history and the daemon, and says when edits cannot be made or will not last.

import { ask, token } from "../api.js";
import { byId, fill, notify } from "../dom.js";
import { askForToken } from "../link.js";
import { allow } from "../view/tools.js";
import { BRUSHES, offerChoices } from "./brushes.js";
import { History } from "./history.js";
import { RETRY_MS, Sender } from "./sender.js";

export class Editor {
  /** Null if the daemon takes no edits. @type {import("./brushes.js").Editing | null} */
  #editing = null;
  #mayEdit = false;

  /** @param {import("../stream/client.js").Client} client @param {import("../link.js").Link} link @param {(point: number[]) => void} visit */
  constructor(client, link, visit) {
    /** @type {Sender} */
    this.sender = new Sender(client, link, () => this.history.ownChanged());
    /** @type {History} */
    this.history = new History(client, this.sender, visit);
    byId("unlock").onclick = async () => {
      const before = token("edit_token");
      await askForToken("edit_token", before !== undefined);
      if (token("edit_token") !== before) client.reconnect();
    };
  }

  /** @param {boolean} mayEdit */
  async welcomed(mayEdit) {
    this.#mayEdit = mayEdit;
    this.history.restart(mayEdit);
    this.sender.resend();
    await this.learn();
    const takesEdits = mayEdit || this.#editing !== null;
    if (takesEdits) this.history.refresh();
    byId("history").hidden = !takesEdits;
    byId("unlock").hidden = mayEdit || !takesEdits;
    const isWrong = token("edit_token") !== undefined;
    fill(byId("unlock"), isWrong ? "The edit token is wrong" : "Give the edit token");
    if (takesEdits && !mayEdit && isWrong) notify("The edit token is wrong, so this page cannot edit.");
  }

  /** @param {{edit?: string, message: string, retry: boolean}} fault Of an edit, or else of a listing. */
  refused({ edit, ...fault }) {
    if (edit) this.sender.refused({ edit, ...fault });
    else this.history.listAfter(RETRY_MS);
  }

  /** Another client may have made an edit. */
  revised() {
    if (!byId("history").hidden) this.history.refresh();
  }

  /** Asks what the brushes can name, which changes with the world file. */
  async learn() {
    // Only `openacre` has this topic.
    const editing = (this.#editing = await ask("editing").catch((error) => (error.status === 404 ? null : this.#editing)));
    const lack = !this.#mayEdit && (editing ? "This needs the edit token" : "This needs `openacre serve --allow-edits`");
    for (const tool of ["dig", ...BRUSHES]) allow(`tool-${tool}`, lack);
    if (!lack && !editing?.paints.length) allow("tool-paint", "The daemon names no paint layer");
    if (!lack && !editing?.foliage.length) allow("tool-foliage", "The daemon names no type of foliage");
    if (editing) offerChoices(editing);
    byId("temporary").hidden = !editing?.temporary;
  }
}
