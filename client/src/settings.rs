//! What a client asks for.

use std::{path::PathBuf, time::Duration};

use openacre_protocol::{Compression, Hello};
use openacre_worldpart::{Channels, ContentHash};

/// How the bytes of cells and assets reach the game.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// Read in place from mapped files. If this machine cannot see the daemon's folder, the client
    /// turns to [`Delivery::Inline`] by itself.
    ///
    /// On Unix the game is killed if it touches a mapped file that something else has cut short.
    /// Bakes never do that, and leave their files read-only; a patcher, or root's `cp`, may.
    #[default]
    Mapped,
    /// Copied from the files and checked again, which is safe whatever happens to them.
    Copied,
    /// Sent through the socket, for a game on another machine. Only what the client lacks is sent.
    Inline,
}

/// A client's budgets and connection. Each limit is hard, and by default there is none but the daemon's.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// How bytes arrive. Default mapped.
    pub delivery: Delivery,
    /// Has a daemon compress what it sends inline, even if the world was baked plain. That costs the
    /// daemon time for each load. A world that was baked compressed is always sent so. Default false.
    pub compress: bool,
    /// What the game is offered, and charged for. Without the render channel it gets no proxies.
    /// Default all.
    pub channels: Channels,
    /// What the daemon's log and `openacre explain` call this client.
    pub name: Option<String>,
    /// The hash of the world that the game was made for. Any other gives an
    /// [`Event::WorldMismatch`](crate::Event::WorldMismatch).
    pub world: Option<ContentHash>,
    /// The most bytes of cells and assets that the game holds.
    pub resident_bytes: Option<u64>,
    /// The most loads whose [`Receipt`](crate::Receipt) the game has not dropped. Default 64.
    pub loads_in_flight: Option<u64>,
    /// The most bytes in those loads. A cell that alone is larger is refused.
    pub bytes_in_flight: Option<u64>,
    /// The most loads in one tick, which is 1/60 s unless the daemon says otherwise.
    pub loads_per_tick: Option<u64>,
    /// The most bytes in those loads. A cell that alone is larger is refused.
    pub bytes_per_tick: Option<u64>,
    /// The most that a daemon sends in a second, if at least 4,000.
    pub bytes_per_second: Option<u64>,
    /// A baked world that came with the game, and is only read. What it has is not downloaded, and what
    /// has changed since comes as a delta.
    pub installed: Option<PathBuf>,
    /// A folder in which to keep downloads between runs. Games may share one.
    pub cache: Option<PathBuf>,
    /// The most that the cache holds. Default 2 GiB.
    pub cache_bytes: u64,
    /// The daemon's token, if it has one; or the player's ticket.
    pub token: Option<String>,
    /// The daemon's token for editing, if it has one.
    pub edit_token: Option<String>,
    /// A daemon that answers nothing for this long is taken to be gone. Default 15 s.
    pub silence_timeout: Duration,
    /// In-process only: threads that read and verify, beside one that plans. With 0 there are no
    /// threads at all, and [`Client::poll`](crate::Client::poll) does the reading. Default 2.
    pub threads: usize,
    /// With no threads, the most cells and assets that one poll reads. Default 4.
    pub reads_per_poll: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            delivery: Delivery::Mapped,
            compress: false,
            channels: Channels::ALL,
            name: None,
            world: None,
            resident_bytes: None,
            loads_in_flight: Some(64),
            bytes_in_flight: None,
            loads_per_tick: None,
            bytes_per_tick: None,
            bytes_per_second: None,
            installed: None,
            cache: None,
            cache_bytes: 2 << 30,
            token: None,
            edit_token: None,
            silence_timeout: Duration::from_secs(15),
            threads: 2,
            reads_per_poll: 4,
        }
    }
}

impl Settings {
    pub(crate) fn hello(&self, is_inline: bool) -> Hello {
        let mut hello = Hello::default();
        if is_inline {
            hello.delivery = openacre_protocol::Delivery::Inline;
        }
        hello.compression = if self.compress {
            Compression::Always
        } else {
            Compression::Stored
        };
        (hello.channels, hello.name) = (self.channels, self.name.clone());
        hello.token.clone_from(&self.token);
        hello.edit_token.clone_from(&self.edit_token);
        hello.resident_bytes = self.resident_bytes;
        hello.loads_in_flight = self.loads_in_flight;
        hello.bytes_in_flight = self.bytes_in_flight;
        hello.loads_per_tick = self.loads_per_tick;
        hello.bytes_per_tick = self.bytes_per_tick;
        hello
    }
}

impl std::fmt::Debug for Settings {
    /// Leaves out the token.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Settings");
        fields
            .field("delivery", &self.delivery)
            .field("resident_bytes", &self.resident_bytes)
            .finish_non_exhaustive()
    }
}
