//! Text in each encoding, and whole-file writes.

use std::fs;
use std::io::{self, Write};

use openacre_files::{StagedFile, decode_text, portable_path, write_whole, write_whole_with};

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
fn a_write_that_fails_or_is_never_committed_leaves_the_old_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("save");
    write_whole(&path, b"old").unwrap();

    let failed = write_whole_with(&path, |file| {
        file.write_all(b"half")?;
        Err::<(), _>(io::ErrorKind::StorageFull.into())
    });
    assert_eq!(failed.unwrap_err().kind(), io::ErrorKind::StorageFull);
    drop(StagedFile::new(&path, b"dropped").unwrap());
    let staged = StagedFile::new(&path, b"new").unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"old");

    staged.commit().unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"new");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_windows_path_is_made_portable_unless_it_was_read_as_an_escape() {
    assert_eq!(
        portable_path(r"models\tree.obj"),
        Ok("models/tree.obj".into())
    );
    assert_eq!(portable_path("models\tree.obj").unwrap_err().control, '\t');
}
