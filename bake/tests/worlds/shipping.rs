//! The commands that check, watch and patch a world.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use openacre::mesh_core::{Image, preview};
use tempfile::TempDir;

use crate::commands::{baked_starter, command, json, run};

fn replace(folder: &TempDir, file: &str, old: &str, new: &str) {
    let text = fs::read_to_string(folder.path().join(file)).unwrap();
    assert!(text.contains(old), "{old}");
    // In one step, so that a watcher never finds the file empty.
    let draft = folder.path().join("draft");
    fs::write(&draft, text.replacen(old, new, 1)).unwrap();
    fs::rename(draft, folder.path().join(file)).unwrap();
}

fn add_entity(folder: &TempDir) {
    replace(
        folder,
        "world.toml",
        "[[entity]]",
        "[[entity]]\nid = 'new'\n[[entity]]",
    );
}

fn colors_in(folder: &TempDir, file: &str) -> usize {
    let image = Image::new("", fs::read(folder.path().join(file)).unwrap());
    let mut pixels = preview::decode(&image).unwrap().pixels;
    pixels.sort_unstable();
    pixels.dedup();
    pixels.len()
}

#[test]
fn budget_fails_only_over_its_limit_and_map_draws_each_grid() {
    let folder = baked_starter();
    let worst = json(&folder, "budget out")["worst_bytes"].as_u64().unwrap();
    assert!(run(&folder, &format!("budget out --limit {worst}"), 0).contains("Largest assets"));
    let refusal = run(
        &folder,
        &format!("budget out --limit {} -o heat.png", worst - 1),
        1,
    );
    assert!(refusal.contains("over the limit") && colors_in(&folder, "heat.png") > 100);
    let server = json(&folder, "budget out --channels collision,game");
    assert!(server["worst_bytes"].as_u64().unwrap() < worst / 2);
    assert!(run(&folder, "budget out --layers night", 1).contains("no layer \"night\""));
    assert!(run(&folder, "budget out --resolution 0", 1).contains("resolution"));

    assert!(run(&folder, "map out -o map.png --assets", 0).ends_with(": 1 panel\n"));
    assert!(colors_in(&folder, "map.png") > 100);
    assert!(run(&folder, "map out -o map.png --grid moon", 1).contains("no such cells"));
    assert!(run(&folder, "map out -o map.jpg", 1).contains(".png"));
}

#[test]
fn a_patch_brings_a_shipped_world_up_to_date() {
    let folder = baked_starter();
    add_entity(&folder);
    let new = json(&folder, "bake world.toml -o new");
    let made = json(&folder, "diff out new -o update.patch");
    assert!(
        made["bytes"].as_u64().unwrap() < new["bytes"].as_u64().unwrap() / 50,
        "{made}"
    );
    assert_eq!(json(&folder, "apply out update.patch")["to"], new["hash"]);
    assert_eq!(json(&folder, "inspect out"), json(&folder, "inspect new"));
    run(&folder, "verify out", 0);
    assert!(run(&folder, "apply out update.patch", 0).ends_with("already\n"));
    assert!(run(&folder, "apply out world.toml", 1).contains("world.toml"));
    assert!(run(&folder, "apply nowhere update.patch", 1).contains("not a baked world"));
    assert!(!folder.path().join("nowhere").exists());
}

#[cfg(unix)]
#[test]
fn a_full_disk_fails_the_bake_and_keeps_the_old_world() {
    let folder = baked_starter();
    let before = json(&folder, "inspect out");
    add_entity(&folder);
    // A limit on file sizes makes writes fail partway, as a full disk does.
    let script = "trap '' XFSZ; ulimit -f 64; exec \"$0\" bake world.toml -o out";
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_openacre")]);
    let output = shell.current_dir(folder.path()).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains(".pack: "));
    assert_eq!(json(&folder, "inspect out"), before);
    assert!(!folder.path().join("out/openacre.staging").exists());
    run(&folder, "verify out", 0);
}

#[test]
fn watch_bakes_after_each_change_to_any_input_and_outlives_a_mistake() {
    check_watching("bake world.toml -o out --watch");
}

#[test]
fn so_does_a_server_that_takes_edits() {
    check_watching("serve world.toml -o out --watch --allow-edits --listen 127.0.0.1:0");
}

fn check_watching(words: &str) {
    struct Running(std::process::Child);
    impl Drop for Running {
        fn drop(&mut self) {
            _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }

    let folder = baked_starter();
    let wall = "mtllib wall.mtl\nusemtl brick\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";
    fs::write(folder.path().join("wall.obj"), wall).unwrap();
    fs::write(folder.path().join("wall.mtl"), "newmtl brick\nKd 1 0 0\n").unwrap();
    replace(
        &folder,
        "world.toml",
        "[[entity]]",
        "[[prop]]\nmesh = 'wall.obj'\n[[entity]]",
    );
    let mut watch = command(folder.path(), words);
    let mut running = Running(
        watch
            .stderr(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .unwrap(),
    );
    let (log, (sender, lines)) = (
        BufReader::new(running.0.stderr.take().unwrap()),
        mpsc::channel(),
    );
    std::thread::spawn(move || {
        log.lines()
            .map_while(Result::ok)
            .try_for_each(|it| sender.send(it))
    });
    let next_bake = || -> (String, _) {
        let lines =
            std::iter::repeat_with(|| lines.recv_timeout(Duration::from_secs(120)).unwrap());
        let log = lines.take_while(|it| !it.starts_with("watching")).collect();
        (log, json(&folder, "inspect out")["hash"].clone())
    };

    let (_, first) = next_bake();
    replace(&folder, "world.toml", "cell_size", "cell_sise");
    let (log, hash) = next_bake();
    assert!(log.contains("cell_sise") && hash == first, "{log}");
    replace(&folder, "world.toml", "cell_sise", "cell_size");
    assert_eq!(next_bake().1, first);

    // The world file does not name this one: a model does.
    replace(&folder, "wall.mtl", "Kd 1", "Kd 0.5");
    let (log, hash) = next_bake();
    assert!(log.contains("wall.mtl") && hash != first, "{log}");
}
