//! Peak anonymous memory, each figure from a process of its own. It needs Linux's `/proc`.

use std::{
    hint::black_box,
    io::Read,
    path::Path,
    process::Child,
    thread,
    time::{Duration, Instant},
};

use openacre::{
    WorldSource,
    edit::{Brush, Edit, Editor, Op, Sculpt},
    live::Live,
};
use openacre_mesh_core::Mesh;
use openacre_streamd::{Server, Settings};
use openacre_worldpart::World;

use crate::{
    bare_client::BareClient,
    levels::Level,
    recast::Recast,
    rows::{bake::SIDES, foliage, mesh, schedule},
    subject::{address_of, start_subject},
    worlds,
};

const MIB: f64 = (1 << 20) as f64;

/// One memory target.
#[derive(Debug)]
pub struct Line {
    /// Such as `memory.daemon_mib`.
    pub name: &'static str,
    /// The most that the figure should be.
    pub limit: f64,
    /// Gives the figure, and what it came from.
    pub measure: fn() -> (f64, String),
}

/// Every memory target, and the figure that daemons are sized by.
pub const LINES: &[Line] = &[
    Line {
        name: "memory.bake_growth",
        limit: 1.5,
        measure: bake_growth,
    },
    Line {
        name: "memory.placement_bytes",
        limit: 300.0,
        measure: placement_bytes,
    },
    Line {
        name: "memory.first_stroke",
        limit: 1.5,
        measure: first_stroke,
    },
    Line {
        name: "memory.journal_growth",
        limit: 1.25,
        measure: journal_growth,
    },
    Line {
        name: "memory.daemon_mib",
        limit: 256.0,
        measure: daemon,
    },
    Line {
        name: "sizing.daemon_cores",
        limit: 1.0,
        measure: crate::sizing::daemon_cores,
    },
    Line {
        name: "memory.mesh_bytes",
        limit: 100.0,
        measure: mesh_bytes,
    },
    Line {
        name: "memory.foliage_bytes",
        limit: 24.0,
        measure: foliage::instance_bytes,
    },
    Line {
        name: "memory.navmesh_vs_recast",
        limit: 1.0,
        measure: navmesh,
    },
];

/// What the measured process does.
pub fn be_subject(role: &str, path: &Path) {
    if role == "bake" {
        worlds::bake(path, &path.join("out"), 2);
        return;
    }
    if role == "scatter" {
        return foliage::print_first_scatter();
    }
    if role == "mesh" {
        let (positions, triangles) = mesh::lumpy_torus();
        let (mesh, _) = Mesh::build(positions, triangles).unwrap();
        // The sampler must see the finished mesh.
        thread::sleep(Duration::from_millis(100));
        assert!(mesh.is_closed() && mesh.triangle_count() == mesh::TRIANGLES);
        return;
    }
    if let Some(count) = role.strip_prefix("edit-") {
        return take_edits(path, count.parse().unwrap());
    }
    if let Some(side) = role.strip_prefix("nav-") {
        return build_navmesh(side, &path.to_string_lossy());
    }
    let server = Server::bind(
        World::open(path).unwrap(),
        &["127.0.0.1:0".parse().unwrap()],
        &Settings::default(),
    )
    .unwrap();
    println!("{}", server.addresses()[0]);
    let _running = server.spawn().unwrap();
    // It ends when whoever started it closes its input, or dies.
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
}

/// Samples the subject while `drive` runs, and then until it exits.
fn peak_mib(role: &str, path: &Path, drive: impl FnOnce(&mut Child)) -> f64 {
    let mut child = start_subject(role, path);
    let status = format!("/proc/{}/status", child.id());
    let sample = move || {
        thread::sleep(Duration::from_micros(500));
        let text = std::fs::read_to_string(&status).ok()?;
        text.lines()
            .find_map(|line| line.strip_prefix("RssAnon:"))?
            .trim()
            .strip_suffix(" kB")?
            .parse::<u64>()
            .ok()
    };
    let sampler = thread::spawn(|| std::iter::from_fn(sample).max());
    drive(&mut child);
    assert!(child.wait().unwrap().success());
    sampler.join().unwrap().expect("memory figures need /proc") as f64 * 1024.0 / MIB
}

fn bake_growth() -> (f64, String) {
    let [small, large] = SIDES.map(|side| {
        let source = worlds::terrain_source(side, "r16");
        peak_mib("bake", source.path(), |_| {}) - (2 * side * side) as f64 / MIB
    });
    (
        large / small,
        format!("{small:.1} MiB, and {large:.1} MiB for ten times the area, heightmaps aside"),
    )
}

fn placement_bytes() -> (f64, String) {
    const COUNT: usize = 1_000_000;
    let source = worlds::placements_source(COUNT);
    let peak = peak_mib("bake", source.path(), |_| {});
    (
        peak * MIB / COUNT as f64,
        format!("a placement: {peak:.1} MiB to bake 1,000,000, named and with collision"),
    )
}

/// A stroke that costs its own area adds no more on a large map than on a small one.
fn first_stroke() -> (f64, String) {
    let stroke = Op::Raise(Sculpt::new(Brush::new([500.0, 50.0, 500.0], 50.0), 5.0));
    let [small, large] = SIDES.map(|side| {
        let source = worlds::terrain_source(side, "r16");
        let world = WorldSource::read(source.path().join("world.toml")).unwrap();
        let (live, _) =
            Live::start(world, source.path().join("live"), &Default::default()).unwrap();
        live.edit(Edit::new("hill", stroke.clone())).unwrap();
        drop(live);
        peak_mib("bake", source.path(), |_| {}) - (2 * side * side) as f64 / MIB
    });
    (
        large / small,
        format!(
            "{small:.1} MiB to bake with one stroke, and {large:.1} MiB on ten times the area, heightmaps aside"
        ),
    )
}

/// Starts a server on the journal that is there, and takes `count` more strokes, all in the same few cells.
fn take_edits(folder: &Path, count: u64) {
    const AT_ONCE: u64 = 64;
    let world = WorldSource::read(folder.join("world.toml")).unwrap();
    let (live, _) = Live::start(world, folder.join("live"), &Default::default()).unwrap();
    let first = live.list(0, 0).unwrap().total;
    let (answer, answers) = std::sync::mpsc::channel();
    for number in first..first + count {
        let mut random = fastrand::Rng::with_seed(number);
        let flatten = Op::Flatten(Brush::new([(); 3].map(|()| 128.0 * random.f64()), 4.0));
        let answer = answer.clone();
        let reply = Box::new(move |edited| _ = answer.send(edited));
        live.submit(Edit::new(number.to_string(), flatten), reply);
        if number - first >= AT_ONCE {
            answers.recv().unwrap().unwrap();
        }
    }
}

/// The second server starts on the first one's journal, and makes it ten times as long.
fn journal_growth() -> (f64, String) {
    let source = worlds::terrain_source(65, "r16");
    let [short, long] = ["edit-20000", "edit-180000"].map(|it| peak_mib(it, source.path(), |_| {}));
    (
        long / short,
        format!("{short:.1} MiB to take 20,000 edits, and {long:.1} MiB up to 200,000"),
    )
}

fn mesh_bytes() -> (f64, String) {
    let peak = peak_mib("mesh", Path::new("."), |_| {});
    (
        peak * MIB / mesh::TRIANGLES as f64,
        format!("a triangle: {peak:.1} MiB to build 1,000,000 with adjacency"),
    )
}

/// Both sides hold the level in both their types, and `input` does no more than that.
fn build_navmesh(side: &str, name: &str) {
    let level = Level::named(name);
    let recast = Recast::new(&level);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread();
    pool.build_global().unwrap();
    // The peak is brief, so the sampler is given many chances at it.
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(500) {
        match side {
            "ours" => drop(black_box(level.build(&Default::default()))),
            "recast" => drop(black_box(recast.build())),
            _ => thread::sleep(Duration::from_millis(50)),
        }
    }
}

/// The highest ratio on any level.
fn navmesh() -> (f64, String) {
    let figures = Level::NAMES.map(|name| {
        let [input, ours, recast] = ["nav-input", "nav-ours", "nav-recast"]
            .map(|role| peak_mib(role, Path::new(name), |_| {}));
        let (ours, recast) = (ours - input, recast - input);
        (
            ours / recast,
            format!("{name} {ours:.1} against {recast:.1}"),
        )
    });
    let worst = figures.iter().map(|(ratio, _)| *ratio).fold(0.0, f64::max);
    (
        worst,
        format!(
            "MiB beyond the input: {}",
            figures.map(|(_, text)| text).join(", ")
        ),
    )
}

fn daemon() -> (f64, String) {
    let (folder, mut held) = (worlds::small_cells(schedule::SIDE), 0);
    let peak = peak_mib("serve", folder.path(), |child| {
        let address = address_of(child);
        let join = |crowd: &[schedule::Walker]| {
            let mut client = BareClient::connect(&address);
            crowd
                .iter()
                .enumerate()
                .for_each(|(id, walker)| client.place(&id.to_string(), walker.position));
            held += client.settle();
            client
        };
        let _connected: Vec<_> = schedule::walkers()
            .chunks(schedule::OBSERVERS_EACH)
            .map(join)
            .collect();
    });
    (
        peak,
        format!("1,000,000 cells, and 1,000 sockets with 10,000 observers that hold {held} cells"),
    )
}
