//! Which blocks differ between two revisions of a world. Pages with one hash are not entered, so
//! the cost follows the change.

use std::collections::{BTreeMap, BTreeSet};

use crate::{BlockKey, Bounds, ContentHash, NameId, World, WorldError, index::branch::Child};

/// Each block that was added, changed or removed, with the box round both its revisions.
pub(crate) type Changes = BTreeMap<BlockKey, Bounds>;

/// Pages that are still to be compared, by hash, each with its height. A block's height is 0.
type Frontier = BTreeMap<ContentHash, (u32, Child)>;

pub(crate) fn between(old: &World, new: &World) -> Result<Changes, WorldError> {
    let worlds = [old, new];
    let trees = worlds.iter().flat_map(|world| &world.manifest().trees);
    let grid_levels: BTreeSet<_> = trees.map(|tree| (&tree.grid, tree.level)).collect();
    let mut changes = Changes::new();
    for (grid, level) in grid_levels {
        let roots = worlds.map(|world| {
            let mut trees = world.manifest().trees.iter();
            let tree = trees.find(|tree| (&tree.grid, tree.level) == (grid, level));
            tree.map(|tree| tree.root)
        });
        if roots[0] == roots[1] {
            continue;
        }
        let mut sides = [Frontier::new(), Frontier::new()];
        for ((side, world), root) in sides.iter_mut().zip(worlds).zip(roots) {
            root.map_or(Ok(()), |root| expand(world, root, side))?;
        }
        descend(worlds, &mut sides)?;
        for (_, block) in sides.iter().flat_map(Frontier::values) {
            let mut key = BlockKey::new(NameId::of(grid), block.at[0], block.at[1]);
            key.level = level;
            let bounds = changes.entry(key).or_insert(block.bounds);
            *bounds = bounds.union(block.bounds);
        }
    }
    Ok(changes)
}

/// Leaves on each side only the blocks that the other lacks.
fn descend(worlds: [&World; 2], sides: &mut [Frontier; 2]) -> Result<(), WorldError> {
    loop {
        let [old, new] = sides;
        old.retain(|page, _| new.remove(page).is_none());
        let heights = sides.iter().flat_map(Frontier::values).map(|page| page.0);
        let Some(top) = heights.max().filter(|&height| height > 0) else {
            return Ok(());
        };
        for (side, world) in sides.iter_mut().zip(worlds) {
            let highest: Vec<_> = side.extract_if(.., |_, page| page.0 == top).collect();
            (highest.into_iter()).try_for_each(|(page, _)| expand(world, page, side))?;
        }
    }
}

fn expand(world: &World, page: ContentHash, side: &mut Frontier) -> Result<(), WorldError> {
    let mut note = |child: &Child, height| {
        side.insert(child.page, (height, *child));
        false
    };
    world.walk(page, &mut note, &mut Vec::new())
}
