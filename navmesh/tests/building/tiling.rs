//! Tiles: their seams, their independence, and their size.

use glam::DVec3;
use openacre_mesh_core::Bounds;
use openacre_navmesh::build::{Builder, Partition, Scratch, Stage, build_each};
use openacre_navmesh::{Filter, NavMesh};

use crate::level::{Level, area_of, bytes, every, length, route, settings, surface, yaw};

/// For each pair of points, whether one leads to the other.
fn reachability(mesh: &NavMesh, points: &[DVec3]) -> Vec<bool> {
    let (filter, mut scratch) = (Filter::default(), openacre_navmesh::Scratch::new());
    let places: Vec<_> = points
        .iter()
        .map(|&at| mesh.nearest(at.into(), 1.0, &filter).unwrap())
        .collect();
    let pairs = places
        .iter()
        .flat_map(|&start| places.iter().map(move |&end| (start, end)));
    pairs
        .map(|(start, end)| {
            mesh.is_reachable(start, end, &filter, &mut scratch)
                .unwrap()
        })
        .collect()
}

#[test]
fn neither_tile_size_nor_partition_changes_what_is_reachable() {
    let mut divided = 0;
    for seed in 0..24 {
        let level = Level::jumble(seed);
        let settings_for = |tile_size, partition| {
            settings(|settings| {
                (settings.tile_size, settings.partition) = (Some(tile_size), partition);
                settings.min_island_area = (seed % 2 * 5) as f64;
            })
        };
        let (whole, geometry, mut scratch) = (
            settings_for(0.0, Partition::Layers),
            level.geometry(),
            Scratch::default(),
        );
        let builder = Builder::fitted(&whole, &geometry).unwrap();
        let mut work = builder
            .begin(Default::default(), &geometry, &mut scratch)
            .unwrap();
        work.run_to(Stage::Regions).unwrap();
        let floors: Vec<_> = work
            .floors()
            .filter(|floor| floor.region.is_some())
            .collect();
        let middle = |corners: [[f64; 3]; 4]| DVec3::from(corners[0]).midpoint(corners[2].into());
        let points: Vec<_> = floors
            .iter()
            .step_by(floors.len() / 50)
            .map(|floor| middle(floor.corners))
            .collect();
        let expected = reachability(&builder.build(&geometry).unwrap(), &points);
        divided += usize::from(expected.contains(&false));
        for (size, partition) in [
            (2.4, Partition::Layers),
            (9.6, Partition::Watershed),
            (19.2, Partition::Monotone),
        ] {
            let mesh = level.build(|settings| *settings = settings_for(size, partition));
            assert!(
                reachability(&mesh, &points) == expected,
                "seed {seed}, {size} m, {partition:?}"
            );
        }
    }
    assert!(divided >= 20, "only {divided} levels have an island");
}

#[test]
fn a_diagonal_through_ten_tile_corners_is_straight() {
    let mesh = Level::floor(60.0, 0.0)
        .moved(yaw(0.0), [5040.0, 0.0, 5040.0])
        .build(|settings| settings.tile_size = Some(9.6));
    let [start, end] = [4990.0, 5090.0].map(|at| [at, 0.0, at]);
    assert_eq!(route(&mesh, start, end).unwrap().len(), 2);
}

#[test]
fn a_bridge_along_a_tile_border_joins_the_dip_below_only_at_its_ends() {
    let arch = |rise: f64| {
        (-20..=20)
            .map(f64::from)
            .map(move |z| [z, rise * (1.0 - (z / 12.0).powi(2)).max(0.0)])
    };
    for sides in [[-2.0, 2.0], [-0.9, 3.0], [-0.6, 3.0], [-3.0, 1.2]] {
        let mesh = Level::ramp([-15.0, 15.0], arch(-1.5))
            .and(Level::ramp(sides, arch(1.5)))
            .build(|settings| settings.tile_size = Some(64.0));
        let middle = (sides[0] + sides[1]) / 2.0;
        for x in [-6.0, middle, 6.0] {
            let path = route(&mesh, [middle, 1.5, 0.0], [x, -1.5, 0.0]).unwrap();
            assert!(
                every(0.1, &path).any(|at| at.z.abs() > 9.0),
                "{sides:?}: {path:?}"
            );
        }
    }
}

#[test]
fn twelve_lanes_across_a_tile_border_are_each_entered_directly() {
    let fence = |at: i32| {
        Level::block(
            [4.0 + 2.6 * f64::from(at), -1.0, 0.7],
            [4.2 + 2.6 * f64::from(at), 3.0, 20.0],
        )
    };
    let mesh = (0..=12)
        .map(fence)
        .fold(Level::floor(50.0, 0.0), Level::and)
        .build(|settings| settings.tile_size = Some(64.0));
    for x in (0..12).map(|lane| 5.4 + 2.6 * f64::from(lane)) {
        assert!(
            length(&route(&mesh, [x, 0.0, -10.0], [x, 0.0, 10.0]).unwrap()) < 20.1,
            "{x}"
        );
    }
}

#[test]
fn stairs_join_two_plateaus_four_metres_apart_in_height() {
    let step = |at: i32| {
        Level::block(
            [-1.5, -1.0, 0.3 * f64::from(at) - 6.0],
            [1.5, 0.2 * f64::from(at + 1), 0.1],
        )
    };
    let level = (0..20).map(step).fold(
        Level::floor(12.0, 0.0).and(Level::block([-12.0, -1.0, 0.0], [12.0, 4.0, 12.0])),
        Level::and,
    );
    for degrees in [0.0, 17.0, 45.0] {
        let mesh = level
            .clone()
            .moved(yaw(degrees), [0.0; 3])
            .build(|settings| settings.tile_size = Some(4.8));
        let path = route(
            &mesh,
            yaw(degrees) * DVec3::new(8.0, 0.0, -3.0),
            yaw(degrees) * DVec3::new(8.0, 4.0, 6.0),
        )
        .unwrap();
        let off = |at: DVec3| (at.y - ((at.z + 6.15) / 1.5).clamp(0.0, 4.0)).abs();
        let on_stairs = every(0.1, &path)
            .map(|at| yaw(-degrees) * at)
            .filter(|at| at.x.abs() < 1.0);
        assert!(on_stairs.map(off).reduce(f64::max).unwrap() < 0.6);
    }
}

#[test]
fn a_floor_of_1200_by_2500_metres_builds_with_no_tile_size_given() {
    let mesh = Level::ramp([0.0, 1200.0], [[0.0, 0.0], [2500.0, 0.0]]).build(|_| {});
    let area: f64 = surface(&mesh)
        .into_iter()
        .map(|(corners, _)| area_of(corners))
        .sum();
    assert!((1198.0 * 2498.0..1198.9 * 2498.9).contains(&area), "{area}");
    assert!(mesh.tile_count() > 1000, "memory is bounded by a tile's");
}

#[test]
fn a_tile_depends_only_on_what_touches_its_margin_and_not_on_threads_or_scratch() {
    let level = Level::jumble(3);
    let settings = settings(|settings| (settings.tile_size, settings.max_drop) = (Some(6.0), 3.0));
    let builder = Builder::new(&settings).unwrap();
    let on_threads = |count| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(count)
            .build()
            .unwrap();
        pool.install(|| builder.build(&level.geometry()).unwrap())
    };
    let (whole, mut scratch, mut built) = (on_threads(1), Scratch::default(), 0);
    assert_eq!(bytes(&whole), bytes(&on_threads(3)));
    let all = Bounds {
        min: [-40.0; 3],
        max: [40.0; 3],
    };
    for tile in builder.lattice().tiles_touching(&all).unwrap() {
        let (reach, mut near) = (
            builder.lattice().bounds_with_margin(tile, [-40.0, 40.0]),
            level.clone(),
        );
        near.triangles.retain(|corners| {
            let bounds = Bounds::of_points(corners.map(|at| level.positions[at as usize])).unwrap();
            let touches = (0..3).all(|axis| {
                bounds.min[axis] < reach.max[axis] - 1e-9 && bounds.max[axis] > reach.min[axis]
            });
            assert!(
                !touches
                    || builder
                        .lattice()
                        .tiles_affected_by(&bounds)
                        .unwrap()
                        .contains(&tile)
            );
            touches
        });
        // What is left of a solid is no longer closed, so solids are kept whole.
        let pieces: Vec<_> = near.triangles.iter().flatten().copied().collect();
        let mut kept = level.clone();
        kept.triangles = whole_pieces(&level, pieces);
        let alone = builder
            .build_tile(tile, &kept.geometry(), &mut scratch)
            .unwrap();
        assert_eq!(
            alone.as_ref().map(|tile| tile.bytes()),
            whole.tile(tile).map(|tile| tile.bytes()),
            "{tile}"
        );
        assert_eq!(
            builder
                .lattice()
                .tile_at(builder.lattice().center(tile, 2.0)),
            tile
        );
        built += usize::from(alone.is_some() && kept.triangles.len() < level.triangles.len());
    }
    assert_eq!(built, whole.tile_count());
}

/// The triangles that are connected to any of the vertices.
fn whole_pieces(level: &Level, mut vertices: Vec<u32>) -> Vec<[u32; 3]> {
    let mut triangles = Vec::new();
    for _ in 0..4 {
        triangles = level
            .triangles
            .iter()
            .copied()
            .filter(|corners| corners.iter().any(|at| vertices.contains(at)))
            .collect();
        vertices = triangles.as_flattened().to_vec();
    }
    triangles
}

#[test]
fn several_agents_get_what_each_would_get_alone() {
    let level = Level::jumble(5);
    let agents =
        [(0.3, 1.0, 0.4), (0.6, 2.0, 0.9), (1.5, 3.0, 1.2)].map(|(radius, height, climb)| {
            settings(|settings| {
                (
                    settings.agent_radius,
                    settings.agent_height,
                    settings.agent_climb,
                ) = (radius, height, climb)
            })
        });
    let area = |mesh: &NavMesh| {
        surface(mesh)
            .into_iter()
            .map(|(corners, _)| area_of(corners))
            .sum::<f64>()
    };
    let meshes = build_each(&level.geometry(), &agents).unwrap();
    for (mesh, agent) in meshes.iter().zip(&agents) {
        let alone = level.build(|settings| *settings = agent.clone());
        assert!((area(mesh) / area(&alone) - 1.0).abs() < 0.002);
    }
    assert!(area(&meshes[0]) > area(&meshes[1]) && area(&meshes[1]) > area(&meshes[2]));
}
