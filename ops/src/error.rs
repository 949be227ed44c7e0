//! The one error of all operators.

use std::fmt::Display;

use openacre_mesh_core::{Mesh, MeshError};

/// Why an operator failed. Its input is then as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reads as: `` `ratio` is 2, but must be from 0 to 1 ``.
    #[error("`{name}` is {value}, but must be {rule}")]
    #[non_exhaustive]
    Setting {
        /// The field of the settings.
        name: &'static str,
        /// Its value.
        value: String,
        /// What is allowed.
        rule: &'static str,
    },
    /// The operator cannot work on this mesh or selection.
    #[error("cannot {action}: {cause}")]
    #[non_exhaustive]
    Unsuitable {
        /// What was asked, as a verb.
        action: &'static str,
        /// The element in the way, and why.
        cause: String,
    },
    /// The result would be too large.
    #[error("the result would have about {triangles} triangles, but the limit is {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// An estimate of the result's size.
        triangles: u64,
        /// The most that an operator makes.
        limit: u64,
    },
    /// An id is not in the mesh, or the mesh refused an edit.
    #[error(transparent)]
    Mesh(#[from] MeshError),
}

impl Error {
    /// Fails with [`Error::Setting`] unless `allowed`. Write the test so that NaN fails it.
    pub fn check_setting(
        allowed: bool,
        name: &'static str,
        value: impl Display,
        rule: &'static str,
    ) -> Result<(), Self> {
        if allowed {
            return Ok(());
        }
        let value = value.to_string();
        Err(Self::Setting { name, value, rule })
    }

    /// Fails with [`Error::TooLarge`] past [`Mesh::MAX_ELEMENTS`] triangles.
    pub(crate) fn check_size(triangles: f64) -> Result<(), Self> {
        let limit = Mesh::MAX_ELEMENTS as u64;
        if triangles <= limit as f64 {
            return Ok(());
        }
        let triangles = triangles as u64;
        Err(Self::TooLarge { triangles, limit })
    }

    /// An [`Error::Unsuitable`].
    pub fn unsuitable(action: &'static str, cause: impl Display) -> Self {
        let cause = cause.to_string();
        Self::Unsuitable { action, cause }
    }
}
