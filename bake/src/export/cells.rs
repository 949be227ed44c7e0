//! Writes a GLB for each cell, named as the wire names it, for a game that has only a glTF loader.
//!
//! A file's name fixes its contents, so one that exists is never written again.

use std::collections::BTreeSet;
use std::fs;
use std::io::{ErrorKind, Read};
use std::path::Path;

use openacre_baker::cell::BakedCell;
use openacre_files as files;
use openacre_mesh_core::{Node, Scene, formats, matrix};
use openacre_worldpart::{ContentHash, World};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::blend::Textures;
use super::{Contents, Draft, Region, Settings, pool};
use crate::{Error, Place};

/// Records the options that a folder's models were made with, since their names do not.
const OPTIONS_FILE: &str = "openacre-cells.json";
/// Each cell has a texture of its own, so these are fewer than in a single model.
const TEXELS_ALONG_A_SQUARE: f64 = 8.0;

/// How [`to_cell_files`] keeps its folder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CellFiles {
    /// Whether plants are `EXT_mesh_gpu_instancing`, which not every loader reads. Default: a node each.
    pub instanced: bool,
    /// Whether to remove the models of revisions that the world no longer has, and the shared files
    /// that only they used. Default false, as a running game may still want them.
    pub prune: bool,
    /// Whether each model holds copies of the meshes and images that it uses. Default false: those are
    /// stored once, in the folder `shared`. A folder of self-contained models stays so in later exports.
    pub self_contained: bool,
}

/// What [`to_cell_files`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExportedCells {
    /// Models that were written.
    pub written: u64,
    /// Models that were there already.
    pub kept: u64,
    /// Models that were pruned.
    pub removed: u64,
    /// Each distinct warning, such as an image that could not be blended.
    pub warnings: Vec<String>,
}

/// Writes `ID.HASH.glb` into `folder` for each cell and proxy that touches the settings' region.
///
/// A cell is written whole, under one root node that stands at the cell's origin. The settings' `level`
/// and `camera` play no part, and `max_triangles` holds for each cell. Each file appears whole or not at
/// all, and an export that was stopped goes on where it left off.
///
/// # Errors
/// As [`to_file`](super::to_file), or if the folder holds an export with other settings.
pub fn to_cell_files(
    world: &World,
    settings: &Settings,
    files: &CellFiles,
    folder: impl AsRef<Path>,
) -> Result<ExportedCells, Error> {
    let _span = tracing::info_span!("export cells").entered();
    let (folder, region) = (folder.as_ref(), Region::new(settings.region));
    let is_pooled = claim(folder, settings, files)?;
    let whole = Settings {
        region: None,
        camera: None,
        ..settings.clone()
    };
    let (textures, mut done) = (Textures::default(), ExportedCells::default());
    let (mut names, mut warnings) = (FxHashSet::default(), BTreeSet::new());
    for id in world.blocks()? {
        let mut missing = Vec::new();
        for cell in world.block(id)?.cells() {
            let name = format!("{}.{}.glb", world.cell_id(cell.key()), cell.hash());
            if region.touches(&cell.bounds()) {
                match folder.join(&name) {
                    path if path.is_file() => done.kept += 1,
                    path => missing.push((cell.key(), cell.extent(), cell.hash(), path)),
                }
            }
            names.extend(files.prune.then_some(name));
        }
        done.written += missing.len() as u64;
        let written = missing.into_par_iter().map(|(key, extent, hash, path)| {
            let (scene, mut pool) = scene_of(
                world,
                BakedCell::read(world, key, extent)?,
                hash,
                &whole,
                &textures,
            )?;
            let has_plants = scene.nodes.iter().any(|node| node.parent > Some(0));
            pool.instanced = files.instanced && has_plants;
            let lost = if is_pooled {
                pool::write(&scene, &pool, &path)?
            } else if pool.instanced {
                formats::write_instanced(&scene, path)?
            } else {
                formats::write(&scene, path)?
            };
            Ok([lost, scene.warnings].concat())
        });
        warnings.extend(written.collect::<Result<Vec<_>, Error>>()?.concat());
    }
    if files.prune {
        done.removed = prune(folder, &names)?;
    }
    done.warnings = warnings.into_iter().collect();
    Ok(done)
}

/// Refuses a folder whose models were made with other options. Returns whether its models share files.
fn claim(folder: &Path, settings: &Settings, files: &CellFiles) -> Result<bool, Error> {
    let self_contained = json!({
        "version": 1,
        "terrain": settings.terrain,
        "props": settings.props,
        "foliage": settings.foliage,
        "collision": settings.collision,
        "instanced": files.instanced,
    });
    let mut options = self_contained.clone();
    if !files.self_contained {
        options["shared"] = pool::FOLDER.into();
    }
    let path = folder.join(OPTIONS_FILE);
    let found = fs::read(&path).map(|it| serde_json::from_slice::<Value>(&it).unwrap_or_default());
    let fault = match found {
        // The game that reads this folder may be unable to follow a model's links.
        Ok(found) if found == self_contained => return Ok(false),
        Ok(found) if found == options => return Ok(true),
        Ok(_) => {
            "these cells were exported with other options; give the same, or another folder".into()
        }
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            match files::write_whole(&path, format!("{options:#}\n").as_bytes()) {
                Ok(()) => return Ok(!files.self_contained),
                Err(cause) => format!("cannot write it: {cause}"),
            }
        }
        Err(cause) => format!("cannot read it: {cause}"),
    };
    Err(Error::input(Place::file(path), fault))
}

/// Also returns which of its meshes and images other cells may have too.
fn scene_of(
    world: &World,
    cell: BakedCell,
    hash: ContentHash,
    settings: &Settings,
    textures: &Textures,
) -> Result<(Scene, formats::Pool), Error> {
    let (origin, mut root) = (cell.view().origin(), Node::default());
    let entities = cell.entities()?.map(|it| {
        let properties = serde_json::from_str::<Value>(&it.properties).unwrap_or_default();
        json!({
            "id": it.id, "class": it.class, "position": it.position,
            "rotation": it.rotation, "scale": it.scale, "properties": properties,
        })
    });
    let entities: Vec<_> = entities.collect();
    root.extras = Some(
        json!({ "cell": cell.id, "hash": hash, "origin": origin, "entities": entities })
            .to_string(),
    );
    (root.name, root.local) = (
        cell.id.clone(),
        matrix::compose(origin, [0.0, 0.0, 0.0, 1.0], [1.0; 3]),
    );

    let (mut draft, mut contents) = (
        Draft::new(world, textures, settings.max_triangles),
        Contents::default(),
    );
    draft.texels_along_a_square = TEXELS_ALONG_A_SQUARE;
    contents
        .add(cell, settings, &mut draft)
        .map_err(|cause| match cause {
            Error::ExportTooLarge { limit } => {
                Error::cell(&root.name, format!("it has more than {limit} triangles"))
            }
            other => other,
        })?;
    contents.finish(&mut draft)?;
    let mut pool = formats::Pool::default();
    pool.folder = pool::FOLDER.into();
    pool.images.extend(draft.images.values());
    pool.meshes.extend(0..draft.scene.meshes.len());
    for own in hang_under(root, origin, &mut draft.scene) {
        pool.meshes.remove(&own);
    }
    Ok((draft.scene, pool))
}

/// Makes everything relative to `origin`, so that `f32` holds it however far out the cell lies. Returns
/// the meshes whose vertices it moved, which no other cell can have.
fn hang_under(root: Node, origin: [f64; 3], scene: &mut Scene) -> Vec<usize> {
    let mut moved = Vec::new();
    let nodes = std::mem::take(&mut scene.nodes);
    let mut uses = vec![0; scene.meshes.len()];
    nodes
        .iter()
        .filter_map(|node| node.mesh)
        .for_each(|mesh| uses[mesh] += 1);
    scene.add_node(root);
    for mut node in nodes {
        let shift = |point: &mut [f64]| (0..3).for_each(|axis| point[axis] -= origin[axis]);
        match (node.parent, node.mesh) {
            (Some(_), _) => {}
            // The ground has its vertices in world space.
            (None, Some(mesh)) if uses[mesh] == 1 && node.local == matrix::IDENTITY => {
                scene.meshes[mesh]
                    .positions
                    .iter_mut()
                    .for_each(|point| shift(point));
                moved.push(mesh);
            }
            (None, _) => shift(&mut node.local[3]),
        }
        node.parent = Some(node.parent.map_or(0, |parent| parent + 1));
        scene.add_node(node);
    }
    moved
}

/// Other tools put hashes in their files' names too.
fn is_cell_model(path: &Path) -> bool {
    let mut opening = Vec::new();
    if path.is_file() {
        _ = fs::File::open(path).and_then(|file| file.take(4096).read_to_end(&mut opening));
    }
    // The root node is named for the cell, as the file is.
    let id = Path::new(path.file_stem().unwrap_or_default()).with_extension("");
    let id = id.display();
    let holds = |text: &str| memchr::memmem::find(&opening, text.as_bytes()).is_some();
    holds(r#""generator":"Openacre""#) && holds(&format!(r#""name":"{id}""#))
}

/// Removes the models of cells that are not among `names`.
fn prune(folder: &Path, names: &FxHashSet<String>) -> Result<u64, Error> {
    let is_stale = |name: &str| {
        let hash = name
            .strip_suffix(".glb")
            .and_then(|stem| stem.rsplit_once('.'));
        hash.is_some_and(|(_, hash)| hash.parse::<ContentHash>().is_ok()) && !names.contains(name)
    };
    let failed =
        |path: &Path, cause| Error::input(Place::file(path), format!("cannot prune it: {cause}"));
    let mut removed = 0;
    for entry in fs::read_dir(folder).map_err(|cause| failed(folder, cause))? {
        let entry = entry.map_err(|cause| failed(folder, cause))?;
        if entry.file_name().to_str().is_some_and(is_stale) && is_cell_model(&entry.path()) {
            fs::remove_file(entry.path()).map_err(|cause| failed(&entry.path(), cause))?;
            removed += 1;
        }
    }
    pool::prune(folder).map_err(|cause| failed(&folder.join(pool::FOLDER), cause))?;
    Ok(removed)
}
