//! Holds the operator reference to the code: each example runs, and each table of settings is current.
//! With `OPENACRE_WRITE_GOLDEN` set, it rewrites the tables and draws the pictures.

use std::path::Path;

use openacre_files as files;
use openacre_mesh_core::preview::{self, Picture};
use openacre_mesh_core::{Image, Texture, matrix};
use openacre_ops::pipeline::{Arguments, Model, Operator, Pipeline, Runner};
use serde_json::Value;

fn table(operator: &Operator) -> String {
    let schema = operator.schema();
    let row = |(key, setting): (&String, &Value)| {
        let words = setting["oneOf"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|it| &it["const"]);
        let words = words
            .chain(setting["enum"].as_array().into_iter().flatten())
            .filter_map(Value::as_str);
        let words = words
            .map(|word| format!("`{word}`"))
            .collect::<Vec<_>>()
            .join(", ");
        let text = setting["description"]
            .as_str()
            .unwrap_or_default()
            .replace('\n', " ");
        format!(
            "| `{key}` | {words}{}{text} |\n",
            if words.is_empty() { "" } else { ". " }
        )
    };
    let mut rows: Vec<_> = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(row)
        .collect();
    rows.sort();
    if rows.is_empty() {
        String::new()
    } else {
        format!("\n| Setting | |\n|---|---|\n{}", rows.concat())
    }
}

fn checks() -> Image {
    let pixel = |at: usize| {
        let (x, y) = (at % 256, at / 256);
        if (x / 16 + y / 16) % 2 == 0 {
            [235; 3]
        } else {
            [x as u8, 90, y as u8]
        }
    };
    let mut picture: Picture = preview::render(&Default::default(), &Default::default()).unwrap();
    (picture.size, picture.pixels) = ([256; 2], (0..256 * 256).map(pixel).collect());
    Image::new("checks", picture.to_png().unwrap())
}

/// Pieces stand apart, a selection is orange, and UVs show as checks.
fn draw(name: &str, mut model: Model) -> Vec<u8> {
    let shows_uvs = name.contains("uv") || ["unwrap", "sweep"].contains(&name);
    let [plain, chosen] = ["plain", "chosen"].map(|name| model.material_named(name));
    model.materials[plain as usize].base_color = if shows_uvs {
        [1.0; 4]
    } else {
        [0.45, 0.55, 0.7, 1.0]
    };
    model.materials[plain as usize].base_color_texture =
        shows_uvs.then(|| Texture::new(model.images.len() as u32));
    model.materials[chosen as usize].base_color = [0.9, 0.35, 0.05, 1.0];
    let inside = model.material_named("inside");
    model.materials[inside as usize].base_color = [0.8, 0.7, 0.4, 1.0];
    model.images.push(checks());
    let selection = model
        .selection
        .take()
        .filter(|it| it.len() < model.mesh.triangle_count() && name != "material");
    for triangle in model.mesh.triangles().collect::<Vec<_>>() {
        let is_chosen = selection.as_ref().is_some_and(|it| it.contains(&triangle));
        let material = if is_chosen {
            chosen
        } else {
            model.mesh.material(triangle).unwrap_or(plain)
        };
        model.mesh.set_material(triangle, Some(material));
    }
    let mut scene = model.to_scene().unwrap();
    for mesh in &mut scene.meshes {
        mesh.transform(&matrix::compose(
            mesh.bounds().unwrap().center().map(|at| 0.35 * at),
            [0.0; 4],
            [1.0; 3],
        ));
    }
    let mut settings = preview::Settings::default();
    (settings.size, settings.background) = ([280, 210], [255; 3]);
    settings.wireframe =
        !shows_uvs && !["normals", "tangents", "material", "bake-maps"].contains(&name);
    preview::render(&scene, &settings)
        .unwrap()
        .to_png()
        .unwrap()
}

#[test]
fn the_reference_has_a_working_example_a_picture_and_the_settings_of_every_operator() {
    let (docs, rewrites) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs"),
        std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some(),
    );
    let (text, mut runner) = (
        std::fs::read_to_string(docs.join("operators.md")).unwrap(),
        Runner::default(),
    );
    let (mut sections, mut covered) = (text.split("\n### "), Vec::new());
    let mut current = sections.next().unwrap().to_owned();
    for section in sections {
        let name = section.lines().next().unwrap();
        let (examples, rest) = section.rsplit_once("\n```\n").unwrap();
        for example in examples.split("\n```\n") {
            let (prose, example) = example.split_once("```toml\n").unwrap();
            let (_, file) = prose.split_once("](operators/").unwrap();
            let picture = docs.join("operators").join(file.split_once(')').unwrap().0);
            let (pipeline, mut model) = (Pipeline::parse(example, name).unwrap(), Model::default());
            let steps = runner
                .run(&pipeline, &mut model, &Arguments::default())
                .unwrap();
            assert!(
                steps.iter().any(|step| step.op == name) && model.mesh.triangle_count() > 0,
                "{name}"
            );
            if rewrites {
                files::write_whole(&picture, &draw(name, model)).unwrap();
            }
            assert!(picture.is_file() && file.starts_with(name), "{name}");
        }
        let (_, operator) = runner
            .operators()
            .find(|(known, _)| *known == name)
            .unwrap();
        let next_heading = rest.find("\n## ").map_or("", |at| &rest[at..]);
        current += &format!("\n### {examples}\n```\n{}{next_heading}", table(operator));
        covered.push(name);
    }
    covered.sort_unstable();
    assert_eq!(
        covered,
        runner.operators().map(|(name, _)| name).collect::<Vec<_>>()
    );
    if rewrites {
        files::write_whole(docs.join("operators.md"), current.as_bytes()).unwrap();
    }
    assert!(
        rewrites || current == text,
        "a table is out of date; run this with OPENACRE_WRITE_GOLDEN=1"
    );
}
