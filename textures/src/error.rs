//! What can go wrong.

/// Why a texture was not read or made. This crate sees only bytes, so the caller adds the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file may be sound, but is of a kind that is not read.
    #[error("{0} is not decoded")]
    Unsupported(String),
    /// The file is cut short, or breaks the rules of its format.
    #[error("the image is damaged: {0}")]
    Damaged(String),
    /// The image is past the limit for decoding.
    #[error("it is {} by {} pixels; the limit is {limit} a side", size[0], size[1])]
    #[non_exhaustive]
    TooLarge {
        /// Its width and height.
        size: [usize; 2],
        /// The longest side that is decoded.
        limit: usize,
    },
    /// An argument or a setting is out of range.
    #[error("{0}")]
    Invalid(String),
}

#[cfg(feature = "view")]
impl Error {
    pub(crate) fn damaged(cause: impl std::fmt::Display) -> Self {
        Self::Damaged(cause.to_string())
    }

    pub(crate) fn cut_short() -> Self {
        Self::damaged("the file is cut short")
    }
}
