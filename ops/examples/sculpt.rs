//! Sculpts an overhang and digs a cave, on two sizes of terrain: a stroke costs the same on both.

mod output;

use std::time::{Duration, Instant};

use openacre_ops::pipeline::{Cause, Model};
use openacre_ops::{self as ops, Brush, Error, Mesh};

/// Rolling ground, with a vertex every metre.
fn terrain(side: u32) -> Result<Mesh, Error> {
    let mut settings = ops::Plane::default();
    (settings.size, settings.segments) = ([f64::from(side); 2], [side; 2]);
    let mut ground = ops::plane(&settings)?;
    for [x, y, z] in ground.positions_mut() {
        *y = 1.2 * (*x / 9.0).sin() * (*z / 7.0).cos() + 0.3 * (*x / 2.7 + *z / 3.1).sin();
    }
    ops::recompute_normals(&mut ground, None, &Default::default())?;
    ground.prepare_queries();
    Ok(ground)
}

enum Stroke {
    /// A brush at the first point that a ray meets: its origin, then its direction.
    Brush(Brush, [[f64; 3]; 2], f64, [f64; 3]),
    /// A ball of rock taken out.
    Dig([f64; 3]),
}

fn strokes() -> Vec<Stroke> {
    const DOWN: [f64; 3] = [0.0, -1.0, 0.0];
    let raise = (0..30).map(|dab| {
        Stroke::Brush(
            Brush::Push,
            [[f64::from(dab % 5) * 4.0 - 8.0, 99.0, -4.0], DOWN],
            11.0,
            [0.0, 1.0, 0.0],
        )
    });
    let level = (0..3).map(|dab| {
        Stroke::Brush(
            Brush::Flatten,
            [[f64::from(dab) * 4.0 - 4.0, 99.0, -4.0], DOWN],
            6.0,
            [0.0, 1.0, 0.0],
        )
    });
    let pull = (0..16).map(|dab| {
        Stroke::Brush(
            Brush::Push,
            [
                [f64::from(dab % 2) * 2.5 + 2.5, 10.0, 99.0],
                [0.0, 0.0, -1.0],
            ],
            3.6,
            [0.0, 0.0, 1.0],
        )
    });
    let dig = (0..14).map(|step| {
        Stroke::Dig([
            -5.0 + 0.15 * f64::from(step),
            2.2,
            6.0 - 1.5 * f64::from(step),
        ])
    });
    raise.chain(level).chain(pull).chain(dig).collect()
}

fn apply(ground: &mut Mesh, stroke: &Stroke, rock: u32) -> Result<(), Cause> {
    match *stroke {
        Stroke::Brush(brush, [from, towards], radius, direction) => {
            let mut dab = ops::Sculpt::default();
            dab.center = ground
                .raycast(from, towards, f64::INFINITY)
                .ok_or("the stroke misses the ground")?
                .position;
            (dab.brush, dab.radius, dab.direction) = (brush, radius, Some(direction));
            (dab.amount, dab.edge_length) = (0.75, Some(0.9));
            ops::sculpt(ground, &dab)?;
        }
        Stroke::Dig(center) => {
            let (mut ball, mut cut) = (ops::Sphere::default(), ops::Boolean::default());
            (ball.center, ball.radius, ball.segments, ball.rings) = (center, 2.6, 16, 8);
            (cut.terrain, cut.material) = (true, Some(rock));
            ops::boolean(ground, &ops::sphere(&ball)?, &cut)?;
        }
    }
    Ok(())
}

fn main() -> Result<(), Cause> {
    for side in [64, 640] {
        let mut ground = Model::from(terrain(side)?);
        let [grass, rock] = ["grass", "rock"].map(|name| ground.material_named(name));
        ground.materials[grass as usize].base_color = [0.2, 0.33, 0.08, 1.0];
        ground.materials[rock as usize].base_color = [0.3, 0.25, 0.2, 1.0];
        let materials = ground.mesh.ensure_materials();
        ground.mesh.values_mut(materials).fill(grass);

        let (triangles, mut times) = (ground.mesh.triangle_count(), Vec::<Duration>::new());
        for stroke in strokes() {
            let start = Instant::now();
            apply(&mut ground.mesh, &stroke, rock)?;
            times.push(start.elapsed());
        }
        times.sort();
        println!(
            "{triangles} triangles: {} strokes, median {:.1?}, slowest {:.1?}",
            times.len(),
            times[times.len() / 2],
            times[times.len() - 1]
        );
        if side == 64 {
            let steep: Vec<_> = ground
                .mesh
                .triangles()
                .filter(|&it| ground.mesh.triangle_normal(it)[1] < 0.55)
                .collect();
            steep
                .into_iter()
                .for_each(|it| ground.mesh.set(materials, it, rock));
            output::save(&ground, "sculpt", [[-24.0, 11.0, 42.0], [0.0, 5.0, 0.0]])?;
        }
    }
    Ok(())
}
