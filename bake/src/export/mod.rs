//! Turns baked cells back into one scene, in world coordinates, to look at or to edit elsewhere.
//!
//! It reads only the cells and their assets, so it shows what a game would be given.

mod blend;
mod cells;
mod collision;
mod foliage;
mod images;
mod pool;
mod props;
mod seen;
mod terrain;

use std::path::Path;
use std::sync::PoisonError;

use openacre_baker::assets::indexed_mesh_of;
use openacre_baker::cell::{BakedCell, blocks_at};
use openacre_foliage::Camera;
use openacre_foliage::formats::Points;
use openacre_mesh_core::stored::{ContentHash, MaterialEntry};
use openacre_mesh_core::{Image, IndexedMesh, Material, Scene, formats};
use openacre_worldpart::{AssetRef, Bounds, World};
use rustc_hash::FxHashMap;

use crate::Error;
use blend::Textures;
pub use cells::{CellFiles, ExportedCells, to_cell_files};
use foliage::Plants;
use props::Props;
use terrain::Tile;

/// What to export.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// Whether to export the ground. Default true.
    pub terrain: bool,
    /// Whether to export props. An engine's asset shows as its stand-in, or else as a box. Default true.
    pub props: bool,
    /// Whether to export the plants whose roots are in the region. Default true.
    pub foliage: bool,
    /// With a camera, the export is what a client at rest there draws: its active cells and proxies,
    /// each thing at the LOD for its distance, and the mips that it holds. `level` and `collision` then
    /// play no part. Default: everything, at full detail.
    pub camera: Option<Camera>,
    /// With a camera, whether to export the grass round it. Default true.
    pub grass: bool,
    /// With a camera, what multiplies the ranges in which cells are loaded. Default 1.
    pub range_scale: f64,
    /// Whether to export the collision of the cells that touch the region. Default false.
    pub collision: bool,
    /// The HLOD level whose cells are exported. Default 0, which is full detail.
    pub level: u16,
    /// The x and z of two opposite corners, in metres. Props and terrain squares that touch this
    /// rectangle are exported whole. Default: the whole world.
    pub region: Option<[f64; 4]>,
    /// The most triangles, with each instance counted. Each takes some 200 bytes of memory while a
    /// file is written. Default 20,000,000.
    pub max_triangles: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            terrain: true,
            props: true,
            foliage: true,
            camera: None,
            grass: true,
            range_scale: 1.0,
            collision: false,
            level: 0,
            region: None,
            max_triangles: 20_000_000,
        }
    }
}

/// What [`to_file`] wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exported {
    /// With each instance counted.
    pub triangles: u64,
    /// What the format could not hold, or an image that could not be blended.
    pub warnings: Vec<String>,
}

/// Writes an OBJ, glTF, GLB, PLY or STL file, by its extension, whole or not at all.
///
/// # Errors
/// As [`to_scene`], or if the extension is unknown or the file cannot be written.
pub fn to_file(
    world: &World,
    settings: &Settings,
    path: impl AsRef<Path>,
) -> Result<Exported, Error> {
    // An unknown extension is refused before the work, not after it.
    formats::encode(&Scene::default(), &path)?;
    let scene = to_scene(world, settings)?;
    let triangles = scene
        .instances()
        .map(|(_, mesh)| mesh.triangles.len() as u64)
        .sum();
    // Only instances have parents.
    let written = if scene.nodes.iter().any(|node| node.parent.is_some()) {
        formats::write_instanced(&scene, path)
    } else {
        formats::write(&scene, path)
    };
    let warnings = [written?, scene.warnings].concat();
    Ok(Exported {
        triangles,
        warnings,
    })
}

/// The terrain as one mesh, and a node for each prop and plant. Paint layers are blended into one texture.
///
/// # Errors
/// If a cell cannot be read, or the scene would pass [`Settings::max_triangles`].
pub fn to_scene(world: &World, settings: &Settings) -> Result<Scene, Error> {
    let _span = tracing::info_span!("export").entered();
    let (textures, mut contents) = (Textures::default(), Contents::default());
    let mut draft = Draft::new(world, &textures, settings.max_triangles);
    if let Some(camera) = &settings.camera {
        seen::add(camera, settings, &mut draft)?;
        return Ok(draft.scene);
    }
    each_cell(world, settings, |cell| {
        contents.add(cell, settings, &mut draft)
    })?;
    contents.finish(&mut draft)?;
    Ok(draft.scene)
}

/// What has been gathered from the cells so far.
#[derive(Default)]
struct Contents {
    props: Props,
    tiles: Vec<Tile>,
    bodies: collision::Bodies,
    plants: Plants,
}

impl Contents {
    fn add(
        &mut self,
        cell: BakedCell,
        settings: &Settings,
        draft: &mut Draft<'_>,
    ) -> Result<(), Error> {
        let region = Region::new(settings.region);
        if settings.foliage {
            self.plants.gather(&cell, &region, Some(draft))?;
        }
        if settings.props {
            self.props.add(&cell, &region, draft)?;
        }
        if settings.collision {
            self.bodies.add(&cell, draft)?;
        }
        if settings.terrain {
            self.tiles.extend(Tile::crop(cell, None, &region, draft)?);
        }
        Ok(())
    }

    fn finish(self, draft: &mut Draft<'_>) -> Result<(), Error> {
        self.plants.finish(draft);
        terrain::add(&self.tiles, draft)
    }
}

/// The plants of the settings' level whose roots are in their region, in order of id.
///
/// # Errors
/// If a cell cannot be read.
pub fn to_points(world: &World, settings: &Settings) -> Result<Points, Error> {
    let (region, mut plants) = (Region::new(settings.region), Plants::default());
    each_cell(world, settings, |cell| plants.gather(&cell, &region, None))?;
    plants
        .points
        .instances
        .sort_unstable_by_key(|plant| plant.id);
    Ok(plants.points)
}

fn each_cell(
    world: &World,
    settings: &Settings,
    mut visit: impl FnMut(BakedCell) -> Result<(), Error>,
) -> Result<(), Error> {
    let region = Region::new(settings.region);
    for id in blocks_at(world, settings.level)? {
        for entry in world
            .block(id)?
            .cells()
            .filter(|cell| region.touches(&cell.bounds()))
        {
            visit(BakedCell::read(world, entry.key(), entry.extent())?)?;
        }
    }
    Ok(())
}

/// A rectangle of x and z.
#[derive(Clone, Copy)]
struct Region {
    min: [f64; 2],
    max: [f64; 2],
}

impl Region {
    fn new(corners: Option<[f64; 4]>) -> Self {
        let [x0, z0, x1, z1] = corners.unwrap_or([f64::MIN, f64::MIN, f64::MAX, f64::MAX]);
        Self {
            min: [x0.min(x1), z0.min(z1)],
            max: [x0.max(x1), z0.max(z1)],
        }
    }

    fn holds(&self, point: [f64; 3]) -> bool {
        self.touches(&Bounds::at(point))
    }

    fn touches(&self, bounds: &Bounds) -> bool {
        (0..2).all(|axis| {
            bounds.min[2 * axis] <= self.max[axis] && bounds.max[2 * axis] >= self.min[axis]
        })
    }
}

/// The scene so far, with each material and image in it once.
struct Draft<'a> {
    world: &'a World,
    textures: &'a Textures,
    /// How sharp blended paint is.
    texels_along_a_square: f64,
    scene: Scene,
    images: FxHashMap<ContentHash, u32>,
    /// The materials that share each name.
    materials: FxHashMap<String, Vec<u32>>,
    triangles: u64,
    limit: u64,
}

impl<'a> Draft<'a> {
    fn new(world: &'a World, textures: &'a Textures, limit: u64) -> Self {
        Self {
            world,
            textures,
            texels_along_a_square: 16.0,
            scene: Scene::default(),
            images: FxHashMap::default(),
            materials: FxHashMap::default(),
            triangles: 0,
            limit,
        }
    }

    fn count(&mut self, triangles: usize) -> Result<(), Error> {
        self.triangles += triangles as u64;
        if self.triangles > self.limit {
            Err(Error::ExportTooLarge { limit: self.limit })
        } else {
            Ok(())
        }
    }

    /// Full detail; or for a proxy, the LOD that a client holds where it first shows.
    fn lod(&self, cell: &BakedCell, mesh: ContentHash) -> Result<AssetRef, Error> {
        let key = cell.view().key();
        let grid = self.world.grids().iter().find(|it| it.id() == key.grid);
        let nearest = grid
            .zip(key.level.checked_sub(1))
            .map_or(0.0, |(it, below)| it.range_at(below));
        cell.lod_at(self.world, mesh, nearest)
    }

    /// The mesh that [`Draft::lod`] gives.
    fn mesh(
        &self,
        cell: &BakedCell,
        mesh: ContentHash,
        materials: &[u32],
    ) -> Result<IndexedMesh, Error> {
        let bytes = self.world.read_asset(&self.lod(cell, mesh)?);
        indexed_mesh_of(&bytes.map_err(|it| cell.error(it))?, materials)
            .map_err(|it| cell.error(it))
    }

    /// The scene's index for an entry of `cell`'s material table.
    fn material(&mut self, cell: &BakedCell, entry: &MaterialEntry<'_>) -> Result<u32, Error> {
        let world = self.world;
        let material = Material::from_entry(entry, |hash| {
            self.image(hash, || {
                images::file_of(&cell.image(world, hash, usize::MAX)?).map_err(|it| cell.error(it))
            })
        })?;
        Ok(self.add_material(material))
    }

    fn add_material(&mut self, material: Material) -> u32 {
        let (table, namesakes) = (
            &mut self.scene.materials,
            self.materials.entry(material.name.clone()).or_default(),
        );
        let known = namesakes
            .iter()
            .copied()
            .find(|&index| table[index as usize] == material);
        known.unwrap_or_else(|| {
            namesakes.push(table.len() as u32);
            table.push(material);
            table.len() as u32 - 1
        })
    }

    fn image(
        &mut self,
        hash: ContentHash,
        file_of: impl FnOnce() -> Result<Vec<u8>, Error>,
    ) -> Result<u32, Error> {
        if let Some(&index) = self.images.get(&hash) {
            return Ok(index);
        }
        let index = self.scene.images.len() as u32;
        let known = || (self.textures.files.lock()).unwrap_or_else(PoisonError::into_inner);
        let file = known().get(&hash).cloned();
        let file = match file {
            Some(file) => file,
            None => file_of()?.into(),
        };
        known().insert(hash, file.clone());
        (self.scene.images).push(Image::new(format!("texture{index}"), file));
        self.images.insert(hash, index);
        Ok(index)
    }
}
