//! A world's bytes by kind: on disk, and as a game holds them.

use std::collections::{BTreeMap, BTreeSet};

use openacre_worldpart::{Tag, World, stored_sections};
use serde::Serialize;

use crate::Error;

/// Where a kind of bytes lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Holder {
    /// In cells of full detail.
    Cells,
    /// In HLOD proxies.
    Proxies,
    /// In assets, and their finer levels.
    Assets,
    /// In the pages of the index.
    Index,
}

/// The totals of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KindBytes {
    /// Where they lie.
    pub holder: Holder,
    /// A section's or an asset's tag; `head` for cells' headers, tables and padding; `page` for the index.
    pub kind: String,
    /// How many there are.
    pub count: u64,
    /// What they take on disk.
    pub stored_bytes: u64,
    /// What they count for in a budget.
    pub bytes: u64,
}

/// Every kind that the world has, the largest on disk first. It reads each cell, but decodes none.
///
/// # Errors
/// If the index or a cell cannot be read.
pub fn bytes_by_kind(world: &World) -> Result<Vec<KindBytes>, Error> {
    let mut totals = BTreeMap::<(Holder, Tag), [u64; 3]>::new();
    let mut add = |holder, tag, amounts: [u64; 3]| {
        let sums = totals.entry((holder, tag)).or_default();
        *sums = [0, 1, 2].map(|at| sums[at].saturating_add(amounts[at]));
    };
    let mut seen = BTreeSet::new();
    for id in world.blocks()? {
        for cell in world.block(id)?.cells() {
            let holder = match cell.key().level {
                0 => Holder::Cells,
                _ => Holder::Proxies,
            };
            let stored = world.read(cell.extent())?;
            let sections = stored_sections(&stored)
                .map_err(|cause| Error::cell(world.cell_id(cell.key()), cause))?;
            let (mut stored_left, mut left) = (stored.len() as u64, cell.bytes());
            for it in sections {
                add(holder, it.tag, [1, it.stored_bytes, it.bytes]);
                stored_left -= it.stored_bytes;
                left = left.saturating_sub(it.bytes);
            }
            add(holder, *b"head", [1, stored_left, left]);
            let assets = cell
                .assets()
                .copied()
                .chain(cell.finer_levels().map(|it| it.asset));
            for asset in assets.filter(|it| seen.insert(it.hash())) {
                let stored_bytes = asset.extent().length().into();
                add(
                    Holder::Assets,
                    asset.kind(),
                    [1, stored_bytes, asset.bytes()],
                );
            }
        }
    }
    for length in world.page_lengths()? {
        add(Holder::Index, *b"page", [1, length, 0]);
    }
    let row =
        |((holder, tag), [count, stored_bytes, bytes]): ((Holder, Tag), [u64; 3])| KindBytes {
            holder,
            kind: tag.escape_ascii().to_string(),
            count,
            stored_bytes,
            bytes,
        };
    let mut kinds: Vec<_> = totals.into_iter().map(row).collect();
    kinds.sort_by_key(|it| std::cmp::Reverse(it.stored_bytes));
    Ok(kinds)
}
