//! The index, against brute force.

use openacre_foliage::{Camera, Id, Index, Instance};
use openacre_mesh_core::Bounds;

const MODELS: [Bounds; 1] = [Bounds {
    min: [-1.0, 0.0, -1.0],
    max: [1.0, 6.0, 1.0],
}];

fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    (0..3)
        .map(|axis| (a[axis] - b[axis]).powi(2))
        .sum::<f64>()
        .sqrt()
}

#[test]
fn every_query_equals_brute_force() {
    let (mut seen, mut hits) = (0, 0);
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (count, far) = (
            [0, 1, 17, 600, 12_000][seed as usize % 5],
            if seed % 2 == 0 { 0.0 } else { 3e6 },
        );
        // Whole metres make ties, and a power crowds most plants into one corner.
        let mut point = || {
            [100.0, 10.0, 100.0].map(|side: f64| {
                far + (side * random.f64().powi(1 + seed as i32 % 4 * 3) * 4.0).round() / 4.0
            })
        };
        let plants: Vec<_> = (0..count)
            .map(|id| Instance::new(Id(id), 0, point()))
            .collect();
        let (index, mut found) = (Index::new(&plants, &MODELS), Vec::new());
        let brute = |keeps: &dyn Fn(&Instance) -> bool| {
            plants
                .iter()
                .filter(|it| keeps(it))
                .map(|it| it.id.0 as u32)
                .collect::<Vec<_>>()
        };
        let sorted = |found: &mut Vec<u32>| {
            found.sort_unstable();
            found.clone()
        };
        for _ in 0..10 {
            let (a, b) = (point(), point());
            let (bounds, radius) = (Bounds::at(a).union(Bounds::at(b)), distance(a, b) / 3.1);
            index.in_box(&bounds, &mut found);
            assert_eq!(
                sorted(&mut found),
                brute(&|it| bounds.union(Bounds::at(it.position)) == bounds),
                "seed {seed}"
            );
            index.in_sphere(a, radius, &mut found);
            assert_eq!(
                sorted(&mut found),
                brute(&|it| distance(it.position, a) <= radius),
                "seed {seed}"
            );

            let camera = Camera::looking_at(a, b, 50.0, 1.5);
            index.in_view(&camera, 60.0, &mut found);
            let is_seen = |it: &Instance| {
                distance(it.position, a) <= 60.0
                    && camera.sees(it.sphere(&MODELS[0]).0, it.sphere(&MODELS[0]).1)
            };
            assert_eq!(sorted(&mut found), brute(&is_seen), "seed {seed}");
            seen += found.len();

            let mut all: Vec<_> = plants
                .iter()
                .map(|it| (it.id.0 as u32, distance(it.position, a)))
                .collect();
            all.sort_by(|x, y| x.1.total_cmp(&y.1));
            assert_eq!(index.nearest(a, 5), all[..all.len().min(5)], "seed {seed}");

            let start = [a[0] - 20.0, a[1] + 15.0, a[2]];
            let toward = [0, 1, 2].map(|axis| (b[axis] - start[axis]) / distance(start, b));
            let entry = |it: &Instance| {
                let (center, radius) = it.sphere(&MODELS[0]);
                let along: f64 = (0..3)
                    .map(|axis| (center[axis] - start[axis]) * toward[axis])
                    .sum();
                let root =
                    (along * along - distance(center, start).powi(2) + radius * radius).sqrt();
                (along + root >= 0.0 && along - root <= 70.0).then_some((along - root).max(0.0))
            };
            match (
                index.raycast(start, toward, 70.0),
                plants.iter().filter_map(entry).reduce(f64::min),
            ) {
                (Some((place, ours)), Some(least)) => {
                    assert!(
                        (ours - least).abs() < 1e-6
                            && (entry(&plants[place as usize]).unwrap() - least).abs() < 1e-6,
                        "seed {seed}"
                    );
                    hits += 1;
                }
                (ours, least) => assert!(ours.is_none() && least.is_none(), "seed {seed}"),
            }
        }
    }
    assert!(seen > 10_000 && hits > 100);
}

#[test]
fn a_camera_sees_what_is_within_its_angles_however_it_is_made() {
    // A right-handed projection along -Z with a 90° view, twice as wide as it is high.
    let projection = [
        [0.5, 0.0, 0.0, 0.0],
        [0.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, 0.0, -1.0],
        [0.0, 0.0, 0.1, 0.0],
    ];
    let eye = [1e6, 0.0, 0.0];
    for camera in [
        Camera::looking_at(eye, [1e6, 0.0, -1.0], 90.0, 2.0),
        Camera::from_view_projection(eye, projection),
    ] {
        let sees = |[x, y, z]: [f64; 3], radius| camera.sees([1e6 + x, y, z], radius);
        assert!(
            sees([19.9, 9.9, -10.0], 0.0)
                && sees([-19.9, -9.9, -10.0], 0.0)
                && sees([0.0, 11.0, -10.0], 0.8)
        );
        assert!(
            !sees([20.1, 0.0, -10.0], 0.0)
                && !sees([0.0, -11.0, -10.0], 0.6)
                && !sees([0.0, 0.0, 5.0], 1.0)
        );
    }
}
