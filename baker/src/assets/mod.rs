//! Models, materials and collision shapes, each read once and named by its contents.

mod asset;
mod authored_lods;
mod cache_order;
mod collision;
mod impostor;
mod library;
mod linear_texture;
mod lod_chain;
mod material;
mod model;
pub(crate) mod node_names;
mod outline;
mod parsed;
mod point_tree;
mod prepared_mesh;
mod recipe;
mod scene_encoding;
mod split_scene;
mod stored_mesh;
mod texture;

pub use asset::Asset;
pub(crate) use cache_order::in_cache_order;
pub use collision::authored::solid_parts;
pub use collision::{Body, HULL_VERTICES, PlacedBody};
pub(crate) use impostor::BakedImpostor;
pub use library::Library;
pub use linear_texture::LinearTexture;
pub use material::Material;
pub(crate) use material::UvScale;
pub(crate) use model::ENGINE_ASSET;
pub use model::Model;
pub(crate) use recipe::read_drawn;
pub use stored_mesh::indexed_mesh_of;
pub(crate) use texture::{IMAGE_ASSET, Texture};
