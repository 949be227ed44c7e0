//! Drives a path search through its phases, all at once or a slice at a time.

use glam::DVec3;

use super::cones::{Cones, Progress, Terms};
use super::reach::{Flood, Rules};
use super::route::Route;
use super::{Outcome, Path, PathOptions, Scratch};
use crate::mesh::Key;
use crate::{Location, NavError, NavMesh};

/// The fast search overrates the distance still to go by this much, which bounds how much longer
/// than the shortest its paths are (Pohl, "Heuristic search viewed as path finding in a graph").
const HASTE: f64 = 1.03;
/// Where the cost changes, crossings are tried this share of the whole distance apart, but no
/// closer than this many metres. A long path loses as little, in proportion, as a short one.
const SAMPLE_SHARE: f64 = 0.04;
const FINEST_SAMPLES: f64 = 0.5;

#[derive(Clone, Copy, Debug, Default)]
enum Phase {
    /// Finding out whether the end can be reached, because the labels cannot tell.
    Probing,
    Searching(Terms, Outcome),
    #[default]
    Done,
}

#[derive(Debug, Default)]
pub(super) struct Search {
    ends: Option<[Location; 2]>,
    options: PathOptions,
    /// The state of the mesh that the work so far holds for.
    revision: u64,
    /// Whether the mesh has changed, somewhere else, since the labels were asked.
    has_old_labels: bool,
    phase: Phase,
    flood: Flood,
    cones: Cones,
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
        search.restart(self, [self.resolve(start)?, self.resolve(end)?]);
        Ok(())
    }

    /// Takes at most `budget` steps, each across one polygon, and gives the path once it is found.
    /// It is the path that [`Self::find_path`] would give.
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
        let search = &mut scratch.search;
        let [start, end] = search.ends.ok_or(NavError::Argument {
            name: "the scratch",
            rule: "given to `begin_path` first",
        })?;
        let ends = [self.resolve(start)?, self.resolve(end)?];
        if search.revision != self.revision {
            search.has_old_labels = true;
            if !search.survives_changes(self) {
                search.restart(self, ends);
            }
        }
        search.revision = self.revision;
        for _ in 0..budget {
            match search.phase {
                Phase::Probing => search.probe(self, ends),
                Phase::Searching(terms, outcome) => search.advance(self, ends, &terms, outcome),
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

impl Search {
    fn survives_changes(&self, mesh: &NavMesh) -> bool {
        let untouched = |key: Key| {
            (mesh.slots.get(key.slot as usize)).is_some_and(|tile| tile.changed <= self.revision)
        };
        match self.phase {
            Phase::Searching(terms, Outcome::Complete) => {
                untouched(terms.goal.0) && self.cones.polygons().all(untouched)
            }
            Phase::Probing => self.flood.polygons.iter().copied().all(untouched),
            _ => false,
        }
    }

    fn restart(&mut self, mesh: &NavMesh, [start, end]: [(Key, DVec3); 2]) {
        (self.revision, self.has_old_labels) = (mesh.revision, false);
        self.path.clear();
        self.phase = Phase::Done;
        let rules = rules(mesh, &self.options);
        let labels_agree = self.flood.islands_lead_to(rules, start.0, Some(end.0));
        if !labels_agree && !self.options.partial {
            return;
        }
        if !rules.labels_suffice() {
            self.flood.begin(start.0);
            self.phase = Phase::Probing;
        } else if labels_agree {
            self.aim(mesh, start, end, Outcome::Complete);
        } else {
            let reachable = |key| self.flood.islands.contains(&mesh.islands().of(mesh, key));
            let goal = mesh.closest(end.1, f64::INFINITY, reachable, |_| true);
            self.aim(mesh, start, goal.unwrap_or(start), Outcome::Partial);
        }
    }

    fn probe(&mut self, mesh: &NavMesh, [start, end]: [(Key, DVec3); 2]) {
        match self.flood.advance(rules(mesh, &self.options), end) {
            None => {}
            Some(true) => self.aim(mesh, start, end, Outcome::Complete),
            Some(false) if self.options.partial => {
                let reachable = |key| self.flood.seen.contains(&key);
                let goal = mesh.closest(end.1, f64::INFINITY, reachable, |_| true);
                self.aim(mesh, start, goal.unwrap_or(start), Outcome::Partial);
            }
            Some(false) => self.phase = Phase::Done,
        }
    }

    fn aim(&mut self, mesh: &NavMesh, start: (Key, DVec3), goal: (Key, DVec3), outcome: Outcome) {
        let islands = mesh.islands();
        let costs =
            (self.options.filter).costs_of(islands.polygon_kinds.areas | islands.link_areas);
        let costs = costs.filter(|cost| cost.is_finite());
        let least = costs.clone().reduce(f32::min).unwrap_or(1.0);
        let terms = Terms {
            goal,
            radius: start.1.length(),
            haste: if self.options.exact { 1.0 } else { HASTE },
            least_rate: least.into(),
            sample_spacing: (SAMPLE_SHARE * mesh.space.distance(start.1, goal.1))
                .max(FINEST_SAMPLES),
            rates_differ: costs.into_iter().any(|cost| cost != least),
        };
        self.cones.begin(start);
        self.phase = Phase::Searching(terms, outcome);
    }

    fn advance(
        &mut self,
        mesh: &NavMesh,
        ends: [(Key, DVec3); 2],
        terms: &Terms,
        outcome: Outcome,
    ) {
        let rules = rules(mesh, &self.options);
        match self.cones.advance(rules, terms) {
            Progress::Going => return,
            Progress::Arrived(node) => {
                self.route.trace(rules, terms, &self.cones, node);
                self.route.write(rules, terms, &mut self.path);
                self.path.outcome = outcome;
            }
            Progress::Exhausted if self.has_old_labels => return self.restart(mesh, ends),
            Progress::Exhausted => {}
        }
        self.phase = Phase::Done;
    }
}
