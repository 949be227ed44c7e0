//! How far sculpting has raised or lowered the things that the world file sets on the ground.

use std::collections::BTreeMap;
use std::sync::Arc;

use openacre_baker::spatial_hash::SpatialHash;
use openacre_baker::terrain::Terrain;
use openacre_foliage::Area;

use crate::limits::SPATIAL_HASH_SIDE;

/// It follows from the terrain as it now is, so the order of the edits plays no part.
#[derive(Clone)]
pub(crate) struct Lifts<K> {
    feet: Arc<SpatialHash<(K, [f64; 2])>>,
    /// In metres; none is 0.
    lifts: BTreeMap<K, f64>,
}

impl<K: Copy + Ord> Lifts<K> {
    /// Each thing has the x and z of the ground that it follows.
    pub(crate) fn new(feet: impl Iterator<Item = (K, [f64; 2])>) -> Self {
        let feet = feet.map(|it| (Area::new(it.1, it.1), it));
        Self {
            feet: SpatialHash::new(SPATIAL_HASH_SIDE, feet.collect()).into(),
            lifts: BTreeMap::new(),
        }
    }

    pub(crate) fn of(&self, key: K) -> Option<f64> {
        self.lifts.get(&key).copied()
    }

    /// After the terrain's samples in `areas` have changed. Returns the things that this moves.
    pub(crate) fn update(&mut self, terrain: &Terrain<'_>, areas: &[Area]) -> Vec<K> {
        let square = terrain.axes[0].spacing.max(terrain.axes[1].spacing);
        let mut moved = Vec::new();
        for &(key, foot) in areas
            .iter()
            .flat_map(|it| self.feet.touching(it.grown(square)))
        {
            let lift = Some(terrain.lift_at(foot)).filter(|&it| it != 0.0);
            let old = match lift {
                Some(lift) => self.lifts.insert(key, lift),
                None => self.lifts.remove(&key),
            };
            moved.extend((old != lift).then_some(key));
        }
        moved
    }
}
