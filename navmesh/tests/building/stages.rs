//! Each stage, held to the one before it on random levels.

use glam::{DVec2, DVec3, Vec3Swizzles};
use openacre_navmesh::TileId;
use openacre_navmesh::build::{Builder, FloorKind, Outline, Partition, Scratch, Stage};

use crate::level::{Level, area_of, every, settings, yaw};

fn area(outline: &Outline) -> f64 {
    let corners = &outline.corners;
    corners[1..]
        .windows(2)
        .map(|pair| area_of([corners[0], pair[0], pair[1]].map(DVec3::from)))
        .sum()
}

#[test]
fn every_stage_covers_what_the_one_before_it_left() {
    let mut scratch = Scratch::default();
    let seeds = std::env::var("OPENACRE_SEEDS").map_or(90, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let level = Level::jumble(seed);
        let settings = settings(|settings| {
            settings.tile_size = Some(0.0);
            settings.partition =
                [Partition::Layers, Partition::Watershed, Partition::Monotone][seed as usize % 3];
            settings.agent_radius = [0.6, 0.0, 0.2, 0.6, 0.05][seed as usize % 5];
            settings.max_edge_error = [0.39, 0.39, 0.0, 1.5][seed as usize % 4];
            settings.max_polygon_corners = [6, 3, 6, 12, 6, 6, 32][seed as usize % 7];
        });
        let geometry = level.geometry();
        let builder = Builder::fitted(&settings, &geometry).unwrap();
        let mut work = builder
            .begin(TileId::default(), &geometry, &mut scratch)
            .unwrap();
        work.run_to(Stage::Contours).unwrap();
        assert_eq!(work.polygons().count(), 0);
        let outlined: f64 = work.contours().map(|ring| area(&ring)).sum();
        work.run_to(Stage::Detail)
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));

        let open = work
            .floors()
            .filter(|floor| floor.kind == FloorKind::Walkable);
        let cell = |at: DVec2| (at / 0.3).floor().as_ivec2().to_array();
        let mut cells: Vec<_> = open
            .map(|floor| {
                (
                    cell(DVec3::from(floor.corners[0]).xz() + 0.15),
                    floor.region.unwrap(),
                )
            })
            .collect();
        cells.sort_unstable();
        assert!(
            cells.windows(2).all(|pair| pair[0] != pair[1]),
            "seed {seed}: a region lies over itself"
        );
        let floored = cells.len() as f64 * 0.09;
        let cut: f64 = work.polygons().map(|polygon| area(&polygon)).sum();
        let detailed: f64 = work
            .detail()
            .map(|(corners, _)| area_of(corners.map(DVec3::from)).abs())
            .sum();
        assert!(
            outlined <= floored + 1e-6
                && outlined > floored * (0.92 - settings.max_edge_error / 3.0),
            "seed {seed}"
        );
        assert!(
            (cut - outlined).abs() < 1e-6 && (detailed - cut).abs() < 1e-6,
            "seed {seed}: {outlined}, {cut}, {detailed}"
        );
        for polygon in work.polygons() {
            assert!(
                area(&polygon) > 0.0
                    && polygon.corners.len() <= settings.max_polygon_corners as usize
            );
            let middle = polygon
                .corners
                .iter()
                .map(|&at| DVec3::from(at))
                .sum::<DVec3>()
                / polygon.corners.len() as f64;
            let ring: Vec<_> = polygon
                .corners
                .iter()
                .chain(&polygon.corners[..1])
                .map(|&at| middle.lerp(at.into(), 0.999))
                .collect();
            let is_on_floor = |at: DVec3| {
                cells
                    .binary_search_by_key(&cell(at.xz()), |&(cell, _)| cell)
                    .is_ok()
            };
            assert!(
                every(0.1, &ring).all(is_on_floor),
                "seed {seed}: a polygon leaves the floors near {middle}"
            );
        }
        work.finish()
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"))
            .unwrap();
    }
}

#[test]
fn the_solid_holds_every_point_of_a_triangle_and_little_else() {
    let (mut random, mut scratch) = (fastrand::Rng::with_seed(1), Scratch::default());
    let builder = Builder::new(&settings(|settings| settings.tile_size = Some(6.0))).unwrap();
    for round in 0..300 {
        let mut corners =
            [0; 3].map(|_| DVec3::new(random.f64(), random.f64(), random.f64()) * 5.0 + 0.5);
        if round % 3 == 0 {
            corners[2] = corners[0] + DVec3::Y * 3.0;
        }
        let level = Level {
            positions: corners.map(Into::into).into(),
            triangles: vec![[0, 1, 2]],
        };
        let geometry = level.geometry();
        let mut work = builder
            .begin(TileId::default(), &geometry, &mut scratch)
            .unwrap();
        work.run_to(Stage::Solid).unwrap();
        let boxes: Vec<_> = work
            .spans()
            .map(|span| [span.bottom[0], span.top[2]].map(DVec3::from))
            .collect();
        let shares =
            (0..=30).flat_map(|a| (0..=30 - a).map(move |b| DVec2::new(a.into(), b.into()) / 30.0));
        let points: Vec<_> = shares
            .map(|at| {
                corners[0] + (corners[1] - corners[0]) * at.x + (corners[2] - corners[0]) * at.y
            })
            .collect();
        let gap = |at: DVec3, [low, high]: [DVec3; 2]| (low - at).max(at - high).max_element();
        assert!(
            points
                .iter()
                .all(|&at| boxes.iter().any(|&span| gap(at, span) < 0.002)),
            "round {round}"
        );
        let ends = boxes
            .iter()
            .flat_map(|&[low, high]| [[low, high.with_y(low.y)], [low.with_y(high.y), high]]);
        assert!(
            ends.into_iter()
                .all(|end| points.iter().any(|&at| gap(at, end) < 0.45)),
            "round {round}"
        );
    }
}

#[test]
fn small_islands_are_dropped_even_across_tile_borders() {
    let level = Level::floor(10.0, 0.0)
        .and(Level::floor(1.6, 5.0))
        .and(Level::floor(2.6, 10.0).moved(yaw(20.0), [0.0; 3]));
    for (least, kept) in [(0.0, [true, true]), (5.76, [false, true])] {
        let mesh = level.build(|settings| settings.min_island_area = least);
        assert_eq!(
            [5.0, 10.0].map(|y| mesh
                .nearest([0.0, y, 0.0], 2.0, &Default::default())
                .is_some()),
            kept
        );
    }
}
