//! A small software renderer, for pictures with no GPU and no window.
//!
//! A [`Camera`] draws [`Part`]s, each the triangles of one material as plain arrays, into a
//! [`Picture`]. It shows base colours and textures, vertex colours, normal maps, emission and alpha,
//! under a fixed sun and sky. Back faces are drawn darker, so a face that points the wrong way stands out.
//! [`bake_impostor`] draws the same parts from many sides, into an [`Atlas`].
//!
//! ```
//! use openacre_render::{Camera, IDENTITY, Part, Settings};
//!
//! let positions = [[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [0.0, 2.0, 0.0]];
//! let mut sail = Part::new(&positions, &[[0, 1, 2]]);
//! (sail.base_color, sail.unlit) = ([1.0, 0.0, 0.0, 1.0], true);
//!
//! let mut settings = Settings::default();
//! settings.size = [64, 64];
//! let picture = Camera::new(&settings, positions.into_iter())?.draw([(&sail, IDENTITY)])?;
//! assert_eq!(picture.pixels[32 * 64 + 32], [255, 0, 0]);
//! assert!(picture.to_png()?.starts_with(b"\x89PNG"));
//! # Ok::<(), openacre_render::Error>(())
//! ```
//!
//! [`encode_png`] also takes grey and RGBA pixels, and [`srgb`] converts colours. Space is
//! right-handed with +Y up. A picture has at most [`Settings::MAX_SAMPLES`] samples.

mod camera;
mod canvas;
mod error;
mod impostor;
mod mipmap;
mod part;
mod picture;
mod settings;
mod shading;
mod surface;

pub use camera::Camera;
pub use error::Error;
pub use impostor::{Atlas, bake_impostor};
pub use mipmap::{Mipmap, Texels};
pub use openacre_sections::{AlphaMode, Filter, Impostor, Sampler, UvTransform, Wrap};
pub use openacre_textures::srgb;
pub use part::{IDENTITY, Part, Texture};
pub use picture::{Compression, Picture, Pixels, encode_png};
pub use settings::Settings;
