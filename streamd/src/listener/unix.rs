//! A Unix socket that cleans up after itself, and after a daemon that was killed.

use std::{
    fs, io,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use mio::{
    Interest, Registry, Token,
    net::{UnixListener, UnixStream},
};
use openacre_protocol::Socket;

pub(crate) struct Listener {
    listener: UnixListener,
    path: PathBuf,
}

impl Listener {
    pub(super) fn bind(path: &Path, registry: &Registry, token: Token) -> io::Result<Self> {
        let is_socket = path
            .symlink_metadata()
            .is_ok_and(|found| found.file_type().is_socket());
        if is_socket
            && UnixStream::connect(path)
                .is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
        {
            fs::remove_file(path)?;
        }
        let mut bound = Self {
            listener: UnixListener::bind(path)?,
            path: path.to_owned(),
        };
        registry.register(&mut bound.listener, token, Interest::READABLE)?;
        Ok(bound)
    }

    pub(super) fn accept(
        &mut self,
        registry: &Registry,
        token: Token,
    ) -> io::Result<Box<dyn Socket>> {
        super::registered(self.listener.accept()?.0, registry, token)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // The next daemon removes it if this fails.
        _ = fs::remove_file(&self.path);
    }
}
