//! Differences beside C++ Manifold or its Rust port, whichever is faster: arrays in and out, on one thread.

use glam::{DQuat, DVec3};
use manifold_rust::manifold::Manifold;
use openacre_ops::{Boolean, Mesh, Solidify, boolean, solidify};

use crate::{Sides, on_one_thread, python_peer::PythonPeer, solids::Solid, time};

fn read(name: &str) -> Option<Solid> {
    Solid::read(&format!("solids/{name}"))
}

/// A copy that is turned about its middle, and one that is slid along X, so that faces lie in each other.
fn copies(solid: &Solid) -> [(&'static str, Solid); 2] {
    let points = || solid.positions.iter().map(|&it| DVec3::from(it));
    let (min, max) = (
        points().fold(DVec3::MAX, DVec3::min),
        points().fold(DVec3::MIN, DVec3::max),
    );
    let (middle, turn) = (
        min.midpoint(max),
        DQuat::from_axis_angle(DVec3::new(1.0, 2.0, 3.0).normalize(), 0.5),
    );
    let moved = |to: &dyn Fn(DVec3) -> DVec3| Solid {
        positions: points().map(|it| to(it).into()).collect(),
        triangles: solid.triangles.clone(),
    };
    [
        ("turned", moved(&|it| middle + turn * (it - middle))),
        ("slid", moved(&|it| it + DVec3::X * (max.x - min.x) / 10.0)),
    ]
}

fn pairs() -> Vec<(String, [Solid; 2])> {
    let mut pairs = Vec::new();
    for bands in [23, 90, 358] {
        let pair = [[0.0; 3], [0.6, 0.45, 0.3]].map(|center| Solid::sphere(center, 1.0, bands));
        pairs.push((
            format!("spheres of {} triangles", pair[0].triangles.len()),
            pair,
        ));
    }
    for [a, b] in [
        ["hull-body.obj", "hull-mask.obj"],
        ["twin-left.obj", "twin-right.obj"],
    ] {
        pairs.extend(
            read(a)
                .zip(read(b))
                .map(|pair| (format!("{a} less {b}"), pair.into())),
        );
    }
    for name in [
        "fandisk.obj",
        "homer.obj",
        "rocker-arm.obj",
        "mengerSponge3.glb",
    ] {
        let Some(solid) = read(name) else { continue };
        pairs.extend(
            copies(&solid).map(|(how, copy)| (format!("{name}, {how}"), [solid.clone(), copy])),
        );
    }
    pairs
}

fn contest(name: String, pair: [Solid; 2], cpp: Option<&PythonPeer>) -> Sides {
    let arrays = pair.each_ref().map(Solid::peer_arrays);
    let cpp = cpp.map(|it| it.job().put_mesh("a", &pair[0]).put_mesh("b", &pair[1]));
    // We resolve a tool's crossings with itself. Manifold counts what they turn inside out as negative.
    let mut tool = pair[1].ours();
    let signed_volume = tool.volume();
    solidify(&mut tool, &Solidify::default()).unwrap();
    let tolerance = 1e-6 * pair[0].ours().volume() + (tool.volume() - signed_volume).abs();
    let ours = move || {
        let mut mesh = pair[0].ours();
        boolean(&mut mesh, &pair[1].ours(), &Boolean::default()).unwrap();
        mesh.to_indexed()
    };
    let port = move || {
        let [a, b] = arrays.each_ref().map(Manifold::from_mesh_gl64);
        a.difference(&b).get_mesh_gl64(-1)
    };

    let result = Mesh::from_indexed(&ours()).unwrap().0;
    assert!(
        result.is_closed() && result.validate_manifold().is_ok(),
        "{name}"
    );
    let volumes = [
        Some(Manifold::from_mesh_gl64(&port()).volume()),
        cpp.as_ref()
            .inspect(|it| _ = it.run())
            .map(|it| it.get("volume")[0]),
    ];
    for volume in volumes.into_iter().flatten() {
        assert!(
            (result.volume() - volume).abs() < tolerance,
            "{name}: {} against {volume}",
            result.volume()
        );
    }
    let faster = move || cpp.iter().map(|it| it.run()).fold(time(&port), Ord::min);
    let threaded = ours.clone();
    Sides::new(faster, move || on_one_thread(|| time(&ours)))
        .beside("ours on all cores", move || time(&threaded))
        .on(name)
}

pub(super) fn booleans() -> Vec<Sides> {
    let cpp = PythonPeer::start("boolean.py", "manifold3d");
    let contests = pairs().into_iter();
    contests
        .map(|(name, pair)| contest(name, pair, cpp.as_ref()))
        .collect()
}
