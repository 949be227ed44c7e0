//! The side files and warnings that a writer gathers.

use std::fmt::Display;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Scene;

/// A model encoded in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Encoded {
    /// The model file.
    pub bytes: Vec<u8>,
    /// The name and bytes of each file that belongs in the same folder.
    pub side_files: Vec<(String, Vec<u8>)>,
    /// What the format could not hold.
    pub warnings: Vec<String>,
}

pub(super) struct Output<'a> {
    model: &'a Path,
    side_files: Vec<(String, Vec<u8>)>,
    image_files: FxHashMap<u32, String>,
    image_names: UniqueNames,
    warnings: Vec<String>,
}

impl<'a> Output<'a> {
    pub(super) fn new(model: &'a Path) -> Self {
        Self {
            model,
            side_files: Vec::new(),
            image_files: FxHashMap::default(),
            image_names: UniqueNames::default(),
            warnings: Vec::new(),
        }
    }

    pub(super) fn stem(&self) -> String {
        self.model
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub(super) fn add_file(&mut self, name: &str, bytes: Vec<u8>) {
        self.side_files.push((name.to_owned(), bytes));
    }

    /// The file that holds an image. Its name starts with the model's, so models can share a folder.
    pub(super) fn image_file(&mut self, scene: &Scene, index: u32) -> String {
        if let Some(known) = self.image_files.get(&index) {
            return known.clone();
        }
        let image = &scene.images[index as usize];
        let prefix = format!("{}_", portable(&self.stem()));
        let name = portable(
            image
                .name
                .trim_end_matches(&format!(".{}", image.extension())),
        );
        let name: String = name
            .strip_prefix(&prefix)
            .unwrap_or(&name)
            .chars()
            .take(40)
            .collect();
        let name = self
            .image_names
            .claim(if name.is_empty() { "image" } else { &name });
        let file = format!("{prefix}{name}.{}", image.extension());
        self.add_file(&file, image.bytes.to_vec());
        self.image_files.insert(index, file.clone());
        file
    }

    pub(super) fn warn(&mut self, message: impl Display) {
        self.warnings
            .push(format!("{}: {message}", self.model.display()));
    }

    pub(super) fn finish(mut self, bytes: Vec<u8>) -> Encoded {
        self.warnings.dedup();
        Encoded {
            bytes,
            side_files: self.side_files,
            warnings: self.warnings,
        }
    }
}

/// A name that is one word to every OBJ reader, and a plain file name on every system.
pub(super) fn portable(name: &str) -> String {
    name.chars()
        .map(|c| {
            if c.is_alphanumeric() || "-_.".contains(c) {
                c
            } else {
                '_'
            }
        })
        .collect()
}

/// Hands out names that differ even where letter case is ignored.
#[derive(Default)]
pub(super) struct UniqueNames(FxHashSet<String>);

impl UniqueNames {
    pub(super) fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while !self.0.insert(name.to_lowercase()) {
            name = format!("{name}.{}", self.0.len());
        }
        name
    }
}
