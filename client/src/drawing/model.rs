//! The models of the active cells, each once, with the LODs that the client holds of it.

use std::ops::{Index, IndexMut};

use bytemuck::bytes_of;
use glam::Vec3;
use openacre_foliage::stored::{AppearanceView, LodModel};
use openacre_mesh_core::stored::{
    ContentHasher, Drawing, Impostor, MaterialsView, PIXEL_ANGLE, Prop, PropModel, StoredError,
    write_materials,
};
use rustc_hash::FxHashMap;
use slab::Slab;

use super::{Draw, Instance, Kind, Shape};
use crate::{Asset, Blob, Cell, ContentHash};

/// A LOD's number must fit a byte, beside 0 for none.
const MOST_STEPS: usize = 250;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ModelId(usize);

#[derive(Default)]
pub(super) struct Models {
    all: Slab<Model>,
    ids: FxHashMap<ContentHash, ModelId>,
}

pub(super) struct Model {
    hash: ContentHash,
    /// How many times cells have added it.
    users: usize,
    kind: Kind,
    name: String,
    is_mirrored: bool,
    height: f32,
    /// From the root to the origin of the space that its instances' matrices are for.
    pub(super) offset: Vec3,
    /// Its coarsest mesh, where the LODs are that mesh's levels. Their distances then grow with an
    /// instance's scale, and are measured to its bounding sphere.
    chain: Option<Step>,
    /// How many of those levels `steps` was made from.
    levels: usize,
    /// Its LODs from coarse to fine.
    pub(super) steps: Vec<Step>,
}

/// One LOD.
#[derive(Clone)]
pub(super) struct Step {
    id: ContentHash,
    shape: OwnedShape,
    /// A material table.
    materials: Blob,
    /// It is within a pixel of full detail from this distance.
    from: f32,
    /// From the model's space to this LOD's.
    pub(super) shift: Vec3,
    pub(super) instances: Vec<Instance>,
}

#[derive(Clone)]
enum OwnedShape {
    Mesh(Asset),
    Impostor(Impostor),
    Engine(String),
}

impl Step {
    fn new(shape: OwnedShape, materials: Blob, from: f32, shift: Vec3) -> Self {
        let mut hasher = ContentHasher::default();
        match &shape {
            OwnedShape::Mesh(asset) => hasher.update(&asset.hash().to_bytes()),
            OwnedShape::Impostor(impostor) => hasher.update(format!("{impostor:?}").as_bytes()),
            OwnedShape::Engine(name) => hasher.update(name.as_bytes()),
        }
        hasher.update(&materials);
        hasher.update(bytes_of(&shift.extend(from).to_array()));
        Self {
            id: hasher.finish(),
            shape,
            materials,
            from,
            shift,
            instances: Vec::new(),
        }
    }
}

/// Reads the models of one cell.
pub(super) struct Source<'a> {
    pub(super) cell: &'a Cell,
    pub(super) drawing: Drawing<'a>,
}

impl Source<'_> {
    pub(super) fn prop(&self, prop: &Prop<'_>) -> Result<Model, StoredError> {
        let mut model = Model::new(Kind::Prop, "", prop.mirrored);
        match prop.model {
            PropModel::Mesh(mesh) => self.add_chain(&mut model, mesh, prop.materials)?,
            PropModel::Engine { asset, .. } => {
                let (shape, table) = (
                    OwnedShape::Engine(asset.into()),
                    self.table(prop.materials)?,
                );
                model.steps.push(Step::new(shape, table, 0.0, Vec3::ZERO));
            }
        }
        Ok(model)
    }

    pub(super) fn plant(
        &self,
        kind: Kind,
        appearance: &AppearanceView<'_>,
        is_mirrored: bool,
    ) -> Result<Model, StoredError> {
        let mut model = Model::new(kind, appearance.name(), is_mirrored);
        let lods = Vec::from_iter(appearance.lods().take(MOST_STEPS));
        (model.height, model.offset) = (appearance.bounds()[1][1], lods[0].offset.into());
        if let (Kind::Plant, [lod]) = (kind, &lods[..])
            && let LodModel::Mesh(mesh) = lod.model
        {
            self.add_chain(&mut model, mesh, lod.materials)?;
            return Ok(model);
        }
        for lod in lods.iter().rev() {
            let shape = match lod.model {
                LodModel::Mesh(mesh) => OwnedShape::Mesh(self.mesh(mesh)?.clone()),
                LodModel::Engine(name) => OwnedShape::Engine(name.into()),
            };
            let shift = Vec3::from(lod.offset) - model.offset;
            (model.steps).push(Step::new(
                shape,
                self.table(lod.materials)?,
                lod.distance,
                shift,
            ));
        }
        Ok(model)
    }

    fn add_chain(
        &self,
        model: &mut Model,
        mesh: ContentHash,
        materials: &[u32],
    ) -> Result<(), StoredError> {
        if let Some(entry) = self.drawing.impostors.find(mesh, materials)? {
            let (shape, from) = (
                OwnedShape::Impostor(entry.impostor),
                entry.impostor.error / PIXEL_ANGLE,
            );
            (model.steps).push(Step::new(
                shape,
                self.table(&[entry.atlas])?,
                from,
                Vec3::ZERO,
            ));
        }
        model.chain = Some(level_of(self.mesh(mesh)?, self.table(materials)?)?);
        Ok(())
    }

    fn mesh(&self, hash: ContentHash) -> Result<&Asset, StoredError> {
        (self.cell.asset(hash)).ok_or_else(StoredError::unlisted_asset)
    }

    fn table(&self, numbers: &[u32]) -> Result<Blob, StoredError> {
        let entries = numbers.iter().map(|&it| self.drawing.materials.get(it));
        Ok(write_materials(&entries.collect::<Result<Vec<_>, _>>()?)?.into())
    }
}

fn level_of(asset: &Asset, materials: Blob) -> Result<Step, StoredError> {
    let from = asset.mesh()?.error() / PIXEL_ANGLE;
    Ok(Step::new(
        OwnedShape::Mesh(asset.clone()),
        materials,
        from,
        Vec3::ZERO,
    ))
}

impl Model {
    fn new(kind: Kind, name: &str, is_mirrored: bool) -> Self {
        Self {
            hash: ContentHash::default(),
            users: 0,
            kind,
            name: name.to_owned(),
            is_mirrored,
            height: 0.0,
            offset: Vec3::ZERO,
            chain: None,
            levels: usize::MAX,
            steps: Vec::new(),
        }
    }

    pub(super) fn goes_by_size(&self) -> bool {
        self.chain.is_some()
    }

    /// The number of the LOD for this distance, from 1 up.
    #[inline]
    pub(super) fn choose(&self, distance: f32) -> u8 {
        let coarser = &self.steps[..self.steps.len() - 1];
        1 + coarser.iter().take_while(|it| distance < it.from).count() as u8
    }

    /// Makes `steps` of the levels that the client holds, less those that are coarser than the impostor.
    fn follow_levels<'a>(&mut self, levels_of: &dyn Fn(ContentHash) -> &'a [Asset]) {
        let Some(
            coarsest @ Step {
                shape: OwnedShape::Mesh(asset),
                ..
            },
        ) = &self.chain
        else {
            return;
        };
        let levels = levels_of(asset.hash());
        if std::mem::replace(&mut self.levels, levels.len()) == levels.len() {
            return;
        }
        (self.steps).retain(|it| matches!(it.shape, OwnedShape::Impostor(_)));
        let limit = self.steps.first().map(|it| it.from);
        let finer = (levels.iter().take(MOST_STEPS))
            .map_while(|it| level_of(it, coarsest.materials.clone()).ok());
        let held = std::iter::once(coarsest.clone()).chain(finer);
        (self.steps).extend(held.filter(|it| limit.is_none_or(|limit| it.from < limit)));
    }

    fn draw<'a>(&'a self, step: &'a Step) -> Draw<'a> {
        Draw {
            id: ContentHash::of(bytes_of(&[self.hash, step.id])),
            kind: self.kind,
            name: &self.name,
            shape: match &step.shape {
                OwnedShape::Mesh(asset) => Shape::Mesh(asset),
                OwnedShape::Impostor(impostor) => Shape::Impostor(*impostor),
                OwnedShape::Engine(name) => Shape::Engine(name),
            },
            materials: MaterialsView::open(&step.materials).expect("it was written here"),
            is_mirrored: self.is_mirrored,
            root: (-self.offset - step.shift).into(),
            height: self.height,
            instances: &step.instances,
        }
    }
}

impl Models {
    /// The model that is equal to this one. Each call must be matched by one of [`Models::release`].
    pub(super) fn add(&mut self, mut model: Model) -> ModelId {
        let mut hasher = ContentHasher::default();
        hasher.update(&[model.kind as u8, model.is_mirrored.into()]);
        hasher.update(bytes_of(&model.offset.extend(model.height).to_array()));
        (model.steps.iter().chain(&model.chain)).for_each(|it| hasher.update(&it.id.to_bytes()));
        hasher.update(model.name.as_bytes());
        model.hash = hasher.finish();
        let id = *(self.ids.entry(model.hash)).or_insert_with(|| ModelId(self.all.insert(model)));
        self[id].users += 1;
        id
    }

    pub(super) fn release(&mut self, id: ModelId) {
        self[id].users -= 1;
        if self[id].users == 0 {
            self.ids.remove(&self.all.remove(id.0).hash);
        }
    }

    pub(super) fn start_frame<'a>(&mut self, levels_of: &dyn Fn(ContentHash) -> &'a [Asset]) {
        for (_, model) in &mut self.all {
            model.follow_levels(levels_of);
            model.steps.iter_mut().for_each(|it| it.instances.clear());
        }
    }

    pub(super) fn draws(&self) -> impl Iterator<Item = Draw<'_>> {
        self.all.iter().flat_map(|(_, model)| {
            let used = model
                .steps
                .iter()
                .rev()
                .filter(|it| !it.instances.is_empty());
            used.map(|step| model.draw(step))
        })
    }
}

impl Index<ModelId> for Models {
    type Output = Model;

    fn index(&self, id: ModelId) -> &Model {
        &self.all[id.0]
    }
}

impl IndexMut<ModelId> for Models {
    fn index_mut(&mut self, id: ModelId) -> &mut Model {
        &mut self.all[id.0]
    }
}
