//! Where the examples put their results: the folder given as an argument, or `target/examples`.

use std::path::PathBuf;

use openacre_mesh_core::{formats, preview};
use openacre_ops::pipeline::{Cause, Model};

/// Writes a model, and a picture of it from `eye` towards `target`.
pub(crate) fn save(model: &Model, name: &str, [eye, target]: [[f64; 3]; 2]) -> Result<(), Cause> {
    let folder = std::env::args_os()
        .nth(1)
        .map_or("target/examples".into(), PathBuf::from);
    let (scene, mut settings) = (model.to_scene()?, preview::Settings::default());
    (settings.eye, settings.target) = (Some(eye), Some(target));
    let [shape, picture] =
        ["glb", "png"].map(|extension| folder.join(name).with_extension(extension));
    formats::write(&scene, &shape)?;
    std::fs::write(&picture, preview::render(&scene, &settings)?.to_png()?)?;
    println!("wrote {} and {}", shape.display(), picture.display());
    Ok(())
}
