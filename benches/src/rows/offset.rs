//! Offsetting beside MeshLib, at like error: arrays in and out, on one thread.

use glam::DVec3;
use openacre_ops::{Mesh, Offset};

use crate::{Sides, on_one_thread, python_peer::PythonPeer, solids::Solid, time};

/// As a share of the model's diagonal.
const DISTANCE: f64 = 1.0 / 30.0;
/// Each side takes the largest cell with which 99.9% of its area is within this share of the distance.
const MOST_ERROR: f64 = 0.05;

/// As shares of the distance, at the triangles' centres: what 99.9% of the area is within, and the mean.
fn errors(original: &Mesh, result: &Mesh, distance: f64) -> [f64; 2] {
    let weighed = |triangle| {
        let middle = result
            .triangle_positions(triangle)
            .map(DVec3::from)
            .iter()
            .sum::<DVec3>()
            / 3.0;
        let hit = original
            .nearest_point(middle.into(), f64::INFINITY)
            .unwrap();
        (
            (hit.distance / distance - 1.0).abs(),
            result.triangle_area(triangle),
        )
    };
    let (mut errors, area) = (
        Vec::from_iter(result.triangles().map(weighed)),
        result.area(),
    );
    errors.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut worse = 0.0;
    let bound = errors.iter().find(|it| {
        worse += it.1;
        worse > area / 1000.0
    });
    [
        bound.unwrap().0,
        errors.iter().map(|it| it.0 * it.1).sum::<f64>() / area,
    ]
}

fn contest(name: &str, solid: Solid, meshlib: &PythonPeer) -> Sides {
    let original = solid.ours();
    let distance = DVec3::from(original.bounds().unwrap().size()).length() * DISTANCE;
    let largest_cell = |side: &str, offset: &dyn Fn(f64) -> Mesh| {
        let mut cells = (15..80).map(|tenths| distance * 10.0 / f64::from(tenths));
        let is_fine = |&cell: &f64| {
            let result = offset(cell);
            let (errors, triangles) = (
                errors(&original, &result, distance),
                result.triangle_count(),
            );
            let is_fine = errors[0] <= MOST_ERROR && result.is_closed();
            if is_fine {
                eprintln!(
                    "  {name}, {side}: {triangles} triangles, bound and mean of errors {errors:.4?}"
                );
            }
            is_fine
        };
        cells.find(is_fine).unwrap()
    };
    let job = |cell: f64| {
        (meshlib.job().put_mesh("input", &solid))
            .put("distance", &[distance])
            .put("voxel_size", &[cell])
    };
    let job = job(largest_cell("MeshLib", &|cell| {
        let job = job(cell);
        job.run();
        job.get_mesh("result").ours()
    }));
    let ours = move |cell_size| {
        on_one_thread(|| {
            let (mut mesh, mut settings) = (solid.ours(), Offset::default());
            (settings.distance, settings.cell_size) = (Some(distance), cell_size);
            openacre_ops::offset(&mut mesh, &settings).unwrap();
            mesh.to_indexed()
        })
    };
    let cell = largest_cell("ours", &|cell| {
        Mesh::from_indexed(&ours(Some(cell))).unwrap().0
    });
    let by_default = ours.clone();
    Sides::new(move || job.run(), move || time(|| ours(Some(cell))))
        .beside("ours by default", move || time(|| by_default(None)))
        .on(name)
}

pub(super) fn offset() -> Vec<Sides> {
    let Some(meshlib) = PythonPeer::start("offset.py", "meshlib") else {
        return Vec::new();
    };
    let contest = |name| Some(contest(name, Solid::read(name)?, &meshlib));
    ["solids/fandisk.obj", "solids/homer.obj"]
        .into_iter()
        .filter_map(contest)
        .collect()
}
