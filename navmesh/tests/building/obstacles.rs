//! Temporary obstacles and doors, judged by the distances to their shapes.

use glam::{DQuat, DVec2, DVec3, Vec3Swizzles};
use openacre_navmesh::{Filter, NavError, NavMesh, Obstacles, Scratch, Shape, Tile};

use crate::level::{
    Level, area_of, bytes, distance_to_rectangle, edge_points, every, length, route, surface, yaw,
};

fn post(x: f64, z: f64, radius: f64) -> Shape {
    Shape::Cylinder {
        base: [x, 0.0, z],
        radius,
        height: 2.0,
    }
}

fn in_small_tiles(level: &Level) -> NavMesh {
    level.build(|settings| settings.tile_size = Some(9.6))
}

/// A rectangle with rounded corners, between two heights.
#[derive(Clone, Copy, Debug)]
struct Block {
    centre: DVec3,
    degrees: f64,
    half: DVec3,
    rounding: f64,
}

impl Block {
    /// A third lie on a lattice, so that their edges meet each other and the tiles' borders exactly.
    fn random(random: &mut fastrand::Rng, reach: f64, heights: f64) -> Self {
        let is_aligned = random.u8(..3) == 0;
        let mut number = |most: f64| match random.f64() * most {
            number if is_aligned => (number / 0.62).round() * 0.62,
            number => number,
        };
        let centre = DVec3::new(
            number(2.0 * reach) - reach,
            number(heights),
            number(2.0 * reach) - reach,
        );
        let mut block = Self {
            centre,
            degrees: if is_aligned { 0.0 } else { number(360.0) },
            half: DVec3::new(number(4.0), number(1.5), number(1.0)),
            rounding: 0.0,
        };
        if random.u8(..3) == 0 {
            (block.rounding, block.half.x, block.half.z) = (block.half.x, 0.0, 0.0);
        }
        block
    }

    fn shape(&self) -> Shape {
        let base = self.centre - DVec3::Y * self.half.y;
        let corner =
            |[x, z]: [f64; 2]| base + yaw(self.degrees) * (self.half * DVec3::new(x, 0.0, z));
        if self.rounding > 0.0 {
            Shape::Cylinder {
                base: base.into(),
                radius: self.rounding,
                height: 2.0 * self.half.y,
            }
        } else if self.degrees < 180.0 {
            Shape::Box {
                center: self.centre.into(),
                half_extents: self.half.into(),
                yaw: self.degrees,
            }
        } else {
            let corners = [
                [1.0, 1.0],
                [-1.0, -1.0],
                [0.0, 0.0],
                [-1.0, 1.0],
                [1.0, -1.0],
            ];
            Shape::Convex {
                points: corners.map(|at| corner(at).into()).into(),
                height: 2.0 * self.half.y,
            }
        }
    }

    /// Seen from above.
    fn distance(&self, point: DVec3) -> f64 {
        distance_to_rectangle(yaw(-self.degrees) * (point - self.centre), self.half.xz())
            - self.rounding
    }

    /// Whether an agent 2 m high that stands at a point would overlap it, with 0.3 m to spare in height.
    fn blocks(&self, point: DVec3) -> bool {
        self.distance(point) < 0.599 && (point.y + 1.0 - self.centre.y).abs() < self.half.y + 0.7
    }
}

fn cut_afresh(tiles: impl IntoIterator<Item = Tile>, blocks: &[Block]) -> NavMesh {
    let (mut mesh, mut obstacles) = (NavMesh::from_tiles(tiles).unwrap(), Obstacles::default());
    blocks
        .iter()
        .for_each(|it| _ = obstacles.add(&it.shape()).unwrap());
    assert_eq!(obstacles.update(&mut mesh, usize::MAX), Ok(0));
    mesh
}

fn seeds(count: u64) -> std::ops::Range<u64> {
    0..std::env::var("OPENACRE_SEEDS").map_or(count, |seeds| seeds.parse().unwrap())
}

#[test]
fn what_is_cut_is_what_the_obstacles_cover_while_they_and_the_tiles_come_and_go() {
    for seed in seeds(12) {
        let mut random = fastrand::Rng::with_seed(seed);
        let whole = Level::jumble(seed)
            .build(|it| it.tile_size = Some([9.6, 19.2, 0.0][seed as usize % 3]));
        let tiles: Vec<_> = whole.tiles().cloned().collect();
        let (mut mesh, mut obstacles) = (
            NavMesh::from_tiles(tiles.clone()).unwrap(),
            Obstacles::default(),
        );
        let (mut ids, mut blocks) = (Vec::new(), Vec::new());
        for _ in 0..80 {
            let tile = &tiles[random.usize(..tiles.len())];
            match random.u8(..10) {
                0..4 => {
                    let block = Block::random(&mut random, 14.0, 6.0);
                    ids.push(obstacles.add(&block.shape()).unwrap());
                    blocks.push(block);
                }
                4 | 5 if !ids.is_empty() => {
                    let at = random.usize(..ids.len());
                    assert!(obstacles.remove(ids[at]) && !obstacles.remove(ids.remove(at)));
                    blocks.remove(at);
                }
                6 => drop(mesh.detach(tile.id())),
                _ => drop(mesh.attach(tile.clone()).unwrap()),
            }
            let updated = obstacles.update(&mut mesh, random.usize(..3));
            updated.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        }
        while obstacles.update(&mut mesh, 2).unwrap() > 0 {}
        let present = || {
            tiles
                .iter()
                .filter(|it| mesh.tile(it.id()).is_some())
                .cloned()
        };
        assert!(
            bytes(&mesh) == bytes(&cut_afresh(present(), &blocks)),
            "seed {seed}"
        );

        // Up a flight of high steps, the surface is too rough to find again by its height.
        let is_gentle = |&([a, b, c], _): &([DVec3; 3], u8)| {
            area_of([a, b, c]) > 0.01 + (b - a).cross(c - a).length() / 5.0
        };
        let uncut = NavMesh::from_tiles(present()).unwrap();
        for (corners, _) in surface(&uncut).into_iter().filter(is_gentle) {
            for _ in 0..1 + area_of(corners) as usize {
                let weights = [0; 3].map(|_| 0.01 + random.f64());
                let at = (0..3).map(|it| corners[it] * weights[it]).sum::<DVec3>()
                    / weights.iter().sum::<f64>();
                let found = mesh.surface_at(at.into(), 0.9, &Filter::default());
                if blocks.iter().all(|it| it.distance(at) > 0.8) {
                    assert!(found.is_some(), "seed {seed}: {at} is lost");
                }
            }
        }
        for (corners, _) in surface(&mesh) {
            for at in every(0.3, &[corners[0], corners[1], corners[2], corners[0]]) {
                assert!(
                    !blocks.iter().any(|it| it.blocks(at)),
                    "seed {seed}: {at} is left"
                );
            }
        }
        ids.into_iter().for_each(|id| assert!(obstacles.remove(id)));
        obstacles.update(&mut mesh, usize::MAX).unwrap();
        assert!(bytes(&mesh) == bytes(&uncut), "seed {seed}");
    }
}

/// The points of a lattice that a flood from the first reaches, over those that are free.
fn flood(
    points: &[DVec3],
    side: usize,
    first: usize,
    is_free: impl Fn(DVec3) -> bool,
) -> Vec<bool> {
    let (mut reached, mut pending) = (vec![false; points.len()], vec![first]);
    while let Some(at) = pending.pop() {
        if !reached[at] && is_free(points[at]) {
            reached[at] = true;
            let around = [at + 1, at + side, at.wrapping_sub(1), at.wrapping_sub(side)];
            let is_next = |&it: &usize| {
                points
                    .get(it)
                    .is_some_and(|it| it.distance(points[at]) < 0.11)
            };
            pending.extend(around.into_iter().filter(is_next));
        }
    }
    reached
}

#[test]
fn paths_among_obstacles_exist_where_a_flood_gets_through_and_keep_clear_of_them() {
    let (whole, mut outcomes) = (in_small_tiles(&Level::floor(10.0, 0.0)), [0; 2]);
    let points: Vec<_> = (0..201 * 201)
        .map(|at| DVec3::new(f64::from(at % 201 - 100), 0.0, f64::from(at / 201 - 100)) / 10.0)
        .collect();
    for seed in seeds(15) {
        let mut random = fastrand::Rng::with_seed(seed);
        let blocks: Vec<_> = (0..14)
            .map(|_| Block::random(&mut random, 9.0, 0.0))
            .collect();
        let mesh = cut_afresh(whole.tiles().cloned(), &blocks);
        let room = |at: DVec3| {
            let to_rim = (DVec2::splat(10.0) - at.xz().abs()).min_element();
            blocks
                .iter()
                .fold(to_rim, |room, it| room.min(it.distance(at)))
        };
        let roomy: Vec<_> = (0..points.len())
            .filter(|&at| room(points[at]) > 0.9)
            .collect();
        let start = roomy[random.usize(..roomy.len())];
        // One flood is sure to find no more than the agent can reach, and the other no less.
        let [surely, perhaps] =
            [0.85, 0.48].map(|least| flood(&points, 201, start, |at| room(at) > least));
        for end in (0..40).map(|_| roomy[random.usize(..roomy.len())]) {
            let path = route(&mesh, points[start], points[end]);
            assert!(
                if path.is_some() {
                    perhaps[end]
                } else {
                    !surely[end]
                },
                "seed {seed}, to {}",
                points[end]
            );
            outcomes[usize::from(path.is_some())] += 1;
            let path = path.unwrap_or_default();
            assert!(
                every(0.05, &path).all(|at| blocks.iter().all(|it| it.distance(at) > 0.595)),
                "seed {seed}: {path:?}"
            );
        }
    }
    assert!(outcomes.iter().all(|&count| count > 30), "{outcomes:?}");
}

#[test]
fn the_surface_round_obstacles_on_a_hill_keeps_its_height() {
    let hill = |z: f64| 2.0 * (z / 3.0).sin();
    let level = Level::ramp(
        [-15.0, 15.0],
        (-30..=30).map(|z| f64::from(z) / 2.0).map(|z| [z, hill(z)]),
    );
    let (whole, mut random) = (level.build(|_| {}), fastrand::Rng::with_seed(1));
    let blocks = [0; 12].map(|_| {
        let mut block = Block::random(&mut random, 13.0, 0.0);
        block.half.y = 3.0;
        block
    });
    let worst = |mesh: &NavMesh| {
        (edge_points(mesh).iter()).fold(0.0, |worst, at| (at.y - hill(at.z)).abs().max(worst))
    };
    let cut = cut_afresh(whole.tiles().cloned(), &blocks);
    assert!(cut.polygon_count() > whole.polygon_count() + 50);
    assert!(
        worst(&cut) < worst(&whole) + 0.15,
        "{} and {}",
        worst(&cut),
        worst(&whole)
    );
}

#[test]
fn obstacles_keep_the_radius_in_every_tile_and_removal_restores_the_bytes() {
    let (mut mesh, mut obstacles) = (
        in_small_tiles(&Level::floor(40.0, 0.0)),
        Obstacles::default(),
    );
    let (before, posts) = (
        bytes(&mesh),
        [(-30.9, 0.0, 0.5), (-29.1, 0.0, 0.5), (10.0, 3.0, 15.0)],
    );
    let ids = posts.map(|(x, z, radius)| obstacles.add(&post(x, z, radius)).unwrap());
    assert_eq!(obstacles.update(&mut mesh, usize::MAX).unwrap(), 0);

    assert!(length(&route(&mesh, [-30.0, 0.0, -3.0], [-30.0, 0.0, 3.0]).unwrap()) > 7.0);
    let points = edge_points(&mesh);
    for (x, z, radius) in posts {
        let gap = points
            .iter()
            .map(|at| at.xz().distance(DVec2::new(x, z)) - radius)
            .fold(9.0, f64::min);
        assert!((0.599..0.65).contains(&gap), "{gap}");
    }
    assert!(mesh.tiles().any(|tile| tile.view().polygon_count() == 0));

    assert!(ids.iter().all(|&id| obstacles.remove(id)) && !obstacles.remove(ids[0]));
    while obstacles.update(&mut mesh, 3).unwrap() > 0 {}
    assert_eq!(bytes(&mesh), before);
}

#[test]
fn an_obstacle_replaces_only_its_own_tile_and_blocks_only_its_own_storey() {
    let mut mesh = in_small_tiles(&Level::floor(20.0, 0.0).and(Level::floor(20.0, 4.0)));
    let [far, near] = [-15.0, 1.0].map(|at| {
        mesh.nearest([at, 0.0, at], 1.0, &Default::default())
            .unwrap()
    });
    let mut obstacles = Obstacles::default();
    obstacles
        .add(&Shape::Box {
            center: [4.8, 1.0, 4.8],
            half_extents: [1.0; 3],
            yaw: 10.0,
        })
        .unwrap();
    obstacles.add(&post(1e6, 0.0, 1.0)).unwrap();
    assert_eq!(
        [0, 1].map(|most| obstacles.update(&mut mesh, most)),
        [Ok(1), Ok(0)]
    );
    assert!(mesh.polygon(far.polygon).is_ok());
    assert_eq!(mesh.polygon(near.polygon), Err(NavError::Stale));
    let [below, above] =
        [0.0, 4.0].map(|y| length(&route(&mesh, [0.0, y, 4.8], [10.0, y, 4.8]).unwrap()));
    assert!(below > 10.5 && above < 10.001, "{below}, {above}");
}

#[test]
fn a_door_lets_through_only_the_filters_that_have_its_key() {
    const LOCKED: u16 = 0x100;
    let walls = Level::block([-11.0, -1.0, -0.2], [-1.2, 4.0, 0.2])
        .and(Level::block([1.2, -1.0, -0.2], [11.0, 4.0, 0.2]));
    let (mut mesh, mut obstacles) = (
        in_small_tiles(&Level::floor(10.0, 0.0).and(walls)),
        Obstacles::default(),
    );
    let leaf = Shape::Box {
        center: [0.0, 1.0, 0.0],
        half_extents: [1.2, 1.0, 0.05],
        yaw: 0.0,
    };
    assert!(obstacles.add_door(&leaf, 64, LOCKED).is_err());
    let door = obstacles.add_door(&leaf, 5, LOCKED).unwrap();
    let mut keyless = Filter::default();
    keyless.exclude = LOCKED;
    let passes = |mesh: &NavMesh| {
        [&Filter::default(), &keyless].map(|filter| {
            let [start, end] =
                [-5.0, 5.0].map(|z| mesh.nearest([3.0, 0.0, z], 1.0, filter).unwrap());
            mesh.is_reachable(start, end, filter, &mut Scratch::new())
                .unwrap()
        })
    };
    obstacles.update(&mut mesh, usize::MAX).unwrap();
    assert_eq!(passes(&mesh), [true, false]);
    let mut own = surface(&mesh)
        .into_iter()
        .filter(|it| it.1 == 5)
        .flat_map(|it| it.0);
    assert!(own.clone().count() > 0 && own.all(|at| at.z.abs() < 0.7));
    obstacles.remove(door);
    obstacles.update(&mut mesh, usize::MAX).unwrap();
    assert_eq!(passes(&mesh), [true, true]);
}

#[test]
fn obstacles_stand_along_the_local_up_on_a_planet_and_on_a_tilted_floor() {
    let tilt = DQuat::from_rotation_z(1.0);
    let planet = Level::sphere(30.0, 12).build(|it| it.gravity_center = Some([0.0; 3]));
    let slope = (Level::floor(15.0, 30.0).moved(tilt, [0.0; 3]))
        .build(|it| it.up = (tilt * DVec3::Y).into());
    for (mut mesh, up) in [(planet, DVec3::ONE.normalize()), (slope, tilt * DVec3::Y)] {
        // Added before any tile says which way is up.
        let mut obstacles = Obstacles::default();
        obstacles
            .add(&Shape::Cylinder {
                base: (up * 29.0).into(),
                radius: 3.0,
                height: 3.0,
            })
            .unwrap();
        assert_eq!(obstacles.update(&mut NavMesh::new(), 9), Ok(0));
        assert_eq!(obstacles.update(&mut mesh, usize::MAX), Ok(0));
        let near = edge_points(&mesh).into_iter().filter(|at| at.dot(up) > 0.0);
        let gap = near
            .map(|at| at.reject_from(up).length() - 3.0)
            .fold(9.0, f64::min);
        assert!((0.59..0.75).contains(&gap), "{gap}");
        assert!(
            mesh.nearest((up * -30.0).into(), 0.5, &Filter::default())
                .is_some()
                == (up.x > 0.0)
        );
    }
}

#[test]
fn a_bad_obstacle_is_refused_and_a_vast_one_covers_everything() {
    let (mut mesh, mut obstacles) = (
        in_small_tiles(&Level::floor(10.0, 0.0)),
        Obstacles::default(),
    );
    for shape in [post(f64::NAN, 0.0, 1.0), post(0.0, 0.0, -1.0)] {
        assert!(
            obstacles
                .add(&shape)
                .unwrap_err()
                .to_string()
                .starts_with("the obstacle: ")
        );
    }
    obstacles.add(&post(0.0, 0.0, 1e10)).unwrap();
    assert_eq!(
        (
            obstacles.update(&mut mesh, usize::MAX),
            mesh.polygon_count()
        ),
        (Ok(0), 0)
    );
}

/// A tile that is replaced keeps the seams of its unchanged border edges, and must not differ for it.
#[test]
fn a_navmesh_that_has_been_cut_many_times_answers_as_its_tiles_do_when_attached_afresh() {
    let (options, mut scratch) = (openacre_navmesh::PathOptions::default(), Scratch::new());
    let storeys = Level::floor(14.0, 0.0).and(Level::floor(9.0, 2.5));
    for seed in 0..8 {
        let (mut random, mut mesh) = (fastrand::Rng::with_seed(seed), in_small_tiles(&storeys));
        let (mut obstacles, mut placed) = (Obstacles::default(), Vec::new());
        for round in 0..20 {
            let block = Block::random(&mut random, 14.0, 3.0);
            placed.push(obstacles.add(&block.shape()).unwrap());
            if round % 3 == 2 {
                obstacles.remove(placed.swap_remove(random.usize(..placed.len())));
            }
            obstacles.update(&mut mesh, usize::MAX).unwrap();
            let fresh = NavMesh::from_tiles(mesh.tiles().cloned()).unwrap();
            for _ in 0..20 {
                let mut point = || mesh.random_point(&options.filter, || random.f64());
                let ends = [point(), point()].map(|it| it.unwrap().point);
                let [kept, made] = [&mesh, &fresh].map(|mesh| {
                    let [start, end] =
                        ends.map(|it| mesh.nearest(it, 0.1, &options.filter).unwrap());
                    let path = mesh.find_path(start, end, &options, &mut scratch).unwrap();
                    let polygons = path.polygons().iter().map(|&it| mesh.polygon(it));
                    (path.points().to_vec(), Vec::from_iter(polygons))
                });
                assert_eq!(kept, made, "seed {seed}, round {round}");
            }
        }
    }
}
