//! Keeps decoded heightmaps and weight maps in the cache, under the hashes of their files.
//!
//! Samples are kept in strips, an entry each, so that no second copy of a whole map is ever in memory.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::Pod;
use openacre_files::note_read;
use openacre_mesh_core::{Heightfield, Raster, Samples, heightmap};
use openacre_worldpart::ContentHash;

use crate::cache::{Cache, Cached, Decoder, Encoder};
use crate::fingerprint::Fingerprint;
use crate::source::Reader;

const KIND: &str = "maps";
const STRIP_BYTES: usize = 1 << 20;

/// A heightmap, with what its file said of its unit settled.
pub(super) struct Heights {
    pub(super) field: Arc<Heightfield>,
    /// Whether stored values are taken for metres only because nothing says what they are.
    pub(super) assumes_metres: bool,
    /// Such heights fail the bake, and are not kept.
    pub(super) lacks_scale: bool,
}

/// A grid of samples that can be taken apart and put together again.
pub(super) trait Map: Sized {
    /// Adds all but the samples to `head`, and returns those. `None` if it is not to be kept.
    fn split(&self, head: &mut Encoder) -> Option<&[u8]>;

    fn join(head: &mut Decoder<'_>, strips: &Strips<'_>) -> Option<Self>;
}

/// The entries that hold one map's samples.
pub(super) struct Strips<'a> {
    cache: &'a Cache,
    key: ContentHash,
}

/// A file that decoding opened or looked for, beside one of those that the world names.
struct SideFile {
    beside: u32,
    name: String,
    /// Zero if there was none.
    hash: ContentHash,
}

/// The first entry of a map.
struct Head {
    side_files: Vec<SideFile>,
    bytes: Vec<u8>,
}

/// What `decode` makes of `files`, from the cache if neither they nor their side files have changed.
/// `settings` must tell all else that it depends on.
pub(super) fn decode_cached<T: Map, E>(
    files: &[PathBuf],
    settings: &str,
    reader: &Reader<'_>,
    decode: impl FnOnce(&Reader<'_>) -> Result<T, E>,
) -> Result<T, E> {
    let cache = &reader.cache;
    let is_raw = |path: &PathBuf| heightmap::Format::of(path) == Some(heightmap::Format::Raw);
    let is_worthwhile = cache.is_on() && !files.iter().all(is_raw);
    let Some(key) = (is_worthwhile.then(|| key_of(files, settings, reader))).flatten() else {
        return decode(reader);
    };
    if let Some(found) = load(files, key, reader) {
        return Ok(found);
    }

    let seen = Arc::new(Mutex::new(Vec::new()));
    let (log, named) = (Arc::clone(&seen), files.to_vec());
    let map = decode(&reader.also_telling(move |path| {
        if !named.iter().any(|it| it == path) {
            let side_file = SideFile::of(path, &named);
            (log.lock().unwrap_or_else(PoisonError::into_inner)).push(side_file);
        }
    }))?;
    let seen = std::mem::take(&mut *seen.lock().unwrap_or_else(PoisonError::into_inner));
    // A file that was saved meanwhile may not be the one that was decoded.
    if let Some(side_files) = seen.into_iter().collect::<Option<Vec<_>>>()
        && are_unchanged(&side_files, files, reader)
        && key_of(files, settings, reader) == Some(key)
    {
        store(&map, side_files, key, cache);
    }
    Ok(map)
}

fn load<T: Map>(files: &[PathBuf], key: ContentHash, reader: &Reader<'_>) -> Option<T> {
    let head: Head = reader.cache.load(KIND, key)?;
    are_unchanged(&head.side_files, files, reader).then_some(())?;
    let strips = Strips::new(&reader.cache, key, &head.side_files);
    T::join(&mut Decoder::new(&head.bytes), &strips)
}

fn store(map: &impl Map, side_files: Vec<SideFile>, key: ContentHash, cache: &Cache) {
    let mut head = Encoder::default();
    if let Some(samples) = map
        .split(&mut head)
        .filter(|it| cache.has_room_for(it.len()))
    {
        let strips = Strips::new(cache, key, &side_files);
        for (index, strip) in samples.chunks(STRIP_BYTES).enumerate() {
            cache.put(KIND, strips.key_of(index), strip);
        }
        let bytes = head.into_bytes();
        cache.store(KIND, key, &Head { side_files, bytes });
    }
}

/// A file's name counts too: it gives the format, the side files' names, and an SRTM tile's latitude.
fn key_of(files: &[PathBuf], settings: &str, reader: &Reader<'_>) -> Option<ContentHash> {
    let mut print = Fingerprint::new();
    print.text(settings);
    for path in files {
        reader.listing(|| note_read(path));
        print.list(path.file_name()?.as_encoded_bytes());
        print.value(ContentHash::of_file(path).ok()?);
    }
    Some(print.finish())
}

fn are_unchanged(side_files: &[SideFile], files: &[PathBuf], reader: &Reader<'_>) -> bool {
    side_files.iter().all(|side| {
        files.get(side.beside as usize).is_some_and(|named| {
            let path = named.with_file_name(&side.name);
            reader.listing(|| note_read(&path));
            hash_or_zero(&path) == Some(side.hash)
        })
    })
}

/// `None` for a file that is there, and cannot be read. Sizes and times are not trusted: a tool may
/// keep both.
fn hash_or_zero(path: &Path) -> Option<ContentHash> {
    match ContentHash::of_file(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Some(ContentHash::default()),
        hash => hash.ok(),
    }
}

impl SideFile {
    /// `None` unless it belongs to just one of `named`, and so can be found again in a copy of the project.
    fn of(path: &Path, named: &[PathBuf]) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let belongs = |file: &PathBuf| {
            let stem = file.file_stem().and_then(|it| it.to_str());
            let ending = stem.and_then(|stem| name.strip_prefix(stem));
            file.parent() == path.parent() && ending.is_some_and(|it| it.starts_with('.'))
        };
        let mut owners = (0..).zip(named).filter(|(_, file)| belongs(file));
        let (beside, _) = owners.next().filter(|_| owners.next().is_none())?;
        Some(Self {
            beside,
            name: name.to_owned(),
            hash: hash_or_zero(path)?,
        })
    }
}

impl Cached for Head {
    fn encode(&self, out: &mut Encoder) {
        out.list(&self.bytes).each(&self.side_files, |it, out| {
            out.value(it.beside).text(&it.name).value(it.hash);
        });
    }

    fn decode(from: &mut Decoder<'_>) -> Option<Self> {
        let bytes = from.list()?;
        let side_files = from.each(|from| {
            Some(SideFile {
                beside: from.value()?,
                name: from.text()?,
                hash: from.value()?,
            })
        })?;
        Some(Self { side_files, bytes })
    }
}

impl<'a> Strips<'a> {
    fn new(cache: &'a Cache, key: ContentHash, side_files: &[SideFile]) -> Self {
        let hashes: Vec<_> = side_files.iter().map(|it| it.hash).collect();
        let key = Fingerprint::new().value(key).list(&hashes).finish();
        Self { cache, key }
    }

    fn key_of(&self, index: usize) -> ContentHash {
        let mut print = Fingerprint::new();
        print.value(self.key).value(index as u64).finish()
    }

    fn read<T: Pod>(&self, [columns, rows]: [usize; 2]) -> Option<Vec<T>> {
        let count = columns.checked_mul(rows)?;
        (self.cache.has_room_for(count.checked_mul(size_of::<T>())?)).then_some(())?;
        let mut samples = bytemuck::try_zeroed_vec(count).ok()?;
        let strips = bytemuck::cast_slice_mut::<T, u8>(&mut samples).chunks_mut(STRIP_BYTES);
        for (index, strip) in strips.enumerate() {
            let found = self.cache.get(KIND, self.key_of(index));
            strip.copy_from_slice(&found.filter(|it| it.len() == strip.len())?);
        }
        Some(samples)
    }
}

impl Map for Arc<Raster> {
    fn split(&self, head: &mut Encoder) -> Option<&[u8]> {
        let is_wide = self.as_bytes().len() > self.columns() * self.rows();
        head.value([self.columns(), self.rows()].map(|it| it as u64));
        head.value(u8::from(is_wide));
        Some(self.as_bytes())
    }

    fn join(head: &mut Decoder<'_>, strips: &Strips<'_>) -> Option<Self> {
        let size @ [columns, rows] = head.value::<[u64; 2]>()?.map(|it| it as usize);
        let raster = match head.value::<u8>()? {
            0 => Raster::from_u8(columns, rows, strips.read(size)?),
            _ => Raster::from_u16(columns, rows, strips.read(size)?),
        };
        raster.ok().map(Arc::new)
    }
}

impl Map for Heights {
    fn split(&self, head: &mut Encoder) -> Option<&[u8]> {
        let field = &self.field;
        let kind: u8 = match field.samples() {
            _ if self.lacks_scale => return None,
            Samples::U16(_) => 0,
            Samples::I16(_) => 1,
            Samples::F32(_) => 2,
            _ => return None,
        };
        let holes = field.has_holes().then(|| hole_runs(field));
        head.value([field.columns(), field.rows()].map(|it| it as u64))
            .value([kind, u8::from(self.assumes_metres)])
            .list(field.spacing.as_slice())
            .list(field.height_scale.as_slice())
            .value(field.height_offset)
            .list(&holes.unwrap_or_default());
        Some(field.samples().as_bytes())
    }

    fn join(head: &mut Decoder<'_>, strips: &Strips<'_>) -> Option<Self> {
        let size @ [columns, rows] = head.value::<[u64; 2]>()?.map(|it| it as usize);
        let [kind, assumes_metres] = head.value::<[u8; 2]>()?;
        let samples = match kind {
            0 => Samples::U16(strips.read(size)?),
            1 => Samples::I16(strips.read(size)?),
            _ => Samples::F32(strips.read(size)?),
        };
        let mut field = Heightfield::new(columns, rows, samples).ok()?;
        field.spacing = head.list()?.pop();
        field.height_scale = head.list()?.pop();
        field.height_offset = head.value()?;
        for run in head.list::<[u32; 3]>()? {
            let [row, start, end] = run.map(|it| it as usize);
            (row < rows && end <= columns).then_some(())?;
            (start..end).for_each(|column| field.punch_hole(column, row));
        }
        Some(Self {
            field: Arc::new(field),
            assumes_metres: assumes_metres != 0,
            lacks_scale: false,
        })
    }
}

/// Each stretch of holes as its row, its first column, and the column after its last.
fn hole_runs(field: &Heightfield) -> Vec<[u32; 3]> {
    let mut runs = Vec::<[u32; 3]>::new();
    for row in 0..field.rows() {
        for column in (0..field.columns()).filter(|&it| field.is_hole(it, row)) {
            let [row, column] = [row, column].map(|it| it as u32);
            match runs.last_mut() {
                Some([own, _, end]) if (*own, *end) == (row, column) => *end += 1,
                _ => runs.push([row, column, column + 1]),
            }
        }
    }
    runs
}
