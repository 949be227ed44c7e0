//! A server on a thread of its own.

use std::thread::{self, JoinHandle};

use openacre_worldpart::schedule::Totals;

use crate::{Handle, Server, ServerError};

impl Server {
    /// Serves on a new thread.
    ///
    /// # Errors
    /// If the thread cannot be started.
    pub fn spawn(self) -> Result<Running, ServerError> {
        let handle = self.handle();
        let thread = thread::Builder::new()
            .name("openacre-serve".into())
            .spawn(|| self.run())?;
        Ok(Running {
            handle,
            thread: Some(thread),
        })
    }
}

/// A server on its own thread. Dropping this stops it.
#[derive(Debug)]
pub struct Running {
    handle: Handle,
    thread: Option<JoinHandle<Result<Totals, ServerError>>>,
}

impl Running {
    /// What other threads steer it with.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Stops the server, waits for it, and returns what [`Server::run`] did.
    ///
    /// # Errors
    /// As [`Server::run`].
    pub fn stop(mut self) -> Result<Totals, ServerError> {
        self.handle.stop();
        let thread = self.thread.take().expect("only stopping takes the thread");
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.handle.stop();
        _ = self.thread.take().map(JoinHandle::join);
    }
}
