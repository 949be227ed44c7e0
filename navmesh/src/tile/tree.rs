//! The tree of boxes over a tile's polygons.

use glam::Vec3A;

use super::layout::Node;

/// Takes each polygon's points.
pub(super) fn build(polygons: impl Iterator<Item = impl Iterator<Item = [f32; 3]>>) -> Vec<Node> {
    let boxes = polygons.map(|points| enclose(points.map(|point| [point.into(); 2])));
    let boxes = Vec::from_iter(boxes);
    let mut nodes = Vec::with_capacity(2 * boxes.len());
    split(
        &boxes,
        &mut Vec::from_iter(0..boxes.len() as u64),
        &mut nodes,
    );
    nodes
}

#[inline]
fn enclose(boxes: impl Iterator<Item = [Vec3A; 2]>) -> [Vec3A; 2] {
    let [min, max] = boxes.fold([Vec3A::MAX, Vec3A::MIN], |[min, max], [low, high]| {
        [min.min(low), max.max(high)]
    });
    // Adding zero turns -0 into 0, so the bytes do not depend on the order of the points.
    [min + 0.0, max + 0.0]
}

/// The lower half of each of `leaves` is a polygon. The upper half is what it is sorted by.
fn split(boxes: &[[Vec3A; 2]], leaves: &mut [u64], nodes: &mut Vec<Node>) {
    let content = match leaves {
        [] => return,
        [leaf] => *leaf as u32,
        _ => Node::BRANCH + 2 * (leaves.len() as u32 - 1),
    };
    let [min, max] = enclose(leaves.iter().map(|&leaf| boxes[leaf as u32 as usize]));
    nodes.push(Node {
        min: min.into(),
        max: max.into(),
        content,
    });
    if leaves.len() == 1 {
        return;
    }
    let axis = (max - min).max_position();
    for leaf in &mut *leaves {
        let [low, high] = &boxes[*leaf as u32 as usize];
        *leaf = u64::from(sortable(low[axis] + high[axis])) << 32 | u64::from(*leaf as u32);
    }
    let half = leaves.len() / 2;
    leaves.select_nth_unstable(half);
    let (low, high) = leaves.split_at_mut(half);
    split(boxes, low, nodes);
    split(boxes, high, nodes);
}

/// Bits that are in the order of [`f32::total_cmp`].
fn sortable(number: f32) -> u32 {
    let bits = number.to_bits();
    bits ^ if number.is_sign_negative() {
        !0
    } else {
        1 << 31
    }
}

/// Calls `found` with each polygon whose box passes `enter`, as do all the boxes above it.
#[inline]
pub(super) fn walk<S>(
    nodes: &[Node],
    state: &mut S,
    enter: impl Fn(&S, [f32; 3], [f32; 3]) -> bool,
    mut found: impl FnMut(&mut S, u32),
) {
    let mut next = 0;
    while let Some(node) = nodes.get(next) {
        next += 1;
        let below = node.content.checked_sub(Node::BRANCH);
        match (enter(state, node.min, node.max), below) {
            (true, None) => found(state, node.content),
            (false, Some(below)) => next += below as usize,
            _ => {}
        }
    }
}
