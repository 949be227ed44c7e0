//! Makes one closed solid of whatever a mesh encloses.

use super::enclosure::Enclosure;
use super::parts::{Parts, volume_of};
use super::self_union::self_union;
use super::walls::Walls;
use super::{bounds_of, check_finite, precision_for};
use crate::{Error, Mesh, SplitBy, Weld, extract, partition, weld};

/// A mesh, taken apart by what it encloses.
pub(crate) struct Enclosed {
    /// Closed, and free of crossings. Its lids are faces like any other.
    pub(crate) solid: Mesh,
    /// The shells that enclose nothing: sheets, and shells that are inside out.
    pub(crate) sheets: Mesh,
    /// How many triangles it took to close the openings.
    pub(crate) lid_triangles: usize,
}

impl Enclosed {
    /// Lids get `material`, if there is one, and UVs that repeat `uv_scale` times a metre.
    pub(crate) fn by(source: &Mesh, material: Option<u32>, uv_scale: f64) -> Result<Self, Error> {
        let mut enclosed = Self::with_lids(source, material, uv_scale)?;
        enclosed.unite().map(|()| enclosed)
    }

    /// As [`by`](Self::by), but the solid's parts still cross until they are [united](Self::unite).
    pub(crate) fn with_lids(
        source: &Mesh,
        material: Option<u32>,
        uv_scale: f64,
    ) -> Result<Self, Error> {
        let walls = Walls::new(material, uv_scale)?;
        check_finite(source, "the mesh")?;
        let (mut solid, mut sheets, mut lids) = (source.clone(), Vec::new(), 0);
        if let Some(bounds) = bounds_of(&solid) {
            precision_for(bounds)?;
            let enclosure = Enclosure::close(&mut solid, bounds, &walls)?;
            let all: Vec<_> = solid.triangles().collect();
            let parts = Parts::through(&solid, &enclosure, &all);
            let mut unused = all;
            unused.retain(|&triangle| !parts.encloses(triangle));
            sheets.extend(unused.iter().filter(|&&it| source.contains(it)));
            lids = (enclosure.lids.iter().filter(|&&it| parts.encloses(it))).count();
            solid.remove_triangles(&unused)?;
        }
        if !solid.is_closed() {
            let exactly = Weld {
                tolerance: 0.0,
                borders_only: true,
            };
            weld(&mut solid, &exactly)?;
        }
        Ok(Self {
            solid,
            sheets: extract(source, &sheets)?,
            lid_triangles: lids,
        })
    }

    pub(crate) fn unite(&mut self) -> Result<(), Error> {
        if let Some(united) = self_union(&self.solid)? {
            self.solid = united;
        }
        Ok(())
    }

    /// Fills the solid's cavities, and returns how many there were.
    pub(crate) fn fill_cavities(&mut self) -> Result<usize, Error> {
        let mut cavities = partition(&self.solid, SplitBy::Connection);
        cavities.retain(|shell| volume_of(&self.solid, shell) < 0.0);
        if !cavities.is_empty() {
            self.solid.remove_triangles(&cavities.concat())?;
            // What lay in a cavity now lies in the solid.
            self.unite()?;
        }
        Ok(cavities.len())
    }
}
