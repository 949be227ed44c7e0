//! Why one client has a cell, or has not, and what would change that.

use rustc_hash::FxHashSet;

use super::{
    ClientId, Scheduler, Step, bits::places, client::Client, family::Spot, holding::Slot,
    ledger::Account, tier::Tier,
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

impl Scheduler {
    /// Explains a cell as of the last planning pass. It may read an index page.
    ///
    /// # Errors
    /// If the client is unknown.
    pub fn explain(&self, id: ClientId, key: CellKey) -> Result<Explanation, InputError> {
        let client = self.client(id)?;
        let slot = self.atlas.find(key).and_then(|spot| {
            let (holding, place) = (client.holding_of(spot.chunk)?, spot.place);
            Some(Slot { holding, place })
        });
        let state = slot.map_or(LayerState::Unloaded, |slot| {
            let holding = &client.holdings[slot.holding as usize];
            match [holding.active, holding.held].map(|set| set & slot.bit() != 0) {
                [true, _] => LayerState::Active,
                [_, true] => LayerState::Loaded,
                _ => LayerState::Unloaded,
            }
        });
        let found = match slot {
            Some(slot) => Ok(self.judge(client, client.cell(slot, &self.atlas), Some(slot))),
            None => self.judge_unheld(client, key),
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

    fn judge_unheld(&self, client: &Client, key: CellKey) -> Result<Finding, WorldError> {
        let block = self.world().find_block(key.block())?;
        let block = block.map(|id| self.world().block(id)).transpose()?;
        Ok(match block.as_ref().and_then(|block| block.find(key)) {
            Some(cell) => self.judge(client, cell, None),
            None => finding(
                Cause::Absent,
                "the world has no such cell: nothing was baked there",
                "`openacre inspect` lists the cells",
            ),
        })
    }

    fn judge(&self, client: &Client, cell: CellRef<'_>, slot: Option<Slot>) -> Finding {
        let key = cell.key();
        let mut layers = self.world().layers().iter();
        let layer = layers
            .find(|it| it.id() == key.layer)
            .map_or("", |it| &it.name);
        let layer_state = client.layer_state(key.layer, self.world());
        let mut tiers = self.atlas.tiers.iter();
        let tier = tiers.find(|it| (it.grid, it.level) == (key.grid, key.level));
        let is_used = |slot: &Slot| {
            let holding = &client.holdings[slot.holding as usize];
            (holding.wanted | holding.active) & slot.bit() != 0
        };
        if !cell.channels().intersects(client.channels) || key.level > 0 && !client.takes_proxies()
        {
            let has: Vec<_> = cell.channels().iter().map(|it| it.to_string()).collect();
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
        } else if let Some((slot, tier)) = slot.filter(is_used).zip(tier) {
            let nearness = self.nearness(client, cell, tier).0;
            let waits = self.judge_waiting(client, slot);
            waits.unwrap_or_else(|| self.judge_held(client, slot, layer, nearness))
        } else {
            let (reason, remedy) =
                tier.map_or_else(Default::default, |it| self.nearness(client, cell, it));
            finding(Cause::OutOfRange, reason, remedy)
        }
    }

    /// Where the nearest observer is, and what would bring the cell into range.
    fn nearness(&self, client: &Client, cell: CellRef<'_>, tier: &Tier) -> (String, String) {
        if tier.is_always_loaded {
            return ("its grid is always loaded".into(), String::new());
        }
        let bounds = cell.bounds();
        let nearest = (client.observers[1..].iter())
            .filter(|&&place| self.trackers.get(place).observer.loads(tier))
            .map(|&place| self.exact_region(place, tier))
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
    fn judge_waiting(&self, client: &Client, slot: Slot) -> Option<Finding> {
        let holding = &client.holdings[slot.holding as usize];
        let is = |set: u64| set & slot.bit() != 0;
        let bytes = client.cargo(slot, &self.atlas).bytes(|_| true);
        let limit = (client.flow.largest_load()).min(self.commons.flow.largest_load());
        let ahead = || {
            let ahead = client.queue.best_first().take_while(|&it| it != slot);
            counted(ahead.count() as u64, "other cell")
        };
        Some(if is(holding.loaded()) {
            return None;
        } else if is(holding.refused) && bytes > limit {
            finding(
                Cause::Refused,
                format!("with its assets it is {bytes} bytes, and no load may be over {limit}"),
                "raise bytes_in_flight and bytes_per_tick, or bake smaller cells",
            )
        } else if is(holding.refused) {
            finding(
                Cause::Refused,
                "it, or an asset of it, is damaged or missing",
                "`openacre verify` names the file, and `openacre bake --force` mends it",
            )
        } else if is(holding.failed) {
            let retry = client.retries.get(&slot).copied().unwrap_or_default();
            let wait = retry.due.unwrap_or(0).saturating_sub(self.now) as f64 / 1e9;
            finding(
                Cause::Failed,
                format!(
                    "the client has failed to load it {}",
                    counted(retry.failures.into(), "time")
                ),
                format!("it is offered again in {wait:.1} s"),
            )
        } else if is(holding.denied) {
            let (wanted, allowance) = (client.ledger.total(Account::Wanted), client.allowance);
            let whose = match allowance < client.budget {
                true => "share of the overall budget",
                false => "budget",
            };
            let [top, least] = self.least_bytes(client, slot);
            let is_root = holding.roots & slot.bit() != 0;
            let too_small = (least > allowance).then(|| {
                if is_root {
                    format!("it alone takes {least} bytes with its assets")
                } else if top > allowance {
                    format!("its top proxy alone takes {top} bytes with its assets")
                } else {
                    format!("it takes {least} bytes with its siblings and proxies")
                }
            });
            match too_small {
                Some(need) => finding(
                    Cause::Budget,
                    format!("{need}, which is more than the client's whole {whose} of {allowance}"),
                    format!("raise resident_bytes to at least {least}, or bake smaller cells"),
                ),
                None => finding(
                    Cause::Budget,
                    format!(
                        "the client wants {wanted} bytes, and its {whose} of {allowance} went to better cells"
                    ),
                    format!(
                        "raise resident_bytes by {}, or raise the cell's priority",
                        wanted.saturating_sub(allowance)
                    ),
                ),
            }
        } else if is(holding.owing()) {
            finding(
                Cause::Client,
                "the client has not acked its last step",
                "ack it",
            )
        } else if client.is_reading {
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
    fn least_bytes(&self, client: &Client, slot: Slot) -> [u64; 2] {
        let (atlas, mut assets) = (&self.atlas, FxHashSet::default());
        let mut bytes = |chunk: u32, cells: u64| -> u64 {
            let chunk = atlas.chunk(chunk);
            let is_sent = |&it: &u8| atlas.cell(chunk, it).channels().intersects(client.channels);
            let cargos =
                (places(cells).filter(is_sent)).map(|it| atlas.cargo(chunk, it, client.channels));
            cargos
                .map(|it| it.bytes(|asset| assets.insert(asset.hash)))
                .sum()
        };
        let parent = |it: &Spot| {
            let cells = it.bit() & !client.roots_of(it.chunk, atlas);
            atlas.parents(it.chunk, cells).next().map(|it| it.0)
        };
        let (chunk, place) = (client.holdings[slot.holding as usize].chunk, slot.place);
        let lineage: Vec<_> = std::iter::successors(Some(Spot { chunk, place }), parent).collect();
        let top = lineage[lineage.len() - 1];
        let top = bytes(top.chunk, top.bit());
        let families = lineage[1..].iter().flat_map(|&proxy| atlas.children(proxy));
        [
            top,
            families.fold(top, |sum, (chunk, cells)| sum + bytes(chunk, cells)),
        ]
    }

    fn judge_held(&self, client: &Client, slot: Slot, layer: &str, nearness: String) -> Finding {
        let holding = &client.holdings[slot.holding as usize];
        let is = |set: u64| set & slot.bit() != 0;
        let goes = "it goes when no observer is near, after its grid's unload_delay";
        if is(holding.owed[Step::Activate as usize]) {
            finding(
                Cause::Client,
                "the client has not acked its activation",
                "ack it",
            )
        } else if is(holding.active & (holding.watched | holding.open)) {
            finding(Cause::InRange, nearness, goes)
        } else if is(holding.active & (holding.near | !holding.wanted)) {
            let reason = format!("it has left the range: {nearness}");
            finding(
                Cause::Leaving,
                reason,
                "it goes after unload_delay, once any proxy of it has come",
            )
        } else if is(holding.active) {
            let reason = "a sibling is in range, and siblings replace their proxy together";
            finding(
                Cause::Sibling,
                reason,
                "it goes when no observer is near any of them",
            )
        } else if is(holding.descends) {
            let reason = "its children are shown, and it is kept for when they go";
            finding(
                Cause::Replaced,
                reason,
                "it is shown when no observer is near any of them",
            )
        } else if holding.layer != LayerState::Active {
            let reason = format!("its layer {layer:?} is loaded, but not active");
            finding(
                Cause::LayerInactive,
                reason,
                format!("set the layer {layer:?} to active"),
            )
        } else if !self.is_to_be_shown(client, slot) {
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

    fn is_to_be_shown(&self, client: &Client, slot: Slot) -> bool {
        let holding = &client.holdings[slot.holding as usize];
        let is_lit = |Spot { chunk, place }| {
            let above = client.holding_of(chunk);
            above.is_some_and(|it| client.holdings[it as usize].lit_open >> place & 1 != 0)
        };
        let mut parents = self
            .atlas
            .parents(holding.chunk, slot.bit() & !holding.roots);
        (holding.lit | holding.lit_open) & slot.bit() != 0 || parents.any(|(it, _)| is_lit(it))
    }
}
