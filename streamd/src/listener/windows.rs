//! A named pipe. Each instance serves one client, so one is always kept waiting for the next.

use std::{
    io,
    os::windows::io::FromRawHandle,
    path::{Path, PathBuf},
    ptr,
};

use mio::{Interest, Registry, Token, windows::NamedPipe};
use openacre_protocol::Socket;

pub(crate) struct Listener {
    waiting: NamedPipe,
    name: PathBuf,
    token: Token,
}

impl Listener {
    pub(super) fn bind(name: &Path, registry: &Registry, token: Token) -> io::Result<Self> {
        Ok(Self {
            waiting: instance(name, true, registry, token)?,
            name: name.to_owned(),
            token,
        })
    }

    pub(super) fn accept(
        &mut self,
        registry: &Registry,
        token: Token,
    ) -> io::Result<Box<dyn Socket>> {
        let connected = self.waiting.connect();
        if connected
            .as_ref()
            .is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
        {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        let next = instance(&self.name, false, registry, self.token)?;
        let mut pipe = std::mem::replace(&mut self.waiting, next);
        connected?;
        registry.reregister(&mut pipe, token, Interest::READABLE | Interest::WRITABLE)?;
        Ok(Box::new(pipe))
    }
}

/// mio's own constructor would also admit clients from other machines, with no token.
fn instance(
    name: &Path,
    is_first: bool,
    registry: &Registry,
    token: Token,
) -> io::Result<NamedPipe> {
    use std::os::windows::ffi::OsStrExt;

    use windows_sys::Win32::{
        Foundation::INVALID_HANDLE_VALUE,
        Storage::FileSystem::{
            FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, PIPE_ACCESS_DUPLEX,
        },
        System::Pipes::{
            CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS, PIPE_TYPE_BYTE, PIPE_UNLIMITED_INSTANCES,
        },
    };

    const BUFFER_BYTES: u32 = 64 << 10;
    let name: Vec<u16> = name.as_os_str().encode_wide().chain([0]).collect();
    let exclusive = if is_first {
        FILE_FLAG_FIRST_PIPE_INSTANCE
    } else {
        0
    };
    let access = PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | exclusive;
    let mode = PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS;
    // SAFETY: `name` ends in a NUL and outlives the call, and null asks for the default security.
    let handle = unsafe {
        CreateNamedPipeW(
            name.as_ptr(),
            access,
            mode,
            PIPE_UNLIMITED_INSTANCES,
            BUFFER_BYTES,
            BUFFER_BYTES,
            0,
            ptr::null(),
        )
    };
    if handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the handle is a new, overlapped pipe that nothing else owns.
    let mut pipe = unsafe { NamedPipe::from_raw_handle(handle) };
    registry.register(&mut pipe, token, Interest::READABLE | Interest::WRITABLE)?;
    Ok(pipe)
}
