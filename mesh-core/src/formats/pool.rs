//! Lets many GLB files share their meshes and images, as files that are named by their contents.

use std::collections::BTreeSet;

use openacre_sections::ContentHash;

/// What [`encode_pooled`](super::encode_pooled) keeps out of a GLB file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pool {
    /// The folder of the shared files, from the model's own: a plain name, such as `shared`.
    pub folder: String,
    /// Indices into [`Scene::meshes`](crate::Scene::meshes). Each becomes a `.bin` file.
    pub meshes: BTreeSet<usize>,
    /// Indices into [`Scene::images`](crate::Scene::images).
    pub images: BTreeSet<u32>,
    /// Whether copies of a mesh are written as by [`write_instanced`](super::write_instanced). Default false.
    pub instanced: bool,
}

impl Pool {
    /// A shared file's name, without the folder.
    pub(super) fn name_of(bytes: &[u8], extension: &str) -> String {
        format!("{}.{extension}", ContentHash::of(bytes))
    }
}
