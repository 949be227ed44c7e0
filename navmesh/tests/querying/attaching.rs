//! Tiles coming and going.

use openacre_navmesh::tile::{Edge, TileData};
use openacre_navmesh::{NavError, NavMesh, Outcome, PathOptions, Scratch, Tile, TileId};

use crate::levels::*;
use crate::paths::{link, seeds};

/// A level's tiles, with a few links between random points, each stored by any tile.
pub(crate) fn linked_tiles(level: &Level, span: usize, random: &mut fastrand::Rng) -> Vec<Tile> {
    let mut tiles = level.tile_data(span);
    for user_id in 0..6 {
        let data = random.choice(&mut tiles).unwrap();
        let [start, end] = [(); 2].map(|()| level.world(level.random_point(random)));
        let local = |point: [f64; 3]| [0, 1, 2].map(|i| (point[i] - data.origin[i]) as f32);
        let mut link = link(local(start), local(end), random.bool());
        link.user_id = user_id;
        data.links.push(link);
    }
    tiles.iter().map(|data| data.to_tile().unwrap()).collect()
}

#[test]
fn tiles_attached_in_any_order_give_the_very_same_answers() {
    for seed in seeds(20) {
        let (level, mut random) = (Level::random(seed, 16), fastrand::Rng::with_seed(seed));
        let mut tiles = linked_tiles(&level, 3, &mut random);
        let mut churned = NavMesh::new();
        for _ in 0..200 {
            let tile = random.choice(&tiles).unwrap();
            if random.bool() {
                churned.attach(tile.clone()).unwrap()
            } else {
                churned.detach(tile.id())
            };
        }
        random.shuffle(&mut tiles);
        for tile in &tiles {
            if churned.tile(tile.id()).is_none() && random.u8(..10) > 0 {
                churned.attach(tile.clone()).unwrap();
            }
        }
        let fresh = NavMesh::from_bytes(churned.to_bytes().unwrap()).unwrap();
        for _ in 0..40 {
            let ends = [(); 2].map(|()| level.world(level.random_point(&mut random)));
            let [a, b] = [&churned, &fresh].map(|mesh| {
                let (options, mut scratch) = (partial(), Scratch::new());
                let [start, end] =
                    ends.map(|end| mesh.nearest(end, 50.0, &options.filter).unwrap());
                let path = mesh.find_path(start, end, &options, &mut scratch).unwrap();
                let polygons: Vec<_> = path
                    .polygons()
                    .iter()
                    .map(|&p| mesh.polygon(p).unwrap())
                    .collect();
                (
                    path.outcome(),
                    path.points().to_vec(),
                    path.links().to_vec(),
                    polygons,
                )
            });
            assert_eq!(a, b, "seed {seed}");
        }
    }
}

#[test]
fn a_replaced_tile_relinks_and_leaves_old_references_stale() {
    let mut mesh = Level::drawn(100, 4.8, |_| Some(0)).mesh(2);
    let (from, to) = ([1.0, 0.0, 100.0], [479.0, 0.0, 100.0]);
    let (old, inside) = (
        path(&mesh, from, to, &exact()),
        at(&mesh, [100.0, 0.0, 100.0]),
    );
    assert_eq!(
        (mesh.tile_count(), old.points().len(), old.is_stale(&mesh)),
        (2500, 2, false)
    );

    let narrow = flat_tile(10, 10, &[rectangle([96.0, 102.0], [105.6, 105.6], 0.0)]);
    assert!(mesh.attach(narrow).unwrap().unwrap().view().polygon_count() > 1);
    assert!(old.is_stale(&mesh));
    assert_eq!(mesh.polygon(inside.polygon), Err(NavError::Stale));
    assert_eq!(
        mesh.follow_surface(&old, &mut Vec::new()),
        Err(NavError::Stale)
    );
    assert_eq!(
        mesh.find_path(inside, inside, &exact(), &mut Scratch::new()),
        Err(NavError::Stale)
    );
    let expected = 95_f64.hypot(2.0) + 9.6 + 373.4_f64.hypot(2.0);
    assert!((path(&mesh, from, to, &exact()).length() - expected).abs() < 1e-3);

    let twin = Level::drawn(2, 4.8, |_| Some(0)).mesh(2);
    assert_eq!(
        twin.polygon(at(&mesh, [1.0, 0.0, 1.0]).polygon),
        Err(NavError::Stale)
    );
}

#[test]
fn tiles_join_only_within_the_climb_and_along_one_line() {
    for (rise, offset, joins) in [
        (0.85, 0.0, true),
        (0.95, 0.0, false),
        (-0.85, 0.004, true),
        (0.0, 0.05, false),
    ] {
        let low = flat_tile(0, 0, &[rectangle([0.0; 2], [5.0; 2], 0.0)]);
        let high = flat_tile(7, -3, &[rectangle([5.0 + offset, 2.0], [10.0, 9.0], rise)]);
        let mesh = NavMesh::from_tiles([low, high]).unwrap();
        assert_eq!(
            path(&mesh, [1.0, 0.0, 1.0], [9.0, rise, 8.0], &exact()).is_complete(),
            joins
        );
    }
}

#[test]
fn an_arch_and_a_dip_with_the_same_ends_join_only_at_those_ends() {
    // One polygon each. Only their detail meshes tell that they part by 3 m in the middle.
    let bowed = |column: i32, lift: f32| {
        let mut data = TileData::default();
        (data.id, data.origin) = (TileId::new(column, 0), [f64::from(column) * 4.0, 0.0, 0.0]);
        data.vertices = vec![
            [0.0; 3],
            [0.0, 0.0, 20.0],
            [4.0, 0.0, 20.0],
            [4.0, 0.0, 0.0],
            [0.0, lift, 10.0],
            [4.0, lift, 10.0],
        ];
        data.add_polygon(
            (0..4).map(|i| (i, Edge::Border)),
            [[0, 4, 5], [0, 5, 3], [4, 1, 2], [4, 2, 5]],
            0,
            1,
        );
        data.to_tile().unwrap()
    };
    let mesh = NavMesh::from_tiles([bowed(0, 1.5), bowed(1, -1.5)]).unwrap();
    for (z, crossing) in [(9.0, 3.0), (11.0, 17.0)] {
        let found = path(
            &mesh,
            [3.0, 1.4, z],
            [5.0, -1.4, z],
            &PathOptions::default(),
        );
        assert!(
            found.is_complete() && (found.points()[1][2] - crossing).abs() < 0.01,
            "{found:?}"
        );
    }
}

#[test]
fn marking_a_polygon_locks_a_door() {
    let mut mesh = Level::drawn(5, 2.0, |[x, z]| (x != 2 || z == 2).then_some(0)).mesh(1);
    let (door, mut options) = (at(&mesh, [5.0, 0.0, 5.0]).polygon, partial());
    options.filter.exclude = 8;
    for (flags, outcome) in [(8, Outcome::Partial), (1, Outcome::Complete)] {
        mesh.mark(door, 0, flags).unwrap();
        assert_eq!(
            path(&mesh, [1.0, 0.0, 1.0], [9.0, 0.0, 1.0], &options).outcome(),
            outcome
        );
    }
}
