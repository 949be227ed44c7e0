//! The side files and warnings that a writer gathers.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::destination::{Claim, Destination, checksum};
use super::text::one_line;
use crate::{Image, Scene};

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
    /// `None` for a model that stays in memory.
    destination: Option<Destination<'a>>,
    side_files: Vec<(String, Vec<u8>)>,
    /// Of each side file that is the model's own, by name.
    checksums: BTreeMap<String, String>,
    image_files: FxHashMap<u32, String>,
    image_names: UniqueNames,
    /// In lower case.
    file_names: FxHashSet<String>,
    warnings: Vec<String>,
}

impl<'a> Output<'a> {
    pub(super) fn new(model: &'a Path, destination: Option<Destination<'a>>) -> Self {
        Self {
            model,
            destination,
            side_files: Vec::new(),
            checksums: BTreeMap::new(),
            image_files: FxHashMap::default(),
            image_names: UniqueNames::default(),
            file_names: FxHashSet::default(),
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

    /// Returns the file's name, which has a number if somebody else's file has the plain one.
    pub(super) fn add_file(&mut self, stem: &str, extension: &str, bytes: Vec<u8>) -> String {
        let mut number = 0;
        let (name, claim) = loop {
            let name = match number {
                0 => format!("{stem}.{extension}"),
                _ => format!("{stem}.{number}.{extension}"),
            };
            let claim = match &self.destination {
                _ if self.file_names.contains(&name.to_lowercase()) => Claim::Taken,
                Some(destination) => destination.claim(&name, &bytes),
                None => Claim::Write,
            };
            if claim != Claim::Taken {
                break (name, claim);
            }
            number += 1;
        };
        self.file_names.insert(name.to_lowercase());
        if claim != Claim::Share {
            self.checksums.insert(name.clone(), checksum(&name, &bytes));
        }
        if claim == Claim::Write {
            self.side_files.push((name.clone(), bytes));
        }
        name
    }

    /// Adds a file whose name follows from its bytes, unless it has been added.
    pub(super) fn add_pooled_file(&mut self, name: String, bytes: Vec<u8>) {
        if self.file_names.insert(name.to_lowercase()) {
            self.side_files.push((name, bytes));
        }
    }

    /// The model must hold these, for the next write to know its own files by.
    pub(super) fn checksums(&self) -> &BTreeMap<String, String> {
        &self.checksums
    }

    /// The comments that open a text format: the credit, and the checksums of the files so far.
    pub(super) fn comments(&self, scene: &Scene, keyword: &str) -> String {
        let credit = scene.metadata.copyright.iter();
        let credit = credit.map(|it| format!("{keyword} Copyright: {}\n", one_line(it)));
        let checksums = self.checksums.iter();
        let checksums = checksums.map(|(name, sum)| format!("{keyword} Checksum {sum} {name}\n"));
        credit.chain(checksums).collect()
    }

    /// The file that holds an image. Its name starts with the model's, so models can share a folder.
    pub(super) fn image_file(&mut self, image: &Image, index: u32) -> String {
        if let Some(known) = self.image_files.get(&index) {
            return known.clone();
        }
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
        let stem = format!("{prefix}{name}");
        let file = self.add_file(&stem, image.extension(), image.bytes.to_vec());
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
