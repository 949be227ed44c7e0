//! Builds the wide tree from the top, splitting where the surface area heuristic is least among a few
//! planes (Wald, "On fast Construction of SAH-based Bounding Volume Hierarchies", 2007).

use std::ops::Range;

use glam::{DVec3, Vec3A, Vec4};

use super::{ERROR, LEAF, Leaf, Node, WIDTH, WideBvh};
use crate::mesh::NONE;
use crate::{Mesh, TriangleId, VertexId};

const BINS: usize = 16;
/// Below this depth, runs are halved by count, so that no input makes the tree deep.
const HEURISTIC_DEPTH: usize = 20;
/// Each further level has an eighth of the triangles, of which there are under 2³⁰.
pub(super) const DEEPEST: usize = HEURISTIC_DEPTH + 12;

#[derive(Clone, Copy)]
struct Extent {
    min: Vec3A,
    max: Vec3A,
}

impl Extent {
    const EMPTY: Self = Self {
        min: Vec3A::splat(4.0),
        max: Vec3A::splat(-4.0),
    };

    #[inline]
    fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    #[inline]
    fn area(self) -> f32 {
        let size = self.max - self.min;
        size.x * (size.y + size.z) + size.y * size.z
    }

    /// Twice its centre.
    #[inline]
    fn middle(self) -> Vec3A {
        self.min + self.max
    }
}

/// Some neighbouring triangles.
#[derive(Clone)]
struct Run {
    places: Range<usize>,
    extent: Extent,
}

struct Builder<'a> {
    mesh: &'a Mesh,
    tree: WideBvh,
    triangles: Vec<(Extent, TriangleId)>,
}

impl WideBvh {
    /// `None` for a mesh with no size, or with one that `f64` cannot scale.
    pub(in crate::mesh) fn new(mesh: &Mesh) -> Option<Self> {
        let bounds = mesh.bounds()?;
        let scale = 1.99 / DVec3::from(bounds.size()).max_element();
        let tree = Self {
            nodes: Vec::new(),
            leaves: Vec::with_capacity(mesh.triangle_count() / 3),
            center: bounds.center().into(),
            scale,
        };
        if !scale.is_normal() {
            return None;
        }
        let with_extent = |triangle| {
            let [a, b, c] = tree.corners(mesh, triangle);
            let (min, max) = (a.min(b).min(c), a.max(b).max(c));
            (Extent { min, max }, triangle)
        };
        let mut triangles = Vec::with_capacity(mesh.triangle_count());
        triangles.extend(mesh.triangles().map(with_extent));
        let mut builder = Builder {
            mesh,
            tree,
            triangles,
        };
        builder.add_node(builder.run(0..mesh.triangle_count()), 0);
        Some(builder.tree)
    }

    #[inline]
    fn corners(&self, mesh: &Mesh, triangle: TriangleId) -> [Vec3A; 3] {
        let scaled = |at| ((DVec3::from(at) - self.center) * self.scale).as_vec3a();
        mesh.triangle_positions(triangle).map(scaled)
    }
}

impl Builder<'_> {
    fn run(&self, places: Range<usize>) -> Run {
        let extents = self.triangles[places.clone()].iter().map(|it| it.0);
        let extent = extents.fold(Extent::EMPTY, Extent::union);
        Run { places, extent }
    }

    fn add_node(&mut self, run: Run, depth: usize) -> u32 {
        let mut runs = Vec::with_capacity(WIDTH);
        runs.push(run);
        let is_deep = depth >= HEURISTIC_DEPTH;
        let size = |run: &Run| {
            if is_deep {
                run.places.len() as f32
            } else {
                run.extent.area()
            }
        };
        while runs.len() < WIDTH
            && let Some(largest) = (0..runs.len())
                .filter(|&it| runs[it].places.len() > 4)
                .max_by(|&a, &b| size(&runs[a]).total_cmp(&size(&runs[b])))
        {
            let places = runs.swap_remove(largest).places;
            let halves = (!is_deep).then(|| self.split(places.clone())).flatten();
            runs.extend(halves.unwrap_or_else(|| {
                let middle = places.start + places.len().div_ceil(8) * 4;
                [places.start..middle, middle..places.end].map(|it| self.run(it))
            }));
        }
        let mut node = Node {
            planes: [4.0, 4.0, 4.0, -4.0, -4.0, -4.0].map(|it| [Vec4::splat(it); WIDTH / 4]),
            children: [0; WIDTH],
        };
        let number = self.tree.nodes.len();
        self.tree.nodes.push(node);
        for (lane, run) in runs.into_iter().enumerate() {
            for axis in 0..3 {
                node.planes[axis][lane / 4][lane % 4] = run.extent.min[axis] - ERROR;
                node.planes[3 + axis][lane / 4][lane % 4] = run.extent.max[axis] + ERROR;
            }
            node.children[lane] = if run.places.len() <= 4 {
                self.add_leaf(run.places)
            } else {
                self.add_node(run, depth + 1)
            };
        }
        self.tree.nodes[number] = node;
        number as u32
    }

    fn add_leaf(&mut self, places: Range<usize>) -> u32 {
        let (mut corners, mut triangles) = ([[[0.0; 4]; 3]; 3], [NONE; 4]);
        let mut vertices = [[VertexId::new(0); 3]; 4];
        for (lane, &(_, triangle)) in self.triangles[places].iter().enumerate() {
            triangles[lane] = triangle.index() as u32;
            vertices[lane] = self.mesh.triangle_vertices(triangle);
            for (corner, at) in (self.tree.corners(self.mesh, triangle).into_iter()).enumerate() {
                (0..3).for_each(|axis| corners[axis][corner][lane] = at[axis]);
            }
        }
        let corners = corners.map(|it| it.map(Vec4::from));
        self.tree.leaves.push(Leaf {
            corners,
            triangles,
            vertices,
        });
        (self.tree.leaves.len() - 1) as u32 | LEAF
    }

    /// `None` if their centres all coincide.
    fn split(&mut self, places: Range<usize>) -> Option<[Run; 2]> {
        let triangles = &mut self.triangles[places.clone()];
        let middles = triangles.iter().map(|it| it.0.middle());
        let middles = middles.fold(Extent::EMPTY, |all, min| {
            all.union(Extent { min, max: min })
        });
        let count = BINS.min(triangles.len());
        let scale = (count as f32 - 0.01) / (middles.max - middles.min).max(Vec3A::splat(1e-20));
        let bins_of = |it: Extent| ((it.middle() - middles.min) * scale).as_ivec3();
        let mut bins = [[(Extent::EMPTY, 0_usize); BINS]; 3];
        for &(extent, _) in &*triangles {
            for (bins, bin) in bins.iter_mut().zip(bins_of(extent).to_array()) {
                let (sum, count) = &mut bins[bin as usize % BINS];
                (*sum, *count) = (sum.union(extent), *count + 1);
            }
        }
        let add = |a: (Extent, usize), b: (Extent, usize)| (a.0.union(b.0), a.1 + b.1);
        // A leaf costs the same however full it is.
        let cost = |(extent, count): (Extent, usize)| extent.area() * count.div_ceil(4) as f32;
        let (mut least, mut best) = (f32::INFINITY, None);
        for (axis, bins) in bins.iter().enumerate() {
            let mut above = *bins;
            (0..count - 1)
                .rev()
                .for_each(|it| above[it] = add(above[it], above[it + 1]));
            let mut below = bins[0];
            for bin in 1..count {
                let sum = cost(below) + cost(above[bin]);
                if below.1 > 0 && above[bin].1 > 0 && sum < least {
                    (least, best) = (sum, Some((axis, bin, below.0, above[bin].0)));
                }
                below = add(below, bins[bin]);
            }
        }
        let (axis, bin, below, above) = best?;
        let mut middle = 0;
        for place in 0..triangles.len() {
            // Swapping every time spares a branch that cannot be predicted.
            let is_below = bins_of(triangles[place].0)[axis] < bin as i32;
            triangles.swap(middle, place);
            middle += usize::from(is_below);
        }
        let middle = places.start + middle;
        let halves = [(places.start..middle, below), (middle..places.end, above)];
        Some(halves.map(|(places, extent)| Run { places, extent }))
    }
}
