//! Which edits count. Only those that an undo or a switch reaches are looked at.

use std::collections::{BTreeMap, BTreeSet};

use openacre_protocol::edit::{EditState, Op};

use super::Ledger;
use super::index::Topic;

/// Edits whose state may have changed, by place, with the state that each had.
pub(in super::super) type Reckoned = BTreeMap<usize, EditState>;

impl Ledger {
    /// Gives the records from place `first` their say; or, if they do not `stand`, takes it away.
    /// Each edit that is neither undone nor switched off is left as applied, for booking to confirm.
    pub(in super::super) fn reckon(&mut self, first: usize, stand: bool) -> Reckoned {
        let is_withdrawn = |place| !stand && place >= first;
        let mut doubtful: BTreeSet<_> = (first..self.len()).collect();
        let (mut edits, mut layers) = (BTreeSet::new(), BTreeSet::new());
        // From the last, so that an undo that is itself undone has no say.
        while let Some(place) = doubtful.pop_last() {
            let record = self.record(place);
            let state = match is_withdrawn(place) || self.has_undo(place) {
                true => EditState::Undone,
                false => EditState::Applied,
            };
            match &record.edit.op {
                Op::Undo { .. } | Op::SwitchLayer { .. } if state == self.state(place) => continue,
                Op::Undo { .. } => doubtful.extend(self.undone_by(place, &record)),
                Op::SwitchLayer { name, .. } => _ = layers.insert(name.clone()),
                _ => {
                    edits.insert(place);
                    continue;
                }
            }
            self.books.states[place] = state;
        }
        for name in layers {
            let has_changed = match self.last_switch(&name) {
                Some(false) => self.books.layers_off.insert(name.clone()),
                _ => self.books.layers_off.remove(&name),
            };
            if has_changed {
                edits.extend(self.books.index.places(Topic::Layer, &name));
            }
        }
        let update = |place| {
            let state = if is_withdrawn(place) || self.has_undo(place) {
                EditState::Undone
            } else if self.is_off(&self.record(place).edit.layer) {
                EditState::SwitchedOff
            } else {
                EditState::Applied
            };
            (place, self.set_state(place, state))
        };
        edits.into_iter().map(update).collect()
    }

    fn has_undo(&self, place: usize) -> bool {
        let undos = self.books.index.on(Topic::Undo).under(place as u64);
        (undos.rev()).any(|it| self.state(it as usize) == EditState::Applied)
    }

    /// Whether the last switch of a layer that counts turned it on.
    fn last_switch(&self, layer: &str) -> Option<bool> {
        let switches = self.books.index.places(Topic::Switch, layer).rev();
        let mut switches = switches.filter(|&it| self.state(it) == EditState::Applied);
        switches.find_map(|place| match &self.record(place).edit.op {
            Op::SwitchLayer { name, on } if name == layer => Some(*on),
            _ => None,
        })
    }

    pub(super) fn is_off(&self, layer: &str) -> bool {
        self.books.layers_off.contains(layer)
    }

    pub(in super::super) fn state(&self, place: usize) -> EditState {
        self.books.states[place]
    }

    /// Returns the state that it had.
    pub(in super::super) fn set_state(&mut self, place: usize, state: EditState) -> EditState {
        self.books.problems.remove(&place);
        std::mem::replace(&mut self.books.states[place], state)
    }

    pub(in super::super) fn strand(&mut self, place: usize, problem: String) {
        self.books.states[place] = EditState::Stranded;
        self.books.problems.insert(place, problem);
    }

    /// The places of the stranded edits.
    pub(in super::super) fn stranded(&self) -> impl Iterator<Item = usize> {
        self.books.problems.keys().copied()
    }

    /// What to tell users of an edit, if it is stranded.
    pub(in super::super) fn warning(&self, place: usize) -> Option<String> {
        let problem = self.books.problems.get(&place)?;
        let id = &self.record(place).edit.id;
        Some(format!("edit {id:?} is kept, but not applied: {problem}"))
    }
}
