//! Reads a model file, and keeps the scene in the cache if it is slow to parse.
//!
//! A scene follows from its file's bytes and from the answer that the reader gets for each side file. Those
//! are all read again in every bake, so one that has changed, appeared or gone is always noticed.

use std::io;
use std::path::Path;

use openacre_files::read_ordinary;
use openacre_mesh_core::{Error, Scene, formats};
use openacre_worldpart::ContentHash;

use super::scene_encoding::is_kept_whole;
use crate::cache::{Cache, Cached, Decoder, Encoder};
use crate::fingerprint::Fingerprint;

const KIND: &str = "models";
/// A shorter file is parsed about as soon as it is read from the cache.
const SHORTEST_CACHED_FILE: u64 = 16 << 10;
/// Without these extensions a glTF file's arrays are only copied, which the cache would not speed up.
const GLTF_COMPRESSIONS: [&str; 2] = ["_draco_mesh_compression", "_meshopt_compression"];

struct Parsed {
    /// Each name that the reader asked for, with the hash of the answer.
    side_files: Vec<(String, ContentHash)>,
    scene: Scene,
}

/// As [`formats::read_with`].
pub(super) fn read(
    path: &Path,
    settings: &formats::Settings,
    cache: &Cache,
) -> Result<Scene, Error> {
    let is_long = || (path.metadata()).is_ok_and(|it| it.len() >= SHORTEST_CACHED_FILE);
    let bytes = (cache.is_on() && is_long()).then(|| read_ordinary(path));
    let Some(Ok(bytes)) = bytes else {
        return formats::read_with(path, settings);
    };
    let side_file = formats::side_file_reader(path, settings);
    if is_plain_gltf(path, &bytes) {
        return formats::read_bytes(path, &bytes, side_file);
    }
    // Its warnings hold the path, and its meshes may be named after it.
    let mut print = Fingerprint::new();
    print.list(path.as_os_str().as_encoded_bytes());
    let key = print.value(ContentHash::of(&bytes)).finish();
    let is_current = |(name, hash): &(String, _)| hash_of(&side_file(name)) == *hash;
    if let Some(known) = cache.load::<Parsed>(KIND, key)
        && known.side_files.iter().all(is_current)
    {
        return Ok(known.scene);
    }

    let mut side_files = Vec::new();
    let scene = formats::read_bytes(path, &bytes, |name| {
        let answer = side_file(name);
        side_files.push((name.to_owned(), hash_of(&answer)));
        answer
    })?;
    let parsed = Parsed { side_files, scene };
    if is_kept_whole(&parsed.scene) {
        cache.store(KIND, key, &parsed);
    }
    Ok(parsed.scene)
}

fn is_plain_gltf(path: &Path, bytes: &[u8]) -> bool {
    let extension = path.extension().unwrap_or_default();
    let is_gltf = (["gltf", "glb"].iter()).any(|it| extension.eq_ignore_ascii_case(it));
    let holds = |word: &&str| memchr::memmem::find(bytes, word.as_bytes()).is_some();
    is_gltf && !GLTF_COMPRESSIONS.iter().any(holds)
}

fn hash_of(answer: &io::Result<Vec<u8>>) -> ContentHash {
    match answer {
        Ok(bytes) => ContentHash::of(bytes),
        // A warning quotes the cause.
        Err(cause) => Fingerprint::new().text(&format!("{cause:?}")).finish(),
    }
}

impl Cached for Parsed {
    fn encode(&self, out: &mut Encoder) {
        out.each(&self.side_files, |(name, hash), out| {
            out.text(name).value(*hash);
        });
        self.scene.encode(out);
    }

    fn decode(from: &mut Decoder<'_>) -> Option<Self> {
        Some(Self {
            side_files: from.each(|from| Some((from.text()?, from.value()?)))?,
            scene: Scene::decode(from)?,
        })
    }
}
