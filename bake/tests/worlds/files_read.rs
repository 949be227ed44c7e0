//! The files that a bake reports.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use openacre::{BakeSettings, MemoryStorage, WorldSource};

const TRIANGLE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";

/// The starter world, with a table of props whose model has side files.
fn project() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    openacre::write_starter(folder.path()).unwrap();
    let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write(
        "sign.obj",
        &format!("mtllib sign.mtl\nusemtl board\n{TRIANGLE}"),
    );
    write("sign.mtl", "newmtl board\nmap_Kd missing.png\n");
    write("signs.csv", "mesh,x,y,z\nsign.obj,1,2,3\n");
    write("unused.obj", TRIANGLE);
    let world = fs::read_to_string(folder.path().join("world.toml")).unwrap();
    write(
        "world.toml",
        &format!("{world}\n[[placements]]\nfile = \"signs.csv\"\n"),
    );
    folder
}

fn names(paths: &[PathBuf]) -> BTreeSet<&str> {
    (paths
        .iter()
        .map(|it| it.file_name().unwrap().to_str().unwrap()))
    .collect()
}

fn bake(folder: &Path, settings: &BakeSettings) -> Result<Vec<PathBuf>, openacre::Error> {
    let source = WorldSource::read(folder.join("world.toml"))?;
    Ok(openacre::bake_in_memory(&source, &MemoryStorage::new(), settings)?.files)
}

#[test]
fn a_bake_returns_every_file_that_it_read_or_looked_for_and_none_of_another_bake() {
    let folders = [project(), project()];
    std::thread::scope(|scope| {
        for folder in folders.iter().map(|it| it.path()) {
            scope.spawn(move || {
                let files = bake(folder, &BakeSettings::default()).unwrap();
                let real = folder.canonicalize().unwrap();
                assert!(
                    files
                        .iter()
                        .all(|it| it.starts_with(folder) || it.starts_with(&real))
                );
                let present =
                    Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
                let unread = Vec::from_iter(&names(&present) - &names(&files));
                assert_eq!(unread, ["unused.obj", "world.schema.json"]);
                assert!(names(&files).is_superset(&["missing.png", "world.edits"].into()));
            });
        }
    });
}

#[test]
fn a_bake_that_fails_has_reported_the_file_at_fault() {
    let (folder, seen) = (project(), Arc::new(Mutex::new(Vec::new())));
    fs::remove_file(folder.path().join("sign.obj")).unwrap();
    let (mut settings, list) = (BakeSettings::default(), seen.clone());
    settings.on_read(move |path| list.lock().unwrap().push(path.to_owned()));
    assert!(bake(folder.path(), &settings).is_err());
    assert!(names(&seen.lock().unwrap()).is_superset(&["sign.obj", "signs.csv"].into()));
}
