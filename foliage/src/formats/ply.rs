//! Points as the vertices of a PLY file, whose properties are named as CSV columns are.

use openacre_files::table::Column as _;
use openacre_mesh_core::formats::read_ply_vertices;

use super::attributes::{Cloud, Point};
use super::column::Column;
use super::csv::{Layout, type_column};
use crate::Error;

pub(super) fn read(bytes: &[u8], cloud: &mut Cloud<'_>) -> Result<(), Error> {
    let (titles, values): (Vec<_>, Vec<_>) = read_ply_vertices(bytes)?.into_iter().unzip();
    let meanings = Column::of_titles(&titles)
        .ok_or_else(|| Error::new("", "the header lists no x, y and z"))?;
    // A lone `v` is a texture coordinate, and no other vector fits in one number either.
    let fits = |column: &Column| !matches!(column, Column::Whole(attribute) if !attribute.sizes().contains(&1));
    let columns: Vec<_> = titles
        .iter()
        .map(String::as_str)
        .zip(meanings.into_iter().map(|it| it.filter(fits)))
        .collect();
    let find = |column| columns.iter().position(|it| it.1 == Some(column));
    let sources = |(attribute, parts): (_, Option<u8>)| match parts {
        Some(count) => (
            attribute,
            (0..count)
                .map(|axis| find(Column::Part(attribute, axis)))
                .collect(),
        ),
        None => (attribute, vec![find(Column::Whole(attribute))]),
    };
    let sources: Vec<(_, Vec<_>)> = Layout::of(&columns, cloud.settings.space, None)?
        .attributes()
        .map(sources)
        .collect();
    if !sources
        .iter()
        .any(|it| it.0 == super::attributes::Attribute::Position)
    {
        return Err(Error::new("", "the header lists no x, y and z"));
    }
    let (species, id, mut point) = (
        type_column(&columns, cloud)?,
        find(Column::Id),
        Point::default(),
    );
    let is_colour = |title| ["red", "green", "blue", "alpha"].contains(&title);
    let unread = columns
        .iter()
        .enumerate()
        .filter(|&(place, &(title, column))| {
            column.is_none() && Some(place) != species && !is_colour(title)
        });
    let unread: Vec<_> = unread.map(|(_, (title, _))| title).take(12).collect();
    if !unread.is_empty() {
        cloud.warn(format!("the properties {unread:?} are not read"));
    }
    let count = values.first().map_or(0, Vec::len);
    for vertex in 0..count {
        let value = |place: usize| values.get(place).map_or(0.0, |column| column[vertex]);
        for (attribute, places) in &sources {
            point.values(*attribute).clear();
            point
                .values(*attribute)
                .extend(places.iter().map(|place| place.map_or(0.0, value)));
        }
        let [species, id] = [species, id].map(|place| place.map(|place| value(place).to_string()));
        let pushed = cloud.push(
            &point,
            species.as_deref().unwrap_or_default(),
            id.as_deref(),
        );
        pushed.map_err(|error| {
            Error::new(
                format!("vertex {}: {}", vertex + 1, error.key),
                error.message,
            )
        })?;
    }
    Ok(())
}
