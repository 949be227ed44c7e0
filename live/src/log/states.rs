//! Which edits are undone or switched off. Only those that an undo or a switch reaches are looked at.

use std::collections::{BTreeMap, BTreeSet};

use openacre_protocol::edit::{EditState, Op};

use super::EditLog;
use super::index::Table;
use crate::journal::{Extent, RecordNumber};

/// The index numbers states by their places here.
const STATES: [EditState; 4] = [
    EditState::Undone,
    EditState::Applied,
    EditState::SwitchedOff,
    EditState::Stranded,
];

/// Edits whose state may have changed, with the state that each had.
pub(crate) type OldStates = BTreeMap<RecordNumber, EditState>;

/// The last records of the log, from this one on, and what has happened to them.
#[derive(Clone, Copy)]
pub(crate) enum Tail {
    /// They are new, and are to take effect.
    Added(RecordNumber),
    /// They are about to be removed, and are to lose their effect.
    Withdrawn(RecordNumber),
}

impl EditLog {
    /// Works out which edits are now undone or switched off. All the others that `tail` bears on are
    /// marked as applied; the caller must still check that they can be, and strand those that cannot.
    pub(crate) fn resolve_undos(&mut self, tail: Tail) -> OldStates {
        let (Tail::Added(first) | Tail::Withdrawn(first)) = tail;
        let is_withdrawn = |number| matches!(tail, Tail::Withdrawn(_)) && number >= first;
        let mut unresolved: BTreeSet<_> = self.numbers_from(first).collect();
        let (mut edits, mut switched_layers) = (BTreeSet::new(), BTreeSet::new());
        // From the last, so that an undo is known to be undone before its target is looked at.
        while let Some(number) = unresolved.pop_last() {
            let record = self.record(number);
            let state = if is_withdrawn(number) || self.has_applied_undo(number) {
                EditState::Undone
            } else {
                EditState::Applied
            };
            match &record.edit.op {
                Op::Undo { .. } | Op::SwitchLayer { .. } if state == self.state(number) => continue,
                Op::Undo { .. } => unresolved.extend(self.target_of_undo(number, &record)),
                Op::SwitchLayer { name, .. } => _ = switched_layers.insert(name.clone()),
                _ => {
                    edits.insert(number);
                    continue;
                }
            }
            self.set_state(number, state);
        }
        for name in switched_layers {
            let has_changed = match self.last_switch(&name) {
                Some(false) => self.summary.layers_off.insert(name.clone()),
                _ => self.summary.layers_off.remove(&name),
            };
            if has_changed {
                edits.extend(self.records_in(Table::ByLayer.named(&name)));
            }
        }
        let update = |number| {
            let record = self.record(number);
            let state = if is_withdrawn(number) || self.has_applied_undo(number) {
                EditState::Undone
            } else if !record.is_folded() && self.is_off(&record.edit.layer) {
                EditState::SwitchedOff
            } else {
                EditState::Applied
            };
            (number, self.set_state(number, state))
        };
        edits.into_iter().map(update).collect()
    }

    fn has_applied_undo(&self, number: RecordNumber) -> bool {
        let mut undos = self.records_in(Table::Undos.list(number.0 as u64)).rev();
        undos.any(|it| self.is_applied(it))
    }

    /// Whether the last applied switch of a layer turned it on; `None` if it has had none.
    pub(crate) fn last_switch(&self, layer: &str) -> Option<bool> {
        let switches = self.records_in(Table::Switches.named(layer)).rev();
        let mut switches = switches.filter(|&it| self.is_applied(it));
        switches.find_map(|number| match &self.record(number).edit.op {
            Op::SwitchLayer { name, on } if name == layer => Some(*on),
            _ => None,
        })
    }

    pub(super) fn is_off(&self, layer: &str) -> bool {
        self.summary.layers_off.contains(layer)
    }

    /// A layer that is off, although a snapshot shows edits of it.
    pub(crate) fn folded_layer_that_is_off(&self) -> Option<&String> {
        (self
            .summary
            .layers_off
            .intersection(&self.summary.folded.layers))
        .next()
    }

    pub(super) fn entry(&self, number: RecordNumber) -> (Extent, EditState) {
        let entry = self.index.get(Table::Records.list(0), number.0 as u64);
        let [start, length, state, _] = entry.expect("each record is listed");
        (Extent { start, length }, STATES[state as usize])
    }

    pub(super) fn set_entry(&mut self, number: RecordNumber, extent: Extent, state: EditState) {
        let state = STATES.iter().position(|&it| it == state).unwrap_or(0) as u64;
        let entry = [extent.start, extent.length, state, 0];
        (self.index).set(Table::Records.list(0), number.0 as u64, entry);
    }

    pub(crate) fn state(&self, number: RecordNumber) -> EditState {
        self.entry(number).1
    }

    pub(crate) fn is_applied(&self, number: RecordNumber) -> bool {
        self.state(number) == EditState::Applied
    }

    /// Whether it is neither undone nor switched off, and so applies if it can.
    pub(crate) fn is_enabled(&self, number: RecordNumber) -> bool {
        matches!(self.state(number), EditState::Applied | EditState::Stranded)
    }

    /// Returns the state that it had.
    pub(crate) fn set_state(&mut self, number: RecordNumber, state: EditState) -> EditState {
        self.summary.problems.remove(&number);
        let (extent, old) = self.entry(number);
        if old != state {
            self.set_entry(number, extent, state);
        }
        old
    }

    /// Marks an edit that cannot apply, as when its prop is gone. It is tried again when that changes.
    pub(crate) fn strand(&mut self, number: RecordNumber, problem: String) {
        self.set_state(number, EditState::Stranded);
        self.summary.problems.insert(number, problem);
    }

    pub(crate) fn stranded(&self) -> impl Iterator<Item = RecordNumber> {
        self.summary.problems.keys().copied()
    }

    /// What to tell users of an edit, if it is stranded.
    pub(crate) fn warning(&self, number: RecordNumber) -> Option<String> {
        let problem = self.summary.problems.get(&number)?;
        let record = self.record(number);
        let subject = if record.is_folded() {
            "a part of the snapshot".to_owned()
        } else {
            format!("edit {:?}", record.edit.id)
        };
        Some(format!("{subject} is kept, but not applied: {problem}"))
    }
}
