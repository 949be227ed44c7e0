//! The one file that a bake replaces: a line with the version and a checksum, then JSON.

use std::io;

use serde::{Deserialize, Serialize};

use crate::{
    Bounds, ContentHash, FormatError, Grid, Layer, Storage, WorldError, file_names,
    storage::describe,
};

const MAGIC: &str = "openacre-world";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) grids: Vec<Grid>,
    pub(crate) layers: Vec<Layer>,
    pub(crate) trees: Vec<Tree>,
    pub(crate) entities: Option<ContentHash>,
    pub(crate) cells: u64,
    pub(crate) bytes: u64,
}

/// The cells of one grid at one HLOD level.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Tree {
    pub(crate) grid: String,
    pub(crate) level: u16,
    pub(crate) root: ContentHash,
    pub(crate) bounds: Bounds,
}

impl Manifest {
    /// Also returns the checksum, which names this revision of the whole world.
    pub(crate) fn read(
        storage: &dyn Storage,
        name: &str,
    ) -> Result<(Self, ContentHash), WorldError> {
        let file = || describe(storage, name);
        let mut bytes = Vec::new();
        let read = storage.length(name).and_then(|length| {
            bytes.resize(length.min(MAX_BYTES) as usize, 0);
            storage.read_at(name, 0, &mut bytes)
        });
        read.map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => {
                WorldError::NotAWorld { file: file() }
            }
            _ => WorldError::io(file(), cause),
        })?;
        Self::decode(&bytes).map_err(|cause| WorldError::Damaged {
            file: file(),
            offset: 0,
            cause,
        })
    }

    /// The checksum on the first line, unchecked.
    pub(crate) fn peek_hash(storage: &dyn Storage) -> Option<ContentHash> {
        let mut start = [0; 64];
        storage.read_at(file_names::MANIFEST, 0, &mut start).ok()?;
        let mut words = start.split(u8::is_ascii_whitespace);
        str::from_utf8(words.nth(2)?).ok()?.parse().ok()
    }

    fn decode(bytes: &[u8]) -> Result<(Self, ContentHash), FormatError> {
        let foreign = || FormatError::malformed("this is not an Openacre manifest");
        // No line break is checksummed, so version control may turn them into CRLF or add one.
        let mut lines = str::from_utf8(bytes).map_err(|_| foreign())?.lines();
        let words: Vec<_> = lines.next().unwrap_or("").split(' ').collect();
        let [MAGIC, version, hash, ..] = words[..] else {
            return Err(foreign());
        };
        FormatError::check_version(version.parse().map_err(|_| foreign())?, VERSION)?;
        let (body, hash) = (lines.next().unwrap_or(""), hash.parse::<ContentHash>());
        let hash = hash.map_err(|cause| FormatError::malformed(cause.to_string()))?;
        if ContentHash::of(body.as_bytes()) != hash {
            return Err(FormatError::Checksum);
        }
        let malformed = |cause: &dyn ToString| FormatError::malformed(cause.to_string());
        let manifest: Self = serde_json::from_str(body).map_err(|cause| malformed(&cause))?;
        Grid::validate_all(&manifest.grids).map_err(|cause| malformed(&cause))?;
        Layer::validate_all(&manifest.layers).map_err(|cause| malformed(&cause))?;
        Ok((manifest, hash))
    }

    #[cfg(any(feature = "write", feature = "stream"))]
    pub(crate) fn encode(&self) -> (Vec<u8>, ContentHash) {
        let body = serde_json::to_string(self).expect("a manifest is plain data");
        let hash = ContentHash::of(body.as_bytes());
        (
            format!("{MAGIC} {VERSION} {hash}\n{body}\n").into_bytes(),
            hash,
        )
    }
}
