//! Finds the plants that grow too small to see while a proxy is shown, for its ground to take their colour.

use std::collections::BTreeMap;

use glam::Vec3;
use openacre_foliage::stored::{AppearanceView, LodModel};
use openacre_mesh_core::stored::{MaterialEntry, write_materials};
use openacre_worldpart::{CellKey, ContentHash};

use super::materials::Materials;
use super::merged::VERTEX_COLORED;
use super::terrain::Canopy;
use super::{Child, Level};
use crate::error::Error;

/// What one plant looks like from afar, at a scale of 1.
#[derive(Clone, Copy)]
pub(super) struct Crown {
    color: Vec3,
    /// Of its leaves and branches, in square metres.
    area: f32,
}

impl Level<'_> {
    /// A type is painted at the level where it is culled, and those above inherit the paint. One that
    /// is culled before any proxy shows has no canopy.
    pub(super) fn canopies(
        &self,
        key: CellKey,
        children: &[Child<'_>],
        materials: &mut Materials<'_>,
    ) -> Result<Vec<Canopy>, Error> {
        let (nearest, furthest) = (self.nearest_view(key), self.grid.range_at(key.level));
        let mut canopies = BTreeMap::new();
        for child in children.iter().filter(|it| it.drawing.terrain.is_some()) {
            for batch in child.cell.foliage()?.batches() {
                let batch = batch.map_err(|cause| child.cell.error(cause))?;
                let appearance = batch.appearance();
                let cull = f64::from(appearance.fade()[1]);
                if cull <= nearest || cull > furthest {
                    continue;
                }
                let Some(Crown { color, area }) = self.crown(&appearance, child)? else {
                    continue;
                };
                let canopy = canopies.entry(appearance.name()).or_insert_with(|| Canopy {
                    name: format!("canopy of {}", appearance.name()),
                    material: materials.add(plain(color)),
                    crowns: Vec::new(),
                });
                // Leaves that face every way show half their area, and hide each other within the outline.
                let [min, max] = appearance.bounds().map(Vec3::from);
                let size = max - min;
                let outline = size.x.max(size.z) * size.y.max(size.x.min(size.z)) * ELLIPSE;
                let hidden = outline * (1.0 - libm::expf(-area / 2.0 / outline));
                (canopy.crowns).extend(batch.instances(child.offset).iter().map(|plant| {
                    let [x, _, z] = plant.position.map(|it| it as f32);
                    [x, z, hidden * (plant.scale[0] * plant.scale[1]).abs()]
                }));
            }
        }
        Ok(canopies.into_values().collect())
    }

    /// `None` for an engine's asset, whose look is not known.
    fn crown(&self, plant: &AppearanceView<'_>, child: &Child<'_>) -> Result<Option<Crown>, Error> {
        let Some((LodModel::Mesh(mesh), numbers)) =
            plant.lods().last().map(|it| (it.model, it.materials))
        else {
            return Ok(None);
        };
        let malformed = |cause| child.cell.error(cause);
        let materials = numbers.iter().map(|&it| child.drawing.materials.get(it));
        let materials = (materials.collect::<Result<Vec<_>, _>>()).map_err(malformed)?;
        let table = ContentHash::of(&write_materials(&materials).map_err(malformed)?);
        self.cache.crowns.get((mesh, table), || {
            let soup = self.colored(child, mesh, &materials)?;
            let (mut sum, mut area) = (Vec3::ZERO, 0.0);
            for (corners, color) in soup.triangles.iter().zip(&soup.colors) {
                let [a, b, c] = corners.map(|it| soup.positions[it as usize]);
                let own = (b - a).cross(c - a).length() / 2.0;
                (sum, area) = (sum + color * own, area + own);
            }
            let color = sum / area;
            Ok((area > 0.0).then_some(Crown { color, area }))
        })
    }
}

/// The share of its box that an ellipse fills.
const ELLIPSE: f32 = std::f32::consts::FRAC_PI_4;

fn plain(color: Vec3) -> MaterialEntry<'static> {
    let mut entry = VERTEX_COLORED.to_entry(|_| ContentHash::default());
    (entry.name, entry.base_color) = ("canopy", color.extend(1.0).into());
    entry
}
