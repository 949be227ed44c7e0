//! From triangles to a navmesh that can be queried, beside C++ Recast, on one thread.

use std::rc::Rc;
use std::time::Duration;

use openacre_navmesh::build::{Partition, Settings};
use openacre_navmesh::{Filter, NavMesh, Scratch};

use crate::levels::Level;
use crate::recast::{Detour, Recast};
use crate::{Sides, median, time};

struct Contest {
    level: Level,
    recast: Recast,
    pool: rayon::ThreadPool,
}

impl Contest {
    fn new(name: &str) -> Rc<Self> {
        let level = Level::named(name);
        let recast = Recast::new(&level);
        assert_alike(
            name,
            &level.build(&Settings::default()),
            &mut Detour::new(recast.build()),
        );
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .unwrap();
        Rc::new(Self {
            level,
            recast,
            pool,
        })
    }

    fn peer(&self) -> Duration {
        time(|| self.recast.build())
    }

    fn ours(&self, partition: Partition) -> Duration {
        let (level, mut settings) = (&self.level, Settings::default());
        settings.partition = partition;
        self.pool.install(|| time(|| level.build(&settings)))
    }
}

/// Seen from above.
fn area(corners: &[[f32; 3]]) -> f32 {
    let from_first = |at: [f32; 3]| [at[0] - corners[0][0], at[2] - corners[0][2]];
    let fan = corners[1..]
        .windows(2)
        .map(|pair| [from_first(pair[0]), from_first(pair[1])]);
    fan.map(|[a, b]| (a[1] * b[0] - a[0] * b[1]) / 2.0).sum()
}

/// The two meshes cover the same ground, and agree on what can be reached. Recast also has floors
/// inside solids, and we have small islands.
fn assert_alike(name: &str, ours: &NavMesh, peer: &mut Detour) {
    let mut triangles = Vec::new();
    for view in ours.tiles().map(|tile| tile.view()) {
        for corners in view.polygons().flat_map(|polygon| polygon.triangles()) {
            let [a, b, c] = corners.map(|at| view.vertices()[at as usize]);
            let middle = [0, 1, 2].map(|axis| (a[axis] + b[axis] + c[axis]) / 3.0);
            triangles.push((view.local_to_world()(middle), area(&[a, b, c])));
        }
    }
    let ours_area: f32 = triangles.iter().map(|(_, area)| area).sum();
    let peer_area: f32 = peer.polygons().map(|corners| area(&corners)).sum();
    assert!(
        (ours_area / peer_area - 1.0).abs() < 0.08,
        "{name}: {ours_area} m², against {peer_area}"
    );

    let shared =
        |&(at, area): &([f64; 3], f32)| Some((at, area, peer.nearest(at, [0.3, 0.9, 0.3])?));
    let shared: Vec<_> = triangles.iter().filter_map(shared).collect();
    let shared_area: f32 = shared.iter().map(|(_, area, _)| area).sum();
    assert!(
        shared_area > 0.95 * ours_area,
        "{name}: {shared_area} m² of {ours_area} are shared"
    );

    let roomy: Vec<_> = shared.iter().filter(|(_, area, _)| *area > 3.0).collect();
    let (mut random, filter, mut scratch) = (
        fastrand::Rng::with_seed(1),
        Filter::default(),
        Scratch::new(),
    );
    let agree = |_: &u32| {
        let ends = [0; 2].map(|_| roomy[random.usize(..roomy.len())]);
        let [start, end] = ends.map(|&(at, ..)| ours.nearest(at, 0.1, &filter).unwrap());
        ours.is_reachable(start, end, &filter, &mut scratch)
            .unwrap()
            == peer.path(ends[0].2, ends[1].2).is_some()
    };
    let agreed = (0..200).filter(agree).count();
    assert!(agreed >= 190, "{name}: {agreed} of 200 pairs agree");
}

/// The geometric mean over the four levels.
pub(super) fn build() -> Sides {
    let contests = Level::NAMES.map(Contest::new);
    let mean = |side: fn(&Contest) -> Duration| {
        let contests = contests.clone();
        move || {
            let product: f64 = contests
                .iter()
                .map(|contest| side(contest).as_secs_f64())
                .product();
            Duration::from_secs_f64(product.powf(0.25))
        }
    };
    Sides::new(
        mean(Contest::peer),
        mean(|contest| contest.ours(Partition::default())),
    )
    .beside(
        "ours with watershed",
        mean(|contest| contest.ours(Partition::Watershed)),
    )
}

/// Trial rounds pick the level with the lowest ratio, which is then timed afresh.
pub(super) fn build_worst() -> Sides {
    let ratio = |contest: &Contest| {
        let (peer, ours) = (0..5)
            .map(|_| (contest.peer(), contest.ours(Partition::default())))
            .unzip();
        median(peer).div_duration_f64(median(ours))
    };
    let trials = Level::NAMES
        .map(Contest::new)
        .map(|contest| (ratio(&contest), contest));
    let ratios: Vec<_> = Level::NAMES
        .iter()
        .zip(&trials)
        .map(|(name, (ratio, _))| format!("{name} {ratio:.2}"))
        .collect();
    eprintln!("nav.build_worst trials: {}", ratios.join(", "));
    let (_, worst) = trials
        .into_iter()
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .unwrap();
    let same = Rc::clone(&worst);
    Sides::new(
        move || same.peer(),
        move || worst.ours(Partition::default()),
    )
}
