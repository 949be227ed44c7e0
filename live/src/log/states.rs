//! Which edits are undone or switched off. Only those that an undo or a switch reaches are looked at.

use std::collections::{BTreeMap, BTreeSet};

use openacre_protocol::edit::{EditState, Op};

use super::EditLog;
use super::index::Table;
use crate::journal::RecordNumber;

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
            self.summary.states[number.0] = state;
        }
        for name in switched_layers {
            let has_changed = match self.last_switch(&name) {
                Some(false) => self.summary.layers_off.insert(name.clone()),
                _ => self.summary.layers_off.remove(&name),
            };
            if has_changed {
                edits.extend(self.summary.index.records(Table::ByLayer, &name));
            }
        }
        let update = |number| {
            let state = if is_withdrawn(number) || self.has_applied_undo(number) {
                EditState::Undone
            } else if self.is_off(&self.record(number).edit.layer) {
                EditState::SwitchedOff
            } else {
                EditState::Applied
            };
            (number, self.set_state(number, state))
        };
        edits.into_iter().map(update).collect()
    }

    fn has_applied_undo(&self, number: RecordNumber) -> bool {
        let mut undos = self.summary.index.undos_of(number).rev();
        undos.any(|it| self.is_applied(it))
    }

    /// Whether the last applied switch of a layer turned it on; `None` if it has had none.
    fn last_switch(&self, layer: &str) -> Option<bool> {
        let switches = self.summary.index.records(Table::Switches, layer).rev();
        let mut switches = switches.filter(|&it| self.is_applied(it));
        switches.find_map(|number| match &self.record(number).edit.op {
            Op::SwitchLayer { name, on } if name == layer => Some(*on),
            _ => None,
        })
    }

    pub(super) fn is_off(&self, layer: &str) -> bool {
        self.summary.layers_off.contains(layer)
    }

    pub(crate) fn state(&self, number: RecordNumber) -> EditState {
        self.summary.states[number.0]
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
        std::mem::replace(&mut self.summary.states[number.0], state)
    }

    /// Marks an edit that cannot apply, as when its prop is gone. It is tried again when that changes.
    pub(crate) fn strand(&mut self, number: RecordNumber, problem: String) {
        self.summary.states[number.0] = EditState::Stranded;
        self.summary.problems.insert(number, problem);
    }

    pub(crate) fn stranded(&self) -> impl Iterator<Item = RecordNumber> {
        self.summary.problems.keys().copied()
    }

    /// What to tell users of an edit, if it is stranded.
    pub(crate) fn warning(&self, number: RecordNumber) -> Option<String> {
        let problem = self.summary.problems.get(&number)?;
        let id = &self.record(number).edit.id;
        Some(format!("edit {id:?} is kept, but not applied: {problem}"))
    }
}
