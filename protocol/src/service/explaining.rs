//! Answers a request to explain cells, for the asker or for other clients.

use openacre_worldpart::{CellKey, World, schedule::ClientId};

use super::{Service, session::Session};
use crate::{ClientFindings, ErrorCode, Explain, Explained, Fault};

/// Each finding may read an index page on the planning thread.
const MAX_FINDINGS: usize = 4096;

impl Explain {
    /// The cells of `world` that it asks about.
    ///
    /// # Errors
    /// If it names neither a cell nor a point, or no cell is there.
    pub fn cells(&self, world: &World) -> Result<Vec<CellKey>, Fault> {
        let point = match (&self.cell, self.at) {
            (Some(id), None) => {
                let unknown = || {
                    Fault::new(
                        ErrorCode::NoSuchCell,
                        format!("{id:?} is not a cell's id in this world"),
                    )
                };
                return Ok(vec![world.cell_key(id).ok_or_else(unknown)?]);
            }
            (None, Some(point)) if point.iter().all(|at| at.is_finite()) => point,
            _ => {
                return Err(Fault::new(
                    ErrorCode::InvalidValue,
                    "explain needs either a cell or a finite point",
                ));
            }
        };
        let (mut blocks, mut keys) = (Vec::new(), Vec::new());
        for grid in world.grids() {
            (0..=grid.hlod_levels).try_for_each(|level| {
                world.blocks_near(grid.id(), level, point, 0.0, &mut blocks)
            })?;
        }
        for id in blocks {
            let block = world.block(id)?;
            let cells = block
                .cells()
                .filter(|it| it.bounds().horizontal_distance(point) == 0.0);
            keys.extend(cells.map(|cell| cell.key()));
        }
        if keys.is_empty() {
            let message = format!("no cell has content over or under {point:?}");
            return Err(Fault::new(ErrorCode::NoSuchCell, message));
        }
        Ok(keys)
    }
}

impl Service {
    /// Lets a client ask about the others, which tells it where they are.
    pub fn grant_operator(&mut self, client: ClientId) {
        if let Some(session) = self.sessions.get_mut(&client) {
            session.is_operator = true;
        }
    }

    /// Answers at once, as of the last pass. With no `asker`, the request must name a client or `*`.
    ///
    /// # Errors
    /// As [`Explain::cells`]; if no client matches; if an `asker` that is no
    /// [operator](Service::grant_operator) asks about others; or if cells times clients pass 4,096.
    pub fn explain(&self, asker: Option<ClientId>, request: &Explain) -> Result<Explained, Fault> {
        let matches = |&(&id, session): &(&ClientId, &Session)| match request.client.as_deref() {
            None => Some(id) == asker,
            Some("*") => Some(id) != asker && !session.observers.is_empty(),
            given => session.name.as_deref() == given || Some(&*id.number().to_string()) == given,
        };
        let player = asker.filter(|id| self.sessions.get(id).is_none_or(|it| !it.is_operator));
        let visible = (self.sessions.iter()).filter(|it| player.is_none_or(|id| id == *it.0));
        let mut sessions: Vec<_> = visible.filter(matches).collect();
        // The same words whether or not there is such a client, which is none of a player's business.
        if player.is_some() && sessions.is_empty() {
            return Err(Fault::new(
                ErrorCode::Unauthorized,
                "only an operator may ask about other clients; give the daemon's operator token as the token",
            ));
        }
        sessions.sort_unstable_by_key(|(id, _)| id.number());
        let keys = request.cells(self.world())?;
        if sessions.is_empty() {
            return Err(Fault::new(
                ErrorCode::NoSuchClient,
                match request.client.as_deref() {
                    Some("*") | None => "no other client has an observer".into(),
                    Some(name) => format!("no client has the name or number {name:?}"),
                },
            ));
        } else if sessions.len() * keys.len() > MAX_FINDINGS {
            let (clients, cells) = (sessions.len(), keys.len());
            return Err(Fault::new(
                ErrorCode::TooLarge,
                format!(
                    "{cells} cells for {clients} clients is over the limit of {MAX_FINDINGS}; name one of either"
                ),
            ));
        }
        let scheduler = self.streamer.scheduler();
        let findings = sessions.into_iter().map(|(&id, session)| ClientFindings {
            client: id.number(),
            name: session.name.clone(),
            cells: (keys
                .iter()
                .filter_map(|&key| scheduler.explain(id, key).ok()))
            .collect(),
        });
        Ok(Explained {
            clients: findings.collect(),
        })
    }
}
