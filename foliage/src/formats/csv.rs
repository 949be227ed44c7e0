//! Points as CSV: Houdini's attributes as tuples or split by axis, or Unreal's rows.

use std::fmt::Write;

use openacre_files::table::{Row, Table, TableError, plain_title};

use super::attributes::{Attribute, Cloud, Point, TYPE_NAMES};
use super::column::{Column, UNITS};
use super::{Points, Settings, Space, unreal};
use crate::Error;

/// The attributes that a table's columns give.
pub(super) struct Layout(Vec<(Attribute, Option<u8>)>);

impl Layout {
    /// Each attribute comes with its count of parts, or `None` if it is one cell. The `optional`
    /// part of the position needs no column.
    pub(super) fn of(
        columns: &[(&str, Option<Column>)],
        space: Space,
        optional: Option<Column>,
    ) -> Result<Self, Error> {
        // A rotator is written pitch first, but Unreal's editor shows roll as its x.
        if space == Space::Unreal
            && let Some((title, _)) = columns.iter().find(|(title, column)| {
                matches!(column, Some(Column::Part(Attribute::Euler, _)))
                    && Column::is_turn_about_axis(title)
            })
        {
            let message = "with the space `unreal`, name angles `pitch`, `yaw` and `roll`";
            return Err(Error::new(title, message));
        }
        let is_placed = (0..3)
            .map(|axis| Some(Column::Part(Attribute::Position, axis)))
            .all(|part| part == optional || columns.iter().any(|it| it.1 == part));
        let mut layout = Vec::new();
        for attribute in Attribute::HOUDINI
            .iter()
            .map(|it| it.0)
            .chain([Attribute::Euler])
        {
            let parts = columns.iter().filter_map(|&(title, column)| match column? {
                Column::Part(own, axis) if own == attribute => Some((axis, title)),
                _ => None,
            });
            let (count, is_whole) = (
                parts.clone().count(),
                columns
                    .iter()
                    .any(|it| it.1 == Some(Column::Whole(attribute))),
            );
            match parts.max() {
                None => layout.extend(is_whole.then_some((attribute, None))),
                Some((_, title)) if is_whole => {
                    return Err(Error::new(
                        title,
                        "another column gives the whole of this attribute",
                    ));
                }
                Some(_) if attribute == Attribute::Euler => layout.push((attribute, Some(3))),
                Some((..3, _)) if attribute == Attribute::Position && count == 2 && is_placed => {
                    layout.push((attribute, Some(3)))
                }
                Some((last, _))
                    if usize::from(last) + 1 == count
                        && count > 1
                        && attribute.sizes().contains(&count) =>
                {
                    layout.push((attribute, Some(last + 1)))
                }
                Some((_, title)) => {
                    let hint = match attribute {
                        Attribute::Rot => "; name angles `pitch`, `yaw` and `roll`",
                        Attribute::Position => {
                            "; only the height may be left out, for points that go on the ground"
                        }
                        _ => "",
                    };
                    return Err(Error::new(
                        title,
                        format!(
                            "it needs {} columns, but there are {count}{hint}",
                            attribute.sizes()[0]
                        ),
                    ));
                }
            }
        }
        Ok(Self(layout))
    }

    pub(super) fn attributes(&self) -> impl Iterator<Item = (Attribute, Option<u8>)> {
        self.0.iter().copied()
    }

    fn source_of_position(&self) -> Attribute {
        if self.attributes().any(|it| it.0 == Attribute::Position) {
            Attribute::Position
        } else {
            Attribute::Transform
        }
    }

    pub(super) fn of_table(table: &Table<'_, Column>, settings: &Settings) -> Result<Self, Error> {
        let (columns, at_header) = (table.columns().collect::<Vec<_>>(), |error| Error {
            line: Some(table.line()),
            ..error
        });
        let (other_units, message) = match settings.space {
            Space::Houdini => (
                &["cm"][..],
                "centimetres are read only with the space `unreal`",
            ),
            Space::Unreal => (&UNITS[..3], "the space `unreal` is in centimetres"),
        };
        let is_foreign = |title: &str| {
            plain_title(title, &[]).is_none() && plain_title(title, other_units).is_some()
        };
        match columns
            .iter()
            .find(|(title, column)| column.is_some() && is_foreign(title))
        {
            Some((title, _)) => Err(at_header(Error::new(title, message))),
            None => {
                Self::of(&columns, settings.space, optional_column(settings)).map_err(at_header)
            }
        }
    }

    pub(super) fn fill(
        &self,
        row: &Row<'_, Column>,
        settings: &Settings,
        point: &mut Point,
    ) -> Result<(), TableError> {
        point.values(Attribute::Euler).clear();
        for (attribute, parts) in self.attributes() {
            let (values, part) = (point.values(attribute), |axis| {
                Column::Part(attribute, axis)
            });
            let is_needed = attribute == self.source_of_position();
            if attribute != Attribute::Euler {
                values.clear();
            }
            match parts {
                Some(count)
                    if !is_needed && (0..count).all(|axis| row.text(part(axis)).is_none()) =>
                {
                    continue;
                }
                Some(count) => {
                    values.clear();
                    for axis in 0..count {
                        values.push(if Some(part(axis)) == optional_column(settings) {
                            row.number(part(axis))?.unwrap_or(0.0)
                        } else if row.has(part(axis)) {
                            row.required(part(axis))?
                        } else {
                            0.0
                        });
                    }
                }
                None if !is_needed && row.text(Column::Whole(attribute)).is_none() => continue,
                None => read_whole(row, attribute, settings.space, point)?,
            }
            let values = point.values(attribute);
            if is_needed && values.len() == 9 {
                let cause = "has no translation, and no other column gives the position";
                return Err(row.error(Column::Whole(attribute), cause));
            }
            let length = values.iter().map(|part| part * part).sum::<f64>().sqrt();
            if matches!(attribute, Attribute::Orient | Attribute::Rot)
                && length != 0.0
                && !(0.9..=1.1).contains(&length)
            {
                let column = parts.map_or(Column::Whole(attribute), |_| part(0));
                return Err(row.error(
                    column,
                    format!("starts {values:?}, which is not a quaternion of length 1"),
                ));
            }
        }
        Ok(())
    }
}

/// The height's column, if it may be left out.
fn optional_column(settings: &Settings) -> Option<Column> {
    let up = match settings.space {
        Space::Houdini => 1,
        Space::Unreal => 2,
    };
    settings
        .optional_height
        .then_some(Column::Part(Attribute::Position, up))
}

/// Reads `2.5`, `(1, 2, 3)`, or Unreal's `(X=1,Y=2,Z=3)` and `(Pitch=0,Yaw=90,Roll=0)`.
fn read_whole(
    row: &Row<'_, Column>,
    mut attribute: Attribute,
    space: Space,
    point: &mut Point,
) -> Result<(), TableError> {
    let column = Column::Whole(attribute);
    let cell = row.text(column).unwrap_or_default();
    let wrong_space = || row.error(column, "is in Unreal's form; set the space to `unreal`");
    if attribute == Attribute::Transform && (cell.contains('=') || cell == "()") {
        if space != Space::Unreal {
            return Err(wrong_space());
        }
        let cells = unreal::transform(cell).map_err(|cause| row.error(column, cause))?;
        *point.values(attribute) = cells.into();
        return Ok(());
    }
    let is_tuple = cell.contains(['(', '[', '{', '='])
        || cell.split([',', ' ']).filter(|it| !it.is_empty()).count() > 2;
    if cell.is_empty() || attribute.sizes().contains(&1) && !is_tuple {
        *point.values(attribute) = vec![row.required(column)?];
        return Ok(());
    }
    let words = cell
        .split(|letter: char| "()[]{},;".contains(letter) || letter.is_whitespace())
        .filter(|word| !word.is_empty());
    let (mut values, mut names) = (Vec::new(), String::new());
    for word in words {
        let (name, number) = word.split_once('=').unwrap_or(("", word));
        names.extend(
            name.chars()
                .next()
                .map(|letter| letter.to_ascii_lowercase()),
        );
        let number = number
            .replace('−', "-")
            .parse()
            .ok()
            .filter(|it: &f64| it.is_finite());
        values.push(number.ok_or_else(|| {
            row.error(
                column,
                format!("has {word:?}, which is not a finite number"),
            )
        })?);
    }
    match names.as_str() {
        "" => {}
        _ if space != Space::Unreal => return Err(wrong_space()),
        "pyr" if matches!(attribute, Attribute::Rot | Attribute::Euler) => {
            attribute = Attribute::Euler
        }
        "xyz" | "xyzw" if attribute != Attribute::Euler => {}
        _ => {
            return Err(row.error(
                column,
                "does not name X, Y and Z, or Pitch, Yaw and Roll, in that order",
            ));
        }
    }
    // A position's fourth part would more likely be half of a decimal comma than Houdini's old weight.
    if !attribute.sizes().contains(&values.len())
        || attribute == Attribute::Position && values.get(3).is_some_and(|&w| w != 1.0)
    {
        return Err(row.error(
            column,
            format!(
                "has {} numbers, but needs {}",
                values.len(),
                attribute.sizes()[0]
            ),
        ));
    }
    *point.values(attribute) = values;
    Ok(())
}

pub(super) fn read(text: &str, cloud: &mut Cloud<'_>) -> Result<(), Error> {
    let (settings, table) = (
        cloud.settings,
        Table::<Column>::open(text, cloud.settings.decimal)?,
    );
    if table.has(Column::State) && super::layer_file::is_layer(text) {
        return Err(Error::new(
            "",
            "this is a layer file, whose heights count from the ground; export its world's foliage instead",
        ));
    }
    let (layout, mut point) = (Layout::of_table(&table, settings)?, Point::default());
    let type_column = type_column(&table.columns().collect::<Vec<_>>(), cloud)?;
    let type_title = type_column
        .and_then(|place| table.columns().nth(place))
        .map(|(title, _)| format!("{title:?}"));
    let ignored = table.ignored(cloud.name.display()).into_iter();
    cloud.points.warnings.extend(ignored.filter(|warning| {
        type_title
            .as_ref()
            .is_none_or(|title| !warning.contains(title))
    }));
    let mut last_row = String::new();
    table.each_row(|row| {
        layout.fill(row, settings, &mut point)?;
        let species = type_column
            .and_then(|place| row.text_at(place))
            .map_or("", unguarded);
        row.text_at(0).unwrap_or_default().clone_into(&mut last_row);
        cloud
            .push(&point, species, row.text(Column::Id))
            .map_err(|error| TableError::new(row.line(), error.key, error.message))
    })?;
    if ["total", "totals", "sum"].contains(&last_row.to_lowercase().as_str()) {
        cloud.warn(format!(
            "the row {last_row:?} is read as a point; remove it if it holds sums"
        ));
    }
    Ok(())
}

/// The place of the column that holds the type.
pub(super) fn type_column(
    columns: &[(&str, Option<Column>)],
    cloud: &Cloud<'_>,
) -> Result<Option<usize>, Error> {
    match &cloud.settings.type_attribute {
        Some(name) => {
            let place = columns
                .iter()
                .position(|(title, _)| title.eq_ignore_ascii_case(name));
            place.map(Some).ok_or_else(|| {
                Error::new(
                    "",
                    format!("there is no column {name:?} to take the type from"),
                )
            })
        }
        None => Ok((0..TYPE_NAMES.len()).find_map(|rank| {
            columns
                .iter()
                .position(|it| it.1 == Some(Column::Type(rank)))
        })),
    }
}

/// A spreadsheet would run a cell that starts with one of these, unless an apostrophe comes first.
const GUARDED: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\''];

pub(super) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|rest| rest.starts_with(GUARDED))
        .unwrap_or(cell)
}

pub(super) fn push_row(
    text: &mut String,
    id: crate::Id,
    species: &str,
    position: [f64; 3],
    rotation: [f32; 4],
    scale: [f32; 3],
) {
    let guard = if species.starts_with(GUARDED) {
        "'"
    } else {
        ""
    };
    let _ = if species.contains([',', ';', '"', '\n', '\r']) {
        write!(text, "{id},\"{guard}{}\"", species.replace('"', "\"\""))
    } else {
        write!(text, "{id},{guard}{species}")
    };
    let _ = position.iter().try_for_each(|at| write!(text, ",{at}"));
    let _ = rotation
        .iter()
        .chain(&scale)
        .try_for_each(|part| write!(text, ",{part}"));
}

pub(super) const HEADER: &str = "id,type,x,y,z,qx,qy,qz,qw,sx,sy,sz";

pub(super) fn write(points: &Points) -> String {
    let mut text = format!("{HEADER}\n");
    for it in &points.instances {
        push_row(
            &mut text,
            it.id,
            points.type_of(it),
            it.position,
            it.rotation,
            it.scale,
        );
        text.push('\n');
    }
    text
}
