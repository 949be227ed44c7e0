//! A cell's props: where each stands, and the assets and materials that it uses.

use bytemuck::{Pod, Zeroable, cast_slice};

use crate::frame::{Form, Span, StoredError};
use crate::{ContentHash, PIXEL_ANGLE};

const FORM: Form = Form {
    name: "prop list",
    tag: PropsView::TAG,
    version: PropsView::VERSION as u32,
};

const REQUIRED_COLUMNS: usize = 3;

const MIRRORED: u32 = 1;
const ENGINE_ASSET: u32 = 2;
const HAS_MESH: u32 = 4;

/// One placed model.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prop<'a> {
    /// The name that its author gave it, which need not be unique.
    pub name: &'a str,
    /// What to draw.
    pub model: PropModel<'a>,
    /// From the model's space to metres from the cell's origin: where the x, y and z axes go, then
    /// the translation.
    pub transform: [[f32; 3]; 4],
    /// Whether the transform turns the model inside out, so that front faces become clockwise.
    pub mirrored: bool,
    /// The lowest and the highest corner of the placed model, from the cell's origin.
    pub bounds: [[f32; 3]; 2],
    /// For each part of the mesh, an entry of the cell's material table. For an engine's asset,
    /// empty or one entry that overrides its materials.
    pub materials: &'a [u32],
    /// The diagonal of the box round it and the props that it touches, as a brick does its wall. It
    /// is too small to see only when they all are. Default 0, for a prop that stands alone.
    pub group_size: f32,
    /// The game's own keys and values, as the text of a JSON object. Default: empty, for none.
    pub properties: &'a str,
}

impl<'a> Prop<'a> {
    /// A prop for [`write_props`].
    pub const fn new(
        name: &'a str,
        model: PropModel<'a>,
        transform: [[f32; 3]; 4],
        mirrored: bool,
        bounds: [[f32; 3]; 2],
        materials: &'a [u32],
    ) -> Self {
        Self {
            name,
            model,
            transform,
            mirrored,
            bounds,
            materials,
            group_size: 0.0,
            properties: "",
        }
    }

    /// The diagonal of its bounds, in metres.
    pub fn size(&self) -> f32 {
        let [min, max] = self.bounds;
        let squares = (0..3).map(|axis| (max[axis] - min[axis]) * (max[axis] - min[axis]));
        squares.sum::<f32>().sqrt()
    }

    /// The distance from which it is too small to see.
    pub fn cull_distance(&self) -> f32 {
        self.size().max(self.group_size) / PIXEL_ANGLE
    }

    /// Takes a point from the model's space to metres from the cell's origin.
    #[inline]
    pub fn transform_point(&self, point: [f32; 3]) -> [f64; 3] {
        let [x, y, z, translation] = self.transform.map(|column| column.map(f64::from));
        let [a, b, c] = point.map(f64::from);
        [0, 1, 2].map(|axis| x[axis] * a + y[axis] * b + z[axis] * c + translation[axis])
    }
}

/// What a prop draws.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PropModel<'a> {
    /// A mesh asset, which [`MeshView`](crate::MeshView) reads. It is the model's coarsest LOD, and
    /// the others are its finer levels.
    Mesh(ContentHash),
    /// An asset that the game's engine loads by name.
    Engine {
        /// The engine's name for it.
        asset: &'a str,
        /// A mesh asset that stands in for it in collision and navigation.
        stand_in: Option<ContentHash>,
        /// Added to the stand-in's positions to bring them into the model's space.
        stand_in_offset: [f32; 3],
    },
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Record {
    transform: [[f32; 3]; 4],
    mesh: ContentHash,
    bounds: [[f32; 3]; 2],
    name: Span,
    asset: Span,
    materials: Span,
    stand_in_offset: [f32; 3],
    flags: u32,
}

/// The stored form of `props`, which [`PropsView`] reads.
///
/// # Errors
/// If it would pass 4 GiB.
pub fn write_props(props: &[Prop<'_>]) -> Result<Vec<u8>, StoredError> {
    let (mut materials, mut text) = (Vec::new(), Vec::new());
    let mut records = Vec::with_capacity(props.len());
    for prop in props {
        let (kind, mesh, asset, stand_in_offset) = match prop.model {
            PropModel::Mesh(mesh) => (0, Some(mesh), "", [0.0; 3]),
            PropModel::Engine {
                asset,
                stand_in,
                stand_in_offset,
            } => (ENGINE_ASSET, stand_in, asset, stand_in_offset),
        };
        let flag = |set: bool, flag: u32| if set { flag } else { 0 };
        records.push(Record {
            transform: prop.transform,
            mesh: mesh.unwrap_or_default(),
            bounds: prop.bounds,
            name: Span::append(&mut text, prop.name.as_bytes()),
            asset: Span::append(&mut text, asset.as_bytes()),
            materials: Span::append(&mut materials, prop.materials),
            stand_in_offset,
            flags: kind | flag(prop.mirrored, MIRRORED) | flag(mesh.is_some(), HAS_MESH),
        });
    }
    let group_sizes: Vec<_> = props.iter().map(|it| it.group_size).collect();
    let has_groups = group_sizes.iter().any(|&it| it != 0.0);
    let mut properties = Vec::new();
    if props.iter().any(|it| !it.properties.is_empty()) {
        let texts = props.iter().map(|it| it.properties.as_bytes());
        properties.extend(texts.map(|it| Span::append(&mut text, it)));
    }
    let optional = if properties.is_empty() {
        usize::from(has_groups)
    } else {
        2
    };
    let columns = [
        cast_slice(&records),
        cast_slice(&materials),
        &text[..],
        cast_slice(&group_sizes),
        cast_slice(&properties),
    ];
    FORM.write(&columns[..REQUIRED_COLUMNS + optional])
}

/// A cell's props, read in place. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct PropsView<'a> {
    records: &'a [Record],
    materials: &'a [u32],
    text: &'a [u8],
    group_sizes: &'a [f32],
    properties: &'a [Span],
}

impl<'a> PropsView<'a> {
    /// The section's tag.
    pub const TAG: [u8; 4] = *b"PROP";
    /// The version that this release writes and reads.
    pub const VERSION: u16 = 1;

    /// Checks the layout of `bytes`. Each prop is checked when it is read.
    ///
    /// # Errors
    /// If the bytes are misaligned, malformed, or from a later release.
    pub fn open(bytes: &'a [u8]) -> Result<Self, StoredError> {
        let [records, materials, text, group_sizes, properties] =
            FORM.open_with_optional(bytes, REQUIRED_COLUMNS)?;
        Ok(Self {
            records: FORM.records(records)?,
            materials: FORM.records(materials)?,
            text,
            group_sizes: FORM.records(group_sizes)?,
            properties: FORM.records(properties)?,
        })
    }

    /// How many props there are.
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// One prop.
    ///
    /// # Errors
    /// If `index` is out of range, or the prop is malformed.
    pub fn get(&self, index: usize) -> Result<Prop<'a>, StoredError> {
        let record = self.records.get(index);
        let record = record.ok_or_else(|| FORM.malformed("there is no prop with that number"))?;
        let model = if record.flags & ENGINE_ASSET == 0 {
            PropModel::Mesh(record.mesh)
        } else {
            PropModel::Engine {
                asset: FORM.text(self.text, record.asset)?,
                stand_in: (record.flags & HAS_MESH != 0).then_some(record.mesh),
                stand_in_offset: record.stand_in_offset,
            }
        };
        let materials = record.materials.of(self.materials);
        Ok(Prop {
            name: FORM.text(self.text, record.name)?,
            model,
            transform: record.transform,
            mirrored: record.flags & MIRRORED != 0,
            bounds: record.bounds,
            materials: materials
                .ok_or_else(|| FORM.malformed("a prop's materials lie outside their column"))?,
            group_size: self.group_sizes.get(index).copied().unwrap_or(0.0),
            properties: (self.properties.get(index))
                .map_or(Ok(""), |&it| FORM.text(self.text, it))?,
        })
    }

    /// Every prop.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Result<Prop<'a>, StoredError>> + use<'a> {
        let props = *self;
        (0..self.len()).map(move |index| props.get(index))
    }
}
