//! Streaming with no daemon, from a folder or from the game's own archive.

use std::ffi::{CString, c_char, c_void};
use std::io;

use openacre_client::{self as rust, World};

use crate::client::{Client, ClientSettings, settings_of};
use crate::pointers::{In, New, Str};
use crate::status::{Fallible, Status, bad_data, call, failed, given, invalid};

/// The files of a baked world, wherever the game keeps them. A `file` is a path below the world's
/// folder, with "/" between its parts. Any thread may call these, and several at once.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Storage {
    pub struct_size: usize,
    pub user: *mut c_void,
    /// Returns the file's length, or -1 if there is no such file.
    pub length: Option<unsafe extern "C" fn(user: *mut c_void, file: *const c_char) -> i64>,
    /// Fills all of `into`, and returns whether it could.
    pub read: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            file: *const c_char,
            offset: u64,
            into: *mut u8,
            length: usize,
        ) -> bool,
    >,
    /// Called once, when the other two will be called no more; that may be after the client is freed.
    /// A failed open calls it too, unless this struct is what was refused. It may be null.
    pub release: Option<unsafe extern "C" fn(user: *mut c_void)>,
}

struct Archive(Storage);

// SAFETY: the header makes the callbacks safe to call from any thread.
unsafe impl Send for Archive {}
// SAFETY: and from several at once.
unsafe impl Sync for Archive {}

impl rust::Storage for Archive {
    fn length(&self, file: &str) -> io::Result<u64> {
        let file = CString::new(file)?;
        let length = self.0.length.ok_or(io::ErrorKind::Unsupported)?;
        // SAFETY: the name lasts for the call, and `user` until it is released.
        let length = unsafe { length(self.0.user, file.as_ptr()) };
        Ok(length.try_into().or(Err(io::ErrorKind::NotFound))?)
    }

    fn read_at(&self, file: &str, offset: u64, into: &mut [u8]) -> io::Result<()> {
        let (file, first, length) = (CString::new(file)?, into.as_mut_ptr(), into.len());
        let read = self.0.read.ok_or(io::ErrorKind::Unsupported)?;
        // SAFETY: as above, and `first` has room for `length` bytes.
        if unsafe { read(self.0.user, file.as_ptr(), offset, first, length) } {
            Ok(())
        } else {
            Err(io::Error::other("the game's storage could not read it"))
        }
    }
}

impl Drop for Archive {
    fn drop(&mut self) {
        if let Some(release) = self.0.release {
            // SAFETY: this is the last use of `user`.
            unsafe { release(self.0.user) }
        }
    }
}

fn stream(world: World, settings: In<ClientSettings>) -> Fallible<Client> {
    Ok(rust::Client::in_process(world, &settings_of(settings)?)
        .map_err(failed)?
        .into())
}

/// Streams a baked folder with no daemon. `settings` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_open(
    folder: Str,
    settings: In<ClientSettings>,
    out: New<Client>,
) -> Status {
    out.make(|| {
        stream(
            World::open(folder.get("folder")?).map_err(bad_data)?,
            settings,
        )
    })
}

/// The same, from the game's own storage.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_open_storage(
    storage: In<Storage>,
    settings: In<ClientSettings>,
    out: New<Client>,
) -> Status {
    out.make(|| {
        let storage = storage.get("storage")?;
        given(storage.length.and(storage.read), "length` or `read")?;
        stream(
            World::from_storage(Archive(storage)).map_err(bad_data)?,
            settings,
        )
    })
}

/// Bakes a world file into `folder`, which may take long, then streams it and takes edits with no daemon.
/// They are kept in the world file's journal, or else in `journal` if that is not null.
#[cfg(feature = "live")]
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_open_live(
    world_file: Str,
    folder: Str,
    journal: Str,
    settings: In<ClientSettings>,
    out: New<Client>,
) -> Status {
    out.make(|| {
        let (settings, mut keeping) = (settings_of(settings)?, openacre::live::Settings::default());
        keeping.journal = journal.optional("journal")?.map(Into::into);
        let source =
            openacre::WorldSource::read(world_file.get("world_file")?).map_err(bad_data)?;
        let (live, _) = openacre::live::Live::start(source, folder.get("folder")?, &keeping)
            .map_err(bad_data)?;
        let client = rust::Client::in_process_live(std::sync::Arc::new(live), &settings);
        Ok(client.map_err(failed)?.into())
    })
}

/// Goes on with a later bake of the world. Only the cells that changed are loaded.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_reopen(client: Option<&mut Client>, folder: Str) -> Status {
    call(|| {
        let world = World::open(folder.get("folder")?).map_err(bad_data)?;
        if given(client, "client")?.inner.set_world(world) {
            Ok(())
        } else {
            Err(invalid(
                "a client of a daemon follows later bakes by itself",
            ))
        }
    })
}
