//! Booleans of closed solids, against arithmetic.

use std::collections::BTreeSet;

use glam::{DQuat, DVec3};
use openacre_ops::Operation::{Difference, Intersection, Union};
use openacre_ops::{Boolean, Mesh, boolean};

use super::solids::*;

pub(super) type Voxels = BTreeSet<[i32; 3]>;

pub(super) fn lattice_block(random: &mut fastrand::Rng, size: i32) -> (Mesh, Voxels) {
    let low = [(); 3].map(|()| random.i32(0..size - 1));
    let high = low.map(|x| (x + random.i32(1..4)).min(size));
    let all = (0..size.pow(3)).map(|at| [at % size, at / size % size, at / size / size]);
    let voxels = all.filter(|at| (0..3).all(|axis| (low[axis]..high[axis]).contains(&at[axis])));
    (
        block(low.map(f64::from), high.map(f64::from)),
        voxels.collect(),
    )
}

#[track_caller]
pub(super) fn assert_voxels(mesh: &Mesh, voxels: &Voxels, case: String) {
    assert_solid(mesh, voxels.len() as f64, &case);
    let is_bare = |mut at: [i32; 3], way: usize| {
        at[way / 2] += [-1, 1][way % 2];
        !voxels.contains(&at)
    };
    let faces = voxels
        .iter()
        .map(|&at| (0..6).filter(|&way| is_bare(at, way)).count())
        .sum::<usize>();
    assert_near(mesh.area(), faces as f64, format_args!("{case}: area"));
}

/// Every other seed turns the lattice, so that flush faces are flush only to within rounding.
pub(super) fn lattice_turn(random: &mut fastrand::Rng, seed: u64) -> DQuat {
    if seed.is_multiple_of(2) {
        DQuat::IDENTITY
    } else {
        random_turn(random)
    }
}

#[test]
fn lattice_cuts_in_a_row_match_a_count_of_voxels() {
    for seed in 0..seeds(40) {
        let mut random = fastrand::Rng::with_seed(seed);
        let turn = lattice_turn(&mut random, seed);
        let mut mesh = rotated(block([0.0; 3], [8.0; 3]), turn);
        let mut voxels: Voxels = (0..512).map(|at| [at % 8, at / 8 % 8, at / 64]).collect();
        for step in 0..60 {
            let (tool, inside) = lattice_block(&mut random, 8);
            let operation = if step % 3 == 2 { Union } else { Difference };
            voxels = if operation == Union {
                &voxels | &inside
            } else {
                &voxels - &inside
            };
            boolean(&mut mesh, &rotated(tool, turn), &operation.into()).unwrap();
            assert_voxels(&mesh, &voxels, format!("seed {seed}, step {step}"));
            if seed % 4 < 2 {
                mesh = together(&[mesh]);
            }
        }
    }
}

#[test]
fn lattice_shapes_that_touch_themselves_are_valid_targets_and_tools() {
    for seed in 0..seeds(200) {
        let mut random = fastrand::Rng::with_seed(seed);
        let turn = lattice_turn(&mut random, seed);
        let [(a, in_a), (b, in_b)] = [(); 2].map(|()| {
            (0..4).fold((Mesh::new(), Voxels::new()), |(mesh, voxels), _| {
                let (part, inside) = lattice_block(&mut random, 5);
                (
                    combined(&mesh, &rotated(part, turn), Union),
                    &voxels | &inside,
                )
            })
        });
        for (operation, voxels) in [
            (Union, &in_a | &in_b),
            (Difference, &in_a - &in_b),
            (Intersection, &in_a & &in_b),
        ] {
            assert_voxels(
                &combined(&a, &b, operation),
                &voxels,
                format!("seed {seed}, {operation:?}"),
            );
        }
    }
}

#[test]
fn volumes_and_areas_add_up_and_undo_is_exact() {
    for seed in 0..seeds(100) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut target = rotated(
            ball(random_point(&mut random, 0.5), 1.0, 6),
            random_turn(&mut random),
        );
        let tool = rotated(
            rod(random_point(&mut random, 0.5), 0.7, 1.2),
            random_turn(&mut random),
        );
        let [union, difference, shared] = [Union, Difference, Intersection].map(|operation| {
            let (before, checkpoint) = (target.clone(), target.begin());
            boolean(&mut target, &tool, &operation.into()).unwrap();
            let result = target.clone();
            target.rollback(checkpoint);
            assert_eq!(target, before, "seed {seed}");
            result
        });
        assert!(shared.volume() > 0.1);
        assert_solid(&shared, target.volume() - difference.volume(), seed);
        assert_solid(&union, difference.volume() + tool.volume(), seed);
        assert_solid(&difference, union.volume() - tool.volume(), seed);
        assert_near(
            union.area() + shared.area(),
            target.area() + tool.area(),
            seed,
        );
    }
}

#[test]
fn tetrahedra_that_share_a_slanted_face_unite_with_no_inner_wall() {
    for seed in 0..seeds(1000) {
        let mut random = fastrand::Rng::with_seed(seed);
        let [a, b, c, p, q] = [(); 5].map(|()| DVec3::from(random_point(&mut random, 2.0)));
        let normal = (b - a).cross(c - a);
        let lifted = |point: DVec3, side: f64| {
            let height = (point - a).dot(normal.normalize());
            point + normal.normalize() * (side * height.abs() - height)
        };
        let [first, second] =
            [[a, b, c, lifted(p, 1.0)], [a, c, b, lifted(q, -1.0)]].map(|corners| {
                Mesh::from_arrays(
                    &corners.map(Into::into),
                    &[[0, 2, 1], [0, 1, 3], [1, 2, 3], [2, 0, 3]],
                )
                .unwrap()
            });
        let union = combined(&first, &second, Union);
        assert_solid(&union, first.volume() + second.volume(), seed);
        assert_near(
            union.area(),
            first.area() + second.area() - normal.length(),
            seed,
        );
        assert_eq!(
            (shells(&union), union.triangle_count()),
            (1, 6),
            "seed {seed}"
        );
        let difference = combined(&first, &second, Difference);
        assert_solid(&difference, first.volume(), seed);
        assert_near(difference.area(), first.area(), seed);
    }
}

#[test]
fn a_block_split_by_spheres_and_united_again_is_the_block() {
    for seed in 0..seeds(6) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut whole = block([0.0; 3], [10.0; 3]);
        for round in 0..20 {
            let sphere = ball(random_point(&mut random, 10.0), 1.0 + 4.0 * random.f64(), 8);
            let [rest, core] =
                [Difference, Intersection].map(|operation| combined(&whole, &sphere, operation));
            whole = if seed % 2 == 0 {
                combined(&rest, &core, Union)
            } else {
                combined(&core, &rest, Union)
            };
            let case = format!("seed {seed}, round {round}");
            assert_solid(&whole, 1000.0, &case);
            assert_near(whole.area(), 600.0, &case);
            assert_eq!(shells(&whole), 1, "{case}");
        }
    }
}

#[test]
fn two_thousand_holes_in_a_hollow_wall_add_only_their_own_corners() {
    let mut wall = combined(
        &block([0.0; 3], [50.0, 1.0, 40.0]),
        &block([0.1; 3], [49.9, 0.9, 39.9]),
        Difference,
    );
    let (mut random, mut places) = (fastrand::Rng::with_seed(1), (0..2000).collect::<Vec<u32>>());
    random.shuffle(&mut places);
    let expected = wall.volume() - 2000.0 * rod([0.0; 3], 0.3, 0.1).volume();
    for place in places {
        let center = [
            f64::from(place % 50) + 0.5,
            0.5,
            f64::from(place / 50) + 0.5,
        ];
        boolean(&mut wall, &rod(center, 0.3, 1.0), &Boolean::default()).unwrap();
    }
    assert_solid(&wall, expected, "wall");
    assert_eq!((wall.vertex_count(), shells(&wall)), (16 + 2000 * 64, 1));
}

#[test]
fn a_thousand_overlapping_cuts_remove_what_they_share_with_the_block() {
    let (mut random, mut mesh) = (fastrand::Rng::with_seed(2), block([0.0; 3], [10.0; 3]));
    let mut left = 1000.0;
    for _ in 0..1000 {
        let (center, turn) = (
            DVec3::from(random_point(&mut random, 10.0)),
            random_turn(&mut random),
        );
        let low = turn.inverse() * center;
        let tool = rotated(block(low.into(), (low + 1.2).into()), turn);
        left -= combined(&tool, &mesh, Intersection).volume();
        boolean(&mut mesh, &tool, &Boolean::default()).unwrap();
    }
    assert_solid(&mesh, left, "block");
    // A corner of a solid has three faces, so no vertex is left over if each has three normals.
    for vertex in mesh.vertices() {
        let normals: Vec<DVec3> = mesh
            .triangles_at(vertex)
            .map(|at| mesh.triangle_normal(at).into())
            .collect();
        let is_first = |&at: &usize| {
            normals[..at]
                .iter()
                .all(|other| other.distance(normals[at]) > 1e-6)
        };
        assert!((0..normals.len()).filter(is_first).count() >= 3, "{vertex}");
    }
}

#[test]
fn the_result_does_not_depend_on_the_order_of_the_triangles() {
    let shape = |mesh: &Mesh| {
        let bits = |triangle| {
            BTreeSet::from(
                mesh.triangle_positions(triangle)
                    .map(|at| at.map(f64::to_bits)),
            )
        };
        mesh.triangles().map(bits).collect::<BTreeSet<_>>()
    };
    for seed in 0..seeds(20) {
        let mut random = fastrand::Rng::with_seed(seed);
        let target = combined(
            &ball([0.0; 3], 2.0, 8),
            &block([0.0; 3], [3.0; 3]),
            Difference,
        )
        .to_indexed();
        let tool = rod(random_point(&mut random, 1.0), 1.0, 3.0);
        let mut shuffled = target.triangles.clone();
        random.shuffle(&mut shuffled);
        let [a, b] = [&target.triangles, &shuffled]
            .map(|triangles| Mesh::from_arrays(&target.positions, triangles).unwrap());
        assert!(
            shape(&combined(&a, &tool, Difference)) == shape(&combined(&b, &tool, Difference)),
            "seed {seed}"
        );
    }
}

#[test]
fn an_empty_mesh_is_a_solid_with_nothing_in_it() {
    let (cube, none) = (block([0.0; 3], [1.0; 3]), Mesh::new());
    for (operation, volumes) in [
        (Union, [1.0, 1.0]),
        (Difference, [1.0, 0.0]),
        (Intersection, [0.0, 0.0]),
    ] {
        assert_solid(&combined(&cube, &none, operation), volumes[0], "empty tool");
        assert_solid(
            &combined(&none, &cube, operation),
            volumes[1],
            "empty target",
        );
    }
    assert_eq!(combined(&cube, &cube, Difference).vertex_count(), 0);
}

#[test]
fn a_tool_that_is_no_solid_is_refused_by_name() {
    let cube = block([0.0; 3], [2.0; 3]);
    let mut broken = cube.clone();
    broken.positions_mut()[3][1] = f64::NAN;
    for (tool, cause) in [
        (block([-1.0, 1.0, -1.0], [1.0, 1.0, 1.0]), "flat"),
        (ground(2, |_, _| 1.0), "open"),
        (block([1.0; 3], [-1.0; 3]), "inside out"),
        (block([1.0; 3], [1e30; 3]), "largest coordinate"),
        (broken, "not finite"),
    ] {
        let mut target = cube.clone();
        let error = boolean(&mut target, &tool, &Boolean::default())
            .unwrap_err()
            .to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(target, cube);
    }
}

#[test]
fn any_number_of_threads_gives_the_same_large_boolean_and_it_can_be_undone() {
    let [target, tool] = [[0.0; 3], [0.1, 0.05, 0.02]].map(|center| ball(center, 1.0, 90));
    assert!(tool.triangle_count() > 10_000);
    let on_threads = |count| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build();
        let mut mesh = target.clone();
        let before = mesh.begin();
        pool.unwrap()
            .install(|| boolean(&mut mesh, &tool, &Difference.into()))
            .unwrap();
        let result = mesh.clone();
        mesh.rollback(before);
        assert!(mesh == target && result != target);
        result
    };
    assert!(on_threads(1) == on_threads(3));
}
