//! The world's props and bodies under edits: which have changed, how, and where they all are now.

mod operations;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use openacre_foliage::Area;
use openacre_mesh_core::{Matrix, Mesh};
use openacre_worldpart::{CellKey, ContentHash};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::history::{Checkpoints, State};
use super::thing::{Item, Reshaped, Thing, spread};
use super::{Changes, Scope};
use crate::baking::buckets::Buckets;
use crate::baking::grids::Grids;
use crate::baking::library::Library;
use crate::baking::population::{PlacedProp, Population, run_in};

/// The world file's props are numbered first, then its bodies, then what edits have placed.
type Id = usize;

pub(super) struct Things<'a> {
    first: &'a Population<'a>,
    library: &'a Library<'a>,
    grids: &'a Grids,
    first_names: FxHashMap<&'a str, Vec<Id>>,
    first_places: Buckets<Id>,
    book: Book<'a>,
    /// What cells now show of each changed thing.
    shown: BTreeMap<Id, Shown>,
    stale: BTreeSet<Id>,
    unsaved: BTreeSet<Id>,
}

/// What edits have changed. Its indices only grow, so what they give is checked.
struct Book<'a> {
    changed: BTreeMap<Id, Thing<'a>>,
    next_id: Id,
    names: FxHashMap<String, Vec<Id>>,
    places: Buckets<Id>,
    cells: FxHashMap<CellKey, Vec<Id>>,
    /// The things that have each cut.
    reached: FxHashMap<ContentHash, BTreeSet<Id>>,
}

struct Shown {
    signature: ContentHash,
    cell: CellKey,
    area: Area,
    state: State,
    shape: Arc<Reshaped>,
}

const BUCKET_SIDE: f64 = 64.0;

impl<'a> Book<'a> {
    fn new(first: &Population<'_>) -> Self {
        Self {
            changed: BTreeMap::new(),
            next_id: first.props.len() + first.bodies.len(),
            names: FxHashMap::default(),
            places: Buckets::new(BUCKET_SIDE, Vec::new()),
            cells: FxHashMap::default(),
            reached: FxHashMap::default(),
        }
    }
}

impl<'a> Things<'a> {
    pub(super) fn new(
        first: &'a Population<'a>,
        library: &'a Library<'a>,
        grids: &'a Grids,
    ) -> Self {
        let props = first.props.iter().map(|it| (&*it.name, it.bounds));
        let all = props
            .chain(first.bodies.iter().map(|it| (&*it.name, it.bounds)))
            .enumerate();
        let (mut first_names, mut places) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for (id, (name, bounds)) in all {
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
            book: Book::new(first),
            shown: BTreeMap::new(),
            stale: BTreeSet::new(),
            unsaved: BTreeSet::new(),
        }
    }

    /// Drops every change, but not what they gave, which a replay mostly finds again.
    pub(super) fn forget(&mut self) {
        (self.book, self.stale) = (Book::new(self.first), self.shown.keys().copied().collect());
    }

    fn first_item(&self, id: Id) -> Option<Item<'a>> {
        let body = || {
            self.first
                .bodies
                .get(id - self.first.props.len())
                .cloned()
                .map(Item::Body)
        };
        self.first
            .props
            .get(id)
            .cloned()
            .map(Item::Prop)
            .or_else(body)
    }

    /// Where it now stands, with its first shape; `None` if it is removed.
    fn item(&self, id: Id) -> Option<Item<'a>> {
        match self.book.changed.get(&id) {
            Some(thing) => (!thing.is_removed).then(|| thing.item.clone()),
            None => self.first_item(id),
        }
    }

    fn change(&mut self, id: Id, how: impl FnOnce(&mut Thing<'a>)) {
        let known = self.book.changed.remove(&id);
        let before = known.as_ref().map(|it| (it.area(), it.item.cell()));
        let mut thing = known
            .or_else(|| self.first_item(id).map(Thing::new))
            .expect("ids are of things");
        how(&mut thing);
        if before != Some((thing.area(), thing.item.cell())) {
            self.book.places.push(thing.area(), id);
            self.book
                .cells
                .entry(thing.item.cell())
                .or_default()
                .push(id);
        }
        self.book.changed.insert(id, thing);
        self.stale.insert(id);
    }

    fn touching(&self, area: Area) -> impl Iterator<Item = Id> {
        self.first_places
            .touching(area)
            .chain(self.book.places.touching(area))
            .copied()
    }

    /// The props and bodies that stand under this name.
    fn named(&self, name: &str) -> Vec<(Id, Item<'a>)> {
        let ids = self
            .first_names
            .get(name)
            .into_iter()
            .chain(self.book.names.get(name))
            .flatten();
        ids.filter_map(|&id| Some((id, self.item(id)?))).collect()
    }

    /// The one prop with this name, and then its bodies.
    fn one(&self, name: &str) -> Result<Vec<(Id, Item<'a>)>, String> {
        let items = self.named(name);
        match items
            .iter()
            .filter(|(_, it)| matches!(it, Item::Prop(_)))
            .count()
        {
            0 => Err(format!("no prop is called {name:?}")),
            1 => Ok(items),
            count => Err(format!(
                "{count} props are called {name:?}; give this one a name of its own"
            )),
        }
    }

    /// A prop's mesh as it now is, and its transform to the world. Call it once settled.
    pub(super) fn mesh_of(&self, name: &str) -> Result<(Mesh, Matrix), String> {
        let (id, item) = self.one(name)?.swap_remove(0);
        if !item.can_be_cut() {
            return Err(format!(
                "{name:?} is an engine's asset, whose shape only the engine has"
            ));
        }
        let state = self.shown.get(&id).map_or(&[][..], |it| &it.state.bytes);
        Ok((item.mesh(state)?, item.transform()))
    }

    pub(super) fn settle(&mut self, checkpoints: &Checkpoints, changes: &mut Changes) {
        let stale: Vec<_> = std::mem::take(&mut self.stale).into_iter().collect();
        let signatures = |id| {
            (
                self.book.changed.get(id).map(Thing::signature),
                self.shown.get(id).map(|it| it.signature),
            )
        };
        let stale = stale
            .par_iter()
            .filter(|id| signatures(id).0 != signatures(id).1);
        let played: Vec<_> = stale
            .map(|&id| {
                (
                    id,
                    self.book
                        .changed
                        .get(&id)
                        .map(|it| self.play(id, it, checkpoints)),
                )
            })
            .collect();
        for (id, played) in played {
            let first = self
                .first_item(id)
                .map(Thing::new)
                .map(|it| (it.item.cell(), it.area()));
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

    fn play(&self, id: Id, thing: &Thing<'a>, checkpoints: &Checkpoints) -> (Shown, Vec<String>) {
        let (known, mut problems) = (self.shown.get(&id), Vec::new());
        let state = thing.cuts.play(
            known.map(|it| &it.state),
            checkpoints,
            &mut problems,
            |state, cut| thing.item.after(state, cut),
        );
        let is_known = |it: &&Shown| it.state.chain == state.chain;
        let shape = known
            .filter(is_known)
            .map(|it| it.shape.clone())
            .unwrap_or_else(|| {
                let shape = thing
                    .item
                    .reshaped(&state.bytes)
                    .map_err(|cause| problems.push(cause));
                Arc::new(shape.unwrap_or(Reshaped::Same))
            });
        (
            Shown {
                signature: thing.signature(),
                cell: thing.item.cell(),
                area: thing.area(),
                state,
                shape,
            },
            problems,
        )
    }

    pub(super) fn save(&mut self, checkpoints: &Checkpoints) {
        for id in std::mem::take(&mut self.unsaved) {
            let thing = self.book.changed.get(&id).filter(|it| !it.cuts.is_empty());
            if let Some((thing, shown)) = thing.zip(self.shown.get(&id)) {
                thing.cuts.save(&shown.state, checkpoints);
            }
        }
    }

    /// The things in a scope's cells or near them, or all things; in order of id.
    fn ids_in(&self, scope: Option<&Scope>) -> BTreeSet<Id> {
        let Some(scope) = scope else {
            return (0..self.book.next_id).collect();
        };
        let mut ids: BTreeSet<_> = scope
            .areas
            .iter()
            .flat_map(|&it| self.touching(it))
            .collect();
        for cell in &scope.cells {
            ids.extend(run_in(&self.first.props, *cell, |it| it.cell));
            ids.extend(
                run_in(&self.first.bodies, *cell, |it| it.cell)
                    .map(|it| it + self.first.props.len()),
            );
            ids.extend(self.book.cells.get(cell).into_iter().flatten());
        }
        ids
    }

    /// The props and bodies as they now are, not yet sorted. Call it once settled.
    pub(super) fn population(&self, scope: Option<&Scope>) -> Population<'_> {
        let mut population = Population::default();
        for id in self.ids_in(scope) {
            let item = self.item(id).and_then(|item| match self.shown.get(&id) {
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
        let moved = ids
            .iter()
            .filter_map(|id| self.book.changed.get(id))
            .filter(|it| it.is_moved && !it.is_removed);
        let moved = moved.filter_map(|it| {
            if let Item::Prop(prop) = &it.item {
                Some(prop)
            } else {
                None
            }
        });
        ids.iter()
            .filter_map(|&id| self.first.props.get(id))
            .chain(moved)
            .cloned()
            .collect()
    }
}
