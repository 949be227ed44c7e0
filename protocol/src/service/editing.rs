//! Passes clients' edits to an editor, within their limits, and collects what comes back.

use std::{sync::Arc, time::Duration};

use crossbeam::channel::{Receiver, Sender, unbounded};
use openacre_worldpart::{World, schedule::ClientId};

use super::{Service, Waker};
use crate::{
    ErrorCode, Fault, ServerMessage, Verdict,
    edit::{EditError, EditRequest, Edited, Editor, ListEdits, Op},
};

const MAX_WAITING_PER_CLIENT: u32 = 256;
const MAX_WAITING: u32 = 4096;
/// The memory of the edits that wait. A client may take no more of it than it leaves.
const MAX_WAITING_BYTES: usize = 256 << 20;
/// Of one edit by a player.
const MAX_PLAYER_BYTES: usize = 1 << 20;
/// An upper bound on the memory of one answer to `list_edits`.
const LIST_BYTES: usize = ListEdits::MAX_COUNT << 10;
/// A client may be this far ahead of its rate.
const BURST: Duration = Duration::from_secs(1);
const TAKES_NO_EDITS: &str = "this daemon takes no edits; run `openacre serve` with --allow-edits";

pub(super) struct Editing {
    editor: Arc<dyn Editor>,
    sender: EventSender,
    events: Receiver<EditorEvent>,
    waiting: u32,
    waiting_bytes: usize,
}

/// One client's right to edit, and its use of it.
#[derive(Default)]
pub(super) struct EditQuota {
    /// The time that one operation uses up; `None` if it may not edit.
    pub(super) interval: Option<Duration>,
    /// When its operations so far are paid for.
    paid_at: Duration,
    pub(super) waiting: u32,
    waiting_bytes: usize,
}

enum EditorEvent {
    Revision(World),
    /// With the bytes that the request was counted for.
    Answer(ClientId, usize, Box<ServerMessage>),
}

#[derive(Clone)]
struct EventSender(Sender<EditorEvent>, Waker);

impl EventSender {
    fn send(&self, event: EditorEvent) -> bool {
        self.0.send(event).inspect(|()| self.1()).is_ok()
    }

    fn answer(&self, client: ClientId, bytes: usize, message: ServerMessage) {
        self.send(EditorEvent::Answer(client, bytes, message.into()));
    }
}

impl Editing {
    fn admit(
        &mut self,
        edit_quota: &mut EditQuota,
        bytes: usize,
    ) -> Result<EventSender, &'static str> {
        let left = MAX_WAITING_BYTES.saturating_sub(self.waiting_bytes + bytes);
        if edit_quota.waiting >= MAX_WAITING_PER_CLIENT
            || self.waiting >= MAX_WAITING
            || edit_quota.waiting_bytes + bytes > left
        {
            return Err("too many are waiting; send it again when some are answered");
        }
        edit_quota.waiting += 1;
        edit_quota.waiting_bytes += bytes;
        self.waiting += 1;
        self.waiting_bytes += bytes;
        Ok(self.sender.clone())
    }
}

impl Service {
    /// Follows `editor`'s revisions, and passes it the edits of clients that are granted that.
    pub fn set_editor(&mut self, editor: Arc<dyn Editor>) {
        let (channel, events) = unbounded();
        let sender = EventSender(channel, self.waker.clone());
        let watcher = sender.clone();
        editor.watch(Box::new(move |world| {
            watcher.send(EditorEvent::Revision(world.clone()))
        }));
        self.editing = Some(Editing {
            editor,
            sender,
            events,
            waiting: 0,
            waiting_bytes: 0,
        });
    }

    /// Lets a client edit, at one operation each `interval` on average. Returns false if there is no editor.
    pub fn grant_edits(&mut self, client: ClientId, interval: Duration) -> bool {
        let session = self
            .sessions
            .get_mut(&client)
            .filter(|_| self.editing.is_some());
        session
            .map(|it| it.edit_quota.interval = Some(interval))
            .is_some()
    }

    pub(super) fn edit(
        &mut self,
        now: Duration,
        client: ClientId,
        request: EditRequest,
    ) -> Result<(), Fault> {
        let (bytes, mut edit) = (request.bytes, request.into_edit()?);
        let id = edit.id.clone();
        let refuse = |code, cause| Fault::refusing(&id, &EditError::new(code, cause));
        let busy = |cause| refuse(ErrorCode::Busy, cause);
        let both = self.editing.as_mut().zip(self.sessions.get_mut(&client));
        let (editing, session) =
            both.ok_or_else(|| refuse(ErrorCode::EditsDisabled, TAKES_NO_EDITS))?;
        let edit_quota = &mut session.edit_quota;
        let interval = edit_quota.interval.ok_or_else(|| {
            refuse(
                ErrorCode::Unauthorized,
                "the edit token is missing or wrong",
            )
        })?;
        edit.author.clone_from(&session.name);
        let player = session.player.as_ref();
        (player.map(|it| it.claim(&mut edit)).transpose())
            .map_err(|it| Fault::refusing(&id, &it))?;
        if bytes > player.map_or(MAX_WAITING_BYTES / 2, |_| MAX_PLAYER_BYTES) {
            return Err(refuse(
                ErrorCode::TooLarge,
                "it is too large; split it into several",
            ));
        } else if edit_quota.paid_at > now + BURST {
            return Err(busy("this client is over its rate; send it again later"));
        }
        let sender = editing.admit(edit_quota, bytes).map_err(busy)?;
        let count = match &edit.op {
            Op::Batch { edits } => edits.len().clamp(1, 256) as u32,
            _ => 1,
        };
        edit_quota.paid_at = edit_quota
            .paid_at
            .max(now)
            .saturating_add(interval.saturating_mul(count));
        let reply = Box::new(move |answer| {
            // A player knows the edit by the id that they gave it.
            let message = match answer {
                Ok(edited) => ServerMessage::Edited(Edited { id, ..edited }),
                Err(cause) => ServerMessage::Error(Fault::refusing(&id, &cause)),
            };
            sender.answer(client, bytes, message)
        });
        if player.is_some_and(|it| it.ticket.approve) {
            let proposed = self.approvals.propose(now, (edit, reply));
            (self.notices).extend(proposed.map(|(to, it)| (to, ServerMessage::Proposal(it))));
        } else {
            editing.editor.submit(edit, reply);
        }
        Ok(())
    }

    pub(super) fn take_verdict(&mut self, verdict: Verdict) -> Result<(), Fault> {
        let waiting = self
            .approvals
            .take(verdict.request)
            .zip(self.editing.as_ref());
        let ((edit, reply), editing) = waiting.ok_or_else(|| {
            let cause = format!("no edit waits under request {}", verdict.request);
            Fault::new(ErrorCode::NoSuchEdit, cause)
        })?;
        if verdict.approved {
            editing.editor.submit(edit, reply);
        } else {
            let reason = verdict
                .reason
                .as_deref()
                .unwrap_or("the game's server refused it");
            reply(Err(EditError::new(ErrorCode::Denied, reason)));
        }
        Ok(())
    }

    pub(super) fn list_edits(&mut self, client: ClientId, request: ListEdits) -> Result<(), Fault> {
        let both = self.editing.as_mut().zip(self.sessions.get_mut(&client));
        let (editing, session) =
            both.ok_or_else(|| Fault::new(ErrorCode::EditsDisabled, TAKES_NO_EDITS))?;
        let sender = editing
            .admit(&mut session.edit_quota, LIST_BYTES)
            .map_err(|cause| Fault::new(ErrorCode::Busy, cause))?;
        let reply = move |list| sender.answer(client, LIST_BYTES, ServerMessage::Edits(list));
        editing.editor.request_list(
            request.after.unwrap_or(0),
            ListEdits::MAX_COUNT,
            Box::new(reply),
        );
        Ok(())
    }

    pub(super) fn has_editor_events(&self) -> bool {
        self.editing
            .as_ref()
            .is_some_and(|it| !it.events.is_empty())
    }

    /// Takes up the editor's latest revision, then answers the edits that led to it.
    pub(super) fn poll_editor(&mut self, mut send: impl FnMut(ClientId, ServerMessage)) {
        let Some(editing) = &mut self.editing else {
            return;
        };
        let (mut latest, mut answers) = (None, Vec::new());
        for event in editing.events.try_iter() {
            match event {
                EditorEvent::Revision(world) => latest = Some(world),
                EditorEvent::Answer(client, bytes, message) => {
                    answers.push((client, bytes, message))
                }
            }
        }
        editing.waiting -= answers.len() as u32;
        editing.waiting_bytes -= answers.iter().map(|it| it.1).sum::<usize>();
        let refusal = latest.and_then(|world| self.set_world(world, &mut send).err());
        for (client, bytes, mut message) in answers {
            let Some(session) = self.sessions.get_mut(&client) else {
                continue;
            };
            session.edit_quota.waiting -= 1;
            session.edit_quota.waiting_bytes -= bytes;
            if let (ServerMessage::Edited(edited), Some(cause)) = (&mut *message, &refusal) {
                edited
                    .warnings
                    .push(format!("its cells are not served yet: {cause}"));
            }
            send(client, *message);
        }
    }
}
