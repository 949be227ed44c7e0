//! Says what a world's first edits came to, as the records of a snapshot.

use std::collections::BTreeSet;

use openacre_baker::{Error, Place};
use openacre_protocol::edit::{EditState, Op};

use super::EditedWorld;
use crate::journal::{Head, Packed, Part, Record, RecordNumber, ops_of};
use crate::log::key_of;

/// A record of a snapshot has the ids of at most this many edits.
const IDS_IN_A_PART: usize = 4096;

impl EditedWorld<'_> {
    /// The records before `end` that do not show, but would again if their layer or their prop came back.
    pub(crate) fn dormant_before(&self, end: RecordNumber) -> impl Iterator<Item = RecordNumber> {
        let numbers = (0..end.0).map(RecordNumber);
        numbers.filter(|&it| {
            matches!(
                self.log.state(it),
                EditState::SwitchedOff | EditState::Stranded
            )
        })
    }

    /// The snapshot of the records before `end`, each in the state that it has now. The world is left
    /// without the later ones, and is good only for reading its log.
    pub(crate) fn fold(&mut self, end: RecordNumber) -> Result<Vec<Record>, Error> {
        let later = self.log.numbers_from(end);
        let old_states = later
            .map(|it| (it, self.log.set_state(it, EditState::Undone)))
            .collect();
        self.index_new_states(old_states, &mut None);
        self.rebuild();

        let mut head = Head {
            edits: self.log.for_users(end) - 1,
            layers: self.log.summary.folded.layers.clone(),
            ..Head::default()
        };
        let (mut records, mut keys, mut switched) = (Vec::new(), Vec::new(), BTreeSet::new());
        for number in (0..end.0).map(RecordNumber) {
            let record = self.log.record(number);
            if let Op::SwitchLayer { name, .. } = &record.edit.op {
                switched.insert(name.clone());
            }
            if let Some(Part::Ids { .. }) = record.part {
                records.push(Record::clone(&record));
            }
            if number >= self.log.summary.folded.end {
                keys.push(key_of(&record.edit.id).to_le_bytes());
                if self.log.is_applied(number) && !ops_of(&record.edit.op).is_empty() {
                    head.layers.insert(record.edit.layer.clone());
                }
            }
        }
        let firsts = (self.log.summary.folded.edits..).step_by(IDS_IN_A_PART);
        records.extend(
            keys.chunks(IDS_IN_A_PART)
                .zip(firsts)
                .map(|(keys, skipped)| {
                    let hashes = Packed::of(keys.as_flattened());
                    Record::of_part(Part::Ids { skipped, hashes })
                }),
        );
        switched.retain(|it| self.log.last_switch(it) == Some(false));
        let switches = switched
            .into_iter()
            .map(|name| Op::SwitchLayer { name, on: false });
        records.extend(
            switches
                .chain(self.entity_edits.folded())
                .map(Record::folded),
        );

        let too_large = || {
            Error::input(
                Place::default(),
                "a cell or a prop is too large for a snapshot",
            )
        };
        records.extend(self.prop_edits.folded(&self.log).ok_or_else(too_large)?);
        records.extend(
            self.foliage_edits
                .iter()
                .flat_map(|it| it.folded(&self.log)),
        );
        if let Some(terrain) = &self.terrain {
            let cells = self.terrain_edits.folded(terrain).ok_or_else(too_large)?;
            records.extend(
                cells
                    .into_iter()
                    .map(|it| Record::of_part(Part::Terrain(it))),
            );
        }
        head.records = records.len() as u32 + 1;
        records.insert(0, Record::of_part(Part::Head(head)));
        self.log.check_damage().map(|()| records)
    }
}
