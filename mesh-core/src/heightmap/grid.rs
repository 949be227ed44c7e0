//! Joins a grid of tiles into one. Each tile is freed once copied, so memory stays near the result's size.

use std::mem::discriminant;
use std::path::PathBuf;

use super::tile::{Sample, Tile, zeroed};
use super::voids::VoidMask;
use crate::heightfield::{each_kind, sample_count};
use crate::{Error, Samples};

type Slots = Vec<Vec<Option<(PathBuf, Tile)>>>;

pub(super) fn join(slots: Slots, shared_edges: Option<bool>) -> Result<Tile, Error> {
    let tiles = || slots.iter().flatten().flatten();
    let (_, first) = tiles()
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
    if let Some((path, _)) = tiles()
        .find(|(_, tile)| tile.height_scale.unwrap_or(1.0) != first.height_scale.unwrap_or(1.0))
    {
        return Err(
            Error::invalid("its heights are in another unit than the first tile's").in_file(path),
        );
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
    // With nothing to compare, an odd size such as 1025 or 1201 is the sign of a shared edge.
    let overlap = usize::from(
        shared_edges
            .or_else(|| edges_repeat(&slots))
            .unwrap_or(first.columns % 2 == 1 && first.columns > 1),
    );
    let (lefts, columns) = offsets(&widths, first.columns, overlap);
    let (tops, rows) = offsets(&heights, first.rows, overlap);

    let count = sample_count(columns, rows)?;
    let is_mixed =
        tiles().any(|(_, tile)| discriminant(&tile.samples) != discriminant(&first.samples));
    let samples = match first.samples {
        Samples::U16(_) if !is_mixed => Samples::U16(zeroed(count)?),
        Samples::I16(_) if !is_mixed => Samples::I16(zeroed(count)?),
        _ => Samples::F32(zeroed(count)?),
    };
    let mut joined = Tile {
        spacing: middle_spacing(&slots)?,
        height_scale: first.height_scale,
        ..Tile::new(columns, rows, samples)
    };
    let mut known = VoidMask::none(count);
    for (row, top) in slots.into_iter().zip(tops) {
        for (slot, &left) in row.into_iter().zip(&lefts) {
            if let Some((_, tile)) = slot {
                each_kind!(&mut joined.samples, values => copy(&tile, values, &mut known, top * columns + left, columns));
            }
        }
    }
    known.invert();
    joined.voids = known;
    Ok(joined)
}

fn copy<T: Sample>(
    tile: &Tile,
    values: &mut [T],
    known: &mut VoidMask,
    corner: usize,
    stride: usize,
) {
    for row in 0..tile.rows {
        for column in 0..tile.columns {
            if let Some(height) = tile.known(row * tile.columns + column) {
                values[corner + row * stride + column] = T::nearest(height);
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

/// Where each tile starts, and the whole length.
fn offsets(sizes: &[Option<usize>], usual: usize, overlap: usize) -> (Vec<usize>, usize) {
    let (mut starts, mut next) = (Vec::new(), 0);
    for size in sizes {
        starts.push(next);
        next += size.unwrap_or(usual) - overlap;
    }
    (starts, next + overlap)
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
