//! Small changes to a large world with foliage and navigation: by a second bake, and live.

use std::{
    cell::{LazyCell, RefCell},
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use openacre::{
    BakeSettings, Baked, WorldSource,
    edit::{Brush, Carve, Edit, Editor, Op, Shape},
    live::{self, Live},
    source::{Foliage, Grid, Input, Navmesh, Prop, Terrain},
};
use openacre_foliage::Species;
use openacre_mesh_core::{Heightfield, Samples, Scene};
use openacre_protocol::ServerMessage;
use openacre_streamd::{Running, Server};
use tempfile::TempDir;

use crate::{Named, Sides, bare_client::BareClient, median, named, time, worlds};

/// Cells along each side: 10,000 and 1,024 in all.
const LARGE: usize = 100;
const SMALL: usize = 32;
const CRATERS_IN_A_ROUND: usize = 100;

/// Wooded hills with a hut in every fourth cell, and their bake.
struct Country {
    source: WorldSource,
    /// In centimetres, 2 m apart.
    heights: Vec<u16>,
    samples: usize,
    baked: TempDir,
}

fn one_thread() -> BakeSettings {
    let mut settings = BakeSettings::default();
    settings.threads = 1;
    settings
}

fn bake(source: &WorldSource, into: &TempDir) -> Baked {
    openacre::bake(source, into.path(), &one_thread()).unwrap()
}

fn model(size: [f64; 3]) -> Input<Scene> {
    let mut block = openacre_ops::Cuboid::default();
    block.size = size;
    Input::memory(openacre_ops::cuboid(&block).unwrap().to_indexed().into())
}

impl Country {
    fn new(cells: usize) -> Rc<Self> {
        let samples = cells * 32 + 1;
        let (heights, mut source) = (worlds::hills(samples), WorldSource::default());
        let field = Heightfield::new(samples, samples, Samples::U16(heights.clone())).unwrap();
        let terrain = source.terrain.insert(Terrain::new(Input::memory(field)));
        (terrain.spacing, terrain.height_scale) = (Some([2.0; 2]), Some(0.01));
        source
            .grids
            .push_mut(Grid::new("near", worlds::CELL_SIZE, 256.0))
            .unload_delay = 0.0;
        let mut pine = Species::new("pine", 8.0);
        pine.collision_radius = 0.3;
        source
            .foliage
            .push(Foliage::new(pine, model([3.0, 12.0, 3.0])));
        source.navmesh = Some(Navmesh::default());
        let (hut, steps) = (model([6.0, 8.0, 8.0]), (16..samples).step_by(64));
        for (column, row) in steps
            .clone()
            .flat_map(|row| steps.clone().map(move |column| (column, row)))
        {
            let at = [
                2.0 * column as f64,
                f64::from(heights[row * samples + column]) / 100.0,
                2.0 * row as f64,
            ];
            source.props.push(Prop::new("hut", hut.clone(), at));
        }
        let baked = worlds::scratch_folder();
        assert!(bake(&source, &baked).rebuilt >= (cells * cells) as u64);
        Rc::new(Self {
            source,
            heights,
            samples,
            baked,
        })
    }

    /// It takes a minute to bake, so the rows share it.
    fn large() -> Rc<Self> {
        thread_local!(static SHARED: Rc<Country> = Country::new(LARGE));
        SHARED.with(Rc::clone)
    }
}

pub(super) fn incremental() -> Vec<Named> {
    let (country, into) = (Country::large(), worlds::scratch_folder());
    openacre_worldpart::WorldWriter::link_into(country.baked.path(), into.path()).unwrap();
    let mut source = country.source.clone();
    vec![named("after moving one prop", move || {
        source.props[1275].position[0] += 1.0;
        time(|| assert!((1..=4).contains(&bake(&source, &into).rebuilt)))
    })]
}

/// A daemon that takes edits, with a player and a bystander on TCP.
struct Match {
    player: BareClient,
    bystander: BareClient,
    _server: Running,
    country: Rc<Country>,
    random: fastrand::Rng,
    /// Of every crater so far: the time to the bystander's first load, and the journal's sync within it.
    times: Vec<[Duration; 2]>,
    _folder: TempDir,
}

impl Match {
    fn start(country: Rc<Country>) -> Self {
        let (folder, mut settings) = (worlds::scratch_folder(), live::Settings::default());
        (settings.bake, settings.base) = (one_thread(), Some(country.baked.path().into()));
        settings.journal = Some(folder.path().join("match.edits"));
        let live = Live::start(country.source.clone(), folder.path().join("out"), &settings)
            .unwrap()
            .0;
        let mut server = Server::bind(
            live.world(),
            &["127.0.0.1:0".parse().unwrap()],
            &Default::default(),
        )
        .unwrap();
        server.allow_edits(Arc::new(live));
        let (address, server) = (server.addresses()[0].to_string(), server.spawn().unwrap());
        let [player, bystander] = [(); 2].map(|()| BareClient::connect(&address));
        Self {
            player,
            bystander,
            _server: server,
            country,
            random: fastrand::Rng::with_seed(1),
            times: Vec::new(),
            _folder: folder,
        }
    }

    fn dig(&mut self) {
        let Country {
            heights, samples, ..
        } = &*self.country;
        let [column, row] = [(); 2].map(|()| self.random.usize(2..samples - 2));
        let center = [
            2.0 * column as f64 + self.random.f64(),
            f64::from(heights[row * samples + column]) / 100.0,
            2.0 * row as f64 + self.random.f64(),
        ];
        self.bystander.place("bystander", center);
        self.bystander.settle();
        let crater = Op::Subtract(Carve::new(Shape::Sphere {
            center,
            radius: 2.0,
        }));

        let start = Instant::now();
        self.player
            .edit(Edit::new(self.times.len().to_string(), crater));
        while !matches!(self.bystander.receive(), ServerMessage::Load(_)) {}
        let latency = start.elapsed();

        let edited = loop {
            if let ServerMessage::Edited(edited) = self.player.receive() {
                break edited;
            }
        };
        assert!(!edited.repeated && edited.warnings.is_empty(), "{edited:?}");
        self.times
            .push([latency, Duration::from_micros(edited.sync_micros.into())]);
    }

    fn round(&mut self) -> Duration {
        let first = self.times.len();
        (0..CRATERS_IN_A_ROUND).for_each(|_| self.dig());
        // Acks that stayed owed during the other side's round would time out.
        self.bystander.settle();
        median(self.times[first..].iter().map(|it| it[0]).collect())
    }
}

pub(super) fn edit() -> Vec<Named> {
    let played = Rc::new(RefCell::new(Match::start(Country::large())));
    let percentile = |part: usize, rank: usize| {
        let played = played.clone();
        move || {
            let mut played = played.borrow_mut();
            if played.times.is_empty() {
                played.round();
            }
            let mut times: Vec<_> = played.times.iter().map(|it| it[part]).collect();
            times.sort_unstable();
            times[times.len() * rank / 100]
        }
    };
    let (worst, sync, worst_sync) = (percentile(0, 99), percentile(1, 50), percentile(1, 99));
    vec![
        named("a crater", move || played.borrow_mut().round()),
        named("99th percentile", worst),
        named("journal sync", sync),
        named("its 99th percentile", worst_sync),
    ]
}

/// Starts a server on 64 cells whose journal has this many strokes.
fn restart(strokes: usize) -> impl FnMut() -> Duration {
    const PLAYERS: usize = 100;
    let start = |country: &Country| {
        let mut settings = live::Settings::default();
        settings.bake = one_thread();
        settings.journal = Some(country.baked.path().join("match.edits"));
        Live::start(country.source.clone(), country.baked.path(), &settings).unwrap()
    };
    let played = LazyCell::new(move || {
        let country = Country::new(8);
        let live = &start(&country).0;
        let play = |player: usize| {
            for stroke in (player..strokes).step_by(PLAYERS) {
                let mut random = fastrand::Rng::with_seed(stroke as u64);
                let center = [(); 3].map(|()| 2.0 * worlds::CELL_SIZE * random.f64());
                let flatten = Op::Flatten(Brush::new(center, 4.0));
                live.edit(Edit::new(stroke.to_string(), flatten)).unwrap();
            }
        };
        // Edits that wait together share a sync and a bake.
        std::thread::scope(|scope| (0..PLAYERS).for_each(|it| _ = scope.spawn(move || play(it))));
        country
    });
    move || {
        let country = &*played;
        time(|| {
            let (live, baked) = start(country);
            assert_eq!(baked.rebuilt, 0);
            live
        })
    }
}

/// The median time of a live hole in one wall, once that has `earlier` holes.
fn hole(earlier: usize, has_underside: bool) -> impl FnMut() -> Duration {
    const TIMED: usize = 21;
    move || {
        let mut block = openacre_ops::Cuboid::default();
        block.size = [20.0, 10.0, 0.5];
        let mut wall = openacre_ops::cuboid(&block).unwrap();
        let mut under = Vec::from_iter(wall.triangles());
        under.retain(|&it| !has_underside && wall.triangle_normal(it)[1] < -0.5);
        wall.remove_triangles(&under).unwrap();
        let (mut source, wall) = (WorldSource::default(), wall.to_indexed().into());
        (source.grids).push(Grid::new("near", worlds::CELL_SIZE, 256.0));
        (source.props).push(Prop::new("wall", Input::memory(wall), [30.0, 5.0, 30.0]));
        let (folder, mut settings) = (worlds::scratch_folder(), live::Settings::default());
        (settings.bake, settings.journal) = (one_thread(), Some(folder.path().join("edits")));
        let (live, _) = Live::start(source, folder.path().join("out"), &settings).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let shoot = |number: usize| {
            let center = [20.5 + 19.0 * random.f64(), 0.5 + 9.0 * random.f64(), 30.0];
            let radius = 0.3;
            let hole = Op::Subtract(Carve::new(Shape::Sphere { center, radius }));
            let edit = Edit::new(number.to_string(), hole);
            time(|| assert!(live.edit(edit).unwrap().warnings.is_empty()))
        };
        median(Vec::from_iter((0..earlier + TIMED).map(shoot)).split_off(earlier))
    }
}

pub(super) fn holes() -> Vec<Named> {
    vec![
        named("after 20 holes", hole(20, true)),
        named("after 200", hole(200, true)),
        named("with no underside, after 20", hole(20, false)),
        named("with no underside, after 200", hole(200, false)),
    ]
}

pub(super) fn scale() -> Sides {
    let [mut small, mut large] = [Country::new(SMALL), Country::large()].map(Match::start);
    Sides::new(move || small.round(), move || large.round())
}

pub(super) fn restarts() -> Vec<Named> {
    vec![
        named("after 1,000 edits", restart(1000)),
        named("after 10,000", restart(10_000)),
    ]
}
