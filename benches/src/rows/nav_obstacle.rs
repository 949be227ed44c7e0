//! Adding and removing a box until a path heeds it, beside DetourTileCache. The Rust bindings leave
//! that out, so it is compiled from their sources, and timed in a process of its own.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use openacre_navmesh::{Filter, NavMesh, Obstacles, PathOptions, Scratch, Shape};
use tempfile::TempDir;

use crate::levels::{Level, recast_sources};
use crate::{Sides, median, time};

const TRIALS: usize = 200;
const HALF_EXTENTS: [f64; 3] = [0.75, 1.0, 0.75];

/// A box on open ground, and the ends of a path through it.
#[derive(Clone, Copy)]
struct Trial {
    center: [f64; 3],
    yaw: f64,
    ends: [[f64; 3]; 2],
}

fn trials(mesh: &NavMesh) -> Vec<Trial> {
    let (mut random, filter, mut scratch) = (
        fastrand::Rng::with_seed(1),
        Filter::default(),
        Scratch::new(),
    );
    let boxes = mesh.tiles().filter_map(|tile| tile.view().bounds());
    let bounds = boxes.reduce(|a, b| a.union(b)).unwrap();
    let attempt = |_| {
        let point = [0, 1, 2].map(|axis| bounds.min[axis] + random.f64() * bounds.size()[axis]);
        let place = mesh.surface_at(point, f64::INFINITY, &filter)?;
        let ([x, y, z], wall) = (
            place.point,
            mesh.nearest_wall(place, 2.8, &filter, &mut scratch),
        );
        let [start, end] = [-2.6, 2.6].map(|step| mesh.surface_at([x + step, y, z], 1.5, &filter));
        wall.unwrap().is_none().then_some(Trial {
            center: [x, y + 0.5, z],
            yaw: 360.0 * random.f64(),
            ends: [start?.point, end?.point],
        })
    };
    (0..).filter_map(attempt).take(TRIALS).collect()
}

/// Nearly every path must have gone round its box, and then straight again.
fn each(took: Duration, heeded: usize) -> Duration {
    assert!(
        heeded >= TRIALS * 9 / 10,
        "{heeded} of {TRIALS} boxes were heeded"
    );
    took / TRIALS as u32
}

fn ours(mut mesh: NavMesh, trials: Vec<Trial>) -> impl FnMut() -> Duration {
    let (mut obstacles, options, mut scratch) =
        (Obstacles::default(), PathOptions::default(), Scratch::new());
    move || {
        let mut length_when_done = |obstacles: &mut Obstacles, trial: &Trial| {
            obstacles.update(&mut mesh, usize::MAX).unwrap();
            let [start, end] = trial.ends.map(|at| mesh.nearest(at, 1.0, &options.filter));
            let path = mesh
                .find_path(start?, end?, &options, &mut scratch)
                .unwrap();
            path.is_complete().then(|| path.length())
        };
        let mut heeded = 0;
        let took = time(|| {
            for trial @ &Trial { center, yaw, .. } in &trials {
                let shape = Shape::Box {
                    center,
                    half_extents: HALF_EXTENTS,
                    yaw,
                };
                let id = obstacles.add(&shape).unwrap();
                let blocked = length_when_done(&mut obstacles, trial);
                obstacles.remove(id);
                let free = length_when_done(&mut obstacles, trial);
                heeded += usize::from(blocked > free.map(|length| length + 0.3));
            }
        });
        each(took, heeded)
    }
}

/// With the flags of a release build by CMake. `None`, with a warning, if that fails.
fn compile(folder: &Path) -> Option<PathBuf> {
    let (program, mut command) = (folder.join("tile_cache"), Command::new("c++"));
    command
        .args(["-O3", "-DNDEBUG", "-DRC_DISABLE_ASSERTS", "-o"])
        .arg(&program);
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("peers/tile_cache.cpp"));
    let libraries = ["Deterministic", "Recast", "Detour", "DetourTileCache"];
    for library in recast_sources()
        .take(1)
        .flat_map(|root| libraries.map(|it| root.join(it)))
    {
        let sources = library.join("Source").read_dir().unwrap();
        command.arg("-I").arg(library.join("Include"));
        command.args(sources.map(|entry| entry.unwrap().path()));
    }
    let is_built = command.status().is_ok_and(|status| status.success());
    if !is_built {
        eprintln!(
            "warning: DetourTileCache is left out; it needs `c++`, and Recast's sources in cargo's registry"
        );
    }
    is_built.then_some(program)
}

struct TileCache(Child);

impl TileCache {
    fn run(&mut self) -> Duration {
        let mut answer = String::new();
        writeln!(self.0.stdin.as_ref().unwrap()).unwrap();
        (BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut answer)).unwrap();
        let (seconds, heeded) = answer.trim().split_once(' ').expect("the peer has failed");
        each(
            Duration::from_secs_f64(seconds.parse().unwrap()),
            heeded.parse().unwrap(),
        )
    }
}

impl Drop for TileCache {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        _ = self.0.wait();
    }
}

/// Whichever of the tile sizes, in cells, suits a side best, and the side with it.
fn fastest<S: FnMut() -> Duration>(with_tiles: impl Fn(u32) -> S) -> (u32, S) {
    let sides = [24, 32, 48, 64, 96].map(|cells| {
        let mut side = with_tiles(cells);
        (median((0..3).map(|_| side()).collect()), cells, side)
    });
    let (_, cells, side) = sides.into_iter().min_by_key(|it| it.0).unwrap();
    (cells, side)
}

fn contest(name: &str, program: &Path) -> Sides {
    let (level, folder) = (Level::named(name), TempDir::new().unwrap());
    let in_default_tiles = level.build(&level.settings);
    let trials = trials(&in_default_tiles);
    let write = |name: &str, bytes: Vec<[u8; 4]>| {
        std::fs::write(folder.path().join(name), bytes.as_flattened()).unwrap()
    };
    let narrow = |number: &f64| (*number as f32).to_ne_bytes();
    write(
        "positions",
        level.positions.as_flattened().iter().map(narrow).collect(),
    );
    write(
        "triangles",
        level
            .triangles
            .as_flattened()
            .iter()
            .map(|it| it.to_ne_bytes())
            .collect(),
    );
    let numbers = |it: &Trial| {
        [
            &it.center[..],
            &HALF_EXTENTS,
            &[it.yaw.to_radians()],
            it.ends.as_flattened(),
        ]
        .concat()
    };
    write(
        "trials",
        trials
            .iter()
            .flat_map(numbers)
            .map(|it| narrow(&it))
            .collect(),
    );

    let (peer_cells, peer) = fastest(|cells| {
        let mut command = Command::new(program);
        command.arg(folder.path()).arg(cells.to_string());
        let mut peer = TileCache(
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        );
        move || peer.run()
    });
    let (own_cells, own) = fastest(|cells| {
        let mut settings = level.settings.clone();
        settings.tile_size = Some(f64::from(cells) * settings.cell_size);
        ours(level.build(&settings), trials.clone())
    });
    Sides::new(peer, own)
        .on(format!("{name}, tiles of {peer_cells} and {own_cells}"))
        .beside("ours in tiles of 128", ours(in_default_tiles, trials))
}

pub(super) fn obstacle() -> Vec<Sides> {
    let folder = TempDir::new().unwrap();
    let contests =
        |program: PathBuf| ["nav_test", "dungeon", "terrain"].map(|name| contest(name, &program));
    compile(folder.path()).map_or(Vec::new(), |program| contests(program).into())
}
