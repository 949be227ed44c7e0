//! A player's ticket, and what a game's server does about players as the daemon's operator.

use openacre_client::Event as RustEvent;

use crate::client::Client;
use crate::pointers::{Out, Str};
use crate::status::{Status, call, given, invalid};
use crate::values::{Text, Vec3};

/// Gives a player a newer ticket, for this session and any later one.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_renew_ticket(client: Option<&mut Client>, token: Str) -> Status {
    call(|| {
        given(client, "client")?
            .inner
            .renew_ticket(token.get("token")?);
        Ok(())
    })
}

/// For an operator: keeps a player's observers near `position`, or with null frees them.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_pin(
    client: Option<&mut Client>,
    player: Str,
    position: Option<&Vec3>,
) -> Status {
    call(|| {
        let position = position.map(|&it| it.into());
        given(client, "client")?
            .inner
            .pin(player.get("player")?, position);
        Ok(())
    })
}

/// For an operator: asks for a PROPOSAL event of each edit by a player whose ticket has `approve`.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_review_edits(client: Option<&mut Client>) -> Status {
    call(|| {
        given(client, "client")?.inner.review_edits();
        Ok(())
    })
}

/// More about the current PROPOSAL event. It lasts as long as that does.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Proposal {
    pub struct_size: usize,
    /// What the verdict names.
    pub request: u64,
    /// A JSON object.
    pub edit: Text,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_proposal(client: Option<&Client>, out: Out<Proposal>) -> Status {
    out.fill(|| {
        let current = &given(client, "client")?.current;
        let Some(RustEvent::Proposal(proposal)) = &current.rest else {
            return Err(invalid("the current event is not PROPOSAL"));
        };
        Ok(Proposal {
            struct_size: 0,
            request: proposal.request,
            edit: current.json[0].as_str().into(),
        })
    })
}

/// Approves a proposal if `refusal` is null. Otherwise that is what the player is told.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_give_verdict(
    client: Option<&mut Client>,
    request: u64,
    refusal: Str,
) -> Status {
    call(|| {
        let refusal = refusal.optional("refusal")?;
        given(client, "client")?
            .inner
            .give_verdict(request, refusal);
        Ok(())
    })
}
