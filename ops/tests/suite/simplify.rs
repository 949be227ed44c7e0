//! Simplification.

use std::collections::BTreeSet;

use openacre_ops::*;

use crate::samples::{
    assert_ground_layers, assert_near, ball, blocks, cube, euler, facade, ground, leaves, place,
    with,
};

fn rim(mesh: &Mesh) -> BTreeSet<[u64; 3]> {
    mesh.vertices()
        .filter(|&at| mesh.is_border_vertex(at))
        .map(|at| mesh.position(at).map(f64::to_bits))
        .collect()
}

/// Blocks that touch at faces, edges and corners. An even seed leaves holes in them.
fn rubble(seed: u64) -> Mesh {
    let mut random = fastrand::Rng::with_seed(seed);
    let cells: Vec<_> = (0..48)
        .filter(|_| random.bool())
        .map(|at| [at % 4, at / 4 % 4, at / 16])
        .collect();
    let mut mesh = blocks(&cells);
    let holes: Vec<_> = mesh
        .triangles()
        .filter(|_| seed.is_multiple_of(2) && random.u8(..12) == 0)
        .collect();
    mesh.remove_triangles(&holes).unwrap();
    mesh
}

#[test]
fn rough_terrain_still_faces_up_and_keeps_its_border() {
    for seed in 0..12 {
        let source = ground(128, |x, z| {
            6.0 * (x / 9.0 + f64::from(seed)).sin() * (z / 11.0).cos()
                + 0.6 * (1.3 * x + 0.7 * z).sin()
        });
        let mut mesh = if seed % 2 == 0 {
            source.clone()
        } else {
            Mesh::from_arrays(source.positions(), &source.to_indexed().triangles).unwrap()
        };
        simplify(
            &mut mesh,
            &with!(Simplify, ratio: Some(0.1), lock_border: true),
        )
        .unwrap();
        mesh.validate_manifold().unwrap();
        assert!((3270..=3276).contains(&mesh.triangle_count()));
        assert!(
            mesh.triangles()
                .all(|at| mesh.triangle_normal(at)[1] * mesh.triangle_area(at) > 1e-6)
        );
        assert_eq!(rim(&mesh), rim(&source));
    }
}

#[test]
fn the_line_between_mirrored_uvs_survives() {
    let mut mesh = ball(4);
    let uvs = mesh.ensure_uvs(0);
    for corner in mesh.corners().collect::<Vec<_>>() {
        let [x, y, z] = place(&mesh, corner).map(|x| x as f32);
        // A stereographic map of each half, so that only the mirror folds it.
        mesh.set(uvs, corner, [y, z].map(|along| along / (1.0 + x.abs())));
    }
    let count = mesh.triangle_count();
    simplify(
        &mut mesh,
        &with!(Simplify, ratio: Some(0.1), attribute_weight: 0.0),
    )
    .unwrap();
    assert!(mesh.triangle_count() <= count / 10 && mesh.is_closed());
    for triangle in mesh.triangles() {
        let xs = mesh.triangle_positions(triangle).map(|at| at[0]);
        assert!(xs.iter().all(|&x| x >= -1e-12) || xs.iter().all(|&x| x <= 1e-12));
        let [a, b, c] = triangle.corners().map(|at| mesh.get(uvs, at));
        assert!(((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])).abs() > 1e-5);
    }
}

#[test]
fn with_no_error_allowed_only_redundant_vertices_go() {
    let mut mesh = cube();
    recompute_normals(&mut mesh, None, &Normals::default()).unwrap();
    subdivide(
        &mut mesh,
        &with!(Subdivide, scheme: Scheme::Linear, levels: 3),
    )
    .unwrap();
    let report = simplify(&mut mesh, &with!(Simplify, max_error: Some(1e-6))).unwrap();
    assert_eq!(report.triangles, 12);
    assert_near(mesh.volume(), 1.0, 1e-12);
    for corner in mesh.corners() {
        let normal = mesh.get(mesh.normals().unwrap(), corner).map(f64::from);
        assert_eq!(normal, mesh.triangle_normal(corner.triangle()));
    }
}

#[test]
fn material_borders_and_a_painted_spot_stay_on_flat_ground() {
    let mut mesh = ground(32, |_, _| 0.0);
    let colors = mesh.ensure_colors();
    for corner in mesh.corners().collect::<Vec<_>>() {
        let inside = mesh
            .triangle_positions(corner.triangle())
            .iter()
            .all(|at| at[0] <= 10.0 && at[2] <= 7.0);
        mesh.set_material(corner.triangle(), Some(inside.into()));
        if place(&mesh, corner) == [20.0, 0.0, 20.0] {
            mesh.set(colors, corner, [0.0; 4]);
        }
    }
    simplify(&mut mesh, &with!(Simplify, triangles: Some(40))).unwrap();
    assert!(mesh.triangle_count() <= 40 && mesh.values(colors).contains(&[0.0; 4]));
    let painted = mesh.triangles().filter(|&at| mesh.material(at) == Some(1));
    assert_near(painted.map(|at| mesh.triangle_area(at)).sum(), 70.0, 1e-9);
    assert_near(mesh.area(), 1024.0, 1e-9);
    assert_ground_layers(&mesh, 0.0);
}

#[test]
fn kept_topology_survives_a_ratio_of_zero() {
    for seed in 0..100 {
        let mut mesh = rubble(seed);
        mesh.remove_layer(mesh.uvs(0).unwrap());
        let before = (euler(&mesh), mesh.is_closed(), mesh.triangle_count());
        assert!(
            simplify(
                &mut mesh,
                &with!(Simplify, ratio: Some(0.0), keep_topology: true)
            )
            .unwrap()
            .stuck
        );
        mesh.validate().unwrap();
        assert!(
            seed % 2 == 0 || (euler(&mesh), mesh.is_closed()) == (before.0, before.1),
            "seed {seed}"
        );
        assert!(mesh.triangle_count() < before.2, "seed {seed}");
    }
}

#[test]
fn the_error_follows_its_limit_far_from_the_origin() {
    let mut mesh = ball(5);
    mesh.positions_mut().iter_mut().for_each(|at| at[0] += 1e7);
    let source = mesh.clone();
    let report = simplify(&mut mesh, &with!(Simplify, max_error: Some(0.005))).unwrap();
    assert!(report.error <= 0.005 && report.triangles < source.triangle_count() / 3);
    assert!(
        source
            .positions()
            .iter()
            .all(|&at| mesh.nearest_point(at, 0.015).is_some())
    );
    assert!(simplify(&mut mesh, &with!(Simplify, ratio: Some(f64::NAN))).is_err());
}

#[test]
fn every_count_is_reached_and_what_was_closed_stays_so() {
    for seed in 0..60 {
        let mut source = rubble(seed);
        recompute_normals(&mut source, None, &Normals::default()).unwrap();
        for ratio in [0.0, 0.05, 0.2, 0.5] {
            let mut mesh = source.clone();
            let report = simplify(&mut mesh, &with!(Simplify, ratio: Some(ratio))).unwrap();
            mesh.validate().unwrap();
            let most = (source.triangle_count() as f64 * ratio) as usize;
            assert!(!report.stuck && report.triangles == mesh.triangle_count());
            assert!(
                (most.saturating_sub(8)..=most).contains(&report.triangles),
                "seed {seed}"
            );
            assert!(
                mesh.is_closed() || !source.is_closed(),
                "seed {seed} at {ratio}"
            );
        }
    }
}

#[test]
fn any_soup_of_triangles_reaches_its_count() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let scale = [1e-30, 1.0, 1e30][seed as usize % 3];
        let points =
            Vec::from_iter((0..12).map(|_| [(); 3].map(|()| f64::from(random.u8(..3)) * scale)));
        let triangles = Vec::from_iter((0..60).map(|_| [(); 3].map(|()| random.u32(..12))));
        let mut mesh = Mesh::from_arrays(&points, &triangles).unwrap();
        let uvs = mesh.ensure_uvs(0);
        mesh.values_mut(uvs)
            .fill_with(|| [random.f32(), [0.0, 1e30][random.usize(..2)]]);
        for level in lods(&mesh, &with!(Lods, min_triangles: 1)).unwrap() {
            level.mesh.validate().unwrap();
            assert!(level.error.is_finite(), "seed {seed}");
        }
        let most = random.usize(..40);
        simplify(&mut mesh, &with!(Simplify, triangles: Some(most))).unwrap();
        mesh.validate().unwrap();
        assert!(mesh.triangle_count() <= most, "seed {seed}");
    }
}

#[test]
fn a_cone_of_many_sides_keeps_its_shape() {
    let mut mesh = cone(&with!(Cone, segments: 5000)).unwrap();
    let volume = mesh.volume();
    simplify(&mut mesh, &with!(Simplify, triangles: Some(60))).unwrap();
    assert!(mesh.is_closed() && mesh.triangle_count() <= 60);
    assert_near(mesh.volume(), volume, 0.03 * volume);
}

#[test]
fn specks_go_before_the_body_does() {
    let mut mesh = ball(2);
    let body = mesh.triangle_count();
    for at in 0..40 {
        let corner = [2.0, f64::from(at) / 40.0, 0.0];
        let speck = cuboid_between(corner, corner.map(|x| x + 0.004)).unwrap();
        append(&mut mesh, &speck, &[]).unwrap();
    }
    simplify(&mut mesh, &with!(Simplify, triangles: Some(body))).unwrap();
    assert!(mesh.triangle_count() > body * 9 / 10 && mesh.bounds().unwrap().max[0] < 1.1);
}

#[test]
fn windows_on_a_palette_keep_their_colour_and_place() {
    let mut mesh = facade();
    simplify(&mut mesh, &with!(Simplify, triangles: Some(44))).unwrap();
    let uvs = mesh.uvs(0).unwrap();
    let mut glass = 0.0;
    for triangle in mesh.triangles() {
        let [a, b, c] = triangle.corners().map(|at| mesh.get(uvs, at));
        assert!(a == b && b == c, "{triangle} runs across the palette");
        glass += f64::from(a[0]) * mesh.triangle_area(triangle);
    }
    assert_near(glass, 4.0 * 16.0, 1e-6);
}

#[test]
fn leaves_keep_their_area_and_their_crown_as_they_merge() {
    let source = leaves();
    for ratio in [0.5, 0.1, 0.02] {
        let mut mesh = source.clone();
        simplify(&mut mesh, &with!(Simplify, ratio: Some(ratio))).unwrap();
        assert_near(mesh.area() / source.area(), 1.0, 0.1);
        assert_eq!(
            mesh.vertex_count(),
            2 * mesh.triangle_count(),
            "cards are whole"
        );
        let [old, new] = [&source, &mesh].map(|it| it.bounds().unwrap().size());
        (0..3).for_each(|axis| assert_near(new[axis] / old[axis], 1.0, 0.25));
    }
}
