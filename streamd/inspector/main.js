// Joins the map, the world view and the panels, and keeps them up to date.

import { readAddress, writeAddress } from "./address.js";
import { ask, token } from "./api.js";
import { byId, bytes, fill, length, notify, plural } from "./dom.js";
import { Link, sleep } from "./link.js";
import { WorldMap } from "./map/map.js";
import { Clients } from "./panels/clients.js";
import { Details } from "./panels/details.js";
import { View } from "./view/view.js";

const POLL_MS = 200;
/** Some browsers refuse to change the address much more often. */
const ADDRESS_MS = 400;

class Inspector {
  clients = new Clients();
  /** It connects when it is first shown. @type {View | undefined} */
  view;
  /** Where the address puts the camera, until there is one. @type {number[] | undefined} */
  #camera;

  /** @param {import("./api.js").World} world @param {Link} link */
  constructor(world, link) {
    this.link = link;
    this.world = world;
    this.map = new WorldMap(world, {
      picked: (point) => (this.map.following ? this.show("map") : this.#pick(point)),
      pickedWorst: () => this.details.openWorst(),
      visited: (point) => this.#visit(point),
    });
    this.details = new Details({
      world: () => this.world,
      grid: () => this.map.choice().grid,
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

  /** @param {import("./address.js").Address} address */
  goTo({ view, camera, map }) {
    this.#camera = camera;
    if (camera && this.view) this.view.camera.pose = camera;
    if (map) this.map.place = map;
    this.show(view === "world" ? "world" : "map");
  }

  /** @returns {import("./address.js").Address} */
  get address() {
    return { view: document.body.dataset.mode, camera: this.view?.hasStarted ? this.view.camera.pose : this.#camera, map: this.map.place };
  }

  /** @param {number[]} point */
  #visit(point) {
    this.details.close();
    this.show("world")?.camera.visit(point);
  }

  /** @param {string} mode */
  show(mode) {
    try {
      if (mode === "world") this.view ??= new View(this.world, this.link, this.#camera, { inspected: (id) => this.details.open([id]), visited: (point) => this.#visit(point) });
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
    const ids = await ask("cells", { ...this.map.choice(), at }).catch(notify);
    // The click may have been the first of two, which have since opened the other view.
    if (ids && !this.map.following) this.details.open(ids);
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
    this.clients.show(state);
    // After a restart, the number that was asked about may be another client's.
    if (this.clients.chosen === query.client) this.map.show(state);
    // The worst case can take long to work out, which does not mean that the daemon is away.
    this.details.follow();
    await this.details.explain();
  }
}

const [link, address] = [new Link(), readAddress()];
const inspector = new Inspector(await link.persist(() => ask("world")), link);
// For the browser's console, and for tests.
Object.assign(globalThis, { inspector });
inspector.goTo(address);
addEventListener("hashchange", () => {
  const before = token("edit_token");
  inspector.goTo(readAddress());
  if (token("edit_token") !== before) inspector.view?.client.reconnect();
});
setInterval(() => writeAddress(inspector.address), ADDRESS_MS);
for (;;) {
  const start = performance.now();
  if (!document.hidden) await link.persist(() => inspector.refresh());
  // A busy daemon is asked less often.
  await sleep(Math.min(Math.max(POLL_MS, 3 * (performance.now() - start)), 2000));
}
