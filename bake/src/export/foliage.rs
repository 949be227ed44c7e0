//! Exports plants as points, or as nodes that share their meshes.

use std::collections::BTreeMap;

use openacre_baker::assets::indexed_mesh_of;
use openacre_baker::cell::BakedCell;
use openacre_foliage::formats::Points;
use openacre_foliage::grass::{Lawn, Meadow};
use openacre_foliage::stored::{AppearanceView, Lod, LodModel};
use openacre_foliage::{Camera, Draws, Instance};
use openacre_mesh_core::{Node, matrix};
use openacre_worldpart::Bounds;

use super::props::unit_box;
use super::{Draft, Region};
use crate::Error;

/// The plants so far.
#[derive(Default)]
pub(super) struct Plants {
    pub(super) points: Points,
    /// The scene's mesh for each of those types.
    type_meshes: Vec<Option<usize>>,
    /// By whether it is grass, its name and its LOD.
    meshes: BTreeMap<(bool, String, usize), usize>,
}

impl Region {
    fn holds(&self, point: [f64; 3]) -> bool {
        self.touches(&Bounds {
            min: point,
            max: point,
        })
    }
}

impl Plants {
    /// Adds a cell's plants to `points`, and with a draft also makes their meshes.
    pub(super) fn gather(
        &mut self,
        cell: &BakedCell,
        region: &Region,
        mut draft: Option<&mut Draft<'_>>,
    ) -> Result<(), Error> {
        for batch in cell.foliage()?.batches() {
            let batch = batch.map_err(|cause| cell.error(cause))?;
            let (look, types, before) = (
                batch.appearance(),
                &mut self.points.types,
                self.points.instances.len(),
            );
            let species = types
                .iter()
                .position(|name| name == look.name())
                .unwrap_or_else(|| {
                    types.push(look.name().to_owned());
                    types.len() - 1
                });
            // Stored positions are good to a millimetre, so further digits would only be noise.
            let tidy = |mut plant: Instance| {
                plant.species = species as u32;
                plant.position = plant.position.map(|at| (at * 1e4).round() / 1e4 + 0.0);
                plant
            };
            let plants = batch.instances(cell.view().origin()).into_iter().map(tidy);
            self.points
                .instances
                .extend(plants.filter(|plant| region.holds(plant.position)));
            if let Some(draft) = draft.as_deref_mut() {
                let mesh = self.mesh(cell, (false, &look, 0), draft)?;
                draft.count(
                    draft.scene.meshes[mesh].triangles.len()
                        * (self.points.instances.len() - before),
                )?;
                self.type_meshes.resize(self.points.types.len(), None);
                self.type_meshes[species] = Some(mesh);
            }
        }
        Ok(())
    }

    pub(super) fn finish(&self, draft: &mut Draft<'_>) {
        self.points.add_to(&mut draft.scene, &self.type_meshes);
    }

    /// Adds the plants and the grass that a game would draw of a cell.
    pub(super) fn add_seen(
        &mut self,
        cell: &BakedCell,
        region: &Region,
        camera: &Camera,
        draft: &mut Draft<'_>,
    ) -> Result<(), Error> {
        let (origin, malformed) = (cell.view().origin(), |cause| cell.error(cause));
        let mut drawn = Vec::new();
        for batch in cell.foliage()?.batches() {
            let (batch, mut draws) = (batch.map_err(malformed)?, Draws::default());
            batch.cull(origin, camera, &mut draws);
            drawn.push((false, batch.appearance(), draws));
        }
        if let Some(terrain) = cell.drawing()?.terrain {
            let (lawn, mut meadow) = (
                Lawn::new(0, origin, cell.grass()?, terrain),
                Meadow::default(),
            );
            meadow
                .update(camera, &[lawn], usize::MAX)
                .map_err(malformed)?;
            for (place, layer) in lawn.grass.layers().enumerate() {
                let mut draws = Draws::default();
                meadow.cull(&lawn, place, camera, &mut draws);
                drawn.push((true, layer.map_err(malformed)?.appearance(), draws));
            }
        }
        for (is_grass, look, draws) in drawn {
            for (level, lod) in look.lods().enumerate() {
                for rows in draws.matrices(level) {
                    let mut node = Node::default();
                    node.local = [0, 1, 2, 3].map(|column| {
                        [
                            rows[0][column],
                            rows[1][column],
                            rows[2][column],
                            f32::from(column == 3),
                        ]
                        .map(f64::from)
                    });
                    // Our meshes already have their offsets.
                    let root = matrix::apply(&node.local, lod.offset.map(|at| -f64::from(at)));
                    let root = [0, 1, 2].map(|axis| root[axis] + camera.eye[axis]);
                    if region.holds(root) {
                        let mesh = self.mesh(cell, (is_grass, &look, level), draft)?;
                        draft.count(draft.scene.meshes[mesh].triangles.len())?;
                        (node.mesh, node.local[3]) = (Some(mesh), [root[0], root[1], root[2], 1.0]);
                        draft.scene.add_node(node);
                    }
                }
            }
        }
        Ok(())
    }

    /// With its root at the origin. An engine's asset shows as a box.
    fn mesh(
        &mut self,
        cell: &BakedCell,
        (is_grass, look, level): (bool, &AppearanceView<'_>, usize),
        draft: &mut Draft<'_>,
    ) -> Result<usize, Error> {
        let key = (is_grass, look.name().to_owned(), level);
        if let Some(&known) = self.meshes.get(&key) {
            return Ok(known);
        }
        let (
            Lod {
                model,
                offset,
                materials,
                ..
            },
            table,
        ) = (
            look.lods().nth(level).expect("it is one of the type's"),
            cell.drawing()?.materials,
        );
        let materials = materials.iter().map(|&number| {
            draft.material(cell, &table.get(number).map_err(|cause| cell.error(cause))?)
        });
        let (materials, [min, max]) = (materials.collect::<Result<Vec<_>, _>>()?, look.bounds());
        let (mut mesh, shift, scale) = match model {
            LodModel::Mesh(hash) => (
                indexed_mesh_of(&cell.asset(draft.world, hash)?, &materials)
                    .map_err(|cause| cell.error(cause))?,
                offset,
                [1.0; 3],
            ),
            LodModel::Engine(_) => (
                unit_box(materials.first().copied()),
                min,
                [0, 1, 2].map(|axis| max[axis] - min[axis]),
            ),
        };
        mesh.transform(&matrix::compose(
            shift.map(f64::from),
            [0.0; 4],
            scale.map(f64::from),
        ));
        mesh.name.clone_from(&key.1);
        draft.scene.meshes.push(mesh);
        Ok(*self
            .meshes
            .entry(key)
            .or_insert(draft.scene.meshes.len() - 1))
    }
}
