//! Volumes, and temporary obstacles and doors made of them.

use std::collections::BTreeMap;

use openacre_navmesh::{self as rust, ObstacleId, Shape};

use crate::navmesh::NavMesh;
use crate::pointers::{In, New, Put, array};
use crate::status::{Fallible, Status, call, choice, free, given};
use crate::values::Vec3;

#[repr(u32)]
pub enum VolumeKind {
    /// Upright: `position` is its middle; `half_extents`; `yaw` in degrees.
    Box = 0,
    /// Upright: `position` is the middle of its foot; `radius`; `height`.
    Cylinder = 1,
    /// The outline of `points` from above, from the lowest to `height` over the highest.
    Convex = 2,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Volume {
    pub struct_size: usize,
    /// An OpenacreVolumeKind.
    pub kind: u32,
    pub position: Vec3,
    pub half_extents: Vec3,
    pub yaw: f64,
    pub radius: f64,
    pub height: f64,
    pub points: *const Vec3,
    pub point_count: usize,
}

pub(crate) fn shape_of(volume: In<Volume>) -> Fallible<Shape> {
    let Volume {
        kind,
        position,
        half_extents,
        yaw,
        radius,
        height,
        points,
        point_count,
        ..
    } = volume.get("volume")?;
    Ok(
        match choice(
            [VolumeKind::Box, VolumeKind::Cylinder, VolumeKind::Convex],
            kind,
            "kind",
        )? {
            VolumeKind::Box => Shape::Box {
                center: position.into(),
                half_extents: half_extents.into(),
                yaw,
            },
            VolumeKind::Cylinder => Shape::Cylinder {
                base: position.into(),
                radius,
                height,
            },
            VolumeKind::Convex => {
                // SAFETY: the header's rule for arrays.
                let points = unsafe { array(points.cast(), point_count, "points") }?.to_vec();
                Shape::Convex { points, height }
            }
        },
    )
}

/// One navmesh's temporary obstacles and doors. They are cut out of its polygons, whether it was built,
/// read or streamed. Adding and removing only take note.
#[derive(Default)]
pub struct Obstacles {
    inner: rust::Obstacles,
    /// By the numbers that C knows them by.
    ids: BTreeMap<u64, ObstacleId>,
    added: u64,
}

impl Obstacles {
    fn number(&mut self, id: ObstacleId) -> u64 {
        self.added += 1;
        self.ids.insert(self.added, id);
        self.added
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_obstacles_new_empty(out: New<Obstacles>) -> Status {
    out.make(|| Ok(Obstacles::default()))
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_obstacles_free(obstacles: Option<Box<Obstacles>>) {
    free(obstacles);
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_obstacles_add(
    obstacles: Option<&mut Obstacles>,
    volume: In<Volume>,
    obstacle: Put<u64>,
) -> Status {
    call(|| {
        let obstacles = given(obstacles, "obstacles")?;
        let id = obstacles.inner.add(&shape_of(volume)?)?;
        obstacle.set(obstacles.number(id));
        Ok(())
    })
}

/// The floor within the agent's radius of the volume stays, with this area type and these flags, so that
/// each query's options decide who may pass. It is removed as an obstacle is.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_obstacles_add_door(
    obstacles: Option<&mut Obstacles>,
    volume: In<Volume>,
    area: u8,
    flags: u16,
    obstacle: Put<u64>,
) -> Status {
    call(|| {
        let obstacles = given(obstacles, "obstacles")?;
        let id = obstacles.inner.add_door(&shape_of(volume)?, area, flags)?;
        obstacle.set(obstacles.number(id));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_obstacles_remove(
    obstacles: Option<&mut Obstacles>,
    obstacle: u64,
) -> Status {
    call(|| {
        let Obstacles { inner, ids, .. } = given(obstacles, "obstacles")?;
        let absent = || Status::NotFound.because(format!("there is no obstacle {obstacle}"));
        inner.remove(ids.remove(&obstacle).ok_or_else(absent)?);
        Ok(())
    })
}

/// Brings up to `most_tiles` tiles of the navmesh up to date, those attached since the last call among them.
/// `stale_tiles` are still out of date.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_obstacles_update(
    obstacles: Option<&mut Obstacles>,
    navmesh: Option<&mut NavMesh>,
    most_tiles: usize,
    stale_tiles: Put<usize>,
) -> Status {
    call(|| {
        let mesh = given(navmesh, "navmesh")?.0.mesh_mut();
        stale_tiles.set(
            given(obstacles, "obstacles")?
                .inner
                .update(mesh, most_tiles)?,
        );
        Ok(())
    })
}
