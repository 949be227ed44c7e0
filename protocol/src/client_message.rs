//! What a client says.

use openacre_worldpart::{Blob, Channels, ContentHash, LayerState, Shape, Target};
use serde::{Deserialize, Serialize};

use crate::{
    edit::{EditRequest, ListEdits},
    fields::{channels, data, whole},
    form::messages,
};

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
        /// Sets a data layer's state for this client.
        7 "layer" Layer(SetLayer),
        /// In place of an ack: a load could not be carried out, and is to be tried again later.
        8 "fail" Fail(Failure),
        /// Asks why a cell is or is not loaded; answered by [`Explained`](crate::Explained).
        9 "explain" Explain(Explain),
        /// Changes the world; answered by [`Edited`](crate::edit::Edited), or by an error that names it.
        10 "edit" Edit(EditRequest),
        /// Asks for the world's history; answered by [`EditList`](crate::edit::EditList).
        11 "list_edits" ListEdits(ListEdits),
        /// Lowers this client's budget, or restores it.
        12 "budget" Budget(SetBudget),
        /// Asks for the bytes of a cell or an asset that was offered; answered by [`Data`](crate::Data).
        13 "fetch" Fetch(Fetch),
        /// Gives a player's session a newer ticket.
        14 "renew" Renew(Renew),
        /// From an operator: keeps a player's observers near a position.
        15 "pin" Pin(Pin),
        /// From an operator: asks for a [`Proposal`](crate::Proposal) of each edit that needs approval.
        16 "review_edits" ReviewEdits,
        /// From an operator: answers one of those.
        17 "verdict" Verdict(Verdict),
    }
}

impl crate::form::sealed::Data for ClientMessage {}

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

/// Which compressed bytes a client takes inline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Compression {
    /// Only sections in LZ4. The daemon decodes the rest.
    #[default]
    Lz4,
    /// Whatever the world stores.
    Stored,
    /// Those, and the daemon compresses what the world stores plain.
    Always,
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
    /// The daemon's token, if it has one; or a player's [ticket](crate::ticket).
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
    /// What it is offered, and charged for. Default all.
    #[serde(default, with = "channels")]
    pub channels: Channels,
    /// What logs and explanations call it; at most [`Observer::MAX_ID_BYTES`] long.
    #[serde(default)]
    pub name: Option<String>,
    /// The daemon's token for editing, if it has one.
    #[serde(default)]
    pub edit_token: Option<String>,
    /// Which compressed bytes it takes inline.
    #[serde(default, skip_serializing_if = "crate::binary::is_default")]
    pub compression: Compression,
    /// If its bytes come inline, it is to get only those that it asks for with [`Fetch`].
    #[serde(default, skip_serializing_if = "crate::binary::is_default")]
    pub fetches: bool,
    /// The most that it is sent in a second.
    #[serde(
        default,
        deserialize_with = "whole::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub bytes_per_second: Option<u64>,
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
            channels: Channels::ALL,
            name: None,
            edit_token: None,
            compression: Compression::Lz4,
            fetches: false,
            bytes_per_second: None,
        }
    }
}

/// A place round which cells load. Each message replaces the last: a field that is left out has
/// its default, as in [`openacre_worldpart::Observer`], which also says what each means.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Observer {
    /// Unique among this client's observers; at most [`Observer::MAX_ID_BYTES`] long.
    pub id: String,
    pub(crate) position: [f64; 3],
    pub(crate) velocity: Option<[f64; 3]>,
    pub(crate) look_ahead: Option<f64>,
    pub(crate) range_growth: Option<f64>,
    pub(crate) range_scale: Option<f64>,
    #[serde(default, deserialize_with = "whole::signed")]
    pub(crate) priority: Option<i32>,
    pub(crate) target: Option<Target>,
    pub(crate) grids: Option<Vec<String>>,
    pub(crate) shape: Option<Shape>,
    pub(crate) must_have: Option<f64>,
    pub(crate) notify: Option<bool>,
}

impl Observer {
    /// The longest id.
    pub const MAX_ID_BYTES: usize = 256;

    /// An observer from a position, or from all its settings.
    pub fn new(id: impl Into<String>, observer: impl Into<openacre_worldpart::Observer>) -> Self {
        fn chosen<T: PartialEq>(value: T, default: T) -> Option<T> {
            (value != default).then_some(value)
        }
        let (it, default) = (
            observer.into(),
            openacre_worldpart::Observer::from([0.0; 3]),
        );
        Self {
            id: id.into(),
            position: it.position,
            velocity: chosen(it.velocity, default.velocity),
            look_ahead: chosen(it.look_ahead, default.look_ahead),
            range_growth: chosen(it.range_growth, default.range_growth),
            range_scale: chosen(it.range_scale, default.range_scale),
            priority: chosen(it.priority, default.priority),
            target: chosen(it.target, default.target),
            grids: it.grids,
            shape: chosen(it.shape, default.shape),
            must_have: it.must_have,
            notify: None,
        }
    }

    /// Asks for an [`ObserverState`](crate::ObserverState) whenever its state changes.
    #[must_use]
    pub fn notifying(self) -> Self {
        Self {
            notify: Some(true),
            ..self
        }
    }

    /// Whether it asks for that. By default one does if it only loads, or has a must-have radius.
    pub fn notifies(&self) -> bool {
        (self.notify).unwrap_or(self.target == Some(Target::Loaded) || self.must_have.is_some())
    }

    /// Its settings, with the defaults filled in.
    pub fn settings(&self) -> openacre_worldpart::Observer {
        let mut it = openacre_worldpart::Observer::from(self.position);
        it.velocity = self.velocity.unwrap_or(it.velocity);
        it.look_ahead = self.look_ahead.unwrap_or(it.look_ahead);
        it.range_growth = self.range_growth.unwrap_or(it.range_growth);
        it.range_scale = self.range_scale.unwrap_or(it.range_scale);
        it.priority = self.priority.unwrap_or(it.priority);
        it.target = self.target.unwrap_or(it.target);
        it.shape = self.shape.unwrap_or(it.shape);
        (it.grids, it.must_have) = (self.grids.clone(), self.must_have);
        it
    }
}

/// Sets a data layer's state for this client.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SetLayer {
    /// As in the world file.
    pub name: String,
    /// How far its cells in range are taken.
    pub state: LayerState,
}

impl SetLayer {
    /// Sets `name` to `state`.
    pub fn new(name: impl Into<String>, state: LayerState) -> Self {
        let name = name.into();
        Self { name, state }
    }
}

/// Lowers a client's budget from the one in its welcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SetBudget {
    /// `None` restores it.
    #[serde(default, deserialize_with = "whole::optional")]
    pub resident_bytes: Option<u64>,
}

impl SetBudget {
    /// Sets it to this.
    pub fn new(resident_bytes: Option<u64>) -> Self {
        Self { resident_bytes }
    }
}

/// Reports a load that could not be carried out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The load's ticket.
    #[serde(deserialize_with = "whole::required")]
    pub ticket: u64,
    /// For the daemon's log.
    pub reason: Option<String>,
}

impl Failure {
    /// The load with `ticket` failed.
    pub fn new(ticket: u64, reason: impl Into<String>) -> Self {
        let reason = Some(reason.into());
        Self { ticket, reason }
    }
}

/// Asks why cells are, or are not, loaded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explain {
    /// A cell's id.
    pub cell: Option<String>,
    /// Or a point: every cell, of any grid, level and layer, that lies over or under it.
    pub at: Option<[f64; 3]>,
    /// Whose: a client's name or number, or `*` for all others that have an observer. Default the asker's.
    pub client: Option<String>,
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

/// Asks for the bytes of a cell or an asset, whole or as a [delta](openacre_worldpart::delta).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fetch {
    /// As it was offered.
    pub hash: ContentHash,
    /// Asks for a delta from this one, which the client has, or has just had, on offer.
    pub base: Option<ContentHash>,
    /// Or from the bytes that have this [signature](openacre_worldpart::delta::Signature).
    #[serde(default, with = "data")]
    pub signature: Option<Blob>,
}

impl Fetch {
    /// Asks for the whole.
    pub fn new(hash: ContentHash) -> Self {
        Self {
            hash,
            base: None,
            signature: None,
        }
    }
}

/// A newer ticket for the same player.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Renew {
    /// As in [`Hello::token`].
    pub token: String,
}

impl Renew {
    /// Carries `token`.
    pub fn new(token: impl Into<String>) -> Self {
        let token = token.into();
        Self { token }
    }
}

impl std::fmt::Debug for Renew {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Renew").finish_non_exhaustive()
    }
}

/// Where the game's server knows a player to be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pin {
    /// As in their ticket.
    pub player: String,
    /// `None` takes the pin away.
    pub position: Option<[f64; 3]>,
}

impl Pin {
    /// Pins `player` to `position`.
    pub fn new(player: impl Into<String>, position: Option<[f64; 3]>) -> Self {
        let player = player.into();
        Self { player, position }
    }
}

/// Approves or refuses a player's edit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verdict {
    /// As in the [`Proposal`](crate::Proposal).
    #[serde(deserialize_with = "whole::required")]
    pub request: u64,
    /// Whether the edit is to be made.
    pub approved: bool,
    /// What the player is told if not.
    pub reason: Option<String>,
}

impl Verdict {
    /// Approves the edit, unless there is a `refusal`.
    pub fn new(request: u64, refusal: Option<&str>) -> Self {
        Self {
            request,
            approved: refusal.is_none(),
            reason: refusal.map(String::from),
        }
    }
}
