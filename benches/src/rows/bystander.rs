//! How long a player waits for `synced` while another client loads the daemon.

use std::{
    cell::Cell,
    rc::Rc,
    thread,
    time::{Duration, Instant},
};

use openacre_protocol::{Delivery, Form, Hello, Observer};
use openacre_streamd::{Server, Settings};
use openacre_worldpart::{
    Bounds, CellBuilder, CellKey, Channel, ContentHash, Grid, World, WorldWriter,
};
use tempfile::TempDir;

use super::schedule::SIDE;
use crate::{
    Sides,
    bare_client::BareClient,
    time,
    worlds::{self, CELL_SIZE},
};

const LEAST_ROUND: Duration = Duration::from_secs(3);
const BETWEEN_SYNCS: Duration = Duration::from_millis(2);
/// The widest that an observer can be: 128 cells.
const RANGE_SCALE: f64 = 16.0;
/// Well outside the field of cells, so that only the client that goes there takes the asset.
const ASSET_SQUARE: i32 = -4000;

#[derive(Clone, Copy)]
enum Neighbour {
    /// Teleports this many wide observers, waits for `synced`, and starts again.
    Teleports(usize),
    /// Connects, takes a 32 MB asset inline as JSON, and starts again.
    TakesAsset,
}

impl Neighbour {
    fn act(self, address: &str, start: Instant) {
        let mut random = fastrand::Rng::with_seed(1);
        let mut client = BareClient::connect(address);
        while start.elapsed() < LEAST_ROUND {
            let Self::Teleports(observers) = self else {
                let mut hello = Hello::default();
                hello.delivery = Delivery::Inline;
                let mut client = BareClient::with(address, hello, Form::Json);
                client.place("p1", [f64::from(ASSET_SQUARE) * CELL_SIZE; 3]);
                assert_eq!(client.settle(), 1);
                continue;
            };
            for id in 0..observers {
                let position = [0; 3].map(|_| random.f64() * f64::from(SIDE) * CELL_SIZE);
                let mut settings = openacre_worldpart::Observer::from(position);
                settings.range_scale = RANGE_SCALE;
                client.observe(Observer::new(id.to_string(), settings));
            }
            assert!(client.sync().wanted_cells > 500_000);
        }
    }
}

/// The million cells, and far from them one with the asset.
fn world() -> TempDir {
    worlds::small_cells_and(SIDE, |writer: &WorldWriter, grid: &Grid| {
        let key = CellKey::new(grid.id(), ASSET_SQUARE, ASSET_SQUARE);
        let bounds: Bounds = worlds::square_bounds(key.x, key.z);
        let mut cell = CellBuilder::new(key, bounds.min, bounds);
        let asset = writer.put_asset(*b"test", Channel::RENDER, &vec![7; 32_000_000], None);
        cell.asset(asset.unwrap());
        let build = |_: &[usize]| cell.clone().finish().map(|it| vec![it]);
        writer
            .write_block(&[(key, ContentHash::default())], build)
            .unwrap();
    })
}

/// The 99th percentile of the waits, and the longest.
fn round(folder: &TempDir, neighbour: Neighbour) -> [Duration; 2] {
    let (world, any) = (
        World::open(folder.path()).unwrap(),
        "127.0.0.1:0".parse().unwrap(),
    );
    let mut settings = Settings::default();
    settings.follows_folder = false;
    let server = Server::bind(world, &[any], &settings).unwrap();
    let (address, _running) = (server.addresses()[0].to_string(), server.spawn().unwrap());
    let mut player = BareClient::connect(&address);
    player.place("p1", [3000.0; 3]);
    player.settle();
    let (start, mut waits) = (Instant::now(), Vec::new());
    thread::scope(|scope| {
        let neighbour = scope.spawn(|| neighbour.act(&address, start));
        while !neighbour.is_finished() {
            thread::sleep(BETWEEN_SYNCS);
            player.place("p1", [3000.0 + 0.001 * (waits.len() % 1000) as f64; 3]);
            let wait = time(|| assert!(player.sync().ready));
            // A stall also counts for each sync that would have been sent during it.
            waits.extend(std::iter::successors(Some(wait), |it| {
                it.checked_sub(BETWEEN_SYNCS)
            }));
        }
    });
    waits.sort_unstable();
    [waits[waits.len() * 99 / 100], waits[waits.len() - 1]]
}

pub(super) fn bystander() -> Vec<Sides> {
    let folder = Rc::new(world());
    let side = |neighbour| {
        let (folder, longest) = (folder.clone(), Rc::new(Cell::new(Duration::ZERO)));
        let noted = longest.clone();
        let side = move || {
            let [high, worst] = round(&folder, neighbour);
            noted.set(worst);
            high
        };
        (side, move || longest.get())
    };
    let neighbours = [
        ("16,384 wide observers", Neighbour::Teleports(16_384)),
        ("a 32 MB asset inline", Neighbour::TakesAsset),
    ];
    let contest = |(name, neighbour)| {
        let [(usual, usual_longest), (heavy, longest)] =
            [Neighbour::Teleports(100), neighbour].map(side);
        (Sides::new(usual, heavy).on(name))
            .beside("the baseline's longest", usual_longest)
            .beside("our longest", longest)
    };
    neighbours.map(contest).into()
}
