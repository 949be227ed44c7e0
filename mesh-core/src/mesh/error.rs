//! Why an edit was refused, or what is broken in a mesh.

use super::{Domain, Element};

/// Reads as: `edge 12: flipping it would join two vertices that already share an edge`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MeshError {
    /// The id was never given out, or its element has been removed.
    #[error("{domain} {index} is not in the mesh")]
    #[non_exhaustive]
    Missing {
        /// The kind of element.
        domain: Domain,
        /// The index of its id.
        index: u32,
    },
    /// The edit would break the mesh's rules. Nothing was changed.
    #[error("{domain} {index}: {cause}")]
    #[non_exhaustive]
    Refused {
        /// The kind of element.
        domain: Domain,
        /// The index of its id.
        index: u32,
        /// The rule in the way.
        cause: &'static str,
    },
    /// The mesh, or the data that it is built from, breaks a rule.
    #[error("{domain} {index} is broken: {cause}")]
    #[non_exhaustive]
    Broken {
        /// The kind of element.
        domain: Domain,
        /// The index of its id.
        index: u32,
        /// The rule that is broken.
        cause: &'static str,
    },
    /// A layer cannot be added, or holds a bad value.
    #[error("{domain} layer `{name}`: {cause}")]
    #[non_exhaustive]
    Layer {
        /// The kind of element that the layer is on.
        domain: Domain,
        /// The layer's name.
        name: String,
        /// What is wrong.
        cause: String,
    },
    /// The arrays to build from are inconsistent or too large.
    #[error(transparent)]
    Input(#[from] crate::Error),
    /// The stored form is damaged, too large, or from another release.
    #[error(transparent)]
    Stored(#[from] crate::stored::StoredError),
}

impl MeshError {
    pub(super) fn missing<K: Element>(id: K) -> Self {
        let (domain, index) = (K::DOMAIN, id.raw());
        Self::Missing { domain, index }
    }

    pub(super) fn refused<K: Element>(id: K, cause: &'static str) -> Self {
        let (domain, index) = (K::DOMAIN, id.raw());
        Self::Refused {
            domain,
            index,
            cause,
        }
    }

    pub(super) fn broken<K: Element>(id: K, cause: &'static str) -> Self {
        let (domain, index) = (K::DOMAIN, id.raw());
        Self::Broken {
            domain,
            index,
            cause,
        }
    }

    pub(super) fn layer(domain: Domain, name: &str, cause: impl ToString) -> Self {
        let (name, cause) = (name.to_owned(), cause.to_string());
        Self::Layer {
            domain,
            name,
            cause,
        }
    }
}
