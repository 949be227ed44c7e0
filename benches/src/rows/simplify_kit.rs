//! Simplifying game models, beside meshoptimizer's permissive mode.

use glam::DVec3;
use meshopt::{SimplifyOptions, VertexDataAdapter, typed_to_bytes};
use openacre_mesh_core::{IndexedMesh, Mesh};
use openacre_ops::{Lods, Simplify, lods, simplify};

use super::operators::{SHIP, kit_names, read};
use crate::{Named, Sides, named, time};

const CHAIR: &str = "art/chair/plastic_monobloc_chair_01_1k.gltf";
/// For each vertex's normal, and then its UV.
const WEIGHTS: [f32; 5] = [0.5, 0.5, 0.5, 1.0, 1.0];
/// With none, its pruning removes whole models.
const ERROR_LIMIT: f32 = 0.1;

/// The mean distance from each surface to the other, over the diagonal. Under 0.0001 counts as that.
fn mean_error(source: &Mesh, simple: &Mesh) -> f64 {
    const POINTS: usize = 1500;
    let size = DVec3::from(source.bounds().unwrap().size()).length();
    let one_way = |from: &Mesh, to: &Mesh| {
        let (mut random, share) = (fastrand::Rng::with_seed(1), from.area() / POINTS as f64);
        let (mut area, mut count, mut sum) = (0.0, 0.0, 0.0);
        for triangle in from.triangles() {
            area += from.triangle_area(triangle);
            while area > (count + 0.5) * share {
                let [a, b, c] = from.triangle_positions(triangle).map(DVec3::from);
                let point = a.lerp(b.lerp(c, random.f64()), random.f64().sqrt());
                let hit = to.nearest_point(point.into(), size / 20.0);
                sum += hit.map_or(size / 20.0, |it| it.distance);
                count += 1.0;
            }
        }
        sum / count
    };
    ((one_way(source, simple) + one_way(simple, source)) / 2.0 / size).max(1e-4)
}

/// With our error over theirs, at the count that they reach; `None` if they remove nothing.
fn contest(source: &Mesh, percent: usize) -> Option<(Sides, f64)> {
    let drawn = (source.to_indexed()).to_render(IndexedMesh::DEFAULT_CREASE_ANGLE);
    let narrow = Vec::from_iter(drawn.positions.iter().map(|at| at.map(|x| x as f32)));
    let attributes: Vec<f32> = (drawn.normals.iter().zip(&drawn.uvs[0]))
        .flat_map(|(&[x, y, z], &[u, v])| [x, y, z, u, v])
        .collect();
    let (locks, target) = (
        vec![false; narrow.len()],
        source.triangle_count() * percent / 100,
    );
    let theirs = move || {
        meshopt::simplify_with_attributes_and_locks(
            &drawn.indices,
            &VertexDataAdapter::new(typed_to_bytes(&narrow), 12, 0).unwrap(),
            &attributes,
            &WEIGHTS,
            size_of_val(&WEIGHTS),
            &locks,
            3 * target,
            ERROR_LIMIT,
            SimplifyOptions::Permissive | SimplifyOptions::Prune,
            None,
        )
    };
    let reference = Mesh::from_arrays(&drawn.positions, theirs().as_chunks().0).unwrap();
    let count = Some(reference.triangle_count()).filter(|&it| it < source.triangle_count())?;
    let (mut simple, mut settings) = (source.clone(), Simplify::default());
    settings.triangles = Some(count);
    simplify(&mut simple, &settings).unwrap();
    assert!(simple.triangle_count() <= count && simple.is_closed() >= source.is_closed());
    let error = mean_error(source, &simple) / mean_error(source, &reference);
    let source = source.clone();
    let ours = move || {
        let mut mesh = source.clone();
        time(|| simplify(&mut mesh, &settings).unwrap())
    };
    Some((Sides::new(move || time(&theirs), ours), error))
}

/// Each side starts from its own form of the model: they from vertex buffers, and we from a `Mesh`.
pub(super) fn simplify_kit() -> Vec<Sides> {
    let (mut all, mut logs) = (Vec::new(), 0.0);
    for name in kit_names().into_iter().chain([SHIP.into(), CHAIR.into()]) {
        let Some(model) = read(&name) else { continue };
        for percent in [50, 10] {
            if let Some((sides, error)) = contest(&model.mesh, percent) {
                assert!(
                    error < 2.5,
                    "{name} at {percent}% has {error} times their error"
                );
                all.push(sides.on(format!("{name} to {percent}%")));
                logs += error.ln();
            }
        }
    }
    if !all.is_empty() {
        let mean = (logs / all.len() as f64).exp();
        eprintln!("  our error is {mean:.2} of theirs, as a geometric mean");
        assert!(mean <= 1.0);
    }
    all
}

pub(super) fn chains() -> Vec<Named> {
    let models = [
        ("house", "art/town/building-small-c.glb"),
        ("pine", "art/trees/pine.gltf"),
        ("ship", SHIP),
    ];
    let timing = |(name, file)| {
        let mesh = read(file)?.mesh;
        Some(named(name, move || {
            time(|| lods(&mesh, &Lods::default()).unwrap())
        }))
    };
    models.into_iter().filter_map(timing).collect()
}
