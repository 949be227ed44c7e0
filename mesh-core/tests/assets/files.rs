use std::fs;

use openacre_files::write_whole;
use openacre_mesh_core::formats;

use crate::samples::*;

#[test]
fn a_failed_write_changes_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("a.mtl");
    write_whole(&library, b"earlier").unwrap();
    fs::create_dir(folder.path().join("a.obj")).unwrap();
    assert_refused(
        formats::write(&painted_cube(), folder.path().join("a.obj")),
        &["a.obj", "cannot write"],
    );
    assert_eq!(fs::read(library).unwrap(), b"earlier");
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[test]
fn textures_named_on_another_machine_are_found() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| write_whole(folder.path().join(name), bytes).unwrap();
    write(
        "a.obj",
        b"mtllib A.MTL\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3",
    );
    write(
        "a.mtl",
        b"newmtl m\nmap_Kd C:\\art\\Wall.PNG\nnorm MAPS\\bumps.tga",
    );
    write("Textures/wall.png", &quadrants().bytes);
    write("maps/Bumps.tga", &tga([128, 128, 255]));
    let scene = formats::read(folder.path().join("a.obj")).unwrap();
    assert_eq!(
        scene
            .images
            .iter()
            .map(|image| image.extension())
            .collect::<Vec<_>>(),
        ["png", "tga"]
    );
}

#[test]
fn a_model_in_utf_16_with_no_byte_order_mark_is_refused_rather_than_empty() {
    assert_refused(
        read("a.obj", b"v\0 \x000\0"),
        &["a.obj", "save it as UTF-8"],
    );
}

#[test]
fn fbx_is_not_written_and_is_read_only_with_its_feature() {
    let folder = tempfile::tempdir().unwrap();
    let written = formats::write(&painted_cube(), folder.path().join("a.FBX"));
    assert_refused(written, &["a.FBX", "not written", ".glb"]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    let cause = if cfg!(feature = "fbx") {
        "empty"
    } else {
        "feature `fbx`"
    };
    assert_refused(read("a.fbx", ""), &["a.fbx", cause]);
}
