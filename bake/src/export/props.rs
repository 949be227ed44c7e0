//! Exports props as nodes that share their meshes.

use std::collections::hash_map::Entry;

use openacre_baker::cell::BakedCell;
use openacre_mesh_core::stored::{ContentHash, Prop, PropModel, StoredError};
use openacre_mesh_core::{self as mesh_core, IndexedMesh, Matrix, Node, matrix};
use openacre_worldpart::Bounds;
use rustc_hash::FxHashMap;

use super::{Draft, Region};
use crate::Error;

/// The scene's mesh for each mesh asset and choice of materials. No asset stands for the unit box.
#[derive(Default)]
pub(super) struct Props {
    meshes: FxHashMap<(Option<ContentHash>, Vec<u32>), usize>,
    is_for_engine_assets: bool,
}

impl Props {
    /// Leaves out those that have a mesh of their own.
    pub(super) fn of_engine_assets() -> Self {
        Self {
            is_for_engine_assets: true,
            ..Self::default()
        }
    }

    pub(super) fn add(
        &mut self,
        cell: &BakedCell,
        region: &Region,
        draft: &mut Draft<'_>,
    ) -> Result<(), Error> {
        let (drawing, origin) = (cell.drawing()?, cell.view().origin());
        let malformed = |cause: StoredError| cell.error(cause);
        for prop in drawing.props.iter() {
            let prop = prop.map_err(malformed)?;
            let [min, max] = prop
                .bounds
                .map(|corner| [0, 1, 2].map(|axis| origin[axis] + f64::from(corner[axis])));
            let bounds = Bounds { min, max };
            let has_mesh = matches!(prop.model, PropModel::Mesh(_));
            if !region.touches(&bounds) || has_mesh && self.is_for_engine_assets {
                continue;
            }
            let materials = (prop.materials.iter())
                .map(|&number| {
                    draft.material(cell, &drawing.materials.get(number).map_err(malformed)?)
                })
                .collect::<Result<_, _>>()?;
            let (asset, transform) = shape_of(&prop, origin, bounds);
            let mesh = self.mesh(cell, asset, materials, draft)?;
            draft.count(draft.scene.meshes[mesh].triangles.len())?;
            let mut node = Node::default();
            (node.name, node.mesh, node.local) = (prop.name.to_owned(), Some(mesh), transform);
            draft.scene.add_node(node);
        }
        Ok(())
    }

    fn mesh(
        &mut self,
        cell: &BakedCell,
        asset: Option<ContentHash>,
        materials: Vec<u32>,
        draft: &mut Draft<'_>,
    ) -> Result<usize, Error> {
        let vacant = match self.meshes.entry((asset, materials)) {
            Entry::Occupied(known) => return Ok(*known.get()),
            Entry::Vacant(vacant) => vacant,
        };
        let mesh = match asset {
            Some(hash) => draft.mesh(cell, hash, &vacant.key().1)?,
            None => unit_box(vacant.key().1.first().copied()),
        };
        draft.scene.meshes.push(mesh);
        Ok(*vacant.insert(draft.scene.meshes.len() - 1))
    }
}

/// The mesh asset to show, and its transform to the world.
fn shape_of(
    prop: &Prop<'_>,
    origin: [f64; 3],
    Bounds { min, max }: Bounds,
) -> (Option<ContentHash>, Matrix) {
    let (asset, offset) = match prop.model {
        PropModel::Mesh(hash) => (hash, [0.0; 3]),
        PropModel::Engine {
            stand_in: Some(hash),
            stand_in_offset,
            ..
        } => (hash, stand_in_offset),
        PropModel::Engine { stand_in: None, .. } => {
            let size = [0, 1, 2].map(|axis| max[axis] - min[axis]);
            return (None, matrix::compose(min, [0.0, 0.0, 0.0, 1.0], size));
        }
    };
    let mut transform = prop
        .transform
        .map(|[x, y, z]| [x.into(), y.into(), z.into(), 0.0]);
    let [x, y, z] = prop.transform_point(offset);
    transform[3] = [origin[0] + x, origin[1] + y, origin[2] + z, 1.0];
    (Some(asset), transform)
}

pub(super) fn unit_box(material: Option<u32>) -> IndexedMesh {
    let mut mesh = mesh_core::Bounds {
        min: [0.0; 3],
        max: [1.0; 3],
    }
    .to_mesh();
    mesh.materials = vec![material; 12];
    mesh
}
