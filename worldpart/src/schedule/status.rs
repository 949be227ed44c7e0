//! Where a client, and the whole scheduler, stand.

use super::{ClientId, Scheduler, bits::places, client::Client, ledger::Account};

/// Where one client stands, as of the last planning pass and the acks since.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// It has acked the activation of every cell in range, so a loading screen can go.
    pub is_ready: bool,
    /// It owes no ack, and nothing will be sent until something changes.
    pub is_idle: bool,
    /// Its next load waits for the host to read it.
    pub is_reading: bool,
    /// Its observers want more than its budget, or its share, can hold.
    pub is_over_budget: bool,
    /// The cells that its observers want: those in range, and a margin.
    pub wanted_cells: u64,
    /// How many of those are active and acked.
    pub active_cells: u64,
    /// What is charged against its budget.
    pub resident_bytes: u64,
}

/// Sums over all clients.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// Connected clients.
    pub clients: usize,
    /// Their observers.
    pub observers: usize,
    /// What is charged against the overall budget.
    pub resident_bytes: u64,
    /// Loads that are not acked.
    pub loads_in_flight: u64,
    /// Decisions of any kind that are not acked.
    pub acks_owed: usize,
    /// Index blocks that some client is near, or holds a cell of.
    pub blocks_in_use: usize,
    /// Clients that wait for overall room or for a timer.
    pub clients_waiting: usize,
}

impl Scheduler {
    /// `None` if there is no such client. Neither ready nor idle while a move awaits planning.
    pub fn status(&self, id: ClientId) -> Option<Status> {
        let client = self
            .clients
            .get(id.place as usize)
            .filter(|client| client.id == id)?;
        let (mut wanted_cells, mut active_cells) = (0, 0);
        for (_, holding) in &client.holdings {
            wanted_cells += u64::from(holding.wanted.count_ones());
            active_cells += u64::from((holding.wanted & holding.live()).count_ones());
        }
        let is_planned = self
            .strayed
            .iter()
            .all(|&observer| self.client_of(observer) != Some(id.place));
        let is_at_rest = !client.is_dirty && client.queue.is_empty() && client.lingering_cells == 0;
        Some(Status {
            is_ready: is_planned && self.covers_range(client),
            is_idle: is_planned && is_at_rest && client.tickets.owed() == 0,
            is_reading: client.is_reading,
            is_over_budget: client.binding.is_some(),
            wanted_cells,
            active_cells,
            resident_bytes: client.ledger.total(Account::Charged),
        })
    }

    /// Judges from true positions and exact bounds, so the margin never holds up a game.
    fn covers_range(&self, client: &Client) -> bool {
        client
            .observers
            .iter()
            .map(|&place| &self.observers[place as usize])
            .all(|observer| {
                let [x, z] = observer.position;
                observer
                    .views
                    .iter()
                    .zip(&self.reaches)
                    .all(|(view, reach)| {
                        let mut patches = view.patches.iter().filter(|patch| patch.mask != 0);
                        !view.is_blind
                            && patches.all(|patch| {
                                let missing =
                                    patch.mask & !client.holdings[patch.holding as usize].live();
                                places(missing).all(|place| {
                                    let cell =
                                        self.atlas.cell(self.atlas.chunk(patch.chunk), place);
                                    cell.bounds().horizontal_distance([x, 0.0, z]) > reach.range
                                })
                            })
                    })
            })
    }

    /// Takes time in proportion to the clients and the resident blocks.
    pub fn totals(&self) -> Totals {
        Totals {
            clients: self.clients.len(),
            observers: self.observers.len(),
            resident_bytes: self.commons.charged,
            loads_in_flight: self.commons.flow.in_flight.loads,
            acks_owed: self
                .clients
                .iter()
                .map(|(_, client)| client.tickets.owed())
                .sum(),
            blocks_in_use: self.atlas.blocks_in_use(),
            clients_waiting: self.line.len() + self.alarms.len(),
        }
    }
}
