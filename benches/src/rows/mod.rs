//! The table of rows.

pub(crate) mod bake;
mod boolean;
mod cell;
mod deform;
pub(crate) mod foliage;
mod live;
pub(crate) mod mesh;
mod nav_build;
mod nav_path;
pub(crate) mod schedule;
mod schedule_full;
mod wire;

use crate::Row;

/// Every row, with its target.
#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    Row { name: "cell.warm_vs_decode", target: 10.0, rounds: 21, prepare: cell::warm_vs_decode },
    Row { name: "cell.warm_vs_limit", target: 0.67, rounds: 101, prepare: cell::warm_vs_limit },
    Row { name: "cell.cold", target: 2.0, rounds: 21, prepare: cell::cold },
    Row { name: "cell.open_scale", target: 0.5, rounds: 1001, prepare: cell::open_scale },
    Row { name: "schedule.tick", target: 30.0, rounds: 15, prepare: schedule::tick },
    Row { name: "schedule.full", target: 30.0, rounds: 9, prepare: schedule_full::full },
    Row { name: "wire.round_trip", target: 0.25, rounds: 21, prepare: wire::round_trip },
    Row { name: "bake.scale", target: 0.9, rounds: 7, prepare: bake::scale },
    Row { name: "bake.threads", target: 1.6, rounds: 11, prepare: bake::threads },
    Row { name: "bake.incremental", target: 100.0, rounds: 3, prepare: live::incremental },
    Row { name: "live.edit", target: 1000.0, rounds: 3, prepare: live::edit },
    Row { name: "live.scale", target: 0.67, rounds: 3, prepare: live::scale },
    Row { name: "mesh.build", target: 3.0, rounds: 11, prepare: mesh::build },
    Row { name: "mesh.simplify", target: 0.67, rounds: 7, prepare: mesh::simplify },
    Row { name: "mesh.boolean", target: 2.0, rounds: 5, prepare: boolean::spheres },
    Row { name: "mesh.hole", target: 100.0, rounds: 3, prepare: boolean::hole },
    Row { name: "mesh.hole_scale", target: 0.5, rounds: 7, prepare: boolean::hole_scale },
    Row { name: "mesh.rollback", target: 20.0, rounds: 11, prepare: boolean::rollback },
    Row { name: "nav.build", target: 3.0, rounds: 11, prepare: nav_build::build },
    Row { name: "nav.build_worst", target: 2.0, rounds: 15, prepare: nav_build::build_worst },
    Row { name: "nav.path", target: 3.0, rounds: 21, prepare: nav_path::path },
    Row { name: "nav.unreachable", target: 100.0, rounds: 11, prepare: nav_path::unreachable },
    Row { name: "foliage.scatter", target: 15.0, rounds: 11, prepare: foliage::scatter },
    Row { name: "foliage.query", target: 4.0, rounds: 15, prepare: foliage::query },
    Row { name: "deform.vs_scalar", target: 3.0, rounds: 31, prepare: deform::vs_scalar },
    Row { name: "deform.vs_limit", target: 0.67, rounds: 201, prepare: deform::vs_limit },
];
