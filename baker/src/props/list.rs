//! A list of props or of bodies, in which a table's row takes a few bytes until it is asked for.

use std::ops::Range;
use std::sync::Arc;

use openacre_foliage::Area;
use openacre_mesh_core::Matrix;
use openacre_worldpart::{BlockKey, Bounds, CellKey};
use rayon::prelude::*;

use super::rows::PlacedRows;
use super::{PlacedProp, order, range_in_cell};
use crate::assets::{Body, PlacedBody};
use crate::spatial_hash::SpatialHash;

/// Set in a slot's source if it numbers a row, and not one of the whole objects.
const IS_ROW: u32 = 1 << 31;
/// The most rows in a world.
pub(super) const MAX_ROWS: usize = IS_ROW as usize;
/// Objects are indexed in runs of at most this many. More would save little, and be slower to search.
const LONGEST_RUN: usize = 64;

/// The props of a world.
pub type Props<'a> = ObjectList<'a, PlacedProp<'a>>;
/// The collision bodies of a world.
pub type Bodies<'a> = ObjectList<'a, PlacedBody<'a>>;

/// [`Props`] or [`Bodies`]. A method that takes an index panics if that is out of range, except `get`.
pub struct ObjectList<'a, T> {
    slots: Vec<Slot>,
    whole: Vec<T>,
    rows: Arc<PlacedRows<'a>>,
}

#[derive(Clone, Copy)]
struct Slot {
    /// It overrides that of a whole object.
    cell: CellKey,
    source: u32,
}

enum Source<'l, T> {
    Whole(&'l T),
    Row(usize),
}

/// A prop or a body.
pub trait Listed<'a>: Clone {
    /// The object that a row gives.
    fn of_row(rows: &PlacedRows<'a>, row: usize, cell: CellKey) -> Self;

    /// Its name, its cell and its anchor.
    fn label(&self) -> (&str, CellKey, [f64; 3]);

    /// Its cell and its anchor.
    fn place_mut(&mut self) -> (&mut CellKey, &mut [f64; 3]);
}

impl<T> Default for ObjectList<'_, T> {
    fn default() -> Self {
        Self {
            slots: Vec::new(),
            whole: Vec::new(),
            rows: Arc::default(),
        }
    }
}

impl<'a, T: Listed<'a>> ObjectList<'a, T> {
    /// How many objects it has.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// A copy of one object.
    pub fn get(&self, index: usize) -> Option<T> {
        (index < self.len()).then(|| self.at(index))
    }

    /// The name of one object.
    pub fn name(&self, index: usize) -> &str {
        match self.source(index) {
            Source::Whole(object) => object.label().0,
            Source::Row(row) => self.rows.name(row),
        }
    }

    /// Adds an object.
    pub fn push(&mut self, object: T) {
        let (cell, source) = (object.label().1, self.whole.len() as u32);
        self.whole.push(object);
        self.slots.push(Slot { cell, source });
    }

    /// Adds an object of another list. A row stays as small as it was there.
    pub fn push_from(&mut self, other: &Self, index: usize) {
        if self.rows.is_empty() {
            self.rows = Arc::clone(&other.rows);
        }
        match other.source(index) {
            Source::Row(_) if Arc::ptr_eq(&self.rows, &other.rows) => {
                self.slots.push(other.slots[index]);
            }
            _ => self.push(other.at(index)),
        }
    }

    /// The indices of the objects of one cell. The list must be [sorted](super::Objects::sort).
    pub fn range_in_cell(&self, cell: CellKey) -> Range<usize> {
        range_in_cell(&self.slots, cell, |it| it.cell)
    }

    pub(crate) fn at(&self, index: usize) -> T {
        let cell = self.cell(index);
        match self.source(index) {
            Source::Whole(object) => {
                let mut object = object.clone();
                *object.place_mut().0 = cell;
                object
            }
            Source::Row(row) => T::of_row(&self.rows, row, cell),
        }
    }

    pub(crate) fn cell(&self, index: usize) -> CellKey {
        self.slots[index].cell
    }

    pub(super) fn anchor(&self, index: usize) -> [f64; 3] {
        match self.source(index) {
            Source::Whole(object) => object.label().2,
            Source::Row(row) => self.rows.anchor(row),
        }
    }

    pub(super) fn set_cell(&mut self, index: usize, cell: CellKey) {
        self.slots[index].cell = cell;
    }

    /// A row has no room for an anchor of its own, so the object becomes a whole one.
    pub(super) fn set_anchor(&mut self, index: usize, anchor: [f64; 3]) {
        if let Source::Row(_) = self.source(index) {
            self.whole.push(self.at(index));
            self.slots[index].source = self.whole.len() as u32 - 1;
        }
        let object = &mut self.whole[self.slots[index].source as usize];
        *object.place_mut().1 = anchor;
    }

    /// Call [`ObjectList::set_rows`] before the list is read.
    pub(super) fn push_row(&mut self, row: usize, cell: CellKey) {
        let source = row as u32 | IS_ROW;
        self.slots.push(Slot { cell, source });
    }

    pub(super) fn set_rows(&mut self, rows: &Arc<PlacedRows<'a>>) {
        self.rows = Arc::clone(rows);
    }

    pub(super) fn sort(&mut self) {
        self.slots.shrink_to_fit();
        self.slots.par_sort_by_key(|it| order(it.cell));
    }

    /// The cells that have objects, of all blocks or of one. The list must be sorted.
    pub(super) fn cells(&self, block: Option<BlockKey>) -> impl Iterator<Item = CellKey> {
        super::cells_of(&self.slots, block, |it| it.cell)
    }

    /// Finds objects by area, at a few bytes each: it lists runs of those that share a cell, each under
    /// the union of their areas.
    pub(crate) fn index_runs(
        &self,
        side: f64,
        area_of: impl Fn(usize) -> Area,
    ) -> SpatialHash<Range<usize>> {
        let (mut index, mut start) = (SpatialHash::new(side, Vec::new()), 0);
        let cells = self.slots.chunk_by(|a, b| a.cell == b.cell);
        for slots in cells.flat_map(|it| it.chunks(LONGEST_RUN)) {
            let run = start..start + slots.len();
            start = run.end;
            if let Some(area) = run.clone().map(&area_of).reduce(Area::union) {
                index.push(area, run);
            }
        }
        index
    }

    fn source(&self, index: usize) -> Source<'_, T> {
        match self.slots[index].source {
            whole if whole & IS_ROW == 0 => Source::Whole(&self.whole[whole as usize]),
            row => Source::Row((row & !IS_ROW) as usize),
        }
    }
}

impl Props<'_> {
    /// As [`PlacedProp::bounds`].
    pub fn bounds(&self, index: usize) -> Bounds {
        match self.source(index) {
            Source::Whole(prop) => prop.bounds,
            Source::Row(row) => self.rows.bounds(row),
        }
    }
}

impl<'a> Bodies<'a> {
    /// As [`PlacedBody::body`], with the material that replaces its own.
    pub(crate) fn body(&self, index: usize) -> (&'a Body, Option<&'a str>) {
        match self.source(index) {
            Source::Whole(placed) => (placed.body, placed.material),
            Source::Row(row) => self.rows.unplaced_body(row),
        }
    }

    /// As [`PlacedBody::transform`].
    pub(crate) fn transform(&self, index: usize) -> Matrix {
        match self.source(index) {
            Source::Whole(placed) => placed.transform,
            Source::Row(row) => self.body(index).0.surface_transform(&self.rows.matrix(row)),
        }
    }
}

impl<'a> Listed<'a> for PlacedProp<'a> {
    fn of_row(rows: &PlacedRows<'a>, row: usize, cell: CellKey) -> Self {
        rows.prop(row, cell)
    }

    fn label(&self) -> (&str, CellKey, [f64; 3]) {
        (&self.name, self.cell, self.anchor)
    }

    fn place_mut(&mut self) -> (&mut CellKey, &mut [f64; 3]) {
        (&mut self.cell, &mut self.anchor)
    }
}

impl<'a> Listed<'a> for PlacedBody<'a> {
    fn of_row(rows: &PlacedRows<'a>, row: usize, cell: CellKey) -> Self {
        rows.body(row, cell)
    }

    fn label(&self) -> (&str, CellKey, [f64; 3]) {
        (&self.name, self.cell, self.anchor)
    }

    fn place_mut(&mut self) -> (&mut CellKey, &mut [f64; 3]) {
        (&mut self.cell, &mut self.anchor)
    }
}
