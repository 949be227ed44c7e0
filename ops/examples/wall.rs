//! A hollow wall takes bullet holes and cracks, then breaks into pieces with hulls for physics.

mod output;

use std::time::Instant;

use openacre_ops::pipeline::{Cause, Model};
use openacre_ops::{self as ops, Boolean, Error, Mesh, Operation};

const IMPACT: [f64; 3] = [0.5, 1.5, 0.15];

fn block(size: [f64; 3]) -> Result<Mesh, Error> {
    let mut settings = ops::Cuboid::default();
    (settings.size, settings.center) = (size, [0.0, 1.25, 0.0]);
    ops::cuboid(&settings)
}

/// Turns a tool that was made along y so that it points through the wall.
fn aimed(mut tool: Mesh, at: [f64; 3]) -> Result<Mesh, Error> {
    let mut settings = ops::Transform::default();
    (settings.rotate, settings.translate) = ([90.0, 0.0, 0.0], at);
    ops::transform(&mut tool, None, &settings).map(|()| tool)
}

fn bullet(random: &mut fastrand::Rng) -> Result<Mesh, Error> {
    let mut settings = ops::Cone::default();
    (settings.radius, settings.top_radius) = (0.02, 0.04 + 0.04 * random.f64());
    (settings.height, settings.segments) = (0.5, 9);
    aimed(
        ops::cone(&settings)?,
        [3.4 * random.f64() - 1.7, 0.4 + 1.8 * random.f64(), 0.0],
    )
}

/// A zigzag that narrows as it runs out from the impact.
fn crack(heading: f64, random: &mut fastrand::Rng) -> Result<Mesh, Error> {
    let (sin, cos) = heading.to_radians().sin_cos();
    let wander: Vec<_> = (0..8).map(|_| 0.12 * (random.f64() - 0.5)).collect();
    let point = |(step, side): (usize, f64)| {
        let (along, across) = (
            0.13 * step as f64,
            wander[step] + side * 0.003 * (8 - step) as f64,
        );
        [along * cos - across * sin, along * sin + across * cos]
    };
    let mut settings = ops::Prism::default();
    settings.outline = (0..8)
        .map(|step| (step, 1.0))
        .chain((0..8).rev().map(|step| (step, -1.0)))
        .map(point)
        .collect();
    settings.height = 0.06;
    aimed(ops::prism(&settings)?, IMPACT)
}

fn main() -> Result<(), Cause> {
    let mut wall = Model::from(block([4.0, 2.5, 0.3])?);
    let [plaster, brick] = ["plaster", "brick"].map(|name| wall.material_named(name));
    wall.materials[plaster as usize].base_color = [0.8, 0.75, 0.62, 1.0];
    wall.materials[brick as usize].base_color = [0.4, 0.1, 0.05, 1.0];
    let materials = wall.mesh.ensure_materials();
    wall.mesh.values_mut(materials).fill(plaster);

    let mut cut = Boolean::default();
    (cut.operation, cut.material) = (Operation::Difference, Some(brick));
    let mut random = fastrand::Rng::with_seed(3);
    let mut tools = vec![block([3.8, 2.3, 0.14])?];
    for shot in 0..30 {
        tools.push(if shot < 25 {
            bullet(&mut random)?
        } else {
            crack(72.0 * f64::from(shot), &mut random)?
        });
    }
    let start = Instant::now();
    for tool in &tools {
        ops::boolean(&mut wall.mesh, tool, &cut)?;
    }
    println!(
        "{} cuts in {:.1?}; {:.4} m³ is left",
        tools.len(),
        start.elapsed(),
        wall.mesh.volume()
    );
    output::save(&wall, "wall", [[2.5, 2.4, 5.6], [0.0, 1.2, 0.0]])?;

    let mut settings = ops::Fracture::default();
    (settings.pieces, settings.impact, settings.material) = (36, Some(IMPACT), Some(brick));
    let start = Instant::now();
    let pieces = ops::fracture_pieces(&wall.mesh, &settings)?;
    let hulls: Vec<_> = pieces
        .iter()
        .map(|piece| ops::convex_hull(piece, &Default::default()))
        .collect::<Result<_, _>>()?;
    let volume: f64 = pieces.iter().map(Mesh::volume).sum();
    println!(
        "{} pieces with hulls in {:.1?}; together {volume:.4} m³",
        pieces.len(),
        start.elapsed()
    );
    for (name, meshes) in [("wall_pieces", pieces), ("wall_hulls", hulls)] {
        wall.set_pieces(
            meshes
                .into_iter()
                .map(flung)
                .collect::<Result<Vec<_>, _>>()?,
        )?;
        output::save(&wall, name, [[3.5, 3.0, 7.5], [0.0, 1.2, 0.0]])?;
    }
    Ok(())
}

/// Moves a piece away from the impact, as the first frames of a simulation would.
fn flung(mut piece: Mesh) -> Result<Mesh, Error> {
    let [x, y, _] = piece.bounds().map_or(IMPACT, |bounds| bounds.center());
    let (away, mut settings) = ([x - IMPACT[0], y - IMPACT[1]], ops::Transform::default());
    settings.translate = [
        0.25 * away[0],
        0.25 * away[1],
        0.25 / (0.3 + away[0].hypot(away[1])),
    ];
    ops::transform(&mut piece, None, &settings).map(|()| piece)
}
