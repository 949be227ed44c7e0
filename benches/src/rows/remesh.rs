//! Remeshing beside MeshLib, to like counts: arrays in and out, on one thread.

use glam::DVec3;
use openacre_ops::{Mesh, Remesh};

use crate::{Sides, python_peer::PythonPeer, solids::Solid, time};

const TRIANGLES: f64 = 20_000.0;
/// Enough to beat MeshLib's angles. The default is more, for better ones.
const ROUNDS: u32 = 2;
const MODELS: [&str; 9] = [
    "solids/fandisk.obj",
    "solids/homer.obj",
    "solids/hull-body.obj",
    "solids/hull-mask.obj",
    "solids/mengerSponge3.glb",
    "solids/rocker-arm.obj",
    "solids/twin-left.obj",
    "solids/twin-right.obj",
    "meshes/wingnut.obj",
];

struct Quality {
    triangles: usize,
    /// The mean of each triangle's least angle, in degrees.
    least_angle: f64,
    /// The root mean square of the distances both ways, as a share of the diagonal.
    error: f64,
}

fn quality(original: &Mesh, result: &Mesh) -> Quality {
    let corners = |mesh: &Mesh, it| mesh.triangle_positions(it).map(DVec3::from);
    let least_angle = |it| {
        let [a, b, c] = corners(result, it);
        let angles =
            [[a, b, c], [b, c, a], [c, a, b]].map(|[a, b, c]| (b - a).angle_between(c - a));
        angles.into_iter().fold(1.1, f64::min).to_degrees()
    };
    let mean_square = |from: &Mesh, to: &Mesh| {
        let weighed = from.triangles().map(|it| {
            let middle = corners(from, it).into_iter().sum::<DVec3>() / 3.0;
            let hit = to.nearest_point(middle.into(), f64::INFINITY).unwrap();
            hit.distance.powi(2) * from.triangle_area(it)
        });
        weighed.sum::<f64>() / from.area()
    };
    let both_ways = mean_square(original, result).midpoint(mean_square(result, original));
    let triangles = result.triangle_count();
    Quality {
        triangles,
        least_angle: result.triangles().map(least_angle).sum::<f64>() / triangles as f64,
        error: both_ways.sqrt() / DVec3::from(original.bounds().unwrap().size()).length(),
    }
}

/// With our quality and theirs.
fn contest(name: &str, solid: Solid, meshlib: &PythonPeer) -> (Sides, [Quality; 2]) {
    let original = solid.ours();
    let length = (original.area() / TRIANGLES * 4.0 / 3f64.sqrt()).sqrt();
    let job = (meshlib.job().put_mesh("input", &solid)).put("edge_length", &[length]);
    job.run();
    let theirs = quality(&original, &job.get_mesh("result").ours());
    let ours = move |length, iterations| {
        let (mut mesh, mut settings) = (solid.ours(), Remesh::default());
        (settings.edge_length, settings.iterations) = (Some(length), iterations);
        openacre_ops::remesh(&mut mesh, None, &settings).unwrap();
        mesh.to_indexed()
    };
    // The two read a length differently.
    let length = (0..2).fold(length, |length, _| {
        length * (ours(length, ROUNDS).triangles.len() as f64 / theirs.triangles as f64).sqrt()
    });
    let result = Mesh::from_indexed(&ours(length, ROUNDS)).unwrap().0;
    assert!(result.triangle_count().abs_diff(theirs.triangles) < theirs.triangles / 5);
    let (by_default, rounds) = (ours.clone(), Remesh::default().iterations);
    let sides = Sides::new(move || job.run(), move || time(|| ours(length, ROUNDS)))
        .beside("ours by default", move || {
            time(|| by_default(length, rounds))
        });
    (sides.on(name), [quality(&original, &result), theirs])
}

pub(super) fn remesh() -> Vec<Sides> {
    let Some(meshlib) = PythonPeer::start("remesh.py", "meshlib") else {
        return Vec::new();
    };
    let (sides, qualities): (Vec<_>, Vec<_>) = (MODELS.into_iter())
        .filter_map(|name| Some(contest(name, Solid::read(name)?, &meshlib)))
        .unzip();
    // Ours keeps sharp edges, so on some models it trades angles for error.
    let mean = |of: fn(&Quality) -> f64| {
        [0, 1].map(|side| {
            qualities.iter().map(|it| of(&it[side])).sum::<f64>() / sides.len().max(1) as f64
        })
    };
    let (angles, errors) = (mean(|it| it.least_angle), mean(|it| it.error));
    eprintln!("  ours and MeshLib's: least angles {angles:.1?}, errors {errors:.5?}");
    assert!(angles[0] >= angles[1] && errors[0] <= errors[1]);
    sides
}
