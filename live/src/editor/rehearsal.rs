//! A heavy edit is first made on a copy of the world, on other threads, while light ones elsewhere go
//! ahead. When its turn then comes, it takes the geometry, plants and navmesh tiles from that copy. Each is
//! found by the hash of its inputs, so nothing that is out of date is taken.

use std::panic::{AssertUnwindSafe, catch_unwind};

use openacre_baker::Cache;
use openacre_protocol::edit::{Edit, EditError, ErrorCode};
use openacre_worldpart::World;

use super::influence::Influence;
use crate::world::{EditedWorld, Rehearsed};

/// What a rehearsal leaves, or why its edit is refused.
pub(super) type Results<'a> = Result<(Rehearsed<'a>, Cache), EditError>;

/// `world` is a [copy](EditedWorld::copy), and `revision` shows it.
pub(super) fn rehearse<'a>(
    mut world: EditedWorld<'a>,
    edit: &Edit,
    revision: &World,
    influence: &Influence<'_>,
) -> Results<'a> {
    let _span = tracing::info_span!("rehearse", edit.id).entered();
    let work = move || {
        let pieces = world.accept(edit, None)?;
        world.rebuild();
        let (scope, cache) = (influence.scope_of(&world.changes), Cache::in_memory());
        let previous = influence.previous_tiles(revision, &world.changes);
        // A cell that cannot be built says so again in its turn.
        _ = world.with_state(Some(&scope), |it| {
            it.prepare_cells(&scope.cells, &previous, &cache)
        });
        Ok((world.into_rehearsed(pieces), cache))
    };
    // Without an answer, the edits behind this one would wait for ever.
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(EditError::new(
            ErrorCode::BuildFailed,
            "building it failed unexpectedly",
        ))
    })
}
