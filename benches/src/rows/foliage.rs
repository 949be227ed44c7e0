//! Scattering plants and finding them, on one thread.

use std::f64::consts::PI;
use std::hint::black_box;
use std::time::Duration;

use map_scatter::sampling::{PoissonDiskSampling, PositionSampling};
use openacre_foliage::stored::{Appearance, Lod, write_foliage};
use openacre_foliage::{Area, Band, HeightfieldSurface, Index, Instance, Site, Species};
use openacre_mesh_core::{Bounds, Heightfield, Samples};
use rand::SeedableRng;
use rstar::primitives::GeomWithData;
use rstar::{AABB, RTree};

use crate::{Sides, time};

const SPACING: f64 = 3.0;
/// About 20,000 plants, which take the peer half a second.
const SCATTERED_SIDE: f64 = 512.0;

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

/// The time for a thousand plants. The peer gives only places; ours also have heights, slopes
/// tested, poses and ids.
pub(super) fn scatter() -> Sides {
    let (site, pool) = (
        pines(),
        rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .unwrap(),
    );
    let ours = move || {
        site.scatter(Area::new([0.0; 2], [SCATTERED_SIDE; 2]))
            .unwrap()
    };
    let theirs = || {
        let mut random = rand::rngs::SmallRng::seed_from_u64(1);
        PoissonDiskSampling::new(SPACING as f32)
            .generate([SCATTERED_SIDE as f32; 2].into(), &mut random)
    };
    // The first scatter of a process also fills the pattern's tiles.
    let mut plants = Vec::new();
    let first = pool.install(|| time(|| plants = ours()));
    let points = theirs();
    assert!(packing(plants.iter().map(Instance::spot)) >= 0.49);
    assert!(packing(points.iter().map(|point| [point.x.into(), point.y.into()])) >= 0.45);
    let [our_share, their_share] = [plants.len(), points.len()].map(|count| 1000.0 / count as f64);
    Sides::new(
        move || time(theirs).mul_f64(their_share),
        move || pool.install(|| time(ours)).mul_f64(our_share),
    )
    .beside("first in a process", move || first.mul_f64(our_share))
}

/// The time for a box 40 m across and 60 m high, which holds about a hundred plants.
pub(super) fn query() -> Sides {
    const QUERIES: u32 = 20_000;
    let mut plants = pines().scatter(Area::new([0.0; 2], [3700.0; 2])).unwrap();
    assert!(plants.len() > 1_000_000);
    plants.truncate(1_000_000);
    let index = Index::new(&plants, &[]);
    let tree = RTree::bulk_load(
        plants
            .iter()
            .zip(0_u32..)
            .map(|(plant, place)| GeomWithData::new(plant.position, place))
            .collect(),
    );
    let mut random = fastrand::Rng::with_seed(1);
    let mut random_box = || {
        let [x, y, z] = plants[random.usize(..plants.len())].position;
        Bounds {
            min: [x - 20.0, y - 30.0, z - 20.0],
            max: [x + 20.0, y + 30.0, z + 20.0],
        }
    };
    let boxes: &[Bounds] = (0..QUERIES)
        .map(|_| random_box())
        .collect::<Vec<_>>()
        .leak();
    let theirs = move |bounds: &Bounds, found: &mut Vec<u32>| {
        found.clear();
        let _ = tree.locate_in_envelope_int(AABB::from_corners(bounds.min, bounds.max), |plant| {
            found.push(plant.data);
            std::ops::ControlFlow::<()>::Continue(())
        });
    };
    let ours = move |bounds: &Bounds, found: &mut Vec<u32>| index.in_box(bounds, found);
    for bounds in boxes {
        let mut found = [Vec::new(), Vec::new()];
        theirs(bounds, &mut found[0]);
        ours(bounds, &mut found[1]);
        found.iter_mut().for_each(|found| found.sort_unstable());
        assert!(found[0] == found[1] && !found[0].is_empty());
    }
    Sides::new(each_box(boxes, theirs), each_box(boxes, ours))
}

fn each_box(boxes: &[Bounds], find: impl Fn(&Bounds, &mut Vec<u32>)) -> impl FnMut() -> Duration {
    let mut found = Vec::new();
    move || {
        time(|| {
            boxes
                .iter()
                .for_each(|bounds| find(bounds, black_box(&mut found)))
        }) / boxes.len() as u32
    }
}

/// The bytes of whole sections, over the plants in them.
pub(crate) fn instance_bytes() -> (f64, String) {
    let (site, lods) = (
        pines(),
        [
            Lod::mesh([1; 16], &[0], 0.0),
            Lod::mesh([2; 16], &[0], 60.0),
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
