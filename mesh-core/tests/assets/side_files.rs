//! Which files a model may take, and which a writer may replace.

use std::fs;
use std::path::Path;

use openacre_files::write_whole;
use openacre_mesh_core::formats::{self, Settings};
use openacre_mesh_core::{Image, Scene};
use serde_json::json;

use crate::gltf::{floats, triangle};
use crate::samples::*;

const CARD: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl m\nf 1 2 3\n";

fn within(folders: &[&Path]) -> Settings {
    let mut settings = Settings::default();
    settings.asset_folders = folders.iter().map(Into::into).collect();
    settings
}

/// Reads an OBJ, a glTF and a PLY model in `folder`, whose texture has this name.
fn textured_by(folder: &Path, name: &str, settings: &Settings) -> [Scene; 3] {
    let write = |name: &str, text: String| write_whole(folder.join(name), text.as_bytes()).unwrap();
    write("a.mtl", format!("newmtl m\nmap_Kd {name}"));
    write("a.obj", format!("mtllib a.mtl\n{CARD}"));
    let mut file = triangle();
    let scheme = if name.starts_with('/') { "file://" } else { "" };
    file["images"] = json!([{ "uri": format!("{scheme}{name}"), "mimeType": "image/png" }]);
    file["textures"] = json!([{ "source": 0 }]);
    file["materials"] = json!([{ "emissiveTexture": { "index": 0 } }]);
    write("a.gltf", file.to_string());
    write(
        "a.ply",
        format!(
            "ply\nformat ascii 1.0\ncomment TextureFile {name}\nelement vertex 3\nproperty float x\n\
         property float y\nproperty float z\nelement face 1\nproperty list uchar int vertex_indices\n\
         end_header\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n"
        ),
    );
    ["a.obj", "a.gltf", "a.ply"]
        .map(|model| formats::read_with(folder.join(model), settings).unwrap())
}

#[test]
fn a_model_takes_images_only_from_the_folders_that_it_may_use() {
    let root = tempfile::tempdir().unwrap();
    let [home, game, models] = ["home", "game", "game/art/models"].map(|it| root.path().join(it));
    for path in [
        "home/photo.png",
        "game/art/textures/wall.png",
        "game/shared/roof.png",
    ] {
        write_whole(root.path().join(path), &quadrants().bytes).unwrap();
    }
    write_whole(models.join("notes.png"), b"BMW prices").unwrap();
    write_whole(
        models.join("notes.tga"),
        b"a text that is longer than a header",
    )
    .unwrap();
    let photo = home.join("photo.png").display().to_string();
    let mut cases = vec![
        ("../textures/wall.png", within(&[]), None),
        ("../../shared/roof.png", within(&[&game]), None),
        ("../../shared/roof.png", within(&[]), Some("outside")),
        ("../../../home/photo.png", within(&[&game]), Some("outside")),
        ("../../../HOME/Photo.png", within(&[&game]), Some("outside")),
        (&photo, within(&[&game]), Some("outside")),
        (&photo, within(&[&game, &home]), None),
        ("notes.png", within(&[]), Some("not an image")),
        ("notes.tga", within(&[]), Some("not an image")),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&photo, models.join("link.png")).unwrap();
        std::os::unix::fs::symlink(&home, models.join("maps")).unwrap();
        cases.extend(
            ["link.png", "maps/photo.png"].map(|it| (it, within(&[&game]), Some("outside"))),
        );
    }
    for (name, settings, refusal) in cases {
        for scene in textured_by(&models, name, &settings) {
            let warnings = scene.warnings.concat();
            assert_eq!(
                scene.images.len(),
                usize::from(refusal.is_none()),
                "{name}: {warnings}"
            );
            assert!(
                warnings.contains(refusal.unwrap_or("")),
                "{name}: {warnings}"
            );
        }
    }
}

#[test]
fn a_library_or_a_buffer_cannot_be_just_any_file() {
    let root = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| write_whole(root.path().join(name), bytes).unwrap();
    let read = |name: &str| formats::read_with(root.path().join(name), &within(&[]));
    write("private/a.mtl", b"newmtl m\nKd 0 0 1");
    write(
        "models/a.obj",
        format!("mtllib ../private/a.mtl\n{CARD}").as_bytes(),
    );
    let scene = read("models/a.obj").unwrap();
    assert_eq!(scene.materials[0].base_color, [0.8, 0.8, 0.8, 1.0]);
    assert!(scene.warnings[0].contains("outside"));

    let with_buffer = |uri: &str| {
        let mut file = triangle();
        file["buffers"][0]["uri"] = uri.into();
        write("models/a.gltf", file.to_string().as_bytes());
        read("models/a.gltf")
    };
    let corners = floats(&[0.0, 0.0, 0.0, 4.0, 0.0, 0.0, 0.0, 1.0, 0.0]);
    write("private/b.bin", &corners);
    write("models/corners.dat", &corners);
    write("models/keys.txt", &[b'k'; 36]);
    assert_eq!(with_buffer("corners.dat").unwrap().meshes[0].area(), 2.0);
    assert_refused(
        with_buffer("../private/b.bin"),
        &["buffers[0]", "b.bin", "outside"],
    );
    assert_refused(
        with_buffer("keys.txt"),
        &["keys.txt", "not look like a buffer"],
    );
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("keys.txt", root.path().join("models/keys.bin")).unwrap();
        assert_refused(with_buffer("keys.bin"), &["keys.txt", "link"]);
    }
}

/// Its texture, its materials and its vertices all differ with `shade`.
fn shaded_cube(shade: u8) -> Scene {
    let mut scene = painted_cube();
    scene.images[0] = Image::new("wall", row_of(&[[shade; 4]]));
    scene.materials[0].roughness = f32::from(shade) / 255.0;
    scene.meshes[0].positions[0][0] = -f64::from(shade);
    scene
}

fn names_in(folder: &Path) -> Vec<String> {
    let names = folder.read_dir().unwrap().map(|it| it.unwrap().file_name());
    let mut names: Vec<_> = names.map(|it| it.into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn side_files_replace_only_their_own_and_do_not_pile_up() {
    let others = ["gate.bin", "gate.mtl", "gate_wall.png"];
    for (model, numbered) in [
        ("gate.gltf", &["gate.1.bin", "gate_wall.1.png"][..]),
        ("gate.obj", &["gate.1.mtl", "gate_wall.1.png"]),
        ("gate.ply", &["gate_wall.1.png"]),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        others
            .iter()
            .for_each(|name| fs::write(path(name), "theirs").unwrap());
        // Another program's model names them, which does not make them ours.
        fs::write(path(model), "mtllib gate.mtl\n{\"uri\":\"gate.bin\"}").unwrap();
        for shade in [1, 1, 2, 3] {
            formats::write(&shaded_cube(shade), path("missing/..").join(model)).unwrap();
            let back = formats::read(path(model)).unwrap();
            assert_eq!(back.images[0].bytes, shaded_cube(shade).images[0].bytes);
        }
        let mut expected = [&others, numbered, &[model]].concat();
        expected.sort_unstable();
        assert_eq!(names_in(folder.path()), expected);
        assert!(
            others
                .iter()
                .all(|name| fs::read(path(name)).unwrap() == b"theirs")
        );
    }
}

#[test]
fn an_image_that_was_only_shared_or_has_been_painted_over_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let write = |shade| formats::write(&shaded_cube(shade), path("gate.gltf")).unwrap();
    let original = row_of(&[[1; 4]]);
    fs::write(path("gate_wall.png"), &original).unwrap();
    write(1);
    assert_eq!(
        names_in(folder.path()),
        ["gate.bin", "gate.gltf", "gate_wall.png"]
    );
    write(2);
    fs::write(path("gate_wall.1.png"), "painted").unwrap();
    write(3);
    assert_eq!(fs::read(path("gate_wall.png")).unwrap(), original);
    assert_eq!(fs::read(path("gate_wall.1.png")).unwrap(), b"painted");
    assert_eq!(
        fs::read(path("gate_wall.2.png")).unwrap(),
        row_of(&[[3; 4]])
    );
}

#[test]
fn a_model_without_checksums_owns_no_side_file() {
    for (model, text, side) in [
        ("a.obj", "# In metres, +Y up\nmtllib a.mtl\n", "a.mtl"),
        (
            "a.gltf",
            r#"{"asset":{"generator":"Openacre"},"buffers":[{"uri":"a.bin"}]}"#,
            "a.bin",
        ),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(model), text).unwrap();
        fs::write(folder.path().join(side), "earlier").unwrap();
        formats::write(&painted_cube(), folder.path().join(model)).unwrap();
        assert_eq!(fs::read(folder.path().join(side)).unwrap(), b"earlier");
        assert_eq!(names_in(folder.path()).len(), 4);
    }
}
