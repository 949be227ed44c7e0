//! Starts the editor again on each new description of the world. Clients keep the last revision meanwhile,
//! and their edits wait.

use std::cell::OnceCell;
use std::path::Path;

use crossbeam::channel::Receiver;
use openacre_baker::{Baked, Error, WorldSource};
use openacre_protocol::edit::{EditError, ErrorCode};
use openacre_worldpart::World;

use super::{Reload, Request, edit};
use crate::settings::Settings;

/// Is given the first bake, and returns what is told of each revision after that.
pub(crate) type OnStart = Box<dyn FnOnce(Baked) -> Box<dyn Fn(&World)> + Send>;

/// Bakes, then takes requests until their sender is dropped.
pub(crate) fn edit_until_closed(
    source: WorldSource,
    folder: &Path,
    settings: &Settings,
    on_start: OnStart,
    requests: &Receiver<Request>,
) -> Result<(), Error> {
    let watcher = OnceCell::<Box<dyn Fn(&World)>>::new();
    let on_revision = |world: &World| _ = watcher.get().map(|it| it(world));
    let on_start = |baked| _ = watcher.set(on_start(baked));
    let mut next = edit(&source, folder, settings, on_start, &on_revision, requests)?;

    let mut good = (source, settings.clone());
    while let Some(reload) = next {
        let (
            Reload {
                source,
                bake,
                reply,
            },
            mut settings,
        ) = (*reload, settings.clone());
        let mut reply = Some(reply);
        settings.bake = bake;
        let mut answer = |result| _ = reply.take().map(|it| it(result));
        let on_start = |baked: Baked| {
            on_revision(&baked.world);
            answer(Ok(baked));
        };
        next = match edit(&source, folder, &settings, on_start, &on_revision, requests) {
            Ok(next) => {
                good = (source, settings);
                next
            }
            Err(error) => {
                answer(Err(error));
                let on_start = |baked: Baked| on_revision(&baked.world);
                edit(&good.0, folder, &good.1, on_start, &on_revision, requests)
                    .unwrap_or_else(|cause| refuse_until_reloaded(&cause, requests))
            }
        };
    }
    Ok(())
}

/// For when a file that both descriptions name is at fault.
fn refuse_until_reloaded(cause: &Error, requests: &Receiver<Request>) -> Option<Box<Reload>> {
    tracing::warn!("edits are refused: {cause}");
    for request in requests {
        match request {
            Request::Edit(_, reply) => {
                // The cause has the server's paths, which are not for players.
                let message =
                    "the world's files do not bake, so it takes no edit until they are mended";
                reply(Err(EditError::new(ErrorCode::BuildFailed, message)));
            }
            Request::List(.., reply) => reply(Default::default()),
            Request::CatchUp(reply) => reply(()),
            Request::Reload(reload) => return Some(reload),
        }
    }
    None
}
