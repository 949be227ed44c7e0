//! Unwrapping beside xatlas: arrays in and out, on one thread.

use glam::{DVec2, DVec3};
use openacre_ops::Unwrap;

use super::operators::{SHIP, kit_names};
use crate::{Sides, on_one_thread, python_peer::PythonPeer, solids::Solid, time};

struct Quality {
    /// The share of the atlas that triangles cover.
    used: f64,
    /// The L2 stretch of Sander et al., "Texture Mapping Progressive Meshes", 2001; 1 for none.
    stretch: f64,
}

/// `uvs` has each corner's, from 0 to 1 across an atlas of this `size`.
fn quality(solid: &Solid, uvs: &[[[f64; 2]; 3]], size: DVec2) -> Quality {
    let (mut area, mut flat_area, mut squares) = (0.0, 0.0, 0.0);
    for (corners, uvs) in solid.triangles.iter().zip(uvs) {
        let [a, b, c] = corners.map(|it| DVec3::from(solid.positions[it as usize]));
        let [p, q, r] = uvs.map(|it| DVec2::from(it) * size);
        let ([b, c], [q, r]) = ([b - a, c - a], [q - p, r - p]);
        let (doubled, flat) = (b.cross(c).length(), q.perp_dot(r).abs());
        // xatlas leaves the thinnest triangles out, which is not held against it.
        if flat > 1e-6 {
            let along = [b * r.y - c * q.y, c * q.x - b * r.x].map(|it| it / flat);
            squares += along[0]
                .length_squared()
                .midpoint(along[1].length_squared())
                * doubled;
            (area, flat_area) = (area + doubled, flat_area + flat);
        }
    }
    Quality {
        used: flat_area / 2.0 / size.element_product(),
        stretch: (squares / area * flat_area / area).sqrt(),
    }
}

/// With our quality and theirs. Their atlas may take any shape, and ours is a square.
fn contest(name: &str, solid: Solid, xatlas: &PythonPeer) -> (Sides, [Quality; 2]) {
    let job = xatlas.job().put_mesh("input", &solid);
    job.run();
    let size = job.get::<[f64; 2]>("size")[0];
    let theirs = quality(&solid, &job.get("uvs"), size.into());
    let input = solid.clone();
    let ours = move || {
        let mut mesh = input.ours();
        openacre_ops::unwrap(&mut mesh, None, &Unwrap::default()).unwrap();
        let layer = mesh.uvs(0).unwrap();
        let uvs = |corner| mesh.get(layer, corner).map(f64::from);
        Vec::from_iter(mesh.triangles().map(|it| it.corners().map(uvs)))
    };
    let own = quality(&solid, &ours(), DVec2::splat(1024.0));
    (
        Sides::new(move || job.run(), move || on_one_thread(|| time(&ours))).on(name),
        [own, theirs],
    )
}

pub(super) fn unwrap() -> Vec<Sides> {
    let Some(xatlas) = PythonPeer::start("unwrap.py", "xatlas") else {
        return Vec::new();
    };
    let mut names = kit_names();
    names.extend([SHIP, "meshes/boot.obj"].map(String::from));
    let (sides, qualities): (Vec<_>, Vec<_>) = (names.iter())
        .filter_map(|name| Some(contest(name, Solid::read(name)?, &xatlas)))
        .unzip();
    let mean = |of: fn(&Quality) -> f64| {
        [0, 1].map(|side| {
            qualities.iter().map(|it| of(&it[side])).sum::<f64>() / sides.len().max(1) as f64
        })
    };
    let (used, stretch) = (mean(|it| it.used), mean(|it| it.stretch));
    eprintln!("  ours and xatlas's: used {used:.3?}, stretch {stretch:.4?}");
    assert!(used[0] >= used[1] && stretch[0] <= stretch[1]);
    sides
}
