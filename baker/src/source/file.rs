//! Reads a world file, and traces a key back to its line.

use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use openacre_files::{decode_text, note_read, portable_path};
use toml::de::{DeTable, DeValue};

use super::{WorldSource, rules};
use crate::error::{Error, Fault, Place};

/// The largest world file. Parsing takes many times its size in memory; a CSV table does not.
const MAX_WORLD_FILE_BYTES: u64 = 64 << 20;

/// A world file's text, kept so that a later error can give a line.
#[derive(Clone)]
pub(super) struct Text {
    path: PathBuf,
    text: Arc<str>,
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}

impl WorldSource {
    /// Reads and checks a world file. The files that it names are read by the bake.
    ///
    /// # Errors
    /// If it cannot be read or is past 64 MiB, and as [`Self::parse`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let text = read_text(path, MAX_WORLD_FILE_BYTES)
            .map_err(|cause| Error::input(Place::file(path), cause))?;
        Self::parse(&text, path)
    }

    /// Parses and checks a world file's text. Errors call it `path`, and its paths start from there.
    ///
    /// # Errors
    /// If it is not TOML, or a key is unknown, missing or out of range. The error has its line.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self, Error> {
        let text = Text {
            path: path.as_ref().to_owned(),
            text: text.trim_start_matches('\u{feff}').into(),
        };
        let document = DeTable::parse(&text.text).map_err(|error| text.syntax_error(&error))?;
        // First, since a later version's keys would only be called unknown.
        text.check_version(document.get_ref())?;
        let mut source: Self = serde_path_to_error::deserialize(toml::Deserializer::from(document))
            .map_err(|error| text.value_error(error.path().to_string(), error.inner()))?;
        source.folder = text.path.parent().unwrap_or(Path::new("")).to_owned();
        let beside = (text.path.file_name()).map(|name| Path::new(name).with_extension("edits"));
        source.text = Some(text);
        let named = (source.edits.as_ref()).map(|path| portable_path(&path.to_string_lossy()));
        let named = (named.transpose()).map_err(|it| source.explain(Fault::new("edits", it)))?;
        source.edits = named.or(beside);
        let folders = source.asset_folders.iter();
        let folders: Result<_, _> = folders
            .map(|it| portable_path(&it.to_string_lossy()))
            .collect();
        source.asset_folders =
            folders.map_err(|it| source.explain(Fault::new("asset_folders", it)))?;
        rules::check(&source).map_err(|fault| source.explain(fault))?;
        Ok(source)
    }

    /// The JSON Schema of a world file, for editors.
    pub fn json_schema() -> String {
        let mut schema = schemars::schema_for!(Self).to_value();
        fit_to_toml(&mut schema);
        schema.sort_all_objects();
        format!("{schema:#}\n")
    }

    /// The world file, if it was read from one.
    pub(crate) fn path(&self) -> Option<&Path> {
        self.text.as_ref().map(|text| &*text.path)
    }

    /// Where a key is, as closely as is known.
    pub(crate) fn place_of(&self, key: String) -> Place {
        let text = self.text.as_ref();
        Place {
            file: text.map(|text| text.path.clone()),
            line: text.and_then(|text| Some(text.line_at(text.find(&key)?.start))),
            key,
        }
    }

    pub(crate) fn explain(&self, fault: Fault) -> Error {
        Error::input(self.place_of(fault.key), fault.message)
    }
}

impl Text {
    fn line_at(&self, offset: usize) -> u64 {
        let before = self.text.bytes().take(offset);
        before.filter(|&byte| byte == b'\n').count() as u64 + 1
    }

    fn check_version(&self, document: &DeTable<'_>) -> Result<(), Error> {
        let Some(span) = document.get("version").map(toml::Spanned::span) else {
            return Ok(());
        };
        let place = Place {
            file: Some(self.path.clone()),
            line: Some(self.line_at(span.start)),
            key: "version".into(),
        };
        match &self.text[span] {
            "1" => Ok(()),
            other => Err(Error::input(
                place,
                format!("version {other:.20} is not supported (this build reads 1)"),
            )),
        }
    }

    fn place(&self, key: String, error: &toml::de::Error) -> Place {
        let line = error.span().map(|span| self.line_at(span.start));
        Place {
            file: Some(self.path.clone()),
            line,
            key,
        }
    }

    /// The start of the line that an error is on.
    fn quote(&self, place: &Place) -> String {
        let line = place
            .line
            .and_then(|line| self.text.lines().nth(line as usize - 1));
        let letters = line.unwrap_or("").trim().chars();
        letters
            .filter(|letter| !letter.is_control())
            .take(100)
            .collect()
    }

    fn syntax_error(&self, error: &toml::de::Error) -> Error {
        let place = self.place(String::new(), error);
        let line = self.quote(&place);
        let hint = if self.text.contains('\0') {
            "; UTF-16 needs a byte order mark, so save the file as UTF-8"
        } else if line.contains('\\') {
            "; write a path with `/`, or put it in single quotes"
        } else {
            ""
        };
        Error::input(place, format!("{}, in `{line}`{hint}", error.message()))
    }

    fn value_error(&self, key: String, error: &toml::de::Error) -> Error {
        let mut place = self.place(key.trim_start_matches('.').to_owned(), error);
        // In a table that also takes another crate's settings, the parser blames the whole table.
        let unknown = error
            .message()
            .strip_prefix("unknown field `")
            .and_then(|it| it.strip_suffix('`'));
        if let Some(span) = unknown.and_then(|name| self.find(&format!("{}.{name}", place.key))) {
            place.line = Some(self.line_at(span.start));
        }
        let message = (error.message().replace("unknown field", "unknown key"))
            .replace("missing field", "missing key")
            .replace("unknown variant", "unknown choice")
            .replace("expected f64", "expected a number")
            .replace("expected f32", "expected a number")
            .replace(
                "map, expected a sequence",
                "one table, expected a list such as `[[name]]`",
            );
        let line = self.quote(&place);
        Error::input(place, format!("{message}, in `{line}`"))
    }

    /// The span of a key such as `prop[2].mesh`, or else of the nearest table round it.
    fn find(&self, key: &str) -> Option<Range<usize>> {
        let root = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let (mut value, mut span) = (&root, None);
        for step in key.split(['.', '[']) {
            let inner = match step.strip_suffix(']') {
                Some(index) => index.parse().ok().and_then(|index: usize| value.get(index)),
                None => value.get(step),
            };
            let Some(inner) = inner else { break };
            (value, span) = (inner.get_ref(), Some(inner.span()));
        }
        span
    }
}

/// TOML has no null, and a description is one paragraph however its comment was wrapped.
fn fit_to_toml(schema: &mut serde_json::Value) {
    use serde_json::Value;
    match schema {
        Value::Array(items) => {
            items.retain(|item| item != "null" && item["type"] != "null");
            items.iter_mut().for_each(fit_to_toml);
        }
        Value::Object(keys) => {
            keys.retain(|_, value| !value.is_null());
            if let Some(Value::String(description)) = keys.get_mut("description") {
                *description = description.replace('\n', " ");
            }
            keys.values_mut().for_each(fit_to_toml);
        }
        _ => {}
    }
}

/// A text file in any common encoding. The error is a cause that does not name the file.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String, String> {
    Ok(decode_text(&read_bytes(path, limit)?).into_owned())
}

pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let unreadable = |cause| format!("cannot read it: {cause}");
    let too_large = || format!("it is larger than the limit of {} MiB", limit >> 20);
    note_read(path);
    let file = std::fs::File::open(path).map_err(unreadable)?;
    let length = file.metadata().map_err(unreadable)?.len();
    if length > limit {
        return Err(too_large());
    }
    // A pipe has no length, so the read is bounded too.
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(limit + 1)
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    if bytes.len() as u64 > limit {
        Err(too_large())
    } else {
        Ok(bytes)
    }
}
