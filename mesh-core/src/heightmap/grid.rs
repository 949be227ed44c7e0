//! Joins a grid of tiles into one. Each tile is freed once copied, so memory stays near the result's size.

use std::mem::discriminant;
use std::path::PathBuf;

use super::Format;
use super::metadata::Heights;
use super::mosaic::{Mosaic, offsets};
use super::tile::{Sample, Tile, zeroed};
use super::voids::VoidMask;
use crate::heightfield::{HeightUnit, each_kind, sample_count};
use crate::{Error, Samples};

pub(super) type Slots = Vec<Vec<Option<(PathBuf, Tile)>>>;

pub(super) fn join(slots: Slots, shared_edges: Option<bool>) -> Result<Tile, Error> {
    let tiles = || slots.iter().flatten().flatten();
    let (first_path, first) = tiles()
        .next()
        .ok_or_else(|| Error::invalid("the grid of heightmaps names no file"))?;
    if let Some(row) = slots.iter().position(|row| row.len() != slots[0].len()) {
        return Err(Error::invalid(format!(
            "row {} of the grid of heightmaps has {} tiles, but row 1 has {}",
            row + 1,
            slots[row].len(),
            slots[0].len()
        )));
    }
    let unknown_unit = |tile: &Tile| match &tile.heights.unit {
        HeightUnit::Unknown(name) => Some(name.clone()),
        _ => None,
    };
    if let Some((path, _)) = tiles().find(|(_, tile)| unknown_unit(tile) != unknown_unit(first)) {
        let message = "its heights are in another unit than the first tile's, and one is not known";
        return Err(Error::invalid(message).in_file(path));
    }
    let in_column = |column: usize| {
        common_size(
            slots.iter().flat_map(|row| &row[column]),
            "columns",
            |tile| tile.columns,
        )
    };
    let widths = (0..slots[0].len())
        .map(in_column)
        .collect::<Result<Vec<_>, _>>()?;
    let heights = slots
        .iter()
        .map(|row| common_size(row.iter().flatten(), "rows", |tile| tile.rows))
        .collect::<Result<Vec<_>, _>>()?;
    let sizes = [(widths, first.columns), (heights, first.rows)]
        .map(|(sizes, usual)| Vec::from_iter(sizes.iter().map(|size| size.unwrap_or(usual))));
    // With nothing to compare, an odd size such as 1025 or 1201 is the sign of a shared edge.
    let is_odd = first.columns % 2 == 1 && first.columns > 1;
    let is_mapped = tiles().all(|(_, tile)| tile.location.is_some_and(|it| it.corner.is_some()));
    let mosaic = Mosaic::of(&slots, &sizes);
    let is_shared = match shared_edges {
        Some(is_shared) => is_shared,
        None if is_mapped && mosaic.is_some() => Format::of(first_path) == Some(Format::Srtm),
        None => edges_repeat(&slots).unwrap_or(is_odd),
    };
    let mut overlaps = [usize::from(is_shared); 2];
    let location = match mosaic {
        None => None,
        // The user has asked for the tiles as they are listed, wherever they belong.
        Some(mosaic) if shared_edges.is_some() => mosaic.locate(overlaps).ok(),
        Some(mosaic) => {
            overlaps = [0, 1].map(|axis| mosaic.overlap(axis).unwrap_or(overlaps[axis]));
            Some(mosaic.locate(overlaps)?)
        }
    };
    let [(lefts, columns), (tops, rows)] = [0, 1].map(|axis| offsets(&sizes[axis], overlaps[axis]));

    let count = sample_count(columns, rows)?;
    let mut heights = first.heights.clone();
    if tiles().any(|(_, tile)| tile.heights.unit == HeightUnit::None) {
        heights.unit = HeightUnit::None;
    }
    let is_mixed = tiles().any(|(_, tile)| {
        discriminant(&tile.samples) != discriminant(&first.samples)
            || rescaling(&tile.heights, &heights) != [1.0, 0.0]
    });
    let samples = match first.samples {
        Samples::U16(_) if !is_mixed => Samples::U16(zeroed(count)?),
        Samples::I16(_) if !is_mixed => Samples::I16(zeroed(count)?),
        _ => Samples::F32(zeroed(count)?),
    };
    let mut joined = Tile {
        spacing: middle_spacing(&slots)?,
        heights,
        ..Tile::new(columns, rows, samples)
    };
    if let Some(location) = location {
        joined.locate(location);
    }
    let mut known = VoidMask::none(count);
    for (row, top) in slots.into_iter().zip(tops) {
        for (slot, &left) in row.into_iter().zip(&lefts) {
            if let Some((_, tile)) = slot {
                let rescaling = rescaling(&tile.heights, &joined.heights);
                each_kind!(&mut joined.samples, values => copy(&tile, rescaling, values, &mut known, top * columns + left, columns));
            }
        }
    }
    known.invert();
    joined.voids = known;
    Ok(joined)
}

/// The factor and the term that turn one tile's stored values into another's.
fn rescaling(from: &Heights, to: &Heights) -> [f64; 2] {
    let [own, common] = [from, to].map(|heights| heights.scale.unwrap_or(1.0));
    [own / common, (from.offset - to.offset) / common]
}

fn copy<T: Sample>(
    tile: &Tile,
    [factor, term]: [f64; 2],
    values: &mut [T],
    known: &mut VoidMask,
    corner: usize,
    stride: usize,
) {
    for row in 0..tile.rows {
        for column in 0..tile.columns {
            if let Some(height) = tile.known(row * tile.columns + column) {
                let height = f64::from(height) * factor + term;
                values[corner + row * stride + column] = T::nearest(height as f32);
                known.set(corner + row * stride + column);
            }
        }
    }
}

/// The size that all the tiles in one row or column of the grid must have.
fn common_size<'a>(
    mut line: impl Iterator<Item = &'a (PathBuf, Tile)>,
    what: &str,
    size: fn(&Tile) -> usize,
) -> Result<Option<usize>, Error> {
    let Some((first_path, first)) = line.next() else {
        return Ok(None);
    };
    match line.find(|(_, tile)| size(tile) != size(first)) {
        Some((path, tile)) => {
            let message = format!(
                "it has {} {what}, but {} in line with it has {}",
                size(tile),
                first_path.display(),
                size(first)
            );
            Err(Error::invalid(message).in_file(path))
        }
        None => Ok(Some(size(first))),
    }
}

/// Whether neighbours agree along their edges. `None` if those are all flat, which proves nothing.
fn edges_repeat(slots: &Slots) -> Option<bool> {
    let tile_at = |row: usize, column: usize| Some(&slots.get(row)?.get(column)?.as_ref()?.1);
    let mut pairs = Vec::new();
    for (row, column) in
        (0..slots.len()).flat_map(|row| (0..slots[row].len()).map(move |column| (row, column)))
    {
        let Some(tile) = tile_at(row, column) else {
            continue;
        };
        if let Some(east) = tile_at(row, column + 1) {
            pairs.extend((0..tile.rows).filter_map(|at| {
                tile.known((at + 1) * tile.columns - 1)
                    .zip(east.known(at * east.columns))
            }));
        }
        if let Some(south) = tile_at(row + 1, column) {
            pairs.extend((0..tile.columns).filter_map(|at| {
                tile.known((tile.rows - 1) * tile.columns + at)
                    .zip(south.known(at))
            }));
        }
    }
    pairs
        .iter()
        .any(|&pair| pair != (pairs[0].0, pairs[0].0))
        .then(|| pairs.iter().all(|(a, b)| a == b))
}

/// Tiles in degrees narrow towards the poles, but their rows stay almost equally far apart.
fn middle_spacing(slots: &Slots) -> Result<Option<[f64; 2]>, Error> {
    let mut spacings = slots
        .iter()
        .flatten()
        .flatten()
        .filter_map(|(path, tile)| Some((path, tile.spacing?)));
    let Some((_, first)) = spacings.next() else {
        return Ok(None);
    };
    let (mut low, mut high) = (glam::DVec2::from(first), glam::DVec2::from(first));
    for (path, spacing) in spacings {
        if (spacing[1] / first[1] - 1.0).abs() > 0.25 {
            return Err(Error::invalid(format!(
                "its rows are {:.3} m apart, but the first tile's are {:.3} m",
                spacing[1], first[1]
            ))
            .in_file(path));
        }
        (low, high) = (low.min(spacing.into()), high.max(spacing.into()));
    }
    Ok(Some(low.midpoint(high).into()))
}
