//! Where the terrain's samples lie, cell by cell.

use std::collections::BTreeMap;

use openacre_baker::terrain::{Span, Terrain};
use openacre_foliage::Area;
use openacre_worldpart::CellKey;

/// How near to a border between cells a tool's vertex may lie, in metres.
pub(crate) const BORDER_CLEARANCE: f64 = 1.0 / 2048.0;

/// A cell's column and row in the terrain's grid.
pub(crate) type GridSquare = [i32; 2];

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

/// Where one cell's samples lie.
pub(super) struct CellSamples<'a> {
    pub(super) terrain: &'a Terrain<'a>,
    pub(super) spans: [&'a Span; 2],
    /// Each column's x, and each row's z.
    pub(super) lines: [Vec<f64>; 2],
}

impl<'a> CellSamples<'a> {
    pub(super) fn of(terrain: &'a Terrain<'a>, [x, z]: GridSquare) -> Self {
        let spans = terrain.spans_of(CellKey::new(terrain.grid, x, z));
        let spans = spans.expect("only cells with terrain are edited");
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
        let ([across, down], width) = (self.spans, self.lines[0].len());
        let mut values = vec![0.0; width * self.lines[1].len()];
        for (row, out) in down.samples().zip(values.chunks_exact_mut(width)) {
            self.terrain
                .original_heights
                .read_row(row, across.squares.start, out);
        }
        values
    }
}
