//! Building a navmesh from triangles.

use openacre_mesh_core::matrix;
use openacre_navmesh::build::{self as rust, BuildError, Builder, Model};

use crate::navmesh::NavMesh;
use crate::obstacles::{Obstacles, Volume, shape_of};
use crate::pointers::{In, New, Out, array};
use crate::status::{Failure, Fallible, Status, call, choice, failed, free, given, invalid};
use crate::values::Vec3;

impl From<BuildError> for Failure {
    fn from(error: BuildError) -> Self {
        match error {
            BuildError::Setting { .. } | BuildError::Input { .. } => invalid(error),
            _ => failed(error),
        }
    }
}

/// All that a navmesh is built from. It owns copies of what it is given.
pub struct Geometry(rust::Geometry<'static>);

#[unsafe(no_mangle)]
pub extern "C" fn openacre_geometry_new(out: New<Geometry>) -> Status {
    out.make(|| Ok(Geometry(rust::Geometry::new())))
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_geometry_free(geometry: Option<Box<Geometry>>) {
    free(geometry);
}

/// Adds 3 coordinates a vertex and 3 indices a triangle, counter-clockwise from above. `areas`, which may
/// be null, has each triangle's area type: 0 to 63, or 255 for what is never walked on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn openacre_geometry_add_triangles(
    geometry: Option<&mut Geometry>,
    positions: *const f64,
    vertex_count: usize,
    indices: *const u32,
    triangle_count: usize,
    areas: *const u8,
) -> Status {
    call(|| {
        // SAFETY: the header's rule for arrays.
        let (positions, triangles, areas) = unsafe {
            (
                array::<[f64; 3]>(positions.cast(), vertex_count, "positions")?,
                array::<[u32; 3]>(indices.cast(), triangle_count, "indices")?,
                array(
                    areas,
                    if areas.is_null() { 0 } else { triangle_count },
                    "areas",
                )?,
            )
        };
        let mut model = Model::new(positions.to_vec(), triangles.to_vec())?;
        if !areas.is_empty() {
            model = model.with_areas(|triangle| areas[triangle])?;
        }
        Ok(given(geometry, "geometry")?
            .0
            .add_model(model, &matrix::IDENTITY)?)
    })
}

/// Gives the floors in a volume an area type. With 255 it is a lasting obstacle.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_geometry_add_volume(
    geometry: Option<&mut Geometry>,
    volume: In<Volume>,
    area: u8,
) -> Status {
    call(|| {
        Ok(given(geometry, "geometry")?
            .0
            .add_volume(shape_of(volume)?, area)?)
    })
}

/// A way between two points that is not walked, such as a ladder.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Link {
    pub struct_size: usize,
    pub start: Vec3,
    pub end: Vec3,
    /// Each end joins the navmesh within this distance. Default 1.
    pub radius: f64,
    /// Comes back in paths.
    pub user_id: u32,
    /// Default 1.
    pub flags: u16,
    pub area: u8,
    /// Default true.
    pub two_way: bool,
}

impl Default for Link {
    fn default() -> Self {
        let rust::Link {
            start,
            end,
            radius,
            user_id,
            flags,
            area,
            two_way,
            ..
        } = rust::Link::new([0.0; 3], [0.0; 3]);
        Self {
            struct_size: 0,
            start: start.into(),
            end: end.into(),
            radius,
            user_id,
            flags,
            area,
            two_way,
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_link_defaults(out: Out<Link>) -> Status {
    out.fill(|| Ok(Link::default()))
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_geometry_add_link(
    geometry: Option<&mut Geometry>,
    link: In<Link>,
) -> Status {
    call(|| {
        let from = link.get("link")?;
        let mut to = rust::Link::new(from.start.into(), from.end.into());
        (to.radius, to.user_id, to.flags, to.area, to.two_way) = (
            from.radius,
            from.user_id,
            from.flags,
            from.area,
            from.two_way,
        );
        Ok(given(geometry, "geometry")?.0.add_link(to)?)
    })
}

#[repr(u32)]
pub enum Partition {
    Layers = 0,
    Watershed = 1,
    Monotone = 2,
}

/// In metres and degrees. docs/navmesh.md explains each, beside its name in Recast.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct BuildSettings {
    pub struct_size: usize,
    pub cell_size: f64,
    pub cell_height: f64,
    pub agent_height: f64,
    pub agent_radius: f64,
    pub agent_climb: f64,
    pub max_slope: f64,
    pub min_island_area: f64,
    pub region_merge_area: f64,
    pub max_edge_length: f64,
    pub max_edge_error: f64,
    pub detail_spacing: f64,
    pub detail_error: f64,
    pub max_drop: f64,
    pub max_jump: f64,
    pub link_spacing: f64,
    /// 0 for one tile round all the input; negative, the default, for 128 cells.
    pub tile_size: f64,
    pub up: Vec3,
    /// With `is_planet`, up points away from here.
    pub gravity_center: Vec3,
    /// An OpenacrePartition.
    pub partition: u32,
    pub max_polygon_corners: u32,
    pub link_area: u8,
    pub fill_solids: bool,
    pub is_planet: bool,
    pub max_climb: f64,
}

/// Copies the settings that have the same name and type on both sides.
macro_rules! copy_plain_settings {
    ($from:ident => $to:ident) => {
        copy_plain_settings!($from => $to: cell_size cell_height agent_height agent_radius agent_climb max_slope
            min_island_area region_merge_area max_edge_length max_edge_error detail_spacing detail_error
            max_drop max_jump max_climb link_spacing max_polygon_corners link_area fill_solids)
    };
    ($from:ident => $to:ident: $($field:ident)+) => {{ $($to.$field = $from.$field;)+ }};
}

impl Default for BuildSettings {
    fn default() -> Self {
        // SAFETY: it has only numbers and truth values.
        let (from, mut to) = (rust::Settings::default(), unsafe {
            std::mem::zeroed::<Self>()
        });
        copy_plain_settings!(from => to);
        (to.tile_size, to.up) = (-1.0, from.up.into());
        to
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_build_settings_defaults(out: Out<BuildSettings>) -> Status {
    out.fill(|| Ok(BuildSettings::default()))
}

fn builder_of(settings: In<BuildSettings>, geometry: &Geometry) -> Fallible<Builder> {
    let (from, mut to) = (settings.or_default("settings")?, rust::Settings::default());
    copy_plain_settings!(from => to);
    let partitions = [
        rust::Partition::Layers,
        rust::Partition::Watershed,
        rust::Partition::Monotone,
    ];
    (to.partition, to.up) = (
        choice(partitions, from.partition, "partition")?,
        from.up.into(),
    );
    to.tile_size = (from.tile_size >= 0.0 || from.tile_size.is_nan()).then_some(from.tile_size);
    to.gravity_center = from.is_planet.then(|| from.gravity_center.into());
    Ok(Builder::fitted(&to, &geometry.0)?)
}

/// As `openacre_obstacles_new_empty`. The geometry and the settings are not read, and may be null.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_obstacles_new(
    _geometry: Option<&Geometry>,
    _settings: In<BuildSettings>,
    out: New<Obstacles>,
) -> Status {
    crate::obstacles::openacre_obstacles_new_empty(out)
}

/// Builds on every core. `settings` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_navmesh_build(
    geometry: Option<&Geometry>,
    settings: In<BuildSettings>,
    out: New<NavMesh>,
) -> Status {
    out.make(|| {
        let geometry = given(geometry, "geometry")?;
        Ok(builder_of(settings, geometry)?.build(&geometry.0)?.into())
    })
}
