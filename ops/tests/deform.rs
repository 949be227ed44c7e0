//! Deformers, against the geometry of what they move.

use glam::{DVec3, Vec3};
use openacre_mesh_core::{Matrix, matrix};
use openacre_ops::deform::*;

const ORIGIN: WorldPoint = WorldPoint([0.0; 3]);

/// An upright sheet a metre high, with `side` vertices each way, and weights that rise with it.
fn sheet(side: u32) -> Vertices {
    let point = |at: u32| [at % side, at / side].map(|step| step as f32 / (side - 1) as f32);
    let points: Vec<_> = (0..side * side)
        .map(point)
        .map(|[x, y]| ObjectPoint([x - 0.5, y, 0.0]))
        .collect();
    let weights: Vec<_> = points.iter().map(|point| point.0[1]).collect();
    let squares = (0..side * (side - 1)).filter(|at| at % side < side - 1);
    let triangles: Vec<_> = squares
        .flat_map(|at| [[at, at + 1, at + side], [at + 1, at + side + 1, at + side]])
        .collect();
    Vertices::new(
        &points,
        &vec![[0.0, 0.0, 1.0]; points.len()],
        &weights,
        &triangles,
    )
    .unwrap()
}

fn placed(at: [f64; 3], yaw: f64) -> Matrix {
    let (sin, cos) = (yaw.to_radians() / 2.0).sin_cos();
    matrix::compose(at, [0.0, sin, 0.0, cos], [1.0; 3])
}

/// All three layers, acting round a point from a time on.
fn storm(at: [f64; 3], start: f64) -> Stack {
    let mut stack = Stack::default();
    let (wind, blow, feet) = (
        stack.push(Wind::default()),
        stack.push(Shockwave::default()),
        stack.push(Trample::default()),
    );
    stack[wind].direction = [0.0, 0.0, 1.0];
    (stack[blow].center, stack[blow].start) = (WorldPoint([at[0] + 1.5, 0.0, at[2] + 1.0]), start);
    stack[feet].step(0, WorldPoint([at[0] + 0.2, at[1], at[2] + 0.5]), start);
    stack
}

fn deformed(
    stack: &Stack,
    time: f64,
    camera: WorldPoint,
    vertices: &Vertices,
    placement: &Matrix,
) -> Deformed {
    let mut out = Deformed::default();
    stack
        .frame(time, camera)
        .unwrap()
        .deform(vertices, placement, &mut out);
    out
}

fn tip_offset(stack: &Stack, time: f64, camera: WorldPoint, placement: &Matrix) -> Vec3 {
    deformed(stack, time, camera, &sheet(3), placement).offsets[7].into()
}

#[test]
fn the_vector_and_scalar_paths_give_the_same_bits() {
    for (seed, side) in (2..40).chain([300]).enumerate() {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let mut signed = || 4.0 * random.f64() - 2.0;
        let placement = matrix::compose(
            [(); 3].map(|()| signed()),
            [(); 4].map(|()| signed()),
            [(); 3].map(|()| signed()),
        );
        let (frame, vertices) = (
            storm([0.0; 3], 0.0)
                .frame(signed().abs(), WorldPoint([signed(); 3]))
                .unwrap(),
            sheet(side),
        );
        let (mut vector, mut scalar, mut positions) =
            (Deformed::default(), Deformed::default(), Vec::new());
        frame.deform(&vertices, &placement, &mut vector);
        frame.deform_scalar(&vertices, &placement, &mut scalar);
        frame.deform_positions(&vertices, &placement, &mut positions);
        assert!(
            vector == scalar && positions == scalar.positions,
            "seed {seed}"
        );
    }
}

#[test]
fn normals_match_the_moved_surface_with_every_layer_counted() {
    const SIDE: usize = 101;
    let mirrored = matrix::compose([0.0; 3], [0.1, 0.3, 0.0, 0.9], [-1.5, 1.0, 2.0]);
    for (placement, facing) in [
        (placed([0.0; 3], 0.0), 1.0),
        (placed([0.0; 3], 90.0), 1.0),
        (placed([0.0; 3], 180.0), 1.0),
        (mirrored, -1.0),
    ] {
        let out = deformed(
            &storm([0.0; 3], 0.0),
            0.3,
            ORIGIN,
            &sheet(SIDE as u32),
            &placement,
        );
        let still = deformed(&Stack::default(), 0.3, ORIGIN, &sheet(2), &placement).normals[0];
        let (point, mut errors, mut turn) = (
            |at: usize| Vec3::from(out.positions[at].0),
            Vec::new(),
            0.0_f32,
        );
        for at in (SIDE..SIDE * (SIDE - 1)).filter(|at| (1..SIDE - 1).contains(&(at % SIDE))) {
            let measured =
                (point(at + 1) - point(at - 1)).cross(point(at + SIDE) - point(at - SIDE)) * facing;
            errors.push(measured.angle_between(out.normals[at].into()).to_degrees());
            turn = turn.max(measured.angle_between(still.into()).to_degrees());
        }
        errors.sort_by(f32::total_cmp);
        assert!(
            errors[errors.len() * 95 / 100] < 0.3 && turn > 10.0,
            "{} {turn}",
            errors[errors.len() * 95 / 100]
        );
    }
}

#[test]
fn plants_lean_with_the_wind_however_they_are_turned_and_gusts_travel_with_it() {
    let mut stack = Stack::default();
    let wind = stack.push(Wind::default());
    (stack[wind].direction, stack[wind].flutter) = ([0.0, 5.0, 2.0], 0.0);
    let feet = stack.push(Trample::default());
    stack[feet].step(0, WorldPoint([-5.0, 0.0, 1.0]), 0.0);
    for (yaw, tick) in [0.0, 90.0, 180.0]
        .into_iter()
        .flat_map(|yaw| (0..50).map(move |tick| (yaw, f64::from(tick))))
    {
        let lean = tip_offset(&stack, tick / 7.0, ORIGIN, &placed([3.0, 0.0, 1.0], yaw));
        assert!(
            lean.x.abs() < 1e-6 && (0.0999..0.3501).contains(&lean.z),
            "{lean}"
        );
    }
    let peak_time = |z: f64, yaw: f64| {
        let lean = |&tick: &i32| {
            (tip_offset(
                &stack,
                f64::from(tick) / 100.0,
                ORIGIN,
                &placed([0.0, 0.0, z], yaw),
            )
            .z * 1e6) as i32
        };
        f64::from((0..300).max_by_key(lean).unwrap()) / 100.0
    };
    for yaw in [0.0, 90.0, 180.0] {
        let delay = peak_time(16.0, yaw) - peak_time(8.0, yaw);
        assert!((delay - 1.0).abs() < 0.35, "gusts move at 8 m/s");
    }
}

#[test]
fn every_vertex_stays_within_the_bounds_for_culling() {
    let hanging = matrix::compose([0.0, 2.0, 0.0], [1.0, 0.0, 0.0, 0.0], [3.0; 3]);
    let (mut stack, vertices, mut furthest) = (storm([0.0; 3], 0.0), sheet(9), 0.0_f32);
    let gale = stack.push(Wind::default());
    (stack[gale].lean, stack[gale].gust) = (1.0, 1.0);
    for (placement, tick) in [placed([0.0; 3], 30.0), hanging]
        .iter()
        .flat_map(|it| (0..300).map(move |tick| (it, tick)))
    {
        let (time, camera) = (f64::from(tick) / 60.0, WorldPoint([50.0, 2.0, -9.0]));
        let bounds = stack
            .frame(time, camera)
            .unwrap()
            .bounds(&vertices, placement)
            .unwrap();
        let out = deformed(&stack, time, camera, &vertices, placement);
        for (position, offset) in out.positions.iter().zip(out.offsets) {
            let at = DVec3::from(position.in_world(camera).0);
            assert_eq!(at.clamp(bounds.min.into(), bounds.max.into()), at);
            furthest = furthest.max(offset[0]);
        }
    }
    assert!(furthest > 1.95);
}

#[test]
fn wind_is_as_smooth_far_out_after_days_and_under_a_moving_camera() {
    let mut stack = Stack::default();
    stack.push(Wind::default());
    // The greatest change of speed between frames, and the least distance covered in ten.
    let roughness = |out: f64, start: f64| {
        let tip = |tick: i32| {
            let camera = WorldPoint([out - 20.0 + 0.37 * f64::from(tick % 100), 1.7, out + 5.0]);
            tip_offset(
                &stack,
                start + f64::from(tick) / 60.0,
                camera,
                &placed([out, 0.0, out], 0.0),
            )
        };
        let tips: Vec<_> = (0..1200).map(tip).collect();
        let jolts = tips
            .windows(3)
            .map(|it| (it[2] - 2.0 * it[1] + it[0]).length());
        let moves = tips
            .windows(10)
            .map(|it| it.windows(2).map(|pair| pair[0].distance(pair[1])).sum());
        (jolts.fold(0.0, f32::max), moves.fold(f32::MAX, f32::min))
    };
    let (near, far) = (roughness(0.0, 0.0), roughness(100_000.0, 72.0 * 3600.0));
    assert!(
        far.0 < 1.1 * near.0 && near.0 < 0.003 && far.1 > 0.5 * near.1 && near.1 > 0.005,
        "{near:?} {far:?}"
    );
}

#[test]
fn a_dent_falls_off_by_the_square_and_a_print_recovers_by_the_square() {
    let mut stack = Stack::default();
    let (blow, feet) = (
        stack.push(Shockwave::default()),
        stack.push(Trample::default()),
    );
    let sunk =
        |stack: &Stack, time, x| -tip_offset(stack, time, ORIGIN, &placed([x, -1.0, 0.0], 0.0)).y;
    for (time, x, depth) in [
        (0.0, 0.0, 0.6),
        (0.0, 1.5, 0.15),
        (0.0, 3.5, 0.0),
        (1.0, 6.0, -0.15),
        (2.0, 0.0, 0.0),
        (-1.0, 0.0, 0.0),
    ] {
        assert!(
            (sunk(&stack, time, x) - depth).abs() < 1e-5,
            "{time} s, {x} m"
        );
    }
    stack.set_enabled(blow, false);
    (0..=60).for_each(|tick| stack[feet].step(7, ORIGIN, f64::from(tick) / 60.0));
    for (time, share) in [(1.0, 1.0), (1.75, 0.25), (2.5, 0.0)] {
        assert!(
            (sunk(&stack, time, 0.0) - 0.35 * share).abs() < 1e-5,
            "{time} s"
        );
    }
    (0..600).for_each(|foot| stack[feet].step(foot, WorldPoint([foot as f64, 0.0, 0.0]), 3.0));
    assert!(
        sunk(&stack, 3.0, 23.0) > 0.3 && sunk(&stack, 3.0, 25.0) == 0.0,
        "the nearest prints count"
    );
}

#[test]
fn bad_settings_and_vertices_are_refused() {
    let mut stack = Stack::default();
    let wind = stack.push(Wind::default());
    assert!(stack.frame(f64::NAN, ORIGIN).is_err());
    stack[wind].direction = [0.0, 1.0, 0.0];
    assert!(
        stack
            .frame(0.0, ORIGIN)
            .unwrap_err()
            .to_string()
            .contains("`direction`")
    );
    let (points, normals) = ([ObjectPoint([0.0; 3])], [[0.0; 3]]);
    assert!(Vertices::new(&points, &normals, &[f32::NAN], &[]).is_err());
    assert!(Vertices::new(&points, &normals, &[1.0], &[[0, 0, 1]]).is_err());
    let lone = Vertices::new(&points, &normals, &[1.0], &[[0, 0, 0]]).unwrap();
    assert_eq!(
        deformed(&Stack::default(), 0.0, ORIGIN, &lone, &matrix::IDENTITY).normals,
        [[0.0, 1.0, 0.0]]
    );
}

#[test]
#[ignore = "needs glslangValidator"]
fn the_glsl_and_the_hlsl_compile() {
    let stack = storm([0.0; 3], 0.0);
    let (count, [glsl, hlsl]) = (
        stack.uniform_count(),
        [Language::Glsl, Language::Hlsl].map(|it| stack.shader(it)),
    );
    let main = "void main() { Deformed it = deform(a, b, c); n = it.normal; gl_Position = vec4(it.position, 1.0); }";
    let web = format!(
        "#version 300 es\nuniform vec4 deform_uniforms[{count}];\nin vec4 a, b, c;\nout vec3 n;\n{glsl}{main}"
    );
    let direct = format!(
        "cbuffer Deform {{ float4 deform_uniforms[{count}]; }};\n{hlsl}\
         float4 main(float4 a: POSITION, float4 b: TEXCOORD0, float4 c: TEXCOORD1): SV_Position {{ return float4(deform(a, b, c).position, 1); }}"
    );
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    for (name, source, flags) in [
        ("deform.vert", web, "-l"),
        ("deform.hlsl", direct, "-D -V -S vert -e main"),
    ] {
        std::fs::write(folder.join(name), source).unwrap();
        let mut command = std::process::Command::new("glslangValidator");
        let output = command
            .current_dir(folder)
            .args(flags.split(' '))
            .arg(name)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stdout)
        );
    }
}
