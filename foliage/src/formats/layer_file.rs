//! A layer as CSV: a title with the version, then one line for each id, in order. Ids are hashes,
//! so two people's changes fall on distant lines and merge.

use std::path::Path;

use openacre_files::decode_text;
use openacre_files::table::{Row, Table, TableError};

use super::attributes::{Attribute, TYPE_NAMES};
use super::column::Column;
use super::csv::{HEADER, push_row, unguarded};
use crate::{Anchor, Entry, Error, Id, Instance, Layer, LayerKind};

const TITLE: &str = "openacre foliage layer";
const VERSION: &str = "1";
const KINDS: [(LayerKind, &str); 3] = [
    (LayerKind::Procedural, "procedural"),
    (LayerKind::Imported, "imported"),
    (LayerKind::Hand, "hand"),
];
const ANCHORS: [(Anchor, &str); 3] = [
    (Anchor::Ground, "ground"),
    (Anchor::Fixed, "fixed"),
    (Anchor::Deleted, "deleted"),
];

fn name_of<T: PartialEq>(names: &[(T, &'static str)], value: &T) -> &'static str {
    names.iter().find(|it| it.0 == *value).map_or("", |it| it.1)
}

fn named<T: Copy>(names: &[(T, &str)], name: &str) -> Option<T> {
    names
        .iter()
        .find(|it| it.1.eq_ignore_ascii_case(name))
        .map(|it| it.0)
}

/// The title's line, and its words after [`TITLE`].
fn title_of(text: &str) -> Option<(u64, Vec<String>)> {
    (1..)
        .zip(text.split(['\n', '\r']).take(200))
        .find_map(|(line, row)| {
            let row = row.chars().take(400).collect::<String>().to_lowercase();
            let words = row
                .split_once(TITLE)?
                .1
                .split(|letter: char| !letter.is_alphanumeric());
            Some((
                line,
                words
                    .filter(|word| !word.is_empty())
                    .map(str::to_owned)
                    .collect(),
            ))
        })
}

pub(super) fn is_layer(text: &str) -> bool {
    title_of(text).is_some()
}

/// A layer as the text of its file.
pub fn layer_to_text(layer: &Layer) -> String {
    let mut text = format!(
        "# {TITLE} {VERSION} {}\n{HEADER},state\n",
        name_of(&KINDS, &layer.kind)
    );
    for (&id, it) in &layer.entries {
        push_row(
            &mut text,
            id,
            &it.species,
            it.position,
            it.rotation,
            it.scale,
        );
        text.extend([",", name_of(&ANCHORS, &it.anchor), "\n"]);
    }
    text
}

/// Reads the text of a layer file, also after a spreadsheet has saved it. Rows may be in any order.
///
/// # Errors
/// If the text is not a layer file of a known version, or a row is malformed.
pub fn layer_from_text(text: &str) -> Result<Layer, Error> {
    let no_title = || {
        Error::new(
            "",
            format!(
                "this is not a layer file: it does not start with `# {TITLE} {VERSION} hand`, or the like"
            ),
        )
    };
    let (line, words) = title_of(text).ok_or_else(no_title)?;
    let kind = match &words[..] {
        [version, kind, ..] if version == VERSION => named(&KINDS, kind)
            .ok_or_else(|| format!("{kind:?} is not procedural, imported or hand")),
        _ => Err(format!(
            "the layer has version {:?}, but this release reads version {VERSION}",
            words.join(" ")
        )),
    };
    let mut layer = Layer::new(kind.map_err(|message| TableError::new(line, "", message))?);
    if let Some((line, _)) = (1..)
        .zip(text.lines())
        .find(|(_, row)| row.starts_with("<<<<<<<"))
    {
        return Err(TableError::new(
            line,
            "",
            "a merge conflict is not resolved; keep one line for each id",
        )
        .into());
    }
    let table = Table::<Column>::open(text, None)?;
    let species = Column::Type(
        TYPE_NAMES
            .iter()
            .position(|&name| name == "type")
            .unwrap_or(0),
    );
    let parts = [
        (Attribute::Position, 3),
        (Attribute::Orient, 4),
        (Attribute::Scale, 3),
    ];
    let parts = parts
        .into_iter()
        .flat_map(|(attribute, count)| (0..count).map(move |axis| Column::Part(attribute, axis)));
    let needed = [Column::Id, species]
        .into_iter()
        .chain(parts)
        .chain([Column::State]);
    if let Some((_, title)) = needed
        .zip(HEADER.split(',').chain(["state"]))
        .find(|(column, _)| !table.has(*column))
    {
        return Err(
            TableError::new(table.line(), "", format!("the column {title} is missing")).into(),
        );
    }
    table.each_row(|row| {
        let id = row
            .text(Column::Id)
            .and_then(Id::parse)
            .ok_or_else(|| row.error(Column::Id, "is not `i` and 16 hexadecimal digits"))?;
        let anchor = row
            .text(Column::State)
            .and_then(|state| named(&ANCHORS, state));
        let anchor =
            anchor.ok_or_else(|| row.error(Column::State, "is not ground, fixed or deleted"))?;
        let plant = Instance {
            rotation: numbers(row, Attribute::Orient)?.map(|part| part as f32),
            scale: numbers(row, Attribute::Scale)?.map(|part| part as f32),
            ..Instance::new(id, 0, numbers(row, Attribute::Position)?)
        };
        crate::layers::check_pose(&plant)
            .map_err(|error| TableError::new(row.line(), error.key, error.message))?;
        let name = row
            .text(species)
            .ok_or_else(|| row.error(species, "is empty, but a type is needed"))?;
        let entry = Entry::new(unguarded(name), anchor, &plant);
        match layer.entries.insert(id, entry) {
            Some(earlier) if earlier != layer.entries[&id] => Err(row.error(
                Column::Id,
                "is also on an earlier line that differs; keep one",
            )),
            _ => Ok(()),
        }
    })?;
    Ok(layer)
}

fn numbers<const N: usize>(
    row: &Row<'_, Column>,
    attribute: Attribute,
) -> Result<[f64; N], TableError> {
    let mut numbers = [0.0; N];
    for (axis, number) in (0..).zip(&mut numbers) {
        *number = row.required(Column::Part(attribute, axis))?;
    }
    Ok(numbers)
}

/// Reads a layer file.
///
/// # Errors
/// If the file cannot be read, or [`layer_from_text`] refuses it.
pub fn read_layer(path: impl AsRef<Path>) -> Result<Layer, Error> {
    let path = path.as_ref();
    layer_from_text(&decode_text(&super::read_file(path)?)).map_err(|error| error.in_file(path))
}

/// Writes a layer file, whole or not at all.
///
/// # Errors
/// If the file cannot be written.
pub fn write_layer(layer: &Layer, path: impl AsRef<Path>) -> Result<(), Error> {
    super::write_file(path.as_ref(), &layer_to_text(layer))
}
