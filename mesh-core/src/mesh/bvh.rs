//! The tree of boxes that lives with a mesh. It is built by the first query, along a Morton curve
//! (Lauterbach et al., "Fast BVH Construction on GPUs", 2009). Edits only note what they touch; the
//! next query reinserts that. A subtree is rebuilt once it has taken as many insertions as it had
//! triangles, which keeps the tree good at an amortised cost that follows the edits.

use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock, PoisonError};

use glam::DVec3;

use super::{EdgeId, Mesh, NONE, TriangleId};

const LEAF_SIZE: usize = 8;
/// Below this depth, runs are halved by count, so that no input makes the tree deep.
const MORTON_DEPTH: u32 = 48;

/// A box that may be empty.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Extent {
    pub(super) min: DVec3,
    pub(super) max: DVec3,
}

impl Extent {
    const EMPTY: Self = Self {
        min: DVec3::INFINITY,
        max: DVec3::NEG_INFINITY,
    };

    #[inline]
    pub(super) fn of(mesh: &Mesh, triangle: TriangleId) -> Self {
        let [a, b, c] = mesh.triangle_positions(triangle);
        let (a, b, c) = (DVec3::from(a), DVec3::from(b), DVec3::from(c));
        Self {
            min: a.min(b).min(c),
            max: a.max(b).max(c),
        }
    }

    #[inline]
    fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    #[inline]
    pub(super) fn touches(&self, other: &Self) -> bool {
        (self.min.cmple(other.max) & other.min.cmple(self.max)).all()
    }

    /// The sum of the sides. Unlike area, it tells flat and thin boxes apart.
    #[inline]
    pub(super) fn girth(&self) -> f64 {
        (self.max - self.min).max(DVec3::ZERO).element_sum()
    }
}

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
}

impl Bvh {
    fn new(mesh: &Mesh) -> Self {
        let count = mesh.triangle_count();
        let mut bvh = Self {
            nodes: Vec::with_capacity(count * 2 / 5 + 1),
            buckets: Vec::with_capacity(count / 5 + 1),
            leaf_of: vec![NONE; mesh.slots::<TriangleId>()],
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
            let middle = split(mesh, keys, depth);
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
            match mesh.contains(edge) && mesh.is_border(edge) {
                true => self.borders.insert(edge),
                false => self.borders.remove(&edge),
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

/// Where to cut a run of keys: at the highest bit in which their codes differ.
fn split(mesh: &Mesh, keys: &mut [u64], depth: u32) -> usize {
    let spread = |keys: &[u64]| (keys[0] ^ keys[keys.len() - 1]) >> 32;
    if depth < MORTON_DEPTH && spread(keys) == 0 {
        sort_along_curve(mesh, keys);
    }
    match spread(keys).checked_ilog2() {
        // Halving a short run fills both leaves, where a cut by place may need three.
        Some(bit) if depth < MORTON_DEPTH && keys.len() > 2 * LEAF_SIZE => {
            keys.partition_point(|key| key >> (32 + bit) & 1 == 0)
        }
        _ => keys.len() / 2,
    }
}

fn sort_along_curve(mesh: &Mesh, keys: &mut [u64]) {
    let center = |key: u64| {
        let [a, b, c] = mesh.triangle_positions(TriangleId(key as u32));
        DVec3::from(a) + DVec3::from(b) + DVec3::from(c)
    };
    let all = keys
        .iter()
        .map(|&key| center(key))
        .fold(Extent::EMPTY, |sum, at| {
            sum.union(Extent { min: at, max: at })
        });
    let scale = 1023.0 / (all.max - all.min).max_element();
    let spread = |x: f64| {
        let x = (x as u32).min(1023);
        let x = (x | x << 16) & 0x0300_00ff;
        let x = (x | x << 8) & 0x0300_f00f;
        let x = (x | x << 4) & 0x030c_30c3;
        u64::from((x | x << 2) & 0x0924_9249)
    };
    for key in keys.iter_mut() {
        let cell = (center(*key) - all.min) * scale;
        *key = (spread(cell.x) << 34 | spread(cell.y) << 33 | spread(cell.z) << 32)
            | (*key & 0xffff_ffff);
    }
    if keys.len() < 1024 {
        return keys.sort_unstable();
    }
    let mut spare = keys.to_vec();
    scatter(&spare, keys, 32);
    scatter(keys, &mut spare, 42);
    scatter(&spare, keys, 52);
}

/// One pass of a radix sort, on ten bits.
fn scatter(from: &[u64], to: &mut [u64], shift: u32) {
    let digit = |key: u64| (key >> shift) as usize & 1023;
    let mut starts = [0u32; 1024];
    from.iter().for_each(|&key| starts[digit(key)] += 1);
    starts
        .iter_mut()
        .fold(0, |sum, start| sum + std::mem::replace(start, sum));
    for &key in from {
        let start = &mut starts[digit(key)];
        to[*start as usize] = key;
        *start += 1;
    }
}

/// A tree and what has changed since it was true.
#[derive(Clone)]
struct Stale {
    bvh: Bvh,
    triangles: Vec<u32>,
    edges: Vec<u32>,
}

/// Queries read `current` with no lock. The first edit moves the tree out to `stale`.
#[derive(Default)]
pub(super) struct LazyBvh {
    current: OnceLock<Bvh>,
    stale: Mutex<Option<Stale>>,
}

impl LazyBvh {
    #[inline]
    pub(super) fn get(&self, mesh: &Mesh) -> &Bvh {
        self.current.get_or_init(|| {
            let stale = self
                .stale
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .take();
            let Some(Stale {
                mut bvh,
                triangles,
                edges,
            }) = stale
            else {
                return Bvh::new(mesh);
            };
            bvh.update(mesh, triangles, &edges);
            bvh
        })
    }

    pub(super) fn is_built(&self) -> bool {
        self.current.get().is_some() || self.stale.lock().is_ok_and(|stale| stale.is_some())
    }

    #[inline]
    pub(super) fn is_built_mut(&mut self) -> bool {
        self.current.get_mut().is_some() || self.stale.get_mut().is_ok_and(|stale| stale.is_some())
    }

    #[inline]
    pub(super) fn touch_triangle(&mut self, triangle: u32) {
        if self.is_built_mut() {
            self.note(triangle, |stale| &mut stale.triangles);
        }
    }

    #[inline]
    pub(super) fn touch_edge(&mut self, edge: u32) {
        if self.is_built_mut() {
            self.note(edge, |stale| &mut stale.edges);
        }
    }

    fn note(&mut self, index: u32, list: fn(&mut Stale) -> &mut Vec<u32>) {
        let slot = self.stale.get_mut().unwrap_or_else(PoisonError::into_inner);
        if let Some(bvh) = self.current.take() {
            *slot = Some(Stale {
                bvh,
                triangles: Vec::new(),
                edges: Vec::new(),
            });
        }
        let Some(stale) = slot else { return };
        let limit = stale.bvh.leaf_of.len() / 2 + 256;
        let list = list(stale);
        if list.last() != Some(&index) {
            list.push(index);
        }
        // Past this, building afresh is cheaper than catching up.
        if list.len() > limit {
            *slot = None;
        }
    }
}

impl Clone for LazyBvh {
    fn clone(&self) -> Self {
        let current = self.current.clone();
        let stale = self
            .stale
            .lock()
            .ok()
            .filter(|_| current.get().is_none())
            .and_then(|stale| stale.clone());
        Self {
            current,
            stale: Mutex::new(stale),
        }
    }
}
