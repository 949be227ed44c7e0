//! A client's events, handed out one at a time.

use std::ptr;

use openacre_client::{self as rust, Event as RustEvent};

use crate::cell::{Asset, Cell, Entity};
use crate::client::Client;
use crate::pointers::{New, Out, Put, Str};
use crate::status::{Status, call, free, given, invalid};
use crate::values::{Hash, Text};

/// Each cell goes LOAD, ACTIVATE, DEACTIVATE, UNLOAD. Ignore kinds that you do not know.
#[repr(u32)]
#[derive(Clone, Copy, Default)]
pub enum EventKind {
    /// This poll has no more events.
    #[default]
    None = 0,
    /// Take `asset`; a load that needs it follows.
    Asset = 1,
    /// Prepare `cell`.
    Load = 2,
    Activate = 3,
    Deactivate = 4,
    Unload = 5,
    DropAsset = 6,
    /// `text` is the id that was asked for. `entity` is null if there is none.
    Entity = 7,
    /// The observer `text` has changed its state.
    Observer = 8,
    /// The world has a new revision, `hash`. The cells that changed follow.
    Revised = 9,
    /// The world, `hash`, is not the one in the settings. Streaming goes on.
    WorldMismatch = 10,
    Connected = 11,
    /// `code` and `text` say why. Loaded cells stay, and the client keeps trying.
    Disconnected = 12,
    /// A cell is damaged, or a request was refused. `code` and `text` say why.
    Error = 13,
    /// `edit` is durable. `text` is empty, or a warning.
    Edited = 14,
    /// The answer to `openacre_client_list_edits`.
    Edits = 15,
    /// Take `asset`, a finer level of another, such as a texture's next mip. An asset's levels come in order.
    Level = 16,
    /// Free `asset`, the finest level of another.
    DropLevel = 17,
    /// An edit by the player `text` waits for a verdict. `openacre_client_proposal` has the rest.
    Proposal = 18,
}

/// Why an ERROR or a DISCONNECTED event came. Later releases may add codes.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default)]
pub enum ErrorCode {
    /// No code was given, or one that this release does not know.
    #[default]
    Unknown = 0,
    /// The message cannot be read, or came out of turn.
    BadMessage = 1,
    /// The daemon does not know this version, type of message or operation.
    Unsupported = 2,
    /// A value is out of range, or does not go with the others.
    InvalidValue = 3,
    /// A token is missing or wrong, or does not allow this.
    Unauthorized = 4,
    /// Too much is waiting. The same request may be sent again later.
    Busy = 5,
    /// The request, or a wanted cell, is too large ever to be taken.
    TooLarge = 6,
    /// There is no room for another connection or observer, or for this one's buffers.
    LimitReached = 7,
    /// The other end did not say hello, ack, read or answer in time.
    TimedOut = 8,
    /// The daemon, or its editor, is stopping.
    Stopping = 9,
    /// The connection could not be made, or was lost.
    Disconnected = 10,
    /// A file of the world is damaged or missing.
    Damaged = 11,
    /// A file cannot be read or written, for another reason.
    Io = 12,
    /// The disk, or the quota on it, is full.
    DiskFull = 13,
    /// The client has no observer with this id.
    NoSuchObserver = 14,
    /// No ack is owed for this ticket.
    NoSuchTicket = 15,
    /// The world has no grid of this name.
    NoSuchGrid = 16,
    /// The world has no data layer of this name.
    NoSuchLayer = 17,
    /// No cell has this id, or lies at this point.
    NoSuchCell = 18,
    /// No client has this name or number.
    NoSuchClient = 19,
    /// No prop, or engine's asset, has this name.
    NoSuchProp = 20,
    /// No edit has this id.
    NoSuchEdit = 21,
    /// The terrain has no paint layer of this name.
    NoSuchPaint = 22,
    /// The world has no type of foliage of this name.
    NoSuchFoliage = 23,
    /// A prop has this name already.
    AlreadyExists = 24,
    /// The edit is well formed, but cannot apply to the world as it is.
    NotApplicable = 25,
    /// The daemon takes no edits.
    EditsDisabled = 26,
    /// The edit's geometry or cells cannot be built.
    BuildFailed = 27,
    /// The player's ticket has expired.
    Expired = 28,
    /// The game's server refused the edit.
    Denied = 29,
}

impl From<rust::ErrorCode> for ErrorCode {
    fn from(code: rust::ErrorCode) -> Self {
        match code {
            rust::ErrorCode::BadMessage => Self::BadMessage,
            rust::ErrorCode::Unsupported => Self::Unsupported,
            rust::ErrorCode::InvalidValue => Self::InvalidValue,
            rust::ErrorCode::Unauthorized => Self::Unauthorized,
            rust::ErrorCode::Busy => Self::Busy,
            rust::ErrorCode::TooLarge => Self::TooLarge,
            rust::ErrorCode::LimitReached => Self::LimitReached,
            rust::ErrorCode::TimedOut => Self::TimedOut,
            rust::ErrorCode::Stopping => Self::Stopping,
            rust::ErrorCode::Disconnected => Self::Disconnected,
            rust::ErrorCode::Damaged => Self::Damaged,
            rust::ErrorCode::Io => Self::Io,
            rust::ErrorCode::DiskFull => Self::DiskFull,
            rust::ErrorCode::NoSuchObserver => Self::NoSuchObserver,
            rust::ErrorCode::NoSuchTicket => Self::NoSuchTicket,
            rust::ErrorCode::NoSuchGrid => Self::NoSuchGrid,
            rust::ErrorCode::NoSuchLayer => Self::NoSuchLayer,
            rust::ErrorCode::NoSuchCell => Self::NoSuchCell,
            rust::ErrorCode::NoSuchClient => Self::NoSuchClient,
            rust::ErrorCode::NoSuchProp => Self::NoSuchProp,
            rust::ErrorCode::NoSuchEdit => Self::NoSuchEdit,
            rust::ErrorCode::NoSuchPaint => Self::NoSuchPaint,
            rust::ErrorCode::NoSuchFoliage => Self::NoSuchFoliage,
            rust::ErrorCode::AlreadyExists => Self::AlreadyExists,
            rust::ErrorCode::NotApplicable => Self::NotApplicable,
            rust::ErrorCode::EditsDisabled => Self::EditsDisabled,
            rust::ErrorCode::BuildFailed => Self::BuildFailed,
            rust::ErrorCode::Expired => Self::Expired,
            rust::ErrorCode::Denied => Self::Denied,
            _ => Self::Unknown,
        }
    }
}

/// Its pointers last until this client's next poll, wait or event.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Event {
    pub struct_size: usize,
    pub kind: EventKind,
    pub cell: *const Cell,
    pub asset: *const Asset,
    pub entity: *const Entity,
    pub text: Text,
    /// Also that of `cell` or `asset`.
    pub hash: Hash,
    /// Steps with the same number above 0 belong in one frame. They always come in one poll.
    pub swap: u64,
    /// The id of the edit that was made or refused.
    pub edit: Text,
    /// That edit was refused only because it came too fast.
    pub retry: bool,
    /// The id of the wanted cell that an ERROR is about, if any.
    pub refused_cell: Text,
    /// For an ERROR or a DISCONNECTED event.
    pub code: ErrorCode,
}

/// A step that the game has yet to finish.
pub struct Receipt(rust::Receipt);

/// The event that the game is looking at. Dropping it acks its step.
#[derive(Default)]
pub(crate) struct Current {
    /// A cell, and the step that it takes.
    pub(crate) cell: Option<(Box<Cell>, EventKind)>,
    receipt: Option<rust::Receipt>,
    asset: Option<Box<Asset>>,
    entity: Option<Box<Entity>>,
    /// What its texts point into.
    pub(crate) rest: Option<RustEvent>,
    /// The edit of a proposal, or each of a list.
    pub(crate) json: Vec<String>,
}

impl Current {
    /// `None` for an event that C has no kind for.
    fn show(
        &mut self,
        source: RustEvent,
        disconnect_code: Option<rust::ErrorCode>,
    ) -> Option<Event> {
        *self = Self::default();
        let mut event = Event::default();
        let (kind, text, hash) = match source {
            RustEvent::Load(cell, receipt) => {
                return Some(self.step(EventKind::Load, cell, receipt));
            }
            RustEvent::Activate(cell, receipt) => {
                return Some(self.step(EventKind::Activate, cell, receipt));
            }
            RustEvent::Deactivate(cell, receipt) => {
                return Some(self.step(EventKind::Deactivate, cell, receipt));
            }
            RustEvent::Unload(cell, receipt) => {
                return Some(self.step(EventKind::Unload, cell, receipt));
            }
            RustEvent::Asset(asset) => return Some(self.share(EventKind::Asset, asset)),
            RustEvent::DropAsset(asset) => return Some(self.share(EventKind::DropAsset, asset)),
            RustEvent::Level(level) => return Some(self.share(EventKind::Level, level)),
            RustEvent::DropLevel(level) => return Some(self.share(EventKind::DropLevel, level)),
            rest => match &*self.rest.insert(rest) {
                RustEvent::Entity(answer) => {
                    self.entity = answer
                        .found
                        .as_ref()
                        .map(|it| Box::new(Entity::found(&answer.id, it)));
                    (EventKind::Entity, &*answer.id, None)
                }
                RustEvent::Observer(state) => (EventKind::Observer, &*state.id, None),
                RustEvent::Revised(world) => (EventKind::Revised, "", Some(world)),
                RustEvent::WorldMismatch { found, .. } => {
                    (EventKind::WorldMismatch, "", Some(found))
                }
                RustEvent::Connected => (EventKind::Connected, "", None),
                RustEvent::Disconnected(reason) => {
                    event.code = disconnect_code.unwrap_or_default().into();
                    (EventKind::Disconnected, &**reason, None)
                }
                RustEvent::Error(fault) => {
                    event.edit = fault.edit.as_deref().unwrap_or_default().into();
                    event.refused_cell = fault.cell.as_deref().unwrap_or_default().into();
                    event.retry = fault.retry;
                    event.code = fault.code.into();
                    (EventKind::Error, &*fault.message, None)
                }
                RustEvent::Edited(edited) => {
                    event.edit = edited.id.as_str().into();
                    (
                        EventKind::Edited,
                        edited.warnings.first().map_or("", String::as_str),
                        Some(&edited.world),
                    )
                }
                #[cfg(feature = "edits")]
                RustEvent::Edits(list) => {
                    let texts = list.edits.iter().map(|it| serde_json::to_string(&it.edit));
                    self.json = texts.collect::<Result<_, _>>().ok()?;
                    (EventKind::Edits, "", None)
                }
                #[cfg(feature = "edits")]
                RustEvent::Proposal(proposal) => {
                    self.json.push(serde_json::to_string(&proposal.edit).ok()?);
                    (EventKind::Proposal, &*proposal.player, None)
                }
                _ => return None,
            },
        };
        Some(Event {
            kind,
            text: text.into(),
            hash: hash.copied().unwrap_or_default().into(),
            entity: self.entity.as_deref().map_or(ptr::null(), ptr::from_ref),
            ..event
        })
    }

    fn step(&mut self, kind: EventKind, cell: rust::Cell, receipt: rust::Receipt) -> Event {
        let swap = self.receipt.insert(receipt).swap().map_or(0, |it| it.id);
        let cell = &*self.cell.insert((Box::new(Cell(cell)), kind)).0;
        Event {
            kind,
            cell,
            swap,
            text: cell.0.id().into(),
            hash: cell.0.hash().into(),
            ..Event::default()
        }
    }

    fn share(&mut self, kind: EventKind, asset: rust::Asset) -> Event {
        let asset = &**self.asset.insert(Box::new(Asset(asset)));
        Event {
            kind,
            asset,
            hash: asset.0.hash().into(),
            ..Event::default()
        }
    }
}

/// Sends what has changed and queues what has arrived, `count` events in all. It never blocks.
/// Call it once a frame, then take the events.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_poll(client: Option<&mut Client>, count: Put<usize>) -> Status {
    call(|| {
        let client = given(client, "client")?;
        client.current = Current::default();
        client.queue.extend(client.inner.poll());
        count.set(client.queue.len());
        Ok(())
    })
}

/// Finishes the last event's step, and gives the next. With none left, its kind is NONE.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_next_event(
    client: Option<&mut Client>,
    out: Out<Event>,
) -> Status {
    out.fill(|| {
        let Client {
            inner,
            queue,
            current,
            ..
        } = given(client, "client")?;
        *current = Current::default();
        let next = std::iter::from_fn(|| queue.pop_front())
            .find_map(|source| current.show(source, inner.disconnect_code()));
        Ok(next.unwrap_or_default())
    })
}

/// Leaves the current event's step unfinished until the receipt is freed, which any thread may do.
/// A daemon drops a client that keeps one for over a minute.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_keep_receipt(
    client: Option<&mut Client>,
    out: New<Receipt>,
) -> Status {
    out.make(|| {
        let receipt = given(client, "client")?.current.receipt.take();
        receipt
            .map(Receipt)
            .ok_or_else(|| invalid("the current event has no receipt, or it is already taken"))
    })
}

/// Finishes the step.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_receipt_free(receipt: Option<Box<Receipt>>) {
    free(receipt);
}

/// Frees the receipt, and says that its load could not be done. The cell is unloaded, and offered again later.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_receipt_fail(receipt: Option<Box<Receipt>>, reason: Str) -> Status {
    call(|| {
        let text = reason.optional("reason");
        given(receipt, "receipt")?
            .0
            .fail(text.as_ref().map_or("", |it| it.unwrap_or_default()));
        text.map(drop)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_error_code_has_the_number_that_it_has_on_the_wire() {
        for &code in rust::ErrorCode::ALL {
            assert_eq!(ErrorCode::from(code) as u32, code.number(), "{code:?}");
        }
    }

    #[test]
    fn an_error_event_carries_its_code() {
        let fault = rust::Fault::new(rust::ErrorCode::NoSuchProp, "no gate");
        let event = Current::default().show(RustEvent::Error(fault), None);
        assert!(matches!(event.unwrap().code, ErrorCode::NoSuchProp));
    }
}
