//! The commands, run as a user runs them.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

fn command(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_openacre"));
    command.current_dir(folder).args(line.split(' '));
    command
}

/// Stdout on success, and otherwise stderr.
fn run(folder: &TempDir, line: &str, exit_code: i32) -> String {
    let output = command(folder.path(), line).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(exit_code), "{line}: {stderr}");
    if exit_code == 0 { stdout } else { stderr }
}

fn json(folder: &TempDir, line: &str) -> Value {
    serde_json::from_str(&run(folder, &format!("{line} --json"), 0)).unwrap()
}

fn baked_starter() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    run(&folder, "init", 0);
    let report = json(&folder, "bake world.toml -o out");
    assert_eq!(
        (&report["rebuilt"], &report["warnings"]),
        (&64.into(), &Value::Array(Vec::new()))
    );
    folder
}

#[test]
fn the_starter_world_bakes_and_can_be_looked_into() {
    let folder = baked_starter();
    assert_eq!(
        json(&folder, "bake world.toml -o out --threads 1")["rebuilt"],
        0
    );
    assert_eq!(
        json(&folder, "inspect out")["cells"]
            .as_array()
            .unwrap()
            .len(),
        64
    );
    assert!(run(&folder, "inspect out", 0).contains("cells   64"));
    assert_eq!(
        json(&folder, "inspect out --entity start")["cell"],
        "near.4.4"
    );
    assert_eq!(
        json(&folder, "inspect out --cell near.4.4")["instances"][0]["name"],
        "cottage"
    );
    assert!(run(&folder, "inspect out --cell near.40.4", 1).contains("no cell \"near.40.4\""));
    assert!(
        run(
            &folder,
            "export out --only terrain --region -9,-9,1,1 -o a.obj",
            0
        )
        .contains(" 2 triangles")
    );
    assert!(run(&folder, "export out --max-triangles 99 -o b.obj", 1).contains("--region"));
    assert!(!folder.path().join("b.obj").exists());
    assert!(run(&folder, "export out --region 1,2,3 -o b.obj", 2).contains("four numbers"));
}

#[test]
fn init_overwrites_nothing_and_leaves_nothing_half_done() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("trees.csv"), "mine").unwrap();
    assert!(run(&folder, "init", 1).contains("trees.csv: it exists already"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert_eq!(
        fs::read_to_string(folder.path().join("trees.csv")).unwrap(),
        "mine"
    );
}

#[test]
fn verify_finds_damage_and_a_forced_bake_mends_it() {
    let folder = baked_starter();
    let world = openacre::World::open(folder.path().join("out")).unwrap();
    let extent = world
        .find_cell(world.cell_key("near.2.3").unwrap())
        .unwrap()
        .unwrap();
    let pack = folder.path().join("out").join(extent.file());
    let mut bytes = fs::read(&pack).unwrap();
    bytes[extent.offset() as usize + 500] ^= 1;
    fs::write(pack, bytes).unwrap();
    for line in ["verify out", "inspect out --json", "export out -o a.stl"] {
        assert!(run(&folder, line, 1).contains("cell near.2.3"), "{line}");
    }
    run(&folder, "bake world.toml -o out --force", 0);
    assert_eq!(json(&folder, "verify out")["fault_count"], 0);
}

#[test]
fn a_closed_pipe_ends_a_listing_quietly() {
    let folder = baked_starter();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = command(folder.path(), "inspect out --json")
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
}
