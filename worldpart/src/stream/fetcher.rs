//! Reads the bytes that clients ask for, of cells and assets that they have been offered.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{
    copies::{Copies, Need},
    readers::{Job, Lane, Readers, Source},
    window::Window,
};
use crate::{Blob, ContentHash, World, delta::Signature, schedule::ClientId};

/// So few that a client whose socket has filled is sent little more.
const MOST_UNDER_WAY_FOR_EACH: usize = 4;
/// Signatures take up to 33 KB each.
const MOST_SIGNATURES_FOR_EACH: usize = 256;
/// A hidden cell is taken back before its next revision is offered, and so is a finer level.
const KEPT_BASES_FOR_EACH: usize = 256;
/// Bystanders ask for the same deltas, one after another.
const KEPT_DELTA_BYTES: usize = 8 << 20;

/// The revision that a client would have a [delta](crate::delta) from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Base {
    /// One that it has been offered, and told to free only just now, if at all.
    Held(ContentHash),
    /// Any other.
    Signed(Signature),
}

struct Offer {
    job: Job,
    is_level: bool,
    is_asked_for: bool,
}

struct Request {
    job: Job,
    base: Option<Source>,
}

/// What one client has been offered, and has asked for.
#[derive(Default)]
pub(super) struct Fetches {
    offers: FxHashMap<ContentHash, Offer>,
    /// The latest that were taken back, which may still be bases.
    withdrawn: VecDeque<Job>,
    /// For loads, and then for finer levels, which can wait.
    queues: [VecDeque<Request>; 2],
    signatures: usize,
    under_way: usize,
    is_listed: bool,
    pub(super) is_paused: bool,
    pub(super) window: Window,
}

impl Fetches {
    pub(super) fn offer(&mut self, job: Job, is_level: bool) {
        let offer = Offer {
            job,
            is_level,
            is_asked_for: false,
        };
        self.offers.insert(job.extent.hash, offer);
    }

    pub(super) fn withdraw(&mut self, hash: ContentHash) {
        if self.withdrawn.len() == KEPT_BASES_FOR_EACH {
            self.withdrawn.pop_front();
        }
        self.withdrawn
            .extend(self.offers.remove(&hash).map(|it| it.job));
    }

    fn base(&self, hash: ContentHash) -> Option<Job> {
        let withdrawn = || self.withdrawn.iter().rfind(|it| it.extent.hash == hash);
        self.offers
            .get(&hash)
            .map(|it| &it.job)
            .or_else(withdrawn)
            .copied()
    }

    /// `None` if there is nothing to send.
    fn request(&mut self, hash: ContentHash, base: Option<Base>) -> Option<()> {
        let base = match base {
            None => None,
            Some(Base::Held(base)) => Some((base, Source::Stored(self.base(base)?))),
            Some(Base::Signed(_)) if self.signatures >= MOST_SIGNATURES_FOR_EACH => return None,
            Some(Base::Signed(it)) => Some((ContentHash::of(&it.to_bytes()), Source::Signed(it))),
        };
        let offer = self.offers.get_mut(&hash).filter(|it| !it.is_asked_for)?;
        offer.is_asked_for = true;
        let (name, base) = base.unzip();
        self.signatures += usize::from(matches!(base, Some(Source::Signed(_))));
        let job = Job {
            base: name,
            ..offer.job
        };
        self.queues[usize::from(offer.is_level)].push_back(Request { job, base });
        Some(())
    }

    fn next_job(&self) -> Option<Job> {
        Some(self.queues.iter().find_map(VecDeque::front)?.job)
    }

    fn take_request(&mut self) -> Option<Request> {
        let request = self.queues.iter_mut().find_map(VecDeque::pop_front)?;
        self.signatures -= usize::from(matches!(request.base, Some(Source::Signed(_))));
        Some(request)
    }
}

#[derive(Default)]
pub(super) struct Fetcher {
    pub(super) clients: FxHashMap<ClientId, Fetches>,
    /// Clients with requests that have not started, which take turns.
    asking: VecDeque<ClientId>,
    under_way: FxHashMap<Job, Vec<ClientId>>,
    deltas: FxHashMap<Job, Blob>,
    /// Those, oldest first.
    delta_order: VecDeque<Job>,
    delta_bytes: usize,
    /// Clients with acks that their windows have not seen.
    pub(super) have_acked: Vec<ClientId>,
    pub(super) answers: Vec<(ClientId, ContentHash, Option<Blob>)>,
    pub(super) waits_for_memory: bool,
}

impl Fetcher {
    pub(super) fn ask(&mut self, client: ClientId, hash: ContentHash, base: Option<Base>) {
        let fetches = self.clients.get_mut(&client);
        match fetches.and_then(|it| it.request(hash, base).map(|()| it)) {
            Some(fetches) if !fetches.is_listed => {
                fetches.is_listed = true;
                self.asking.push_back(client);
            }
            Some(_) => {}
            None => self.answers.push((client, hash, None)),
        }
    }

    /// Starts requests while there is room, one for each client in turn.
    pub(super) fn start(
        &mut self,
        world: &World,
        readers: &Readers,
        copies: &mut Copies,
        most_under_way: usize,
    ) {
        self.waits_for_memory = false;
        let (mut passed_over, clients) = (0, self.clients.len());
        while passed_over < self.asking.len()
            && self.under_way.len() < most_under_way
            && let Some(client) = self.asking.pop_front()
        {
            let Some(fetches) = self.clients.get_mut(&client) else {
                continue;
            };
            let Some(job) = fetches.next_job() else {
                fetches.is_listed = false;
                continue;
            };
            self.asking.push_back(client);
            passed_over += 1;
            if fetches.is_paused || fetches.under_way >= MOST_UNDER_WAY_FOR_EACH {
                continue;
            }
            let is_offered = fetches.offers.contains_key(&job.extent.hash);
            let known = self.deltas.get(&job).cloned().or_else(|| copies.get(&job));
            let must_read = is_offered && known.is_none() && !self.under_way.contains_key(&job);
            if must_read && !copies.has_room(Need::Now(job.copy_bytes()), clients) {
                self.waits_for_memory = true;
                continue;
            }
            passed_over = 0;
            let base = fetches.take_request().and_then(|it| it.base);
            if must_read {
                copies.start_reading(&job);
                readers.submit(job, base, world, Lane::Usual);
            }
            fetches.under_way += 1;
            if is_offered && known.is_none() {
                self.under_way.entry(job).or_default().push(client);
            } else {
                self.answer(client, job, known.filter(|_| is_offered));
            }
        }
    }

    pub(super) fn finish(&mut self, job: Job, bytes: Option<Blob>, copies: &mut Copies) {
        let is_delta = job.base.is_some();
        let kept = (bytes.clone()).filter(|it| is_delta && it.len() < KEPT_DELTA_BYTES / 8);
        copies.finish_reading(job, bytes.as_ref().filter(|_| kept.is_none()));
        if let Some(delta) = kept {
            self.keep(job, delta);
        }
        for client in self.under_way.remove(&job).unwrap_or_default() {
            self.answer(client, job, bytes.clone());
        }
    }

    fn keep(&mut self, job: Job, delta: Blob) {
        let cost = |delta: &Blob| delta.len() + 2 * size_of::<Job>();
        self.delta_bytes += cost(&delta);
        self.deltas.insert(job, delta);
        self.delta_order.push_back(job);
        while self.delta_bytes > KEPT_DELTA_BYTES
            && let Some(oldest) = self.delta_order.pop_front()
        {
            self.delta_bytes -= self.deltas.remove(&oldest).as_ref().map_or(0, cost);
        }
    }

    fn answer(&mut self, client: ClientId, job: Job, bytes: Option<Blob>) {
        if let Some(fetches) = self.clients.get_mut(&client) {
            fetches.under_way -= 1;
            (fetches.offers.entry(job.extent.hash)).and_modify(|it| it.is_asked_for = false);
            self.answers.push((client, job.extent.hash, bytes));
        }
    }
}
