//! The tree of boxes over a tile's polygons.

use glam::Vec3;

use super::layout::Node;

/// Takes each polygon's points.
pub(super) fn build(polygons: impl Iterator<Item = impl Iterator<Item = [f32; 3]>>) -> Vec<Node> {
    let mut leaves: Vec<Node> = (polygons.zip(0..))
        .map(|(points, polygon)| enclose(points, polygon))
        .collect();
    let mut nodes = Vec::with_capacity(2 * leaves.len());
    split(&mut leaves, &mut nodes);
    nodes
}

fn enclose(points: impl Iterator<Item = [f32; 3]>, content: u32) -> Node {
    let (min, max) = points
        .map(Vec3::from)
        .fold((Vec3::MAX, Vec3::MIN), |(min, max), point| {
            (min.min(point), max.max(point))
        });
    // Adding zero turns -0 into 0, so the bytes do not depend on the order of the points.
    Node {
        min: (min + 0.0).into(),
        max: (max + 0.0).into(),
        content,
    }
}

fn split(leaves: &mut [Node], nodes: &mut Vec<Node>) {
    if leaves.len() < 2 {
        return nodes.extend_from_slice(leaves);
    }
    let corners = leaves.iter().flat_map(|leaf| [leaf.min, leaf.max]);
    let branch = enclose(corners, Node::BRANCH + 2 * (leaves.len() as u32 - 1));
    nodes.push(branch);
    let axis = (Vec3::from(branch.max) - Vec3::from(branch.min)).max_position();
    let middle = |leaf: &Node| leaf.min[axis] + leaf.max[axis];
    let half = leaves.len() / 2;
    leaves.select_nth_unstable_by(half, |a, b| {
        (middle(a).total_cmp(&middle(b))).then(a.content.cmp(&b.content))
    });
    let (low, high) = leaves.split_at_mut(half);
    split(low, nodes);
    split(high, nodes);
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
