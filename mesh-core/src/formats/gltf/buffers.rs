//! The bytes behind a document's buffer views, and the limit on what may be decoded from them.

use std::borrow::Cow;
use std::cell::Cell;

use super::document::{Document, Whole, item};
use super::uri;
use crate::formats::LFS_POINTER;
use crate::formats::folders::is_buffer_name;
use crate::formats::side_files::SideFiles;
use crate::{Error, IndexedMesh};

/// Accessors may share bytes or have none, so a small file could ask for any amount of memory.
/// These bound the indices and values decoded, far above what real files need.
const FREE_VALUES: usize = 1 << 22;
const VALUES_PER_BYTE: usize = 64;

pub(super) struct Buffers<'a> {
    pub(super) document: &'a Document,
    /// A buffer that cannot be had is an error only once something needs it.
    contents: Vec<Result<Cow<'a, [u8]>, Error>>,
    allowance: Cell<usize>,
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
                None => chunk
                    .take()
                    .map(Cow::Borrowed)
                    .ok_or_else(|| Error::invalid("it has no URI and no GLB chunk")),
            };
            contents.push(bytes.map_err(|error| error.within(format_args!("buffers[{at}]"))));
        }
        let allowance = (file_length + sides.new_bytes)
            .saturating_mul(VALUES_PER_BYTE)
            .saturating_add(FREE_VALUES);
        Self {
            document,
            contents,
            allowance: Cell::new(allowance.min(10 * IndexedMesh::MAX_ELEMENTS)),
        }
    }

    /// Call before decoding `count` values.
    pub(super) fn spend(&self, count: usize) -> Result<(), Error> {
        let left = self.allowance.get().checked_sub(count);
        self.allowance.set(
            left.ok_or_else(|| Error::too_large("the file describes far more data than it holds"))?,
        );
        Ok(())
    }

    /// A view's bytes and its stride, which is 0 if elements are packed.
    pub(super) fn view(&self, index: Whole) -> Result<(&[u8], usize), Error> {
        let view = item(&self.document.buffer_views, index, "bufferViews")?;
        let buffer = item(&self.contents, view.buffer, "buffers")?
            .as_ref()
            .map_err(Clone::clone)?;
        let (start, length) = (view.byte_offset.0, view.byte_length.0);
        let bytes = buffer.get(start..).and_then(|rest| rest.get(..length)).ok_or_else(|| {
            Error::invalid(format!(
                "bufferViews[{}] needs {length} bytes from byte {start}, but buffers[{}] has only {}",
                index.0, view.buffer.0, buffer.len()
            ))
        })?;
        Ok((bytes, view.byte_stride.0))
    }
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
