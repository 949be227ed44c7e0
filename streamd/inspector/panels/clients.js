// The side panel: totals, each client's budget, and latencies.

import { byId, bytes, clientHue, count, element, fill, nameOf, plural, seats, swatch } from "../dom.js";
import { plot } from "./plot.js";

/** What is held, over a fainter bar of what is wanted. @param {number} held @param {number} wanted @param {number} most @param {string} color */
function bar(held, wanted, most, color) {
  const [back, front] = [wanted, held].map((value) => {
    const part = element("i");
    Object.assign(part.style, { width: `${Math.min(100, (100 * value) / most) || 0}%`, background: color });
    return part;
  });
  return element("span.bar", back, front);
}

/** @param {import("../api.js").ClientState} client */
function condition(client) {
  if (client.blocked) return element("span.badge.bad", "blocked");
  if (client.over_budget) return element("span.badge.warn", `wants ${bytes(client.wanted_bytes)}`);
  return client.ready ? element("span.badge.good", "ready") : element("span.badge", "loading");
}

export class Clients {
  /** The number of the one client that the map shows. @type {number | undefined} */
  chosen;
  /** A client gets a new number when it connects again, so it is known by its name. @type {string | null} */
  #chosenName = null;
  /** Rows outlive each update, so that a click or the focus is not lost. @type {Map<number, HTMLElement>} */
  #rows = new Map();

  /** @param {import("../api.js").State} state */
  show({ figures, budget, clients, history }) {
    const totals = [
      ["Clients", count(figures.clients)],
      ["Observers", count(figures.observers)],
      ["Resident", bytes(figures.resident_bytes)],
    ];
    fill(byId("totals"), ...totals.map(([name, value]) => element("div", element("b", value), name)));
    fill(
      byId("overall"),
      budget !== null && element("span.line", "All clients", element("span.end", `${bytes(figures.resident_bytes)} of ${bytes(budget)}`)),
      budget !== null && bar(figures.resident_bytes, 0, budget, "#dfe7ef"),
      figures.damaged_parts > 0 && element("span.badge.bad", `${plural(figures.damaged_parts, "wanted part")} damaged`),
    );

    for (const [number, row] of this.#rows) {
      if (clients.some((it) => it.number === number)) continue;
      row.remove();
      this.#rows.delete(number);
      seats[seats.indexOf(number)] = undefined;
    }
    const namesakes = clients.filter((it) => it.name === this.#chosenName);
    this.chosen = (namesakes.find((it) => it.number === this.chosen) ?? (this.#chosenName ? namesakes[0] : undefined))?.number;
    const largest = Math.max(...clients.map((it) => it.wanted_bytes));
    for (const client of clients) {
      const { number, resident_bytes: held, allowance } = client;
      const row = this.#rows.get(number) ?? this.#addRow(number);
      row.onclick = () => ([this.chosen, this.#chosenName] = this.chosen === number ? [undefined, null] : [number, client.name]);
      row.ariaPressed = String(this.chosen === number);
      fill(
        row,
        element("span.line", swatch(clientHue(number)), element("b.name.whole", nameOf(client, number, clients)), condition(client)),
        bar(held, client.wanted_bytes, allowance ?? largest, clientHue(number)),
        element(
          "span.line.faint",
          (client.active_cells < client.wanted_cells ? `${count(client.active_cells)} of ` : "") + plural(client.wanted_cells, "cell"),
          element("span.end", allowance === null ? `${bytes(held)}, no budget` : `${bytes(held)} of ${bytes(allowance)}`),
        ),
      );
    }
    const more = figures.clients - clients.length;
    fill(byId("more-clients"), more > 0 && `and ${count(more)} more`, !clients.length && "No client is connected. The World view is one.");
    plot("loads", history.map((second) => second[1]));
    plot("passes", history.map((second) => second[0]));
  }

  /** @param {number} number */
  #addRow(number) {
    seats[seats.includes(undefined) ? seats.indexOf(undefined) : seats.length] = number;
    const row = element("button.client");
    row.title = "Show only this client on the map";
    this.#rows.set(number, byId("clients").appendChild(row));
    return row;
  }
}
