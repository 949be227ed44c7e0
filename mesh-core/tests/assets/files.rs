use std::fs;

use openacre_mesh_core::files::{decode_text, write_whole};
use openacre_mesh_core::formats;

use crate::samples::*;

#[test]
fn text_decodes_from_each_usual_encoding() {
    for bytes in [
        &b"T\xc3\xbcr"[..],
        b"\xef\xbb\xbfT\xc3\xbcr",
        b"T\xfcr",
        b"\xff\xfeT\0\xfc\0r\0",
        b"\xfe\xff\0T\0\xfc\0r",
    ] {
        assert_eq!(decode_text(bytes), "Tür");
    }
}

#[test]
fn a_few_accents_in_windows_1252_are_not_taken_for_another_alphabet() {
    let names =
        "Año Château Größe São_João Ærø Þórsmörk città Åsa œuf 45° m² “€5” Ü ñ ½ Hämeenlääni";
    for name in names.split(' ').chain([names]) {
        let text = format!("name = \"{name}\"\n");
        let (bytes, ..) = encoding_rs::WINDOWS_1252.encode(&text);
        assert_eq!(decode_text(&bytes), text);
    }
}

#[test]
fn other_legacy_encodings_are_detected() {
    for (encoding, text) in [
        (encoding_rs::SHIFT_JIS, "松の木,1,2\n杉,3,4\n桜,5,6\n"),
        (
            encoding_rs::WINDOWS_1251,
            "# Список деревьев в лесу\nname,x\n",
        ),
    ] {
        assert_eq!(decode_text(&encoding.encode(text).0), text);
    }
}

#[cfg(unix)]
#[test]
fn written_files_have_ordinary_permissions_and_links_are_followed() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [plain, whole, link] = ["plain", "new/whole", "link"].map(|name| folder.path().join(name));
    fs::write(&plain, "").unwrap();
    write_whole(&whole, b"first").unwrap();
    assert_eq!(
        whole.metadata().unwrap().permissions(),
        plain.metadata().unwrap().permissions()
    );

    fs::set_permissions(&whole, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&whole, &link).unwrap();
    write_whole(&link, b"second").unwrap();
    assert_eq!(fs::read(&whole).unwrap(), b"second");
    assert_eq!(
        whole.metadata().unwrap().permissions().mode() & 0o777,
        0o640
    );
}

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
