//! Meshes as plain arrays, for Openacre and for its peers.

use std::collections::HashMap;
use std::f64::consts::{PI, TAU};

use manifold_rust::types::MeshGL64;
use openacre_mesh_core::formats;
use openacre_ops::Mesh;

use crate::levels::data_file;

#[derive(Clone, Default)]
pub(crate) struct Solid {
    pub(crate) positions: Vec<[f64; 3]>,
    pub(crate) triangles: Vec<[u32; 3]>,
}

impl Solid {
    /// One of the real models. glTF splits vertices along seams, so those are welded.
    pub(crate) fn read(name: &str) -> Option<Self> {
        let mesh = formats::read(data_file(name)?).unwrap().flatten().unwrap();
        if name.ends_with(".obj") {
            return Some(Self {
                positions: mesh.positions,
                triangles: mesh.triangles,
            });
        }
        let (mut solid, mut numbers) = (Self::default(), HashMap::new());
        let mut weld = |corner: u32| {
            let position = mesh.positions[corner as usize];
            *numbers
                .entry(position.map(f64::to_bits))
                .or_insert_with(|| {
                    solid.positions.push(position);
                    solid.positions.len() as u32 - 1
                })
        };
        let triangles = mesh.triangles.iter().map(|it| it.map(&mut weld));
        solid.triangles = triangles
            .filter(|[a, b, c]| a != b && b != c && c != a)
            .collect();
        Some(solid)
    }

    /// Turns rings of (radius, height) about +Y, from the bottom up, between points on the
    /// axis at the heights of `poles`.
    fn turned(center: [f64; 3], rings: &[[f64; 2]], poles: [f64; 2], sides: u32) -> Self {
        let mut solid = Self::default();
        let mut add = |[x, y, z]: [f64; 3]| {
            solid
                .positions
                .push([center[0] + x, center[1] + y, center[2] + z])
        };
        poles.into_iter().for_each(|y| add([0.0, y, 0.0]));
        for (&[radius, y], side) in rings
            .iter()
            .flat_map(|ring| (0..sides).map(move |side| (ring, side)))
        {
            let (sin, cos) = (TAU * f64::from(side) / f64::from(sides)).sin_cos();
            add([radius * sin, y, radius * cos]);
        }
        let last = rings.len() as u32 - 1;
        for (ring, side) in (0..=last).flat_map(|ring| (0..sides).map(move |side| (ring, side))) {
            let at = |ring: u32, side: u32| 2 + ring * sides + side % sides;
            let above = if ring == last {
                1
            } else {
                at(ring + 1, side + 1)
            };
            let below = if ring == 0 { 0 } else { at(ring - 1, side) };
            let (a, b) = (at(ring, side), at(ring, side + 1));
            solid.triangles.extend([[a, b, above], [b, a, below]]);
        }
        solid
    }

    /// Has `4 × bands × (bands - 1)` triangles.
    pub(crate) fn sphere(center: [f64; 3], radius: f64, bands: u32) -> Self {
        let ring = |band| {
            let (sin, cos) = (PI * f64::from(band) / f64::from(bands)).sin_cos();
            [radius * sin, -radius * cos]
        };
        Self::turned(
            center,
            &(1..bands).map(ring).collect::<Vec<_>>(),
            [-radius, radius],
            2 * bands,
        )
    }

    /// Has a million triangles.
    pub(crate) fn rough_ball() -> Self {
        let mut ball = Self::sphere([0.0; 3], 1.0, 500);
        for point in &mut ball.positions {
            let [x, y, z] = point.map(|at| (9.0 * at).sin());
            *point = point.map(|at| at * (1.0 + 0.2 * x * y * z));
        }
        ball
    }

    /// Upright, with 16 sides.
    pub(crate) fn prism(center: [f64; 3], radius: f64, half: f64) -> Self {
        Self::turned(
            center,
            &[[radius, -half], [radius, half]],
            [-half, half],
            16,
        )
    }

    /// A box whose top and bottom are grids of `cells` by `cells` squares.
    pub(crate) fn slab(min: [f64; 3], size: [f64; 3], cells: u32) -> Self {
        let (mut solid, row) = (Self::default(), cells + 1);
        for at in 0..2 * row * row {
            let share = |index: u32| f64::from(index) / f64::from(cells);
            let shares = [
                share(at % row),
                f64::from(at / (row * row)),
                share(at / row % row),
            ];
            solid
                .positions
                .push([0, 1, 2].map(|axis| min[axis] + size[axis] * shares[axis]));
        }
        let at = |x: u32, y: u32, z: u32| (y * row + z) * row + x;
        let mut quad = |[a, b, c, d]: [u32; 4]| solid.triangles.extend([[a, b, c], [a, c, d]]);
        for (i, j) in (0..cells).map(|i| (i, i + 1)) {
            for (k, l) in (0..cells).map(|k| (k, k + 1)) {
                quad([at(k, 0, i), at(l, 0, i), at(l, 0, j), at(k, 0, j)]);
                quad([at(k, 1, i), at(k, 1, j), at(l, 1, j), at(l, 1, i)]);
            }
            quad([at(i, 0, 0), at(i, 1, 0), at(j, 1, 0), at(j, 0, 0)]);
            quad([
                at(j, 0, cells),
                at(j, 1, cells),
                at(i, 1, cells),
                at(i, 0, cells),
            ]);
            quad([at(0, 0, j), at(0, 1, j), at(0, 1, i), at(0, 0, i)]);
            quad([
                at(cells, 0, i),
                at(cells, 1, i),
                at(cells, 1, j),
                at(cells, 0, j),
            ]);
        }
        solid
    }

    pub(crate) fn ours(&self) -> Mesh {
        Mesh::from_arrays(&self.positions, &self.triangles).unwrap()
    }

    pub(crate) fn peer_arrays(&self) -> MeshGL64 {
        MeshGL64 {
            num_prop: 3,
            vert_properties: self.positions.as_flattened().to_vec(),
            tri_verts: self
                .triangles
                .as_flattened()
                .iter()
                .map(|&at| at.into())
                .collect(),
            ..MeshGL64::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use manifold_rust::manifold::Manifold;
    use manifold_rust::types::{Error, OpType};
    use openacre_ops::{Operation, boolean};

    use super::*;

    const OPERATIONS: [(Operation, OpType); 3] = [
        (Operation::Union, OpType::Add),
        (Operation::Difference, OpType::Subtract),
        (Operation::Intersection, OpType::Intersect),
    ];

    impl Solid {
        fn peer(&self) -> Manifold {
            let peer = Manifold::from_mesh_gl64(&self.peer_arrays());
            assert_eq!(peer.status(), Error::NoError);
            peer
        }
    }

    fn primitive(random: &mut fastrand::Rng, on_lattice: bool) -> Solid {
        if on_lattice {
            let [min, size] =
                [0..3, 1..4].map(|range| [(); 3].map(|()| f64::from(random.u32(range.clone()))));
            return Solid::slab(min, size, random.u32(1..3));
        }
        let [center, size] = [(); 2].map(|()| [(); 3].map(|()| random.f64() + 0.3));
        let mut solid = match random.u32(0..3) {
            0 => Solid::slab(center.map(|x| x - 0.5), size, 2),
            1 => Solid::prism(center, size[0], size[1]),
            _ => Solid::sphere(center, size[0], random.u32(3..9)),
        };
        for axis in 0..3 {
            let (sin, cos) = (random.f64() - 0.5).sin_cos();
            for point in &mut solid.positions {
                let (u, v) = (point[axis], point[(axis + 1) % 3]);
                (point[axis], point[(axis + 1) % 3]) = (u * cos - v * sin, u * sin + v * cos);
            }
        }
        solid
    }

    /// A primitive with up to two more added or taken away, by each engine on its own.
    fn operand(random: &mut fastrand::Rng, on_lattice: bool) -> (Mesh, Manifold) {
        let first = primitive(random, on_lattice);
        let (mut ours, mut peer) = (first.ours(), first.peer());
        for _ in 0..random.u32(0..3) {
            let (next, (operation, theirs)) = (
                primitive(random, on_lattice),
                OPERATIONS[random.usize(0..2)],
            );
            boolean(&mut ours, &next.ours(), &operation.into()).unwrap();
            peer = peer.boolean(&next.peer(), theirs);
        }
        (ours, peer)
    }

    #[test]
    #[ignore = "takes a minute"]
    fn ten_thousand_boolean_pairs_agree_in_volume_with_manifold() {
        let (mut worst, mut other_areas) = (0.0, 0);
        for seed in 0..10_000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let [(target, peer_target), (tool, peer_tool)] =
                [(); 2].map(|()| operand(&mut random, seed % 2 == 0));
            for (operation, theirs) in OPERATIONS {
                let (mut ours, peer) = (target.clone(), peer_target.boolean(&peer_tool, theirs));
                boolean(&mut ours, &tool, &operation.into())
                    .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
                assert!(
                    ours.is_closed() && ours.validate_manifold().is_ok(),
                    "seed {seed}, {operation:?}"
                );
                let error = (ours.volume() - peer.volume()).abs();
                assert!(error < 1e-9, "seed {seed}, {operation:?}: off by {error}");
                worst = error.max(worst);
                other_areas += usize::from(ours.area() > peer.surface_area() + 1e-6);
            }
        }
        println!(
            "Volumes differ by at most {worst:e}. Our area is the larger in {other_areas} of 30,000 results."
        );
    }
}
