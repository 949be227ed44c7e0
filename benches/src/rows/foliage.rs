//! Scattering plants and finding them, on one thread.

use std::f64::consts::PI;
use std::hint::black_box;
use std::io::read_to_string;
use std::time::Duration;

use glam::Vec2;
use openacre_foliage::stored::{Appearance, Lod, write_foliage};
use openacre_foliage::{Area, Band, HeightfieldSurface, Index, Instance, Site, Species};
use openacre_mesh_core::{Bounds, Heightfield, Samples};
use rstar::RTree;

use crate::{Named, Sides, named, on_one_thread, subject, time};

const SPACING: f64 = 3.0;
/// 4 km², with about 300,000 plants.
const SCATTERED_SIDE: f64 = 2000.0;

/// Hills 4 km across, sampled every 4 m.
fn hills() -> &'static HeightfieldSurface<'static> {
    let height = |at: usize| {
        50.0 + 30.0 * ((at % 1025) as f32 / 23.0).sin() * ((at / 1025) as f32 / 28.0).cos()
    };
    let field = Heightfield::new(
        1025,
        1025,
        Samples::F32((0..1025 * 1025).map(height).collect()),
    );
    Box::leak(Box::new(HeightfieldSurface::new(
        Box::leak(Box::new(field.unwrap())),
        [4.0; 2],
    )))
}

fn pines() -> Site<'static> {
    let mut pine = Species::new("pine", SPACING);
    (pine.scale, pine.max_slope) = (Band::new(0.8, 1.2), Some(45.0));
    Site::new(1, vec![pine].leak(), hills())
}

/// The packing of plants that are shown to keep their spacing.
fn packing(spots: impl Iterator<Item = [f64; 2]>) -> f64 {
    let tree = RTree::bulk_load(spots.collect());
    assert!(tree.iter().all(|&spot| {
        tree.locate_within_distance(spot, (SPACING - 1e-4).powi(2))
            .count()
            == 1
    }));
    tree.size() as f64 * PI * (SPACING / 2.0 / SCATTERED_SIDE).powi(2)
}

/// Bridson's sampler (2007) as Roberts improved it (2019): a point's `tries` lie evenly on the circle
/// just outside its spacing.
fn roberts(tries: u32) -> Vec<Vec2> {
    const MARGIN: usize = 2;
    let (side, spacing) = (SCATTERED_SIDE as f32, SPACING as f32);
    let per_metre = std::f32::consts::SQRT_2 / spacing;
    let columns = (side * per_metre) as usize + 1 + 2 * MARGIN;
    let square = |at: Vec2| {
        ((at.y * per_metre) as usize + MARGIN) * columns + (at.x * per_metre) as usize + MARGIN
    };
    // An empty square holds a point that is far from all others, so the test needs no branch for it.
    let mut grid = vec![Vec2::splat(-1e6); columns * columns];
    let is_free = |grid: &[Vec2], at: Vec2| {
        let corner = square(at) - MARGIN * columns - MARGIN;
        // The nearest rows are the likeliest to refuse it.
        [2, 1, 3, 0, 4].into_iter().all(|row| {
            let points = grid[corner + row * columns..][..5].iter();
            !points.fold(false, |any, it| {
                any | (it.distance_squared(at) < spacing * spacing)
            })
        })
    };
    let (mut random, turn) = (
        fastrand::Rng::with_seed(1),
        Vec2::from_angle(std::f32::consts::TAU / tries as f32),
    );
    let first = Vec2::splat(side / 2.0);
    grid[square(first)] = first;
    let (mut points, mut active) = (vec![first], vec![first]);
    while !active.is_empty() {
        let index = random.usize(..active.len());
        let start = Vec2::from_angle(random.f32() * std::f32::consts::TAU) * (spacing + 0.001);
        let offsets = std::iter::successors(Some(start), |&it| Some(turn.rotate(it)));
        let mut candidates = offsets.take(tries as usize).map(|it| active[index] + it);
        let is_inside = |at: &Vec2| at.min_element() >= 0.0 && at.max_element() < side;
        match candidates.find(|at| is_inside(at) && is_free(&grid, *at)) {
            Some(at) => {
                grid[square(at)] = at;
                points.push(at);
                active.push(at);
            }
            None => _ = active.swap_remove(index),
        }
    }
    points
}

fn scatter_on_one_thread() -> (Duration, Vec<Instance>) {
    let (site, mut plants) = (pines(), Vec::new());
    let area = Area::new([0.0; 2], [SCATTERED_SIDE; 2]);
    let took = on_one_thread(|| time(|| plants = site.scatter(area).unwrap()));
    (took, plants)
}

/// For a process of its own, since the first scatter in each also fills the pattern's tiles.
pub(crate) fn print_first_scatter() {
    print!("{}", scatter_on_one_thread().0.as_secs_f64());
}

/// The time for a thousand plants. The peer gives only places; ours also have heights, slopes
/// tested, poses and ids.
pub(super) fn scatter() -> Sides {
    let plants = scatter_on_one_thread().1;
    let our_packing = packing(plants.iter().map(Instance::position_xz));
    // Fewer tries are quicker, so the peer gets the fewest that pack about as closely.
    let its_packing = |tries| packing(roberts(tries).iter().map(|it| it.as_dvec2().into()));
    let tries = (2..30)
        .find(|&it| its_packing(it) >= our_packing - 0.02)
        .unwrap();
    eprintln!(
        "foliage.scatter packs {our_packing:.3}, against {:.3} with {tries} tries",
        its_packing(tries)
    );
    assert!(our_packing >= 0.49);
    let [our_share, their_share] =
        [plants.len(), roberts(tries).len()].map(|count| 1000.0 / count as f64);
    let ours = move || {
        let mut child = subject::start_subject("scatter", ".".as_ref());
        let seconds = read_to_string(child.stdout.take().unwrap()).unwrap();
        assert!(child.wait().unwrap().success());
        Duration::from_secs_f64(seconds.parse().unwrap()).mul_f64(our_share)
    };
    Sides::new(move || time(|| roberts(tries)).mul_f64(their_share), ours)
        .beside("a later scatter", move || {
            scatter_on_one_thread().0.mul_f64(our_share)
        })
}

/// The time for a box 40 m across and 60 m high, which holds about a hundred plants.
pub(super) fn query() -> Vec<Named> {
    const QUERIES: u32 = 20_000;
    let mut plants = pines().scatter(Area::new([0.0; 2], [3700.0; 2])).unwrap();
    assert!(plants.len() > 1_000_000);
    plants.truncate(1_000_000);
    let index = Index::new(&plants, &[]);
    let mut random = fastrand::Rng::with_seed(1);
    let mut random_box = || {
        let [x, y, z] = plants[random.usize(..plants.len())].position;
        Bounds {
            min: [x - 20.0, y - 30.0, z - 20.0],
            max: [x + 20.0, y + 30.0, z + 20.0],
        }
    };
    let boxes: Vec<_> = (0..QUERIES).map(|_| random_box()).collect();
    let mut found = Vec::new();
    for bounds in &boxes[..100] {
        index.in_box(bounds, &mut found);
        let is_inside = |it: &&Instance| {
            (0..3).all(|axis| (bounds.min[axis]..=bounds.max[axis]).contains(&it.position[axis]))
        };
        assert_eq!(found.len(), plants.iter().filter(is_inside).count());
    }
    let mut find_all = move || {
        boxes
            .iter()
            .for_each(|it| index.in_box(it, black_box(&mut found)))
    };
    vec![named("a box", move || time(&mut find_all) / QUERIES)]
}

/// The bytes of whole sections, over the plants in them.
pub(crate) fn instance_bytes() -> (f64, String) {
    let (site, lods) = (
        pines(),
        [
            Lod::mesh(
                openacre_worldpart::ContentHash::from_bytes([1; 16]),
                &[0],
                0.0,
            ),
            Lod::mesh(
                openacre_worldpart::ContentHash::from_bytes([2; 16]),
                &[0],
                60.0,
            ),
        ],
    );
    let look = Appearance::new("pine", &lods, [[-2.0, 0.0, -2.0], [2.0, 9.0, 2.0]], 300.0);
    let (mut bytes, mut count) = (0, 0);
    for cell in (0..256).map(|at| Area::tile([at % 16, at / 16], 64.0)) {
        let plants = site.scatter(cell).unwrap();
        bytes += write_foliage(&[look], &plants, [cell.min[0], 0.0, cell.min[1]])
            .unwrap()
            .len();
        count += plants.len();
    }
    (
        bytes as f64 / count as f64,
        format!("a plant: {count} in 256 cells of 64 m, with their ids, cluster trees and headers"),
    )
}
