//! Edits, applied over what the world file describes. A bake replays a journal here, and a live world
//! adds to one, so the two cannot disagree.
//!
//! An edit is first *booked*: noted against each cell of ground and each prop that it reaches, which
//! costs microseconds. *Settling* then does the geometry for those whose books have changed.

mod booking;
mod earth;
mod editor;
mod fracture;
mod garden;
mod history;
mod journal;
mod ledger;
mod limits;
mod stroke;
mod thing;
mod things;
mod tile;
mod tool;
mod worked;

use std::collections::BTreeSet;

use openacre_foliage::Area;
use openacre_protocol::edit::{Edit, Op, Piece};
use openacre_worldpart::{CellKey, ContentHash};

pub(crate) use editor::{Request, Started, edit_until_closed};
pub(super) use history::Checkpoints;
pub(super) use thing::spread;
pub(super) use worked::{Cut, Worked};

use super::foliage::Planting;
use super::ground::Ground;
use super::population::{Population, run_in};
use super::stage::{Inputs, Set};
use crate::error::{Error, Fault};
use booking::{plants_reached_by, step_hash};
use earth::Earth;
use garden::Garden;
use journal::{Outcome, Record};
use ledger::Ledger;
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
    /// What settling has changed, and no cell shows yet.
    changes: Changes,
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
        let contents = set
            .source
            .edits
            .as_ref()
            .map(|it| journal::read(&set.source.folder.join(it)));
        let contents = contents.transpose()?.unwrap_or_default();
        warnings.extend(contents.warning);
        (!contents.records.is_empty())
            .then(|| Self::new(set, ground, contents.records, checkpoints, warnings))
            .transpose()
    }

    fn new(
        set: Set<'a>,
        ground: &mut Option<Ground<'a>>,
        records: Vec<Record>,
        checkpoints: Checkpoints,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let _span = tracing::info_span!("replay_edits", count = records.len()).entered();
        let planting = Planting::plan(set, ground.as_ref(), &[], None)?;
        let mut works = Self {
            set,
            ledger: Ledger::default(),
            earth: Earth::default(),
            things: Things::new(set.first, set.library, set.grids),
            plant_reach: planting.as_ref().map_or(0.0, Planting::whole_reach),
            garden: planting.map(|it| {
                it.with_site(Area::new([0.0; 2], [0.0; 2]), |site| {
                    Garden::new(it.stock(), site)
                })
            }),
            checkpoints,
            changes: Changes::default(),
        };
        records
            .into_iter()
            .for_each(|record| works.ledger.push(record));
        works.replay(ground.as_ref());
        works.settle(ground);
        warnings.extend(
            works
                .stranded()
                .chain(std::mem::take(&mut works.changes).problems),
        );
        works.save();
        Ok(works)
    }

    fn stranded(&self) -> impl Iterator<Item = String> + use<> {
        let stranded = self
            .ledger
            .entries
            .iter()
            .filter_map(|it| Some((&it.record.edit.id, it.problem.as_ref()?)));
        let lines: Vec<_> = stranded
            .map(|(id, problem)| format!("edit {id:?} is kept, but not applied: {problem}"))
            .collect();
        lines.into_iter()
    }

    /// Takes a new edit into the history, and returns the pieces of what it broke. If it is refused,
    /// nothing changes.
    fn accept(
        &mut self,
        edit: Edit,
        ground: &mut Option<Ground<'_>>,
    ) -> Result<Vec<Piece>, String> {
        self.ledger.check(&edit).map_err(explain)?;
        let (parts, mut outcomes, mut pieces) =
            (limits::parts_of(&edit.op), Vec::new(), Vec::new());
        for (index, op) in parts.iter().enumerate() {
            let booked = self
                .work_out(op, &edit, ground, &mut pieces)
                .and_then(|outcome| {
                    self.book(
                        op,
                        &outcome,
                        step_hash(&edit, index, op, &outcome),
                        ground.as_ref(),
                    )?;
                    Ok(outcome)
                });
            match booked {
                Ok(outcome) => outcomes.push(outcome),
                Err(cause) if parts.len() == 1 => return Err(cause),
                Err(cause) => {
                    if index > 0 {
                        self.replay(ground.as_ref());
                    }
                    return Err(format!("edits[{index}]: {cause}"));
                }
            }
        }
        if outcomes.iter().all(|it| *it == Outcome::default()) {
            outcomes.clear();
        }
        let rewrites_history = parts.is_empty() && !self.retract(&edit.op);
        self.ledger.push(Record { edit, outcomes });
        if rewrites_history {
            let known: BTreeSet<_> = self.stranded().collect();
            self.replay(ground.as_ref());
            self.changes
                .problems
                .extend(self.stranded().filter(|it| !known.contains(it)));
        }
        Ok(pieces)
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
        if let Some(region) = plants_reached_by(op)?.filter(|_| self.garden.is_some()) {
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

    /// Brings ground and props up to date with the books.
    fn settle(&mut self, ground: &mut Option<Ground<'_>>) {
        let _span = tracing::debug_span!("settle").entered();
        if let Some(ground) = ground {
            self.earth
                .settle(ground, &self.checkpoints, &mut self.changes);
        }
        self.things.settle(&self.checkpoints, &mut self.changes);
        self.garden
            .iter_mut()
            .for_each(|it| it.settle(&mut self.changes));
    }

    fn save(&mut self) {
        self.earth.save(&self.checkpoints);
        self.things.save(&self.checkpoints);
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
