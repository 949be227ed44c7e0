//! The rows of a world's tables, placed. A row keeps only what is slow to work out again, and its
//! prop and its body are made from that when they are needed.

use std::sync::Arc;

use openacre_mesh_core::Matrix;
use openacre_worldpart::{Bounds, CellKey};
use rayon::prelude::*;

use super::list::MAX_ROWS;
use super::template::Template;
use super::{Objects, PlacedProp, Placer, Pose};
use crate::assets::{Body, PlacedBody};
use crate::error::{Error, Fault};
use crate::grids::centre;
use crate::parallel::in_order;
use crate::source::{Placement, PlacementTable};

/// Rows are placed this many at a time, so that the whole props of only so many are ever in memory.
const ROWS_IN_A_BATCH: usize = 4096;

/// The rows of all tables, numbered from 0 across them.
#[derive(Default)]
pub struct PlacedRows<'a> {
    tables: Vec<PlacedTable<'a>>,
    rows: Vec<PlacedRow>,
}

struct PlacedTable<'a> {
    first_row: usize,
    table: &'a PlacementTable,
    /// One for each of the table's kinds.
    templates: Vec<Template<'a>>,
}

struct PlacedRow {
    /// Those of its prop.
    bounds: Bounds,
    /// With any terrain's height added.
    y: f64,
}

fn pose_of(row: &Placement) -> Pose {
    Pose::new(row.position, Some(row.rotation), None, row.scale)
}

/// Adds a prop for each row of `tables`, and a body if it has one.
pub(super) fn place<'a>(
    tables: &'a [PlacementTable],
    placer: Placer<'a, '_>,
    objects: &mut Objects<'a>,
) -> Result<(), Error> {
    let mut all = PlacedRows::default();
    for table in tables {
        let (first_row, count) = (all.rows.len(), table.rows.len());
        if first_row + count > MAX_ROWS {
            let message = format!("the world's tables have more than {MAX_ROWS} rows");
            return Err(table.explain(count - 1, Fault::new("", message)));
        }
        let templates = table.kinds.iter().map(|(row, kind)| {
            Template::of(kind, placer.library).map_err(|fault| table.explain(*row, fault))
        });
        let templates = templates.collect::<Result<Vec<_>, _>>()?;
        let place_row = |index: usize| {
            let row = &table.rows[index];
            let (kind, template) = (&table.kinds[row.kind()].1, &templates[row.kind()]);
            let pose = pose_of(row).put_on_ground(kind.on_ground, placer.terrain)?;
            let (prop, body) = template.place(&pose, placer.grids)?;
            let (bounds, y) = (prop.bounds, pose.position[1]);
            Ok((PlacedRow { bounds, y }, prop.cell, body.is_some()))
        };
        all.rows.reserve_exact(count);
        for start in (0..count).step_by(ROWS_IN_A_BATCH) {
            let batch = (start..count.min(start + ROWS_IN_A_BATCH)).into_par_iter();
            let batch = batch.map(|it| place_row(it).map_err(|fault| (it, fault)));
            let batch = in_order(batch).map_err(|(row, fault)| table.explain(row, fault))?;
            for (row, cell, has_body) in batch {
                objects.props.push_row(all.rows.len(), cell);
                if has_body {
                    objects.bodies.push_row(all.rows.len(), cell);
                }
                all.rows.push(row);
            }
        }
        all.tables.push(PlacedTable {
            first_row,
            table,
            templates,
        });
    }
    let all = Arc::new(all);
    objects.props.set_rows(&all);
    objects.bodies.set_rows(&all);
    Ok(())
}

impl<'a> PlacedRows<'a> {
    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// A row's table, and its index there.
    fn find(&self, row: usize) -> (&PlacedTable<'a>, usize) {
        let placed = &self.tables[self.tables.partition_point(|it| it.first_row <= row) - 1];
        (placed, row - placed.first_row)
    }

    fn source(&self, row: usize) -> (&'a Placement, &Template<'a>) {
        let (placed, index) = self.find(row);
        let source = &placed.table.rows[index];
        (source, &placed.templates[source.kind()])
    }

    pub(super) fn name(&self, row: usize) -> &'a str {
        let (placed, index) = self.find(row);
        placed.table.name_of(index)
    }

    pub(super) fn bounds(&self, row: usize) -> Bounds {
        self.rows[row].bounds
    }

    pub(super) fn anchor(&self, row: usize) -> [f64; 3] {
        centre(&self.rows[row].bounds)
    }

    /// For the vertices of its model's file.
    pub(super) fn matrix(&self, row: usize) -> Matrix {
        let mut pose = pose_of(self.source(row).0);
        pose.position[1] = self.rows[row].y;
        pose.matrix()
    }

    pub(super) fn prop(&self, row: usize, cell: CellKey) -> PlacedProp<'a> {
        let (source, template) = self.source(row);
        PlacedProp {
            priority: source.priority,
            ..template.prop(self.name(row), &self.matrix(row), self.bounds(row), cell)
        }
    }

    /// Only for a row that has a body.
    pub(super) fn body(&self, row: usize, cell: CellKey) -> PlacedBody<'a> {
        let (name, template) = (self.name(row), self.source(row).1);
        let body = template.body(name, &self.matrix(row), self.anchor(row), cell);
        body.expect("it had a body when it was placed")
    }

    /// Only for a row that has a body.
    pub(super) fn unplaced_body(&self, row: usize) -> (&'a Body, Option<&'a str>) {
        let body = self.source(row).1.unplaced_body();
        body.expect("it had a body when it was placed")
    }
}
