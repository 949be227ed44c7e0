//! Notes each operation against the ground, props and plants that it reaches, and takes it out again.
//!
//! Only edits that name the same prop can decide whether each other apply. So an undo or a switch
//! reads those, and the edits that it is about, and no others.

use std::collections::{BTreeMap, BTreeSet};

use openacre_foliage::Region;
use openacre_protocol::edit::{EditState, Op};

use super::earth::{self, Reach};
use super::garden::region_of;
use super::journal::Record;
use super::ledger::Reckoned;
use super::part::Part;
use super::stroke::Stroke;
use super::{Works, explain, limits};
use crate::baking::ground::Ground;

/// Where a part changes ground and plants.
struct Effects {
    earth: Reach,
    garden: Option<Region>,
}

fn props_named_by(record: &Record, place: usize) -> impl Iterator<Item = String> {
    (record.parts(place)).filter_map(|it| it.prop().map(str::to_owned))
}

impl Works<'_> {
    /// It reads nothing that edits change, so for one part it always fails or never does.
    fn effects(&self, part: Part<'_>, ground: Option<&Ground<'_>>) -> Result<Effects, String> {
        let stroke = Stroke::of(part, ground)?.zip(ground);
        let earth = stroke.map(|(stroke, ground)| earth::reach_of(&stroke, ground));
        let garden = region_of(part.op)?;
        if garden.is_some() && self.garden.is_none() && !matches!(part.op, Op::Road(_)) {
            return Err("the world has no [[foliage]]".into());
        }
        Ok(Effects {
            earth: earth.transpose()?.unwrap_or_default(),
            garden,
        })
    }

    fn note(
        &mut self,
        part: Part<'_>,
        counts: bool,
        effects: Effects,
        ground: Option<&Ground<'_>>,
    ) {
        if let Some(ground) = ground.filter(|_| !effects.earth.is_empty()) {
            self.earth.set(part, counts, effects.earth, ground);
        }
        if let Some((garden, region)) = self.garden.as_mut().zip(effects.garden) {
            garden.set(part, counts, region);
        }
    }

    /// Books a part that follows all others. If it fails, it has noted nothing.
    pub(super) fn book(
        &mut self,
        part: Part<'_>,
        ground: Option<&Ground<'_>>,
    ) -> Result<(), String> {
        let effects = self.effects(part, ground)?;
        self.things.act(part)?;
        self.things.blast(part, true);
        self.note(part, true, effects, ground);
        Ok(())
    }

    /// Books the journals' records that follow the snapshot.
    pub(super) fn book_records(&mut self, records: Vec<Record>, ground: Option<&Ground<'_>>) {
        // The few that a crash leaves are booked as when they were made, which reads none of their
        // props' past. More are quicker all at once, since each undo or switch then counts only once.
        let one_by_one = self.in_snapshot > 0 && records.len() <= 2 * self.snapshot_interval();
        for record in records {
            let place = self.ledger.take_in(record);
            if one_by_one && !self.book_last(place, ground) {
                self.rebook(place, true, ground);
            }
        }
        if !one_by_one {
            self.rebook(self.in_snapshot, true, ground);
        }
    }

    /// Books the last record if it is an ordinary edit that applies. If not, it is left with no say.
    fn book_last(&mut self, place: usize, ground: Option<&Ground<'_>>) -> bool {
        let record = self.ledger.record(place);
        if record.parts(place).next().is_none() || self.ledger.check(&record.edit).is_err() {
            return false;
        }
        self.ledger.set_state(place, EditState::Applied);
        let is_booked = record.parts(place).all(|it| self.book(it, ground).is_ok());
        if !is_booked {
            self.rebook(place, false, ground);
        }
        is_booked
    }

    /// Gives the records from place `first` their say, or takes it away if they do not `stand`, and
    /// brings the books up to date. Returns the places of the edits that this has stranded.
    pub(super) fn rebook(
        &mut self,
        first: usize,
        stand: bool,
        ground: Option<&Ground<'_>>,
    ) -> Vec<usize> {
        let mut reckoned = self.ledger.reckon(first, stand);
        self.judge(&mut reckoned, ground);
        let (mut names, mut stranded) = (BTreeSet::new(), Vec::new());
        for (place, before) in reckoned {
            let (record, state) = (self.ledger.record(place), self.ledger.state(place));
            let counts = state == EditState::Applied;
            if state == EditState::Stranded && before != state {
                stranded.push(place);
            }
            if counts && before == state || limits::check(&record.edit.op).is_err() {
                continue;
            }
            // A blast that does not count is noted too, so that it finds its props if it ever does.
            for part in record.parts(place) {
                names.extend(self.things.blast(part, counts));
            }
            if counts || before == EditState::Applied {
                names.extend(props_named_by(&record, place));
                for part in record.parts(place) {
                    if let Ok(effects) = self.effects(part, ground) {
                        self.note(part, counts, effects, ground);
                    }
                }
            }
        }
        for name in names {
            self.things.retell(&name, &self.ledger);
        }
        stranded
    }

    /// Decides which of these edits can apply. Those that are tied to them by the props that they name
    /// are decided again, and added.
    fn judge(&mut self, reckoned: &mut Reckoned, ground: Option<&Ground<'_>>) {
        let (mut unseen, mut names): (Vec<_>, _) =
            (reckoned.keys().copied().collect(), BTreeSet::new());
        while let Some(place) = unseen.pop() {
            let record = self.ledger.record(place);
            if limits::check(&record.edit.op).is_err() {
                continue;
            }
            for name in props_named_by(&record, place) {
                if !names.insert(name.clone()) {
                    continue;
                }
                for other in self.ledger.naming(&name) {
                    let state = self.ledger.state(other);
                    if matches!(state, EditState::Applied | EditState::Stranded) {
                        reckoned.entry(other).or_insert_with(|| {
                            unseen.push(other);
                            state
                        });
                    }
                }
            }
        }
        let mut families = BTreeMap::new();
        for &place in reckoned.keys() {
            if !matches!(
                self.ledger.state(place),
                EditState::Applied | EditState::Stranded
            ) {
                continue;
            }
            // The first part of a batch must not stand without the rest, so it works on copies.
            let (record, mut after) = (self.ledger.record(place), BTreeMap::new());
            let try_part = |part: Part<'_>| {
                self.effects(part, ground)?;
                let Some(name) = part.prop() else {
                    return Ok(());
                };
                let family = after.entry(name.to_owned()).or_insert_with(|| {
                    (families.get(name).cloned()).unwrap_or_else(|| self.things.first_family(name))
                });
                self.things.enact(part, family)
            };
            let verdict = limits::check(&record.edit.op).map_err(explain);
            match verdict.and_then(|()| record.parts(place).try_for_each(try_part)) {
                Ok(()) => {
                    families.extend(after);
                    self.ledger.set_state(place, EditState::Applied);
                }
                Err(problem) => self.ledger.strand(place, problem),
            }
        }
    }
}
