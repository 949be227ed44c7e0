//! Where a daemon listens.

use std::{fmt, path::PathBuf, str::FromStr};

/// `HOST:PORT` for TCP, or `local:PATH` for a Unix socket or a Windows named pipe.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Address {
    /// A host, by name or number, and a port.
    Tcp(String),
    /// A socket's path; on Windows, a pipe's name.
    Local(PathBuf),
}

/// Text that is not an [`Address`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an address; write HOST:PORT, as in 127.0.0.1:7420, or local:PATH")]
pub struct AddressError(String);

impl Default for Address {
    /// `127.0.0.1:7420`.
    fn default() -> Self {
        Self::Tcp("127.0.0.1:7420".into())
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let has_port = |(host, port): (&str, &str)| !host.is_empty() && port.parse::<u16>().is_ok();
        match text.strip_prefix("local:") {
            Some(path) if !path.is_empty() => Ok(Self::Local(local_path(path))),
            None if text.rsplit_once(':').is_some_and(has_port) => Ok(Self::Tcp(text.into())),
            _ => Err(AddressError(text.into())),
        }
    }
}

fn local_path(name: &str) -> PathBuf {
    const PIPES: &str = r"\\.\pipe\";
    if cfg!(windows) && !name.starts_with(PIPES) {
        format!("{PIPES}{name}").into()
    } else {
        name.into()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => f.write_str(address),
            Self::Local(path) => write!(f, "local:{}", path.display()),
        }
    }
}
