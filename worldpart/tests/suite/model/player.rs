//! One client as the model sees it: only through its decisions. Each check is a promise of the docs.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::Duration,
};

use openacre_worldpart::{
    CellKey, ContentHash, Explanation, FinerLevel, LayerState, NameId, Observer, Shape, Swap,
    Target,
    schedule::{Limits, ObserverId, Step},
};

use super::{
    facts::{Cell, Facts, channel_sets},
    worlds::ground,
};

pub(super) struct Held {
    pub(super) cell: Rc<Cell>,
    pub(super) last: Step,
    /// For each step, whether its ack is owed.
    pub(super) owes: [bool; 4],
}

#[derive(Default)]
pub(super) struct Player {
    pub(super) limits: Limits,
    /// A budget of its own, or an overall one.
    pub(super) has_budget: bool,
    pub(super) channels: usize,
    pub(super) layers: BTreeMap<NameId, LayerState>,
    pub(super) chosen_layers: BTreeSet<NameId>,
    pub(super) observers: BTreeMap<ObserverId, Observer>,
    /// Each revision that is still charged, or still owes an ack.
    pub(super) held: BTreeMap<ContentHash, Held>,
    pub(super) active: BTreeMap<CellKey, ContentHash>,
    /// The [`ground`] of each active cell.
    pub(super) drawn: BTreeSet<CellKey>,
    pub(super) assets: BTreeMap<ContentHash, u64>,
    pub(super) levels: BTreeMap<ContentHash, FinerLevel>,
    /// Levels that it was told are damaged, and that have not come since.
    pub(super) damaged_levels: BTreeSet<ContentHash>,
    /// What it has lowered its budget to.
    pub(super) lowered: Option<u64>,
    /// Bytes of the assets that have come since the last load.
    pub(super) fresh_asset_bytes: u64,
    pub(super) resident: u64,
    pub(super) owed: BTreeMap<u64, (Step, ContentHash, u64, Duration)>,
    /// A ticket that it will never ack.
    pub(super) lost: Option<u64>,
    pub(super) in_flight: [u64; 2],
    pub(super) this_tick: [u64; 2],
    /// The swap under way, and how many of its decisions have come.
    pub(super) swap: Option<(Swap, u64)>,
    pub(super) last_in_range: BTreeMap<ContentHash, Duration>,
    pub(super) refused: BTreeSet<ContentHash>,
    /// Cells whose load it failed, and when.
    pub(super) failed: BTreeMap<ContentHash, Duration>,
    /// Since it was last at rest, there has been a new revision.
    pub(super) is_revised: bool,
    /// The last pass did not finish with it, so its next decisions may follow from earlier inputs.
    pub(super) is_behind: bool,
    /// The full-detail squares that were covered, and in view, after the last pass.
    pub(super) covered: BTreeSet<CellKey>,
}

fn lineage(key: CellKey) -> impl Iterator<Item = CellKey> {
    std::iter::successors(Some(key), |it| (it.level < 4).then(|| it.parent()))
}

impl Player {
    pub(super) fn layer(&self, cell: &Cell) -> LayerState {
        *self
            .layers
            .get(&cell.key.layer)
            .unwrap_or(&LayerState::Active)
    }

    pub(super) fn takes(&self, cell: &Cell) -> bool {
        cell.bytes[self.channels].is_some() && self.layer(cell) != LayerState::Unloaded
    }

    fn takes_proxies(&self) -> bool {
        self.channels != 1
    }

    pub(super) fn assets_of<'a>(
        &self,
        cell: &'a Cell,
    ) -> impl Iterator<Item = (ContentHash, u64)> + use<'a> {
        let channels = channel_sets()[self.channels];
        (cell.assets.iter().filter(move |it| channels.contains(it.2))).map(|it| (it.0, it.1))
    }

    pub(super) fn cost<'a>(&self, cells: impl Iterator<Item = &'a Cell>) -> u64 {
        let mut assets = BTreeMap::new();
        let own = cells.inspect(|cell| assets.extend(self.assets_of(cell)));
        own.filter_map(|cell| cell.bytes[self.channels])
            .sum::<u64>()
            + assets.values().sum::<u64>()
    }

    fn shows(&self, cell: &Cell, wants: impl Fn(&Cell, &Observer) -> bool) -> bool {
        let mut observers = self.observers.values();
        self.layer(cell) == LayerState::Active
            && (cell.grid.always_loaded
                || observers.any(|it| it.target == Target::Active && wants(cell, it)))
    }

    pub(super) fn has_in_range(&self, cell: &Cell) -> bool {
        let is_in_range = self.observers.values().any(|it| cell.is_in_range(it));
        self.takes(cell) && (is_in_range || cell.grid.always_loaded)
    }

    /// Whether it, a sibling or a descendant of one may be near an observer with this target.
    pub(super) fn may_want(&self, cell: &Cell, facts: &Facts, target: Option<Target>) -> bool {
        fn any_below(cell: &Cell, facts: &Facts, is_near: &impl Fn(&Cell) -> bool) -> bool {
            let mut children = facts.children.get(&cell.key).into_iter().flatten();
            is_near(cell) || children.any(|child| any_below(child, facts, is_near))
        }
        let observers =
            || (self.observers.values()).filter(|it| target.is_none_or(|to| it.target == to));
        let is_near = |cell: &Cell| observers().any(|it| cell.may_be_near(it));
        cell.grid.always_loaded
            || match facts
                .children
                .get(&cell.key.parent())
                .filter(|_| self.takes_proxies())
            {
                Some(family) => family.iter().any(|it| any_below(it, facts, &is_near)),
                None => any_below(cell, facts, &is_near),
            }
    }

    fn is_loaded(&self, cell: &Cell) -> bool {
        let held = self.held.get(&cell.hash);
        held.is_some_and(|it| it.last != Step::Unload && !it.owes[Step::Load as usize])
    }

    /// In any revision.
    fn is_live(&self, key: CellKey) -> bool {
        (self.active.get(&key)).is_some_and(|it| !self.held[it].owes[Step::Activate as usize])
    }

    fn is_replaced(&self, cell: &Cell, facts: &Facts) -> bool {
        let is_covered = |child: &Rc<Cell>| {
            !self.takes(child)
                || self.active.contains_key(&child.key)
                || self.is_replaced(child, facts)
        };
        !self.active.contains_key(&cell.key)
            && facts
                .children
                .get(&cell.key)
                .is_some_and(|it| it.iter().all(is_covered))
    }

    /// Whether all that is in range of an observer has come.
    pub(super) fn satisfies(&self, observer: &Observer, facts: &Facts) -> bool {
        let mut in_range =
            (facts.cells.values()).filter(|it| it.is_in_range(observer) && self.takes(it));
        in_range.all(|cell| match observer.target {
            Target::Active => {
                self.layer(cell) != LayerState::Active
                    || self.is_live(cell.key)
                    || cell.key.level > 0 && (self.is_revised || self.is_replaced(cell, facts))
            }
            _ => self.is_loaded(cell) || self.is_revised,
        })
    }

    pub(super) fn is_blocked(&self, observer: &Observer, facts: &Facts) -> bool {
        let Some(radius) = observer
            .must_have
            .filter(|_| observer.target == Target::Active)
        else {
            return false;
        };
        facts.cells.values().any(|cell| {
            cell.key.level == 0
                && cell.distance(observer) <= radius
                && cell.is_in_range(observer)
                && self.takes(cell)
                && self.layer(cell) == LayerState::Active
                && !self.active.contains_key(&cell.key)
        })
    }

    /// The model's test of range is the whole truth for this observer.
    pub(super) fn is_exact(&self, observer: &Observer) -> bool {
        !matches!(observer.shape, Shape::Sector { .. }) && !self.is_revised
    }

    pub(super) fn draw(&mut self, cell: &Cell) {
        let key = ground(cell);
        let is_below =
            |other: &CellKey| other.level < key.level && lineage(*other).any(|it| it == key);
        assert!(!self.is_drawn(key), "{key:?} is drawn twice");
        assert!(
            key.level == 0 || !self.drawn.iter().any(is_below),
            "{key:?} overlaps its cells"
        );
        self.drawn.insert(key);
        let before = self.active.insert(cell.key, cell.hash);
        assert_eq!(before, None, "{:?} is active twice", cell.key);
    }

    /// By a cell or a proxy of any revision.
    fn is_drawn(&self, ground: CellKey) -> bool {
        lineage(ground).any(|it| self.drawn.contains(&it))
    }

    /// Ground that was covered stays so while its top proxy, or with none the cell, is in range.
    pub(super) fn check_for_holes(&mut self, facts: &Facts) {
        let before = std::mem::take(&mut self.covered);
        let is_excused = !self.refused.is_empty()
            || !self.failed.is_empty()
            || self.has_budget && self.is_revised;
        let is_top = |cell: &&Rc<Cell>| {
            if self.takes_proxies() {
                cell.key.level == cell.grid.hlod_levels
            } else {
                cell.key.level == 0
            }
        };
        let mut covered = BTreeSet::new();
        for top in facts.cells.values().filter(is_top) {
            if !self.shows(top, Cell::is_in_range) || self.has_budget && !self.is_loaded(top) {
                continue;
            }
            let mut stack = vec![top];
            while let Some(cell) = stack.pop() {
                match facts.children.get(&cell.key) {
                    Some(children) => stack.extend(children),
                    None if !self.takes(cell) => {}
                    None if self.is_drawn(ground(cell)) => _ = covered.insert(ground(cell)),
                    None => assert!(
                        is_excused || !before.contains(&ground(cell)),
                        "a hole at {:?}",
                        cell.key
                    ),
                }
            }
        }
        self.covered = covered;
    }

    pub(super) fn check_at_rest(
        &self,
        facts: &Facts,
        assured: u64,
        explain: impl Fn(CellKey) -> Explanation,
    ) {
        let held = || self.held.values().map(|it| &*it.cell);
        let cells = self.resident - self.level_bytes();
        assert_eq!(cells, self.cost(held()), "an asset was left behind");
        assert!(
            self.lowered.is_none_or(|it| self.resident <= it),
            "it is over its lowered budget"
        );
        for cell in held() {
            let key = cell.key;
            assert_eq!(
                facts.cells.get(&key).map(|it| it.hash),
                Some(cell.hash),
                "{key:?} is old"
            );
            let cell = &facts.cells[&key];
            assert!(
                self.takes(cell) && self.may_want(cell, facts, None),
                "{key:?} is held in vain"
            );
            let may_show = self.layer(cell) == LayerState::Active
                && self.may_want(cell, facts, Some(Target::Active));
            assert!(
                may_show || !self.active.contains_key(&key),
                "{key:?} is shown in vain"
            );
        }
        let is_hindered = |cell: &Cell| {
            let top = lineage(cell.key).find(|it| it.level == cell.grid.hlod_levels);
            let in_tree = |other: &Rc<Cell>| lineage(other.key).any(|it| Some(it) == top);
            (facts.cells.values()).any(|it| self.refused.contains(&it.hash) && in_tree(it))
        };
        let is_wanted = |cell: &Cell| {
            let is_ahead = self.observers.values().any(|it| cell.is_ahead(it));
            self.takes(cell) && (is_ahead || cell.grid.always_loaded)
        };
        for cell in facts.cells.values().filter(|cell| is_wanted(cell)) {
            let key = cell.key;
            if !self.held.contains_key(&cell.hash) {
                let is_excused =
                    self.refused.contains(&cell.hash) || self.crowds_out(cell, facts, assured);
                assert!(
                    is_excused,
                    "it would fit in place of worse cells: {:?}",
                    explain(key)
                );
            } else if self.shows(cell, Cell::is_ahead) && !self.has_budget {
                let is_shown = self.is_live(key) || self.is_replaced(cell, facts);
                assert!(
                    is_shown || is_hindered(cell),
                    "it is not shown: {:?}",
                    explain(key)
                );
            }
        }
    }

    fn level_bytes(&self) -> u64 {
        self.levels.values().map(|it| it.asset.bytes()).sum()
    }

    pub(super) fn has_level(&self, of: ContentHash, number: u32) -> bool {
        (self.levels.values()).any(|it| it.of == of && it.asset.level() == number)
    }

    /// No level is held in vain, or in place of a cell; and none that is in range and fits is missing.
    pub(super) fn check_levels_at_rest(&self, facts: &Facts, assured: u64, largest_load: u64) {
        let held = || self.held.values().map(|it| &*facts.cells[&it.cell.key]);
        for hash in self.levels.keys() {
            let is_wanted = |cell: &Cell| {
                let mut listed = cell.levels.iter().filter(|it| it.asset.hash() == *hash);
                listed.any(|level| {
                    cell.grid.always_loaded
                        || self.observers.values().any(|it| cell.may_want(level, it))
                })
            };
            assert!(held().any(is_wanted), "a level is held in vain");
        }
        let is_missing = |cell: &&Rc<Cell>| {
            self.has_in_range(cell)
                && !self.held.contains_key(&cell.hash)
                && !self.refused.contains(&cell.hash)
        };
        if let Some(cell) = facts.cells.values().find(is_missing) {
            return assert!(
                self.levels.is_empty(),
                "a level has the room of {:?}",
                cell.key
            );
        }
        let channels = channel_sets()[self.channels];
        // A cell beyond the range may be what is left out, and any observer's margins may bring those.
        let most_wanted =
            (facts.cells.values()).filter(|it| self.takes(it) && self.may_want(it, facts, None));
        let cells = self.cost(most_wanted.map(|it| &**it));
        for cell in held().filter(|it| it.key.level == 0) {
            for level in cell
                .levels
                .iter()
                .filter(|it| channels.contains(it.asset.channel()))
            {
                let (asset, range) = (level.asset, f64::from(level.distance));
                let is_near = |it: &Observer| {
                    cell.is_in_range(it) && cell.distance(it) <= range * it.range_scale
                };
                let is_excused = asset.level() > 1 && !self.has_level(level.of, asset.level() - 1)
                    || self.damaged_levels.contains(&asset.hash())
                    || asset.bytes() > largest_load
                    || cells + cells / 8 + self.level_bytes() + asset.bytes() > assured;
                assert!(
                    is_excused
                        || self.levels.contains_key(&asset.hash())
                        || !self.observers.values().any(is_near),
                    "{level:?} of {:?} is in range, and would fit",
                    cell.key
                );
            }
        }
    }

    /// Whether the cells that are not clearly worse leave no room for `missing`.
    fn crowds_out(&self, missing: &Cell, facts: &Facts, assured: u64) -> bool {
        let is_flat = |cell: &Cell| cell.grid.hlod_levels == 0 || !self.takes_proxies();
        // The best that any observer may think of a cell, and the worst that the keenest one may.
        let rank = |cell: &Cell, it: &Observer, is_generous: bool| {
            let (distance, sign) = (cell.distance(it), if is_generous { -1.0 } else { 1.0 });
            let must_have = it
                .must_have
                .filter(|_| cell.key.level == 0)
                .is_some_and(|radius| distance + sign * 40.0 <= radius);
            let lead = it.look_ahead * it.velocity.iter().map(|it| it.abs()).sum::<f64>();
            let class = if must_have {
                i32::MIN
            } else {
                -cell.priority - it.priority
            };
            (class, (distance + sign * (40.0 + lead)).max(0.0) as i64)
        };
        let observers = || self.observers.values();
        let keenest = observers().filter(|it| missing.is_ahead(it));
        let worst = keenest
            .map(|it| rank(missing, it, false))
            .min()
            .unwrap_or((i32::MIN, 0));
        let is_clearly_worse = |cell: &Cell| {
            let best = observers()
                .filter(|it| cell.may_be_near(it))
                .map(|it| rank(cell, it, true));
            is_flat(cell) && !cell.grid.always_loaded && best.min().is_some_and(|best| best > worst)
        };
        let kept = self
            .held
            .values()
            .map(|it| &*facts.cells[&it.cell.key])
            .filter(|it| !is_clearly_worse(it));
        // It comes only with its ancestors and their siblings.
        let line = lineage(missing.key).filter(|_| self.takes_proxies());
        let kin = line.flat_map(|key| {
            let family = facts.children.get(&key.parent()).into_iter().flatten();
            family.chain(facts.cells.get(&key))
        });
        let mut all: BTreeMap<_, _> = kept
            .chain(kin.map(|it| &**it))
            .map(|it| (it.hash, it))
            .collect();
        all.insert(missing.hash, missing);
        self.cost(all.into_values()) > assured
    }
}
