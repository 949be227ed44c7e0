//! Wherever Recast joins two places that have true clearance, so do we. Run it with `--ignored`.
//!
//! A flood over Recast's mesh takes short steps, so that every pair is covered. Each step that we
//! lack is put to the triangles themselves.

use std::collections::{HashMap, HashSet};

use glam::{DVec2, DVec3, IVec2, Vec3Swizzles};
use openacre_benches_recast::levels::Level;
use openacre_benches_recast::recast::{Detour, Recast};
use openacre_navmesh::{Filter, NavMesh, Scratch};

/// A level's triangles, by the squares of 2 m that they are over.
struct Triangles<'a> {
    level: &'a Level,
    squares: HashMap<IVec2, Vec<[DVec3; 3]>>,
}

fn squares_under(low: DVec3, high: DVec3) -> impl Iterator<Item = IVec2> {
    let [low, high] = [low, high].map(|at| (at.xz() / 2.0).floor().as_ivec2());
    (low.y..=high.y).flat_map(move |z| (low.x..=high.x).map(move |x| IVec2::new(x, z)))
}

impl<'a> Triangles<'a> {
    fn of(level: &'a Level) -> Self {
        let mut squares = HashMap::<_, Vec<_>>::new();
        for corners in &level.triangles {
            let corners @ [a, b, c] = corners.map(|at| DVec3::from(level.positions[at as usize]));
            for square in squares_under(a.min(b).min(c), a.max(b).max(c)) {
                squares.entry(square).or_default().push(corners);
            }
        }
        Self { level, squares }
    }

    /// The first point at which a segment meets a triangle, and that triangle's normal.
    fn hit(&self, from: DVec3, to: DVec3) -> Option<(DVec3, DVec3)> {
        let near = squares_under(from.min(to), from.max(to)).filter_map(|it| self.squares.get(&it));
        let hits = near.flatten().filter_map(|&[a, b, c]| {
            let normal = (b - a).cross(c - a).try_normalize()?;
            let share = normal.dot(a - from) / normal.dot(to - from);
            let at = from.lerp(to, share);
            let is_inside = [(a, b), (b, c), (c, a)]
                .iter()
                .all(|&(p, q)| (q - p).cross(at - p).dot(normal) >= -1e-12);
            ((0.0..=1.0).contains(&share) && is_inside).then_some((share, at, normal))
        });
        hits.min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|it| (it.1, it.2))
    }

    /// The ground within a step of a point's height, if it is gentle and has headroom.
    fn footing(&self, at: DVec3) -> Option<DVec3> {
        let agent = &self.level.settings;
        let (ground, normal) = self.hit(
            at + DVec3::Y * agent.agent_height,
            at - DVec3::Y * agent.agent_climb,
        )?;
        let is_free = self
            .hit(
                ground + DVec3::Y * 0.01,
                ground + DVec3::Y * agent.agent_height,
            )
            .is_none();
        let is_gentle = normal.y >= agent.max_slope.to_radians().cos();
        (is_free && is_gentle && ground.y - at.y <= agent.agent_climb).then_some(ground)
    }

    /// Whether one can walk from a point in every direction, for the agent's radius and a cell.
    fn has_clearance(&self, point: DVec3) -> bool {
        let agent = &self.level.settings;
        (0..32).all(|turn| {
            let way = DVec2::from_angle(f64::from(turn) * std::f64::consts::TAU / 32.0);
            let step =
                DVec3::new(way.x, 0.0, way.y) * (agent.agent_radius + agent.cell_size) / 18.0;
            let walk = |from: DVec3, _| {
                let to = self.footing(from + step)?;
                let is_free = |y: &f64| self.hit(from + DVec3::Y * y, to + DVec3::Y * y).is_none();
                [agent.agent_climb + 0.01, agent.agent_height - 0.01]
                    .iter()
                    .all(is_free)
                    .then_some(to)
            };
            self.footing(point)
                .and_then(|start| (0..18).try_fold(start, walk))
                .is_some()
        })
    }
}

/// How many steps of `cells` Recast has, and those with true clearance that our navmesh lacks.
fn compare(level: &Level, ours: &NavMesh, cells: f64) -> (usize, Vec<[DVec3; 2]>) {
    let triangles = Triangles::of(level);
    let (mut peer, agent) = (Detour::new(Recast::new(level).build()), &level.settings);
    let (spacing, filter, mut scratch) =
        (cells * agent.cell_size, Filter::default(), Scratch::new());
    let place = |peer: &Detour, at: IVec2, y: f64| {
        let at = (at.as_dvec2() + 0.37) * spacing;
        let found = peer.nearest(
            [at.x, y, at.y],
            [0.01, 2.0 * agent.agent_climb as f32, 0.01],
        )?;
        (DVec2::new(found.1[0].into(), found.1[2].into()).distance(at) < 1e-3).then_some(found)
    };
    let widen = |at: [f32; 3]| DVec3::from(at.map(f64::from));
    // Recast also has floors inside solids, so the flood starts only under the open sky.
    let middles = peer
        .polygons()
        .map(|it| it.iter().map(|&at| widen(at)).sum::<DVec3>() / it.len() as f64);
    let seeds = middles.filter(|&at| triangles.hit(at + DVec3::Y, at + DVec3::Y * 1e3).is_none());
    let seeds = seeds.map(|at| ((at.xz() / spacing).floor().as_ivec2(), at.y));
    let mut pending: Vec<_> = seeds
        .filter_map(|(at, y)| Some((at, place(&peer, at, y)?)))
        .collect();
    let (mut seen, mut steps, mut missing) = (HashSet::new(), 0, Vec::new());
    while let Some((at, from)) = pending.pop() {
        if !seen.insert((at, (from.1[1] / agent.agent_height as f32) as i32)) {
            continue;
        }
        for next in [IVec2::X, IVec2::Y, -IVec2::X, -IVec2::Y].map(|step| at + step) {
            let to = place(&peer, next, from.1[1].into());
            let Some(to) = to.filter(|&to| peer.path(from, to).is_some_and(|it| it.len() <= 3))
            else {
                continue;
            };
            pending.push((next, to));
            steps += 1;
            let ends = [from.1, to.1].map(widen);
            // Simplified edges draw back from walls, and Recast rounds heights up.
            let reach = agent.max_edge_error + 2.0 * agent.cell_height;
            let [start, end] = ends.map(|at| {
                let under = ours.surface_at(at.into(), agent.agent_climb, &filter);
                under.or_else(|| ours.nearest(at.into(), reach, &filter))
            });
            let is_joined = (start.zip(end)).is_some_and(|(start, end)| {
                ours.is_reachable(start, end, &filter, &mut scratch)
                    .unwrap()
            });
            if !is_joined && ends.iter().all(|&at| triangles.has_clearance(at)) {
                missing.push(ends);
            }
        }
    }
    (steps, missing)
}

fn assert_joined(name: &str, level: &Level, cells: f64) {
    let (steps, missing) = compare(level, &level.build(&level.settings), cells);
    let (count, first) = (missing.len(), missing.first());
    assert!(
        steps > 5000 && count == 0,
        "{name}: {count} of {steps} steps are missing, such as {first:.2?}"
    );
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn a_navmesh_for_a_wider_agent_is_caught_lacking_steps() {
    let level = Level::godot_level().unwrap();
    let mut wider = level.settings.clone();
    wider.agent_radius += 2.0 * wider.cell_size;
    assert!(!compare(&level, &level.build(&wider), 0.5).1.is_empty());
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn truck_town_and_godots_walkway_are_joined_where_recast_joins_them() {
    assert_joined("Truck Town", &Level::truck_town().unwrap(), 2.0);
    for heading in [0.0, 17.0, 45.0] {
        let level = Level::godot_level().unwrap().turned(heading);
        assert_joined(&format!("the walkway at {heading}"), &level, 0.5);
    }
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn the_kits_buildings_and_stairs_are_joined_where_recast_joins_them() {
    let models = [
        ("stairs.glb", 1.0),
        ("crypt.gltf", 1.0),
        ("building_A.gltf", 6.0),
        ("building_E.gltf", 6.0),
        ("building_bridge_A.gltf", 8.0),
        ("building_castle_blue.gltf", 10.0),
        ("building_church_blue.gltf", 10.0),
        ("building_tavern_blue.gltf", 10.0),
    ];
    for (file, scale) in models {
        for heading in [0.0, 30.0] {
            let level = Level::on_ground(&format!("kit/{file}"), scale)
                .unwrap()
                .turned(heading);
            assert_joined(&format!("{file} at {heading}"), &level, 1.0);
        }
    }
}

/// Both build one tile and drop the same small islands. Ours also has the loop of Godot's walkway,
/// which Recast loses.
#[test]
#[ignore = "needs OPENACRE_DATA"]
fn small_levels_have_about_as_many_polygons_as_recasts() {
    let levels = [
        (Level::named("dungeon"), 1.0),
        (Level::named("undulating"), 1.0),
        (Level::named("nav_test"), 1.1),
        (Level::godot_level().unwrap(), 1.25),
    ];
    for (level, most) in levels {
        let mut settings = level.settings.clone();
        settings.tile_size = Some(0.0);
        settings.min_island_area = 64.0 * settings.cell_size.powi(2);
        let ours = level.build(&settings).polygon_count();
        let peer = Detour::new(Recast::new(&level).build()).polygons().count();
        assert!(ours as f64 <= most * peer as f64, "{ours} against {peer}");
    }
}
