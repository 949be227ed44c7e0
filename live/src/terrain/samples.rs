//! Where the terrain's samples lie, cell by cell and chunk by chunk.

use std::collections::BTreeMap;
use std::ops::Range;

use openacre_baker::terrain::{Axis, Span, Terrain};
use openacre_foliage::Area;
use openacre_worldpart::CellKey;

/// How near to a border between chunks a tool's vertex may lie, in metres.
pub(crate) const BORDER_CLEARANCE: f64 = 1.0 / 2048.0;

/// A cell's column and row in the terrain's grid.
pub(crate) type GridSquare = [i32; 2];

/// About the side of a chunk, in metres. Snapshots hold chunks, so it may never change.
const CHUNK_SIDE: f64 = 6.0;

/// A chunk's row in its cell in the upper half, and its column in the lower.
pub(super) type ChunkKey = u32;

/// Some cells, each with the area of it that matters.
pub(crate) type CellAreas = BTreeMap<GridSquare, Area>;

pub(super) fn widen(cells: &mut CellAreas, square: GridSquare, area: Area) {
    let known = cells.entry(square).or_insert(area);
    *known = known.union(area);
}

/// The cells whose terrain touches `area`.
pub(crate) fn cells_under(terrain: &Terrain<'_>, area: Area) -> impl Iterator<Item = GridSquare> {
    let [columns, rows] = [0, 1].map(|index| {
        let (axis, from, to) = (&terrain.axes[index], area.min[index], area.max[index]);
        let near = axis.spans_over(&axis.squares_round(from, to).samples());
        let touches = move |it: &&Span| {
            axis.coordinate(it.squares.start) <= to && from <= axis.coordinate(it.squares.end)
        };
        near.iter().filter(touches).map(|it| it.cell)
    });
    rows.flat_map(move |z| columns.clone().map(move |x| [x, z]))
}

pub(crate) fn samples_in<'a>(
    cells: impl Iterator<Item = &'a GridSquare>,
    terrain: &Terrain<'_>,
) -> usize {
    let samples = |&[x, z]: &GridSquare| terrain.samples_in(CellKey::new(terrain.grid, x, z));
    cells.map(samples).sum()
}

pub(super) fn has_terrain(terrain: &Terrain<'_>, [x, z]: GridSquare) -> bool {
    terrain.axes[0]
        .span(x)
        .and(terrain.axes[1].span(z))
        .is_some()
}

/// The squares that have a corner in `area`, and so change when its samples do; `None` if it has none.
pub(crate) fn squares_round_samples(terrain: &Terrain<'_>, area: Area) -> Option<Area> {
    let [across, down] = [0, 1].map(|index| {
        let (axis, from, to) = (&terrain.axes[index], area.min[index], area.max[index]);
        let near = axis.squares_round(from, to).samples();
        let mut inside = near.filter(|&it| (from..=to).contains(&axis.coordinate(it)));
        let first = inside.next()?;
        let last = (inside.next_back().unwrap_or(first) + 1).min(axis.samples - 1);
        Some([first.saturating_sub(1), last].map(|it| axis.coordinate(it)))
    });
    let ([x0, x1], [z0, z1]) = across.zip(down)?;
    Some(Area::new([x0, z0], [x1, z1]))
}

/// The squares along a chunk's side. Those at the far end of a cell may have fewer.
fn chunk_squares(axis: &Axis) -> usize {
    (CHUNK_SIDE / axis.spacing).round().max(1.0) as usize
}

pub(super) fn column_and_row(key: ChunkKey) -> [usize; 2] {
    [key & 0xffff, key >> 16].map(|it| it as usize)
}

/// Where the samples of one cell lie, or those of one of its chunks.
pub(super) struct CellSamples<'a> {
    pub(super) terrain: &'a Terrain<'a>,
    pub(super) spans: [Span; 2],
    /// Each column's x, and each row's z.
    pub(super) lines: [Vec<f64>; 2],
}

impl<'a> CellSamples<'a> {
    pub(super) fn of(terrain: &'a Terrain<'a>, [x, z]: GridSquare) -> Self {
        let spans = terrain.spans_of(CellKey::new(terrain.grid, x, z));
        Self::over(
            terrain,
            spans
                .expect("only cells with terrain are edited")
                .map(Span::clone),
        )
    }

    fn over(terrain: &'a Terrain<'a>, spans: [Span; 2]) -> Self {
        let lines = [0, 1].map(|axis| {
            spans[axis]
                .samples()
                .map(|it| terrain.axes[axis].coordinate(it))
                .collect()
        });
        Self {
            terrain,
            spans,
            lines,
        }
    }

    pub(super) fn area(&self) -> Area {
        let [first, last] = [|it: &Vec<f64>| it[0], |it: &Vec<f64>| it[it.len() - 1]];
        Area::new(
            self.lines.each_ref().map(first),
            self.lines.each_ref().map(last),
        )
    }

    /// A chunk's squares along each axis, counted from the cell's first.
    fn squares_of(&self, key: ChunkKey) -> [Range<usize>; 2] {
        [0, 1].map(|axis| {
            let side = chunk_squares(&self.terrain.axes[axis]);
            let first = column_and_row(key)[axis] * side;
            first..(first + side).min(self.spans[axis].squares.len())
        })
    }

    pub(super) fn has_chunk(&self, key: ChunkKey) -> bool {
        self.squares_of(key).iter().all(|it| !it.is_empty())
    }

    pub(super) fn chunk(&self, key: ChunkKey) -> Self {
        let [columns, rows] = self.squares_of(key);
        Self::over(
            self.terrain,
            [self.spans[0].part(columns), self.spans[1].part(rows)],
        )
    }

    pub(super) fn chunk_area(&self, key: ChunkKey) -> Area {
        let ([columns, rows], [xs, zs]) = (self.squares_of(key), &self.lines);
        Area::new(
            [xs[columns.start], zs[rows.start]],
            [xs[columns.end], zs[rows.end]],
        )
    }

    pub(super) fn chunks_touching(&self, area: Area) -> impl Iterator<Item = ChunkKey> + use<> {
        let [columns, rows] = [0, 1].map(|axis| {
            let (line, side) = (&self.lines[axis], chunk_squares(&self.terrain.axes[axis]));
            let first = line[1..].partition_point(|&it| it < area.min[axis]);
            let end = line[..line.len() - 1].partition_point(|&it| it <= area.max[axis]);
            if first < end {
                first / side..end.div_ceil(side)
            } else {
                0..0
            }
        });
        rows.flat_map(move |row| columns.clone().map(move |it| (row << 16 | it) as ChunkKey))
    }

    /// The border between two chunks, of any cells, that lies within the clearance of `at`, if one does.
    pub(super) fn border_near(&self, axis: usize, at: f64) -> Option<f64> {
        let axis = &self.terrain.axes[axis];
        let sample = ((at - axis.origin) / axis.spacing).round() as usize;
        let is_inner = (1..axis.samples - 1).contains(&sample);
        let border = Some(axis.coordinate(sample))
            .filter(|it| is_inner && (it - at).abs() <= BORDER_CLEARANCE)?;
        let span = axis.spans_over(&(sample..sample + 1)).last()?;
        (sample - span.squares.start)
            .is_multiple_of(chunk_squares(axis))
            .then_some(border)
    }

    /// The column and the row, in this cell, of a chunk's first sample.
    pub(super) fn start_of(&self, chunk: &Self) -> [usize; 2] {
        [0, 1].map(|axis| chunk.spans[axis].squares.start - self.spans[axis].squares.start)
    }

    /// A chunk's part of the cell's `values`, of which each sample has `width`; or none if there are none.
    pub(super) fn window<T: Copy>(&self, chunk: &Self, values: &[T], width: usize) -> Vec<T> {
        let ([column, row], [columns, rows]) =
            (self.start_of(chunk), chunk.lines.each_ref().map(Vec::len));
        let lines = values
            .chunks_exact(self.lines[0].len() * width)
            .skip(row)
            .take(rows);
        (lines
            .flat_map(|it| &it[column * width..][..columns * width])
            .copied())
        .collect()
    }

    pub(super) fn points(&self) -> impl Iterator<Item = [f64; 2]> {
        self.lines[1]
            .iter()
            .flat_map(|&z| self.lines[0].iter().map(move |&x| [x, z]))
    }

    /// The square that holds a point, by its first sample, and the shares of the way across and down it.
    pub(super) fn locate(&self, at: [f64; 2]) -> ([usize; 2], [f64; 2]) {
        let [across, down] = [0, 1].map(|axis| {
            let line = &self.lines[axis];
            let (gap, share) = openacre_mesh_core::stored::lattice::locate(line, at[axis]);
            (gap, share.clamp(0.0, 1.0))
        });
        ([across.0, down.0], [across.1, down.1])
    }

    /// The three samples round a point, each with its share.
    pub(super) fn blend(&self, at: [f64; 2]) -> [(usize, f64); 3] {
        let (([column, row], [across, down]), width) = (self.locate(at), self.lines[0].len());
        let first = row * width + column;
        openacre_mesh_core::stored::lattice::weights_in_square(first, width, [across, down])
    }

    /// The two triangles of the square that starts at this sample.
    pub(super) fn halves(&self, sample: usize) -> [[u32; 3]; 2] {
        openacre_mesh_core::stored::lattice::triangles_of_square(sample, self.lines[0].len())
    }

    /// The first sample of each square, row by row.
    pub(super) fn squares(&self) -> impl Iterator<Item = usize> + use<> {
        let (width, rows) = (self.lines[0].len(), self.lines[1].len() - 1);
        (0..rows).flat_map(move |row| row * width..(row + 1) * width - 1)
    }

    /// As the heightmap has them.
    pub(super) fn original_heights(&self) -> Vec<f32> {
        let ([across, down], width) = (&self.spans, self.lines[0].len());
        let mut values = vec![0.0; width * self.lines[1].len()];
        for (row, out) in down.samples().zip(values.chunks_exact_mut(width)) {
            self.terrain
                .original_heights
                .read_row(row, across.squares.start, out);
        }
        values
    }
}
