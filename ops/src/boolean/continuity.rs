//! Whether the values of two triangles in one plane are one smooth run, so that the edge between
//! them may move.

use glam::DVec3;
use openacre_mesh_core::mesh::{Domain, LayerInfo, Scalar};
use rustc_hash::FxHashMap;

use super::operands::{Operands, Side, area_vector};
use super::patch::Origin;

/// The share by which a value may miss the run: some dozens of `f32` roundings.
const SLACK: f64 = 4e-6;

pub(super) struct Continuity<'a> {
    operands: &'a Operands<'a>,
    layers: [Vec<LayerInfo<'a>>; 2],
    known: FxHashMap<(Origin, Origin), bool>,
}

impl<'a> Continuity<'a> {
    pub(super) fn new(operands: &'a Operands<'a>) -> Self {
        let layers = [operands.target, operands.tool].map(|mesh| mesh.layers().collect());
        Self {
            operands,
            layers,
            known: FxHashMap::default(),
        }
    }

    pub(super) fn holds(&mut self, a: Origin, b: Origin) -> bool {
        if a == b || self.layers.iter().all(Vec::is_empty) {
            return true;
        }
        if (a.side, a.reversed) != (b.side, b.reversed) {
            return false;
        }
        let (operands, layers) = (self.operands, &self.layers[a.side as usize]);
        *self
            .known
            .entry((a.min(b), a.max(b)))
            .or_insert_with(|| compare(operands, layers, a.side, [a, b]))
    }
}

fn compare(operands: &Operands, layers: &[LayerInfo], side: Side, origins: [Origin; 2]) -> bool {
    let mesh = operands.mesh(side);
    let mut pair = origins.map(|origin| origin.triangle);
    // The larger triangle says more about the run.
    if mesh.triangle_area(pair[0]) < mesh.triangle_area(pair[1]) {
        pair.reverse();
    }
    let [base, other] = pair.map(|triangle| operands.exact_triangle(side, triangle));
    let weights = other.map(|point| barycentric(base, point));
    layers.iter().all(|layer| {
        let [first, second] = pair.map(|triangle| match layer.domain {
            Domain::Vertex => mesh
                .triangle_vertices(triangle)
                .map(|vertex| vertex.index()),
            Domain::Edge => mesh.triangle_edges(triangle).map(|edge| edge.index()),
            Domain::Triangle => [triangle.index(); 3],
            Domain::Corner => triangle.corners().map(|corner| corner.index()),
        });
        (0..layer.width).all(|part| {
            let [first, second] =
                [first, second].map(|rows| rows.map(|row| layer.words[row * layer.width + part]));
            if first == [first[0]; 3] && second == first {
                return true;
            }
            let numbers =
                |words: [u32; 3]| DVec3::from(words.map(|word| f64::from(f32::from_bits(word))));
            let (first, second) = (numbers(first), numbers(second));
            layer.scalar == Scalar::F32
                && matches!(layer.domain, Domain::Vertex | Domain::Corner)
                && (0..3).all(|at| {
                    let scale =
                        first.abs().max_element() * weights[at].abs().element_sum().min(16.0);
                    (weights[at].dot(first) - second[at]).abs() <= SLACK * scale
                })
        })
    })
}

/// Not finite if the triangle has no area.
pub(super) fn barycentric(corners @ [a, b, c]: [DVec3; 3], point: DVec3) -> DVec3 {
    let normal = area_vector(corners);
    let areas = DVec3::from(
        [[b, c], [c, a], [a, b]].map(|[from, to]| normal.dot(area_vector([from, to, point]))),
    );
    areas / areas.element_sum()
}
