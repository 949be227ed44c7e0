//! Paths in two levels and coarse routes, held to the oracle while tiles change.

use openacre_navmesh::{
    CoarseGraph, Filter, NavMesh, Obstacles, Outcome, Path, PathOptions, Planning, Scratch, Shape,
    TileId, TileSummary,
};

use crate::attaching::linked_tiles;
use crate::cheapest::{least_costs, point_of, random_node};
use crate::levels::*;
use crate::paths::seeds;

const SIZE: usize = 36;
/// The bound that the manual states: a share of the cheapest, and for the sake of short paths,
/// metres at the dearest cost for each metre of a tile's width.
const BOUND: f64 = 1.05;
const SLACK: f64 = 0.1;

/// A level whose tiles are repainted, taken away and put back, with all that should follow it.
struct Changing {
    random: fastrand::Rng,
    level: Level,
    span: usize,
    mesh: NavMesh,
    graph: CoarseGraph,
}

impl Changing {
    fn new(seed: u64) -> Self {
        let mut world = Self {
            random: fastrand::Rng::with_seed(seed),
            level: Level::drawn(SIZE, 1.2, |_| None),
            span: [6, 9, 12][seed as usize % 3],
            mesh: NavMesh::new(),
            graph: CoarseGraph::new([]).unwrap(),
        };
        (0..(SIZE / world.span).pow(2)).for_each(|tile| world.change(tile, true));
        world
    }

    fn change(&mut self, tile: usize, is_there: bool) {
        let (random, span, count) = (&mut self.random, self.span, SIZE / self.span);
        let patches = Vec::from_iter((0..16).map(|_| [0, 0, 0, 1, 1, 2, 3][random.usize(..7)]));
        let solid = 0.25 * random.f64();
        for (x, z) in (0..span * span).map(|at| (at % span, at / span)) {
            let cell = (tile / count * span + z) * SIZE + tile % count * span + x;
            let is_open = is_there && random.f64() > solid;
            self.level.cells[cell] = is_open.then_some(patches[z / 3 * 4 + x / 3]);
        }
        let id = TileId::new((tile % count) as i32, (tile / count) as i32);
        if is_there {
            let tile = self.level.tile([tile % count, tile / count], span);
            self.mesh.attach(tile.to_tile().unwrap()).unwrap();
            assert_eq!(self.graph.refresh(&self.mesh), Ok(1));
        } else {
            self.mesh.detach(id);
            self.graph.remove(id);
        }
    }

    fn change_some(&mut self) {
        for _ in 0..2 {
            let (tile, is_there) = (
                self.random.usize(..(SIZE / self.span).pow(2)),
                self.random.u8(..4) > 0,
            );
            self.change(tile, is_there);
        }
    }

    /// The cost of a path by the level's own cells, every centimetre. Panics if it leaves those allowed.
    fn walk(&self, path: &Path, filter: &Filter) -> f64 {
        let rate = |[x, z]: [f64; 2]| {
            let near = [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]].into_iter();
            let cell = |at: f64, by: f64| ((at + 0.004 * by) / 1.2) as usize;
            let areas = near.filter_map(|by| self.level.cell(cell(x, by[0]), cell(z, by[1])));
            let rates = areas.filter_map(|area| filter.cost(area, 1 << area));
            f64::from(rates.reduce(f32::min).expect("it stays on allowed ground"))
        };
        let leg = |pair: &[[f64; 3]]| {
            let count = (gap(pair[0], pair[1]) * 100.0).ceil().max(1.0);
            let shares = (0..count as u32).map(|at| (f64::from(at) + 0.5) / count);
            let points =
                shares.map(|share| [0, 2].map(|i| pair[0][i] + (pair[1][i] - pair[0][i]) * share));
            points.map(rate).sum::<f64>() * gap(pair[0], pair[1]) / count
        };
        path.points().windows(2).map(leg).sum()
    }
}

/// Equal costs; cheap roads; dear mud and a shut area; and both with a flag excluded.
fn options(kind: usize) -> (PathOptions, f64) {
    let mut options = PathOptions::default();
    let costs = [
        [1.0; 4],
        [1.0, 0.5, 1.0, 1.0],
        [1.0, 1.0, 3.0, f32::INFINITY],
        [1.0, 0.5, 4.0, 1.0],
    ][kind];
    (0..4).for_each(|area| {
        options
            .filter
            .set_cost(area, costs[usize::from(area)])
            .unwrap()
    });
    options.filter.exclude = if kind == 3 { 1 << 3 } else { 0 };
    options.planning = Planning::TwoLevels;
    (options, [1.0, 1.0, 3.0, 4.0][kind])
}

#[test]
fn two_level_paths_and_coarse_routes_match_the_oracle_while_tiles_change() {
    let (mut scratch, mut unreachable, mut ratios) = (Scratch::new(), 0, Vec::new());
    let (mut route_ratios, mut faults) = (Vec::new(), Vec::new());
    for seed in seeds(6) {
        let mut world = Changing::new(seed);
        // Each filter comes round twice, so that what was kept for it must have been renewed.
        for round in 0..8 {
            world.change_some();
            let ((options, dearest), level) = (options(round % 4), &world.level);
            let (filter, mesh) = (&options.filter, &world.mesh);
            let origin = random_node(level, filter, &mut world.random);
            let least = least_costs(level, filter, origin);
            let fresh = NavMesh::from_bytes(mesh.to_bytes().unwrap()).unwrap();
            if seed % 2 == 1 {
                mesh.prepare(filter);
                fresh.prepare(filter);
            }
            for _ in 0..16 {
                let node = random_node(level, filter, &mut world.random);
                let (points, least) = ([origin, node].map(|it| point_of(level, it)), least(node));
                let case = format!("seed {seed}, round {round}, {points:?}");
                let [found, from_fresh] = [mesh, &fresh].map(|mesh| {
                    let [start, end] = points.map(|it| mesh.nearest(it, 0.01, filter).unwrap());
                    mesh.find_path(start, end, &options, &mut scratch)
                        .unwrap()
                        .clone()
                });
                assert_eq!(found.points(), from_fresh.points(), "{case}");
                assert_eq!(found.is_complete(), least.is_finite(), "{case}");
                let route = (world.graph).route_with(
                    points[0],
                    points[1],
                    0.01,
                    filter,
                    &NavMesh::new(),
                    &mut scratch,
                );
                let route = route.unwrap().cloned();
                assert_eq!(route.is_some(), least.is_finite(), "{case}");
                let Some(route) = route else {
                    unreachable += 1;
                    continue;
                };
                let cost = found.cost();
                assert!(world.walk(&found, filter) < 1.01 * cost + 0.05, "{case}");
                let most = BOUND * least + SLACK * dearest * 1.2 * world.span as f64;
                if !(0.99 * least - 0.01..=most).contains(&cost) {
                    faults.push(format!("{case}: {cost} for {least}"));
                }

                let tiles = route
                    .tiles()
                    .iter()
                    .map(|&id| mesh.tile(id).unwrap().clone());
                let loaded = NavMesh::from_tiles(tiles).unwrap();
                let [start, end] = points.map(|it| loaded.nearest(it, 0.01, filter).unwrap());
                let along = loaded
                    .find_path(start, end, &options, &mut scratch)
                    .unwrap();
                assert!(along.is_complete(), "{case}");
                if least > 10.0 {
                    ratios.push(cost / least);
                    route_ratios.push(along.cost() / least);
                }
            }
        }
    }
    let [paths, routes] = [ratios, route_ratios].map(|all| {
        (
            all.iter().sum::<f64>() / all.len() as f64,
            all.iter().copied().fold(0.0, f64::max),
        )
    });
    println!("over the cheapest, on average and at worst: paths {paths:.4?}, routes {routes:.4?}");
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(unreachable > 0 && paths.0 < 1.01 && routes.0 < 1.03);
}

#[test]
fn a_sliced_search_in_two_levels_gives_the_same_path_and_outlives_changes() {
    let (mut sliced, mut scratch) = (Scratch::new(), Scratch::new());
    for seed in seeds(24) {
        let (mut world, (mut options, _)) = (Changing::new(seed), options(seed as usize % 4));
        options.partial = true;
        let nodes = [(); 2].map(|()| random_node(&world.level, &options.filter, &mut world.random));
        let locate = |it| {
            world
                .mesh
                .nearest(point_of(&world.level, it), 0.01, &options.filter)
        };
        let [start, end] = nodes.map(|it| locate(it).unwrap());
        for changes in [0, 2] {
            world
                .mesh
                .begin_path(start, end, &options, &mut sliced)
                .unwrap();
            for _ in 0..changes {
                world.mesh.continue_path(30, &mut sliced).ok();
                world.change_some();
            }
            let mut slices = (0..100_000).map(|_| {
                world
                    .mesh
                    .continue_path(5, &mut sliced)
                    .map(|it| it.cloned())
            });
            let found = slices.find_map(Result::transpose).expect("it ends");
            let whole = world
                .mesh
                .find_path(start, end, &options, &mut scratch)
                .cloned();
            match (found, whole) {
                (Ok(found), Ok(whole)) if changes > 0 => {
                    assert_eq!(found.outcome(), whole.outcome(), "seed {seed}");
                    assert!(
                        !found.is_stale(&world.mesh) && found.cost() <= 1.1 * whole.cost() + 0.01
                    );
                    world.walk(&found, &options.filter);
                }
                (found, whole) => assert_eq!(found, whole, "seed {seed}"),
            }
        }
    }
}

#[test]
fn links_serve_both_coarse_levels_exactly_as_they_do_the_navmesh_while_tiles_come_and_go() {
    let (mut scratch, mut taken) = (Scratch::new(), 0);
    for seed in seeds(20) {
        let (mut level, mut random) = (Level::random(seed, 16), fastrand::Rng::with_seed(seed));
        level.cells[8 * 16..9 * 16].fill(None);
        let tiles = linked_tiles(&level, 4, &mut random);
        let mut mesh = NavMesh::from_tiles(tiles.clone()).unwrap();
        let mut graph = CoarseGraph::new(tiles.iter().map(TileSummary::of)).unwrap();
        let [mut one, mut two] = [(); 2].map(|()| PathOptions::default());
        (one.planning, two.planning) = (Planning::OneLevel, Planning::TwoLevels);
        for round in 0..40 {
            let tile = random.choice(&tiles).unwrap();
            if round % 4 == 0 {
                mesh.detach(tile.id());
                graph.remove(tile.id());
            } else {
                mesh.attach(tile.clone()).unwrap();
                graph.insert(TileSummary::of(tile)).unwrap();
            }
            one.filter.exclude = if round % 5 == 0 { 1 << 5 } else { 0 };
            two.filter.exclude = one.filter.exclude;
            if round % 3 == 0 {
                mesh.prepare(&two.filter);
            }
            let [start, end] =
                [(); 2].map(|()| mesh.random_point(&one.filter, || random.f64()).unwrap());
            let [fine, coarse] = [&one, &two].map(|it| {
                mesh.find_path(start, end, it, &mut scratch)
                    .unwrap()
                    .clone()
            });
            let case = format!("seed {seed}, round {round}");
            assert_eq!(fine.outcome(), coarse.outcome(), "{case}");
            assert!(coarse.cost() <= BOUND * fine.cost() + 0.3, "{case}");
            assert!(
                (coarse.length() - length(coarse.points())).abs() < 0.01,
                "{case}"
            );
            taken += coarse.links().len();
            let route = graph.route_with(
                start.point,
                end.point,
                0.1,
                &one.filter,
                &NavMesh::new(),
                &mut scratch,
            );
            assert_eq!(route.unwrap().is_some(), fine.is_complete(), "{case}");
        }
    }
    assert!(taken > 100);
}

/// Blocks of whole cells, so that the oracle can have them too. Tiles here are for an agent of no radius.
#[test]
fn obstacles_are_heeded_at_both_levels_as_they_come_and_go() {
    let mut scratch = Scratch::new();
    for seed in seeds(4) {
        let mut random = fastrand::Rng::with_seed(seed);
        let open = Level::drawn(SIZE, 1.2, |[x, z]| Some(u8::from(x % 8 == 3 || z % 8 == 3)));
        let tiles = open.tile_data(9).into_iter().map(|mut data| {
            data.clearance.radius = 0.0;
            data.to_tile().unwrap()
        });
        let mut mesh = NavMesh::from_tiles(tiles).unwrap();
        let mut graph = CoarseGraph::new(mesh.tiles().map(TileSummary::of)).unwrap();
        let (mut obstacles, mut blocks, (options, _)) =
            (Obstacles::default(), Vec::new(), options(1));
        for round in 0..6 {
            if round % 3 == 2 {
                let (id, _) = blocks.swap_remove(random.usize(..blocks.len()));
                assert!(obstacles.remove(id));
            }
            for _ in 0..3 {
                // On a lattice of two cells, so that no two meet only at a corner.
                let mut size = [1, 1 + 2 * random.usize(2..12)];
                size.rotate_left(random.usize(..2));
                let [x, z] = [0, 1].map(|at| (2 * random.usize(..SIZE / 2), size[at]));
                let [middle_x, middle_z] =
                    [x, z].map(|(first, count)| 1.2 * (first as f64 + count as f64 / 2.0));
                let shape = Shape::Box {
                    center: [middle_x, 0.5, middle_z],
                    half_extents: [0.6 * x.1 as f64, 1.0, 0.6 * z.1 as f64],
                    yaw: 0.0,
                };
                blocks.push((
                    obstacles.add(&shape).unwrap(),
                    [x, z].map(|(first, count)| first..first + count),
                ));
            }
            obstacles.update(&mut mesh, usize::MAX).unwrap();
            graph.refresh(&mesh).unwrap();
            let is_open = |[x, z]: [usize; 2]| {
                !blocks
                    .iter()
                    .any(|it| it.1[0].contains(&x) && it.1[1].contains(&z))
            };
            let level = Level::drawn(SIZE, 1.2, |at| {
                open.cell(at[0], at[1]).filter(|_| is_open(at))
            });
            let origin = random_node(&level, &options.filter, &mut random);
            let least = least_costs(&level, &options.filter, origin);
            for _ in 0..16 {
                let node = random_node(&level, &options.filter, &mut random);
                let ([from, to], least) =
                    ([origin, node].map(|it| point_of(&level, it)), least(node));
                let (found, case) = (
                    path(&mesh, from, to, &options),
                    format!("seed {seed}, {from:?} to {to:?}"),
                );
                let route = graph.route_with(from, to, 0.2, &options.filter, &mesh, &mut scratch);
                assert_eq!(
                    [found.is_complete(), route.unwrap().is_some()],
                    [least.is_finite(); 2],
                    "{case}"
                );
                let fair = 0.99 * least - 0.1..=BOUND * least + SLACK * 10.8;
                assert!(
                    least.is_infinite() || fair.contains(&found.cost()),
                    "{case}: {} for {least}",
                    found.cost()
                );
            }
        }
    }
}

#[test]
fn a_marked_door_shuts_both_coarse_levels() {
    let mut mesh = Level::drawn(9, 2.0, |[x, z]| (x != 4 || z == 4).then_some(0)).mesh(3);
    let mut graph = CoarseGraph::new(mesh.tiles().map(TileSummary::of)).unwrap();
    assert_eq!(graph.refresh(&mesh), Ok(0));
    let (door, mut options, mut scratch) = (
        at(&mesh, [9.0, 0.0, 9.0]).polygon,
        partial(),
        Scratch::new(),
    );
    (options.filter.exclude, options.planning) = (8, Planning::TwoLevels);
    let (from, to) = ([1.0, 0.0, 1.0], [17.0, 0.0, 1.0]);
    for (flags, outcome) in [(8, Outcome::Partial), (1, Outcome::Complete)] {
        mesh.mark(door, 0, flags).unwrap();
        assert_eq!(path(&mesh, from, to, &options).outcome(), outcome);
        assert_eq!(graph.refresh(&mesh), Ok(1));
        let route = graph.route_with(
            from,
            to,
            1.0,
            &options.filter,
            &NavMesh::new(),
            &mut scratch,
        );
        assert_eq!(route.unwrap().is_some(), outcome == Outcome::Complete);
    }
}

#[test]
fn a_path_in_two_levels_is_straight_on_open_ground_and_on_a_planet() {
    let (mut options, mut random) = (PathOptions::default(), fastrand::Rng::with_seed(1));
    options.planning = Planning::TwoLevels;
    let plain = Level::drawn(40, 8.0, |_| Some(0)).mesh(2);
    let ball = NavMesh::from_tiles(planet([0.0; 3], 30.0, 12, |_| true)).unwrap();
    for _ in 0..50 {
        let [from, to] = [(); 2].map(|()| [320.0 * random.f64(), 0.0, 320.0 * random.f64()]);
        assert!(path(&plain, from, to, &options).length() < 1.001 * gap(from, to));
        let [from, to] = [(); 2].map(|()| {
            ball.random_point(&options.filter, || random.f64())
                .unwrap()
                .point
        });
        let [found, shortest] = [&options, &exact()].map(|it| path(&ball, from, to, it).length());
        assert!(
            (0.999 * shortest..BOUND * shortest).contains(&found),
            "{found} for {shortest}"
        );
    }
}
