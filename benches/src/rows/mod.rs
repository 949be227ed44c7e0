//! The table of rows.

pub(crate) mod bake;
mod boolean;
mod bystander;
mod cell;
mod cold;
mod cull;
mod deform;
pub(crate) mod foliage;
mod hole;
mod incremental_scheduler;
mod live;
pub(crate) mod mesh;
mod nav_build;
mod nav_crowd;
mod nav_obstacle;
mod nav_path;
mod nav_route;
mod nav_town;
mod offset;
mod operators;
mod pit;
mod raycast;
mod rebake;
mod remesh;
pub(crate) mod schedule;
mod schedule_full;
mod simplify_kit;
mod teleport;
mod unwrap;
mod wire;
mod world_rays;

use crate::{Row, Sides, Timing, worlds};

const fn row(name: &'static str, target: f64, rounds: usize, prepare: fn() -> Vec<Sides>) -> Row {
    Row {
        name,
        target,
        worst: None,
        rounds,
        prepare,
    }
}

/// Every row, with its target.
#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    row("cell.warm_vs_decode", 4.0, 41, || vec![cell::warm_vs_decode()]),
    row("cell.warm_vs_limit", 0.67, 101, || vec![cell::warm_vs_limit()]),
    row("cell.open_scale", 0.5, 1001, || vec![cell::open_scale()]),
    row("cell.cold", 1.2, 11, || Vec::from_iter(cold::cold())),
    row("cell.packed_cold", 1.5, 11, || Vec::from_iter(cold::packed_cold())),
    row("wire.round_trip", 0.5, 21, || vec![wire::round_trip()]),
    row("cell.teleport", 20.0, 9, teleport::teleport),
    row("schedule.tick", 1.5, 15, || vec![schedule::tick()]),
    row("schedule.bystander", 0.5, 5, bystander::bystander),
    row("bake.scale", 0.9, 7, || vec![bake::scale()]),
    row("bake.threads", 1.6, 11, || vec![bake::threads()]),
    row("bake.harbour", 0.5, 3, rebake::against_release),
    row("bake.unchanged", 100.0, 3, rebake::unchanged),
    row("bake.recolour", 15.0, 3, rebake::recolour),
    row("live.scale", 0.67, 3, || vec![live::scale()]),
    row("world.raycast", 2.0, 5, world_rays::raycast),
    row("world.sweep", 2.0, 5, world_rays::sweep),
    row("live.pit", 0.5, 1, || vec![pit::pit()]),
    row("live.undo", 0.5, 21, || vec![pit::undo()]),
    row("live.bystander", 0.5, 3, || vec![pit::bystander()]),
    row("mesh.build", 3.0, 11, || vec![mesh::build()]),
    row("mesh.simplify", 1.2, 7, || vec![mesh::simplify()]),
    row("mesh.simplify_kit", 1.2, 15, simplify_kit::simplify_kit),
    Row { worst: Some(("mesh.boolean_worst", 1.0)), ..row("mesh.boolean", 3.0, 5, boolean::booleans) },
    row("mesh.raycast", 0.7, 7, raycast::raycast),
    row("mesh.offset", 2.0, 7, offset::offset),
    row("mesh.remesh", 1.5, 5, remesh::remesh),
    row("mesh.unwrap", 5.0, 3, unwrap::unwrap),
    row("mesh.hole_scale", 0.5, 7, || vec![hole::hole_scale()]),
    row("mesh.rollback", 20.0, 11, || vec![hole::rollback()]),
    Row { worst: Some(("nav.build_worst", 2.0)), ..row("nav.build", 5.0, 9, nav_build::build) },
    row("nav.obstacle", 3.0, 11, nav_obstacle::obstacle),
    row("nav.path", 4.0, 21, || vec![nav_path::path()]),
    row("nav.unreachable", 10.0, 11, || vec![nav_path::unreachable()]),
    row("nav.path_small", 2.0, 21, nav_town::small),
    row("nav.path_costs", 2.0, 21, nav_town::costs),
    row("nav.route", 20.0, 3, || worlds::own_navmesh().map_or(Vec::new(), nav_route::route)),
    row("nav.crowd", 5.0, 101, || vec![nav_crowd::crowd()]),
    row("nav.crowd_worst", 0.33, 5, nav_crowd::worst),
    row("foliage.scatter", 5.0, 11, || vec![foliage::scatter()]),
    row("foliage.cull", 3.0, 11, cull::cull),
    row("deform.vs_scalar", 8.0, 31, || vec![deform::vs_scalar()]),
];

/// What has no fair baseline, but a user may need the time of.
#[rustfmt::skip]
pub const TIMINGS: &[Timing] = &[
    Timing { name: "cell.flight", rounds: 11, prepare: cell::flight },
    Timing { name: "schedule.full", rounds: 9, prepare: schedule_full::full },
    Timing { name: "bake.incremental", rounds: 9, prepare: live::incremental },
    Timing { name: "live.edit", rounds: 3, prepare: live::edit },
    Timing { name: "live.hole", rounds: 1, prepare: live::holes },
    Timing { name: "live.restart", rounds: 5, prepare: live::restarts },
    Timing { name: "operators.kit", rounds: 1, prepare: operators::kit },
    Timing { name: "operators.ship", rounds: 1, prepare: operators::ship },
    Timing { name: "operators.million", rounds: 1, prepare: operators::million },
    Timing { name: "mesh.lods", rounds: 5, prepare: simplify_kit::chains },
    Timing { name: "foliage.query", rounds: 15, prepare: foliage::query },
];
