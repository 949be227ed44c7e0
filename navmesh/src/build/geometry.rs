//! The input of a build: triangles, terrain, volumes and links. All of it is checked on the way in.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use glam::{DAffine3, DMat4, DVec3};
use openacre_mesh_core::{Bounds, Heightfield, IndexedMesh, Material, Matrix, Scene, matrix};

use super::error::BuildError;
use super::shells::{Shells, nearest_axis};
use super::voxels::KeptVoxels;
use super::{UNWALKABLE, WALK, closed};
use crate::shape::{OUT_OF_WORLD, Shape, is_in_world};
use crate::tile::AREA_TYPES;

fn check_area(area: u8, place: impl FnOnce() -> String) -> Result<(), BuildError> {
    if usize::from(area) < AREA_TYPES || area == UNWALKABLE {
        Ok(())
    } else {
        Err(BuildError::input(
            place(),
            format!("area type {area} is above 63"),
        ))
    }
}

/// Triangles that have been checked and searched for closed solids, ready to be placed any number
/// of times. Front faces wind counter-clockwise, and only those that face up are walked on.
#[derive(Clone, Debug)]
pub struct Model<'a> {
    pub(super) positions: Cow<'a, [[f64; 3]]>,
    pub(super) triangles: Cow<'a, [[u32; 3]]>,
    /// For each triangle; empty where all are 0, or false.
    pub(super) areas: Vec<u8>,
    pub(super) closed: Vec<bool>,
    /// For each of the six directions that may be up in its own space.
    shells: [OnceLock<Shells>; 6],
    bounds: Option<Bounds>,
    pub(super) voxels: Option<KeptVoxels>,
}

impl<'a> Model<'a> {
    /// Takes slices, which are not copied, or vectors. Every triangle has area type 0.
    ///
    /// # Errors
    /// If an index is out of range, or a coordinate is not a number within 10¹⁰ m.
    pub fn new(
        positions: impl Into<Cow<'a, [[f64; 3]]>>,
        triangles: impl Into<Cow<'a, [[u32; 3]]>>,
    ) -> Result<Self, BuildError> {
        let (positions, triangles) = (positions.into(), triangles.into());
        if positions.len().max(triangles.len()) > i32::MAX as usize {
            let what = "a model has over 2,147,483,647 vertices or triangles".into();
            return Err(BuildError::TooLarge {
                what,
                remedy: "split it",
            });
        }
        if let Some(at) = positions.iter().position(|position| !is_in_world(position)) {
            return Err(BuildError::input(format!("vertex {at}"), OUT_OF_WORLD));
        }
        let indices = triangles.as_flattened();
        if let Some(at) = indices
            .iter()
            .position(|&vertex| vertex as usize >= positions.len())
        {
            let cause = format!(
                "it uses vertex {}, but there are only {}",
                indices[at],
                positions.len()
            );
            return Err(BuildError::input(format!("triangle {}", at / 3), cause));
        }
        let widen =
            |[low, high]: [DVec3; 2], &at: &[f64; 3]| [low.min(at.into()), high.max(at.into())];
        let [min, max] = positions
            .iter()
            .fold([DVec3::MAX, DVec3::MIN], widen)
            .map(Into::into);
        let (mut pieces, up) = (
            closed::join_pieces(&positions, &triangles),
            nearest_axis(DVec3::Y),
        );
        let mut shells: [OnceLock<Shells>; 6] = Default::default();
        shells[up] = Shells::find(&positions, &triangles, &mut pieces, up).into();
        Ok(Self {
            closed: closed::find(&positions, &triangles, &mut pieces),
            shells,
            bounds: (!triangles.is_empty()).then_some(Bounds { min, max }),
            areas: Vec::new(),
            voxels: None,
            positions,
            triangles,
        })
    }

    pub(super) fn center(&self) -> DVec3 {
        self.bounds
            .map_or(DVec3::ZERO, |bounds| bounds.center().into())
    }

    /// Its buildings that have no underside, given which way is up in its own space.
    pub(super) fn shells(&self, up: DVec3) -> &Shells {
        let up = nearest_axis(up);
        self.shells[up].get_or_init(|| {
            let mut pieces = closed::join_pieces(&self.positions, &self.triangles);
            Shells::find(&self.positions, &self.triangles, &mut pieces, up)
        })
    }

    /// Gives each triangle an area type: from 0 to 63, or [`UNWALKABLE`].
    ///
    /// # Errors
    /// If an area type is out of range.
    pub fn with_areas(
        mut self,
        area_of_triangle: impl Fn(usize) -> u8,
    ) -> Result<Self, BuildError> {
        self.areas = (0..self.triangles.len()).map(area_of_triangle).collect();
        for (at, &area) in self.areas.iter().enumerate() {
            check_area(area, || format!("triangle {at}"))?;
        }
        self.voxels = self.voxels.map(|_| KeptVoxels::default());
        Ok(self)
    }

    /// Has it keep its voxels for the last few tiles that it was built in. That suits a small, dense model
    /// that is placed once, in tiles that are built again and again.
    pub fn keeping_voxels(mut self) -> Self {
        self.voxels = Some(KeptVoxels::default());
        self
    }
}

#[derive(Clone, Debug)]
pub(super) struct Part<'a> {
    pub(super) model: Arc<Model<'a>>,
    pub(super) transform: DAffine3,
    pub(super) bounds: Bounds,
}

/// A heightfield as ground. A square with a hole at any corner is left out, and the others are
/// cut along the same diagonal as baked terrain.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Terrain<'a> {
    /// Columns run along +X and rows along +Z.
    pub heights: &'a Heightfield,
    /// Where the first sample would be if it were 0.
    pub origin: [f64; 3],
    /// Metres between columns, and between rows.
    pub spacing: [f64; 2],
    /// Metres for each stored unit. Default: the heightfield's own, or 1.
    pub height_scale: f64,
    /// The area type of the square at a column and row, such as that of its strongest paint layer:
    /// from 0 to 63, or [`UNWALKABLE`]. Default: 0 everywhere.
    pub areas: Option<&'a (dyn Fn(usize, usize) -> u8 + Sync)>,
    /// Whether the square at a column and row is left out as well. Default: none is.
    pub holes: Option<&'a (dyn Fn(usize, usize) -> bool + Sync)>,
}

impl<'a> Terrain<'a> {
    /// Places a heightfield. Its own height offset is added to `origin`.
    pub fn new(heights: &'a Heightfield, origin: [f64; 3], spacing: [f64; 2]) -> Self {
        Self {
            heights,
            origin: [origin[0], origin[1] + heights.height_offset, origin[2]],
            spacing,
            height_scale: heights.height_scale.unwrap_or(1.0),
            areas: None,
            holes: None,
        }
    }

    #[inline]
    pub(super) fn point(&self, column: usize, row: usize, stored: f32) -> DVec3 {
        let scale = DVec3::new(self.spacing[0], self.height_scale, self.spacing[1]);
        DVec3::from(self.origin) + scale * DVec3::new(column as f64, stored.into(), row as f64)
    }
}

impl fmt::Debug for Terrain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Terrain of {} by {} at {:?}",
            self.heights.columns(),
            self.heights.rows(),
            self.origin
        )
    }
}

#[derive(Clone, Debug)]
pub(super) struct PlacedTerrain<'a> {
    pub(super) terrain: Terrain<'a>,
    bounds: OnceLock<Bounds>,
}

impl PlacedTerrain<'_> {
    /// It reads every sample, which one tile with +Y up never needs.
    pub(super) fn bounds(&self) -> Bounds {
        *self.bounds.get_or_init(|| {
            let (terrain, heights) = (self.terrain, self.terrain.heights);
            let [low, high] = heights.range();
            let ends = [
                terrain.point(0, 0, low),
                terrain.point(heights.columns() - 1, heights.rows() - 1, high),
            ];
            Bounds::at(ends[0].into()).union(Bounds::at(ends[1].into()))
        })
    }
}

/// A way between two points that is not walked, such as a ladder.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Link {
    /// Where it begins. The tile there stores it.
    pub start: [f64; 3],
    /// Where it ends, in any tile.
    pub end: [f64; 3],
    /// Each end joins the nearest polygon within this many metres across. Default 1.
    pub radius: f64,
    /// Whether it can be taken back as well. Default true.
    pub two_way: bool,
    /// The area type, from 0 to 63. Default 0.
    pub area: u8,
    /// Bits for filters. Default [`WALK`].
    pub flags: u16,
    /// Comes back in paths. Default 0.
    pub user_id: u32,
}

impl Link {
    /// A link that can be taken both ways.
    pub fn new(start: [f64; 3], end: [f64; 3]) -> Self {
        Self {
            start,
            end,
            radius: 1.0,
            two_way: true,
            area: 0,
            flags: WALK,
            user_id: 0,
        }
    }
}

/// Everything that a navmesh, or one tile, is built from. It borrows its meshes and heightfields.
#[derive(Clone, Debug, Default)]
pub struct Geometry<'a> {
    pub(super) parts: Vec<Part<'a>>,
    pub(super) terrains: Vec<PlacedTerrain<'a>>,
    pub(super) volumes: Vec<(Shape, u8)>,
    pub(super) links: Vec<Link>,
}

impl<'a> Geometry<'a> {
    /// Nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds triangles of area type 0.
    ///
    /// # Errors
    /// If an index is out of range, or a coordinate is not a number within 10¹⁰ m.
    pub fn add_triangles(
        &mut self,
        positions: &'a [[f64; 3]],
        triangles: &'a [[u32; 3]],
    ) -> Result<(), BuildError> {
        self.add_model(Model::new(positions, triangles)?, &matrix::IDENTITY)
    }

    /// Places a model. Pass an `Arc` to place it many times. A mirrored one keeps its front faces.
    ///
    /// # Errors
    /// If the transform takes it past 10¹⁰ m, or is not finite.
    pub fn add_model(
        &mut self,
        model: impl Into<Arc<Model<'a>>>,
        transform: &Matrix,
    ) -> Result<(), BuildError> {
        let model = model.into();
        let Some(bounds) = model.bounds.map(|bounds| bounds.transformed(transform)) else {
            return Ok(());
        };
        if !is_in_world(transform.as_flattened())
            || !is_in_world([bounds.min, bounds.max].as_flattened())
        {
            return Err(BuildError::input(
                format!("the transform of model {}", self.parts.len()),
                OUT_OF_WORLD,
            ));
        }
        let transform = DAffine3::from_mat4(DMat4::from_cols_array_2d(transform));
        self.parts.push(Part {
            model,
            transform,
            bounds,
        });
        Ok(())
    }

    /// Adds every placed mesh of a scene, with an area type for each material.
    ///
    /// # Errors
    /// As [`Self::add_triangles`] and [`Self::add_model`], naming the node.
    pub fn add_scene(
        &mut self,
        scene: &'a Scene,
        area_of: impl Fn(Option<&Material>) -> u8,
    ) -> Result<(), BuildError> {
        let areas: Vec<u8> = scene
            .materials
            .iter()
            .map(|material| area_of(Some(material)))
            .collect();
        let bare = area_of(None);
        let prepare = |mesh: &'a IndexedMesh| {
            let area = |triangle| {
                mesh.material(triangle)
                    .and_then(|at| areas.get(at as usize))
                    .map_or(bare, |&area| area)
            };
            Model::new(&mesh.positions[..], &mesh.triangles[..])?
                .with_areas(area)
                .map(Arc::new)
        };
        let (mut models, mut added) = (vec![None; scene.meshes.len()], Self::new());
        for (number, node) in scene.nodes.iter().enumerate() {
            let Some(mesh) = node.mesh.filter(|&mesh| mesh < models.len()) else {
                continue;
            };
            let name = |error| {
                BuildError::input(
                    format!("node {number} \"{}\"", node.name),
                    format!("{error}"),
                )
            };
            let model = match &models[mesh] {
                Some(model) => model,
                None => &*models[mesh].insert(prepare(&scene.meshes[mesh]).map_err(name)?),
            };
            added
                .add_model(Arc::clone(model), &node.world)
                .map_err(name)?;
        }
        self.parts.append(&mut added.parts);
        Ok(())
    }

    /// Adds a heightfield, in constant time. A tile reads only the samples near it.
    ///
    /// # Errors
    /// If its spacing is not above 0, or it reaches past 10¹⁰ m.
    pub fn add_terrain(&mut self, terrain: Terrain<'a>) -> Result<(), BuildError> {
        let place = || format!("terrain {}", self.terrains.len());
        if !terrain.spacing.iter().all(|&spacing| spacing > 0.0) {
            return Err(BuildError::input(place(), "its spacing is not above 0"));
        }
        let far = terrain.point(terrain.heights.columns(), terrain.heights.rows(), 1.0);
        if !is_in_world([terrain.origin, far.into()].as_flattened()) {
            return Err(BuildError::input(place(), OUT_OF_WORLD));
        }
        self.terrains.push(PlacedTerrain {
            terrain,
            bounds: OnceLock::new(),
        });
        Ok(())
    }

    /// Gives the floors in a shape an area type; a later volume wins. With [`UNWALKABLE`] the shape
    /// is an obstacle, and the agent keeps its radius from it.
    ///
    /// # Errors
    /// If a size or the area type is out of range, or it lies past 10¹⁰ m.
    pub fn add_volume(&mut self, shape: Shape, area: u8) -> Result<(), BuildError> {
        let place = || format!("volume {}", self.volumes.len());
        shape
            .check()
            .map_err(|cause| BuildError::input(place(), cause))?;
        check_area(area, place)?;
        self.volumes.push((shape, area));
        Ok(())
    }

    /// Adds a link that is placed by hand.
    ///
    /// # Errors
    /// If a size or the area type is out of range, or it lies past 10¹⁰ m.
    pub fn add_link(&mut self, link: Link) -> Result<(), BuildError> {
        let cause = if !is_in_world([link.start, link.end].as_flattened()) {
            OUT_OF_WORLD
        } else if !(0.0..=1e4).contains(&link.radius) {
            "its radius is not from 0 to 10000"
        } else if usize::from(link.area) >= AREA_TYPES {
            "its area type is above 63"
        } else {
            self.links.push(link);
            return Ok(());
        };
        Err(BuildError::input(
            format!("link {}", self.links.len()),
            cause,
        ))
    }

    /// The box round the models and terrains, or `None` if there are none.
    pub fn bounds(&self) -> Option<Bounds> {
        self.boxes().reduce(Bounds::union)
    }

    pub(super) fn boxes(&self) -> impl Iterator<Item = Bounds> {
        let terrains = self.terrains.iter().map(PlacedTerrain::bounds);
        self.parts.iter().map(|part| part.bounds).chain(terrains)
    }

    /// The surface's mean distance from a point, weighted by area.
    pub(super) fn mean_distance(&self, from: DVec3) -> f64 {
        let (mut sum, mut area) = (0.0, 0.0);
        let mut add = |point: DVec3, weight: f64| {
            (sum, area) = (sum + weight * point.distance(from), area + weight)
        };
        for Part {
            model, transform, ..
        } in &self.parts
        {
            for corners in model.triangles.iter() {
                let [a, b, c] = corners.map(|vertex| {
                    transform.transform_point3(model.positions[vertex as usize].into())
                });
                add((a + b + c) / 3.0, (b - a).cross(c - a).length() / 2.0);
            }
        }
        for bounds in self.terrains.iter().map(PlacedTerrain::bounds) {
            add(bounds.center().into(), bounds.size()[0] * bounds.size()[2]);
        }
        sum / area
    }
}
