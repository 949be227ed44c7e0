//! Spreads a phase of an update over threads. Each agent reads what the phase before wrote, and
//! writes only its own, so the result is the same at any count.

use super::agent::Agent;
use crate::Scratch;

/// Agents in one task. Fewer would not repay waking a thread.
const BATCH: usize = 512;

/// Some agents, their results, and a scratch for them.
type Batch<'a, T> = ((&'a mut [Agent], &'a mut [T]), &'a mut Scratch);

/// Fills `results` with what `work` gives for each agent and its place.
#[inline]
pub(super) fn for_each_agent<T: Send>(
    agents: &mut [Agent],
    results: &mut [T],
    scratches: &mut Vec<Scratch>,
    work: impl Fn(usize, &mut Agent, &mut Scratch) -> T + Sync,
) {
    let count = agents.len().div_ceil(BATCH);
    scratches.resize_with(count, Scratch::new);
    let batch = |(batch, ((agents, results), scratch)): (usize, Batch<'_, T>)| {
        for ((agent, result), place) in agents.iter_mut().zip(results).zip(batch * BATCH..) {
            *result = work(place, agent, scratch);
        }
    };
    #[cfg(feature = "threads")]
    if count > 1 && rayon::current_num_threads() > 1 {
        use rayon::prelude::*;
        let batches = agents
            .par_chunks_mut(BATCH)
            .zip(results.par_chunks_mut(BATCH));
        return batches.zip(scratches).enumerate().for_each(batch);
    }
    let batches = agents.chunks_mut(BATCH).zip(results.chunks_mut(BATCH));
    batches.zip(scratches).enumerate().for_each(batch);
}
