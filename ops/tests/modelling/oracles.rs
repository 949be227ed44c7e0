//! Plain arithmetic to judge meshes by, and a few shapes.

use glam::{DVec3, Vec2, Vec3};
use openacre_ops::pipeline::{Arguments, Pipeline, PipelineError, Runner};
use openacre_ops::{Mesh, Model, TriangleId, cuboid, prism};
use serde_json::Value;

#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64) {
    assert!(
        (found - expected).abs() <= 1e-9 * expected.abs().max(1.0),
        "{found} is not {expected}"
    );
}

#[track_caller]
pub(crate) fn assert_solid(mesh: &Mesh, volume: f64) {
    mesh.validate_manifold().unwrap();
    assert!(mesh.is_closed());
    assert_near(mesh.volume(), volume);
}

#[track_caller]
pub(crate) fn assert_normals_face_out(mesh: &Mesh) {
    for corner in mesh.corners() {
        let normal = Vec3::from(mesh.get(mesh.normals().unwrap(), corner)).as_dvec3();
        assert!(
            (normal.length() - 1.0).abs() < 1e-5,
            "{corner} has {normal}"
        );
        assert!(
            normal.dot(mesh.triangle_normal(corner.triangle()).into()) > 0.3,
            "{corner} has {normal}"
        );
    }
}

pub(crate) fn uvs_of(mesh: &Mesh, triangle: TriangleId) -> [Vec2; 3] {
    triangle
        .corners()
        .map(|corner| mesh.get(mesh.uvs(0).unwrap(), corner).into())
}

/// Positive if the texture is not mirrored.
pub(crate) fn uv_area(mesh: &Mesh, triangle: TriangleId) -> f64 {
    let [a, b, c] = uvs_of(mesh, triangle).map(|uv| uv.as_dvec2());
    (c - a).perp_dot(b - a) / 2.0
}

pub(crate) fn points(mesh: &Mesh) -> impl Iterator<Item = DVec3> {
    mesh.vertices().map(|vertex| mesh.position(vertex).into())
}

pub(crate) fn block(center: [f64; 3], size: [f64; 3]) -> Mesh {
    cuboid(with!(Cuboid {
        center: center,
        size: size
    }))
    .unwrap()
}

/// A letter U of 7 m², and so 7 m³.
pub(crate) fn horseshoe() -> Mesh {
    let outline = [
        [0, 0],
        [3, 0],
        [3, 3],
        [2, 3],
        [2, 1],
        [1, 1],
        [1, 3],
        [0, 3],
    ];
    prism(with!(Prism {
        outline: outline.map(|point| point.map(f64::from)).to_vec()
    }))
    .unwrap()
}

/// Runs steps that are given as a JSON list.
pub(crate) fn run_steps(
    model: &mut Model,
    steps: Value,
    inputs: &[(&str, &Model)],
) -> Result<(), PipelineError> {
    let mut arguments = Arguments::default();
    for &(name, input) in inputs {
        arguments.inputs.insert(name.into(), input.clone().into());
    }
    let pipeline = Pipeline::of_steps(steps.as_array().unwrap().clone())?;
    Runner::with_cache_limit(0)
        .run(&pipeline, model, &arguments)
        .map(drop)
}

#[track_caller]
pub(crate) fn made(steps: Value) -> Model {
    let mut model = Model::default();
    run_steps(&mut model, steps, &[]).unwrap();
    model
}

/// The step fails with these words, and changes nothing.
#[track_caller]
pub(crate) fn assert_refused(model: &Model, step: Value, words: &str) {
    let mut after = model.clone();
    let error = run_steps(&mut after, Value::Array(vec![step]), &[])
        .unwrap_err()
        .to_string();
    assert!(error.contains(words), "{error}");
    assert_eq!(&after, model);
}
