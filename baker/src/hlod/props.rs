//! A proxy's props. They stay instances, with their own materials, LODs and impostors. It merges only
//! those that are too small to see alone, or too costly to keep.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use glam::{DVec3, Vec3};
use openacre_mesh_core::stored::{self, AlphaMode, Prop, PropModel};
use openacre_worldpart::{AssetRef, CellKey, CellRef, ContentHash};
use rustc_hash::{FxHashMap, FxHashSet};

use super::materials::Materials;
use super::merged::{VERTEX_COLORED, is_merged};
use super::{Child, Level};
use crate::error::Error;

/// A proxy's instances may need this many bytes of assets, or half of what its children's do if that is
/// more. A town of a few dozen models fits, and one where each house has its own textures does not.
const ASSET_BYTES: u64 = 4 << 20;

pub(super) struct ChildProp<'c, 'a> {
    pub(super) child: &'c Child<'a>,
    pub(super) prop: Prop<'a>,
}

impl Level<'_> {
    /// The prop section.
    pub(super) fn props<'a>(
        &self,
        key: CellKey,
        children: &[Child<'a>],
        entries: &[CellRef<'_>],
        materials: &mut Materials<'a>,
    ) -> Result<Vec<u8>, Error> {
        let mut seen = Vec::new();
        for child in children {
            for prop in child.drawing.props.iter() {
                let prop = prop.map_err(|cause| child.cell.error(cause))?;
                if f64::from(prop.cull_distance()) > self.nearest_view(key) {
                    seen.push(ChildProp { child, prop });
                }
            }
        }
        let assets = BTreeSet::from_iter(entries.iter().flat_map(CellRef::assets));
        let asset_bytes: u64 = assets.into_iter().map(|it| it.bytes()).sum();
        let is_kept = self.choose_instances(key, &seen, ASSET_BYTES.max(asset_bytes / 2))?;

        let (mut kept, mut merged, mut numbers) = (Vec::new(), Vec::new(), FxHashMap::default());
        for (it, is_kept) in seen.into_iter().zip(is_kept) {
            let Some(mesh) = it.mesh().filter(|_| is_kept) else {
                merged.push(it);
                continue;
            };
            if let Entry::Vacant(vacant) = numbers.entry(it.model()) {
                let asset = it.child.cell.required(mesh)?;
                vacant.insert(materials.take_model(it.child, asset, it.prop.materials)?);
            }
            kept.push(it);
        }
        let mut props = Vec::from_iter(kept.iter().map(|it| it.moved(&numbers[&it.model()])));

        let bytes_replaced = asset_bytes + entries.iter().map(CellRef::bytes).sum::<u64>();
        let material;
        if let Some((asset, bounds)) = self.merge(key, &merged, bytes_replaced)? {
            materials.list(asset);
            material = [materials.add(VERTEX_COLORED.to_entry(|_| ContentHash::default()))];
            let unmoved = [Vec3::X, Vec3::Y, Vec3::Z, Vec3::ZERO].map(Into::into);
            let model = PropModel::Mesh(asset.hash());
            props.push(Prop::new("", model, unmoved, false, bounds, &material));
        }
        stored::write_props(&props).map_err(|cause| Error::cell(self.world.cell_id(key), cause))
    }

    /// Whether each stays an instance. The largest go first, while there is room for them and their assets.
    fn choose_instances(
        &self,
        key: CellKey,
        props: &[ChildProp<'_, '_>],
        mut room: u64,
    ) -> Result<Vec<bool>, Error> {
        let wanted = (0..props.len()).filter(|&it| props[it].is_worth_keeping(self.detail(key)));
        let mut wanted: Vec<_> = wanted.collect();
        wanted.sort_by(|&a, &b| props[b].prop.size().total_cmp(&props[a].prop.size()));
        let (mut is_kept, mut count) = (vec![false; props.len()], 0);
        let (mut fits, mut listed) = (FxHashMap::default(), FxHashSet::default());
        for index in wanted {
            if count == self.settings.triangles {
                break;
            }
            is_kept[index] = *match fits.entry(props[index].model()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(vacant) => {
                    let mut assets = props[index].assets()?;
                    assets.retain(|it| !listed.contains(&it.hash()));
                    let left = room.checked_sub(assets.iter().map(|it| it.bytes()).sum());
                    if let Some(left) = left {
                        room = left;
                        listed.extend(assets.iter().map(AssetRef::hash));
                    }
                    vacant.insert(left.is_some())
                }
            };
            count += u32::from(is_kept[index]);
        }
        Ok(is_kept)
    }
}

impl<'a> ChildProp<'_, 'a> {
    fn mesh(&self) -> Option<ContentHash> {
        match self.prop.model {
            PropModel::Mesh(mesh) => Some(mesh),
            PropModel::Engine { .. } => None,
        }
    }

    /// The same for the props of one child that look alike.
    fn model(&self) -> (&'a str, Option<ContentHash>, &'a [u32]) {
        (&self.child.cell.id, self.mesh(), self.prop.materials)
    }

    fn is_worth_keeping(&self, detail: f64) -> bool {
        let Self { child, prop } = self;
        // The merged mesh is opaque and gives no light.
        let is_special = |&number: &u32| {
            (child.drawing.materials.get(number))
                .is_ok_and(|it| it.alpha_mode != AlphaMode::Opaque || it.emissive != [0.0; 3])
        };
        let is_part_of_more = prop.group_size > 0.0 && f64::from(prop.size()) < detail;
        self.mesh().is_some()
            && !is_merged(prop, child)
            && (!is_part_of_more || prop.materials.iter().any(is_special))
    }

    /// Its mesh and its images, with those of its impostor.
    fn assets(&self) -> Result<BTreeSet<AssetRef>, Error> {
        let (Child { cell, drawing, .. }, mut hashes) = (self.child, Vec::from_iter(self.mesh()));
        let malformed = |cause| cell.error(cause);
        let impostor =
            (drawing.impostors).find(self.mesh().unwrap_or_default(), self.prop.materials);
        let atlas = impostor.map_err(malformed)?.map(|it| it.atlas);
        for &number in self.prop.materials.iter().chain(&atlas) {
            let textures = drawing.materials.get(number).map_err(malformed)?.textures;
            hashes.extend(textures.iter().flatten().map(|it| it.image));
        }
        hashes.into_iter().map(|it| cell.required(it)).collect()
    }

    /// As the proxy has it, with no name or properties.
    fn moved<'b>(&self, materials: &'b [u32]) -> Prop<'b>
    where
        'a: 'b,
    {
        let shift = |at: [f32; 3]| {
            (Vec3::from(at).as_dvec3() + DVec3::from(self.child.offset))
                .as_vec3()
                .into()
        };
        let mut prop = self.prop;
        (prop.name, prop.properties, prop.materials) = ("", "", materials);
        (prop.transform[3], prop.bounds) = (shift(prop.transform[3]), prop.bounds.map(shift));
        prop
    }
}
