//! Models, materials and collision shapes, each read once and named by its contents.

mod asset;
mod collision;
mod library;
mod material;
mod model;
pub(crate) mod node_names;
mod parsed;
mod point_tree;
mod prepared_mesh;
mod recipe;
mod scene_encoding;
mod stored_mesh;
mod texture;

pub use asset::Asset;
pub(crate) use asset::IMAGE_ASSET;
pub use collision::{Body, HULL_VERTICES, PlacedBody};
pub use library::Library;
pub use material::Material;
pub(crate) use model::ENGINE_ASSET;
pub use model::Model;
pub use stored_mesh::indexed_mesh_of;
pub use texture::LinearTexture;
