//! A small world, and a game that objects when it is told things out of order.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    path::Path,
    time::{Duration, Instant},
};

use openacre_client::{Cell, Client, Event, ObserverState, Receipt};
use openacre_streamd::{Address, Running, Server, Settings};
use openacre_worldpart::*;

pub(crate) const RANGE: f64 = 150.0;
pub(crate) const HERE: [f64; 3] = [300.0, 0.0, 300.0];
pub(crate) const THERE: [f64; 3] = [800.0, 0.0, 700.0];
/// How long any wait may take. Only a failing test uses it up.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// 16 by 16 cells of 64 m. Each holds `bytes` copies of `fill(x, z)`, and its column's asset.
pub(crate) fn bake(folder: &Path, bytes: usize, fill: impl Fn(i32, i32) -> u8) -> World {
    let grid = Grid::new("near", 64.0, RANGE);
    let keys = (0..256).map(|place| CellKey::new(grid.id(), place % 16, place / 16));
    let plans: Vec<_> = keys
        .map(|key| (key, ContentHash::of(&[fill(key.x, key.z)])))
        .collect();
    let writer = WorldWriter::open(folder, &[grid]).unwrap();
    writer.list_entity("spawn", plans[255].0).unwrap();
    let build = |key: CellKey| {
        let min = [f64::from(key.x) * 64.0, 0.0, f64::from(key.z) * 64.0];
        let mut cell = CellBuilder::new(
            key,
            min,
            Bounds {
                min,
                max: min.map(|at| at + 64.0),
            },
        );
        cell.section(
            *b"fill",
            1,
            Channel::RENDER,
            vec![fill(key.x, key.z); bytes],
        );
        cell.asset(writer.put_asset(*b"test", Channel::RENDER, &[key.x as u8; 500], None)?);
        cell.entities(
            Some(&Entity::new("spawn", "PlayerStart", min)).filter(|_| key == plans[255].0),
        );
        cell.finish()
    };
    writer
        .write_block(&plans, |stale| {
            stale.iter().map(|&place| build(plans[place].0)).collect()
        })
        .unwrap();
    writer.commit().unwrap().world
}

/// `side` by `side` compressed cells under one level of proxies, each with a render and a collision
/// section, and lamps on the layer `night` along the first row. `fill` is as for [`bake`].
pub(crate) fn bake_rich(folder: &Path, side: i32, fill: impl Fn(i32, i32) -> u8) -> World {
    let (mut grid, night) = (Grid::new("near", 64.0, RANGE), Layer::new("night"));
    grid.hlod_levels = 1;
    let mut keys: BTreeSet<_> = (0..side * side)
        .map(|it| CellKey::new(grid.id(), it % side, it / side))
        .collect();
    keys.extend((0..side).map(|x| {
        let mut lamp = CellKey::new(grid.id(), x, 0);
        lamp.layer = night.id();
        lamp
    }));
    keys.extend(keys.clone().iter().map(CellKey::parent));
    let mut writer = WorldWriter::open(folder, std::slice::from_ref(&grid)).unwrap();
    writer.set_layers(&[night]).unwrap();
    let contents = |key: CellKey| {
        if key.level == 0 {
            fill(key.x, key.z)
        } else {
            0
        }
    };
    let build = |key: CellKey| {
        let size = grid.cell_size_at(key.level);
        let min = [f64::from(key.x) * size, 0.0, f64::from(key.z) * size];
        let max = min.map(|at| at + size);
        let mut cell = CellBuilder::new(key, min, Bounds { min, max });
        cell.section(*b"fill", 1, Channel::RENDER, vec![contents(key); 4000]);
        cell.asset(writer.put_asset(*b"test", Channel::RENDER, &[1; 500], None)?);
        if key.level == 0 {
            cell.section(*b"hull", 1, Channel::COLLISION, vec![contents(key); 1000]);
        }
        cell.compress(Channels::ALL);
        cell.finish()
    };
    let mut blocks = BTreeMap::<_, Vec<_>>::new();
    for key in keys {
        blocks
            .entry(key.block())
            .or_default()
            .push((key, ContentHash::of(&[contents(key)])));
    }
    for plans in blocks.values() {
        let build_all = |stale: &[usize]| stale.iter().map(|&it| build(plans[it].0)).collect();
        writer.write_block(plans, build_all).unwrap();
    }
    writer.commit().unwrap().world
}

/// As its owner may, to damage it.
pub(crate) fn make_writable(file: &Path) {
    let mut permissions = file.metadata().unwrap().permissions();
    #[expect(
        clippy::permissions_set_readonly_false,
        reason = "the folder is the test's own"
    )]
    permissions.set_readonly(false);
    std::fs::set_permissions(file, permissions).unwrap();
}

pub(crate) fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !is_so() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The whole answer to a request with these first lines. It asks again while the daemon is too busy.
pub(crate) fn http(address: SocketAddr, request: &str) -> String {
    let mut answer = String::new();
    wait_until("the planning thread answers", || {
        let mut stream = TcpStream::connect(address).unwrap();
        stream
            .write_all(format!("{request}\r\n\r\n").as_bytes())
            .unwrap();
        answer.clear();
        stream.read_to_string(&mut answer).unwrap();
        !answer.starts_with("HTTP/1.1 503 ")
    });
    answer
}

pub(crate) fn metric(address: SocketAddr, name: &str) -> u64 {
    let (text, start) = (
        http(address, "GET /metrics HTTP/1.1"),
        format!("openacre_{name} "),
    );
    let value = text.lines().find_map(|line| line.strip_prefix(&start));
    value.expect(name).parse().unwrap()
}

pub(crate) fn serve(world: &World, address: &str, settings: &Settings) -> (Running, Address) {
    let server = Server::bind(world.clone(), &[address.parse().unwrap()], settings).unwrap();
    let address = server.addresses()[0].clone();
    (server.spawn().unwrap(), address)
}

/// A name for a local socket that no other test has.
pub(crate) fn local_address(folder: &Path) -> String {
    if cfg!(windows) {
        format!("local:{}", folder.file_name().unwrap().display())
    } else {
        format!("local:{}/socket", folder.display())
    }
}

pub(crate) struct Game {
    pub(crate) client: Client,
    pub(crate) budget: u64,
    pub(crate) loaded: BTreeMap<ContentHash, Cell>,
    pub(crate) active: BTreeMap<String, ContentHash>,
    pub(crate) assets: BTreeMap<ContentHash, u64>,
    /// While it is `Some`, loads are never finished.
    pub(crate) unfinished: Option<Vec<Receipt>>,
    pub(crate) loads: usize,
    /// This many of the next loads fail.
    pub(crate) failures: usize,
    pub(crate) states: Vec<ObserverState>,
    pub(crate) other_events: Vec<Event>,
}

impl Game {
    pub(crate) fn new(client: std::io::Result<Client>) -> Self {
        let (loaded, active, assets) = Default::default();
        Self {
            client: client.unwrap(),
            budget: u64::MAX,
            loaded,
            active,
            assets,
            unfinished: None,
            loads: 0,
            failures: 0,
            states: Vec::new(),
            other_events: Vec::new(),
        }
    }

    pub(crate) fn frame(&mut self) {
        for event in self.client.poll() {
            self.obey(event);
            let resident: u64 = self
                .loaded
                .values()
                .map(Cell::bytes)
                .chain(self.assets.values().copied())
                .sum();
            assert!(
                resident <= self.budget,
                "{resident} bytes are over the budget"
            );
        }
    }

    fn obey(&mut self, event: Event) {
        match event {
            Event::Asset(asset) => {
                assert_eq!(ContentHash::of(asset.data()), asset.hash());
                assert_eq!(self.assets.insert(asset.hash(), asset.bytes()), None);
            }
            Event::Load(cell, receipt) => {
                cell.view().verify_channels().unwrap();
                let is_drawn = cell.view().section(*b"fill").is_some();
                assert!(cell.assets().len() <= usize::from(is_drawn));
                assert!(
                    cell.assets()
                        .iter()
                        .all(|it| self.assets.contains_key(&it.hash()))
                );
                assert!(
                    self.loaded.insert(cell.hash(), cell).is_none(),
                    "loaded twice"
                );
                self.loads += 1;
                if let Some(unfinished) = &mut self.unfinished {
                    unfinished.push(receipt);
                } else if self.failures > 0 {
                    self.failures -= 1;
                    receipt.fail("out of video memory");
                }
            }
            Event::Activate(cell, _) => {
                assert!(self.loaded.contains_key(&cell.hash()));
                let key = cell.view().key();
                let mut shown = self.active.values().map(|it| self.loaded[it].view().key());
                assert!(
                    shown.all(|it| it.parent() != key && it != key.parent()),
                    "drawn twice"
                );
                assert_eq!(
                    self.active.insert(cell.id().into(), cell.hash()),
                    None,
                    "two revisions are active"
                );
            }
            Event::Deactivate(cell, _) => {
                assert_eq!(self.active.remove(cell.id()), Some(cell.hash()))
            }
            Event::Unload(cell, _) => {
                assert!(
                    self.loaded.remove(&cell.hash()).is_some()
                        && self.active.get(cell.id()) != Some(&cell.hash())
                );
            }
            Event::DropAsset(asset) => {
                assert!(
                    self.loaded
                        .values()
                        .all(|cell| cell.asset(asset.hash()).is_none())
                );
                assert!(self.assets.remove(&asset.hash()).is_some());
            }
            Event::Observer(state) => self.states.push(state),
            other => self.other_events.push(other),
        }
    }

    pub(crate) fn play_until(&mut self, mut is_done: impl FnMut(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            self.frame();
            if is_done(self) {
                return;
            }
            assert!(
                Instant::now() < deadline,
                "gave up at {:?} after {:?}",
                self.client,
                self.other_events
            );
            self.client.wait(Duration::from_millis(200));
        }
    }

    pub(crate) fn go(&mut self, position: [f64; 3]) {
        self.client.set_observer("player", position).unwrap();
        self.play_until(|game| game.client.status().idle);
    }

    /// How many full-detail squares what is active covers.
    pub(crate) fn ground(&self) -> usize {
        let levels = self
            .active
            .values()
            .map(|it| self.loaded[it].view().key().level);
        levels.map(|level| 1 << (2 * level)).sum()
    }

    pub(crate) fn errors(&self) -> impl Iterator<Item = &openacre_client::Fault> {
        self.other_events.iter().filter_map(|event| match event {
            Event::Error(fault) => Some(fault),
            _ => None,
        })
    }

    pub(crate) fn was_disconnected_by(&self, words: &str) -> bool {
        self.other_events
            .iter()
            .any(|event| matches!(event, Event::Disconnected(why) if why.contains(words)))
    }

    /// Brute force: all that is in range is active in its current revision, and nothing far is held.
    pub(crate) fn assert_covers(&self, world: &World, position: [f64; 3]) {
        let block = world.block(world.blocks().unwrap()[0]).unwrap();
        let within = |reach| -> BTreeSet<_> {
            block
                .cells()
                .filter(|cell| cell.bounds().horizontal_distance(position) <= reach)
                .map(|cell| cell.hash())
                .collect()
        };
        assert!(within(RANGE).is_subset(&self.active.values().copied().collect()));
        assert!(within(RANGE + 64.0).is_superset(&self.loaded.keys().copied().collect()));
        assert!(self.client.is_ready() && self.client.active_cells().count() == self.active.len());
    }
}
