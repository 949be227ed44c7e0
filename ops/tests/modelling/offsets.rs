//! Offsets and wraps, against the distance to boxes and Steiner's formula.

use std::f64::consts::PI;

use glam::DVec3;
use openacre_ops::*;
use serde_json::json;

use crate::oracles::*;

/// Negative inside.
fn distance_to_box(point: DVec3, (center, size): ([f64; 3], [f64; 3])) -> f64 {
    let beyond = (point - DVec3::from(center)).abs() - DVec3::from(size) / 2.0;
    beyond.max(DVec3::ZERO).length() + beyond.max_element().min(0.0)
}

fn middles(mesh: &Mesh) -> impl Iterator<Item = (TriangleId, DVec3)> {
    mesh.triangles().map(|it| {
        (
            it,
            mesh.triangle_positions(it)
                .map(DVec3::from)
                .iter()
                .sum::<DVec3>()
                / 3.0,
        )
    })
}

fn without_underside(mut mesh: Mesh) -> Mesh {
    let under: Vec<_> = mesh
        .triangles()
        .filter(|&it| mesh.triangle_normal(it)[1] < -0.9)
        .collect();
    mesh.remove_triangles(&under).unwrap();
    mesh
}

#[track_caller]
fn assert_closed(mesh: &Mesh, shells: usize) {
    mesh.validate_manifold().unwrap();
    assert!(mesh.is_closed());
    assert_eq!(partition(mesh, SplitBy::Connection).len(), shells);
}

#[test]
fn the_offset_of_overlapping_open_boxes_keeps_its_distance() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let far = if seed % 3 == 0 { 1e5 } else { 0.0 };
        let boxes = [(); 4].map(|()| {
            (
                [(); 3].map(|()| far + random.f64() * 1.2),
                [(); 3].map(|()| 0.5 + random.f64()),
            )
        });
        let (mut mesh, distance) = (Mesh::new(), 0.1 + 0.2 * random.f64());
        for (center, size) in boxes {
            append(&mut mesh, &without_underside(block(center, size)), &[]).unwrap();
        }
        offset(
            &mut mesh,
            with!(Offset {
                distance: Some(distance)
            }),
        )
        .unwrap();
        mesh.validate_manifold().unwrap();
        assert!(mesh.is_closed() && mesh.volume() > 0.0, "seed {seed}");
        for point in middles(&mesh).map(|it| it.1).chain(points(&mesh)) {
            let found = boxes
                .map(|it| distance_to_box(point, it))
                .into_iter()
                .fold(f64::MAX, f64::min);
            assert!(
                (found / distance - 1.0).abs() < 0.05,
                "seed {seed}: {found} at {point}, not {distance}"
            );
        }
    }
}

/// Where a slit or a wedge is thinner than the finest cell it ends raggedly, and this share of the area
/// may face across it.
const RAGGED_END: f64 = 0.003;

/// The most that the middle of a face or of an edge strays, as a share of the distance, and how much of
/// the area faces the wrong way.
fn strays(mesh: &Mesh, distance: f64, to_source: impl Fn(DVec3) -> f64) -> [f64; 2] {
    let middle = |it| {
        mesh.edge_vertices(it)
            .map(|at| DVec3::from(mesh.position(at)))
    };
    let edges = mesh.edges().map(middle).map(|[a, b]| a.midpoint(b));
    let errors =
        (middles(mesh).map(|it| it.1).chain(edges)).map(|it| to_source(it) / distance - 1.0);
    let is_folded = |&(face, middle): &(TriangleId, DVec3)| {
        let step = DVec3::from(mesh.triangle_normal(face)) * 1e-6;
        to_source(middle + step) - to_source(middle) < -0.5e-6
    };
    let folded: f64 = middles(mesh)
        .filter(is_folded)
        .map(|it| mesh.triangle_area(it.0))
        .sum();
    [
        errors.fold(0.0, |most, it| it.abs().max(most)),
        folded / mesh.area(),
    ]
}

#[test]
fn an_offset_keeps_its_distance_in_a_slit_that_narrows_to_nothing() {
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let turn = |angles: [f64; 3]| glam::DQuat::from_scaled_axis(angles.into());
        let whole = turn([(); 3].map(|()| 3.0 * random.f64()));
        // Their offsets part from nothing at one end to about a cell at the other.
        let (distance, slant) = (0.1, 0.01 + 0.02 * random.f64());
        let turns = [slant, -slant].map(|it| whole * turn([0.0, 0.0, it]));
        let boxes = [0.305, -0.305].map(|y| ([0.0, y, 0.0], [1.0, 0.4, 0.6]));
        let mut mesh = Mesh::new();
        for (turn, (center, size)) in turns.into_iter().zip(boxes) {
            let mut part = block(center, size);
            part.transform(&glam::DMat4::from_quat(turn).to_cols_array_2d());
            append(&mut mesh, &part, &[]).unwrap();
        }
        let settings = with!(Offset {
            distance: Some(distance),
            cell_size: Some(0.04)
        });
        let report = offset(&mut mesh, settings).unwrap();
        assert_closed(&mesh, 1);
        let [error, folded] = strays(&mesh, distance, |point| {
            let to_box = |at: usize| distance_to_box(turns[at].inverse() * point, boxes[at]);
            to_box(0).min(to_box(1))
        });
        assert!(
            error < 0.05 && report.error.is_none(),
            "seed {seed}: {error}"
        );
        assert!(folded < RAGGED_END, "seed {seed}: {folded}");
    }
}

#[test]
fn a_shrunk_wedge_keeps_its_distance_up_to_its_thin_edge() {
    let outline = [[0.0, 0.0], [3.0, -0.2], [3.0, 0.2]];
    let steps =
        json!([{"op": "prism", "outline": outline}, {"op": "transform", "rotate": [20, 30, 40]}]);
    let wedge = made(steps).mesh;
    let mut mesh = wedge.clone();
    offset(
        &mut mesh,
        with!(Offset {
            distance: Some(-0.08)
        }),
    )
    .unwrap();
    assert_closed(&mesh, 1);
    let height = |point: DVec3, face| {
        (point - DVec3::from(wedge.triangle_positions(face)[0]))
            .dot(wedge.triangle_normal(face).into())
    };
    let [error, folded] = strays(&mesh, -0.08, |point| {
        wedge
            .triangles()
            .map(|it| height(point, it))
            .fold(f64::MIN, f64::max)
    });
    assert!(error < 0.05 && folded < RAGGED_END, "{error}, {folded}");
}

#[test]
fn a_grown_box_has_steiners_volume_and_a_shrunk_one_keeps_its_corners() {
    let turned = json!({"op": "transform", "rotate": [20, 30, 40]});
    for distance in [0.5, 0.1, -0.1] {
        let result =
            made(json!([{"op": "box"}, turned, {"op": "offset", "distance": distance}])).mesh;
        assert_closed(&result, 1);
        assert_normals_face_out(&result);
        let grown = 1.0
            + 6.0 * distance
            + 3.0 * PI * distance * distance
            + 4.0 / 3.0 * PI * distance * distance * distance;
        let (volume, slack) = if distance > 0.0 {
            (grown, 0.005)
        } else {
            (0.512, 0.0005)
        };
        assert!(
            (result.volume() / volume - 1.0).abs() < slack,
            "{distance}: {}",
            result.volume()
        );
    }
}

#[test]
fn shrinking_ignores_the_faces_inside_overlapping_parts() {
    let mut bar = block([0.0; 3], [1.0; 3]);
    append(&mut bar, &block([0.8, 0.0, 0.0], [1.0; 3]), &[]).unwrap();
    offset(
        &mut bar,
        with!(Offset {
            distance: Some(-0.2)
        }),
    )
    .unwrap();
    assert_closed(&bar, 1);
    assert!((bar.volume() - 1.4 * 0.36).abs() < 1e-3, "{}", bar.volume());
}

#[test]
fn a_distance_far_below_a_cell_is_still_met() {
    let mut cube = block([0.0; 3], [1.0; 3]);
    offset(
        &mut cube,
        with!(Offset {
            distance: Some(0.005),
            cell_size: Some(0.05)
        }),
    )
    .unwrap();
    assert_closed(&cube, 1);
    let errors = points(&cube).map(|it| (distance_to_box(it, ([0.0; 3], [1.0; 3])) - 0.005).abs());
    assert!(
        errors.fold(0.0, f64::max) < 0.00025 && (cube.volume() - 1.03).abs() < 0.002,
        "{}",
        cube.volume()
    );
}

#[test]
fn a_sheet_grows_on_both_sides_with_its_uvs_and_material() {
    let steps = json!([{"op": "plane"}, {"op": "material", "material": "sail"}, {"op": "offset", "distance": 0.1}]);
    let slab = made(steps).mesh;
    assert_closed(&slab, 1);
    assert!((slab.volume() / (0.2 + 2.0 * PI * 0.01 + 4.0 / 3.0 * PI * 0.001) - 1.0).abs() < 0.01);
    for corner in slab.corners() {
        let ([x, _, z], [u, v]) = (
            slab.position(slab.corner_vertex(corner)),
            slab.get(slab.uvs(0).unwrap(), corner),
        );
        let errors =
            [(x, u), (z, v)].map(|(at, uv)| ((at + 0.5).clamp(0.0, 1.0) - f64::from(uv)).abs());
        assert!(errors[0].max(errors[1]) < 0.01 && slab.material(corner.triangle()) == Some(0));
    }
}

#[test]
fn no_face_of_an_offset_spans_a_seam_of_the_uvs() {
    let ball = made(json!([{"op": "cylinder"}, {"op": "offset", "distance": 0.1}])).mesh;
    let is_small = |[a, b, c]: [glam::Vec2; 3]| a.distance(b).max(b.distance(c)) < 0.2;
    assert!(ball.triangles().all(|it| is_small(uvs_of(&ball, it))));
}

#[test]
fn cavities_are_filled_unless_they_are_asked_for() {
    for (distance, keep, shells) in [
        (0.05, false, 1),
        (0.05, true, 2),
        (-0.05, false, 1),
        (-0.05, true, 2),
    ] {
        let step =
            json!({"op": "offset", "distance": distance, "keep_cavities": keep, "cell_size": 0.04});
        assert_closed(
            &made(json!([{"op": "box"}, {"op": "shell", "thickness": 0.25}, step])).mesh,
            shells,
        );
    }
}

#[test]
fn a_wrap_closes_round_loose_triangles_that_face_any_way() {
    let (mut random, ball) = (
        fastrand::Rng::with_seed(3),
        sphere(with!(Sphere { radius: 1.0 })).unwrap(),
    );
    let (mut positions, mut triangles) = (Vec::new(), Vec::new());
    for (triangle, middle) in middles(&ball) {
        let mut corners = ball
            .triangle_positions(triangle)
            .map(|it| middle.lerp(it.into(), 0.8).to_array());
        random.shuffle(&mut corners);
        triangles.push([0, 1, 2].map(|it| positions.len() as u32 + it));
        positions.extend(corners);
    }
    let mut soup = Mesh::from_arrays(&positions, &triangles).unwrap();
    append(&mut soup, &block([0.0; 3], [0.5; 3]), &[]).unwrap();
    shrink_wrap(
        &mut soup,
        with!(ShrinkWrap {
            gap: 0.3,
            cell_size: Some(0.05)
        }),
    )
    .unwrap();
    assert_closed(&soup, 1);
    assert!(points(&soup).all(|it| (it.length() - 1.0).abs() < 0.03));
    assert!(
        (soup.volume() / ball.volume() - 1.0).abs() < 0.02,
        "{}",
        soup.volume()
    );
}

#[test]
fn a_wrap_keeps_sheets_and_bridges_only_the_gaps_that_it_is_told_to() {
    for (gap, shells) in [(0.0, 2), (0.8, 1)] {
        let mut model = without_underside(block([0.0; 3], [1.0; 3]));
        append(
            &mut model,
            &plane(with!(Plane {
                center: [0.0, 0.8, 0.0]
            }))
            .unwrap(),
            &[],
        )
        .unwrap();
        shrink_wrap(
            &mut model,
            with!(ShrinkWrap {
                gap: gap,
                cell_size: Some(0.04)
            }),
        )
        .unwrap();
        assert_closed(&model, shells);
        let size = DVec3::from(model.bounds().unwrap().size());
        assert!(
            size.abs_diff_eq(DVec3::new(1.0, 1.3, 1.0), 0.02) && model.volume() > 0.99,
            "{size}"
        );
    }
}

#[test]
fn any_number_of_threads_gives_the_same_offset() {
    // Its hole all but closes, so some cells are split.
    let torus = json!({"op": "torus", "radius": 0.51, "tube_radius": 0.4});
    let on_threads = |count| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(count)
            .build()
            .unwrap();
        pool.install(|| made(json!([torus, {"op": "offset", "distance": 0.1}])))
    };
    assert_eq!(on_threads(1), on_threads(3));
}

#[test]
fn offsets_that_leave_nothing_or_need_too_much_are_refused() {
    let cube = made(json!([{"op": "box"}]));
    for (step, words) in [
        (json!({"op": "offset", "distance": 0}), "`distance`"),
        (
            json!({"op": "offset", "distance": -0.6}),
            "nothing would be left",
        ),
        (json!({"op": "offset", "cell_size": 1e-4}), "the limit is"),
        (json!({"op": "offset", "tolerance": 0}), "`tolerance`"),
    ] {
        assert_refused(&cube, step, words);
    }
    assert_refused(&Model::default(), json!({"op": "offset"}), "no triangles");
}
