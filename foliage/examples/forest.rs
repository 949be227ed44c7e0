//! Grows a mixed forest on hills, clears a road through it, fells a glade by hand, and writes the
//! plants for Houdini and the hand work as a layer file.
//!
//! `cargo run -p openacre-foliage --example forest -- FOLDER`

use std::path::PathBuf;

use openacre_foliage::formats::{self, Points};
use openacre_foliage::{
    Area, Band, Brush, Editor, Exclusion, HeightfieldSurface, Layers, Noise, Region, Site, Species,
};
use openacre_mesh_core::{Heightfield, Samples};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = PathBuf::from(std::env::args().nth(1).ok_or("give a folder to write to")?);
    let height = |at: usize| {
        60.0 + 40.0 * ((at % 257) as f32 / 30.0).sin() * ((at / 257) as f32 / 45.0).cos()
    };
    let field = Heightfield::new(257, 257, Samples::F32((0..257 * 257).map(height).collect()))?;
    let hills = HeightfieldSurface::new(&field, [4.0, 4.0]);

    // Oak wins the low ground and pine the high. Ferns grow only under them.
    let (mut oak, mut pine, mut fern) = (
        Species::new("oak", 9.0),
        Species::new("pine", 6.0),
        Species::new("fern", 2.5),
    );
    (oak.altitude, oak.viability) = (Some(Band::new(0.0, 50.0).soft(25.0)), 2.0);
    pine.noise = Some(Noise::new(200.0, 0.7));
    for tree in [&mut oak, &mut pine] {
        (tree.group, tree.shade_radius, tree.stand_depth) = (Some("canopy".to_owned()), 3.5, 24.0);
    }
    (fern.in_shade, fern.in_open, fern.align) = (0.6, 0.0, 1.0);

    let species = [oak, pine, fern];
    let road = [Exclusion::new(
        Region::spline(&[[0.0, 300.0], [500.0, 600.0], [1024.0, 450.0]], 6.0)?,
        2.0,
    )];
    let mut site = Site::new(1, &species, &hills);
    site.exclusions = &road;

    let mut editor = Editor::new(Layers::default());
    let felled = editor.erase(
        &site,
        None,
        &Brush::new(Region::circle([400.0, 400.0], 30.0)?),
    )?;
    let plants = editor.layers().plants(&site, Area::ALL)?;
    for (place, kind) in (0..).zip(&species) {
        println!(
            "{}: {}",
            kind.name,
            plants.iter().filter(|plant| plant.species == place).count()
        );
    }
    println!("felled by hand: {felled}");

    let names = species.iter().map(|kind| kind.name.clone()).collect();
    formats::write(&Points::new(names, plants), folder.join("forest.geo"))?;
    Ok(formats::write_layer(
        &editor.layers().hand,
        folder.join("hand.csv"),
    )?)
}
