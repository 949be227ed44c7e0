//! Opens all of a cell's drawing sections together.

use crate::{ImpostorsView, MaterialsView, PropsView, StoredError, TerrainView};

/// All that one cell draws. Positions are in metres from the cell's origin.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Drawing<'a> {
    /// The cell's ground, if it has any.
    pub terrain: Option<TerrainView<'a>>,
    /// The cell's props; empty if it has none.
    pub props: PropsView<'a>,
    /// The impostors of its props and plants.
    pub impostors: ImpostorsView<'a>,
    /// The table that the terrain's and the props' material numbers refer to.
    pub materials: MaterialsView<'a>,
}

impl<'a> Drawing<'a> {
    /// Opens the sections that `section` finds by tag.
    ///
    /// # Errors
    /// If one of them is misaligned, malformed, or from a later release.
    pub fn open(mut section: impl FnMut([u8; 4]) -> Option<&'a [u8]>) -> Result<Self, StoredError> {
        let terrain = section(TerrainView::TAG).map(TerrainView::open);
        let props = section(PropsView::TAG).map(PropsView::open);
        let materials = section(MaterialsView::TAG).map(MaterialsView::open);
        let impostors = section(ImpostorsView::TAG).map(ImpostorsView::open);
        Ok(Self {
            impostors: impostors.transpose()?.unwrap_or_default(),
            terrain: terrain.transpose()?,
            props: props.transpose()?.unwrap_or_default(),
            materials: materials.transpose()?.unwrap_or_default(),
        })
    }
}
