//! One revision of a cell or an asset, as its difference from another.
//!
//! ```
//! use openacre_worldpart::delta::{self, Signature};
//!
//! let old: Vec<u8> = (0..40_000_u32).flat_map(|it| it.wrapping_mul(2_654_435_761).to_le_bytes()).collect();
//! let new = [&old[..70_000], b"a new door", &old[70_000..]].concat();
//!
//! // With both at hand; or knowing the old one only by its signature.
//! for sent in [delta::between(&old, &new), delta::from_signature(&Signature::of(&old), &new)] {
//!     assert!(sent.len() < 1000);
//!     assert_eq!(delta::apply(&old, &sent)?, new);
//! }
//! # Ok::<(), openacre_worldpart::FormatError>(())
//! ```

mod matching;
mod signature;

use bytemuck::{Pod, Zeroable};
use openacre_sections::codec;

pub use signature::Signature;

use crate::{ContentHash, FormatError, blob};

const MAGIC: [u8; 4] = *b"OADL";
const VERSION: u32 = 1;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Head {
    magic: [u8; 4],
    version: u32,
    base: ContentHash,
    result: ContentHash,
    result_length: u32,
    steps: u32,
    /// Of the steps and their bytes, once decompressed.
    body_length: u32,
}

/// Bytes that the two revisions share.
#[derive(Clone, Copy, Default)]
struct Match {
    base: usize,
    result: usize,
    length: usize,
}

/// Moves in the base by `jump`, takes `changed` bytes from there with a correction for each, takes
/// `copied` as they are, and then adds `inserted` new ones.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Step {
    jump: i32,
    changed: u32,
    copied: u32,
    inserted: u32,
}

/// The delta that turns `base` into `result`. Both are at most 1 GiB.
pub fn between(base: &[u8], result: &[u8]) -> Vec<u8> {
    let matches = matching::find(base, result);
    encode(ContentHash::of(base), base, result, &matches)
}

/// As [`between`], for one who has only the base's signature. Each block that changed is sent whole.
pub fn from_signature(base: &Signature, result: &[u8]) -> Vec<u8> {
    encode(base.hash(), &[], result, &base.find(result))
}

/// How many pairs to take so that the most are equal, less those that differ.
fn alike_length<'a>(pairs: impl Iterator<Item = (&'a u8, &'a u8)>) -> usize {
    let (mut score, mut best, mut length) = (0_isize, 0, 0);
    for (at, (a, b)) in pairs.enumerate() {
        score += if a == b { 1 } else { -1 };
        if score >= best {
            (best, length) = (score, at + 1);
        }
    }
    length
}

/// Bytes beside a match that are mostly equal, such as renumbered indices, are sent as corrections,
/// which compress far better. That needs the bytes of the `base`; it is empty if they are not known.
fn encode(base_hash: ContentHash, base: &[u8], result: &[u8], matches: &[Match]) -> Vec<u8> {
    let (mut steps, mut corrections, mut inserted) = (Vec::new(), Vec::new(), Vec::new());
    let end = Match {
        base: base.len(),
        result: result.len(),
        length: 0,
    };
    let (mut from, mut at) = (0, 0);
    for next in matches.iter().chain([&end]) {
        let gap = &result[at..next.result];
        let after = base.get(from..).unwrap_or_default();
        let forward = alike_length(gap.iter().zip(after));
        let before = base.get(..next.base).unwrap_or_default();
        let backward = alike_length(gap[forward..].iter().rev().zip(before.iter().rev()));
        let (new, late) = gap[forward..].split_at(gap.len() - forward - backward);
        let early = gap[..forward].iter().zip(after);
        let pairs = early.chain(late.iter().zip(&before[before.len() - backward..]));
        corrections.extend(pairs.map(|(new, old)| new.wrapping_sub(*old)));
        inserted.extend_from_slice(new);
        steps.push(Step {
            jump: 0,
            changed: forward as u32,
            copied: 0,
            inserted: new.len() as u32,
        });
        steps.push(Step {
            jump: (next.base - backward) as i32 - (from + forward) as i32,
            changed: backward as u32,
            copied: next.length as u32,
            inserted: 0,
        });
        (from, at) = (next.base + next.length, next.result + next.length);
    }
    steps.dedup_by(|next, step| {
        let follows = next.jump == 0 && next.changed == 0 && step.inserted == 0;
        if follows {
            (step.copied, step.inserted) = (step.copied + next.copied, next.inserted);
        }
        follows
    });
    // Like bytes of like fields go together, as most are zero.
    let step_bytes: &[u8] = bytemuck::cast_slice(&steps);
    let plane = |it| step_bytes[it..].iter().step_by(size_of::<Step>());
    let mut body: Vec<u8> = (0..size_of::<Step>()).flat_map(plane).copied().collect();
    body.extend(corrections.into_iter().chain(inserted));
    let head = Head {
        magic: MAGIC,
        version: VERSION,
        base: base_hash,
        result: ContentHash::of(result),
        result_length: result.len() as u32,
        steps: steps.len() as u32,
        body_length: body.len() as u32,
    };
    [
        bytemuck::bytes_of(&head),
        &codec::compress(&body, None).bytes,
    ]
    .concat()
}

/// The bytes that `delta` was made for, checked against their hash.
///
/// # Errors
/// If `delta` is damaged or from a later release, or was made from another base.
pub fn apply(base: &[u8], delta: &[u8]) -> Result<Vec<u8>, FormatError> {
    let malformed = || FormatError::malformed("the delta is malformed");
    let (head, stored) = (delta.split_at_checked(size_of::<Head>())).ok_or_else(malformed)?;
    let head: Head = bytemuck::pod_read_unaligned(head);
    if head.magic != MAGIC {
        return Err(malformed());
    }
    FormatError::check_version(head.version, VERSION)?;
    if ContentHash::of(base) != head.base {
        return Err(FormatError::malformed(
            "the delta was made from another revision",
        ));
    }
    let body = codec::decompress(stored, head.body_length as usize, None);
    let result = follow(&head, base, &body.map_err(|_| malformed())?).ok_or_else(malformed)?;
    if ContentHash::of(&result) != head.result {
        return Err(FormatError::Checksum);
    }
    Ok(result)
}

fn follow(head: &Head, base: &[u8], body: &[u8]) -> Option<Vec<u8>> {
    let (count, length) = (head.steps as usize, head.result_length as usize);
    let (planes, rest) = body.split_at_checked(count.checked_mul(size_of::<Step>())?)?;
    let steps = (0..count).map(|at| {
        bytemuck::cast::<[u8; 16], Step>(std::array::from_fn(|plane| planes[plane * count + at]))
    });
    let sum = |part: fn(Step) -> u32| steps.clone().map(|it| u64::from(part(it))).sum::<u64>();
    let changed = sum(|it| it.changed);
    let total = changed + sum(|it| it.copied) + sum(|it| it.inserted);
    if total != length as u64 || length > blob::MAX_BYTES {
        return None;
    }
    let (mut corrections, mut inserted) = rest.split_at_checked(changed as usize)?;
    let (mut result, mut from) = (Vec::with_capacity(length), 0_usize);
    for step in steps {
        let (changed, copied) = (step.changed as usize, step.copied as usize);
        from = from.checked_add_signed(step.jump as isize)?;
        let (old, same) = base.get(from..)?.get(..changed + copied)?.split_at(changed);
        let pairs = old.iter().zip(corrections.split_off(..changed)?);
        result.extend(pairs.map(|(old, by)| old.wrapping_add(*by)));
        result.extend_from_slice(same);
        result.extend_from_slice(inserted.split_off(..step.inserted as usize)?);
        from += changed + copied;
    }
    Some(result)
}
