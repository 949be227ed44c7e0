//! Digs that have a long past, or a heavy neighbour.

use std::{
    cell::RefCell,
    rc::Rc,
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use openacre::{
    WorldSource,
    edit::{Carve, Edit, Editor, Op, Shape},
    live::{self, Live},
    source::{Grid, Input, Navmesh, Terrain},
};
use openacre_mesh_core::{Heightfield, Samples};
use openacre_protocol::ServerMessage;
use openacre_streamd::{Running, Server};
use tempfile::TempDir;

use crate::{Sides, bare_client::BareClient, median, worlds};

const GROUND: f64 = 10.0;
const DIGS: usize = 2000;
const TIMED: usize = 50;

/// Level ground with a navmesh and proxies, served to a player and a bystander on TCP.
struct Field {
    player: BareClient,
    bystander: BareClient,
    _server: Running,
    live: Arc<Live>,
    random: fastrand::Rng,
    edits: usize,
    _folder: TempDir,
}

fn sphere(center: [f64; 3], radius: f64) -> Op {
    Op::Subtract(Carve::new(Shape::Sphere { center, radius }))
}

impl Field {
    /// `cells` along each side, of which the first has the pit.
    fn start(cells: usize, threads: usize) -> Self {
        let (samples, mut source) = (cells * 32 + 1, WorldSource::default());
        let level = Samples::U16(vec![GROUND as u16; samples * samples]);
        let level = Heightfield::new(samples, samples, level).unwrap();
        let terrain = source.terrain.insert(Terrain::new(Input::memory(level)));
        (terrain.spacing, terrain.height_scale) = (Some([2.0; 2]), Some(1.0));
        let grid = (source.grids).push_mut(Grid::new("near", worlds::CELL_SIZE, 128.0));
        (grid.unload_delay, grid.hlod_levels) = (0.0, 2);
        source.navmesh = Some(Navmesh::default());

        let (folder, mut settings) = (worlds::scratch_folder(), live::Settings::default());
        (settings.bake.threads, settings.journal) = (threads, Some(folder.path().join("edits")));
        let live = Arc::new(
            Live::start(source, folder.path().join("out"), &settings)
                .unwrap()
                .0,
        );
        let addresses = ["127.0.0.1:0".parse().unwrap()];
        let mut server = Server::bind(live.world(), &addresses, &Default::default()).unwrap();
        server.allow_edits(live.clone());
        let (address, server) = (server.addresses()[0].to_string(), server.spawn().unwrap());
        let [player, mut bystander] = [(); 2].map(|()| BareClient::connect(&address));
        bystander.place("bystander", [32.0, GROUND, 32.0]);
        bystander.settle();
        Self {
            player,
            bystander,
            _server: server,
            live,
            random: fastrand::Rng::with_seed(1),
            edits: 0,
            _folder: folder,
        }
    }

    fn next_edit(&mut self, op: Op) -> Edit {
        self.edits += 1;
        Edit::new(self.edits.to_string(), op)
    }

    /// From sending it until the bystander holds every new cell.
    fn time(&mut self, op: Op) -> Duration {
        let (edit, start) = (self.next_edit(op), Instant::now());
        self.player.edit(edit);
        while !matches!(self.player.receive(), ServerMessage::Edited(_)) {}
        self.bystander.settle();
        start.elapsed()
    }

    /// In a pit of 40 m, which sinks by 2 m over all the digs.
    fn dig(&mut self) -> Duration {
        let [x, z] = [(); 2].map(|()| 12.0 + 40.0 * self.random.f64());
        let depth = 2.0 * self.edits.min(DIGS) as f64 / DIGS as f64;
        self.time(sphere([x, GROUND - depth, z], 0.75))
    }

    fn undo_last(&mut self) -> Duration {
        let edit = self.edits.to_string();
        self.time(Op::Undo { edit })
    }
}

/// A pit, and the time of each of its digs. It takes minutes, so the rows share it.
fn dug() -> Rc<(RefCell<Field>, Vec<Duration>)> {
    thread_local!(static SHARED: Rc<(RefCell<Field>, Vec<Duration>)> = {
        let mut field = Field::start(2, 1);
        let times = (0..DIGS).map(|_| field.dig()).collect();
        Rc::new((RefCell::new(field), times))
    });
    SHARED.with(Rc::clone)
}

pub(super) fn pit() -> Sides {
    let times = &dug().1;
    let [early, late] = [10, DIGS - TIMED].map(|first| median(times[first..][..TIMED].to_vec()));
    Sides::new(move || early, move || late)
}

/// Each round is one more dig, and then its undo.
pub(super) fn undo() -> Sides {
    let (digging, undoing) = (dug(), dug());
    Sides::new(
        move || digging.0.borrow_mut().dig(),
        move || undoing.0.borrow_mut().undo_last(),
    )
}

pub(super) fn bystander() -> Sides {
    let alone = Rc::new(RefCell::new(Field::start(12, 2)));
    let (beside, mut craters) = (alone.clone(), 0.0);
    let round = move || {
        let field = &mut *beside.borrow_mut();
        craters += 1.0;
        let heavy = field.next_edit(sphere([500.0, GROUND - craters, 500.0], 100.0));
        let (answer, answered) = mpsc::channel();
        (field.live).submit(heavy, Box::new(move |it| answer.send(it.unwrap()).unwrap()));
        let mut times = vec![field.dig()];
        while answered.try_recv().is_err() {
            times.push(field.dig());
        }
        field.live.caught_up().unwrap();
        median(times)
    };
    Sides::new(
        move || median((0..20).map(|_| alone.borrow_mut().dig()).collect()),
        round,
    )
}
