//! Why a picture could not be drawn or encoded.

/// Why a picture could not be drawn or encoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range, or arrays do not fit together.
    #[error("{0}")]
    Invalid(String),
    /// The picture is past a limit on its size.
    #[error("{0}")]
    TooLarge(String),
}

impl Error {
    pub(crate) fn invalid(cause: impl ToString) -> Self {
        Self::Invalid(cause.to_string())
    }

    /// Fails unless `count` pixels fill a picture of this size, and there is at least one.
    pub(crate) fn check_pixel_count([width, height]: [usize; 2], count: usize) -> Result<(), Self> {
        if count > 0 && width.checked_mul(height) == Some(count) {
            return Ok(());
        }
        Err(Self::Invalid(format!(
            "{count} pixels do not make a picture of {width} by {height}"
        )))
    }
}
