//! What an operation does to the things that share the name that it gives. One that fails has
//! changed nothing.

use openacre_mesh_core::{Matrix, matrix};
use openacre_protocol::edit::{Move, Op, Place};
use openacre_worldpart::Bounds;

use super::item::Item;
use super::thing::Stance;
use super::{Id, Things};
use crate::baking::edits::part::Part;
use crate::baking::edits::tool;
use crate::baking::grids::{cell_at, centre};
use crate::baking::population::{PlacedProp, Site};
use crate::baking::pose::Pose;
use crate::source::Home;

/// The props and bodies that stand under one name, in order of id.
pub(in super::super) type Family<'a> = Vec<(Id, Stance<'a>)>;

/// Every later change to a prop looks at all the cells under it.
const MAX_PROP_SIZE: f64 = 2048.0;

fn check_size(Bounds { min, max }: Bounds) -> Result<(), String> {
    match (0..3).all(|axis| max[axis] - min[axis] <= MAX_PROP_SIZE) {
        true => Ok(()),
        false => Err(format!("the prop would be over {MAX_PROP_SIZE} m across")),
    }
}

/// The family's only prop, which comes before its bodies.
fn head_of<'f, 'a>(family: &'f Family<'a>, name: &str) -> Result<&'f Stance<'a>, String> {
    let props = family
        .iter()
        .filter(|(_, it)| matches!(it.item, Item::Prop(_)));
    match props.count() {
        0 => Err(format!("no prop is called {name:?}")),
        1 => Ok(&family[0].1),
        count => Err(format!(
            "{count} props are called {name:?}; give this one a name of its own"
        )),
    }
}

/// As [`head_of`], for an operation that needs its shape.
pub(super) fn shaped_head_of<'f, 'a>(
    family: &'f Family<'a>,
    name: &str,
) -> Result<&'f Stance<'a>, String> {
    (Some(head_of(family, name)?).filter(|it| it.item.can_be_cut()))
        .ok_or_else(|| format!("{name:?} is an engine's asset, whose shape only the engine has"))
}

impl<'a> Things<'a> {
    /// `family` is that of the prop that the part names.
    pub(in super::super) fn enact(
        &self,
        part: Part<'_>,
        family: &mut Family<'a>,
    ) -> Result<(), String> {
        let name = part.prop().unwrap_or_default();
        match part.op {
            Op::Subtract(_) => _ = shaped_head_of(family, name)?,
            Op::Add(carve) => {
                let shape = tool::bounds_of(&carve.shape).ok_or("shape: it is empty")?;
                let reach = shaped_head_of(family, name)?.reach();
                let grown = reach.union(&Bounds {
                    min: shape.min,
                    max: shape.max,
                });
                if grown != reach {
                    check_size(grown)?;
                }
                family.iter_mut().for_each(|(_, it)| it.grow(shape));
            }
            Op::Place(_) if !family.is_empty() => {
                return Err(format!("there is a prop called {name:?} already"));
            }
            Op::Place(place) => {
                let items = self.items_of(place)?.into_iter().map(Stance::new);
                family.extend((self.id_placed_by(part.id)..).zip(items));
            }
            Op::Move(to) => self.shift(to, family)?,
            _ => {
                head_of(family, name)?;
                family.clear();
            }
        }
        Ok(())
    }

    fn shift(&self, to: &Move, family: &mut Family<'a>) -> Result<(), String> {
        let Item::Prop(prop) = &head_of(family, &to.prop)?.item else {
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
        for (_, stance) in family {
            stance.move_to(
                matrix::multiply(&by, &stance.item.transform()),
                cell,
                middle,
            );
        }
        Ok(())
    }

    /// The new prop, and then its body if it has one.
    pub(super) fn items_of(&self, place: &Place) -> Result<Vec<Item<'a>>, String> {
        let like = self
            .first_names
            .get(&*place.like)
            .and_then(|ids| self.first.props.get(ids[0] as usize));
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
        let mut body = match like {
            Some(like) => {
                let back =
                    matrix::inverse(&like.transform).ok_or("the prop that it is like is flat")?;
                let by = matrix::multiply(&prop.transform, &back);
                let ids = self.first_names[&*place.like]
                    .iter()
                    .filter_map(|&id| (id as usize).checked_sub(self.first.props.len()));
                let namesakes = ids.map(|it| &self.first.bodies[it]);
                let own = namesakes
                    .filter(|it| it.transform[..3] == like.transform[..3] && it.cell == like.cell);
                let nearest = own.min_by_key(|it| {
                    (glam::DVec3::from(it.anchor).distance(like.anchor.into())).to_bits()
                });
                nearest.map(|it| {
                    Item::Body(it.clone()).at(matrix::multiply(&by, &it.transform), prop.cell)
                })
            }
            None => model
                .body_at(prop.cell, prop.name.clone(), &transform)
                .map(Item::Body),
        };
        if let Some(Item::Body(body)) = &mut body {
            body.name = place.prop.clone().into();
        }
        Ok([Item::Prop(prop)].into_iter().chain(body).collect())
    }
}
