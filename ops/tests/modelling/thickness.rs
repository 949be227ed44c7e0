//! Shells and filled holes, against the volumes and distances that arithmetic gives.

use openacre_ops::*;
use serde_json::json;

use crate::oracles::*;

#[test]
fn a_sheet_becomes_a_slab_on_the_side_that_is_asked_for() {
    for front in [0.0, 0.5, 1.0] {
        let sheet = json!({"op": "plane", "size": [4, 3], "segments": [3, 2]});
        let slab = made(
            json!([sheet, {"op": "tangents"}, {"op": "shell", "thickness": 0.1, "front": front}]),
        )
        .mesh;
        assert_solid(&slab, 1.2);
        assert_near(slab.bounds().unwrap().max[1], 0.1 * front);
        assert_normals_face_out(&slab);
        // Every face has the texel density of the sheet.
        assert!(
            slab.triangles()
                .all(|it| (uv_area(&slab, it).abs() * 12.0 - slab.triangle_area(it)).abs() < 1e-5)
        );
    }
}

#[test]
fn a_shell_has_even_walls_round_corners() {
    let (cube, shell) = (
        json!({"op": "box", "segments": [2, 3, 1]}),
        json!({"op": "shell", "thickness": 0.1}),
    );
    let hollow = made(json!([cube, shell])).mesh;
    assert!(hollow.is_closed() && (hollow.volume() - (1.0 - 0.512)).abs() < 1e-6);
    let open = json!([cube, {"op": "select", "facing": [0, 1, 0]}, {"op": "delete"}, shell]);
    let tub = made(open).mesh;
    assert!(tub.is_closed() && (tub.volume() - (1.0 - 0.64 * 0.9)).abs() < 1e-6);
}

#[test]
fn a_shell_of_any_selection_is_closed_and_leaves_the_rest() {
    for seed in 0..40 {
        let (mut random, mut ball) = (
            fastrand::Rng::with_seed(seed),
            sphere(with!(Sphere {
                segments: 9,
                rings: 5
            }))
            .unwrap(),
        );
        let chosen: Vec<_> = ball.triangles().filter(|_| random.bool()).collect();
        let rest = ball.triangle_count() - chosen.len();
        let report = shell(&mut ball, Some(&chosen), with!(Shell {})).unwrap();
        let solid = extract(&ball, &report.triangles).unwrap();
        solid.validate_manifold().unwrap();
        assert!(
            solid.is_closed() && solid.volume() > 0.0 && report.folded_triangles == 0,
            "seed {seed}"
        );
        assert_eq!(ball.triangle_count() - solid.triangle_count(), rest);
    }
}

#[test]
fn a_shell_thicker_than_the_model_reports_its_folds() {
    let mut ring = torus(with!(Torus {})).unwrap();
    assert!(
        shell(&mut ring, None, with!(Shell { thickness: 0.2 }))
            .unwrap()
            .folded_triangles
            > 0
    );
}

#[test]
fn a_filled_hole_follows_a_sphere() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let facing = [(); 3].map(|()| random.f64() - 0.5);
        let holed = json!([{"op": "sphere", "radius": 1}, {"op": "select", "facing": facing, "max_angle": 35}, {"op": "delete"}]);
        let (mut curved, mut flat) = (made(holed.clone()).mesh, made(holed).mesh);
        let depth = |mesh: &mut Mesh, settings: &FillHoles| {
            let report = fill_holes(mesh, settings).unwrap();
            assert!(mesh.is_closed());
            let middle = |&it: &TriangleId| {
                mesh.triangle_positions(it)
                    .map(glam::DVec3::from)
                    .iter()
                    .sum::<glam::DVec3>()
                    / 3.0
            };
            report
                .triangles
                .iter()
                .map(|it| (middle(it).length() - 1.0).abs())
                .fold(0.0, f64::max)
        };
        assert!(
            depth(&mut flat, with!(FillHoles { crease_angle: 0.0 })) > 0.1,
            "seed {seed}"
        );
        let error = depth(&mut curved, with!(FillHoles {}));
        assert!(error < 0.04, "seed {seed}: {error}");
        assert_normals_face_out(&curved);
    }
}

#[test]
fn the_open_end_of_a_box_or_a_tube_gets_a_flat_lid() {
    for shape in ["box", "cylinder"] {
        let whole = made(json!([{"op": shape}])).mesh;
        let steps = json!([{"op": shape}, {"op": "select", "facing": [0, 1, 0]}, {"op": "delete"}, {"op": "fill-holes"}]);
        assert_solid(&made(steps).mesh, whole.volume());
    }
}
