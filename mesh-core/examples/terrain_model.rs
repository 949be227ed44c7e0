//! Turns a heightmap into a model tinted by altitude, and draws it to a PNG beside the model.
//!
//! `cargo run -p openacre-mesh-core --example terrain_model -- N44W072.hgt terrain.glb`

use std::error::Error;
use std::path::PathBuf;

use openacre_mesh_core::{Attribute, Heightfield, IndexedMesh, Scene, formats, heightmap, preview};

/// A larger heightmap is thinned to about this many samples a side.
const SIDE: usize = 512;

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [source, model] = paths.as_slice() else {
        return Err("usage: terrain_model HEIGHTMAP MODEL".into());
    };
    let field = heightmap::read(source, &heightmap::Settings::default())?;
    let scene = Scene::from(surface(&field));
    formats::write(&scene, model)?;

    let picture = preview::render(&scene, &preview::Settings::default())?;
    let picture_path = model.with_extension("preview.png");
    std::fs::write(&picture_path, picture.to_png()?)?;
    println!("wrote {} and {}", model.display(), picture_path.display());
    Ok(())
}

fn surface(field: &Heightfield) -> IndexedMesh {
    let step = field.columns().max(field.rows()).div_ceil(SIDE);
    let [low, high] = field.range();
    // Where the file gives no spacing, make the ground ten times as wide as it is high.
    let guess = f64::from(high - low).max(1.0) * 10.0 / field.columns() as f64;
    let [dx, dz] = field.spacing.unwrap_or([guess; 2]);

    let (mut positions, mut colors) = (Vec::new(), Vec::new());
    for row in (0..field.rows()).step_by(step) {
        for column in (0..field.columns()).step_by(step) {
            let height = field.get(column, row);
            let y = f64::from(height) * field.height_scale.unwrap_or(1.0) + field.height_offset;
            positions.push([column as f64 * dx, y, row as f64 * dz]);
            let share = (height - low) / (high - low).max(1.0);
            colors.push([
                0.05 + 0.8 * share,
                0.2 + 0.6 * share,
                0.04 + 0.7 * share * share,
                1.0,
            ]);
        }
    }
    let [width, depth] = [field.columns(), field.rows()].map(|count| count.div_ceil(step) as u32);
    let corners =
        (0..depth - 1).flat_map(|row| (0..width - 1).map(move |column| row * width + column));
    let triangles = corners.flat_map(|at| {
        [
            [at, at + width, at + 1],
            [at + 1, at + width, at + width + 1],
        ]
    });
    let mut mesh = IndexedMesh::new(positions, triangles.collect());
    mesh.colors = Some(Attribute::per_vertex(colors));
    mesh
}
