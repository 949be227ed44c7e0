//! Books cutting, removing, moving and placing. One that fails has changed nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use openacre_mesh_core::{Matrix, matrix};
use openacre_ops::Operation;
use openacre_protocol::edit::{Move, Place};
use openacre_worldpart::{Bounds, ContentHash};

use super::{Id, Things};
use crate::baking::edits::area_under;
use crate::baking::edits::thing::{Item, Thing};
use crate::baking::edits::tool::Tool;
use crate::baking::grids::{cell_at, centre};
use crate::baking::population::{PlacedProp, Site};
use crate::baking::pose::Pose;
use crate::source::Home;

/// Every later change to a prop looks at all the cells under it.
const MAX_PROP_SIZE: f64 = 2048.0;

fn check_size(Bounds { min, max }: Bounds) -> Result<(), String> {
    match (0..3).all(|axis| max[axis] - min[axis] <= MAX_PROP_SIZE) {
        true => Ok(()),
        false => Err(format!("the prop would be over {MAX_PROP_SIZE} m across")),
    }
}

impl Things<'_> {
    /// Applies a tool to the prop with this name, or to everything that it touches.
    pub(in super::super) fn cut(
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
        for &id in &ids {
            self.change(id, |thing| thing.cut(hash, &tool));
        }
        self.book
            .reached
            .extend((!ids.is_empty()).then_some((hash, ids)));
        Ok(())
    }

    /// Takes one subtraction out of the things that it reached.
    pub(in super::super) fn retract(&mut self, hash: ContentHash) {
        for id in self.book.reached.remove(&hash).unwrap_or_default() {
            self.change(id, |thing| thing.cuts.retract(hash));
        }
    }

    pub(in super::super) fn remove(&mut self, name: &str) -> Result<(), String> {
        for (id, _) in self.one(name)? {
            self.change(id, |thing| thing.is_removed = true);
        }
        Ok(())
    }

    pub(in super::super) fn shift(&mut self, to: &Move) -> Result<(), String> {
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

    pub(in super::super) fn place(&mut self, place: &Place) -> Result<(), String> {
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
}
