//! The tree of boxes that lives with a mesh. Triangles that change are reinserted. A subtree is rebuilt
//! once it has taken as many insertions as it had triangles, which keeps the tree good at an amortised
//! cost that follows the edits.

mod extent;
mod lazy;
mod morton;
mod wide;

use std::collections::BTreeSet;
use std::sync::OnceLock;

pub(super) use self::extent::Extent;
pub(super) use self::lazy::LazyBvh;
pub(super) use self::wide::WideBvh;
use super::{EdgeId, Mesh, NONE, TriangleId};

pub(super) const LEAF_SIZE: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) extent: Extent,
    /// The first of two children side by side, or a leaf's bucket.
    content: u32,
    /// How many triangles a leaf has; `NONE` for a branch.
    count: u32,
    parent: u32,
    /// Insertions left until this subtree is rebuilt.
    patience: u32,
}

const BLANK: Node = Node {
    extent: Extent::EMPTY,
    content: NONE,
    count: NONE,
    parent: NONE,
    patience: 0,
};

pub(super) enum Content<'a> {
    Children(u32, u32),
    Triangles(&'a [TriangleId]),
}

#[derive(Clone, Default)]
pub(super) struct Bvh {
    /// The root is node 0.
    pub(super) nodes: Vec<Node>,
    buckets: Vec<[TriangleId; LEAF_SIZE]>,
    leaf_of: Vec<u32>,
    free_pairs: Vec<u32>,
    free_buckets: Vec<u32>,
    /// The mesh's border edges, which winding numbers need.
    pub(super) borders: BTreeSet<EdgeId>,
    /// Built only on request, and dropped by the first edit.
    pub(super) wide: OnceLock<Option<WideBvh>>,
}

impl Bvh {
    fn new(mesh: &Mesh) -> Self {
        let count = mesh.triangle_count();
        let mut bvh = Self {
            nodes: Vec::with_capacity(count * 2 / 5 + 1),
            buckets: Vec::with_capacity(count / 5 + 1),
            leaf_of: super::store::table_of(NONE, mesh.slots::<TriangleId>()),
            ..Self::default()
        };
        if !mesh.is_closed() {
            bvh.borders = mesh.edges().filter(|&edge| mesh.is_border(edge)).collect();
        }
        let mut keys = Vec::with_capacity(count);
        keys.extend(mesh.triangles().map(|triangle| u64::from(triangle.0)));
        bvh.nodes.push(BLANK);
        bvh.fill(mesh, 0, &mut keys, 0);
        bvh
    }

    #[inline]
    pub(super) fn content(&self, node: u32) -> Content<'_> {
        match self.nodes[node as usize] {
            Node {
                count: NONE,
                content,
                ..
            } => Content::Children(content, content + 1),
            Node { count, content, .. } => {
                Content::Triangles(&self.buckets[content as usize][..count as usize])
            }
        }
    }

    /// Builds the subtree at `node`. A key has a Morton code above and a triangle below; the keys
    /// are sorted, or their codes are all the same.
    fn fill(&mut self, mesh: &Mesh, node: u32, keys: &mut [u64], depth: u32) {
        let (content, count) = if keys.len() <= LEAF_SIZE {
            let mut bucket = [TriangleId(NONE); LEAF_SIZE];
            for (slot, &key) in bucket.iter_mut().zip(&*keys) {
                *slot = TriangleId(key as u32);
                self.leaf_of[slot.index()] = node;
            }
            let at = self.free_buckets.pop().unwrap_or_else(|| {
                self.buckets.push(bucket);
                self.buckets.len() as u32 - 1
            });
            self.buckets[at as usize] = bucket;
            (at, keys.len() as u32)
        } else {
            let first = self.free_pairs.pop().unwrap_or_else(|| {
                self.nodes.extend([BLANK; 2]);
                self.nodes.len() as u32 - 2
            });
            let middle = morton::split(mesh, keys, depth);
            let (low, high) = keys.split_at_mut(middle);
            for (child, keys) in [(first, low), (first + 1, high)] {
                self.nodes[child as usize].parent = node;
                self.fill(mesh, child, keys, depth + 1);
            }
            (first, NONE)
        };
        let at = &mut self.nodes[node as usize];
        (at.content, at.count, at.patience) = (content, count, (keys.len() + 2 * LEAF_SIZE) as u32);
        self.nodes[node as usize].extent = self.measure(mesh, node);
    }

    #[inline]
    fn measure(&self, mesh: &Mesh, node: u32) -> Extent {
        match self.content(node) {
            Content::Children(a, b) => self.nodes[a as usize]
                .extent
                .union(self.nodes[b as usize].extent),
            Content::Triangles(triangles) => {
                triangles.iter().fold(Extent::EMPTY, |sum, &triangle| {
                    sum.union(Extent::of(mesh, triangle))
                })
            }
        }
    }

    fn update(&mut self, mesh: &Mesh, mut triangles: Vec<u32>, edges: &[u32]) {
        for edge in edges.iter().map(|&edge| EdgeId(edge)) {
            if mesh.contains(edge) && mesh.is_border(edge) {
                self.borders.insert(edge)
            } else {
                self.borders.remove(&edge)
            };
        }
        triangles.sort_unstable();
        triangles.dedup();
        let slots = triangles.last().map_or(0, |&last| last as usize + 1);
        self.leaf_of.resize(self.leaf_of.len().max(slots), NONE);
        let mut leaves: Vec<u32> = triangles
            .iter()
            .filter_map(|&triangle| self.take_out(TriangleId(triangle)))
            .collect();
        leaves.dedup();
        leaves.into_iter().for_each(|leaf| self.refit(mesh, leaf));
        for triangle in triangles
            .into_iter()
            .map(TriangleId)
            .filter(|&triangle| mesh.contains(triangle))
        {
            self.insert(mesh, triangle);
        }
    }

    /// Returns the leaf that held the triangle.
    fn take_out(&mut self, triangle: TriangleId) -> Option<u32> {
        let leaf = std::mem::replace(&mut self.leaf_of[triangle.index()], NONE);
        let node = self.nodes.get_mut(leaf as usize)?;
        let bucket = &mut self.buckets[node.content as usize];
        let at = bucket.iter().position(|&held| held == triangle)?;
        node.count -= 1;
        bucket[at] = bucket[node.count as usize];
        Some(leaf)
    }

    fn refit(&mut self, mesh: &Mesh, mut node: u32) {
        while node != NONE {
            let extent = self.measure(mesh, node);
            let at = &mut self.nodes[node as usize];
            if std::mem::replace(&mut at.extent, extent) == extent {
                return;
            }
            node = at.parent;
        }
    }

    fn insert(&mut self, mesh: &Mesh, triangle: TriangleId) {
        let extent = Extent::of(mesh, triangle);
        let mut node = 0;
        loop {
            let at = &mut self.nodes[node as usize];
            at.extent = at.extent.union(extent);
            if at.patience == 0 || at.count == LEAF_SIZE as u32 {
                let mut keys = vec![u64::from(triangle.0)];
                self.dismantle(node, &mut keys);
                return self.fill(mesh, node, &mut keys, 0);
            }
            at.patience -= 1;
            if at.count != NONE {
                self.buckets[at.content as usize][at.count as usize] = triangle;
                at.count += 1;
                self.leaf_of[triangle.index()] = node;
                return;
            }
            let first = at.content;
            let cost = |child: u32| {
                let own = self.nodes[child as usize].extent;
                (own.union(extent).girth() - own.girth(), own.girth())
            };
            node = first + u32::from(cost(first + 1) < cost(first));
        }
    }

    /// Frees all below a node, and lists its triangles.
    fn dismantle(&mut self, node: u32, keys: &mut Vec<u64>) {
        match self.content(node) {
            Content::Children(a, b) => {
                self.dismantle(a, keys);
                self.dismantle(b, keys);
                self.free_pairs.push(a);
            }
            Content::Triangles(triangles) => {
                keys.extend(triangles.iter().map(|triangle| u64::from(triangle.0)));
                self.free_buckets.push(self.nodes[node as usize].content);
            }
        }
    }
}
