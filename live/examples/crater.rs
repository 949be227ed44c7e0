//! Digs a crater in level terrain, and undoes it. Each edit gives a new revision of the world.

use openacre_live::Live;
use openacre_live::baker::WorldSource;
use openacre_live::baker::source::{Input, Terrain};
use openacre_live::edit::{Carve, Edit, ErrorCode, Op, Shape};
use openacre_mesh_core::{Heightfield, Samples};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let level = Heightfield::new(257, 257, Samples::U16(vec![10; 257 * 257]))?;
    let mut source = WorldSource::default();
    let terrain = source.terrain.insert(Terrain::new(Input::memory(level)));
    (terrain.spacing, terrain.height_scale) = (Some([1.0; 2]), Some(1.0));
    source.edits = Some(folder.path().join("world.edits"));

    let (world, baked) = Live::start(source, folder.path().join("baked"), &Default::default())?;
    println!("baked  {}", baked.world.hash());

    let shape = Shape::Sphere {
        center: [100.0, 10.0, 100.0],
        radius: 4.0,
    };
    let dug = world.edit(Edit::new("shell", Op::Subtract(Carve::new(shape))))?;
    println!("dug    {}", dug.world);

    let undo = |edit: &str| Op::Undo { edit: edit.into() };
    let undone = world.edit(Edit::new("mend", undo("shell")))?;
    println!("undone {}", undone.world);

    match world.edit(Edit::new("mend again", undo("mine"))) {
        Err(error) if error.code == ErrorCode::NoSuchEdit => println!("refused: {error}"),
        other => return Err(format!("expected a refusal, but got {other:?}").into()),
    }
    Ok(())
}
