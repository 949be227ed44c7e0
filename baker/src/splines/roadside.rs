//! The props along a road: models that are bent along it, and models that are repeated.

use glam::{DMat3, DQuat, DVec2, DVec3, Vec3Swizzles};
use openacre_mesh_core::{IndexedMesh, Scene, matrix};

use super::line::Station;
use super::roads::LaidRoad;
use crate::error::Fault;
use crate::source::{Input, Prop, Repeat, Sweep};
use crate::terrain::Terrain;

/// Props are spaced afresh from each point that ends a span of this many metres, so that moving one point
/// leaves those far away in place.
const LEAST_STRETCH: f64 = 16.0;
/// A swept model is cut into props of about this many metres.
const PROP_LENGTH: f64 = 32.0;
/// Along the lines of one table.
const MAX_TRIANGLES: f64 = 2e7;
const MAX_PROPS: f64 = 1e6;

/// Some of a road's stations, each with its distance from the first and its level unit normal.
struct Stretch(Vec<(f64, DVec3, DVec3)>);

impl Stretch {
    fn all(road: &LaidRoad<'_>, least: f64) -> Vec<Self> {
        let mut first = 0;
        let stretch = |stations: &[Station]| {
            let (line, mut distance) = (&road.line, 0.0);
            let station = |index: usize| {
                let [before, own, after] = [index.saturating_sub(1), index, index + 1]
                    .map(|it| line[it.min(line.len() - 1)]);
                distance += if index > first {
                    before.at.distance(own.at)
                } else {
                    0.0
                };
                let ahead = (after.at - before.at).normalize_or(DVec2::Y);
                (
                    distance,
                    DVec3::new(own.at.x, own.level, own.at.y),
                    DVec3::new(-ahead.y, 0.0, ahead.x),
                )
            };
            let stretch = Self((first..first + stations.len()).map(station).collect());
            first += stations.len() - 1;
            stretch
        };
        road.stretches(least).into_iter().map(stretch).collect()
    }

    fn length(&self) -> f64 {
        self.0[self.0.len() - 1].0
    }

    /// On the road's level, this far along it and this far to its right.
    fn point(&self, along: f64, right: f64) -> DVec3 {
        let next = self
            .0
            .partition_point(|it| it.0 < along)
            .clamp(1, self.0.len() - 1);
        let (a, b) = (self.0[next - 1], self.0[next]);
        let share = (along - a.0) / (b.0 - a.0).max(1e-9);
        a.1.lerp(b.1, share) + a.2.lerp(b.2, share) * right
    }
}

fn length_of(roads: &[LaidRoad<'_>]) -> f64 {
    let pieces = roads.iter().flat_map(|it| it.line.array_windows());
    pieces.map(|[a, b]| a.at.distance(b.at)).sum()
}

/// `model` is all that `scene` draws.
pub(super) fn swept(
    roads: &[LaidRoad<'_>],
    sweep: &Sweep,
    scene: &Scene,
    mut model: IndexedMesh,
) -> Result<Vec<Prop>, Fault> {
    let bounds = model.bounds().filter(|it| it.size()[2] >= 0.01);
    let bounds = bounds.ok_or_else(|| Fault::new("mesh", "it has no length along z"))?;
    let (start, length) = (bounds.min[2], bounds.size()[2]);
    if length_of(roads) / length * model.triangles.len() as f64 > MAX_TRIANGLES {
        return Err(Fault::new(
            "mesh",
            format!("its copies would have over {MAX_TRIANGLES} triangles"),
        ));
    }
    // They are worked out again for the bent shape.
    (model.normals, model.tangents) = (None, None);
    let mut props = Vec::new();
    for stretch in roads
        .iter()
        .flat_map(|it| Stretch::all(it, LEAST_STRETCH.max(2.0 * length)))
    {
        let count = (stretch.length() / length).round().max(1.0);
        let (step, copies) = (stretch.length() / count, Vec::from_iter(0..count as u32));
        for copies in copies.chunks((PROP_LENGTH / length).max(1.0) as usize) {
            let origin = stretch.point(f64::from(copies[0]) * step, 0.0).round();
            let mut whole = IndexedMesh::default();
            for &copy in copies {
                let mut bent = model.clone();
                for position in &mut bent.positions {
                    let [x, y, z] = *position;
                    // Facing +z, +x is to the left.
                    let on_road = stretch.point(
                        (f64::from(copy) + (z - start) / length) * step,
                        sweep.offset - x,
                    );
                    *position = (on_road + DVec3::Y * y - origin).into();
                }
                whole.append(&bent);
            }
            let mut own = Scene::from(whole);
            (own.materials, own.images) = (scene.materials.clone(), scene.images.clone());
            props.push(Prop {
                collision: sweep.collision,
                ..Prop::new("", Input::memory(own), origin.into())
            });
        }
    }
    Ok(props)
}

/// There are none beyond the terrain's edge.
pub(super) fn repeated(
    roads: &[LaidRoad<'_>],
    repeat: &Repeat,
    terrain: &Terrain<'_>,
) -> Result<Vec<Prop>, Fault> {
    if length_of(roads) / repeat.spacing > MAX_PROPS {
        return Err(Fault::new(
            "spacing",
            format!("{} gives over {MAX_PROPS} props", repeat.spacing),
        ));
    }
    let turn = DQuat::from_array(matrix::quaternion([0.0, repeat.turn, 0.0]));
    let length_axis = (turn.inverse() * DVec3::Z).abs().max_position();
    let mut props = Vec::new();
    for stretch in roads
        .iter()
        .flat_map(|it| Stretch::all(it, LEAST_STRETCH.max(2.0 * repeat.spacing)))
    {
        let count = (stretch.length() / repeat.spacing).round().max(1.0);
        let on_ground = |copy: f64| {
            let at = stretch.point(copy / count * stretch.length(), repeat.offset);
            Some(at.with_y(terrain.height_at(at.x, at.z)?))
        };
        let prop = |copy: f64| {
            let (from, to) = (on_ground(copy)?, on_ground(copy + 1.0)?);
            let (mut at, mut along, mut scale) = (
                on_ground(copy + 0.5)?.with_y(0.0),
                (to - from).with_y(0.0),
                [1.0; 3],
            );
            if repeat.join {
                (at, along) = (from.midpoint(to), to - from);
                at.y -= terrain.height_at(at.x, at.z)?;
                scale[length_axis] = along.length() / repeat.spacing;
            }
            let (ahead, level) = (along.try_normalize()?, along.xz().try_normalize()?);
            let left = DVec3::new(level.y, 0.0, -level.x);
            let facing = DQuat::from_mat3(&DMat3::from_cols(left, ahead.cross(left), ahead));
            Some(Prop {
                mesh: repeat.mesh.clone(),
                asset: repeat.asset.clone(),
                collision: repeat.collision,
                position: at.into(),
                rotation: Some((facing * turn).into()),
                on_ground: true,
                scale,
                ..Prop::default()
            })
        };
        props.extend((0..count as u32).filter_map(|it| prop(it.into())));
    }
    Ok(props)
}
