//! Which files are removed from a folder, and which never are.

use std::{collections::BTreeSet, fs, path::Path};

use openacre_worldpart::{Collector, Completeness, World, WorldWriter};

use crate::{
    fixture::{self, field, near},
    store::{bake, files_in},
};

const MANIFEST: &str = "openacre.manifest";

fn names_in(folder: &Path) -> BTreeSet<String> {
    files_in(folder).into_keys().collect()
}

/// Two blocks, whose cells have these sizes.
fn baked([left, right]: [usize; 2]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut cells = field(&near(), 32, 1, left);
    cells[16..]
        .iter_mut()
        .for_each(|it| it.payload.resize(right, 0));
    bake(folder.path(), &cells);
    folder
}

/// As `rsync` does, it skips the files that are there already.
fn copy(from: &Path, to: &Path, takes: impl Fn(&str) -> bool) {
    for (name, bytes) in files_in(from).into_iter().filter(|it| takes(&it.0)) {
        if name == MANIFEST || !to.join(&name).exists() {
            fs::write(to.join(name), bytes).unwrap();
        }
    }
}

fn assert_whole(folder: &Path) {
    let report = World::open(folder).unwrap().verify(drop);
    assert!(report.is_whole(), "{:?}", report.faults);
}

#[test]
fn no_stage_of_a_deploy_loses_a_file_to_a_collector() {
    let stages: [fn(&str) -> bool; 3] = [
        |name| name.starts_with("packs"),
        |name| name.starts_with("packs") || name.starts_with("index"),
        |name| name != MANIFEST,
    ];
    for stage in stages {
        // The third shares a block with the first, which is retired.
        let [live, second, third] = [[10, 10], [20, 20], [10, 30]].map(baked);
        let (live, mut collector) = (live.path(), Collector::new(live.path()));
        let first = World::open(live).unwrap().hash();
        copy(second.path(), live, |_| true);
        collector.retire(first);

        copy(third.path(), live, stage);
        let arrived = names_in(live);
        collector.collect();
        assert!(names_in(live).is_superset(&(&arrived & &names_in(third.path()))));

        let second = World::open(live).unwrap().hash();
        copy(third.path(), live, |_| true);
        collector.retire(second);
        assert!(collector.collect());
        assert_eq!(names_in(live), names_in(third.path()));
    }
}

#[test]
fn a_collector_waits_while_a_file_arrives_under_a_temporary_name() {
    let [live, next] = [[10, 10], [20, 20]].map(baked);
    let (mut collector, first) = (Collector::new(live.path()), names_in(live.path()));
    let old = World::open(live.path()).unwrap().hash();
    copy(next.path(), live.path(), |_| true);
    collector.retire(old);
    let arriving = live.path().join("assets/.0123.asset.Xy7Qk2");
    fs::write(&arriving, "half").unwrap();
    assert!(!collector.collect() && names_in(live.path()).is_superset(&first));
    fs::remove_file(arriving).unwrap();
    assert!(collector.collect());
    assert_eq!(names_in(live.path()), names_in(next.path()));
}

#[test]
fn a_bake_leaves_the_files_of_a_deploy_and_a_full_rebuild_removes_them() {
    let [live, next] = [[10, 10], [20, 20]].map(baked);
    copy(next.path(), live.path(), |name| name != MANIFEST);
    let cells = field(&near(), 3, 3, 50);
    bake(live.path(), &cells);
    assert!(names_in(live.path()).is_superset(&names_in(next.path())));

    let mut writer = WorldWriter::open(live.path(), &[near()]).unwrap();
    writer.rebuild_everything();
    fixture::commit(Ok(writer), &cells);
    let fresh = tempfile::tempdir().unwrap();
    bake(fresh.path(), &cells);
    assert_eq!(names_in(live.path()), names_in(fresh.path()));
}

#[test]
fn the_next_writer_removes_what_a_killed_one_left() {
    let (folder, snapshot) = (baked([10, 10]), tempfile::tempdir().unwrap());
    let before = names_in(folder.path());
    let mut writer = WorldWriter::open(folder.path(), &[near()]).unwrap();
    fixture::write(&writer, &field(&near(), 20, 20, 20)).unwrap();
    writer.draft().unwrap();
    // The folder as a kill would leave it.
    for (name, bytes) in files_in(folder.path()) {
        let path = snapshot.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    assert!(names_in(snapshot.path()).len() > before.len() + 8);
    drop(WorldWriter::open(snapshot.path(), &[near()]).unwrap());
    assert_eq!(names_in(snapshot.path()), before);
}

#[test]
fn collecting_between_revisions_keeps_what_the_next_one_has_so_far() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = WorldWriter::open(folder.path(), &[near()]).unwrap();
    let [first, second] = [1, 2].map(|it| {
        let mut cells = field(&near(), 3, 3, 10 * usize::from(it));
        cells[0].assets.push((it, 0));
        cells
    });
    for cells in [&first, &second] {
        fixture::write(&writer, cells).unwrap();
        writer.publish().unwrap();
    }
    // Its files are all there still, but only the retired revision lists them.
    fixture::write(&writer, &first).unwrap();
    writer.remove_old_files();
    for cells in [&first, &second] {
        fixture::write(&writer, cells).unwrap();
        writer.publish().unwrap();
        assert!(writer.remove_old_files());
        assert_whole(folder.path());
        assert_eq!(
            fs::read_dir(folder.path().join("packs")).unwrap().count(),
            1
        );
    }
}

#[test]
fn a_revision_is_complete_only_once_its_last_byte_has_come() {
    let [live, next] = [[10, 10], [10, 20]].map(baked);
    let mut completeness = Completeness::default();
    completeness
        .check(&World::open(live.path()).unwrap())
        .unwrap();
    let mut lacking = files_in(next.path());
    lacking.retain(|name, _| !live.path().join(name).exists() && !name.starts_with("revisions"));
    copy(next.path(), live.path(), |_| true);
    let mut check = || completeness.check(&World::open(live.path()).unwrap());
    assert_eq!(lacking.len(), 3);
    for (name, bytes) in lacking {
        let path = live.path().join(&name);
        fs::remove_file(&path).unwrap();
        assert!(check().unwrap_err().to_string().contains(&name));
        fs::write(&path, &bytes[..bytes.len() - 1]).unwrap();
        assert!(check().unwrap_err().to_string().contains(&name));
        fs::write(&path, bytes).unwrap();
    }
    check().unwrap();
}

#[cfg(unix)]
#[test]
fn packs_assets_and_pages_are_read_only_even_if_they_came_by_a_copy() {
    let ([live, next], mut cells) = ([[10, 10], [20, 20]].map(baked), field(&near(), 1, 1, 1));
    let writable = || {
        let names = names_in(live.path()).into_iter();
        let is_writable = |name: &String| {
            !live
                .path()
                .join(name)
                .metadata()
                .unwrap()
                .permissions()
                .readonly()
        };
        names
            .filter(is_writable)
            .filter(|it| !it.ends_with("manifest"))
            .count()
    };
    cells[0].assets.push((1, 0));
    bake(live.path(), &cells);
    assert_eq!(writable(), 0);
    copy(next.path(), live.path(), |_| true);
    assert_eq!(writable(), 5);
    Collector::new(live.path()).protect();
    assert_eq!(writable(), 0);
}

#[cfg(unix)]
#[test]
fn a_linked_world_outlives_a_later_bake_of_its_base_on_any_file_system() {
    let elsewhere = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir());
    let (base, earlier) = (baked([10, 10]), tempfile::tempdir().unwrap());
    // As version 0.1.0 linked it, where hard links were refused.
    for (name, bytes) in files_in(base.path()) {
        let path = earlier.path().join(&name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if name.ends_with("manifest") {
            fs::write(path, bytes).unwrap()
        } else {
            std::os::unix::fs::symlink(base.path().join(name), path).unwrap()
        }
    }
    let matches = [tempfile::tempdir().unwrap(), elsewhere.unwrap(), earlier];
    for folder in &matches {
        WorldWriter::link_into(base.path(), folder.path()).unwrap();
    }
    bake(base.path(), &field(&near(), 3, 3, 99));
    assert_eq!(fs::read_dir(base.path().join("packs")).unwrap().count(), 1);
    matches.iter().for_each(|it| assert_whole(it.path()));
}
