//! Openacre as a C library. `include/openacre.h` is generated from these sources, and states the rules
//! that a caller keeps; `docs/c.md` is the manual.
//!
//! Every function runs inside [`status::call`], so no panic reaches C. Pointers from C arrive as
//! references or as the types of [`pointers`], which hold nearly all of the unsafe code.

// Which helpers are in use depends on the features, and C makes the values that Rust only reads.
#![allow(dead_code, unreachable_pub)]

#[cfg(feature = "cells")]
mod assets;
#[cfg(feature = "client")]
mod cell;
#[cfg(feature = "client")]
mod client;
#[cfg(feature = "cells")]
mod colliders;
#[cfg(feature = "cells")]
mod collision;
#[cfg(feature = "navigation")]
mod crowd;
#[cfg(feature = "cells")]
mod draw_list;
#[cfg(feature = "cells")]
mod drawing;
#[cfg(feature = "edits")]
mod edits;
#[cfg(feature = "client")]
mod events;
#[cfg(feature = "cells")]
mod foliage;
#[cfg(feature = "in-process")]
mod in_process;
#[cfg(feature = "meshes")]
mod mesh;
#[cfg(feature = "navigation")]
mod navmesh;
#[cfg(feature = "navmesh-build")]
mod navmesh_build;
#[cfg(feature = "client")]
mod observer;
#[cfg(feature = "navigation")]
mod obstacles;
#[cfg(feature = "meshes")]
mod pipeline;
#[cfg(feature = "edits")]
mod players;
mod pointers;
#[cfg(feature = "navigation")]
mod query;
#[cfg(feature = "remote")]
mod remote;
#[cfg(feature = "navigation")]
mod routes;
mod status;
mod values;
