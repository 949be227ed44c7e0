//! Where an edit changes the world: to hold it to the regions that it must keep to, and to tell which
//! edits need not wait for each other.

use openacre_baker::props::area_under;
use openacre_foliage::Area;
use openacre_protocol::edit::{Edit, EditError, ErrorCode, Op, Shape, Surfaces};

use super::EditedWorld;
use crate::foliage::region_of;
use crate::journal::{Name, Operation, ops_of};
use crate::terrain::{Stroke, area_of_disk, squares_round_samples};
use crate::{limits, tool};

/// An edit is heavy from this many square metres of ground, or triangles to cut with or to cut.
const HEAVY_AREA: f64 = 1000.0;
const HEAVY_TRIANGLES: usize = 5000;
/// About what any shape but a mesh costs, so that a long batch of them is heavy too.
const TRIANGLES_OF_A_SHAPE: usize = 300;
/// Undoing an edit replays the later ones there, which may be many from this many records back.
const HEAVY_AGE: usize = 1000;

/// What an edit is likely to bear on, as the world now is. Only the order of work depends on it.
#[derive(Default)]
pub(crate) struct Reach {
    pub(crate) areas: Vec<Area>,
    /// The ids of edits and plants, and the names of layers.
    words: Vec<String>,
    names: Vec<Name>,
    is_everywhere: bool,
    /// Whether it would keep others waiting for long.
    pub(crate) is_heavy: bool,
}

impl Reach {
    /// Whether the two bear on the same thing, or on places within `margin` of each other.
    pub(crate) fn meets(&self, other: &Self, margin: f64) -> bool {
        let is_near = |own: &Area| {
            other
                .areas
                .iter()
                .any(|it| it.overlap(&own.grown(margin)).is_some())
        };
        self.is_everywhere
            || other.is_everywhere
            || self.words.iter().any(|it| other.words.contains(it))
            || self.names.iter().any(|it| other.names.contains(it))
            || self.areas.iter().any(is_near)
    }
}

fn point([x, _, z]: [f64; 3]) -> Area {
    Area::new([x, z], [x, z])
}

/// Refuses an edit unless each of `areas` lies in one of its regions, if it has any.
pub(super) fn check_within(
    edit: &Edit,
    areas: impl FnOnce() -> Vec<Area>,
) -> Result<(), EditError> {
    let Some(regions) = &edit.within else {
        return Ok(());
    };
    let is_allowed = |&Area { min, max }: &Area| {
        (regions.iter())
            .any(|&[x0, z0, x1, z1]| x0 <= min[0] && z0 <= min[1] && max[0] <= x1 && max[1] <= z1)
    };
    let Some(Area {
        min: [x0, z0],
        max: [x1, z1],
    }) = areas().into_iter().find(|it| !is_allowed(it))
    else {
        return Ok(());
    };
    Err(EditError::new(
        ErrorCode::Unauthorized,
        format!(
            "it would change what lies from x = {x0:.2}, z = {z0:.2} to x = {x1:.2}, z = {z1:.2}, which is not within one of the regions that it may"
        ),
    ))
}

impl EditedWorld<'_> {
    /// Where an operation changes terrain and plants, and where its shape cuts.
    pub(super) fn areas_of(&self, operation: Operation<'_>) -> Vec<Area> {
        let stroke = || Stroke::of(operation, self.terrain.as_ref()).ok().flatten();
        let mut areas = match operation.op {
            Op::Subtract(carve) | Op::Add(carve) => {
                return Vec::from_iter(tool::bounds_of(&carve.shape).map(area_under));
            }
            Op::Smooth(brush) => {
                let shifted = operation
                    .outcome
                    .shifts
                    .as_ref()
                    .and_then(|it| it.area_moved());
                [area_of_disk(brush.center, brush.radius)]
                    .into_iter()
                    .chain(shifted)
                    .collect()
            }
            _ => stroke().map_or_else(Vec::new, |it| it.areas()),
        };
        if let Some(terrain) = &self.terrain {
            for area in &mut areas {
                *area = squares_round_samples(terrain, *area).map_or(*area, |it| it.union(*area));
            }
        }
        if !matches!(operation.op, Op::Road(_)) {
            areas.extend(region_of(operation).ok().flatten().map(|it| it.bounds()));
        }
        if let Some(foliage) = &self.foliage_edits {
            areas.extend(
                operation
                    .plants()
                    .iter()
                    .flat_map(|it| foliage.ends_of_move(it.id)),
            );
        }
        areas
    }

    /// Where the prop or the entity with this name now is.
    pub(super) fn areas_named(&self, name: &Name) -> Vec<Area> {
        match name {
            Name::Prop(name) => self.prop_edits.areas_named(name),
            Name::Entity(id) => Vec::from_iter(self.entity_edits.position(id).map(point)),
        }
    }

    /// As [`EditedWorld::areas_of`], with all of what it names, unless it only cuts that.
    pub(super) fn areas_with_named(&self, operation: Operation<'_>) -> Vec<Area> {
        let name = operation
            .name()
            .filter(|_| !matches!(operation.op, Op::Subtract(_) | Op::Add(_)));
        let mut areas = self.areas_of(operation);
        areas.extend(name.iter().flat_map(|it| self.areas_named(it)));
        areas
    }

    pub(crate) fn reach_of(&self, edit: &Edit) -> Reach {
        let mut reach = Reach::default();
        reach.words.push(edit.id.clone());
        let Op::Undo { edit: id } = &edit.op else {
            self.add_reach(&edit.op, &mut reach);
            return reach;
        };
        reach.words.push(id.clone());
        if let Some(first) = self.log.find(id).and_then(|it| self.log.first_undone(it)) {
            self.add_reach(&self.log.record(first).edit.op, &mut reach);
            reach.is_heavy |= self.log.end().0 - first.0 > HEAVY_AGE;
        }
        reach
    }

    fn add_reach(&self, op: &Op, reach: &mut Reach) {
        reach.is_everywhere = matches!(op, Op::SwitchLayer { .. });
        if limits::check(op).is_err() {
            return;
        }
        let (mut square_metres, mut triangles) = (0.0, 0);
        for op in ops_of(op) {
            let (operation, first) = (Operation::proposed(op), reach.areas.len());
            reach.areas.extend(self.areas_of(operation));
            let own = &reach.areas[first..];
            square_metres += own
                .iter()
                .map(|it| it.size()[0] * it.size()[1])
                .sum::<f64>();
            match op {
                Op::Subtract(carve) | Op::Add(carve) => {
                    triangles += match &carve.shape {
                        Shape::Mesh { triangles, .. } => triangles.len(),
                        _ => TRIANGLES_OF_A_SHAPE,
                    };
                    let over = own.iter().filter(|_| carve.only != Some(Surfaces::Terrain));
                    triangles += over
                        .map(|&it| self.prop_edits.uncut_triangles_over(it))
                        .sum::<usize>();
                }
                Op::Fracture(_) => reach.is_heavy = true,
                Op::Place(it) => reach.areas.push(point(it.position)),
                Op::Move(it) => reach.areas.push(point(it.position)),
                Op::RemovePlant { plant } => reach.words.push(plant.clone()),
                Op::ReplacePlant(it) => reach.words.push(it.plant.clone()),
                _ => {}
            }
            // An entity is in no one's way.
            let prop = operation.prop_name().into_iter();
            reach
                .areas
                .extend(prop.flat_map(|it| self.prop_edits.areas_named(it)));
            reach.names.extend(operation.name());
        }
        reach.is_heavy |= square_metres >= HEAVY_AREA || triangles >= HEAVY_TRIANGLES;
    }
}
