//! A client's events, handed out one at a time.

use std::ptr;

use openacre_client::{self as rust, Event as Told};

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
    /// `text` says why. Loaded cells stay, and the client keeps trying.
    Disconnected = 12,
    /// `text` says which cell is damaged, or which request was refused.
    Error = 13,
    /// `edit` is durable. `text` is empty, or a warning.
    Edited = 14,
    /// The answer to `openacre_client_list_edits`.
    Edits = 15,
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
    pub(crate) rest: Option<Told>,
}

impl Current {
    /// `None` for an event that C has no kind for.
    fn show(&mut self, told: Told) -> Option<Event> {
        *self = Self::default();
        let (mut edit, mut retry) = ("", false);
        let (kind, text, hash) = match told {
            Told::Load(cell, receipt) => return Some(self.step(EventKind::Load, cell, receipt)),
            Told::Activate(cell, receipt) => {
                return Some(self.step(EventKind::Activate, cell, receipt));
            }
            Told::Deactivate(cell, receipt) => {
                return Some(self.step(EventKind::Deactivate, cell, receipt));
            }
            Told::Unload(cell, receipt) => {
                return Some(self.step(EventKind::Unload, cell, receipt));
            }
            Told::Asset(asset) => return Some(self.share(EventKind::Asset, asset)),
            Told::DropAsset(asset) => return Some(self.share(EventKind::DropAsset, asset)),
            rest => match &*self.rest.insert(rest) {
                Told::Entity(answer) => {
                    self.entity = answer
                        .found
                        .as_ref()
                        .map(|it| Box::new(Entity::found(&answer.id, it)));
                    (EventKind::Entity, &*answer.id, None)
                }
                Told::Observer(state) => (EventKind::Observer, &*state.id, None),
                Told::Revised(world) => (EventKind::Revised, "", Some(world)),
                Told::WorldMismatch { found, .. } => (EventKind::WorldMismatch, "", Some(found)),
                Told::Connected => (EventKind::Connected, "", None),
                Told::Disconnected(reason) => (EventKind::Disconnected, &**reason, None),
                Told::Error(fault) => {
                    (edit, retry) = (fault.edit.as_deref().unwrap_or_default(), fault.retry);
                    (EventKind::Error, &*fault.message, None)
                }
                Told::Edited(edited) => {
                    edit = &edited.id;
                    (
                        EventKind::Edited,
                        edited.warnings.first().map_or("", String::as_str),
                        Some(&edited.world),
                    )
                }
                Told::Edits(_) => (EventKind::Edits, "", None),
                _ => return None,
            },
        };
        Some(Event {
            kind,
            text: text.into(),
            edit: edit.into(),
            retry,
            hash: hash.map_or([0; 16], |it| it.to_bytes()).into(),
            entity: self.entity.as_deref().map_or(ptr::null(), ptr::from_ref),
            ..Event::default()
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
            hash: cell.0.hash().to_bytes().into(),
            ..Event::default()
        }
    }

    fn share(&mut self, kind: EventKind, asset: rust::Asset) -> Event {
        let asset = &**self.asset.insert(Box::new(Asset(asset)));
        Event {
            kind,
            asset,
            hash: asset.0.hash().to_bytes().into(),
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
        let Client { queue, current, .. } = given(client, "client")?;
        *current = Current::default();
        let next = std::iter::from_fn(|| queue.pop_front()).find_map(|told| current.show(told));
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
