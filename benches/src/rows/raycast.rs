//! Incoherent rays beside Embree, one at a time, on one thread. Both trees are built beforehand.

use glam::DVec3;

use super::operators::SHIP;
use crate::{Sides, python_peer::PythonPeer, solids::Solid, time};

const RAYS: usize = 200_000;

fn contest(name: &str, solid: &Solid, embree: &PythonPeer) -> Sides {
    let (mesh, mut random) = (solid.ours(), fastrand::Rng::with_seed(1));
    mesh.prepare_rays();
    let bounds = mesh.bounds().unwrap();
    let [min, size] = [bounds.min, bounds.size()].map(DVec3::from);
    let mut within = || min + size * DVec3::from([(); 3].map(|()| random.f64()));
    let ray = |_| {
        let origin = within();
        let direction = (within() - origin).normalize();
        (origin.to_array(), direction.to_array())
    };
    let (origins, directions): (Vec<_>, Vec<_>) = (0..RAYS).map(ray).unzip();
    let job = (embree.job().put_mesh("input", solid))
        .put("origins", &origins)
        .put("directions", &directions);
    let cast = move || {
        let hits = (origins.iter().zip(&directions))
            .map(|(&origin, &direction)| mesh.raycast(origin, direction, f64::INFINITY));
        Vec::from_iter(hits.map(|hit| hit.map_or(-1.0, |it| it.distance)))
    };

    job.run();
    let distances = cast().into_iter().zip(job.get::<f64>("distances"));
    let apart = distances.filter(|(ours, theirs)| (ours - theirs).abs() > size.length() * 1e-4);
    // Embree works in `f32`, so it sees a few edges otherwise.
    assert!(apart.count() < RAYS / 2_000, "{name}");
    let solid = solid.clone();
    Sides::new(move || job.run(), move || time(&cast))
        .beside("our tree", move || {
            let mesh = solid.ours();
            time(|| mesh.prepare_rays())
        })
        .on(name)
}

pub(super) fn raycast() -> Vec<Sides> {
    let Some(embree) = PythonPeer::start("raycast.py", "embreex") else {
        return Vec::new();
    };
    let rough = Solid::rough_ball();
    let ship = Solid::read(SHIP);
    [
        ("a rough ball of 1M triangles", Some(rough)),
        ("ship", ship),
    ]
    .into_iter()
    .filter_map(|(name, solid)| Some(contest(name, &solid?, &embree)))
    .collect()
}
