//! Exports what a physics engine would be given: heightfields, bodies and trunks, as bare meshes.

use std::collections::hash_map::Entry;

use glam::DVec3;
use openacre_baker::cell::BakedCell;
use openacre_foliage::stored::Trunk;
use openacre_mesh_core::stored::{CollisionView, ContentHash, ShapesView};
use openacre_mesh_core::{IndexedMesh, Node, matrix};
use rustc_hash::FxHashMap;

use super::Draft;
use crate::Error;

/// The scene's mesh for each asset of shapes.
#[derive(Default)]
pub(super) struct Bodies(FxHashMap<ContentHash, usize>);

impl Bodies {
    pub(super) fn add(&mut self, cell: &BakedCell, draft: &mut Draft<'_>) -> Result<(), Error> {
        let (view, malformed) = (cell.view(), |cause| cell.error(cause));
        let mut trunks = IndexedMesh::default();
        for trunk in cell.trunks()?.trunks() {
            trunks.append(&prism_of(trunk, view.origin()));
        }
        if !trunks.triangles.is_empty() {
            draft.count(trunks.triangles.len())?;
            trunks.name = format!("trunks {}", cell.id);
            draft.scene.add_mesh(trunks);
        }
        let Some(section) = view.section(CollisionView::TAG) else {
            return Ok(());
        };
        let (collision, origin) = (
            CollisionView::open(section.bytes).map_err(malformed)?,
            view.origin(),
        );
        if let Some(mut ground) = ground_of(&collision, origin) {
            draft.count(ground.triangles.len())?;
            ground.name = format!("ground {}", cell.id);
            draft.scene.add_mesh(ground);
        }
        for body in collision.bodies() {
            let body = body.map_err(malformed)?;
            if let Entry::Vacant(vacant) = self.0.entry(body.shapes) {
                let (bytes, mut mesh) = (
                    cell.asset(draft.world, body.shapes)?,
                    IndexedMesh::default(),
                );
                for shape in ShapesView::open(&bytes).map_err(malformed)?.iter() {
                    let shape = shape.map_err(malformed)?;
                    let points = shape.points.iter().map(|point| point.map(f64::from));
                    mesh.append(&IndexedMesh::new(
                        points.collect(),
                        shape.triangles.to_vec(),
                    ));
                }
                vacant.insert(draft.scene.meshes.len());
                draft.scene.meshes.push(mesh);
            }
            let (mesh, mut node) = (self.0[&body.shapes], Node::default());
            draft.count(draft.scene.meshes[mesh].triangles.len())?;
            let position = [0, 1, 2].map(|axis| origin[axis] + f64::from(body.position[axis]));
            node.local = matrix::compose(
                position,
                body.rotation.map(f64::from),
                body.scale.map(f64::from),
            );
            (node.name, node.mesh) = (body.name.to_owned(), Some(mesh));
            draft.scene.add_node(node);
        }
        Ok(())
    }
}

fn ground_of(collision: &CollisionView<'_>, origin: [f64; 3]) -> Option<IndexedMesh> {
    let ground = collision.ground()?;
    let [columns, rows] = ground.samples;
    let along = |axis: usize, sample: u32| {
        let [first, last] = [ground.min[axis], ground.max[axis]].map(f64::from);
        origin[2 * axis]
            + first
            + (last - first) * f64::from(sample) / f64::from(ground.samples[axis] - 1)
    };
    let point = |(sample, &y): (u32, &f32)| {
        [
            along(0, sample % columns),
            origin[1] + f64::from(y),
            along(1, sample / columns),
        ]
    };
    let squares = (0..rows - 1).flat_map(|row| (0..columns - 1).map(move |column| (column, row)));
    let solid = squares.filter(|&(column, row)| !collision.is_hole(column as usize, row as usize));
    let triangles = solid
        .map(|(column, row)| row * columns + column)
        .flat_map(|n| {
            [
                [n, n + columns, n + 1],
                [n + 1, n + columns, n + columns + 1],
            ]
        });
    Some(IndexedMesh::new(
        (0..).zip(collision.heights()).map(point).collect(),
        triangles.collect(),
    ))
}

fn prism_of(trunk: &Trunk, origin: [f64; 3]) -> IndexedMesh {
    const SIDES: u32 = 8;
    let ends =
        [trunk.base, trunk.top].map(|end| DVec3::from(origin) + DVec3::from(end.map(f64::from)));
    let up = (ends[1] - ends[0]).normalize_or(DVec3::Y);
    let across = up.any_orthonormal_vector() * f64::from(trunk.radius);
    let corner = |at: u32| {
        let (sin, cos) = libm::sincos(std::f64::consts::TAU * f64::from(at / 2) / f64::from(SIDES));
        (ends[at as usize % 2] + across * cos + up.cross(across) * sin).to_array()
    };
    let walls = (0..SIDES)
        .map(|side| (2 * side, 2 * ((side + 1) % SIDES)))
        .flat_map(|(a, b)| [[a, b, b + 1], [a, b + 1, a + 1]]);
    let caps = (1..SIDES - 1)
        .flat_map(|side| [[0, 2 * side + 2, 2 * side], [1, 2 * side + 1, 2 * side + 3]]);
    IndexedMesh::new(
        (0..2 * SIDES).map(corner).collect(),
        walls.chain(caps).collect(),
    )
}
