//! What a cell holds of foliage: a writer for each section, and a view that reads it in place.
//!
//! | Section | Holds | View |
//! |---|---|---|
//! | `FOLI` | One batch of instances for each type, with a cluster tree | [`FoliageView`] |
//! | `GRAS` | One mask for each type of grass | [`GrassView`] |
//! | `TRNK` | Trunks to collide with | [`TrunksView`] |
//!
//! Malformed bytes give a [`StoredError`], never a panic. They must start at a multiple of 4.
//!
//! ```
//! use openacre_foliage::stored::{Appearance, FoliageView, Lod, write_foliage};
//! use openacre_foliage::{Camera, Draws, Id, Instance};
//!
//! let lods = [Lod::engine("pine_near", 0.0), Lod::engine("pine_far", 50.0)];
//! let pine = Appearance::new("pine", &lods, [[-2.0, 0.0, -2.0], [2.0, 9.0, 2.0]], 200.0);
//! let trees = [10.0, 80.0, 300.0].map(|x| Instance::new(Id(x as u64), 0, [x, 0.0, 0.0]));
//! let bytes = write_foliage(&[pine], &trees, [0.0; 3])?;
//!
//! let mut draws = Draws::default();
//! for batch in FoliageView::open(&bytes)?.batches() {
//!     batch?.cull([0.0; 3], &Camera::all_round([0.0, 2.0, 0.0]), &mut draws);
//! }
//! assert_eq!([0, 1].map(|lod| draws.matrices(lod).len()), [1, 1]);
//! # Ok::<(), openacre_foliage::stored::StoredError>(())
//! ```

mod appearance;
mod batches;
mod grass;
mod trunks;

pub(crate) use appearance::Picker;
pub use appearance::{Appearance, AppearanceView, Lod, LodModel};
pub use batches::{Batch, FoliageView, write_foliage};
#[cfg(feature = "scatter")]
pub(crate) use grass::GrassPlacement;
pub use grass::{GrassCover, GrassLayer, GrassView, MAX_RANGE_IN_SPACINGS, write_grass};
pub use openacre_sections::StoredError;
pub use trunks::{Trunk, TrunksView, write_trunks, write_trunks_with_ids};
