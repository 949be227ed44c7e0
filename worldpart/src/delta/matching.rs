//! Finds the runs of bytes that two revisions share.

use super::Match;

/// The base is indexed at every multiple of this, by that many bytes.
const WINDOW: usize = 16;
/// A shorter match from elsewhere is mostly chance, and costs more than it saves.
const SHORTEST_JUMP: usize = 32;

fn common_length(a: &[u8], b: &[u8]) -> usize {
    let (windows, others) = (a.as_chunks::<WINDOW>().0, b.as_chunks::<WINDOW>().0);
    let whole = WINDOW * (windows.iter().zip(others).take_while(|(a, b)| a == b)).count();
    let rest = a[whole..].iter().zip(&b[whole..]);
    whole + rest.take_while(|(a, b)| a == b).count()
}

/// In the order of `result`, and apart there.
pub(super) fn find(base: &[u8], result: &[u8]) -> Vec<Match> {
    let bits = (base.len() / WINDOW).max(1).ilog2() + 2;
    let slot = |window: &[u8; WINDOW]| {
        let [low, high]: [u64; 2] = bytemuck::cast(*window);
        let mixed = low.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32) ^ high;
        (mixed.wrapping_mul(0xd6e8_feb8_6659_fd93) >> (64 - bits)) as usize
    };
    let mut starts = vec![0_u32; 1 << bits];
    // The first of equal windows wins, as the longest run follows it.
    for (number, window) in base.as_chunks().0.iter().enumerate().rev() {
        starts[slot(window)] = (number * WINDOW) as u32;
    }

    let (mut matches, mut last, mut at) = (Vec::new(), Match::default(), 0);
    while let Some(window) = result[at..].first_chunk() {
        let match_at = |from: usize| {
            let old = base.get(from..).filter(|it| it.starts_with(window))?;
            let unmatched = result[last.result + last.length..at].iter().rev();
            let earlier = unmatched.zip(base[..from].iter().rev());
            let back = earlier.take_while(|(a, b)| a == b).count();
            Some(Match {
                base: from - back,
                result: at - back,
                length: back + common_length(old, &result[at..]),
            })
        };
        let in_line = match_at(last.base + (at - last.result));
        let elsewhere =
            || match_at(starts[slot(window)] as usize).filter(|it| it.length >= SHORTEST_JUMP);
        match in_line.or_else(elsewhere) {
            Some(found) => {
                matches.push(found);
                (last, at) = (found, found.result + found.length);
            }
            None => at += 1,
        }
    }
    matches
}
