//! Generates the demo's world, bakes it in memory, and exports the first village as a model.
//!
//! `cargo run --release -p openacre --example demo_postcard -- village.glb [REACH] [SEED]`

use openacre::{BakeSettings, MemoryStorage, demo, export};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = std::env::args().skip(1);
    let path = args.next().unwrap_or_else(|| "village.glb".into());
    let reach: f64 = args.next().map_or(Ok(300.0), |reach| reach.parse())?;
    let seed = args.next().map_or(Ok(1), |seed| seed.parse())?;

    let source = demo::world(seed);
    let baked =
        openacre::bake_in_memory(&source, &MemoryStorage::default(), &BakeSettings::default())?;
    println!(
        "baked {} cells with {} props",
        baked.world.cell_count(),
        baked.props
    );

    let (spawn, _) = baked
        .world
        .find_entity("spawn/0")?
        .ok_or("the world has no village")?;
    let [x, _, z] = spawn.position;
    let mut settings = export::Settings::default();
    settings.region = Some([x - reach, z - reach, x + reach, z + reach]);
    let exported = export::to_file(&baked.world, &settings, &path)?;
    println!(
        "wrote {} triangles round x = {x}, z = {z} to {path}",
        exported.triangles
    );
    Ok(())
}
