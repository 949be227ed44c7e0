//! A world's whole history, and which of its edits count.

use openacre_protocol::edit::{Edit, EditEntry, EditList, EditState, Op};
use rustc_hash::FxHashMap;

use super::journal::Record;
use super::limits;
use crate::error::Fault;

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) entries: Vec<Entry>,
    places: FxHashMap<String, usize>,
    /// Whether each layer that was ever switched is on.
    switches: FxHashMap<String, bool>,
}

pub(super) struct Entry {
    pub(super) record: Record,
    pub(super) state: EditState,
    pub(super) problem: Option<String>,
}

impl Ledger {
    pub(super) fn place_of(&self, id: &str) -> Option<usize> {
        self.places.get(id).copied()
    }

    /// Checks all that needs nothing of the world.
    pub(super) fn check(&self, edit: &Edit) -> Result<(), Fault> {
        limits::check_name("id", &edit.id, 1..=128)?;
        limits::check_name("layer", &edit.layer, 0..=64)?;
        match &edit.op {
            Op::SwitchLayer { name, .. } => limits::check_name("name", name, 0..=64),
            Op::Undo { edit: id } => match self.place_of(id).map(|it| self.entries[it].state) {
                None => Err(Fault::new("edit", format!("no edit has the id {id:?}"))),
                Some(EditState::Undone) => {
                    Err(Fault::new("edit", format!("{id:?} is undone already")))
                }
                Some(_) => Ok(()),
            },
            _ if self.is_off(&edit.layer) => Err(Fault::new(
                "layer",
                format!("{:?} is switched off", edit.layer),
            )),
            op => limits::check(op),
        }
    }

    fn is_off(&self, layer: &str) -> bool {
        self.switches.get(layer) == Some(&false)
    }

    pub(super) fn push(&mut self, record: Record) {
        self.places
            .entry(record.edit.id.clone())
            .or_insert(self.entries.len());
        self.entries.push(Entry {
            record,
            state: EditState::Applied,
            problem: None,
        });
    }

    pub(super) fn truncate(&mut self, count: usize) {
        for entry in self.entries.drain(count..) {
            self.places.remove(&entry.record.edit.id);
        }
    }

    /// Works out afresh which edits are undone or switched off. The rest are marked as applied.
    pub(super) fn reckon(&mut self) {
        (self.entries.iter_mut())
            .for_each(|it| (it.state, it.problem) = (EditState::Applied, None));
        self.switches.clear();
        // From the last, so that an undo that is itself undone has no say.
        for place in (0..self.entries.len()).rev() {
            match &self.entries[place] {
                Entry {
                    state: EditState::Undone,
                    ..
                } => {}
                Entry {
                    record:
                        Record {
                            edit:
                                Edit {
                                    op: Op::Undo { edit },
                                    ..
                                },
                            ..
                        },
                    ..
                } => {
                    if let Some(earlier) = self.place_of(edit).filter(|&it| it < place) {
                        self.entries[earlier].state = EditState::Undone;
                    }
                }
                Entry {
                    record:
                        Record {
                            edit:
                                Edit {
                                    op: Op::SwitchLayer { name, on },
                                    ..
                                },
                            ..
                        },
                    ..
                } => {
                    self.switches.entry(name.clone()).or_insert(*on);
                }
                _ => {}
            }
        }
        for place in 0..self.entries.len() {
            let Entry {
                record: Record { edit, .. },
                state,
                ..
            } = &self.entries[place];
            if *state == EditState::Applied
                && !limits::parts_of(&edit.op).is_empty()
                && self.is_off(&edit.layer)
            {
                self.entries[place].state = EditState::SwitchedOff;
            }
        }
    }

    /// At most `count` edits, from the one after number `after`.
    pub(super) fn list(&self, after: u64, count: usize) -> EditList {
        let mut list = EditList::default();
        list.total = self.entries.len() as u64;
        for (entry, number) in self
            .entries
            .iter()
            .zip(1..)
            .skip(after.try_into().unwrap_or(usize::MAX))
            .take(count)
        {
            let (edit, listed) = (
                &entry.record.edit,
                list.edits.push_mut(EditEntry::default()),
            );
            (listed.number, listed.id, listed.layer) =
                (number, edit.id.clone(), edit.layer.clone());
            (listed.op, listed.state, listed.problem) = (
                edit.op.name().to_owned(),
                entry.state,
                entry.problem.clone(),
            );
        }
        list
    }
}
