//! Tells of edits from two sides of a merge that change the same place or the same thing.

use std::collections::{BTreeMap, BTreeSet};

use openacre_baker::spatial_hash::SpatialHash;

use super::EditedWorld;
use crate::journal::{Name, RecordNumber};
use crate::limits::SPATIAL_HASH_SIDE;

/// The others are only counted.
const MOST_LISTED: usize = 10;

impl EditedWorld<'_> {
    /// Each edit is told of once, with the first of another side that it overlaps.
    pub(super) fn overlaps(&self) -> Vec<String> {
        let (mut warnings, mut first) = (Vec::new(), 0);
        for journal in &self.log.journals {
            let sides = journal
                .sides
                .iter()
                .map(|&(index, side)| (RecordNumber(first + index), side));
            let found = self.overlaps_among(sides.filter(|it| self.log.is_enabled(it.0)));
            let (path, id) = (journal.path.display(), |it| {
                self.log.record(it).edit.id.clone()
            });
            warnings.extend(found.iter().take(MOST_LISTED).map(|(earlier, later, subject)| {
                let (earlier, later) = (id(*earlier), id(*later));
                format!("{path}: edits {earlier:?} and {later:?} are from two sides of a merge, and both change {subject}; they apply in that order")
            }));
            let more = found.len().saturating_sub(MOST_LISTED);
            warnings.extend(
                (more > 0).then(|| format!("{path}: {more} more edits of the merge overlap")),
            );
            first += journal.count();
        }
        warnings
    }

    fn overlaps_among(
        &self,
        edits: impl Iterator<Item = (RecordNumber, u32)>,
    ) -> Vec<(RecordNumber, RecordNumber, String)> {
        let (mut areas, mut names, mut found) = (
            BTreeMap::new(),
            BTreeMap::<_, BTreeSet<_>>::new(),
            Vec::new(),
        );
        for (number, side) in edits {
            let (record, mut overlap) = (self.log.record(number), None);
            for operation in record
                .operations(number)
                .filter(|_| record.check_limits().is_ok())
            {
                if let Some(name) = operation.name() {
                    let (Name::Prop(text) | Name::Entity(text)) = &name;
                    let (subject, naming) = (format!("{text:?}"), names.entry(name).or_default());
                    overlap = overlap.or(naming
                        .iter()
                        .find(|it: &&(u32, _)| it.0 != side)
                        .map(|it| (it.1, subject)));
                    naming.insert((side, number));
                }
                for area in self.areas_of(operation) {
                    let mut others = areas.iter().filter(|it| *it.0 != side);
                    let met = others.find_map(|(_, it): (_, &SpatialHash<_>)| {
                        it.touching(area).next().copied()
                    });
                    let [x, z] = [0, 1].map(|axis| area.min[axis].midpoint(area.max[axis]));
                    overlap = overlap
                        .or(met.map(|it| (it, format!("what lies near x = {x:.0}, z = {z:.0}"))));
                    let own = areas
                        .entry(side)
                        .or_insert_with(|| SpatialHash::new(SPATIAL_HASH_SIDE, Vec::new()));
                    own.push(area, number);
                }
            }
            found.extend(overlap.map(|(earlier, subject)| (earlier, number, subject)));
        }
        found
    }
}
