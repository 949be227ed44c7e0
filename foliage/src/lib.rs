//! Plants for open worlds: scattered by rules, edited by hand, imported from Houdini, stored
//! compactly and culled for drawing.
//!
//! A [`Site`] is ground with [`Species`] to grow on it. [`Site::scatter`] is a pure function of
//! seed, position and rules, so any rectangle can be scattered alone, and rectangles agree along
//! their borders. An [`Editor`] keeps hand work in a [`Layer`] of its own, which outlives
//! regeneration. An [`Index`] answers queries. [`stored`] is the form that a cell holds, which a
//! [`Camera`] culls into matrices, and [`grass`] is generated round that camera.
//!
//! ```
//! # #[cfg(feature = "scatter")] {
//! use openacre_foliage::{Area, Band, Editor, Ground, Layers, Site, Species};
//!
//! // Ground that rises to the east. A heightfield or a mesh serves as well.
//! let hill = |[x, _]: [f64; 2]| Some(Ground::new(x / 4.0, [-0.243, 0.970, 0.0]));
//! let mut pine = Species::new("pine", 4.0);
//! pine.altitude = Some(Band::new(0.0, 20.0));
//! let species = [pine];
//! let site = Site::new(7, &species, &hill);
//!
//! let area = Area::new([0.0, 0.0], [128.0, 128.0]);
//! let trees = site.scatter(area)?;
//! assert!(trees.len() > 300 && trees.iter().all(|tree| tree.position[0] <= 80.0));
//!
//! // A deleted tree stays deleted, however often the rest is scattered.
//! let mut editor = Editor::new(Layers::default());
//! editor.delete(&site, &[trees[0].id])?;
//! assert_eq!(editor.layers().plants(&site, area)?.len(), trees.len() - 1);
//! # }
//! # Ok::<(), openacre_foliage::Error>(())
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | `scatter` | Species, rules, scatter, layers and editing |
//! | `parallel` | Scatter on the current rayon pool |
//! | `formats` | Layer files, and points as Houdini geometry, CSV, PLY and glTF |
//! | `blosc` | Houdini's compressed `.bgeo.sc` |
//! | `serde`, `schema` | `Deserialize` and `JsonSchema` for species |
//!
//! `parallel` and `formats` are on by default, and each turns on `scatter`.
//! A game that only reads baked cells needs none of them.
//! Space is right-handed with +Y up, in metres. Angles are in degrees.
//!
//! Rules, edits and files fail with an [`Error`], which has an [`ErrorKind`] and names the file, the
//! line and the key. Scatter stays within [`Site::MAX_COORDINATE`] of the origin, and one call
//! tries at most [`Site::MAX_PLACES`].

mod area;
mod camera;
mod chance;
mod error;
#[cfg(feature = "formats")]
pub mod formats;
pub mod grass;
mod half;
mod index;
mod instance;
#[cfg(feature = "scatter")]
mod layers;
mod pattern;
#[cfg(feature = "scatter")]
mod scatter;
mod stance;
pub mod stored;

pub use area::Area;
pub use camera::{Camera, Draws};
pub use error::{Error, ErrorKind};
pub use index::Index;
pub use instance::{Id, Instance};
#[cfg(feature = "scatter")]
pub use layers::{Anchor, Brush, Editor, Entry, HandEdits, Layer, LayerKind, Layers};
pub use openacre_mesh_core as mesh_core;
#[cfg(feature = "scatter")]
pub use scatter::{
    Band, Clearing, Exclusion, Footprint, Ground, HeightfieldSurface, Mask, MeshSurface, Noise,
    Reach, Region, Site, Species, Surface,
};
