//! Drives a path search through its phases, all at once or a slice at a time.

use glam::DVec3;

use super::cones::{Cones, Progress, Terms};
use super::reach::{Flood, Rules};
use super::route::Route;
use super::two_levels::{Status, TwoLevels};
use super::{Budget, LOOKUP_STEPS, Outcome, Path, PathOptions, Planning, Scratch};
use crate::coarse::TileGraph;
use crate::mesh::Key;
use crate::{Location, NavError, NavMesh};

/// The fast search overrates the distance still to go by this much, which bounds how much longer
/// than the shortest its paths are (Pohl, "Heuristic search viewed as path finding in a graph").
const HASTE: f64 = 1.03;
/// Where the cost changes, crossings are tried this share of the whole distance apart, but no
/// closer than this many metres. A long path loses as little, in proportion, as a short one.
const SAMPLE_SHARE: f64 = 0.04;
const FINEST_SAMPLES: f64 = 0.5;
/// By default, ends that are this many tiles apart are planned in two levels: if costs differ, and
/// if they do not.
const FAR_WITH_COSTS: f64 = 0.5;
const FAR: f64 = 32.0;
/// Nearer ends get this many steps in one level first, likewise.
const PATIENCE_WITH_COSTS: usize = 2_000;
const PATIENCE: usize = 50_000;
/// What it counts as to find the reachable point nearest to an end that is not.
const NEAREST_STEPS: usize = 64 * LOOKUP_STEPS;

#[derive(Clone, Copy, Debug, Default)]
enum Phase {
    /// Finding out whether the end can be reached, because the labels cannot tell.
    Probing,
    OneLevel,
    TwoLevels,
    #[default]
    Done,
}

#[derive(Debug, Default)]
pub(crate) struct Search {
    ends: Option<[Location; 2]>,
    options: PathOptions,
    /// The state of the mesh that the work so far holds for.
    revision: u64,
    /// Whether the mesh has changed, somewhere else, since the labels were asked.
    has_old_labels: bool,
    phase: Phase,
    terms: Terms,
    /// What the path will be, once it is known that the goal can be reached.
    outcome: Option<Outcome>,
    /// Steps left in this phase before another is tried.
    patience: usize,
    flood: Flood,
    cones: Cones,
    pub(crate) two_levels: TwoLevels,
    route: Route,
    path: Path,
}

impl NavMesh {
    /// Finds a path. It lives in `scratch` until the next search: clone it to keep it.
    ///
    /// The start's own polygon can be left even if the filter does not allow it.
    ///
    /// # Errors
    /// If an end is stale. A path that falls short says so in its [outcome](Path::outcome).
    pub fn find_path<'s>(
        &self,
        start: Location,
        end: Location,
        options: &PathOptions,
        scratch: &'s mut Scratch,
    ) -> Result<&'s Path, NavError> {
        self.begin_path(start, end, options, scratch)?;
        self.continue_path(usize::MAX, scratch)?;
        Ok(&scratch.search.path)
    }

    /// Sets up a sliced search, for [`Self::continue_path`] to carry out. Queries other than path
    /// searches may use the same scratch meanwhile.
    ///
    /// # Errors
    /// If an end is stale. A path that falls short says so in its [outcome](Path::outcome).
    pub fn begin_path(
        &self,
        start: Location,
        end: Location,
        options: &PathOptions,
        scratch: &mut Scratch,
    ) -> Result<(), NavError> {
        let search = &mut scratch.search;
        search.ends = Some([start, end]);
        search.options.clone_from(options);
        if options.exact {
            search.options.filter.level_costs();
        }
        search.two_levels.forget_unless_shared();
        let ends = [self.resolve(start)?, self.resolve(end)?];
        search.restart(self, ends, &mut scratch.budget);
        Ok(())
    }

    /// Takes `budget` steps, each about the work of looking across one polygon, and gives the path
    /// once it is found. It is the path that [`Self::find_path`] would give. A slice runs over by at
    /// most one piece of work that cannot be split, such as finding one tile's costs.
    ///
    /// Tiles may come and go between slices. If the search has been in or beside one, it starts
    /// again; if one held its start or end, that is [`NavError::Stale`].
    ///
    /// # Errors
    /// If no search was begun in `scratch`, or its start or end has gone stale.
    pub fn continue_path<'s>(
        &self,
        budget: usize,
        scratch: &'s mut Scratch,
    ) -> Result<Option<&'s Path>, NavError> {
        scratch.budget.set(budget);
        self.resume_path(scratch)
    }

    /// As [`Self::continue_path`], with what is left of the scratch's budget.
    pub(crate) fn resume_path<'s>(
        &self,
        scratch: &'s mut Scratch,
    ) -> Result<Option<&'s Path>, NavError> {
        let (search, budget) = (&mut scratch.search, &mut scratch.budget);
        let [start, end] = search.ends.ok_or(NavError::Argument {
            name: "the scratch",
            rule: "given to `begin_path` first",
        })?;
        let ends = [self.resolve(start)?, self.resolve(end)?];
        if search.revision != self.revision {
            search.has_old_labels = true;
            if !search.survives_changes(self) {
                search.restart(self, ends, budget);
            }
        }
        search.revision = self.revision;
        while !budget.is_spent() {
            match search.phase {
                Phase::Probing => search.probe(self, ends, budget),
                Phase::OneLevel => search.advance_one_level(self, ends, budget),
                Phase::TwoLevels => search.advance_two_levels(self, ends, budget),
                Phase::Done => break,
            }
        }
        Ok(matches!(search.phase, Phase::Done).then_some(&search.path))
    }
}

fn rules<'a>(mesh: &'a NavMesh, options: &'a PathOptions) -> Rules<'a> {
    Rules {
        mesh,
        filter: &options.filter,
        links: !options.exact,
    }
}

type Ends = [(Key, DVec3); 2];

impl Search {
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    fn survives_changes(&self, mesh: &NavMesh) -> bool {
        let untouched = |key: Key| {
            (mesh.slots.get(key.slot as usize)).is_some_and(|tile| tile.changed <= self.revision)
        };
        match self.phase {
            Phase::Probing => self.flood.polygons.iter().copied().all(untouched),
            _ if self.outcome == Some(Outcome::Partial) => false,
            Phase::OneLevel => {
                // A tile that has come elsewhere may be the first with a shut or a dear polygon.
                let now = Terms::new(mesh, &self.options.filter, DVec3::ZERO, self.terms.goal);
                (now.is_plain || !self.terms.is_plain)
                    && untouched(self.terms.goal.0)
                    && self.cones.polygons().all(untouched)
            }
            Phase::TwoLevels => {
                let tables = mesh.tables(&self.options.filter);
                !tables.has_huge_tile && self.two_levels.is_current(TileGraph::new(mesh, &tables))
            }
            Phase::Done => false,
        }
    }

    fn restart(&mut self, mesh: &NavMesh, [start, end]: Ends, budget: &mut Budget) {
        (self.revision, self.has_old_labels) = (mesh.revision, false);
        self.path.clear();
        (self.phase, self.outcome) = (Phase::Done, None);
        let rules = rules(mesh, &self.options);
        let labels_agree = self.flood.islands_lead_to(rules, start.0, Some(end.0));
        if !labels_agree && !self.options.partial {
            return;
        }
        if !rules.labels_suffice() {
            self.set_terms(mesh, [start, end]);
            if labels_agree && self.is_far(mesh, start) && self.suits_two_levels(mesh, start) {
                // Most ends can be reached, and this finds out sooner than a flood.
                let tiles = self.tiles_apart(mesh, start) as usize;
                self.begin_two_levels(256 + 8 * tiles.saturating_mul(tiles).min(1 << 24));
            } else {
                self.begin_probing(start);
            }
        } else if labels_agree {
            self.aim(mesh, [start, end], Outcome::Complete);
        } else {
            let reachable = |key| self.flood.islands.contains(&mesh.islands().of(mesh, key));
            let goal = mesh.closest(end.1, f64::INFINITY, reachable, |_| true);
            budget.spend(NEAREST_STEPS);
            self.aim(mesh, [start, goal.unwrap_or(start)], Outcome::Partial);
        }
    }

    fn begin_probing(&mut self, start: (Key, DVec3)) {
        self.flood.begin(start.0);
        self.phase = Phase::Probing;
    }

    fn probe(&mut self, mesh: &NavMesh, [start, end]: Ends, budget: &mut Budget) {
        budget.spend(1);
        match self.flood.advance(rules(mesh, &self.options), end) {
            None => {}
            Some(true) => self.aim(mesh, [start, end], Outcome::Complete),
            Some(false) if self.options.partial => {
                let reachable = |key| self.flood.seen.contains(&key);
                let goal = mesh.closest(end.1, f64::INFINITY, reachable, |_| true);
                budget.spend(NEAREST_STEPS);
                self.aim(mesh, [start, goal.unwrap_or(start)], Outcome::Partial);
            }
            Some(false) => self.phase = Phase::Done,
        }
    }

    fn set_terms(&mut self, mesh: &NavMesh, [start, goal]: Ends) {
        self.terms = Terms::new(mesh, &self.options.filter, start.1, goal);
        self.terms.haste = if self.options.exact { 1.0 } else { HASTE };
        self.terms.sample_spacing =
            (SAMPLE_SHARE * mesh.space.distance(start.1, goal.1)).max(FINEST_SAMPLES);
    }

    /// Begins the search for a goal that can be reached.
    fn aim(&mut self, mesh: &NavMesh, ends: Ends, outcome: Outcome) {
        self.set_terms(mesh, ends);
        self.outcome = Some(outcome);
        if self.is_far(mesh, ends[0]) && self.suits_two_levels(mesh, ends[0]) {
            return self.begin_two_levels(usize::MAX);
        }
        self.cones.begin(ends[0]);
        self.phase = Phase::OneLevel;
        self.patience = if self.terms.rates_differ {
            PATIENCE_WITH_COSTS
        } else {
            PATIENCE
        };
    }

    fn tiles_apart(&self, mesh: &NavMesh, start: (Key, DVec3)) -> f64 {
        let width = |key: Key| mesh.space.width(&mesh.slot(key.slot).extent);
        mesh.space.distance(start.1, self.terms.goal.1)
            / width(start.0).max(width(self.terms.goal.0))
    }

    fn is_far(&self, mesh: &NavMesh, start: (Key, DVec3)) -> bool {
        // A shared field is worth having even where one search alone would not need it.
        let least = match self.options.planning {
            Planning::TwoLevels => 0.0,
            _ if self.terms.rates_differ || self.two_levels.is_shared => FAR_WITH_COSTS,
            _ => FAR,
        };
        self.tiles_apart(mesh, start) >= least
    }

    /// The coarse level knows no way that stays in one tile, nor any out of a shut polygon.
    fn suits_two_levels(&self, mesh: &NavMesh, (start, _): (Key, DVec3)) -> bool {
        let (goal, filter) = (self.terms.goal.0, &self.options.filter);
        let part = |key: Key| (key.slot, mesh.entry(key).part);
        !self.options.exact
            && self.options.planning != Planning::OneLevel
            && part(start) != part(goal)
            && filter.allows(mesh.entry(start))
            && filter.allows(mesh.entry(goal))
            && !mesh.tables(filter).has_huge_tile
    }

    fn begin_two_levels(&mut self, patience: usize) {
        self.two_levels.begin();
        (self.phase, self.patience) = (Phase::TwoLevels, patience);
    }

    fn finish(&mut self, mesh: &NavMesh, budget: &mut Budget) {
        (self.route).write(rules(mesh, &self.options), &self.terms, &mut self.path);
        budget.spend(self.route.stops.len() / 2);
        self.path.outcome = self.outcome.unwrap_or(Outcome::Complete);
        self.phase = Phase::Done;
    }

    fn advance_one_level(&mut self, mesh: &NavMesh, ends: Ends, budget: &mut Budget) {
        let rules = rules(mesh, &self.options);
        // Rows of roots make a step under unequal costs about twice the work.
        let weight = 1 + usize::from(self.terms.rates_differ);
        let allowed = budget.left().div_ceil(weight).min(self.patience);
        let (progress, taken) = self.cones.advance(rules, &self.terms, allowed);
        budget.spend(taken * weight);
        self.patience -= taken;
        match progress {
            Progress::Going if self.patience > 0 => {}
            Progress::Going if self.suits_two_levels(mesh, ends[0]) => {
                self.begin_two_levels(usize::MAX);
            }
            Progress::Going => self.patience = usize::MAX,
            Progress::Arrived(node) => {
                self.route.trace(rules, &self.terms, &self.cones, node);
                self.finish(mesh, budget);
            }
            Progress::Exhausted if self.has_old_labels => self.restart(mesh, ends, budget),
            Progress::Exhausted => self.phase = Phase::Done,
        }
    }

    fn advance_two_levels(&mut self, mesh: &NavMesh, ends: Ends, budget: &mut Budget) {
        let tables = mesh.tables(&self.options.filter);
        let (graph, terms) = (TileGraph::new(mesh, &tables), &self.terms);
        let (patience, route) = (&mut self.patience, &mut self.route);
        match (self.two_levels).advance(graph, terms, ends[0], route, patience, budget) {
            Status::Going => {}
            Status::Found => {
                self.route.pull_taut(rules(mesh, &self.options), terms);
                budget.spend(self.route.stops.len());
                self.finish(mesh, budget);
            }
            Status::Failed if self.outcome.is_none() => self.begin_probing(ends[0]),
            Status::Failed if self.has_old_labels => self.restart(mesh, ends, budget),
            Status::Failed => self.phase = Phase::Done,
        }
    }
}
