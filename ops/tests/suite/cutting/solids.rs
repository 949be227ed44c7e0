//! Solids with known measures, and the checks that every cut must pass.

use std::f64::consts::{PI, TAU};

use glam::{DQuat, DVec3};
use openacre_mesh_core::Bounds;
use openacre_ops::{Mesh, Operation, TriangleId, boolean};

pub(super) fn block(min: [f64; 3], max: [f64; 3]) -> Mesh {
    let solid = Bounds { min, max }.to_mesh();
    Mesh::from_arrays(&solid.positions, &solid.triangles).unwrap()
}

/// Turns an outline of (radius, height) about +Y. It runs upward, and starts and ends on the axis.
fn turned(center: [f64; 3], outline: &[[f64; 2]], sides: u32) -> Mesh {
    let (mut positions, mut triangles, last) = (Vec::new(), Vec::new(), outline.len() as u32 - 1);
    for (ring, [radius, y]) in (0..).zip(outline) {
        let at = |ring: u32, side: u32| {
            ring * sides
                + if ring.is_multiple_of(last) {
                    0
                } else {
                    side % sides
                }
        };
        for side in 0..sides {
            let (sin, cos) = (TAU * f64::from(side) / f64::from(sides)).sin_cos();
            positions.push(
                (DVec3::from(center) + DVec3::new(radius * sin, *y, radius * cos)).to_array(),
            );
            if ring > 0 && ring < last {
                triangles.push([at(ring, side), at(ring, side + 1), at(ring + 1, side + 1)]);
                triangles.push([at(ring, side + 1), at(ring, side), at(ring - 1, side)]);
            }
        }
    }
    Mesh::from_arrays(&positions, &triangles).unwrap()
}

pub(super) fn ball(center: [f64; 3], radius: f64, rings: u32) -> Mesh {
    let point = |ring| {
        let (sin, cos) = (PI * f64::from(ring) / f64::from(rings)).sin_cos();
        [radius * sin, -radius * cos]
    };
    turned(
        center,
        &(0..=rings).map(point).collect::<Vec<_>>(),
        2 * rings,
    )
}

/// An upright prism of 16 sides.
pub(super) fn rod(center: [f64; 3], radius: f64, half: f64) -> Mesh {
    turned(
        center,
        &[[0.0, -half], [radius, -half], [radius, half], [0.0, half]],
        16,
    )
}

/// A sheet that faces up, with whole-metre samples from the origin.
pub(super) fn ground(side: u32, height: impl Fn(f64, f64) -> f64) -> Mesh {
    let row = side + 1;
    let point = |at: u32| {
        let (x, z) = (f64::from(at % row), f64::from(at / row));
        [x, height(x, z), z]
    };
    let cells = (0..row * side).filter(|at| at % row < side);
    let triangles: Vec<_> = cells
        .flat_map(|at| [[at, at + row, at + row + 1], [at, at + row + 1, at + 1]])
        .collect();
    Mesh::from_arrays(&(0..row * row).map(point).collect::<Vec<_>>(), &triangles).unwrap()
}

/// The parts side by side in one mesh, not united.
pub(super) fn together(parts: &[Mesh]) -> Mesh {
    let (mut positions, mut triangles) = (Vec::new(), Vec::new());
    for part in parts.iter().map(Mesh::to_indexed) {
        triangles.extend(
            part.triangles
                .iter()
                .map(|of| of.map(|at| at + positions.len() as u32)),
        );
        positions.extend(part.positions);
    }
    Mesh::from_arrays(&positions, &triangles).unwrap()
}

pub(super) fn rotated(mut mesh: Mesh, turn: DQuat) -> Mesh {
    mesh.positions_mut()
        .iter_mut()
        .for_each(|at| *at = (turn * DVec3::from(*at)).into());
    mesh
}

pub(super) fn random_point(random: &mut fastrand::Rng, size: f64) -> [f64; 3] {
    [(); 3].map(|()| random.f64() * size)
}

pub(super) fn random_turn(random: &mut fastrand::Rng) -> DQuat {
    DQuat::from_array([(); 4].map(|()| random.f64() - 0.5)).normalize()
}

pub(super) fn combined(target: &Mesh, tool: &Mesh, operation: Operation) -> Mesh {
    let mut result = target.clone();
    boolean(&mut result, tool, &operation.into()).unwrap();
    result
}

pub(super) fn shells(mesh: &Mesh) -> usize {
    let mut seen = vec![false; mesh.slots::<TriangleId>()];
    let floods = |seed: &TriangleId| {
        let (mut stack, is_new) = (vec![*seed], !seen[seed.index()]);
        while let Some(triangle) = stack.pop() {
            if !std::mem::replace(&mut seen[triangle.index()], true) {
                stack.extend(mesh.triangle_neighbors(triangle).into_iter().flatten());
            }
        }
        is_new
    };
    mesh.triangles().filter(floods).count()
}

#[track_caller]
pub(super) fn assert_near(found: f64, expected: f64, what: impl std::fmt::Display) {
    assert!(
        (found - expected).abs() < 1e-8 * expected.abs().max(1.0),
        "{what}: {found}, not {expected}"
    );
}

/// Closed, manifold, with no triangle that has no area, and of this volume.
#[track_caller]
pub(super) fn assert_solid(mesh: &Mesh, volume: f64, case: impl std::fmt::Display) {
    assert_eq!(mesh.validate_manifold(), Ok(()), "{case}");
    assert!(mesh.is_closed(), "{case}: open");
    assert_near(mesh.volume(), volume, format_args!("{case}: volume"));
    for triangle in mesh.triangles() {
        let longest = mesh
            .triangle_edges(triangle)
            .map(|edge| mesh.edge_length(edge))
            .into_iter()
            .fold(0.0, f64::max);
        assert!(
            mesh.triangle_area(triangle) > 1e-13 * longest,
            "{case}: {triangle} is a sliver"
        );
    }
}

/// `OPENACRE_SEED_FACTOR` makes a run longer.
pub(super) fn seeds(usual: u64) -> u64 {
    usual * std::env::var("OPENACRE_SEED_FACTOR").map_or(1, |factor| factor.parse().unwrap())
}
