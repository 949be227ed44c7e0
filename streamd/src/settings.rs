//! What a server allows.

use std::time::Duration;

use openacre_protocol::ticket;
use openacre_worldpart::{schedule::Limits, stream};

use crate::{ServerError, pace::Pace};

/// How a [`Server`](crate::Server) behaves.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// Overall budgets, timing and reading threads. A server always has `steps_per_pass` and
    /// `copied_bytes`; if they are not set, it takes 4,096 and 256 MiB.
    pub stream: stream::Settings,
    /// Limits on each client, which its hello can tighten. Default 64 loads in flight, and no others.
    pub per_client: Limits,
    /// What every hello must carry. Any address but loopback and local sockets needs one. Default none.
    pub token: Option<String>,
    /// In place of `token`, this lets a client or the inspector see the other clients, and so where they
    /// are. Default none: if there is a `token` no one may, and otherwise all may.
    pub operator_token: Option<String>,
    /// Lets in the players whose `token` is a ticket that this key has signed. Default none.
    pub ticket_key: Option<ticket::Key>,
    /// The most that each client is sent in a second, if at least 4,000. Default no limit.
    pub bytes_per_second: Option<u64>,
    /// Clients past this get an error and are closed; so do those that would take the descriptors which
    /// reading needs. Connections that have not said hello do not count. Default 4,096.
    pub max_connections: usize,
    /// A connection that has sent no hello by then is closed. Default 10 s.
    pub hello_timeout: Duration,
    /// Takes up each later bake into the world's folder, and removes the files of old revisions once
    /// no one holds them. Default true.
    pub follows_folder: bool,
    /// With an editor, what a hello must also carry for its client to edit. Default none: all may.
    pub edit_token: Option<String>,
    /// With an editor, the operations that each client may send in a second. Default 100.
    pub edit_rate: u32,
}

impl Default for Settings {
    fn default() -> Self {
        let mut per_client = Limits::default();
        per_client.loads_in_flight = Some(64);
        Self {
            stream: stream::Settings::default(),
            per_client,
            token: None,
            operator_token: None,
            ticket_key: None,
            bytes_per_second: None,
            max_connections: 4096,
            hello_timeout: Duration::from_secs(10),
            follows_folder: true,
            edit_token: None,
            edit_rate: 100,
        }
    }
}

/// What a token lets its bearer do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Player,
    /// May also see the other clients.
    Operator,
}

impl Settings {
    pub(crate) fn validate(&self) -> Result<(), ServerError> {
        let tokens = [&self.token, &self.operator_token, &self.edit_token];
        if tokens.into_iter().flatten().any(|it| it.trim().is_empty()) {
            Err(ServerError::BadToken(
                "a token is empty; leave it out to go without one",
            ))
        } else if self.token.is_some() && self.token == self.operator_token {
            Err(ServerError::BadToken(
                "the operator token must differ from the token that players get",
            ))
        } else {
            Ok(())
        }
    }

    /// With the bounds that keep one client from harming the others.
    pub(crate) fn bounded_stream(&self) -> stream::Settings {
        let mut stream = self.stream.clone();
        stream.schedule.steps_per_pass.get_or_insert(4096);
        stream.copied_bytes.get_or_insert(256 << 20);
        stream
    }

    pub(crate) fn has_token(&self) -> bool {
        self.token.is_some() || self.ticket_key.is_some()
    }

    /// The slowest of the daemon's rate and these.
    pub(crate) fn pace(&self, asked: [Option<u64>; 2]) -> Option<Pace> {
        let rates = asked.into_iter().chain([self.bytes_per_second]);
        Some(Pace::new(rates.flatten().min()?.max(Pace::LEAST)))
    }

    /// `None` if `given` does not let it in.
    pub(crate) fn role(&self, given: Option<&str>) -> Option<Role> {
        let is_operator = match self.operator_token.as_deref() {
            // With no token at all, only this machine's programs can connect.
            None => !self.has_token(),
            token => opens(token, given),
        };
        if is_operator {
            Some(Role::Operator)
        } else {
            let needs_ticket = self.token.is_none() && self.ticket_key.is_some();
            (!needs_ticket && opens(self.token.as_deref(), given)).then_some(Role::Player)
        }
    }

    /// The time that one operation uses up, for a client that gave this edit token; `None` if it may not edit.
    pub(crate) fn edit_interval(&self, given: Option<&str>) -> Option<Duration> {
        (self.any_edit_interval()).filter(|_| opens(self.edit_token.as_deref(), given))
    }

    /// As [`Settings::edit_interval`], for one who needs no edit token.
    pub(crate) fn any_edit_interval(&self) -> Option<Duration> {
        Duration::from_secs(1).checked_div(self.edit_rate)
    }
}

fn opens(token: Option<&str>, given: Option<&str>) -> bool {
    token.is_none_or(|it| {
        constant_time_eq::constant_time_eq(it.as_bytes(), given.unwrap_or("").as_bytes())
    })
}

impl std::fmt::Debug for Settings {
    /// Leaves out the token.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Settings");
        fields
            .field("stream", &self.stream)
            .field("per_client", &self.per_client)
            .finish_non_exhaustive()
    }
}
