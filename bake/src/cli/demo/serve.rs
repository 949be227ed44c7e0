//! `openacre demo --serve`

use std::sync::Arc;
use std::{fs, thread};

use openacre::live::{self, Live};
use openacre::navmesh::build::Shape;
use openacre::source::{Area, Collision, Navmesh, Volume};
use openacre::{BakeSettings, World, WorldSource, demo};

use super::{Args, flight::Pilot};
use crate::cli::Outcome;
use crate::cli::bake::under_progress;
use crate::cli::supplement::{Editing, Geometry, Start};

pub(super) fn run(mut args: Args) -> Outcome {
    let (source, scratch) = (explorable(demo::world(args.seed)), tempfile::tempdir()?);
    let folder = args.output.as_deref().unwrap_or(scratch.path());
    // The journal is opened before the bake makes the folder.
    fs::create_dir_all(folder).map_err(|cause| format!("{}: {cause}", folder.display()))?;
    let mut editing = Editing::of(&source);
    editing.temporary = args.output.is_none();
    let mut editor = None;
    let baked = under_progress(BakeSettings::default(), |bake| {
        let mut settings = live::Settings::default();
        (settings.bake, settings.journal) = (bake, Some(folder.join(live::Settings::OWN_JOURNAL)));
        let (live, baked) = Live::start(source, folder, &settings)?;
        editor = Some(Arc::new(live));
        Ok(baked)
    })?;
    let world = baked.world;
    let (pilots, start, token) = (Pilot::all(&world)?, start(&world)?, args.daemon.token()?);
    args.daemon.inspect_by_default("127.0.0.1:7421");
    args.daemon
        .serve_with(world, Some(&Default::default()), |server| {
            server.allow_edits(editor.expect("the bake has succeeded"));
            server.set_supplement(Geometry {
                start,
                editing: Arc::new(Some(editing).into()),
            });
            for pilot in pilots {
                let (address, token) = (server.addresses()[0].clone(), token.clone());
                thread::spawn(move || {
                    if let Err(error) = pilot.cruise(&address, token) {
                        tracing::warn!(%error, "the client {:?} has stopped", pilot.name);
                    }
                });
            }
        })
}

/// Adds proxies, so that all of it is in sight, and a navmesh over dry land.
fn explorable(mut source: WorldSource) -> WorldSource {
    source.grids[0].hlod_levels = 3;
    source.grids[1].loading_range = 1.5 * demo::SIDE;
    for sea in source.props.iter_mut().filter(|it| it.name == "sea") {
        sea.collision = Collision::None;
    }
    let half = demo::SIDE / 2.0;
    let under_water = Shape::Box {
        center: [half, -100.0, half],
        half_extents: [half, 100.0, half],
        yaw: 0.0,
    };
    let mut navmesh = Navmesh::default();
    // Coarser than the default, so that the demo starts sooner.
    (navmesh.settings.cell_size, navmesh.settings.max_slope) = (0.5, 38.0);
    navmesh
        .volumes
        .push(Volume::new(under_water, Area::Unwalkable));
    source.navmesh = Some(navmesh);
    source
}

/// South of a village, facing it and the mountains.
fn start(world: &World) -> Outcome<Option<Start>> {
    Ok(world.find_entity("spawn/2")?.map(|(spawn, _)| {
        let [x, y, z] = spawn.position;
        Start {
            position: [x + 50.0, y + 48.0, z + 215.0],
            heading: -7.0,
            pitch: -2.5,
        }
    }))
}
