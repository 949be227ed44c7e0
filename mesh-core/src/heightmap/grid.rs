//! Joins a grid of tiles into one. Each tile is freed once copied, so memory stays near the result's size.

use std::mem::discriminant;
use std::path::{Path, PathBuf};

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
    let sizes = [(widths, first.columns), (heights, first.rows)]
        .map(|(sizes, usual)| Vec::from_iter(sizes.iter().map(|size| size.unwrap_or(usual))));
    let overlaps = match located(&slots).filter(|_| shared_edges.is_none()) {
        Some(tiles) => [
            overlap(&tiles, 0, &sizes[0])?,
            overlap(&tiles, 1, &sizes[1])?,
        ],
        // With nothing to compare, an odd size such as 1025 or 1201 is the sign of a shared edge.
        None => {
            let is_odd = first.columns % 2 == 1 && first.columns > 1;
            [usize::from(
                shared_edges
                    .or_else(|| edges_repeat(&slots))
                    .unwrap_or(is_odd),
            ); 2]
        }
    };
    let [(lefts, columns), (tops, rows)] = [0, 1].map(|axis| offsets(&sizes[axis], overlaps[axis]));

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
fn offsets(sizes: &[usize], overlap: usize) -> (Vec<usize>, usize) {
    let (mut starts, mut next) = (Vec::new(), 0);
    for size in sizes {
        starts.push(next);
        next += size - overlap;
    }
    (starts, next + overlap)
}

/// A tile's file, its column and row in the grid, and how many samples east and south of the first
/// tile its own coordinates put it.
type Located<'a> = (&'a Path, [usize; 2], [f64; 2]);

/// `None` unless all the tiles lie on one map. A file that is used twice is only a pattern.
fn located(slots: &Slots) -> Option<Vec<Located<'_>>> {
    let (mut tiles, mut first) = (Vec::<Located<'_>>::new(), None);
    for (row, slots) in slots.iter().enumerate() {
        for (column, slot) in slots.iter().enumerate() {
            let Some((path, tile)) = slot else { continue };
            let own = tile.location?;
            let first = *first.get_or_insert(own);
            let is_alike = |axis: usize| (own.step[axis] / first.step[axis] - 1.0).abs() < 1e-7;
            let shift =
                [0, 1].map(|axis| (own.corner[axis] - first.corner[axis]) / first.step[axis]);
            if !(0..2).all(is_alike) || tiles.iter().any(|other| other.2 == shift) {
                return None;
            }
            tiles.push((path, [column, row], shift));
        }
    }
    Some(tiles)
}

/// How many samples neighbours have in common along an axis: 12 in some national surveys.
fn overlap(tiles: &[Located<'_>], axis: usize, sizes: &[usize]) -> Result<usize, Error> {
    let (home, apart) = (tiles[0].1[axis], offsets(sizes, 0).0);
    let other = tiles.iter().find(|tile| tile.1[axis] != home);
    let overlap = other.map_or(0.0, |(_, slot, shift)| {
        let unshared = apart[slot[axis]] as f64 - apart[home] as f64;
        (unshared - shift[axis]) / (slot[axis] as f64 - home as f64)
    });
    let most = sizes.iter().min().map_or(0, |size| size - 1);
    let overlap = (overlap.round() as usize).min(most);
    let starts = offsets(sizes, overlap).0;
    for (path, slot, shift) in tiles {
        let miss = shift[axis] - (starts[slot[axis]] as f64 - starts[home] as f64);
        if miss.abs() > 0.75 {
            let way = [["west", "east"], ["north", "south"]][axis][usize::from(miss > 0.0)];
            return Err(Error::invalid(format!(
                "its coordinates put it {:.0} samples {way} of its place in the grid; list the tiles \
                 from the north-west, or set `shared_edges` to join them as they are listed",
                miss.abs()
            ))
            .in_file(path));
        }
    }
    Ok(overlap)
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
