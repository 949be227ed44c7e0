//! What a client says.

use serde::{Deserialize, Serialize};

use crate::{fields::whole, form::messages};

messages! {
    /// A message to the daemon.
    ClientMessage, at most 16 << 20; {
        /// The first message, answered by [`Welcome`](crate::Welcome).
        1 "hello" Hello(Hello),
        /// Adds or moves an observer.
        2 "observer" Observer(Observer),
        /// Removes the observer with this id.
        3 "remove_observer" RemoveObserver(Named),
        /// A decision has been carried out.
        4 "ack" Ack(Ack),
        /// Answered by [`Synced`](crate::Synced), after a pass that saw every earlier message.
        5 "sync" Sync,
        /// Asks for the entity with this id, loaded or not; answered by [`EntityAnswer`](crate::EntityAnswer).
        6 "find_entity" FindEntity(Named),
    }
}

/// How the bytes of cells and assets reach a client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Delivery {
    /// The daemon says where they lie on disk.
    #[default]
    Mapped,
    /// They come in the message.
    Inline,
}

/// Opens a session. Each limit can only tighten the daemon's own; the default is none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hello {
    /// The protocol that the client speaks: [`VERSION`](crate::VERSION).
    #[serde(deserialize_with = "whole::required")]
    pub version: u32,
    /// How it wants its bytes.
    #[serde(default)]
    pub delivery: Delivery,
    /// The daemon's token, if it has one.
    #[serde(default)]
    pub token: Option<String>,
    /// The most bytes that it holds.
    #[serde(default, deserialize_with = "whole::optional")]
    pub resident_bytes: Option<u64>,
    /// The most loads that it has not acked.
    #[serde(default, deserialize_with = "whole::optional")]
    pub loads_in_flight: Option<u64>,
    /// The most bytes in those loads.
    #[serde(default, deserialize_with = "whole::optional")]
    pub bytes_in_flight: Option<u64>,
    /// The most loads in one tick.
    #[serde(default, deserialize_with = "whole::optional")]
    pub loads_per_tick: Option<u64>,
    /// The most bytes in those loads.
    #[serde(default, deserialize_with = "whole::optional")]
    pub bytes_per_tick: Option<u64>,
}

impl Default for Hello {
    fn default() -> Self {
        Self {
            version: crate::VERSION,
            delivery: Delivery::Mapped,
            token: None,
            resident_bytes: None,
            loads_in_flight: None,
            bytes_in_flight: None,
            loads_per_tick: None,
            bytes_per_tick: None,
        }
    }
}

/// A place round which cells load.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Observer {
    /// Unique among this client's observers; at most [`Observer::MAX_ID_BYTES`] long.
    pub id: String,
    /// In world space, in metres.
    pub position: [f64; 3],
}

impl Observer {
    /// The longest id.
    pub const MAX_ID_BYTES: usize = 256;

    /// An observer at `position`.
    pub fn new(id: impl Into<String>, position: [f64; 3]) -> Self {
        Self {
            id: id.into(),
            position,
        }
    }
}

/// Names an observer or an entity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Named {
    /// Its id.
    pub id: String,
}

impl Named {
    /// Names `id`.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into() }
    }
}

/// Acks one decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ack {
    /// The decision's ticket.
    #[serde(deserialize_with = "whole::required")]
    pub ticket: u64,
}

impl Ack {
    /// Acks `ticket`.
    pub fn new(ticket: u64) -> Self {
        Self { ticket }
    }
}
