//! The one error of all operators.

use std::fmt::Display;

use openacre_mesh_core::{Mesh, MeshError};

/// The most triangles that one operator adds to a mesh, or that a primitive has. It is checked from an
/// estimate before the work starts, so a slip in a setting is refused before it can use up memory.
pub const MAX_ADDED_TRIANGLES: usize = 20_000_000;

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
    /// The operator would add too many triangles.
    #[error("this would add about {triangles} triangles, but the limit is {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// An estimate of how many it would add.
        triangles: u64,
        /// [`MAX_ADDED_TRIANGLES`], or the room that is left in the mesh if that is less.
        limit: u64,
    },
    /// An id is not in the mesh, or the mesh refused an edit.
    #[error(transparent)]
    Mesh(#[from] MeshError),
    /// A model's file could not be read or written. The inner error's `kind` says why.
    #[error(transparent)]
    File(openacre_mesh_core::Error),
}

impl Error {
    /// Fails with [`Error::Setting`] unless `allowed`. Write the test so that NaN fails it.
    ///
    /// # Errors
    /// [`Error::Setting`], with the name, the value and the rule.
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

    /// Fails with [`Error::TooLarge`] unless a mesh of `present` triangles may gain `added` more.
    pub(crate) fn check_growth(present: usize, added: f64) -> Result<(), Self> {
        Self::check_added(present, added, MAX_ADDED_TRIANGLES)
    }

    /// As [`Self::check_growth`], for triangles that only move from one mesh to another.
    pub(crate) fn check_room(present: usize, added: f64) -> Result<(), Self> {
        Self::check_added(present, added, usize::MAX)
    }

    fn check_added(present: usize, added: f64, most: usize) -> Result<(), Self> {
        let limit = most.min(Mesh::MAX_ELEMENTS.saturating_sub(present)) as u64;
        if added <= limit as f64 {
            return Ok(());
        }
        let triangles = added as u64;
        Err(Self::TooLarge { triangles, limit })
    }

    /// An [`Error::Unsuitable`].
    pub fn unsuitable(action: &'static str, cause: impl Display) -> Self {
        let cause = cause.to_string();
        Self::Unsuitable { action, cause }
    }
}
