//! What a type of plant looks like at each distance, for batches and grass alike.

use bytemuck::{Pod, Zeroable, cast_slice};
use glam::{Quat, Vec3};
use openacre_sections::{ContentHash, Form, Span, StoredError};

use crate::{Camera, Draws, Id};

/// Over this share of the fade, a plant shrinks away instead of vanishing.
const SHRINK: f32 = 0.1;

/// What one level of detail draws.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LodModel<'a> {
    /// A mesh asset.
    Mesh(ContentHash),
    /// An asset that the game's engine loads by name.
    Engine(&'a str),
}

/// One level of detail.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Lod<'a> {
    /// What to draw.
    pub model: LodModel<'a>,
    /// It is drawn from this distance, in metres, until the next one is.
    pub distance: f32,
    /// Added to the mesh's stored positions to put its root at the origin. Culling's matrices include it.
    pub offset: [f32; 3],
    /// For each part of the mesh, an entry of the cell's material table.
    pub materials: &'a [u32],
}

impl<'a> Lod<'a> {
    /// A mesh asset, with no offset.
    pub fn mesh(asset: ContentHash, materials: &'a [u32], distance: f32) -> Self {
        Self {
            model: LodModel::Mesh(asset),
            distance,
            offset: [0.0; 3],
            materials,
        }
    }

    /// An engine's asset.
    pub fn engine(name: &'a str, distance: f32) -> Self {
        Self {
            model: LodModel::Engine(name),
            distance,
            offset: [0.0; 3],
            materials: &[],
        }
    }
}

/// How to draw one type.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Appearance<'a> {
    /// The type's name.
    pub name: &'a str,
    /// At least one, nearest first.
    pub lods: &'a [Lod<'a>],
    /// The lowest and the highest corner round every LOD, from the plant's root.
    pub bounds: [[f32; 3]; 2],
    /// From here out, ever fewer plants are drawn. Default: three quarters of `cull_distance`.
    pub fade_distance: f32,
    /// From here out, none is.
    pub cull_distance: f32,
}

impl<'a> Appearance<'a> {
    /// With the default fade.
    pub fn new(
        name: &'a str,
        lods: &'a [Lod<'a>],
        bounds: [[f32; 3]; 2],
        cull_distance: f32,
    ) -> Self {
        Self {
            name,
            lods,
            bounds,
            fade_distance: cull_distance * 0.75,
            cull_distance,
        }
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Record {
    name: Span,
    lods: Span,
    bounds: [[f32; 3]; 2],
    fade_distance: f32,
    cull_distance: f32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct LodRecord {
    mesh: ContentHash,
    /// Empty for a mesh.
    asset: Span,
    materials: Span,
    offset: [f32; 3],
    distance: f32,
}

/// The three columns that appearances point into, as they are written.
#[derive(Default)]
pub(super) struct Pools {
    lods: Vec<LodRecord>,
    materials: Vec<u32>,
    text: Vec<u8>,
}

impl Pools {
    pub(super) fn add(
        &mut self,
        form: &Form,
        look: &Appearance<'_>,
    ) -> Result<Record, StoredError> {
        let is_ordered = look.lods.is_sorted_by(|a, b| a.distance <= b.distance);
        form.require(
            !look.lods.is_empty() && is_ordered,
            "a type needs one LOD or more, nearest first",
        )?;
        let record = |lod: &Lod<'_>| {
            let (mesh, asset) = match lod.model {
                LodModel::Mesh(mesh) => (mesh, ""),
                LodModel::Engine(asset) => (ContentHash::default(), asset),
            };
            LodRecord {
                mesh,
                asset: Span::append(&mut self.text, asset.as_bytes()),
                materials: Span::append(&mut self.materials, lod.materials),
                offset: lod.offset,
                distance: lod.distance,
            }
        };
        let lods: Vec<_> = look.lods.iter().map(record).collect();
        Ok(Record {
            name: Span::append(&mut self.text, look.name.as_bytes()),
            lods: Span::append(&mut self.lods, &lods),
            bounds: look.bounds,
            fade_distance: look.fade_distance,
            cull_distance: look.cull_distance,
        })
    }

    pub(super) fn columns(&self) -> [&[u8]; 3] {
        [
            cast_slice(&self.lods),
            cast_slice(&self.materials),
            &self.text,
        ]
    }
}

/// Those columns, as they are read.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PoolsView<'a> {
    lods: &'a [LodRecord],
    materials: &'a [u32],
    text: &'a [u8],
}

impl<'a> PoolsView<'a> {
    pub(super) fn open(
        form: &Form,
        [lods, materials, text]: [&'a [u8]; 3],
    ) -> Result<Self, StoredError> {
        Ok(Self {
            lods: form.records(lods)?,
            materials: form.records(materials)?,
            text,
        })
    }

    pub(super) fn get(
        &self,
        form: &Form,
        record: &'a Record,
    ) -> Result<AppearanceView<'a>, StoredError> {
        let lods = record.lods.of(self.lods).filter(|lods| !lods.is_empty());
        let lods = lods.ok_or_else(|| form.malformed("a type's LODs lie outside their column"))?;
        for lod in lods {
            form.text(self.text, lod.asset)?;
            form.require(
                lod.materials.of(self.materials).is_some(),
                "a LOD's materials lie outside their column",
            )?;
        }
        Ok(AppearanceView {
            name: form.text(self.text, record.name)?,
            record,
            pools: Self { lods, ..*self },
        })
    }
}

/// An [`Appearance`], read in place.
#[derive(Clone, Copy, Debug)]
pub struct AppearanceView<'a> {
    name: &'a str,
    record: &'a Record,
    /// With only this type's LODs.
    pools: PoolsView<'a>,
}

impl<'a> AppearanceView<'a> {
    /// The type's name.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// At least one, nearest first.
    pub fn lods(&self) -> impl ExactSizeIterator<Item = Lod<'a>> + use<'a> {
        let PoolsView {
            lods,
            materials,
            text,
        } = self.pools;
        lods.iter().map(move |lod| Lod {
            model: match lod.asset.of(text).map(str::from_utf8) {
                Some(Ok(asset)) if !asset.is_empty() => LodModel::Engine(asset),
                _ => LodModel::Mesh(lod.mesh),
            },
            distance: lod.distance,
            offset: lod.offset,
            materials: lod.materials.of(materials).unwrap_or_default(),
        })
    }

    /// The lowest and the highest corner round every LOD, from the plant's root.
    pub fn bounds(&self) -> [[f32; 3]; 2] {
        self.record.bounds
    }

    /// The distances at which plants start to thin out, and at which none is left.
    pub fn fade(&self) -> [f32; 2] {
        [self.record.fade_distance, self.record.cull_distance]
    }

    /// The distance from which this plant is not drawn at all.
    pub fn cull_distance_of(&self, id: Id) -> f32 {
        let [start, end] = self.fade();
        end - (end - start) * id.rank() * (1.0 - SHRINK)
    }
}

/// Decides for one camera and one type which plants are drawn, and with which LOD.
pub(crate) struct Picker<'a> {
    camera: &'a Camera,
    lods: &'a [LodRecord],
    center: Vec3,
    radius: f32,
    fade: [f32; 2],
}

impl<'a> Picker<'a> {
    pub(crate) fn new(look: &AppearanceView<'a>, camera: &'a Camera) -> Self {
        let [min, max] = look.bounds().map(Vec3::from);
        Self {
            camera,
            lods: look.pools.lods,
            center: (min + max) / 2.0,
            radius: (max - min).length() / 2.0,
            fade: look.fade().map(|distance| distance * camera.distance_scale),
        }
    }

    /// Whether any plant may be drawn whose root is in this box, measured from the eye.
    pub(crate) fn may_draw(&self, roots: [Vec3; 2], largest_scale: f32) -> bool {
        let gap = roots[0].max(-roots[1]).max(Vec3::ZERO);
        let reach = self.center.length() * largest_scale + self.radius_at(largest_scale);
        gap.length() <= self.fade[1] && self.camera.may_see(roots, reach)
    }

    fn radius_at(&self, scale: f32) -> f32 {
        self.radius * scale + self.camera.sway * scale.max(1.0)
    }

    /// `pose` is called only for a plant that is near enough.
    #[inline]
    pub(crate) fn draw(
        &self,
        id: Id,
        root: Vec3,
        pose: impl FnOnce() -> (Quat, Vec3),
        draws: &mut Draws,
    ) {
        let (distance, [start, end]) = (root.length(), self.fade);
        if distance >= end {
            return;
        }
        let mut size = 1.0;
        if distance > start {
            let density = (end - distance) / (end - start);
            size = ((density - id.rank() * (1.0 - SHRINK)) / SHRINK).min(1.0);
            if size <= 0.0 {
                return;
            }
        }
        let (rotation, scale) = pose();
        let scale = scale * size;
        let center = root + rotation * (self.center * scale);
        if self
            .camera
            .sees_offset(center, self.radius_at(scale.abs().max_element()))
        {
            let is_reached =
                |lod: &&LodRecord| lod.distance * self.camera.distance_scale <= distance;
            let lod = self.lods[1..].iter().take_while(is_reached).count();
            draws.push(lod, root, rotation, scale, self.lods[lod].offset.into());
        }
    }
}
