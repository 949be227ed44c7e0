//! The files that a model names, and the images and warnings that a reader gathers.

use std::fmt::Display;
use std::hash::BuildHasher;
use std::io;
use std::path::{Path, PathBuf};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::Image;
use crate::files::read_ordinary;

const MAX_WARNINGS: usize = 100;
/// A small model could name one large file any number of times, in ever new spellings. It may have
/// this many bytes read again, and so many more for each byte that is new.
const FREE_REPEATS: usize = 16 << 20;
const REPEATS_PER_BYTE: usize = 8;

/// Reads a file that the model at `model` names, as [`read`](super::read) does.
///
/// Models travel between machines. So if `name` is not found from the model's folder, it is looked
/// for in any letter case, and then by its last part alone, beside the model and in `textures`.
///
/// # Errors
/// If the file is found nowhere, or cannot be read.
pub fn read_side_file(model: impl AsRef<Path>, name: &str) -> io::Result<Vec<u8>> {
    let folder = Path::new(".").join(model.as_ref().parent().unwrap_or(Path::new("")));
    // On Windows, opening a network path would contact whatever host the model names.
    let exact = if name.starts_with("//") {
        Err(io::ErrorKind::NotFound.into())
    } else {
        read_ordinary(&folder.join(name))
    };
    exact.or_else(|cause| {
        let last = name.rsplit('/').next().unwrap_or(name);
        let found = [name, last, &format!("textures/{last}")]
            .into_iter()
            .find_map(|name| find_in_any_case(&folder, name));
        found.map_or(Err(cause), |path| read_ordinary(&path))
    })
}

fn find_in_any_case(folder: &Path, name: &str) -> Option<PathBuf> {
    let mut path = folder.to_owned();
    for part in name.split('/') {
        if !path.join(part).exists() {
            let wanted = part.to_lowercase();
            let names = path
                .read_dir()
                .ok()?
                .flatten()
                .map(|entry| entry.file_name());
            path.push(
                names
                    .filter(|name| name.to_string_lossy().to_lowercase() == wanted)
                    .min()?,
            );
        } else {
            path.push(part);
        }
    }
    path.is_file().then_some(path)
}

pub(super) struct SideFiles<'a> {
    model: &'a Path,
    resolve: &'a mut dyn FnMut(&str) -> io::Result<Vec<u8>>,
    images: Vec<Image>,
    image_by_path: FxHashMap<String, Option<u32>>,
    warnings: Vec<String>,
    /// The hash of each file that was read.
    seen: FxHashSet<u64>,
    /// The length of those files, each counted once.
    pub(super) new_bytes: usize,
    repeated_bytes: usize,
}

impl<'a> SideFiles<'a> {
    pub(super) fn new(
        model: &'a Path,
        resolve: &'a mut dyn FnMut(&str) -> io::Result<Vec<u8>>,
    ) -> Self {
        Self {
            model,
            resolve,
            images: Vec::new(),
            image_by_path: FxHashMap::default(),
            warnings: Vec::new(),
            seen: FxHashSet::default(),
            new_bytes: 0,
            repeated_bytes: 0,
        }
    }

    /// A name for a mesh that has none.
    pub(super) fn model_stem(&self) -> String {
        self.model
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub(super) fn load(&mut self, path: &str) -> io::Result<Vec<u8>> {
        if self.repeated_bytes.saturating_sub(FREE_REPEATS) / REPEATS_PER_BYTE > self.new_bytes {
            return Err(io::Error::other("the model names the same files too often"));
        }
        let bytes = (self.resolve)(&forward_slashes(path))?;
        let count = match self.seen.insert(FxBuildHasher.hash_one(&bytes)) {
            true => &mut self.new_bytes,
            false => &mut self.repeated_bytes,
        };
        *count = count.saturating_add(bytes.len());
        Ok(bytes)
    }

    /// The index of the image in a file, which is read only once. A failure is a warning.
    pub(super) fn image(&mut self, path: &str, name: &str) -> Option<u32> {
        let path = forward_slashes(path);
        if let Some(&known) = self.image_by_path.get(&path) {
            return known;
        }
        let index = match self.load(&path) {
            Ok(bytes) => {
                let stem = Path::new(&path)
                    .file_stem()
                    .unwrap_or_default()
                    .to_string_lossy();
                let mut image = Image::new(if name.is_empty() { &stem } else { name }, bytes);
                if image.extension() == "bin" && path.to_lowercase().ends_with(".tga") {
                    image.media_type = "image/x-tga".to_owned();
                }
                Some(self.add_image(image))
            }
            Err(cause) => {
                self.warn(format_args!("cannot read the texture `{path}`: {cause}"));
                None
            }
        };
        self.image_by_path.insert(path, index);
        index
    }

    pub(super) fn add_image(&mut self, image: Image) -> u32 {
        self.images.push(image);
        self.images.len() as u32 - 1
    }

    /// Repeats are dropped.
    pub(super) fn warn(&mut self, message: impl Display) {
        if self.warnings.len() < MAX_WARNINGS {
            let warning = format!("{}: {message}", self.model.display());
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }

    pub(super) fn finish(self) -> (Vec<Image>, Vec<String>) {
        (self.images, self.warnings)
    }
}

pub(super) fn forward_slashes(path: &str) -> String {
    // Some exporters double each backslash.
    path.replace("\\\\", "/")
        .replace('\\', "/")
        .trim_start_matches("./")
        .to_owned()
}
