//! Draws a meadow in the wind, under a walker and struck by a shockwave. The pictures go to the folder
//! given as an argument, or to `target/examples`.

use std::path::PathBuf;

use openacre_mesh_core::{Attribute, IndexedMesh, matrix, preview};
use openacre_ops::deform::{Deformed, Shockwave, Stack, Trample, Vertices, Wind, WorldPoint};

/// Ground and blades. Red is the weight: 0 at a root, and 1 at a tip.
fn meadow() -> Result<IndexedMesh, openacre_ops::Error> {
    let mut settings = openacre_ops::Plane::default();
    (settings.size, settings.segments) = ([10.0; 2], [80; 2]);
    let (mut meadow, mut random) = (
        openacre_ops::plane(&settings)?.to_indexed(),
        fastrand::Rng::with_seed(1),
    );
    meadow.colors = Some(Attribute::per_vertex(vec![
        [0.0, 0.0, 0.0, 1.0];
        meadow.positions.len()
    ]));
    let heights = (0..10).map(|vertex| f64::from(vertex / 2) / 4.0);
    let points = heights
        .clone()
        .zip([-1.0, 1.0].iter().cycle())
        .map(|(up, side)| [side * 0.018 * (1.1 - up), 0.5 * up, 0.0]);
    let triangles = (0..4)
        .flat_map(|joint| [[0, 1, 2], [1, 3, 2]].map(|corners| corners.map(|it| 2 * joint + it)));
    let mut blade = IndexedMesh::new(points.collect(), triangles.collect());
    blade.colors = Some(Attribute::per_vertex(
        heights.map(|up| [up as f32, 0.0, 0.0, 1.0]).collect(),
    ));
    for _ in 0..14_000 {
        let ([x, z, turn], mut copy) = ([(); 3].map(|()| random.f64() - 0.5), blade.clone());
        copy.transform(&matrix::compose(
            [9.8 * x, 0.0, 9.8 * z],
            [0.0, turn, 0.0, 1.0],
            [0.8 + 0.4 * random.f64(); 3],
        ));
        meadow.append(&copy);
    }
    Ok(meadow)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args_os()
        .nth(1)
        .map_or("target/examples".into(), PathBuf::from);
    let mesh = meadow()?.to_render(80.0);
    let (vertices, mut stack) = (Vertices::of_colored(&mesh, 0)?, Stack::default());
    let (wind, feet, blow) = (
        stack.push(Wind::default()),
        stack.push(Trample::default()),
        stack.push(Shockwave::default()),
    );
    (stack[wind].gust, stack[wind].gust_spacing, stack[wind].lean) = (0.5, 5.0, 0.0);
    for tick in 0..=60 {
        let time = f64::from(tick) / 60.0 - 0.5;
        stack[feet].step(
            0,
            WorldPoint([5.0 * time - 1.0, 0.0, 1.0 + (5.0 * time).sin()]),
            time,
        );
    }
    for name in ["wind", "trample", "shockwave"] {
        stack.set_enabled(wind, name == "wind");
        stack.set_enabled(feet, name == "trample");
        stack.set_enabled(blow, name == "shockwave");
        let mut moved = Deformed::default();
        stack
            .frame(0.5, WorldPoint([0.0; 3]))?
            .deform(&vertices, &matrix::IDENTITY, &mut moved);

        // What has moved far is drawn paler, as bent grass is.
        let color = |(rest, [x, y, z]): (&[f32; 4], &[f32; 3])| {
            let pale = 1.2 * (x * x + y * y + z * z).sqrt();
            [
                0.04 + 0.1 * rest[0] + 0.7 * pale,
                0.1 + 0.3 * rest[0] + 0.45 * pale,
                0.02 + 0.1 * pale,
                1.0,
            ]
        };
        let mut drawn = IndexedMesh::new(
            moved
                .positions
                .iter()
                .map(|it| it.0.map(f64::from))
                .collect(),
            mesh.indices.as_chunks().0.to_vec(),
        );
        drawn.colors = Some(Attribute::per_vertex(
            mesh.colors.iter().zip(&moved.offsets).map(color).collect(),
        ));
        drawn.normals = Some(Attribute::per_vertex(moved.normals));
        let mut settings = preview::Settings::default();
        (settings.size, settings.eye, settings.target) =
            ([400, 260], Some([0.0, 5.0, 9.5]), Some([0.0, -0.3, 0.6]));
        let path = folder.join(format!("{name}.png"));
        std::fs::write(&path, preview::render_mesh(&drawn, &settings)?.to_png()?)?;
        println!("wrote {}", path.display());
    }
    Ok(())
}
