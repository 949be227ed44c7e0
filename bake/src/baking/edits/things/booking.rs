//! Notes operations against things: those that name one, and blasts, which cut whatever they touch.

use std::collections::BTreeSet;

use openacre_protocol::edit::{EditState, Op};

use super::thing::Thing;
use super::{Id, Things};
use crate::baking::edits::area_under;
use crate::baking::edits::ledger::Ledger;
use crate::baking::edits::part::{Part, PartId};

impl Things<'_> {
    /// Books a part that follows all others that name its prop. If it fails, it has noted nothing.
    pub(in super::super) fn act(&mut self, part: Part<'_>) -> Result<(), String> {
        let Some(name) = part.prop() else {
            return Ok(());
        };
        let mut family = self.family(name);
        let before: Vec<_> = family.iter().map(|it| it.0).collect();
        self.enact(part, &mut family)?;
        if family.is_empty() {
            for id in before {
                let remains = self.first_item(id).map(Thing::new).map(|mut thing| {
                    (thing.past.named_by, thing.past.is_removed) = (Some(part.id), true);
                    thing
                });
                self.put(id, remains);
            }
        }
        for (id, stance) in family {
            let mut thing = self
                .take(id)
                .unwrap_or_else(|| Thing::new(stance.item.clone()));
            (thing.stance, thing.past.named_by) = (stance, Some(part.id));
            if matches!(part.op, Op::Subtract(_) | Op::Add(_)) {
                thing.cut(part);
            }
            self.put(id, Some(thing));
        }
        Ok(())
    }

    /// Notes that a part has begun or ceased to count, if it is a blast. Returns the names to
    /// [`Things::retell`]: those of the things that it reached, and that have been named since.
    pub(in super::super) fn blast(&mut self, part: Part<'_>, counts: bool) -> Vec<String> {
        let Some(bounds) = part.blast() else {
            return Vec::new();
        };
        let near = self.touching(area_under(bounds.min, bounds.max));
        let ids: BTreeSet<_> = near.chain(self.reached.under(part.id.0)).collect();
        let mut names = Vec::new();
        for id in ids {
            let Some(stance) = self.stance(id) else {
                continue;
            };
            let named_by = self.changed.get(&id).and_then(|it| it.0.past.named_by);
            if named_by < Some(part.id) {
                if stance.is_hit_by(bounds) {
                    self.hit(id, part, counts);
                }
            } else if !counts {
                self.amend(id, |thing| thing.uncut(part.id));
            } else if self.reached.under(part.id.0).any(|it| it == id) {
                names.push(stance.item.name().to_owned());
            }
        }
        names
    }

    fn hit(&mut self, id: Id, part: Part<'_>, counts: bool) {
        self.reached.insert([part.id.0, id]);
        self.amend(id, |thing| match counts {
            true => thing.cut(part),
            false => thing.uncut(part.id),
        });
    }

    /// Changes the cuts of a thing that stands.
    fn amend(&mut self, id: Id, how: impl FnOnce(&mut Thing<'_>)) {
        let mut thing = self.take(id).expect("it stands");
        how(&mut thing);
        let is_changed = thing.past.named_by.is_some() || !thing.past.cuts.is_empty();
        self.put(id, is_changed.then_some(thing));
    }

    /// Books the things with this name afresh, from the edits that name them and the blasts in their way.
    pub(in super::super) fn retell(&mut self, name: &str, ledger: &Ledger) {
        self.ids_named(name)
            .into_iter()
            .for_each(|id| self.put(id, None));
        let mut from = PartId(0);
        for place in ledger
            .naming(name)
            .filter(|&it| ledger.state(it) == EditState::Applied)
        {
            for part in ledger
                .record(place)
                .parts(place)
                .filter(|it| it.prop() == Some(name))
            {
                self.catch_up(name, from..part.id, ledger);
                self.act(part).expect("it was judged to apply");
                from = part.id;
            }
        }
        self.catch_up(name, from..PartId::END, ledger);
    }

    /// Gives the things with this name the blasts that came while they stood as they do now.
    fn catch_up(&mut self, name: &str, span: std::ops::Range<PartId>, ledger: &Ledger) {
        for (id, stance) in self.family(name) {
            let reach = stance.reach();
            for blast in ledger.blasts(area_under(reach.min, reach.max), span.clone()) {
                let (record, state) = (ledger.record(blast.place()), ledger.state(blast.place()));
                let part = record.part(blast);
                if part.blast().is_some_and(|it| stance.is_hit_by(it)) {
                    self.hit(id, part, state == EditState::Applied);
                }
            }
        }
    }
}
