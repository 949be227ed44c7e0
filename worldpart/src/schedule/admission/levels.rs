//! Has each of a client's observers rank the finer levels that it is near. A level keeps its best rank.
//!
//! Within a priority, a level ranks by how much of its distance is left, so the coarser levels of all
//! that is near come before the finest of anything.

use crate::schedule::{
    client::{Client, LevelRanking, Rank},
    observers::{ObserverState, Observers, Region},
    resident::ResidentIndex,
    tables::bits,
};

/// Ranks if anything has changed: for at least one observer, and further ones for about `steps`.
/// Returns the ranking once it has ended. Until then it stays with the client.
pub(crate) fn rank_levels(
    client: &mut Client,
    observers: &Observers,
    index: &ResidentIndex,
    mut steps: usize,
) -> Option<LevelRanking> {
    let mut ranking = match client.levels.ranking.take() {
        Some(unfinished) => *unfinished,
        None if std::mem::take(&mut client.levels.is_stale) => LevelRanking {
            observers_left: usize::MAX,
            ..LevelRanking::default()
        },
        None => return None,
    };
    ranking.observers_left = ranking.observers_left.min(client.observers.len());
    while let Some(next) = ranking.observers_left.checked_sub(1) {
        let observer = observers.state(client.observers[next]);
        let used = rank_for(observer, client, index, &mut ranking);
        ranking.observers_left = next;
        steps = steps.saturating_sub(used);
        // The first is built in, and costs too little to wait for another pass.
        if steps == 0 && next > 1 {
            client.levels.ranking = Some(Box::new(ranking));
            return None;
        }
    }
    Some(ranking)
}

/// Returns the steps that it took.
fn rank_for(
    observer: &ObserverState,
    client: &Client,
    index: &ResidentIndex,
    ranking: &mut LevelRanking,
) -> usize {
    let settings = &observer.settings;
    let mut steps = observer.steps();
    for (view, grid_level) in observer.views.iter().zip(&index.grid_levels) {
        let region = Region::new(settings, grid_level, view.anchor);
        for nearby in view.requests() {
            let (chunk, state) = (index.chunk(nearby.chunk), &client.chunks[nearby.state]);
            // A proxy that gives way to its children is near the observer, but is not seen.
            let shown = state.counted().wanted & !state.interest.descendant_needed();
            for bit in bits(shown & chunk.with_levels) {
                let cell = index.cell(chunk, bit);
                let distance = if grid_level.is_always_loaded {
                    0.0
                } else {
                    region.distance_ahead(&cell.bounds())
                };
                let priority = index.priority(chunk, bit).saturating_add(settings.priority);
                steps += 1;
                for level in cell.finer_levels() {
                    let range = f64::from(level.distance) * settings.range_scale;
                    if distance > range + grid_level.keep_margin {
                        break;
                    } else if !client.subscription.channels.contains(level.asset.channel()) {
                        continue;
                    }
                    // With the margin, the levels of a cell underfoot do not all tie at 0.
                    let share = ((distance + grid_level.margin) / range) as f32;
                    let rank = if distance <= range + grid_level.margin {
                        Rank::new(priority, share)
                    } else {
                        Rank::kept(share)
                    };
                    let best = (ranking.ranks.entry(level.asset.hash)).or_insert((rank, level));
                    best.0 = best.0.min(rank);
                }
            }
        }
    }
    steps
}
