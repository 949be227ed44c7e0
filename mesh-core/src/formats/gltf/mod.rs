//! glTF 2.0, as JSON with side files and as GLB.
//!
//! The reader checks what it uses and nothing more, since real exporters break the rest of the rules.

mod accessor;
mod animation;
mod buffers;
mod container;
mod document;
mod draco;
mod instancing;
mod material_reader;
mod material_writer;
mod mesh_reader;
mod mesh_writer;
#[cfg(feature = "meshopt")]
mod meshopt;
mod motion_writer;
mod node_reader;
mod physics;
mod pose;
mod reader;
mod skin;
mod specular_glossiness;
mod uri;
mod writer;

pub(super) use reader::read;
pub(super) use writer::{write_binary, write_pooled, write_text};

/// `TEXCOORD_n` is read up to this many sets.
const MAX_UV_SETS: usize = 16;
/// And `COLOR_n` up to this many.
const MAX_COLOR_SETS: usize = 16;
/// A mesh with more morph targets is read without them.
const MAX_MORPH_TARGETS: usize = 256;

const LIGHTS: &str = "KHR_lights_punctual";
