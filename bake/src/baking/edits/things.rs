//! The world's props and bodies under edits: which have changed, how, and where they all are now.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use openacre_foliage::Area;
use openacre_mesh_core::{Matrix, Mesh, matrix};
use openacre_ops::Operation;
use openacre_protocol::edit::{Move, Place};
use openacre_worldpart::{Bounds, CellKey, ContentHash};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::history::{Checkpoints, State};
use super::thing::{Item, Reshaped, Thing, spread};
use super::tool::Tool;
use super::{Changes, Scope, area_under};
use crate::baking::buckets::Buckets;
use crate::baking::grids::{Grids, cell_at, centre};
use crate::baking::library::Library;
use crate::baking::population::{PlacedProp, Population, Site, run_in};
use crate::baking::pose::Pose;
use crate::source::Home;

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
}

struct Shown {
    signature: ContentHash,
    cell: CellKey,
    area: Area,
    state: State,
    shape: Arc<Reshaped>,
}

const BUCKET_SIDE: f64 = 64.0;
/// Every later change to a prop looks at all the cells under it.
const MAX_PROP_SIZE: f64 = 2048.0;

fn check_size(Bounds { min, max }: Bounds) -> Result<(), String> {
    match (0..3).all(|axis| max[axis] - min[axis] <= MAX_PROP_SIZE) {
        true => Ok(()),
        false => Err(format!("the prop would be over {MAX_PROP_SIZE} m across")),
    }
}

impl<'a> Book<'a> {
    fn new(first: &Population<'_>) -> Self {
        Self {
            changed: BTreeMap::new(),
            next_id: first.props.len() + first.bodies.len(),
            names: FxHashMap::default(),
            places: Buckets::new(BUCKET_SIDE, Vec::new()),
            cells: FxHashMap::default(),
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

    /// Applies a tool to the prop with this name, or to everything that it touches.
    pub(super) fn cut(
        &mut self,
        hash: ContentHash,
        tool: Tool,
        name: Option<&str>,
    ) -> Result<(), String> {
        let (tool, mut ids) = (Arc::new(tool), BTreeSet::new());
        if let Some(name) = name {
            let items = self.one(name)?;
            if !items[0].1.can_be_cut() {
                return Err(format!(
                    "{name:?} is an engine's asset, whose shape only the engine has"
                ));
            }
            let (id, item) = &items[0];
            let reach = self
                .book
                .changed
                .get(id)
                .map_or(item.bounds(), Thing::reach);
            let grown = reach.union(&Bounds {
                min: tool.bounds.min,
                max: tool.bounds.max,
            });
            if tool.operation == Operation::Union && grown != reach {
                check_size(grown)?;
            }
            ids.extend(items.into_iter().map(|(id, _)| id));
        } else {
            let is_hit = |&id: &Id| {
                let Some(item) = self.item(id).filter(Item::can_be_cut) else {
                    return false;
                };
                let reach = self
                    .book
                    .changed
                    .get(&id)
                    .map_or(item.bounds(), Thing::reach);
                (0..3).all(|it| {
                    reach.min[it] <= tool.bounds.max[it] && tool.bounds.min[it] <= reach.max[it]
                })
            };
            ids.extend(
                self.touching(area_under(tool.bounds.min, tool.bounds.max))
                    .filter(is_hit),
            );
        }
        ids.into_iter()
            .for_each(|id| self.change(id, |thing| thing.cut(hash, &tool)));
        Ok(())
    }

    pub(super) fn remove(&mut self, name: &str) -> Result<(), String> {
        for (id, _) in self.one(name)? {
            self.change(id, |thing| thing.is_removed = true);
        }
        Ok(())
    }

    pub(super) fn shift(&mut self, to: &Move) -> Result<(), String> {
        let items = self.one(&to.prop)?;
        let Item::Prop(prop) = &items[0].1 else {
            unreachable!("a prop comes before its bodies")
        };
        let pose = prop.model.source_transform(&prop.transform);
        let rigid = |position, rotation| matrix::compose(position, rotation, [1.0; 3]);
        let turns = match to.rotation {
            None => [[0.0, 0.0, 0.0, 1.0]; 2],
            Some(new) => [
                matrix::decompose(&pose)
                    .ok_or("it is sheared, so it has no rotation to replace")?
                    .1,
                new,
            ],
        };
        let back = matrix::inverse(&rigid([pose[3][0], pose[3][1], pose[3][2]], turns[0]));
        let by: Matrix = matrix::multiply(
            &rigid(to.position, turns[1]),
            &back.expect("a rigid move can be undone"),
        );
        let middle = matrix::apply(&by, centre(&prop.bounds));
        // One that is stored with the things that it refers to stays with them.
        let cell = match prop.cell.group
            == cell_at(
                self.grids.with_id(prop.cell.grid),
                prop.anchor,
                prop.cell.layer,
            )
            .group
        {
            true => cell_at(self.grids.with_id(prop.cell.grid), middle, prop.cell.layer),
            false => prop.cell,
        };
        for (id, item) in items {
            let mut moved = item.moved(&by, cell);
            if let Item::Prop(prop) = &mut moved {
                prop.anchor = middle;
            }
            self.change(id, |thing| (thing.item, thing.is_moved) = (moved, true));
        }
        Ok(())
    }

    pub(super) fn place(&mut self, place: &Place) -> Result<(), String> {
        if !self.named(&place.prop).is_empty() {
            return Err(format!("there is a prop called {:?} already", place.prop));
        }
        let like = self
            .first_names
            .get(&*place.like)
            .and_then(|ids| self.first.props.get(ids[0]));
        let model = like
            .map(|it| it.model)
            .or(self.library.engine_asset(&place.like).ok());
        let model = model.ok_or_else(|| {
            format!(
                "the world file has no prop or asset called {:?}",
                place.like
            )
        })?;
        let transform = Pose::new(
            place.position,
            place.rotation,
            None,
            place.scale.unwrap_or([1.0; 3]),
        )
        .matrix();
        let (site, home) = (
            Site {
                library: self.library,
                grids: self.grids,
                ground: None,
            },
            Home {
                layer: place.data_layer.as_deref(),
                ..Home::default()
            },
        );
        let prop = site
            .prop(place.prop.clone().into(), model, &transform, home)
            .map_err(|it| it.message)?;
        check_size(prop.bounds)?;
        let prop = match like {
            Some(&PlacedProp {
                look,
                engine_material,
                priority,
                ..
            }) => PlacedProp {
                look,
                engine_material,
                priority,
                ..prop
            },
            None => prop,
        };
        // A scene's bodies are not its models' own, so those of the first prop are copied.
        let bodies: Vec<_> = match like {
            Some(like) => {
                let back =
                    matrix::inverse(&like.transform).ok_or("the prop that it is like is flat")?;
                let by = matrix::multiply(&prop.transform, &back);
                let ids = self.first_names[&*place.like]
                    .iter()
                    .filter_map(|id| id.checked_sub(self.first.props.len()));
                let namesakes = ids.map(|it| &self.first.bodies[it]);
                let own = namesakes
                    .filter(|it| it.transform[..3] == like.transform[..3] && it.cell == like.cell);
                let nearest = own.min_by_key(|it| {
                    (glam::DVec3::from(it.anchor).distance(like.anchor.into())).to_bits()
                });
                nearest
                    .map(|it| Item::Body(it.clone()).moved(&by, prop.cell))
                    .into_iter()
                    .collect()
            }
            None => model
                .body_at(prop.cell, prop.name.clone(), &transform)
                .map(Item::Body)
                .into_iter()
                .collect(),
        };
        for mut item in [Item::Prop(prop)].into_iter().chain(bodies) {
            if let Item::Body(body) = &mut item {
                body.name = place.prop.clone().into();
            }
            let (id, thing) = (self.book.next_id, Thing::new(item));
            self.book.next_id += 1;
            self.book
                .names
                .entry(place.prop.clone())
                .or_default()
                .push(id);
            self.book.places.push(thing.area(), id);
            self.book
                .cells
                .entry(thing.item.cell())
                .or_default()
                .push(id);
            self.book.changed.insert(id, thing);
            self.change(id, |thing| thing.is_moved = true);
        }
        Ok(())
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
