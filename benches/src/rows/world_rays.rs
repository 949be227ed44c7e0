//! Rays through the streamed collision of a real world, along a flight, against Rapier.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use glam::DVec3;
use openacre::{BakeSettings, MemoryStorage, WorldSource};
use openacre_client::collision::Colliders;
use openacre_client::stored::{Body, ShapeKind};
use openacre_client::{Cell, Channel, Client, ContentHash, Event, Settings};
use rapier3d::math::{Pose, Rotation, Vector};
use rapier3d::parry::query::ShapeCastOptions;
use rapier3d::parry::shape::{Ball, HeightField, HeightFieldCellStatus};
use rapier3d::parry::utils::Array2;
use rapier3d::prelude::{
    ColliderBuilder, ColliderHandle, PhysicsWorld, QueryFilter, Ray, SharedShape,
};

use crate::{Sides, time, worlds};

const STOPS: usize = 40;
const RANGE: f64 = 200.0;
const RADIUS: f64 = 0.4;

/// What changes on the way to one place, and the rays from there.
struct Stop {
    /// Each with whether it comes.
    cells: Vec<(Cell, bool)>,
    rays: Vec<[DVec3; 2]>,
}

/// Across the world's middle, with rays from head height: most are level, and some steep.
fn flight() -> Option<Vec<Stop>> {
    let source = WorldSource::read(worlds::own_world_file()?).unwrap();
    let baked = openacre::bake_in_memory(&source, &MemoryStorage::new(), &BakeSettings::default());
    let world = baked.unwrap().world;
    let bounds = world.bounds().unwrap();
    let mut settings = Settings::default();
    (settings.channels, settings.threads) = (Channel::COLLISION.into(), 0);
    let mut client = Client::in_process(world, &settings).unwrap();
    let (mut random, mut colliders) = (fastrand::Rng::with_seed(1), Colliders::default());
    let stop = |number| {
        let share = 0.15 + 0.7 * number as f64 / STOPS as f64;
        let mut at = DVec3::from(bounds.center());
        at.x = bounds.min[0] + share * bounds.size()[0];
        client.set_observer("player", at.to_array()).unwrap();
        let mut cells = Vec::new();
        while !client.status().idle {
            for event in client.poll() {
                colliders.follow(&event).unwrap();
                match event {
                    Event::Activate(cell, _) => cells.push((cell, true)),
                    Event::Deactivate(cell, _) => cells.push((cell, false)),
                    _ => {}
                }
            }
        }
        let mut any = || random.f64() * 2.0 - 1.0;
        let ray = |_| {
            let (x, z) = (at.x + 100.0 * any(), at.z + 100.0 * any());
            let origin = DVec3::new(x, colliders.ground_height(x, z)? + 1.7, z);
            Some([origin, DVec3::new(any(), any().powi(3), any()).normalize()])
        };
        let rays = (0..5000).filter_map(ray).collect();
        Stop { cells, rays }
    };
    Some((0..STOPS).map(stop).collect())
}

type Shapes = Vec<(Pose, SharedShape)>;

#[derive(Default)]
struct Physics {
    world: PhysicsWorld,
    cells: HashMap<ContentHash, Vec<ColliderHandle>>,
    /// Rapier has no scale, so bodies share a shape only if theirs is the same.
    shapes: HashMap<(ContentHash, [u32; 3]), Shapes>,
}

fn vector(from: DVec3) -> Vector {
    from.as_vec3().to_array().into()
}

fn shapes_of(cell: &Cell, body: &Body<'_>) -> Shapes {
    let (view, scale) = (
        cell.asset(body.shapes).unwrap().shapes().unwrap(),
        Vector::from(body.scale),
    );
    let convert = |shape: openacre_client::stored::Shape<'_>| {
        let points = || {
            shape
                .points
                .iter()
                .map(|&it| Vector::from(it) * scale)
                .collect()
        };
        let half = Vector::from(shape.size) * scale / 2.0;
        let pose = Pose::from_parts(
            Vector::from(shape.center) * scale,
            Rotation::from_array(shape.rotation),
        );
        Some(match shape.kind {
            ShapeKind::Box => (pose, SharedShape::cuboid(half.x, half.y, half.z)),
            ShapeKind::Sphere => (pose, SharedShape::ball(half.x)),
            ShapeKind::Capsule => (pose, SharedShape::capsule_y(half.y - half.x, half.x)),
            ShapeKind::Mesh => (
                Pose::IDENTITY,
                SharedShape::trimesh(points(), shape.triangles.to_vec()).ok()?,
            ),
            _ => (
                Pose::IDENTITY,
                SharedShape::convex_mesh(points(), shape.triangles)?,
            ),
        })
    };
    view.iter()
        .map(Result::unwrap)
        .filter_map(convert)
        .collect()
}

impl Physics {
    fn attach(&mut self, cell: &Cell) {
        let (collision, origin) = (
            cell.collision().unwrap(),
            vector(cell.view().origin().into()),
        );
        let mut handles = Vec::new();
        let mut add = |pose: Pose, shape| {
            let collider =
                ColliderBuilder::new(shape).position(Pose::from_translation(origin) * pose);
            handles.push(self.world.insert_collider(collider, None));
        };
        if let Some(ground) = collision.ground() {
            let [columns, rows] = ground.samples.map(|it| it as usize);
            let [min, max] = [ground.min, ground.max].map(|[x, z]| Vector::new(x, 0.0, z));
            let heights = Array2::from_fn(rows, columns, |row, column| {
                collision.heights()[row * columns + column]
            });
            let mut field = HeightField::new(heights, (max - min).with_y(1.0));
            for (row, column) in
                (0..rows - 1).flat_map(|row| (0..columns - 1).map(move |it| (row, it)))
            {
                if collision.is_hole(column, row) {
                    field.set_cell_status(row, column, HeightFieldCellStatus::CELL_REMOVED);
                }
            }
            add(
                Pose::from_translation(min.midpoint(max)),
                SharedShape::new(field),
            );
        }
        for body in collision.bodies().map(Result::unwrap) {
            let pose = Pose::from_parts(body.position.into(), Rotation::from_array(body.rotation));
            let shapes = self
                .shapes
                .entry((body.shapes, body.scale.map(f32::to_bits)));
            for (own, shape) in shapes.or_insert_with(|| shapes_of(cell, &body)) {
                add(pose * *own, shape.clone());
            }
        }
        for trunk in cell.trunks().unwrap().trunks() {
            let (base, top) = (Vector::from(trunk.base), Vector::from(trunk.top));
            let turn = Rotation::from_rotation_arc(Vector::Y, (top - base).normalize());
            let shape = SharedShape::cylinder(base.distance(top) / 2.0, trunk.radius);
            add(Pose::from_parts(base.midpoint(top), turn), shape);
        }
        self.cells.insert(cell.hash(), handles);
    }

    fn cast(&self, [origin, direction]: [DVec3; 2], radius: f64) -> Option<f64> {
        let (origin, direction, all) = (vector(origin), vector(direction), QueryFilter::default());
        let distance = if radius > 0.0 {
            let (start, ball) = (Pose::from_translation(origin), Ball::new(radius as f32));
            let options = ShapeCastOptions::with_max_time_of_impact(RANGE as f32);
            self.world
                .cast_shape(&start, direction, &ball, options, all)?
                .1
                .time_of_impact
        } else {
            let ray = Ray::new(origin, direction);
            self.world
                .cast_ray_and_get_normal(&ray, RANGE as f32, true, all)?
                .1
                .time_of_impact
        };
        Some(distance.into())
    }

    /// Rapier's sweeps often stop late, so an earlier touch counts if its nearest point confirms it.
    fn confirms(
        &self,
        ray @ [origin, direction]: [DVec3; 2],
        radius: f64,
        ours: Option<f64>,
    ) -> bool {
        let [ours, theirs] = [ours, self.cast(ray, radius)].map(|it| it.unwrap_or(RANGE));
        let (at, reach) = (vector(origin + direction * ours), radius as f32 + 0.01);
        let nearest = || {
            self.world
                .project_point(at, reach, true, QueryFilter::default())
        };
        (ours - theirs).abs() < 0.02
            || ours < theirs && nearest().is_some_and(|it| it.1.point.distance(at) < reach)
    }
}

/// Gives `ask` the first `count` rays of each stop.
fn by_rapier<T>(
    stops: &[Stop],
    count: usize,
    mut ask: impl FnMut(&Physics, [DVec3; 2]) -> T,
) -> Vec<T> {
    let (mut physics, mut distances) = (Physics::default(), Vec::new());
    for stop in stops {
        for (cell, comes) in &stop.cells {
            if *comes {
                physics.attach(cell);
            } else {
                let handles = physics.cells.remove(&cell.hash()).into_iter().flatten();
                handles.for_each(|it| _ = physics.world.remove_collider(it));
            }
        }
        physics.world.detect_collisions(&(), &());
        distances.extend(stop.rays.iter().take(count).map(|&it| ask(&physics, it)));
    }
    distances
}

/// How far each of those goes.
fn by_us(stops: &[Stop], count: usize, radius: f64) -> Vec<Option<f64>> {
    let (mut colliders, mut distances) = (Colliders::default(), Vec::new());
    for stop in stops {
        for (cell, comes) in &stop.cells {
            if *comes {
                colliders.attach(cell).unwrap();
            } else {
                colliders.detach(cell);
            }
        }
        distances.extend(stop.rays.iter().take(count).map(|&[origin, direction]| {
            Some(
                colliders
                    .sweep_sphere(origin.into(), radius, direction.into(), RANGE)?
                    .distance,
            )
        }));
    }
    distances
}

/// With few rays the time is mostly set-up, and with many mostly rays.
pub(super) fn raycast() -> Vec<Sides> {
    contests(&[50, 5000], 0.0, "rays")
}

pub(super) fn sweep() -> Vec<Sides> {
    contests(&[500], RADIUS, "spheres")
}

fn contests(counts: &[usize], radius: f64, what: &str) -> Vec<Sides> {
    let Some(stops) = flight().map(Rc::new) else {
        return Vec::new();
    };
    let cells = stops.iter().flat_map(|it| &it.cells);
    let cells = cells.map(|it| it.0.hash()).collect::<BTreeSet<_>>().len();
    let sides = |&count: &usize| {
        let own = by_us(&stops, count, radius);
        let mut distances = own.iter();
        let verdicts = by_rapier(&stops, count, |physics, ray| {
            physics.confirms(ray, radius, *distances.next().unwrap())
        });
        let wrong = verdicts.iter().filter(|it| !**it).count();
        // Rapier also hits a trunk that a ray misses by a millimetre.
        assert!(
            wrong <= own.len() / 1000,
            "{wrong} of {} {what} differ",
            own.len()
        );
        assert!(own.iter().flatten().count() > own.len() / 4);
        let (for_them, for_us) = (stops.clone(), stops.clone());
        let sides = Sides::new(
            move || time(|| by_rapier(&for_them, count, |physics, ray| physics.cast(ray, radius))),
            move || time(|| by_us(&for_us, count, radius)),
        );
        sides.on(format!("{cells} cells, {} {what}", own.len()))
    };
    counts.iter().map(sides).collect()
}
