//! A world that takes edits while it is served.
//!
//! [`Live`] bakes a world and keeps its inputs in memory. For each edit, it builds again only the
//! cells that it touches, and syncs the edit to a journal before it publishes them.
//! A later bake with [`Replay`] gives the very same cells,
//! because both run the same code over the same journal.
//!
//! ```
//! use openacre_live::baker::WorldSource;
//! use openacre_live::baker::source::{Input, Terrain};
//! use openacre_live::edit::{Carve, Edit, Editor, Op, Shape};
//! use openacre_mesh_core::{Heightfield, Samples};
//!
//! let folder = tempfile::tempdir()?;
//! let level = Heightfield::new(65, 65, Samples::U16(vec![10; 65 * 65]))?;
//! let mut source = WorldSource::default();
//! let terrain = source.terrain.insert(Terrain::new(Input::memory(level)));
//! (terrain.spacing, terrain.height_scale) = (Some([1.0; 2]), Some(1.0));
//! source.edits = Some(folder.path().join("world.edits"));
//! let (world, baked) = openacre_live::Live::start(source, folder.path().join("baked"), &Default::default())?;
//!
//! let crater = Shape::Sphere { center: [30.0, 10.0, 30.0], radius: 4.0 };
//! let edited = world.edit(Edit::new("shell 1", Op::Subtract(Carve::new(crater))))?;
//! assert!(edited.world == world.world().hash() && edited.world != baked.world.hash());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// From the top down: `handle` talks to the thread in `editor`, which owns a `world::EditedWorld`. That
// keeps the `log` of records, and hands each operation to `terrain`, `props`, `entities` and `foliage`.
mod changes;
mod checkpoints;
mod coarsen;
mod compaction;
mod editor;
mod entities;
mod foliage;
mod handle;
mod history;
mod journal;
mod lifts;
mod limits;
mod log;
mod props;
mod replay;
mod settings;
mod store;
mod terrain;
mod tool;
mod world;

pub use compaction::{Compacted, Compaction, compact};
pub use handle::Live;
pub use openacre_baker as baker;
pub use openacre_protocol::edit;
pub use replay::Replay;
pub use settings::Settings;
