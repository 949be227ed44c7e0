//! Volumes, and temporary obstacles made of them.

use std::collections::BTreeMap;

use openacre_navmesh::build::{self as rust, ObstacleId, Shape};

use crate::navmesh::NavMesh;
use crate::navmesh_build::{BuildSettings, Geometry, builder_of};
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

/// A navmesh's temporary obstacles. Adding and removing only note which tiles are out of date.
pub struct Obstacles {
    inner: rust::Obstacles<'static>,
    /// By the numbers that C knows them by.
    ids: BTreeMap<u64, ObstacleId>,
    added: u64,
}

/// Takes the geometry and settings that the navmesh was built with. The geometry may then be freed.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_obstacles_new(
    geometry: Option<&Geometry>,
    settings: In<BuildSettings>,
    out: New<Obstacles>,
) -> Status {
    out.make(|| {
        let geometry = given(geometry, "geometry")?;
        let inner = rust::Obstacles::new(builder_of(settings, geometry)?, geometry.0.clone())?;
        Ok(Obstacles {
            inner,
            ids: BTreeMap::new(),
            added: 0,
        })
    })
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
        let Obstacles { inner, ids, added } = given(obstacles, "obstacles")?;
        ids.insert(*added + 1, inner.add(&shape_of(volume)?)?);
        *added += 1;
        obstacle.set(*added);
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

/// Rebuilds up to `most_tiles` tiles of the navmesh. `stale_tiles` are still out of date.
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
