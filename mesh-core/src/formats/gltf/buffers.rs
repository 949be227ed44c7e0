//! The bytes behind a document's buffer views, and the limit on what may be decoded from them.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};

use serde_json::Value;

use super::document::{Document, Whole, item};
#[cfg(feature = "meshopt")]
use super::meshopt::unpack as unpack_meshopt;
use super::uri;
use crate::formats::LFS_POINTER;
use crate::formats::folders::is_buffer_name;
use crate::formats::side_files::SideFiles;
use crate::{Error, IndexedMesh};

/// Accessors may share bytes or have none, so a small file could ask for any amount of memory.
/// These bound the indices and values decoded, far above what real files need.
const FREE_VALUES: usize = 1 << 22;
const VALUES_PER_BYTE: usize = 64;
/// Compressed data may unpack to this many bytes, and so many more for each byte of the file.
const FREE_UNPACKED: usize = 32 << 20;
const UNPACKED_PER_BYTE: usize = 256;

pub(super) struct Buffers<'a> {
    pub(super) document: &'a Document,
    /// A buffer that cannot be had is an error only once something needs it.
    contents: Vec<Result<Cow<'a, [u8]>, Error>>,
    allowance: Cell<usize>,
    /// The bytes of each compressed view that has been needed.
    unpacked: Vec<OnceCell<Vec<u8>>>,
    unpacked_allowance: Cell<usize>,
}

impl<'a> Buffers<'a> {
    pub(super) fn load(
        document: &'a Document,
        mut chunk: Option<&'a [u8]>,
        file_length: usize,
        sides: &mut SideFiles<'_>,
    ) -> Self {
        let mut contents = Vec::new();
        for (at, buffer) in document.buffers.iter().enumerate() {
            let bytes = match &buffer.uri {
                Some(uri) => uri::embedded(uri)
                    .unwrap_or_else(|| load_file(uri, buffer.byte_length as usize, sides))
                    .map(Cow::Owned),
                None if meshopt_of(&buffer.extensions).is_some_and(|it| it["fallback"] == true) => {
                    Err(Error::invalid("it only stands in for compressed data"))
                }
                None => chunk
                    .take()
                    .map(Cow::Borrowed)
                    .ok_or_else(|| Error::invalid("it has no URI and no GLB chunk")),
            };
            contents.push(bytes.map_err(|error| error.within(format_args!("buffers[{at}]"))));
        }
        let length = file_length + sides.new_bytes;
        let unpacked_allowance = length
            .saturating_mul(UNPACKED_PER_BYTE)
            .saturating_add(FREE_UNPACKED);
        let allowance = length
            .saturating_mul(VALUES_PER_BYTE)
            .saturating_add(FREE_VALUES);
        Self {
            document,
            contents,
            allowance: Cell::new(allowance.min(10 * IndexedMesh::MAX_ELEMENTS)),
            unpacked: vec![OnceCell::new(); document.buffer_views.len()],
            unpacked_allowance: Cell::new(unpacked_allowance.min(u32::MAX as usize)),
        }
    }

    /// Call before decoding `count` values.
    pub(super) fn spend(&self, count: usize) -> Result<(), Error> {
        spend(&self.allowance, count)
    }

    /// Call before unpacking `count` bytes of compressed data.
    #[allow(dead_code, reason = "every kind of compression may be off")]
    pub(super) fn spend_unpacked(&self, count: usize) -> Result<(), Error> {
        spend(&self.unpacked_allowance, count)
    }

    /// How many more bytes may be unpacked.
    #[cfg(feature = "draco")]
    pub(super) fn unpacked_allowance(&self) -> usize {
        self.unpacked_allowance.get()
    }

    /// A view's bytes and its stride, which is 0 if elements are packed. A compressed view is unpacked
    /// only if it has no plain fallback.
    pub(super) fn view(&self, index: Whole) -> Result<(&[u8], usize), Error> {
        let view = item(&self.document.buffer_views, index, "bufferViews")?;
        let plain = self.slice(index, view.buffer, view.byte_offset, view.byte_length);
        let (Err(_), Some(extension)) = (&plain, meshopt_of(&view.extensions)) else {
            return Ok((plain?, view.byte_stride.0));
        };
        let slot = &self.unpacked[index.0];
        let bytes = match slot.get() {
            Some(bytes) => bytes,
            None => {
                let unpacked = unpack_meshopt(extension, index, self)
                    .map_err(|error| error.within(format_args!("bufferViews[{}]", index.0)))?;
                slot.get_or_init(|| unpacked)
            }
        };
        Ok((bytes, view.byte_stride.0))
    }

    /// The part of a buffer that `view` asks for.
    pub(super) fn slice(
        &self,
        view: Whole,
        buffer: Whole,
        Whole(start): Whole,
        Whole(length): Whole,
    ) -> Result<&[u8], Error> {
        let bytes = item(&self.contents, buffer, "buffers")?
            .as_ref()
            .map_err(Clone::clone)?;
        bytes.get(start..).and_then(|rest| rest.get(..length)).ok_or_else(|| {
            Error::invalid(format!(
                "bufferViews[{}] needs {length} bytes from byte {start}, but buffers[{}] has only {}",
                view.0, buffer.0, bytes.len()
            ))
        })
    }
}

fn spend(allowance: &Cell<usize>, count: usize) -> Result<(), Error> {
    allowance.set(
        allowance
            .get()
            .checked_sub(count)
            .ok_or_else(far_too_much)?,
    );
    Ok(())
}

pub(super) fn far_too_much() -> Error {
    Error::too_large("the file describes far more data than it holds")
}

/// Khronos's extension adds to the earlier one, so one decoder reads both.
fn meshopt_of(extensions: &Value) -> Option<&Value> {
    (extensions.get("KHR_meshopt_compression")).or(extensions.get("EXT_meshopt_compression"))
}

#[cfg(not(feature = "meshopt"))]
fn unpack_meshopt(_: &Value, _: Whole, _: &Buffers<'_>) -> Result<Vec<u8>, Error> {
    Err(Error::needs_feature("meshopt compression", "meshopt"))
}

fn load_file(uri: &str, length: usize, sides: &mut SideFiles<'_>) -> Result<Vec<u8>, Error> {
    let path = uri::to_path(uri);
    // Some exporters do not escape names, so `a%20b.bin` can also mean just that.
    let bytes = (sides.load_either(&path, uri))
        .map_err(|cause| Error::io(&format!("read `{path}`"), &cause))?;
    if bytes.starts_with(LFS_POINTER) {
        return Err(Error::invalid(format!(
            "`{path}` is a Git LFS pointer; run `git lfs pull`"
        )));
    }
    // Any bytes pass for vertices, so a model could make off with a document in this way.
    let fits = || bytes.len() == length && bytes.contains(&0);
    if !(is_buffer_name(path.as_ref()) || fits()) {
        return Err(Error::invalid(format!(
            "`{path}` does not look like a buffer; if it is one, give it the extension .bin"
        )));
    }
    Ok(bytes)
}
