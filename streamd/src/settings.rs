//! What a server allows.

use std::time::Duration;

use openacre_worldpart::{schedule::Limits, stream};

/// How a [`Server`](crate::Server) behaves.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// Overall budgets, timing and reading threads.
    pub stream: stream::Settings,
    /// Limits on each client, which its hello can tighten. Default 64 loads in flight, and no others.
    pub per_client: Limits,
    /// What every hello must carry. Any address but loopback and local sockets needs one. Default none.
    pub token: Option<String>,
    /// Connections past this get an error and are closed. Default 4,096.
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
            max_connections: 4096,
            hello_timeout: Duration::from_secs(10),
            follows_folder: true,
            edit_token: None,
            edit_rate: 100,
        }
    }
}

impl Settings {
    pub(crate) fn has_token(&self) -> bool {
        self.token.as_ref().is_some_and(|token| !token.is_empty())
    }

    /// Whether `given` is the token, if there is one.
    pub(crate) fn admits(&self, given: Option<&str>) -> bool {
        opens(self.token.as_deref(), given)
    }

    /// The time that one operation uses up, for a client that gave this edit token; `None` if it may not edit.
    pub(crate) fn edit_interval(&self, given: Option<&str>) -> Option<Duration> {
        Duration::from_secs(1)
            .checked_div(self.edit_rate)
            .filter(|_| opens(self.edit_token.as_deref(), given))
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
