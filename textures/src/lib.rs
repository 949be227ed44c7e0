//! Decodes images, makes mip chains, and encodes them for the GPU.
//!
//! `decode` turns a file into a [`Bitmap`], and `Header` tells what it takes on the GPU without
//! decoding it. [`mip_chain`] filters a bitmap as its [`Role`] needs. A `Texture` is such a chain in
//! a GPU [`Format`], with each level's bytes apart.
//!
//! ```
//! # #[cfg(feature = "encode")] {
//! use openacre_textures::{Bitmap, Format, Header, Settings, Texture, decode};
//!
//! let grass = Bitmap::new([64, 64], vec![[66, 130, 33, 255]; 64 * 64])?;
//! let texture = Texture::encode(&grass, &Settings::default())?;
//! assert_eq!((texture.format(), texture.levels().len()), (Format::Bc1, 7));
//!
//! let file = texture.to_ktx2();
//! assert_eq!(Header::read(&file)?.gpu_bytes(), 2_744);
//! assert!(decode(&file)?.psnr(&grass, 0..3) > 40.0);
//! # }
//! # Ok::<(), openacre_textures::Error>(())
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | `view` | `Mips`, which reads a KTX2 file in place, for a game to upload |
//! | `decode` | `decode` and `Header` |
//! | `basis` | Texels of KTX2 files that hold Basis Universal |
//! | `encode` | `Texture` |
//!
//! All are on by default. The same input gives the same bytes on any processor and thread count.

mod bitmap;
#[cfg(feature = "encode")]
mod encode;
mod error;
mod file_type;
mod format;
mod mips;
#[cfg(feature = "decode")]
mod read;
mod settings;
pub mod srgb;
#[cfg(feature = "view")]
mod view;
#[cfg(feature = "encode")]
mod write;

pub use bitmap::Bitmap;
#[cfg(feature = "encode")]
pub use encode::Texture;
pub use error::Error;
pub use file_type::FileType;
pub use format::{Format, full_mip_count, mip_size};
pub use mips::mip_chain;
#[cfg(feature = "decode")]
pub use read::{Header, MAX_SIDE, decode};
pub use settings::{Alpha, Role, Settings};
#[cfg(feature = "view")]
pub use view::Mips;
