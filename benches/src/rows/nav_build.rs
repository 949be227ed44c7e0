//! From triangles to a navmesh that can be queried, beside C++ Recast, on one thread.

use std::rc::Rc;

use openacre_navmesh::build::Partition;
use openacre_navmesh::{Filter, NavMesh, Scratch};

use crate::levels::Level;
use crate::recast::{Detour, Recast};
use crate::{Sides, median, time};

/// Recast at whichever tile size builds this level soonest, and that size in words.
fn fastest_recast(level: &Level) -> (Recast, String) {
    // One mesh cannot hold a large level's vertices.
    let whole = level.recast_tile_cells.is_none().then_some(None);
    let sizes = [32, 48, 64, 96, 128, 256]
        .map(Some)
        .into_iter()
        .chain(whole);
    let trials = sizes.map(|cells| {
        let recast = Recast::new(level).with_tile_cells(cells);
        let took = median((0..3).map(|_| time(|| recast.build())).collect());
        (took, recast, cells)
    });
    let (_, recast, cells) = trials.min_by_key(|it| it.0).unwrap();
    (
        recast,
        cells.map_or("one mesh".into(), |it| format!("tiles of {it}")),
    )
}

fn contest(name: &str, level: Level) -> Sides {
    let ((recast, tiling), level) = (fastest_recast(&level), Rc::new(level));
    let mesh = level.build(&level.settings);
    assert_alike(
        name,
        &mesh,
        level.settings.agent_radius,
        &mut Detour::new(recast.build()),
    );
    let ours = |partition| {
        let (level, mut settings) = (level.clone(), level.settings.clone());
        settings.partition = partition;
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .unwrap();
        move || {
            let level = &*level;
            pool.install(|| time(|| level.build(&settings)))
        }
    };
    Sides::new(move || time(|| recast.build()), ours(Partition::default()))
        .on(format!("{name}, Recast with {tiling}"))
        .beside("ours with watershed", ours(Partition::Watershed))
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
fn assert_alike(name: &str, ours: &NavMesh, radius: f64, peer: &mut Detour) {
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

    let roomy: Vec<_> = shared
        .iter()
        .filter(|it| f64::from(it.1) > 8.0 * radius * radius)
        .collect();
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

pub(super) fn build() -> Vec<Sides> {
    let own = Level::NAMES.map(|name| (name, Level::named(name)));
    let others = [
        ("Truck Town", Level::truck_town()),
        ("godot_level", Level::godot_level()),
    ];
    let others = (others.into_iter()).filter_map(|(name, level)| Some((name, level?)));
    let levels = own.into_iter().chain(others);
    levels.map(|(name, level)| contest(name, level)).collect()
}
