//! Deforming 300,000 vertices, on one thread.

use std::hint::black_box;

use glam::{Vec2, Vec3, Vec3A, Vec4};
use openacre_mesh_core::matrix::IDENTITY;
use openacre_ops::deform::{
    Deformed, ObjectPoint, Shockwave, Stack, Trample, Vertices, Wind, WorldPoint,
};

use crate::{Sides, on_one_thread, time};

const SIDE: usize = 548;

/// Ground 40 m across, whose weight rises from one side to the other.
fn field() -> Vertices {
    let place = |at: usize| [at % SIDE, at / SIDE].map(|step| step as f32 / SIDE as f32);
    let points = (0..SIDE * SIDE)
        .map(place)
        .map(|[x, z]| ObjectPoint([40.0 * x - 20.0, 0.0, 40.0 * z - 20.0]));
    let weights: Vec<_> = (0..SIDE * SIDE).map(|at| place(at)[0]).collect();
    let corners = (0..SIDE * (SIDE - 1)).filter(|at| at % SIDE < SIDE - 1);
    let triangles =
        corners.flat_map(|at| [[at, at + SIDE, at + 1], [at + 1, at + SIDE, at + SIDE + 1]]);
    let triangles: Vec<_> = triangles
        .map(|corners| corners.map(|at| at as u32))
        .collect();
    Vertices::new(
        &points.collect::<Vec<_>>(),
        &vec![[0.0, 1.0, 0.0]; SIDE * SIDE],
        &weights,
        &triangles,
    )
    .unwrap()
}

/// The three layers as one would write them with glam, from the same numbers. It skips what is out
/// of a print's reach.
fn offset(given: &[f32], at: Vec3A, weight: f32) -> Vec3A {
    let wave = |phase: f32| {
        let from_peak = (phase - (phase + 12_582_912.0 - 12_582_912.0)).abs();
        1.0 + from_peak * from_peak * (32.0 * from_peak - 24.0)
    };
    let ((wind, blow, feet), flat) = (
        (&given[..9], &given[9..16], &given[16..]),
        Vec2::new(at.x, at.z),
    );
    let flutter = wave(flat.dot(Vec2::new(0.3125, 0.234375)) + wind[8]);
    let gust = wave(flat.dot(Vec2::new(wind[5], wind[6])) + wind[7] + 0.06 * flutter);
    let lean = Vec2::from_slice(wind)
        .rotate(Vec2::new(wind[2] + wind[3] * gust, wind[4] * flutter))
        * weight
        * weight;

    let distance = flat.distance(Vec2::from_slice(blow));
    let (dent, ring) = (
        (1.0 - distance * blow[3]).max(0.0),
        (1.0 - ((distance - blow[5]) * blow[6]).powi(2)).max(0.0),
    );

    let (mut aside, mut pressure) = (Vec2::ZERO, 0.0);
    for print in feet[3..].chunks_exact(4).take_while(|print| print[3] > 0.0) {
        let from = (at - Vec3A::from_slice(print)) * Vec3A::new(1.0, 1.0 / 3.0, 1.0) * feet[0];
        if from.length_squared() < 1.0 {
            let press = (1.0 - from.length_squared()).powi(2) * print[3];
            (aside, pressure) = (aside + Vec2::new(from.x, from.z) * press, pressure + press);
        }
    }
    let level = lean + (3.5 * aside).clamp_length_max(1.0) * feet[2] * weight;
    Vec3A::new(
        level.x,
        blow[4] * ring * ring - blow[2] * dent * dent - feet[1] * weight * pressure.min(1.0),
        level.y,
    )
}

/// Both sides give positions, normals and offsets. The baseline finds normals by two more samples.
pub(super) fn vs_scalar() -> Sides {
    let (mut stack, vertices) = (Stack::default(), field());
    stack.push(Wind::default());
    stack.push(Shockwave::default());
    let feet = stack.push(Trample::default());
    (0..4).for_each(|foot| stack[feet].step(foot, WorldPoint([5.0 + foot as f64, 0.0, 2.0]), 0.5));
    let frame = stack.frame(0.7, WorldPoint([0.0; 3])).unwrap();
    let (given, rest): (_, Vec<_>) = (frame.uniforms().concat(), vertices.attributes().collect());
    let placement = glam::Affine3A::from_mat4(glam::Mat4::from_cols_array_2d(
        &frame.object_to_camera(&IDENTITY),
    ));
    let plain = move |out: &mut Vec<[Vec3; 3]>| {
        out.clear();
        out.extend(rest.iter().map(|vertex| {
            let [point, along, across] = vertex.map(Vec4::from);
            let at = placement.transform_point3a(Vec3A::from_vec4(point));
            let moved = offset(&given, at, point.w);
            let tangent = |way: Vec4| {
                let step = placement.transform_vector3a(Vec3A::from_vec4(way)) * 0.002;
                step + offset(&given, at + step, point.w + way.w * 0.002) - moved
            };
            [
                at + moved,
                tangent(along).cross(tangent(across)).normalize(),
                moved,
            ]
            .map(Vec3::from)
        }));
    };
    let (mut theirs, mut ours) = (Vec::new(), Deformed::default());
    plain(&mut theirs);
    frame.deform(&vertices, &IDENTITY, &mut ours);
    assert!(
        theirs
            .iter()
            .zip(&ours.positions)
            .all(|(it, ours)| it[0].distance(ours.0.into()) < 1e-4)
    );
    let unlike = theirs
        .iter()
        .zip(&ours.normals)
        .filter(|(it, ours)| it[1].distance((**ours).into()) > 0.05);
    assert!(
        unlike.count() < theirs.len() / 1000,
        "normals differ only along creases"
    );
    Sides::new(
        move || time(|| plain(black_box(&mut theirs))),
        move || on_one_thread(|| time(|| frame.deform(&vertices, &IDENTITY, black_box(&mut ours)))),
    )
}
