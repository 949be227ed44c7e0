// Joins the map, the world view and the panels, and keeps them up to date.

import { Refusal, ask, setToken } from "./api.js";
import { byId, bytes, fill, input, length, notify, plural } from "./dom.js";
import { WorldMap } from "./map/map.js";
import { Clients } from "./panels/clients.js";
import { Details } from "./panels/details.js";
import { View } from "./view/view.js";

const POLL_MS = 200;
/** Browsers do not send this part of an address, so it can carry a token. */
const wishes = new URLSearchParams(location.hash.slice(1));

/** @param {number} milliseconds */
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

function askForToken() {
  const dialog = /** @type {HTMLDialogElement} */ (byId("login"));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      setToken(input("token").value.trim());
      [input("token").value, byId("wrong-token").hidden] = ["", false];
      resolve(undefined);
    };
  });
}

/** Tries until the daemon answers. @template T @param {() => Promise<T>} attempt */
async function persist(attempt) {
  for (;;) {
    try {
      const answer = await attempt();
      fill(byId("link"), "Live").className = "badge good";
      return answer;
    } catch (error) {
      const isLocked = error instanceof Refusal && [401, 403].includes(error.status);
      fill(byId("link"), isLocked ? "Locked" : "No answer").className = "badge bad";
      await (isLocked ? askForToken() : sleep(1000));
    }
  }
}

class Inspector {
  clients = new Clients();
  /** It connects when it is first shown. @type {View | undefined} */
  view;

  /** @param {import("./api.js").World} world */
  constructor(world) {
    this.world = world;
    this.map = new WorldMap(world, {
      picked: (point) => (this.map.following ? this.show("map") : this.#pick(point)),
      visited: (point) => {
        this.details.close();
        this.show("world")?.camera.visit(point);
      },
    });
    this.details = new Details({
      world: () => this.world,
      client: () => this.clients.chosen,
      changed: () => {
        this.map.selection = this.details.cell?.bounds;
        this.map.invalidate();
        this.view?.select(this.details.cell?.id);
      },
    });
    for (const mode of ["map", "world"]) byId(`show-${mode}`).onclick = () => this.show(mode);
    this.#describe();
  }

  /** @param {string} mode */
  show(mode) {
    try {
      if (mode === "world") this.view ??= new View(this.world, wishes.get("camera"), (id) => this.details.open([id]).catch(notify));
    } catch (error) {
      notify(error);
      return undefined;
    }
    document.body.dataset.mode = mode;
    for (const other of ["map", "world"]) byId(`show-${other}`).ariaPressed = String(other === mode);
    this.map.following = mode === "world" ? this.view?.camera : undefined;
    this.map.invalidate();
    return this.view;
  }

  /** @param {number[]} at */
  async #pick(at) {
    // The daemon refuses a point that has no cell.
    const ids = await ask("cells", { ...this.map.choice(), at }).catch(() => []);
    // The click may have been the first of two, which have since opened the other view.
    if (!this.map.following) await this.details.open(ids).catch(notify);
  }

  #describe() {
    const { cells, bytes: total, bounds, hash } = this.world;
    const size = bounds && [0, 2].map((axis) => length(bounds.max[axis] - bounds.min[axis])).join(" × ");
    fill(byId("facts"), [plural(cells, "cell"), bytes(total), size, `revision ${hash.slice(0, 8)}`].filter(Boolean).join("  ·  "));
  }

  async refresh() {
    const query = { ...this.map.choice(), area: this.map.area(), client: this.clients.chosen };
    /** @type {import("./api.js").State | undefined} */
    const state = await ask("state", query).catch((error) => {
      // A new revision may have taken away the chosen grid.
      if (error.status !== 400) throw error;
    });
    if (state?.world !== this.world.hash) {
      this.world = await ask("world");
      this.map.setWorld(this.world);
      this.view?.setWorld(this.world);
      this.#describe();
    }
    if (!state) return;
    this.map.show(state);
    this.clients.show(state);
    await this.details.explain();
  }
}

for (const kind of ["token", "edit_token"].filter((it) => wishes.has(it))) {
  setToken(wishes.get(kind) ?? "", kind);
  wishes.delete(kind);
  history.replaceState(null, "", `#${wishes}`);
}
const inspector = new Inspector(await persist(() => ask("world")));
// For the browser's console, and for tests.
Object.assign(globalThis, { inspector });
inspector.show(wishes.get("view") === "world" ? "world" : "map");
for (;;) {
  const start = performance.now();
  if (!document.hidden) await persist(() => inspector.refresh());
  // A busy daemon is asked less often.
  await sleep(Math.min(Math.max(POLL_MS, 3 * (performance.now() - start)), 2000));
}
