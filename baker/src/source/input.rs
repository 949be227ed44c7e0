//! A file to read, or its contents already in memory.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use openacre_files::portable_path;
use serde::{Deserialize, Deserializer, de};

/// A file to read, or its contents already in memory. Clones share the contents, and a model that
/// many props share in this way is converted once.
#[non_exhaustive]
pub enum Input<T> {
    /// A path, which if relative starts from [`WorldSource::folder`](super::WorldSource::folder).
    File(PathBuf),
    /// The contents.
    Memory(Arc<T>),
}

impl<T> Input<T> {
    /// Names a file.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::File(path.into())
    }

    /// Takes the contents.
    pub fn memory(contents: T) -> Self {
        Self::Memory(Arc::new(contents))
    }
}

impl<T> Clone for Input<T> {
    fn clone(&self) -> Self {
        match self {
            Self::File(path) => Self::File(path.clone()),
            Self::Memory(contents) => Self::Memory(Arc::clone(contents)),
        }
    }
}

/// Inputs are equal when they name one path, or share one allocation.
impl<T> PartialEq for Input<T> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(a), Self::File(b)) => a.as_os_str() == b.as_os_str(),
            (Self::Memory(a), Self::Memory(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl<T> Eq for Input<T> {}

impl<T> std::hash::Hash for Input<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        match self {
            Self::File(path) => path.as_os_str().hash(state),
            Self::Memory(contents) => Arc::as_ptr(contents).hash(state),
        }
    }
}

impl<T> fmt::Debug for Input<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "File({path:?})"),
            Self::Memory(_) => f.write_str("Memory(..)"),
        }
    }
}

impl<'de, T> Deserialize<'de> for Input<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        if text.is_empty() {
            return Err(de::Error::custom("the path is empty"));
        }
        portable_path(&text)
            .map(Self::File)
            .map_err(de::Error::custom)
    }
}

impl<T> schemars::JsonSchema for Input<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Path".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}
