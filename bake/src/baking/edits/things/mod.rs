//! The world's props and bodies under edits: which have changed, how, and where they all are now.

mod booking;
mod item;
mod operations;
mod thing;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use openacre_foliage::Area;
use openacre_mesh_core::{Matrix, Mesh, matrix};
use openacre_protocol::edit::Op;
use openacre_worldpart::{CellKey, ContentHash, NameId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub(in crate::baking) use item::spread;

use super::checkpoints::Checkpoints;
use super::history::{History, State};
use super::ledger::Ledger;
use super::pairs::Pairs;
use super::part::PartId;
use super::tool::Tool;
use super::{Changes, Scope};
use crate::baking::buckets::{Buckets, Handle};
use crate::baking::fingerprint::Fingerprint;
use crate::baking::grids::Grids;
use crate::baking::library::Library;
use crate::baking::model::Model;
use crate::baking::population::{PlacedProp, Population, run_in};
use crate::source::WorldSource;
use item::{Item, Reshaped};
use operations::{Family, shaped_head_of};
use thing::{Stance, StoredThing, Thing};

/// The world file's props are numbered first, then its bodies. Then each part has two numbers, for a
/// prop that it may place and for its body.
type Id = u64;

/// The changed things, and what each blast reached.
pub(super) type Books = (Vec<(Id, StoredThing)>, Pairs);

pub(super) struct Things<'a> {
    first: &'a Population<'a>,
    library: &'a Library<'a>,
    grids: &'a Grids,
    first_names: FxHashMap<&'a str, Vec<Id>>,
    first_places: Buckets<Id>,
    /// Each with its entry in `places`.
    changed: BTreeMap<Id, (Thing<'a>, Handle)>,
    /// The things that edits have placed.
    names: BTreeSet<(String, Id)>,
    places: Buckets<Id>,
    cells: BTreeSet<(CellKey, Id)>,
    /// For each blast, at least the things that stood in its way, whether or not it counts.
    reached: Pairs,
    /// What cells now show of each changed thing.
    shown: BTreeMap<Id, Shown>,
    stale: BTreeSet<Id>,
    unsaved: BTreeSet<Id>,
}

struct Shown {
    signature: ContentHash,
    cell: CellKey,
    area: Area,
    state: State,
    shape: Arc<Reshaped>,
}

const BUCKET_SIDE: f64 = 64.0;

impl<'a> Things<'a> {
    pub(super) fn new(
        first: &'a Population<'a>,
        library: &'a Library<'a>,
        grids: &'a Grids,
    ) -> Self {
        let props = first.props.iter().map(|it| (&*it.name, it.bounds));
        let all = props.chain(first.bodies.iter().map(|it| (&*it.name, it.bounds)));
        let (mut first_names, mut places) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for (id, (name, bounds)) in (0..).zip(all) {
            first_names.entry(name).or_default().push(id);
            places.push((spread(bounds), id));
        }
        first_names.remove("");
        Self {
            first,
            library,
            grids,
            first_names,
            first_places: Buckets::new(BUCKET_SIDE, places),
            changed: BTreeMap::new(),
            names: BTreeSet::new(),
            places: Buckets::new(BUCKET_SIDE, Vec::new()),
            cells: BTreeSet::new(),
            reached: Pairs::default(),
            shown: BTreeMap::new(),
            stale: BTreeSet::new(),
            unsaved: BTreeSet::new(),
        }
    }

    /// Adds all that booking reads of the world file's props, bodies and assets.
    pub(super) fn fingerprint(&self, source: &WorldSource, print: &mut Fingerprint) {
        let add_model = |print: &mut Fingerprint, model: &Model| {
            let centred = model.place(&matrix::IDENTITY);
            print.value(model.hash).value(model.hull.bounds(&centred));
        };
        for item in (0..self.first_count()).filter_map(|id| self.first_item(id)) {
            print
                .value(item.hash())
                .value(item.bounds())
                .value(u8::from(item.can_be_cut()));
            match item {
                Item::Prop(prop) => add_model(print.value(prop.anchor), prop.model),
                Item::Body(body) => _ = print.value(body.anchor),
            }
        }
        let (assets, anywhere) = (source.assets.iter(), CellKey::new(NameId::NONE, 0, 0));
        for model in assets.filter_map(|it| self.library.engine_asset(&it.name).ok()) {
            add_model(print, model);
            let body = model.body_at(anywhere, "".into(), &matrix::IDENTITY);
            print.value(body.map(|it| Item::Body(it).hash()).unwrap_or_default());
        }
    }

    pub(super) fn books(&mut self) -> (Vec<(Id, StoredThing)>, &Pairs) {
        self.reached.compact();
        let things = self.changed.iter().map(|(&id, it)| (id, it.0.stored()));
        (things.collect(), &self.reached)
    }

    /// Those of the things that stand.
    pub(super) fn histories(&self) -> impl Iterator<Item = &History> {
        let pasts = self.changed.values().map(|it| &it.0.past);
        pasts.filter(|it| !it.is_removed).map(|it| &it.cuts)
    }

    pub(super) fn restore(&mut self, (things, reached): Books, ledger: &Ledger) {
        self.reached = reached;
        for (id, stored) in things {
            let item = self.first_item(id).or_else(|| self.placed_item(id, ledger));
            self.put(id, item.map(|it| Thing::restored(it, stored)));
        }
    }

    fn first_count(&self) -> Id {
        (self.first.props.len() + self.first.bodies.len()) as Id
    }

    fn id_placed_by(&self, part: PartId) -> Id {
        self.first_count() + 2 * part.0
    }

    fn first_item(&self, id: Id) -> Option<Item<'a>> {
        let (Population { props, bodies, .. }, place) = (self.first, usize::try_from(id).ok()?);
        let body = || bodies.get(place - props.len()).cloned().map(Item::Body);
        props.get(place).cloned().map(Item::Prop).or_else(body)
    }

    /// A thing as an edit placed it.
    fn placed_item(&self, id: Id, ledger: &Ledger) -> Option<Item<'a>> {
        let part = PartId((id - self.first_count()) / 2);
        let record = ledger.record(part.place());
        let Op::Place(place) = record.part(part).op else {
            return None;
        };
        let mut items = self.items_of(place).ok()?.into_iter();
        items.nth((id - self.id_placed_by(part)) as usize)
    }

    /// `None` if it does not stand.
    fn stance(&self, id: Id) -> Option<Stance<'a>> {
        match self.changed.get(&id) {
            Some((thing, _)) => (!thing.past.is_removed).then(|| thing.stance.clone()),
            None => self.first_item(id).map(Stance::new),
        }
    }

    /// Takes a thing out of the books, to be put back changed.
    fn take(&mut self, id: Id) -> Option<Thing<'a>> {
        self.stale.insert(id);
        let Some((thing, handle)) = self.changed.remove(&id) else {
            return self.first_item(id).map(Thing::new);
        };
        let item = &thing.stance.item;
        self.places.remove(handle);
        self.cells.remove(&(item.cell(), id));
        self.names.remove(&(item.name().to_owned(), id));
        Some(thing)
    }

    /// With no `thing`, it is as the world file has it, or does not exist.
    fn put(&mut self, id: Id, thing: Option<Thing<'a>>) {
        if self.changed.contains_key(&id) {
            self.take(id);
        }
        self.stale.insert(id);
        let Some(thing) = thing else { return };
        let item = &thing.stance.item;
        if id >= self.first_count() {
            self.names.insert((item.name().to_owned(), id));
        }
        self.cells.insert((item.cell(), id));
        let handle = self.places.push(thing.stance.area(), id);
        self.changed.insert(id, (thing, handle));
    }

    fn touching(&self, area: Area) -> impl Iterator<Item = Id> {
        (self.first_places.touching(area))
            .chain(self.places.touching(area))
            .copied()
    }

    fn ids_named(&self, name: &str) -> Vec<Id> {
        let first = self.first_names.get(name).into_iter().flatten().copied();
        let placed = self
            .names
            .range((name.to_owned(), 0)..=(name.to_owned(), Id::MAX));
        first.chain(placed.map(|it| it.1)).collect()
    }

    fn family(&self, name: &str) -> Family<'a> {
        let ids = self.ids_named(name).into_iter();
        ids.filter_map(|id| Some((id, self.stance(id)?))).collect()
    }

    /// As the world file has them.
    pub(super) fn first_family(&self, name: &str) -> Family<'a> {
        let ids = self.first_names.get(name).into_iter().flatten();
        (ids.filter_map(|&id| Some((id, Stance::new(self.first_item(id)?))))).collect()
    }

    /// A prop's mesh as it now is, and its transform to the world. Call it once settled.
    pub(super) fn mesh_of(&self, name: &str) -> Result<(Mesh, Matrix), String> {
        let family = self.family(name);
        let item = &shaped_head_of(&family, name)?.item;
        let state = (self.shown.get(&family[0].0)).map_or(&[][..], |it| &it.state.bytes);
        Ok((item.mesh(state)?, item.transform()))
    }

    pub(super) fn settle(
        &mut self,
        ledger: &Ledger,
        checkpoints: &Checkpoints,
        changes: &mut Changes,
    ) {
        let stale: Vec<_> = std::mem::take(&mut self.stale).into_iter().collect();
        for &id in &stale {
            self.changed
                .entry(id)
                .and_modify(|it| it.0.past.cuts.seal());
        }
        let thing = |id| self.changed.get(&id).map(|it| &it.0);
        let is_stale = |&&id: &&Id| {
            thing(id).map(Thing::signature) != self.shown.get(&id).map(|it| it.signature)
        };
        let play = |&id: &Id| {
            (
                id,
                thing(id).map(|it| self.play(id, it, ledger, checkpoints)),
            )
        };
        let played: Vec<_> = stale.par_iter().filter(is_stale).map(play).collect();
        for (id, played) in played {
            let first = self
                .first_item(id)
                .map(|it| (it.cell(), spread(it.bounds())));
            let old = self.shown.remove(&id).map(|it| (it.cell, it.area));
            let new = played.map(|(shown, problems)| {
                changes.problems.extend(problems);
                self.unsaved.insert(id);
                let shown = self.shown.entry(id).or_insert(shown);
                (shown.cell, shown.area)
            });
            for (cell, area) in [old.or(first), new.or(first)].into_iter().flatten() {
                changes.cells.insert(cell);
                changes.areas.push(area);
            }
        }
    }

    fn play(
        &self,
        id: Id,
        thing: &Thing<'a>,
        ledger: &Ledger,
        checkpoints: &Checkpoints,
    ) -> (Shown, Vec<String>) {
        let (known, item, mut problems) = (self.shown.get(&id), &thing.stance.item, Vec::new());
        let step = |state: &[u8], part: PartId| {
            let tool = Tool::of(ledger.record(part.place()).part(part).op);
            item.after(
                state,
                &tool.expect("only shapes cut"),
                &thing.past.inwards[&part],
            )
        };
        let state =
            (thing.past.cuts).play(known.map(|it| &it.state), checkpoints, &mut problems, step);
        let is_known = |it: &&Shown| it.state.chain == state.chain;
        let shape = known
            .filter(is_known)
            .map(|it| it.shape.clone())
            .unwrap_or_else(|| {
                let shape = item
                    .reshaped(&state.bytes)
                    .map_err(|cause| problems.push(cause));
                Arc::new(shape.unwrap_or(Reshaped::Same))
            });
        let shown = Shown {
            signature: thing.signature(),
            cell: item.cell(),
            area: thing.stance.area(),
            state,
            shape,
        };
        (shown, problems)
    }

    /// Call it once settled.
    pub(super) fn save(&mut self, checkpoints: &Checkpoints) {
        for id in std::mem::take(&mut self.unsaved) {
            let cuts = self.changed.get(&id).map(|it| &it.0.past.cuts);
            if let Some((cuts, shown)) = cuts.filter(|it| !it.is_empty()).zip(self.shown.get(&id)) {
                cuts.save(&shown.state, checkpoints);
            }
        }
    }

    /// The things in a scope's cells or near them, or all things; in order of id.
    fn ids_in(&self, scope: Option<&Scope>) -> BTreeSet<Id> {
        let Some(scope) = scope else {
            return (0..self.first_count())
                .chain(self.changed.keys().copied())
                .collect();
        };
        let mut ids: BTreeSet<_> = (scope.areas.iter().flat_map(|&it| self.touching(it))).collect();
        let Population { props, bodies, .. } = self.first;
        for &cell in &scope.cells {
            let first_bodies = run_in(bodies, cell, |it| it.cell).map(|it| it + props.len());
            let first = run_in(props, cell, |it| it.cell).chain(first_bodies);
            ids.extend(first.map(|it| it as Id));
            ids.extend(self.cells.range((cell, 0)..=(cell, Id::MAX)).map(|it| it.1));
        }
        ids
    }

    /// The props and bodies as they now are, not yet sorted. Call it once settled.
    pub(super) fn population(&self, scope: Option<&Scope>) -> Population<'_> {
        let mut population = Population::default();
        for id in self.ids_in(scope) {
            let item = self
                .stance(id)
                .and_then(|Stance { item, .. }| match self.shown.get(&id) {
                    Some(shown) => item.with(&shown.shape),
                    None => Some(item),
                });
            match item {
                Some(Item::Prop(prop)) => population.props.push(prop),
                Some(Item::Body(body)) => population.bodies.push(body),
                None => {}
            }
        }
        population
    }

    /// The props that plants keep clear of. Where the world file puts one stays clear too, so that no
    /// tree springs up when a wall is knocked down.
    pub(super) fn footprints(&self, scope: Option<&Scope>) -> Vec<PlacedProp<'a>> {
        let ids = self.ids_in(scope);
        let is_elsewhere =
            |id, thing: &Thing<'_>| id >= self.first_count() || thing.stance.is_moved();
        let moved = ids.iter().filter_map(|&id| {
            let thing = self.changed.get(&id).filter(|it| is_elsewhere(id, &it.0))?;
            match &thing.0.stance.item {
                Item::Prop(prop) => Some(prop),
                Item::Body(_) => None,
            }
        });
        let first = ids
            .iter()
            .filter_map(|&id| self.first.props.get(usize::try_from(id).ok()?));
        first.chain(moved).cloned().collect()
    }
}
