//! Checksums of a revision's blocks, by which another can find them in a later one, as rsync does.

use std::collections::HashMap;

use twox_hash::XxHash3_64;

use super::Match;
use crate::{ContentHash, FormatError, blob};

const HEAD_BYTES: usize = 20;
const SMALLEST_BLOCK: usize = 256;
const MAX_BLOCKS: usize = 4096;
/// The base of the rolling checksum's polynomial.
const FACTOR: u32 = 0x0100_0193;

/// What stands for a revision when only its holder has the bytes. It takes at most 33 KB.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    hash: ContentHash,
    block_length: u32,
    /// The rolling checksum of each whole block, and a stronger one.
    blocks: Vec<[u32; 2]>,
}

fn rolling(block: &[u8]) -> u32 {
    (block.iter()).fold(0, |sum, &it| {
        sum.wrapping_mul(FACTOR).wrapping_add(it.into())
    })
}

fn strong(block: &[u8]) -> u32 {
    XxHash3_64::oneshot(block) as u32
}

impl Signature {
    /// The signature of `bytes`, which are at most 1 GiB.
    pub fn of(bytes: &[u8]) -> Self {
        let least = bytes.len().div_ceil(MAX_BLOCKS).max(SMALLEST_BLOCK);
        let block_length = bytes.len().isqrt().max(least);
        let sums = |block| [rolling(block), strong(block)];
        Self {
            hash: ContentHash::of(bytes),
            block_length: block_length as u32,
            blocks: bytes.chunks_exact(block_length).map(sums).collect(),
        }
    }

    pub(super) fn hash(&self) -> ContentHash {
        self.hash
    }

    /// As it is sent.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (hash, length) = (self.hash.to_bytes(), self.block_length.to_le_bytes());
        [&hash[..], &length, bytemuck::cast_slice(&self.blocks)].concat()
    }

    /// Reads what [`Signature::to_bytes`] wrote.
    ///
    /// # Errors
    /// If no bytes could have that signature.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let malformed = || FormatError::malformed("the signature is malformed");
        let (head, blocks) = bytes.split_at_checked(HEAD_BYTES).ok_or_else(malformed)?;
        let block_length: u32 = bytemuck::pod_read_unaligned(&head[16..]);
        let lengths = SMALLEST_BLOCK..=blob::MAX_BYTES / MAX_BLOCKS;
        match blocks.as_chunks::<8>() {
            (blocks, [])
                if blocks.len() <= MAX_BLOCKS && lengths.contains(&(block_length as _)) =>
            {
                Ok(Self {
                    hash: bytemuck::pod_read_unaligned(&head[..16]),
                    block_length,
                    blocks: blocks.iter().map(|it| bytemuck::cast(*it)).collect(),
                })
            }
            _ => Err(malformed()),
        }
    }

    /// Where its blocks are in `result`, in order.
    pub(super) fn find(&self, result: &[u8]) -> Vec<Match> {
        let length = self.block_length as usize;
        // A client chooses the keys, so the map keeps the standard, seeded hasher. The sieve spares
        // most bytes a look into it.
        let numbers: HashMap<_, _> = self.blocks.iter().zip(0..self.blocks.len()).rev().collect();
        let mut sums: Vec<_> = self.blocks.iter().map(|it| it[0]).collect();
        sums.sort_unstable();
        let mut sieve = vec![false; 1 << 16];
        sums.iter().for_each(|&it| sieve[it as u16 as usize] = true);

        let leaving = FACTOR.wrapping_pow(self.block_length);
        // Each costs a block's hash, so a forged signature must not cause one at every byte.
        let mut false_alarms_left = 16 + result.len() / length;
        let (mut matches, mut at, mut sum) = (Vec::<Match>::new(), 0, None);
        while let Some(block) = result.get(at..at + length) {
            let weak = sum.unwrap_or_else(|| rolling(block));
            if sieve[weak as u16 as usize] && sums.binary_search(&weak).is_ok() {
                let key = [weak, strong(block)];
                let next = matches.last().map_or(0, |it| it.base / length + 1);
                let in_line = (self.blocks.get(next) == Some(&key)).then_some(next);
                if let Some(number) = in_line.or_else(|| numbers.get(&key).copied()) {
                    matches.push(Match {
                        base: number * length,
                        result: at,
                        length,
                    });
                    (at, sum) = (at + length, None);
                    continue;
                }
                false_alarms_left -= 1;
            }
            let Some(&entering) = result.get(at + length).filter(|_| false_alarms_left > 0) else {
                break;
            };
            let kept =
                (weak.wrapping_mul(FACTOR)).wrapping_sub(leaving.wrapping_mul(block[0].into()));
            (at, sum) = (at + 1, Some(kept.wrapping_add(entering.into())));
        }
        matches
    }
}
