//! Edits, applied over what the world file describes. A bake replays a journal here, and a live world
//! adds to one, so the two cannot disagree.
//!
//! An edit is first *booked*: noted against each cell of ground and each prop that it reaches, which
//! costs microseconds. *Settling* then does the geometry for those whose books have changed. Both the
//! books and the geometry are kept as checkpoints.

mod booking;
mod checkpoints;
mod earth;
mod editor;
mod estimate;
mod fracture;
mod garden;
mod history;
mod journal;
mod ledger;
mod limits;
mod pairs;
mod part;
mod snapshot;
mod stroke;
#[cfg(test)]
mod tests;
mod things;
mod tile;
mod tool;
mod worked;

use std::collections::BTreeSet;

use openacre_foliage::Area;
use openacre_protocol::edit::{Edit, EditState, Op, Piece};
use openacre_worldpart::{CellKey, ContentHash};

pub(super) use checkpoints::Checkpoints;
pub(crate) use editor::{Request, Started, edit_until_closed};
pub(super) use things::spread;
pub(super) use worked::{Cut, Worked};

use super::foliage::Planting;
use super::ground::Ground;
use super::population::{Population, run_in};
use super::stage::{Inputs, Set};
use crate::error::{Error, Fault};
use earth::Earth;
use garden::Garden;
use journal::{Journal, Outcome};
use ledger::Ledger;
use part::{PartId, operations_of};
use stroke::Shifts;
use things::Things;

pub(super) struct Works<'a> {
    set: Set<'a>,
    ledger: Ledger,
    earth: Earth,
    things: Things<'a>,
    /// `None` in a world with no foliage.
    garden: Option<Garden>,
    /// How far from a change plants can be altered, or their trunks reach.
    plant_reach: f64,
    checkpoints: Checkpoints,
    /// Covers all that booking reads of the world file.
    premises: ContentHash,
    /// How many records the last snapshot covers.
    in_snapshot: usize,
    /// What settling has changed, and no cell shows yet.
    changes: Changes,
    /// What the edits since this was last reset have worked out, and hold in memory.
    result_bytes: usize,
}

#[derive(Default)]
struct Changes {
    /// Cells whose props or bodies have changed.
    cells: BTreeSet<CellKey>,
    /// Where ground, props or plants have.
    areas: Vec<Area>,
    /// Cuts that failed, and so changed nothing.
    problems: Vec<String>,
}

/// Some cells to build, and the areas that building them reads.
pub(super) struct Scope {
    pub(super) cells: BTreeSet<CellKey>,
    areas: Vec<Area>,
}

fn area_under(min: [f64; 3], max: [f64; 3]) -> Area {
    Area::new([min[0], min[2]], [max[0], max[2]])
}

fn explain(fault: Fault) -> String {
    format!("{}: {}", fault.key, fault.message)
}

impl<'a> Works<'a> {
    /// The world file's journal, applied to `ground`; `None` if there are no edits. Adds its warnings.
    pub(super) fn of_source(
        set: Set<'a>,
        ground: &mut Option<Ground<'a>>,
        checkpoints: Checkpoints,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Self>, Error> {
        let path = set.source.edits.as_ref();
        let journal = path.map(|it| Journal::read(&set.source.folder.join(it)));
        let Some(journal) = journal.transpose()?.filter(Journal::has_more) else {
            return Ok(None);
        };
        let mut works = Self::new(set, ground, vec![journal], checkpoints, warnings)?;
        works.save(true);
        Ok(Some(works))
    }

    fn new(
        set: Set<'a>,
        ground: &mut Option<Ground<'a>>,
        journals: Vec<Journal>,
        checkpoints: Checkpoints,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let _span = tracing::info_span!("replay_edits").entered();
        let planting = Planting::plan(set, ground.as_ref(), &[], None)?;
        let mut works = Self {
            set,
            ledger: Ledger::new(journals),
            earth: Earth::default(),
            things: Things::new(set.first, set.library, set.grids),
            plant_reach: planting.as_ref().map_or(0.0, Planting::whole_reach),
            garden: planting.map(|it| {
                it.with_site(Area::new([0.0; 2], [0.0; 2]), |site| {
                    Garden::new(it.stock(), site)
                })
            }),
            checkpoints,
            premises: ContentHash::default(),
            in_snapshot: 0,
            changes: Changes::default(),
            result_bytes: 0,
        };
        works.premises = works.premises(ground.as_ref());
        works.restore(ground.as_ref());
        let records = works.ledger.read_on(warnings)?;
        works.book_records(records, ground.as_ref());
        works.settle(ground);
        let stranded = works.ledger.stranded();
        warnings.extend(stranded.filter_map(|it| works.ledger.warning(it)));
        warnings.extend(std::mem::take(&mut works.changes).problems);
        Ok(works)
    }

    /// Takes a new edit into the history, and returns the pieces of what it broke. If it is refused,
    /// nothing changes.
    fn accept(
        &mut self,
        edit: &Edit,
        ground: &mut Option<Ground<'_>>,
    ) -> Result<Vec<Piece>, String> {
        self.ledger.check(edit).map_err(explain)?;
        let (operations, mut pieces) = (operations_of(&edit.op), Vec::new());
        let (place, mut result_bytes) = (self.ledger.push(edit.clone()), 0);
        (self.check_estimates(place, ground.as_ref()))
            .inspect_err(|_| self.ledger.truncate(place))?;
        if operations.is_empty() {
            let stranded = self.rebook(place, true, ground.as_ref()).into_iter();
            (self.changes.problems).extend(stranded.filter_map(|it| self.ledger.warning(it)));
            return Ok(pieces);
        }
        self.ledger.set_state(place, EditState::Applied);
        for (index, op) in operations.iter().enumerate() {
            let known_pieces = pieces.len();
            let booked = self
                .work_out(op, edit, ground, &mut pieces)
                .and_then(|outcome| {
                    result_bytes += estimate::result_bytes(&outcome, &pieces[known_pieces..]);
                    if result_bytes > estimate::MAX_RESULT_BYTES {
                        return Err("its results pass 64 MiB; make it smaller, or split it".into());
                    }
                    self.ledger.set_outcome(index, operations.len(), outcome);
                    let record = self.ledger.record(place);
                    self.book(record.part(PartId::new(place, index)), ground.as_ref())
                });
            let Err(cause) = booked else { continue };
            match index {
                0 => self.ledger.truncate(place),
                _ => self.withdraw(place, ground.as_ref()),
            }
            return Err(match operations.len() {
                1 => cause,
                _ => format!("edits[{index}]: {cause}"),
            });
        }
        self.result_bytes += result_bytes;
        Ok(pieces)
    }

    /// Refuses an edit that would take too much memory, before any of it is done.
    fn check_estimates(&self, place: usize, ground: Option<&Ground<'_>>) -> Result<(), String> {
        let record = self.ledger.record(place);
        if let Some(garden) = &self.garden {
            estimate::check_plants(operations_of(&record.edit.op), &garden.species)?;
        }
        ground.map_or(Ok(()), |it| {
            estimate::check_terrain(record.parts(place), it)
        })
    }

    /// Takes back the edits from place `first`, which are in no journal yet.
    fn withdraw(&mut self, first: usize, ground: Option<&Ground<'_>>) {
        self.rebook(first, false, ground);
        self.ledger.truncate(first);
    }

    /// Does the part of an operation that reads the world as it now is.
    fn work_out(
        &mut self,
        op: &Op,
        edit: &Edit,
        ground: &mut Option<Ground<'_>>,
        pieces: &mut Vec<Piece>,
    ) -> Result<Outcome, String> {
        let mut outcome = Outcome::default();
        match op {
            Op::Subtract(carve) | Op::Add(carve) => tool::check(&carve.shape)?,
            Op::Smooth(brush) => {
                self.settle(ground);
                outcome.shifts = ground
                    .as_ref()
                    .map(|ground| Shifts::smoothing(brush, ground));
            }
            Op::Fracture(asked) => {
                self.settle(ground);
                let (mesh, transform) = self.things.mesh_of(&asked.prop)?;
                pieces.extend(fracture::pieces_of(&mesh, &transform, asked)?);
            }
            _ => {}
        }
        if let Some(region) = garden::region_of(op)?.filter(|_| self.garden.is_some()) {
            self.settle(ground);
            // Spacing is kept from plants just outside the brush too.
            let near = region.bounds().grown(self.plant_reach);
            let scope = Scope {
                cells: BTreeSet::new(),
                areas: vec![near.grown(self.plant_reach)],
            };
            let seed = u128::from_be_bytes(ContentHash::of(edit.id.as_bytes()).to_bytes()) as u64;
            let tend = |planting: Option<&Planting<'_>>| {
                let planting = planting.expect("there is a garden");
                Ok(planting.with_site(near, |site| {
                    garden::tend(op, region, seed, site, &planting.layers)
                }))
            };
            outcome.plants = self
                .with_planting(ground.as_ref(), Some(&scope), tend)
                .map_err(|it| it.to_string())??;
        }
        Ok(outcome)
    }

    /// Brings ground, props and plants up to date with the books.
    fn settle(&mut self, ground: &mut Option<Ground<'_>>) {
        let _span = tracing::debug_span!("settle").entered();
        let (ledger, checkpoints, changes) = (&self.ledger, &self.checkpoints, &mut self.changes);
        if let Some(ground) = ground {
            self.earth.settle(ground, ledger, checkpoints, changes);
        }
        self.things.settle(ledger, checkpoints, changes);
        if let Some(garden) = &mut self.garden {
            garden.settle(ledger, changes);
        }
    }

    /// Brings the checkpoints up to date. Call it once settled, with no edit pending.
    fn save(&mut self, is_last: bool) {
        self.earth.save(&self.checkpoints);
        self.things.save(&self.checkpoints);
        if is_last || self.is_snapshot_due() {
            self.take_snapshot();
        }
        self.ledger.close_records();
    }

    fn with_planting<T>(
        &self,
        ground: Option<&Ground<'_>>,
        scope: Option<&Scope>,
        work: impl FnOnce(Option<&Planting<'_>>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Some(garden) = &self.garden else {
            return work(None);
        };
        let (props, stock) = (
            self.things.footprints(scope),
            garden.stock(scope.map(|it| &it.areas[..])),
        );
        work(Planting::plan(self.set, ground, &props, Some(stock))?.as_ref())
    }

    /// Runs `work` on the edited world: all of it, or at least all that a scope's cells are built from.
    pub(super) fn with_inputs<T>(
        &self,
        ground: Option<&Ground<'_>>,
        scope: Option<&Scope>,
        work: impl FnOnce(&Inputs<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (mut population, entities): (Population<'_>, _) =
            (self.things.population(scope), &self.set.first.entities);
        population.bodies.extend(
            ground
                .into_iter()
                .flat_map(|it| self.earth.bodies(it, scope.map(|it| &it.areas[..]))),
        );
        population.entities = match scope {
            Some(scope) => scope
                .cells
                .iter()
                .flat_map(|&cell| &entities[run_in(entities, cell, |it| it.cell)])
                .cloned()
                .collect(),
            None => entities.clone(),
        };
        population.sort();
        self.with_planting(ground, scope, |planting| {
            work(&Inputs {
                set: self.set,
                ground,
                population: &population,
                planting,
            })
        })
    }
}
