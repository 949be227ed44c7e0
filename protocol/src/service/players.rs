//! Holds the clients that came with a ticket to what it allows.

use std::collections::HashMap;

use openacre_worldpart::{self as worldpart, Shape, schedule::ClientId};

use super::{Service, mark_changed};
use crate::{
    Delivery, ErrorCode, Fault, Hello, Observer, Pin, ServerMessage, Welcome,
    edit::{Edit, EditError, Op},
    ticket::Ticket,
};

const MAX_PINS: usize = 1 << 16;

/// What outlasts a player's session. Names come from outside, so the maps keep the seeded hasher.
#[derive(Default)]
pub(super) struct Players {
    pub(super) sessions: HashMap<String, ClientId>,
    pins: HashMap<String, [f64; 3]>,
}

pub(super) struct Player {
    pub(super) ticket: Ticket,
    /// Its observers as it asked for them, to place them again when the pin moves.
    pub(super) asked: HashMap<String, Observer>,
}

pub(super) fn unauthorized(message: impl std::fmt::Display) -> Fault {
    Fault::new(ErrorCode::Unauthorized, message)
}

/// `vector`, shortened to `most` if it is longer.
fn clamp(vector: [f64; 3], most: f64) -> [f64; 3] {
    let length = vector.into_iter().fold(0.0, f64::hypot);
    match most / length {
        1.0.. => vector,
        share if share > 0.0 => vector.map(|it| it * share),
        _ => [0.0; 3],
    }
}

impl Player {
    /// The observer that the ticket and the pin allow in place of `asked`.
    fn limited(&self, asked: &Observer, pin: Option<[f64; 3]>) -> worldpart::Observer {
        let (ticket, mut it) = (&self.ticket, asked.settings());
        it.range_scale = it.range_scale.min(ticket.range_scale);
        let seconds = it.look_ahead + it.range_growth;
        it.velocity = clamp(it.velocity, ticket.look_ahead / seconds);
        if let Some(pin) = pin.or(ticket.position) {
            let way = [0, 1, 2].map(|axis| it.position[axis] - pin[axis]);
            let way = clamp(way, ticket.pin_radius);
            it.position = [0, 1, 2].map(|axis| pin[axis] + way[axis]);
        }
        it
    }

    fn check_observer(&self, asked: &Observer) -> Result<(), Fault> {
        let (ticket, settings) = (&self.ticket, asked.settings());
        settings.validate()?;
        let count = self.asked.len() + usize::from(!self.asked.contains_key(&asked.id));
        if count > ticket.observers as usize {
            let most = ticket.observers;
            Err(unauthorized(format!("the ticket allows {most} observers")))
        } else if matches!(settings.shape, Shape::Volume { .. }) {
            Err(unauthorized("a player's observer may not be a volume"))
        } else {
            Ok(())
        }
    }

    /// Gives the edit, and any that it undoes, ids that are this player's alone.
    pub(super) fn claim(&self, edit: &mut Edit) -> Result<(), EditError> {
        self.claim_op(&mut edit.op)?;
        if edit.id.is_empty() {
            return Err(EditError::new(ErrorCode::InvalidValue, "its id is empty"));
        }
        edit.id = format!("{}:{}", self.ticket.player, edit.id);
        edit.author = Some(self.ticket.player.clone());
        edit.within.clone_from(&self.ticket.within);
        Ok(())
    }

    fn claim_op(&self, op: &mut Op) -> Result<(), EditError> {
        match op {
            Op::Batch { edits } => return edits.iter_mut().try_for_each(|it| self.claim_op(it)),
            Op::Undo { edit } => *edit = format!("{}:{edit}", self.ticket.player),
            _ => {}
        }
        if self.ticket.ops.iter().any(|it| it == op.name()) {
            return Ok(());
        }
        let cause = format!("the ticket does not allow `{}`", op.name());
        Err(EditError::new(ErrorCode::Unauthorized, cause))
    }
}

impl Service {
    /// Starts a session for the bearer of a ticket, which the caller has verified, and ends any other
    /// of that player's. Its bytes come inline. Send it each message [`ServerMessage::without_paths`].
    ///
    /// # Errors
    /// As [`Service::open`].
    pub fn open_for_player(
        &mut self,
        hello: &Hello,
        ticket: Ticket,
    ) -> Result<(ClientId, Welcome), Fault> {
        let budgets = [hello.resident_bytes, ticket.resident_bytes];
        let (client, _) = self.open(&Hello {
            delivery: Delivery::Inline,
            name: Some(ticket.player.clone()),
            resident_bytes: budgets.into_iter().flatten().min(),
            ..hello.clone()
        })?;
        if let Some(&earlier) = self.players.sessions.get(&ticket.player) {
            self.close(earlier);
            let fault = Fault::fatal(ErrorCode::Unauthorized, "the player has connected again");
            self.notices.push((earlier, ServerMessage::Error(fault)));
        }
        self.players.sessions.insert(ticket.player.clone(), client);
        let session = self.sessions.get_mut(&client).expect("it has just begun");
        let asked = HashMap::new();
        session.player = Some(Box::new(Player { ticket, asked }));
        Ok((client, session.welcome(client, self.streamer.world())))
    }

    /// The ticket that a client came with, or was last given.
    pub fn ticket(&self, client: ClientId) -> Option<&Ticket> {
        Some(&self.sessions.get(&client)?.player.as_ref()?.ticket)
    }

    /// Gives a player's session a newer ticket, which the caller has verified. Its budgets, and its limit
    /// on the observers that it has already, count from the next session.
    ///
    /// # Errors
    /// If the ticket is another player's.
    pub fn renew_ticket(&mut self, client: ClientId, ticket: Ticket) -> Result<(), Fault> {
        let session = self.sessions.get_mut(&client);
        let player = session.and_then(|it| it.player.as_mut());
        let player = player.filter(|it| it.ticket.player == ticket.player);
        let player =
            player.ok_or_else(|| unauthorized("the ticket is not this session's player's"))?;
        player.ticket = ticket;
        self.place_again(client);
        Ok(())
    }

    /// Keeps a player's observers near `position`, whether or not they are connected now. With none,
    /// their ticket decides again.
    ///
    /// # Errors
    /// If the position is not finite, or 65,536 players are pinned already.
    pub fn pin(&mut self, pin: Pin) -> Result<(), Fault> {
        let (pins, client) = (
            &mut self.players.pins,
            self.players.sessions.get(&pin.player),
        );
        match pin.position {
            None => _ = pins.remove(&pin.player),
            Some(_) if pin.player.len() > Ticket::MAX_PLAYER_BYTES => {
                let cause = "no player can have so long a name";
                return Err(Fault::new(ErrorCode::InvalidValue, cause));
            }
            Some(_) if pins.len() >= MAX_PINS && !pins.contains_key(&pin.player) => {
                let cause = format!("{MAX_PINS} players are pinned; unpin those that have left");
                return Err(Fault::new(ErrorCode::LimitReached, cause));
            }
            Some(position) => {
                worldpart::Observer::from(position).validate()?;
                pins.insert(pin.player, position);
            }
        }
        client
            .copied()
            .into_iter()
            .for_each(|it| self.place_again(it));
        Ok(())
    }

    fn place_again(&mut self, client: ClientId) {
        let player = self.sessions.get(&client).and_then(|it| it.player.as_ref());
        let asked = player.iter().flat_map(|it| it.asked.values().cloned());
        let mut asked: Vec<_> = asked.collect();
        // The order of decisions must not follow that of a hash table.
        asked.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        for observer in asked {
            if let Err(fault) = self.place_observer(client, observer) {
                self.notices.push((client, ServerMessage::Error(fault)));
            }
        }
    }

    /// Adds or moves an observer, as far as the client's ticket allows if it has one.
    pub(super) fn place_observer(
        &mut self,
        client: ClientId,
        asked: Observer,
    ) -> Result<(), Fault> {
        let session = self
            .sessions
            .get_mut(&client)
            .expect("the caller has found it");
        let (streamer, total) = (&mut self.streamer, &mut self.observer_bytes);
        if let Some(player) = &session.player {
            player.check_observer(&asked)?;
            let pin = self.players.pins.get(&player.ticket.player).copied();
            let mut limited = Observer::new(&asked.id, player.limited(&asked, pin));
            limited.notify = asked.notify;
            session.set_observer(client, limited, streamer, total)?;
            let player = session.player.as_mut().expect("it was just seen");
            player.asked.insert(asked.id.clone(), asked);
        } else {
            session.set_observer(client, asked, streamer, total)?;
        }
        mark_changed(client, session, &mut self.changed);
        Ok(())
    }
}

impl ServerMessage {
    /// The message as a player may see it, if that differs: with no text that could name a folder.
    pub fn without_paths(&self) -> Option<Self> {
        if !matches!(self, Self::Error(_) | Self::Edited(_) | Self::Explained(_)) {
            return None;
        }
        let mut message = self.clone();
        let texts = match &mut message {
            // Those are the game's own words.
            Self::Error(fault) if fault.code == ErrorCode::Denied => Vec::new(),
            Self::Error(fault) => vec![&mut fault.message],
            Self::Edited(edited) => edited.warnings.iter_mut().collect(),
            Self::Explained(answer) => {
                answer.clients.iter_mut().for_each(|it| it.client = 0);
                let cells = answer.clients.iter_mut().flat_map(|it| &mut it.cells);
                cells.map(|it| &mut it.reason).collect()
            }
            _ => Vec::new(),
        };
        for text in texts.into_iter().filter(|it| it.contains(['/', '\\'])) {
            *text = "the cause is in the daemon's log".into();
        }
        Some(message)
    }
}
