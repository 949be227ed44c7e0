//! A cell's grass: for each type, a mask and the numbers from which its tufts are generated.

use bytemuck::{Pod, Zeroable, cast_slice};
use openacre_sections::{Form, Span, StoredError};

use super::appearance::{self, Appearance, AppearanceView, Pools, PoolsView};
use crate::Area;
use crate::pattern::Pattern;
use crate::stance::Stance;

/// Grass is culled within this many times its spacing, which bounds a `Meadow`'s memory.
pub const MAX_RANGE_IN_SPACINGS: f32 = 2000.0;

const FORM: Form = Form {
    name: "grass",
    tag: GrassView::TAG,
    version: GrassView::VERSION as u32,
};

/// Where the tufts of one type of grass stand, and how.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct GrassPlacement {
    pub(crate) salt: [u32; 2],
    pub(crate) spacing: f32,
    pub(crate) stance: Stance,
}

/// How thickly one type of grass covers a rectangle. `Site::cover` makes it.
#[derive(Clone, Debug, PartialEq)]
pub struct GrassCover {
    pub(crate) placement: GrassPlacement,
    pub(crate) area: Area,
    pub(crate) size: [u32; 2],
    pub(crate) levels: Vec<u8>,
}

impl GrassCover {
    /// Whether nothing grows anywhere in it.
    pub fn is_bare(&self) -> bool {
        self.levels.iter().all(|&level| level == 0)
    }

    /// All of it, exactly, for a cache. The layout may change in any release.
    pub fn to_bytes(&self) -> Vec<u8> {
        let corners = [self.area.min, self.area.max];
        let placement = bytemuck::bytes_of(&self.placement);
        [
            placement,
            cast_slice(&corners),
            cast_slice(&self.size),
            &self.levels,
        ]
        .concat()
    }

    /// Reads what [`GrassCover::to_bytes`] wrote; `None` if the length is wrong.
    pub fn from_bytes(mut bytes: &[u8]) -> Option<Self> {
        fn take<T: Pod>(bytes: &mut &[u8]) -> Option<T> {
            Some(bytemuck::pod_read_unaligned(
                bytes.split_off(..size_of::<T>())?,
            ))
        }
        let placement = take(&mut bytes)?;
        let [min, max] = take::<[[f64; 2]; 2]>(&mut bytes)?;
        let size: [u32; 2] = take(&mut bytes)?;
        (u64::from(size[0]) * u64::from(size[1]) == bytes.len() as u64).then(|| Self {
            placement,
            area: Area::new(min, max),
            size,
            levels: bytes.to_vec(),
        })
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Head {
    appearance: appearance::Record,
    placement: GrassPlacement,
    /// The lowest x and z and the highest, from the cell's origin.
    area: [[f32; 2]; 2],
    /// Columns and rows of the mask. The outer ones lie on the area's edges.
    size: [u32; 2],
    levels: Span,
}

/// The stored form of a cell's grass, which [`GrassView`] reads.
///
/// # Errors
/// If the form cannot hold the data.
pub fn write_grass(
    layers: &[(Appearance<'_>, &GrassCover)],
    origin: [f64; 3],
) -> Result<Vec<u8>, StoredError> {
    let (mut pools, mut heads, mut levels) = (Pools::default(), Vec::new(), Vec::new());
    for (look, cover) in layers {
        heads.push(Head {
            appearance: pools.add(&FORM, look)?,
            placement: cover.placement,
            area: [cover.area.min, cover.area.max]
                .map(|[x, z]| [(x - origin[0]) as f32, (z - origin[2]) as f32]),
            size: cover.size,
            levels: Span::append(&mut levels, &cover.levels),
        });
    }
    let [lods, materials, text] = pools.columns();
    FORM.write(&[cast_slice(&heads), &levels, lods, materials, text])
}

/// A cell's grass, read in place. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct GrassView<'a> {
    heads: &'a [Head],
    levels: &'a [u8],
    pools: PoolsView<'a>,
}

impl<'a> GrassView<'a> {
    /// The section's tag.
    pub const TAG: [u8; 4] = *b"GRAS";
    /// The version that this release writes and reads.
    pub const VERSION: u16 = 1;

    /// Checks the layout of `bytes`. Each layer is checked when it is read.
    ///
    /// # Errors
    /// If the bytes are misaligned, malformed, or from a later release.
    pub fn open(bytes: &'a [u8]) -> Result<Self, StoredError> {
        let [heads, levels, lods, materials, text] = FORM.open(bytes)?;
        Ok(Self {
            heads: FORM.records(heads)?,
            levels,
            pools: PoolsView::open(&FORM, [lods, materials, text])?,
        })
    }

    /// One layer for each type that grows here.
    pub fn layers(
        &self,
    ) -> impl ExactSizeIterator<Item = Result<GrassLayer<'a>, StoredError>> + use<'a> {
        let view = *self;
        self.heads.iter().map(move |head| {
            let [columns, rows] = head.size.map(u64::from);
            let levels = head
                .levels
                .of(view.levels)
                .filter(|it| columns.min(rows) >= 2 && it.len() as u64 == columns * rows);
            let levels = levels.ok_or_else(|| FORM.malformed("a mask does not match its size"))?;
            let is_near = head.area.as_flattened().iter().all(|at| at.abs() <= 1e7);
            let range = head.placement.spacing * MAX_RANGE_IN_SPACINGS;
            let appearance = view.pools.get(&FORM, &head.appearance)?;
            FORM.require(
                is_near
                    && (0.01..=1e4).contains(&head.placement.spacing)
                    && appearance.fade()[1] <= range,
                "a layer's area, spacing or cull distance is out of range",
            )?;
            Ok(GrassLayer {
                appearance,
                head,
                levels,
            })
        })
    }
}

/// One type of grass in one cell.
#[derive(Clone, Copy, Debug)]
pub struct GrassLayer<'a> {
    appearance: AppearanceView<'a>,
    head: &'a Head,
    levels: &'a [u8],
}

impl<'a> GrassLayer<'a> {
    /// Its name, and how to draw it.
    pub fn appearance(&self) -> AppearanceView<'a> {
        self.appearance
    }

    /// The share of its tufts that grow at a point measured from the cell's origin, from 0 to 1.
    pub fn cover_at(&self, at: [f32; 2]) -> f32 {
        let [min, max] = self.head.area;
        let [(column, across), (row, down)] = [0, 1].map(|axis| {
            let gaps = self.head.size[axis] as usize - 1;
            let along =
                ((at[axis] - min[axis]) / (max[axis] - min[axis])).clamp(0.0, 1.0) * gaps as f32;
            let first = (along as usize).min(gaps - 1);
            (first, along - first as f32)
        });
        let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
        let along = |row: usize| {
            let levels = &self.levels[row * self.head.size[0] as usize + column..];
            mix(levels[0].into(), levels[1].into(), across)
        };
        mix(along(row), along(row + 1), down) / 255.0
    }

    pub(crate) fn area(&self, origin: [f64; 3]) -> Area {
        let [min, max] = self
            .head
            .area
            .map(|[x, z]| [origin[0] + f64::from(x), origin[2] + f64::from(z)]);
        Area { min, max }
    }

    pub(crate) fn placement(&self) -> &'a GrassPlacement {
        &self.head.placement
    }
}

impl GrassPlacement {
    pub(crate) fn pattern(&self) -> Pattern {
        Pattern::new(
            u64::from(self.salt[0]) | u64::from(self.salt[1]) << 32,
            self.spacing.into(),
        )
    }
}
