//! The files that a model names, and the images and warnings that a reader gathers.

use std::fmt::Display;
use std::hash::BuildHasher;
use std::io;
use std::path::Path;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::pixels::{Pixels, TexelBudget};
use crate::{Image, Material, Scene};

const MAX_WARNINGS: usize = 100;
/// A small model could name one large file any number of times, in ever new spellings. It may have
/// this many bytes read again, and so many more for each byte that is new.
const FREE_REPEATS: usize = 16 << 20;
const REPEATS_PER_BYTE: usize = 8;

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
    texels: TexelBudget,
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
            texels: TexelBudget::default(),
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
        let count = if self.seen.insert(FxBuildHasher.hash_one(&bytes)) {
            &mut self.new_bytes
        } else {
            &mut self.repeated_bytes
        };
        *count = count.saturating_add(bytes.len());
        Ok(bytes)
    }

    pub(super) fn load_either(&mut self, path: &str, other: &str) -> io::Result<Vec<u8>> {
        match self.load(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && other != path => {
                self.load(other).map_err(|_| cause)
            }
            loaded => loaded,
        }
    }

    /// The index of the image in a file, which is read only once. A failure is a warning.
    pub(super) fn image(&mut self, path: &str, name: &str) -> Option<u32> {
        self.image_at_either(path, path, name)
    }

    /// As [`Self::image`], for a file whose name may be spelled in a second way.
    pub(super) fn image_at_either(&mut self, path: &str, other: &str, name: &str) -> Option<u32> {
        let path = forward_slashes(path);
        if let Some(&known) = self.image_by_path.get(&path) {
            return known;
        }
        let stem = Path::new(&path).file_stem().unwrap_or_default();
        let stem = stem.to_string_lossy();
        let name = if name.is_empty() { &stem } else { name };
        let added = (self.load_either(&path, other))
            .and_then(|bytes| self.add_image(Image::new(name, bytes)));
        let index = added
            .map_err(|cause| self.warn(format_args!("cannot read the texture `{path}`: {cause}")))
            .ok();
        self.image_by_path.insert(path, index);
        index
    }

    /// Adds an image from within the model, for [`Self::image`] to find by the returned path.
    #[cfg(feature = "fbx")]
    pub(super) fn embed(&mut self, image: Image) -> String {
        // No file's name holds a zero.
        let (path, name) = (
            format!("\0{}", self.image_by_path.len()),
            image.name.clone(),
        );
        let warn = |cause| format!("cannot read the embedded texture `{name}`: {cause}");
        let index = self
            .add_image(image)
            .map_err(|cause| self.warn(warn(cause)))
            .ok();
        self.image_by_path.insert(path.clone(), index);
        path
    }

    /// Refuses what is no image, since its bytes would be passed on as they are.
    pub(super) fn add_image(&mut self, image: Image) -> io::Result<u32> {
        if image.bytes.starts_with(super::LFS_POINTER) {
            return Err(io::Error::other(
                "it is a Git LFS pointer; run `git lfs pull`",
            ));
        }
        if image.extension() == "bin" {
            return Err(io::Error::other("it is not an image in a known format"));
        }
        self.texels.earn(&image);
        self.images.push(image);
        Ok(self.images.len() as u32 - 1)
    }

    /// Decodes images that were added. `None` gives white.
    pub(super) fn decode<const N: usize>(
        &mut self,
        images: [Option<u32>; N],
    ) -> Result<[Pixels; N], String> {
        self.texels.decode(&self.images, images)
    }

    /// Adds an image that was made from `source`, and is named after it and its `role`.
    pub(super) fn add_derived(&mut self, pixels: &Pixels, source: u32, role: &str) -> u32 {
        let name = format!("{}_{role}", self.images[source as usize].name);
        self.images.push(pixels.to_png(name));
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

    /// Gives the scene its warnings, and the images that its materials use.
    pub(super) fn finish(self, scene: &mut Scene) {
        let mut places = vec![None; self.images.len()];
        for texture in scene.materials.iter().flat_map(Material::all_textures) {
            places[texture.image as usize] = Some(0);
        }
        for (image, place) in self.images.into_iter().zip(&mut places) {
            if let Some(place) = place {
                *place = scene.images.len() as u32;
                scene.images.push(image);
            }
        }
        for material in &mut scene.materials {
            material.renumber_images(|old| places[old as usize].unwrap_or_default());
        }
        scene.warnings = self.warnings;
    }
}

pub(super) fn forward_slashes(path: &str) -> String {
    // Some exporters double each backslash.
    path.replace("\\\\", "/")
        .replace('\\', "/")
        .trim_start_matches("./")
        .to_owned()
}
