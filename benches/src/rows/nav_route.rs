//! Paths across a whole world, in one level and in two.

use std::hint::black_box;
use std::rc::Rc;

use openacre_navmesh::{Filter, Location, NavMesh, PathOptions, Planning, Scratch};

use crate::{Sides, on_one_thread, time};

const PAIRS: usize = 12;
/// Ends are at least this share of the world's width apart.
const APART: f64 = 0.8;

fn far_pairs(mesh: &NavMesh) -> Vec<[Location; 2]> {
    let bounds = mesh.tiles().filter_map(|tile| tile.view().bounds());
    let bounds = bounds.reduce(|a, b| a.union(b)).unwrap();
    let (filter, mut scratch) = (Filter::default(), Scratch::new());
    let mut random = fastrand::Rng::with_seed(1);
    let mut point = || {
        let [x, z] =
            [0, 2].map(|at| bounds.min[at] + (bounds.max[at] - bounds.min[at]) * random.f64());
        mesh.surface_at([x, bounds.min[1], z], f64::INFINITY, &filter)
    };
    let candidates = (0..1_000_000).filter_map(|_| Some([point()?, point()?]));
    let pairs = candidates.filter(|[start, end]| {
        let [x, z] = [0, 2].map(|at| start.point[at] - end.point[at]);
        x.hypot(z) > APART * (bounds.max[0] - bounds.min[0])
            && (mesh.is_reachable(*start, *end, &filter, &mut scratch)).unwrap()
    });
    let pairs = Vec::from_iter(pairs.take(PAIRS));
    assert_eq!(pairs.len(), PAIRS, "too little of the world is joined");
    pairs
}

/// The two-level side has been prepared. The time that took is printed, and that of a search before it.
pub(super) fn route(mesh: NavMesh) -> Vec<Sides> {
    let (pairs, mesh) = (Rc::new(far_pairs(&mesh)), Rc::new(mesh));
    let search = |planning| {
        let (mesh, mut scratch, mut options) =
            (mesh.clone(), Scratch::new(), PathOptions::default());
        options.planning = planning;
        move |&[start, end]: &[Location; 2]| {
            let path = mesh.find_path(start, end, &options, &mut scratch).unwrap();
            assert!(path.is_complete());
            black_box(path.cost())
        }
    };
    let [mut one, mut two] = [Planning::OneLevel, Planning::TwoLevels].map(search);
    let first = time(|| two(&pairs[0]));
    let whole = &*mesh;
    let preparing = on_one_thread(|| time(|| whole.prepare(&Filter::default())));
    let costs = Vec::from_iter(pairs.iter().map(|pair| [one(pair), two(pair)]));
    let worst = costs.iter().map(|it| it[1] / it[0]).fold(0.0, f64::max);
    let [mean, two_mean] =
        [0, 1].map(|side| costs.iter().map(|it| it[side]).sum::<f64>() / PAIRS as f64);
    eprintln!(
        "nav.route: {mean:.0} m on average; two levels cost {:.4} of one, at worst {worst:.4}; the first search took {first:.2?}, and preparing the rest {preparing:.2?}",
        two_mean / mean
    );
    assert!(worst <= 1.03);
    let [one, two] = [one, two].map(|mut search| {
        let pairs = pairs.clone();
        move || time(|| pairs.iter().map(&mut search).sum::<f64>()) / PAIRS as u32
    });
    vec![Sides::new(one, two)]
}
