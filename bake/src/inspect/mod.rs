//! What a baked world holds, and what a bake will make of a heightmap, as plain data that serialises
//! to the JSON of `openacre inspect`.

mod ground;
mod kinds;

use std::collections::BTreeMap;

use openacre_baker::cell::BakedCell;
use openacre_mesh_core::stored::{Prop, PropModel, StoredError, TerrainView};
use openacre_worldpart::{
    self as worldpart, AssetRef, BlockId, BlockKey, Bounds, CellKey, ContentHash, Extent, World,
};
use serde::Serialize;

use crate::Error;
pub use ground::{Ground, ground_at};
pub use kinds::{Holder, KindBytes, bytes_by_kind};
pub use openacre_baker::terrain::{Heightmap, heightmap};

/// A world's totals.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Each grid, in the world's order.
    pub grids: Vec<GridSummary>,
    /// Every asset that a cell lists, in order of hash.
    pub assets: Vec<Asset>,
}

/// One grid's totals.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GridSummary {
    /// Its settings.
    #[serde(flatten)]
    pub grid: worldpart::Grid,
    /// How many cells it has.
    pub cells: u64,
    /// Their bytes, assets aside.
    pub bytes: u64,
    /// The id and bytes of the largest.
    pub largest: Option<(String, u64)>,
}

/// A shared mesh or image, or an engine asset's declared cost.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Asset {
    /// Its name.
    pub hash: ContentHash,
    /// `MESH`, `IMAG`, `SHAP` or `ENGN`.
    pub kind: String,
    /// What it counts for in a budget.
    pub bytes: u64,
}

/// One cell in brief.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cell {
    /// Stays the same across bakes.
    pub id: String,
    /// The name of its grid.
    pub grid: String,
    /// Its HLOD level; 0 is full detail.
    pub level: u16,
    /// The name of its data layer, if it has one.
    pub layer: Option<String>,
    /// The box round its content.
    pub bounds: Bounds,
    /// What it counts for in a budget, assets aside.
    pub bytes: u64,
    /// What it takes on disk, which is less if it is compressed.
    pub stored_bytes: u64,
    /// Changes exactly when its bytes do.
    pub hash: ContentHash,
    /// Among cells in range, higher loads first.
    pub priority: i32,
    /// The names of its props; empty for a proxy.
    pub props: Vec<String>,
    /// How many plants it has of each type.
    pub plants: BTreeMap<String, usize>,
    /// The ids of its entities.
    pub entities: Vec<String>,
    /// The assets that it needs.
    pub assets: Vec<Asset>,
    /// The ids of the cells that it stands in for; empty at full detail.
    pub replaces: Vec<String>,
}

/// One cell in full.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CellDetail {
    /// What [`cells`] gives.
    #[serde(flatten)]
    pub cell: Cell,
    /// What its stored coordinates count from.
    pub origin: [f64; 3],
    /// The bytes of each section, by tag.
    pub sections: BTreeMap<String, u64>,
    /// Its ground, if it has any.
    pub terrain: Option<Terrain>,
    /// Its props.
    pub instances: Vec<Instance>,
    /// The types of grass that grow in it.
    pub grass: Vec<String>,
    /// How many trunks it has to collide with.
    pub trunks: usize,
    /// The names in its material table; an engine's material is followed by its name in brackets.
    pub materials: Vec<String>,
}

/// A cell's ground.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Terrain {
    /// Samples along x and along z.
    pub samples: [usize; 2],
    /// How many squares are holes, or lie under free triangles.
    pub holes: usize,
    /// How many triangles are not squares of the lattice.
    pub free_triangles: usize,
    /// The paint layers that show.
    pub layers: Vec<String>,
}

/// A prop in a cell.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Instance {
    /// Its name.
    pub name: String,
    /// The hash of its mesh asset, or the name of its engine asset.
    pub model: String,
    /// In world space.
    pub bounds: Bounds,
    /// Its entries in the cell's material table.
    pub materials: Vec<u32>,
}

/// An entity, and where to find it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Entity {
    /// Unique in the world.
    pub id: String,
    /// What kind of thing it is.
    pub class: String,
    /// The id of the cell that holds it.
    pub cell: String,
    /// In world space.
    pub position: [f64; 3],
    /// A quaternion.
    pub rotation: [f64; 4],
    /// Along its own axes.
    pub scale: [f64; 3],
    /// A JSON object.
    pub properties: serde_json::Value,
}

/// Totals up the index, without reading any cell.
///
/// # Errors
/// If the index cannot be read.
pub fn summary(world: &World) -> Result<Summary, Error> {
    let empty = |grid: &worldpart::Grid| GridSummary {
        grid: grid.clone(),
        cells: 0,
        bytes: 0,
        largest: None,
    };
    let mut grids: Vec<_> = world
        .grids()
        .iter()
        .map(|grid| (grid.id(), empty(grid)))
        .collect();
    let mut assets = BTreeMap::new();
    for id in world.blocks()? {
        for cell in world.block(id)?.cells() {
            assets.extend(cell.assets().map(|asset| (asset.hash(), *asset)));
            let Some((_, grid)) = grids.iter_mut().find(|(id, _)| *id == cell.key().grid) else {
                continue;
            };
            grid.cells += 1;
            grid.bytes += cell.bytes();
            if grid
                .largest
                .as_ref()
                .is_none_or(|(_, bytes)| cell.bytes() > *bytes)
            {
                grid.largest = Some((world.cell_id(cell.key()), cell.bytes()));
            }
        }
    }
    Ok(Summary {
        grids: grids.into_iter().map(|(_, grid)| grid).collect(),
        assets: assets.values().map(Asset::of).collect(),
    })
}

/// Every cell, read as it is asked for. A damaged cell is an error in its place.
///
/// # Errors
/// If the index cannot be read.
pub fn cells(world: &World) -> Result<impl Iterator<Item = Result<Cell, Error>>, Error> {
    let read = move |id: BlockId| -> Result<Vec<_>, Error> {
        let block = world.block(id)?;
        let children = block
            .cells()
            .next()
            .map(|it| children_of(world, it.key().block()));
        let children = children.transpose()?.unwrap_or_default();
        let cells = block.cells().map(|it| {
            let cell = BakedCell::read(world, it.key(), it.extent())?;
            Cell::of(world, &cell, it.extent(), &children)
        });
        Ok(cells.collect())
    };
    let of_block = move |id| read(id).unwrap_or_else(|error| vec![Err(error)]);
    Ok(world.blocks()?.into_iter().flat_map(of_block))
}

/// The ids of the cells that each proxy replaces.
type Children = BTreeMap<CellKey, Vec<String>>;

fn children_of(world: &World, proxies: BlockKey) -> Result<Children, Error> {
    let mut children = Children::new();
    for cell in world
        .blocks_under(proxies)?
        .iter()
        .flat_map(|it| it.cells())
    {
        (children.entry(cell.key().parent()).or_default()).push(world.cell_id(cell.key()));
    }
    Ok(children)
}

/// The cell with this id, if there is one.
///
/// # Errors
/// If the index or the cell cannot be read.
pub fn cell(world: &World, id: &str) -> Result<Option<CellDetail>, Error> {
    let Some(key) = world.cell_key(id) else {
        return Ok(None);
    };
    world
        .find_cell(key)?
        .map(|extent| CellDetail::read(world, key, extent))
        .transpose()
}

/// The entity with this id, if there is one.
///
/// # Errors
/// If the index or the cell cannot be read.
pub fn entity(world: &World, id: &str) -> Result<Option<Entity>, Error> {
    let Some((entity, key)) = world.find_entity(id)? else {
        return Ok(None);
    };
    let cell = world.cell_id(key);
    Ok(Some(Entity {
        properties: serde_json::from_str(&entity.properties)
            .unwrap_or_else(|_| entity.properties.as_ref().into()),
        id: entity.id.into_owned(),
        class: entity.class.into_owned(),
        cell,
        position: entity.position,
        rotation: entity.rotation,
        scale: entity.scale,
    }))
}

impl Asset {
    fn of(asset: &AssetRef) -> Self {
        Self {
            hash: asset.hash(),
            kind: asset.kind().escape_ascii().to_string(),
            bytes: asset.bytes(),
        }
    }
}

impl Cell {
    fn of(
        world: &World,
        cell: &BakedCell,
        extent: Extent,
        children: &Children,
    ) -> Result<Self, Error> {
        let view = cell.view();
        let (key, mut layers) = (view.key(), world.layers().iter());
        let names = cell
            .drawing()?
            .props
            .iter()
            .filter(|_| key.level == 0)
            .map(|prop| prop.map(|prop| prop.name.to_owned()));
        Ok(Self {
            id: cell.id.clone(),
            grid: world
                .grid(view.key().grid)
                .map(|grid| grid.name.clone())
                .unwrap_or_default(),
            bounds: view.bounds(),
            level: key.level,
            layer: layers
                .find(|it| it.id() == key.layer)
                .map(|it| it.name.clone()),
            bytes: cell.length(),
            stored_bytes: extent.length().into(),
            hash: extent.hash(),
            priority: view.priority(),
            props: names
                .collect::<Result<_, _>>()
                .map_err(|cause| cell.error(cause))?,
            plants: (cell.foliage()?.batches())
                .map(|batch| batch.map(|it| (it.appearance().name().to_owned(), it.len())))
                .collect::<Result<_, _>>()
                .map_err(|cause| cell.error(cause))?,
            entities: cell
                .entities()?
                .map(|entity| entity.id.into_owned())
                .collect(),
            assets: view.assets().iter().map(Asset::of).collect(),
            replaces: children.get(&key).cloned().unwrap_or_default(),
        })
    }
}

impl CellDetail {
    fn read(world: &World, key: CellKey, extent: Extent) -> Result<Self, Error> {
        let cell = BakedCell::read(world, key, extent)?;
        let (view, drawing) = (cell.view(), cell.drawing()?);
        let instances = drawing
            .props
            .iter()
            .map(|prop| prop.map(|prop| Instance::of(&prop, view.origin())));
        let materials = drawing.materials.iter().map(|material| {
            material.map(|material| match material.engine {
                Some(engine) => format!("{} [{engine}]", material.name),
                None => material.name.to_owned(),
            })
        });
        let malformed = |cause: StoredError| cell.error(cause);
        Ok(Self {
            cell: Cell::of(world, &cell, extent, &children_of(world, key.block())?)?,
            origin: view.origin(),
            sections: view
                .sections()
                .map(|section| {
                    (
                        section.tag.escape_ascii().to_string(),
                        section.bytes.len() as u64,
                    )
                })
                .collect(),
            terrain: drawing
                .terrain
                .map(Terrain::of)
                .transpose()
                .map_err(malformed)?,
            instances: instances.collect::<Result<_, _>>().map_err(malformed)?,
            grass: (cell.grass()?.layers())
                .map(|layer| layer.map(|it| it.appearance().name().to_owned()))
                .collect::<Result<_, _>>()
                .map_err(malformed)?,
            trunks: cell.trunks()?.trunks().len(),
            materials: materials.collect::<Result<_, _>>().map_err(malformed)?,
        })
    }
}

impl Terrain {
    fn of(patch: TerrainView<'_>) -> Result<Self, StoredError> {
        Ok(Self {
            samples: [patch.columns(), patch.rows()],
            holes: (patch.columns() - 1) * (patch.rows() - 1)
                - (patch
                    .triangles()
                    .count()
                    .saturating_sub(patch.free().triangles.len()))
                    / 2,
            free_triangles: patch.free().triangles.len(),
            layers: patch
                .layers()
                .map(|layer| Ok(layer?.name.to_owned()))
                .collect::<Result<_, _>>()?,
        })
    }
}

impl Instance {
    fn of(prop: &Prop<'_>, origin: [f64; 3]) -> Self {
        let [min, max] = prop
            .bounds
            .map(|corner| [0, 1, 2].map(|axis| origin[axis] + f64::from(corner[axis])));
        let model = match prop.model {
            PropModel::Mesh(hash) => hash.to_string(),
            PropModel::Engine { asset, .. } => asset.to_owned(),
        };
        Self {
            name: prop.name.to_owned(),
            model,
            bounds: Bounds { min, max },
            materials: prop.materials.to_vec(),
        }
    }
}
