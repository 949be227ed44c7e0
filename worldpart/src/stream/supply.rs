//! Gets each client's next loads read and verified, just ahead of the scheduler.
//!
//! Only a few reads are ever under way, so the scheduler's queue is the one long queue, and an
//! urgent cell overtakes all the others.

use std::collections::{VecDeque, hash_map::Entry};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Delivery,
    readers::{Job, Lane, Readers, Verdict},
};
use crate::{
    Blob, Block, BlockId, ContentHash, NameId, World, WorldError,
    schedule::{Availability, ClientId, Decision, Host, Part, Step},
};

/// Past this, the record of verified assets starts again, which only costs a second check.
const MAX_VERIFIED_ASSETS: usize = 1 << 18;

pub(super) struct Supply {
    pub(super) world: World,
    pub(super) readers: Readers,
    pub(super) feeds: FxHashMap<ClientId, Feed>,
    verified: Verified,
    /// Each job under way, with the clients that wait for it.
    under_way: FxHashMap<Job, Vec<ClientId>>,
    most_under_way: usize,
    /// Clients with jobs that have not started, which take turns.
    hungry: VecDeque<ClientId>,
}

/// What has passed its checksum. Cells are forgotten with their block of the index.
#[derive(Default)]
struct Verified {
    cells: FxHashMap<BlockId, Box<[bool]>>,
    assets: FxHashSet<ContentHash>,
}

pub(super) struct Feed {
    delivery: Delivery,
    pub(super) is_paused: bool,
    is_hungry: bool,
    /// The parts of its next loads that have not started, most urgent last.
    expected: Vec<(Job, Lane)>,
    /// Expected parts that were started for it, and how they turned out, if they have.
    started: FxHashMap<ContentHash, Option<Verdict>>,
}

impl Verified {
    fn has(&self, job: &Job) -> bool {
        match job.place {
            _ if job.delivery == Delivery::Copied => false,
            Some((block, place)) => self.cells.get(&block).is_some_and(|cells| cells[place]),
            None => self.assets.contains(&job.extent.hash),
        }
    }

    fn set(&mut self, job: &Job, is_whole: bool) {
        match job.place {
            Some((block, place)) => {
                if let Some(cells) = self.cells.get_mut(&block) {
                    cells[place] = is_whole;
                }
            }
            None if is_whole => {
                if self.assets.len() >= MAX_VERIFIED_ASSETS {
                    self.assets.clear();
                }
                self.assets.insert(job.extent.hash);
            }
            None => _ = self.assets.remove(&job.extent.hash),
        }
    }
}

impl Feed {
    pub(super) fn new(delivery: Delivery) -> Self {
        Self {
            delivery,
            is_paused: false,
            is_hungry: false,
            expected: Vec::new(),
            started: FxHashMap::default(),
        }
    }

    fn job(&self, part: Part<'_>) -> Job {
        let (extent, place) = match part {
            Part::Cell(cell) => (cell.extent(), Some(cell.place())),
            Part::Asset(asset) => (asset.extent(), None),
        };
        Job {
            extent,
            place,
            delivery: self.delivery,
        }
    }
}

impl Supply {
    pub(super) fn new(world: World, readers: Readers, most_under_way: usize) -> Self {
        Self {
            world,
            readers,
            feeds: FxHashMap::default(),
            verified: Verified::default(),
            under_way: FxHashMap::default(),
            most_under_way,
            hungry: VecDeque::new(),
        }
    }

    /// Starts jobs while there is room, one for each client in turn.
    pub(super) fn start_jobs(&mut self, mut wake: impl FnMut(ClientId)) {
        while self.under_way.len() < self.most_under_way
            && let Some(client) = self.hungry.pop_front()
        {
            let Some(feed) = self.feeds.get_mut(&client) else {
                continue;
            };
            let Some((job, lane)) = feed.expected.pop() else {
                feed.is_hungry = false;
                continue;
            };
            self.hungry.push_back(client);
            if self.verified.has(&job) {
                // Another client's job did it, while this one waited its turn.
                wake(client);
            } else if let Entry::Vacant(entry) = feed.started.entry(job.extent.hash) {
                entry.insert(None);
                let waiting = self.under_way.entry(job).or_insert_with(|| {
                    self.readers.submit(job, lane);
                    Vec::new()
                });
                if !waiting.contains(&client) {
                    waiting.push(client);
                }
            }
        }
    }

    /// Takes in finished jobs, and wakes the clients that waited for them.
    pub(super) fn collect(&mut self, mut wake: impl FnMut(ClientId)) {
        while let Some((job, verdict)) = self.readers.next_finished() {
            self.verified.set(&job, verdict.is_ok());
            for client in self.under_way.remove(&job).unwrap_or_default() {
                let feed = self.feeds.get_mut(&client);
                if let Some(outcome) = feed.and_then(|feed| feed.started.get_mut(&job.extent.hash))
                {
                    *outcome = Some(verdict.clone());
                    wake(client);
                }
            }
        }
    }

    fn take_bytes(&mut self, client: ClientId, part: Part<'_>) -> Option<Blob> {
        let feed = self.feeds.get_mut(&client)?;
        let extent = feed.job(part).extent;
        let bytes = feed
            .started
            .remove(&extent.hash)
            .flatten()
            .and_then(|verdict| verdict.ok()?);
        match feed.delivery {
            Delivery::Located => None,
            Delivery::Mapped => bytes.or_else(|| extent.map(self.world.storage())),
            Delivery::Copied => bytes,
        }
    }
}

/// The supply, as the host of one planning pass.
pub(super) struct Supplier<'a, F> {
    pub(super) supply: &'a mut Supply,
    pub(super) deliver: F,
}

impl<F: FnMut(ClientId, Decision<'_>, Option<Blob>)> Host for Supplier<'_, F> {
    fn blocks_near(
        &mut self,
        grid: NameId,
        point: [f64; 3],
        reach: f64,
        found: &mut Vec<BlockId>,
    ) -> Result<(), WorldError> {
        self.supply.world.blocks_near(grid, 0, point, reach, found)
    }

    fn block(&mut self, id: BlockId) -> Result<Block, WorldError> {
        let block = self.supply.world.block(id)?;
        self.supply
            .verified
            .cells
            .insert(id, vec![false; block.cells.len()].into());
        Ok(block)
    }

    fn block_released(&mut self, id: BlockId) {
        self.supply.verified.cells.remove(&id);
    }

    fn availability(&mut self, client: ClientId, part: Part<'_>) -> Availability {
        let Some(feed) = self
            .supply
            .feeds
            .get(&client)
            .filter(|feed| !feed.is_paused)
        else {
            return Availability::Pending;
        };
        let job = feed.job(part);
        match feed.started.get(&job.extent.hash) {
            Some(Some(Ok(_))) => Availability::Ready,
            Some(Some(Err(error))) => Availability::Damaged(error.clone()),
            _ if self.supply.verified.has(&job) => Availability::Ready,
            _ => Availability::Pending,
        }
    }

    fn expect(&mut self, client: ClientId, parts: &[Part<'_>]) {
        let Supply {
            feeds,
            verified,
            hungry,
            ..
        } = &mut *self.supply;
        let Some(feed) = feeds.get_mut(&client) else {
            return;
        };
        let mut earlier = std::mem::take(&mut feed.started);
        feed.expected.clear();
        for &part in parts.iter().rev() {
            let job = feed.job(part);
            if let Some(outcome) = earlier.remove(&job.extent.hash) {
                feed.started.insert(job.extent.hash, outcome);
            } else if !feed.started.contains_key(&job.extent.hash) && !verified.has(&job) {
                let overtakes = !feed.started.is_empty();
                feed.expected
                    .push((job, if overtakes { Lane::Urgent } else { Lane::Usual }));
            }
        }
        if !feed.expected.is_empty() && !std::mem::replace(&mut feed.is_hungry, true) {
            hungry.push_back(client);
        }
    }

    fn deliver(&mut self, client: ClientId, decision: Decision<'_>) {
        let bytes = match decision {
            Decision::Cell {
                step: Step::Load,
                cell,
                ..
            } => self.supply.take_bytes(client, Part::Cell(cell)),
            Decision::Asset(asset) => self.supply.take_bytes(client, Part::Asset(asset)),
            Decision::TimedOut => {
                self.supply.feeds.remove(&client);
                None
            }
            _ => None,
        };
        (self.deliver)(client, decision, bytes);
    }
}
