//! The commands, run as a user runs them.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use openacre::mesh_core::{Image, heightmap, preview};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) fn command(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_openacre"));
    command.current_dir(folder).args(line.split(' '));
    command
}

/// Stdout on success, and otherwise stderr.
pub(crate) fn run(folder: &TempDir, line: &str, exit_code: i32) -> String {
    let output = command(folder.path(), line).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(exit_code), "{line}: {stderr}");
    if exit_code == 0 { stdout } else { stderr }
}

pub(crate) fn json(folder: &TempDir, line: &str) -> Value {
    serde_json::from_str(&run(folder, &format!("{line} --json"), 0)).unwrap()
}

pub(crate) fn baked_starter() -> TempDir {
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
fn inspect_describes_a_heightmap_and_finds_the_baked_ground_at_a_place() {
    let folder = tempfile::tempdir().unwrap();
    let ramp: Vec<u16> = (0..65 * 33).map(|sample| 100 + sample % 65 * 8).collect();
    let png = heightmap::encode_png16(65, 33, &ramp).unwrap();
    fs::write(folder.path().join("ramp.png"), png).unwrap();
    let world = "[[grid]]\nname = 'near'\ncell_size = 64\nloading_range = 256\n\
        [terrain]\nheightmap = 'ramp.png'\nspacing = 4\norigin = [-128, 0]\n\
        height_scale = -0.25\nheight_offset = 500";
    fs::write(folder.path().join("w.toml"), world).unwrap();

    let alone = run(&folder, "inspect ramp.png", 0);
    for part in ["65 by 33", "unknown", "100 to 612"] {
        assert!(alone.contains(part), "{alone}");
    }
    let keyed = &json(&folder, "inspect w.toml")["heightmap"];
    assert_eq!(keyed["size"], serde_json::json!([256.0, 128.0]));
    assert_eq!(keyed["height_range"], serde_json::json!([347.0, 475.0]));
    assert!(run(&folder, "inspect w.toml --at 0,0", 1).contains("baked world"));

    run(&folder, "bake w.toml -o out", 0);
    // Two corners of the terrain, a corner of four cells, and a place between samples.
    for [x, z] in [[-128.0, 0.0], [128.0, 128.0], [0.0, 64.0], [-37.5, 90.25]] {
        let ground = json(&folder, &format!("inspect out --at {x},{z}"));
        let error = ground["position"][1].as_f64().unwrap() - (475.0 - (x + 128.0) / 2.0);
        assert!(error.abs() < 1e-3, "{ground}");
    }
    assert!(run(&folder, "inspect out --at 10,70", 0).contains("10,406.000,70"));
    assert!(run(&folder, "inspect out --at 129,0", 1).contains("no terrain at 129,0"));
}

#[test]
fn an_edit_takes_threads_only_where_it_bakes() {
    let folder = baked_starter();
    let here = "edit --world world.toml -o out --threads 1 remove prop=cottage";
    assert!(run(&folder, here, 0).starts_with("edit 1 is"));
    let there = "edit --daemon local:absent --threads 1 --list";
    assert!(run(&folder, there, 2).contains("--threads"));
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
    fs::remove_file(&pack).unwrap();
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

#[test]
fn bench_measures_cells_assets_and_teleports_and_compares_them_with_a_saved_run() {
    let folder = baked_starter();
    let first = json(&folder, "bench out --cells 20 --save run.json");
    let second = json(&folder, "bench out --cells 20 --against run.json");
    let names = Vec::from_iter(
        second["cases"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["name"]),
    );
    assert_eq!(second["cells"], 20);
    assert_eq!(
        names[4..],
        [
            "cold_assets",
            "warm_assets",
            "cold_teleport",
            "warm_teleport"
        ]
    );
    for (before, after) in (0..8).map(|case| (&first["cases"][case], &second["cases"][case])) {
        let [median, p99, worst] =
            ["median_us", "p99_us", "worst_us"].map(|key| after[key].as_f64().unwrap());
        assert!(0.0 < median && median <= p99 && p99 <= worst, "{after}");
        assert_eq!(
            after["change"]["median"],
            median / before["median_us"].as_f64().unwrap()
        );
    }

    fs::write(
        folder.path().join("old.json"),
        include_str!("../golden/bench-v1.json"),
    )
    .unwrap();
    assert_eq!(
        run(&folder, "bench out --against old.json", 0)
            .matches("against the saved run")
            .count(),
        4
    );
    assert!(
        run(&folder, "bench out --against world.toml", 1).contains("world.toml: not a saved run")
    );
}

#[test]
fn the_demo_streams_within_its_budgets_and_draws_a_map() {
    let folder = tempfile::tempdir().unwrap();
    let report = run(&folder, "demo", 0);
    let phone: Vec<_> = report
        .lines()
        .find(|line| line.starts_with("phone"))
        .unwrap()
        .split_whitespace()
        .collect();
    let [.., peak, "MiB", "2.00", "MiB"] = phone[..] else {
        panic!("{report}");
    };
    assert!(
        peak.parse::<f64>().unwrap() > 1.9,
        "the tight budget was not filled: {report}"
    );
    assert!(
        fs::read(folder.path().join("demo-map.png"))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
}

#[test]
fn serve_bakes_a_world_file_and_streams_it() {
    use std::io::{BufRead, BufReader};

    let folder = tempfile::tempdir().unwrap();
    run(&folder, "init", 0);
    let mut serve = command(
        folder.path(),
        "serve world.toml -o out --threads 1 --listen 127.0.0.1:0",
    );
    let mut server = serve
        .env_remove("OPENACRE_TOKEN")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(server.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let cells = std::panic::catch_unwind(|| {
        crate::streamed::cells_round(line.strip_prefix("listening on ").unwrap(), [200.0; 3])
    });
    server.kill().unwrap();
    server.wait().unwrap();
    let cells = cells.unwrap();
    assert!(
        cells.len() > 20
            && cells
                .iter()
                .all(|cell| cell.drawing().unwrap().terrain.is_some())
    );
}

#[test]
fn a_chain_of_lods_is_written_as_named_nodes_with_their_errors() {
    let folder = tempfile::tempdir().unwrap();
    run(&folder, "mesh torus -o ring.obj", 0);
    let report = json(&folder, "mesh lods ring.obj --ratio 0.25 -o chain.glb");
    let scene = openacre_mesh_core::formats::read(folder.path().join("chain.glb")).unwrap();
    let levels = report["levels"].as_array().unwrap();
    assert!(levels.len() > 2 && levels.len() == scene.instances().count());
    for (number, ((node, mesh), level)) in scene.instances().zip(levels).enumerate() {
        let extras: serde_json::Value =
            serde_json::from_str(node.extras.as_ref().unwrap()).unwrap();
        assert_eq!(node.name, format!("ring_LOD{number}"));
        assert_eq!(level["triangles"], mesh.triangles.len());
        assert_eq!(level["error"], extras["error"]);
        assert_eq!(level["error"] == 0.0, number == 0);
    }
    let error = run(&folder, "mesh lods ring.obj --ratio 1 -o chain.glb", 1);
    assert!(error.contains("ring.obj: `ratio` is 1"), "{error}");
    run(&folder, "mesh lods chain.glb -o chain.glb", 1);
}

#[test]
fn operators_run_from_flags_and_from_a_pipeline_file() {
    let folder = tempfile::tempdir().unwrap();
    let volume = |line: &str| {
        let report = json(&folder, &format!("mesh {line}"));
        assert_eq!(report["closed"], true, "{line}");
        (report["volume"].as_f64().unwrap() * 1e6).round() / 1e6
    };
    assert_eq!(volume("box --size 2 -o a.glb"), 8.0);
    assert_eq!(volume("box --size 1,4,1 --center -1,0,.0 -o b.obj"), 4.0);
    assert_eq!(
        volume("boolean difference a.glb b.obj --material cut -o c.obj"),
        7.0
    );
    assert_eq!(
        volume("extrude a.glb --select facing=0,1,0 --distance -0.5 -o d.stl"),
        6.0
    );
    assert_eq!(volume("mirror b.obj --keep-original=false -o d.ply"), 4.0);
    assert_eq!(volume("append b.obj d.ply -o pair.obj"), 8.0);
    assert_eq!(volume("hull pair.obj --each -o d.gltf"), 8.0);
    assert_eq!(json(&folder, "mesh info d.gltf")["parts"], 2);

    let text = "[variables]\nx = 0\n[inputs]\ntool = 'b.obj'\n\
        [[step]]\nop = 'transform'\ntranslate = ['= x', 0, 0]\n[[step]]\nop = 'boolean'\nwith = 'tool'";
    fs::write(folder.path().join("p.toml"), text).unwrap();
    assert_eq!(volume("run p.toml a.glb --set x=-1 -o d.obj"), 6.0);
    assert_eq!(volume("run p.toml a.glb --input tool=c.obj -o d.obj"), 1.0);

    let error = run(&folder, "mesh simplify a.glb --ratio 7 -o d.obj", 1);
    assert!(error.contains("a.glb: `ratio` is 7"), "{error}");
    assert!(run(&folder, "mesh run p.toml --set y=1 -o d.obj", 1).contains("no variable \"y\""));
    assert!(
        run(&folder, "mesh run p.toml --input tol=a.glb -o d.obj", 1).contains("no input \"tol\"")
    );
    assert!(run(&folder, "mesh boolean xor a.glb b.obj -o d.obj", 2).contains("union"));
    assert_eq!(
        json(&folder, "mesh info d.obj")["volume"]
            .as_f64()
            .map(f64::round),
        Some(1.0)
    );
}

#[test]
fn culling_hides_a_sheet_from_below_and_leaves_it_from_above() {
    let folder = tempfile::tempdir().unwrap();
    run(&folder, "mesh plane --size 10 -o sheet.obj", 0);
    let shows = |flags: &str| {
        run(
            &folder,
            &format!("mesh render sheet.obj --size 33 -o a.png {flags}"),
            0,
        );
        let image = Image::new("a.png", fs::read(folder.path().join("a.png")).unwrap());
        let pixels = preview::decode(&image).unwrap().pixels;
        // The corner is background, and the middle is where the sheet lies.
        pixels[33 * 33 / 2] != pixels[0]
    };
    assert!(shows("--eye 0,-30,20") && !shows("--eye 0,-30,20 --cull"));
    assert!(shows("--eye 0,30,20 --cull"));
}

#[test]
fn a_navmesh_is_built_on_a_heightmap_with_the_given_spacing_and_scale() {
    let folder = tempfile::tempdir().unwrap();
    let ramp: Vec<u16> = (0..33 * 33).map(|sample| sample % 33 * 50).collect();
    let png = heightmap::encode_png16(33, 33, &ramp).unwrap();
    fs::write(folder.path().join("RAMP.PNG"), png).unwrap();
    assert!(run(&folder, "nav build RAMP.PNG -o a.nav", 1).contains("give --spacing"));
    // Unscaled, it rises 25 m in each metre.
    assert!(
        run(&folder, "nav build RAMP.PNG --spacing 2 -o a.nav", 1)
            .contains("RAMP.PNG: nothing is walkable")
    );

    run(
        &folder,
        "nav build RAMP.PNG --spacing 2 --height-scale 0.01 -o a.nav",
        0,
    );
    let path = &json(&folder, "nav path a.nav --from 4,1,30 --to 60,15,30")["paths"][0];
    assert_eq!(path["complete"], true);
    assert!(
        (55.5..56.5).contains(&path["length"].as_f64().unwrap()),
        "{path}"
    );
    for point in path["points"].as_array().unwrap() {
        let [x, y] = [0, 1].map(|axis| point[axis].as_f64().unwrap());
        assert!((y - x / 4.0).abs() < 0.5, "{point}");
    }
}

#[test]
fn a_navmesh_is_built_searched_drawn_and_exported() {
    let folder = tempfile::tempdir().unwrap();
    run(&folder, "mesh plane --size 40 -o floor.obj", 0);
    run(&folder, "mesh box --size 2,6,20 -o wall.glb", 0);
    assert_eq!(
        json(
            &folder,
            "nav build floor.obj wall.glb --tile-size 30 -o a.nav"
        )["tiles"],
        4
    );
    let path = |flags: &str| {
        json(&folder, &format!("nav path a.nav --from -11,0,0 {flags}"))["paths"][0].clone()
    };
    assert!((30.2..32.0).contains(&path("--to 11,0,0")["length"].as_f64().unwrap()));
    let to_the_roof = path("--to 0,3,0 --fast");
    assert!(to_the_roof["complete"] == false && to_the_roof["points"][1].is_array());

    for line in [
        "a.nav wall.glb --from -11,0,0 --to 11,0,0 -o a.glb",
        "floor.obj --stage regions --size 64 -o a.png",
    ] {
        run(&folder, &format!("nav render {line}"), 0);
    }
    assert!(
        json(&folder, "mesh info a.glb")["triangles"]
            .as_u64()
            .unwrap()
            > 50
    );
    run(&folder, "nav export a.nav --as detour -o a.bin", 0);
    assert!(
        fs::read(folder.path().join("a.bin"))
            .unwrap()
            .starts_with(b"TESM")
    );
    run(&folder, "nav export a.nav --as coarse -o a.coarse", 0);

    for (line, code, cause) in [
        (
            "build floor.obj --agent-radius -1 -o a.nav",
            1,
            "floor.obj: `agent_radius` is -1",
        ),
        ("build floor.obj --up 1,2 -o a.nav", 2, "--up"),
        (
            "render a.nav --agent-radius 3 -o a.png",
            1,
            "only with --stage",
        ),
        (
            "export a.nav --agent 2 --as detour -o a.bin",
            1,
            "one agent",
        ),
        (
            "build floor.obj --area Mud=3 -o a.nav",
            1,
            "no material is named \"Mud\"",
        ),
        ("path floor.obj --from 0,0,0 --to 1,1,1", 1, "floor.obj: "),
        ("path a.nav --pairs floor.obj", 1, "floor.obj:1: "),
    ] {
        let error = run(&folder, &format!("nav {line}"), code);
        assert!(error.contains(cause), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_with_the_printed_script() {
    let folder = tempfile::tempdir().unwrap();
    let ask = "COMP_WORDS=(openacre mesh fra) COMP_CWORD=2; _openacre openacre fra mesh; echo ${COMPREPLY[@]}";
    let script = folder.path().join("ask.sh");
    fs::write(&script, run(&folder, "completions bash", 0) + ask).unwrap();
    let output = Command::new("bash").arg(script).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "fracture\n");
}
