//! Why one client has a cell, or has not, and what would change that.

use rustc_hash::FxHashSet;

use super::{
    ClientId, Scheduler, Step,
    client::{Account, Client, ClientCell, LevelState},
    resident::{ChunkId, GridLevel, IndexCell},
    tables::{CellMask, bits},
};
use crate::{Cause, CellKey, CellRef, Explanation, InputError, LayerState, WorldError};

pub(crate) const DISK_REMEDY: &str =
    "load sooner, with a velocity and more look_ahead; or read less, with compression or proxies";

type Finding = (Cause, String, String);

fn finding(cause: Cause, reason: impl Into<String>, remedy: impl Into<String>) -> Finding {
    (cause, reason.into(), remedy.into())
}

fn counted(count: u64, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// Reads as `900 B` or `1.25 MiB`.
fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let amount = bytes as f64 / f64::from(10 * power).exp2();
    let decimals = 2_usize.saturating_sub(amount.log10() as usize);
    let amount: f64 = format!("{amount:.decimals$}").parse().unwrap_or(amount);
    format!(
        "{amount} {}",
        ["B", "KiB", "MiB", "GiB", "TiB"][power as usize]
    )
}

/// For a remedy, whose figure goes into a setting.
fn exact_size(bytes: u64) -> String {
    format!("{} ({bytes} bytes)", size(bytes))
}

impl Scheduler {
    /// Explains a cell as of the last planning pass. It may read an index page.
    ///
    /// # Errors
    /// If the client is unknown.
    pub fn explain(&self, id: ClientId, key: CellKey) -> Result<Explanation, InputError> {
        let client = self.client(id)?;
        let cell = self.index.find(key).and_then(|IndexCell { chunk, bit }| {
            let state = client.chunks.id_of(chunk)?;
            Some(ClientCell { state, bit })
        });
        let state = cell.map_or(LayerState::Unloaded, |cell| {
            let state = &client.chunks[cell.state];
            match [state.sent.active(), state.sent.held()].map(|set| set & cell.mask() != 0) {
                [true, _] => LayerState::Active,
                [_, true] => LayerState::Loaded,
                _ => LayerState::Unloaded,
            }
        });
        let found = match cell {
            Some(cell) => Ok(self.diagnose(client, client.entry(cell, &self.index), Some(cell))),
            None => self.diagnose_untracked(client, key),
        };
        let (cause, reason, remedy) = found.unwrap_or_else(|error| {
            finding(
                Cause::Index,
                error.to_string(),
                "mend it with `openacre bake --force`",
            )
        });
        Ok(Explanation {
            cell: self.world().cell_id(key),
            state,
            cause,
            reason,
            remedy,
        })
    }

    fn diagnose_untracked(&self, client: &Client, key: CellKey) -> Result<Finding, WorldError> {
        let block = self.world().find_block(key.block())?;
        let block = block.map(|id| self.world().block(id)).transpose()?;
        Ok(match block.as_ref().and_then(|block| block.find(key)) {
            Some(entry) => self.diagnose(client, entry, None),
            None => finding(
                Cause::Absent,
                "the world has no such cell: nothing was baked there",
                "`openacre inspect` lists the cells",
            ),
        })
    }

    fn diagnose(&self, client: &Client, entry: CellRef<'_>, cell: Option<ClientCell>) -> Finding {
        let key = entry.key();
        let mut layers = self.world().layers().iter();
        let layer = layers
            .find(|it| it.id() == key.layer)
            .map_or("", |it| &it.name);
        let layer_state = client.subscription.layer_state(key.layer, self.world());
        let level = self
            .index
            .find_grid_level(key.grid, key.level)
            .map(|id| self.index.grid_level(id));
        let is_used = |cell: &ClientCell| {
            let state = &client.chunks[cell.state];
            (state.wanted() | state.sent.active()) & cell.mask() != 0
        };
        if !entry.channels().intersects(client.subscription.channels)
            || key.level > 0 && !client.subscription.takes_proxies()
        {
            let has: Vec<_> = entry.channels().iter().map(|it| it.to_string()).collect();
            finding(
                Cause::Channels,
                "it has nothing in this client's channels",
                format!("connect with one of its channels: {}", has.join(", ")),
            )
        } else if layer_state == LayerState::Unloaded {
            finding(
                Cause::LayerUnloaded,
                format!("its layer {layer:?} is unloaded"),
                format!("set the layer {layer:?} to active"),
            )
        } else if let Some((cell, level)) = cell.filter(is_used).zip(level) {
            let distance = self.describe_distance(client, entry, level).0;
            let waits = self.diagnose_waiting(client, cell);
            waits.unwrap_or_else(|| {
                let held = self.diagnose_held(client, cell, layer, distance);
                self.with_levels(held, client, entry)
            })
        } else {
            let (reason, remedy) = level.map_or_else(Default::default, |it| {
                self.describe_distance(client, entry, it)
            });
            finding(Cause::OutOfRange, reason, remedy)
        }
    }

    /// Adds where the finer levels of a held cell's assets stand.
    fn with_levels(&self, found: Finding, client: &Client, entry: CellRef<'_>) -> Finding {
        let (cause, mut reason, mut remedy) = found;
        let channels = client.subscription.channels;
        let listed: FxHashSet<_> = (entry.finer_levels())
            .filter_map(|it| {
                channels
                    .contains(it.asset.channel())
                    .then_some(it.asset.hash)
            })
            .collect();
        if listed.is_empty() {
            return (cause, reason, remedy);
        }
        let in_state = |state| {
            let own = client.levels.iter().filter(move |it| it.1 == state);
            (own.map(|it| it.0.asset)).filter(|it| listed.contains(&it.hash))
        };
        let held = in_state(LevelState::Held).count();
        let all = counted(listed.len() as u64, "finer level");
        reason += &format!("; the client holds {held} of its assets' {all}");
        for (state, what) in [
            (LevelState::Waiting, "on the way"),
            (LevelState::LeftOut, "left out"),
            (LevelState::Damaged, "damaged"),
        ] {
            match in_state(state).count() {
                0 => {}
                count => reason += &format!(", with {count} {what}"),
            }
        }
        let left_out = || in_state(LevelState::LeftOut).map(|it| it.cost);
        let largest = left_out().max().unwrap_or(0);
        if in_state(LevelState::Damaged).next().is_some() {
            remedy =
                "`openacre verify` names the file, and `openacre bake --force` mends it".into();
        } else if largest > client.largest_load(&self.shared) {
            remedy = format!(
                "for full detail, raise bytes_in_flight and bytes_per_tick to {}",
                exact_size(largest)
            );
        } else if largest > 0 {
            let bytes: u64 = left_out().sum();
            remedy = format!(
                "for full detail, raise resident_bytes: those left out take {}",
                exact_size(bytes)
            );
        }
        (cause, reason, remedy)
    }

    /// Where the nearest observer is, and what would bring the cell into range.
    fn describe_distance(
        &self,
        client: &Client,
        entry: CellRef<'_>,
        level: &GridLevel,
    ) -> (String, String) {
        if level.is_always_loaded {
            return ("its grid is always loaded".into(), String::new());
        }
        let bounds = entry.bounds();
        let nearest = (client.observers[1..].iter())
            .filter(|&&observer| self.observers.state(observer).settings.loads(level))
            .map(|&observer| self.exact_region(observer, level))
            .map(|it| {
                (
                    !it.touches(&bounds, 0.0, 0.0),
                    it.distance(&bounds),
                    it.range,
                )
            })
            .min_by(|a, b| a.0.cmp(&b.0).then((a.1 - a.2).total_cmp(&(b.1 - b.2))));
        let Some((is_outside, distance, range)) = nearest else {
            let reason = "the client has no observer that loads its grid";
            return (
                reason.into(),
                "place one, or add the grid to an observer's".into(),
            );
        };
        let facts =
            format!("the nearest observer is {distance:.1} m away, and its range is {range:.1} m");
        if distance > range {
            let short = distance - range;
            (
                facts,
                format!(
                    "come {short:.1} m nearer, or raise loading_range or the observer's range_scale"
                ),
            )
        } else if is_outside {
            let reason = format!(
                "{facts}, but it lies outside the observer's shape or the grid's vertical range"
            );
            (
                reason,
                "turn or climb towards it, widen the shape, or raise vertical_range".into(),
            )
        } else {
            (facts, String::new())
        }
    }

    /// Why a wanted cell is not yet loaded; `None` if it is.
    fn diagnose_waiting(&self, client: &Client, cell: ClientCell) -> Option<Finding> {
        let state = &client.chunks[cell.state];
        let is = |set: CellMask| cell.is_in(set);
        let bytes = client.cost(cell, &self.index).bytes(|_| true);
        let limit = client.largest_load(&self.shared);
        let ahead = || {
            let ahead = client.queue.best_first().take_while(|&it| it != cell);
            counted(ahead.count() as u64, "other cell")
        };
        Some(if is(state.sent.loaded()) {
            return None;
        } else if is(state.excluded.refused()) && bytes > limit {
            finding(
                Cause::Refused,
                format!(
                    "with its assets it is {}, and no load may be over {}",
                    size(bytes),
                    size(limit)
                ),
                "raise bytes_in_flight and bytes_per_tick, or bake smaller cells",
            )
        } else if is(state.excluded.refused()) {
            finding(
                Cause::Refused,
                "it, or an asset of it, is damaged or missing",
                "`openacre verify` names the file, and `openacre bake --force` mends it",
            )
        } else if is(state.excluded.failed()) {
            let retry = client.timers.retry_of(cell);
            let wait = retry.due.unwrap_or(0).saturating_sub(self.now) as f64 / 1e9;
            finding(
                Cause::Failed,
                format!(
                    "the client has failed to load it {}",
                    counted(retry.failures.into(), "time")
                ),
                format!("it is offered again in {wait:.1} s"),
            )
        } else if is(state.excluded.over_budget().cells) {
            let wanted = client.ledger.total(Account::Wanted);
            let allowance = client.budget.allowance;
            let whose = if allowance < client.budget.limit() {
                "share of the overall budget"
            } else {
                "budget"
            };
            let [top, least] = self.least_bytes(client, cell);
            let is_root = state.roots() & cell.mask() != 0;
            let too_small = (least > allowance).then(|| {
                if is_root {
                    format!("it alone takes {} with its assets", size(least))
                } else if top > allowance {
                    format!("its top proxy alone takes {} with its assets", size(top))
                } else {
                    format!("it takes {} with its siblings and proxies", size(least))
                }
            });
            match too_small {
                Some(need) => finding(
                    Cause::Budget,
                    format!(
                        "{need}, which is more than the client's whole {whose} of {}",
                        size(allowance)
                    ),
                    format!(
                        "raise resident_bytes to at least {}, or bake smaller cells",
                        exact_size(least)
                    ),
                ),
                None => finding(
                    Cause::Budget,
                    format!(
                        "the client wants {}, and its {whose} of {} went to better cells",
                        size(wanted),
                        size(allowance)
                    ),
                    format!(
                        "raise resident_bytes by {}, or raise the cell's priority",
                        exact_size(wanted.saturating_sub(allowance))
                    ),
                ),
            }
        } else if is(state.sent.any_unacked()) {
            finding(
                Cause::Client,
                "the client has not acked its last step",
                "ack it",
            )
        } else if client.read_ahead.is_waiting {
            finding(
                Cause::Disk,
                format!("it waits to be read, behind {}", ahead()),
                DISK_REMEDY,
            )
        } else {
            finding(
                Cause::Throttled,
                format!("it waits for acks or for the next tick, behind {}", ahead()),
                "ack sooner, or raise the limits on loads in flight and per tick",
            )
        })
    }

    /// The bytes of a cell's top proxy, and of all that must be held with the cell: its proxies, and the
    /// siblings of it and of them. Each asset counts once.
    fn least_bytes(&self, client: &Client, cell: ClientCell) -> [u64; 2] {
        let index = &self.index;
        let subscription = &client.subscription;
        let mut assets = FxHashSet::default();
        let mut bytes = |chunk: ChunkId, cells: CellMask| -> u64 {
            let chunk = index.chunk(chunk);
            let sent = cells & !subscription.empty_cells_of(chunk, index);
            let costs = bits(sent).map(|bit| index.cost(chunk, bit, subscription.channels));
            costs
                .map(|it| it.bytes(|asset| assets.insert(asset.hash)))
                .sum()
        };
        let parent = |it: &IndexCell| {
            let cells = it.mask() & !subscription.roots_of(index.chunk(it.chunk));
            index.parents(it.chunk, cells).next().map(|it| it.0)
        };
        let lineage: Vec<_> =
            std::iter::successors(Some(client.chunks.index_cell(cell)), parent).collect();
        let top = lineage[lineage.len() - 1];
        let top = bytes(top.chunk, top.mask());
        let siblings = lineage[1..].iter().flat_map(|&proxy| index.children(proxy));
        [
            top,
            siblings.fold(top, |sum, (chunk, cells)| sum + bytes(chunk, cells)),
        ]
    }

    fn diagnose_held(
        &self,
        client: &Client,
        cell: ClientCell,
        layer: &str,
        distance: String,
    ) -> Finding {
        let state = &client.chunks[cell.state];
        let is = |set: CellMask| cell.is_in(set);
        let goes = "it goes when no observer is near, after its grid's unload_delay";
        if is(state.sent.unacked(Step::Activate)) {
            finding(
                Cause::Client,
                "the client has not acked its activation",
                "ack it",
            )
        } else if is(
            state.sent.active() & (state.interest.requested() | state.interest.descendant_needed())
        ) {
            finding(Cause::InRange, distance, goes)
        } else if is(state.sent.active() & (state.interest.needed() | !state.wanted())) {
            let reason = format!("it has left the range: {distance}");
            finding(
                Cause::Leaving,
                reason,
                "it goes after unload_delay, once any proxy of it has come",
            )
        } else if is(state.sent.active()) {
            let reason = "a sibling is in range, and siblings replace their proxy together";
            finding(
                Cause::Sibling,
                reason,
                "it goes when no observer is near any of them",
            )
        } else if is(state.cut.refined()) {
            let reason = "its children are shown, and it is kept for when they go";
            finding(
                Cause::Replaced,
                reason,
                "it is shown when no observer is near any of them",
            )
        } else if state.layer != LayerState::Active {
            let reason = format!("its layer {layer:?} is loaded, but not active");
            finding(
                Cause::LayerInactive,
                reason,
                format!("set the layer {layer:?} to active"),
            )
        } else if !self.is_to_be_shown(client, cell) {
            let reason = "only observers that do not activate want it";
            finding(
                Cause::Preloaded,
                reason,
                "set such an observer's target to active",
            )
        } else {
            let reason = "it is loaded, and waits for the cells that it is to be shown with";
            finding(
                Cause::Swap,
                reason,
                "explain its siblings, and those of its proxies",
            )
        }
    }

    fn is_to_be_shown(&self, client: &Client, cell: ClientCell) -> bool {
        let state = &client.chunks[cell.state];
        let wants_refinement = |proxy: IndexCell| {
            let state = client.chunks.of_chunk(proxy.chunk);
            state.is_some_and(|it| it.interest.descendant_wants_active() & proxy.mask() != 0)
        };
        let mut parents = self
            .index
            .parents(state.chunk, cell.mask() & !state.roots());
        cell.is_in(state.interest.subtree_wants_active())
            || parents.any(|(it, _)| wants_refinement(it))
    }
}
