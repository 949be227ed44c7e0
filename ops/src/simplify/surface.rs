//! The working copy: triangles, and a list of corners at each vertex. It need not be a manifold, so
//! topology can change. Vertices and triangles have the mesh's indices.

use glam::{DVec3, Vec3A};
use rustc_hash::FxHashSet;

use super::Simplify;
use super::attributes::Wedges;
use super::cards::Cards;
use super::quadric::Quadric;
use crate::{CornerId, Mesh, TriangleId};

pub(super) const GONE: u32 = u32::MAX;
/// How much a step off a border counts, beside one off the surface.
const BORDER_WEIGHT: f32 = 4.0;
/// The same for a seam, on each of its sides.
const SEAM_WEIGHT: f32 = 0.3;
/// A line counts for the square of its length, but at most this many times its doubled triangle.
const LINE_REACH: f32 = 1.0;

/// Four times its triangle, plus its place: shifts are cheaper than divisions by three.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Corner(u32);

impl Corner {
    #[inline]
    pub(super) fn new(triangle: usize, place: usize) -> Self {
        Self((triangle * 4 + place) as u32)
    }

    #[inline]
    pub(super) fn of(corner: CornerId) -> Self {
        Self::new(corner.triangle().index(), corner.place())
    }

    #[inline]
    pub(super) fn in_mesh(self) -> CornerId {
        CornerId::new(self.triangle() * 3 + self.place())
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub(super) fn triangle(self) -> usize {
        self.0 as usize / 4
    }

    #[inline]
    pub(super) fn place(self) -> usize {
        self.0 as usize % 4
    }

    /// Two bits for each place hold the next one, which saves a branch.
    #[inline]
    pub(super) fn next(self) -> Self {
        Self(self.0 & !3 | 0b00_10_01 >> (2 * self.place()) & 3)
    }

    #[inline]
    pub(super) fn previous(self) -> Self {
        Self(self.0 & !3 | 0b01_00_10 >> (2 * self.place()) & 3)
    }
}

/// Three vertices, all `GONE` once it is removed; then its normal in the input, in 127ths.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub(super) struct Triangle([u32; 4]);

impl Triangle {
    const REMOVED: Self = Self([GONE; 4]);

    #[inline]
    pub(super) fn vertices(&self) -> Option<[u32; 3]> {
        let [a, b, c, _] = self.0;
        (a != GONE).then_some([a, b, c])
    }

    #[inline]
    pub(super) fn vertex(&self, corner: Corner) -> u32 {
        self.0[corner.place()]
    }

    #[inline]
    pub(super) fn set_vertex(&mut self, corner: Corner, vertex: u32) {
        self.0[corner.place()] = vertex;
    }

    /// Zero if it had no area.
    #[inline]
    pub(super) fn input_normal(&self) -> Vec3A {
        let [x, y, z, _] = self.0[3].to_le_bytes().map(|it| f32::from(it as i8));
        Vec3A::new(x, y, z) * (1.0 / 127.0)
    }

    fn set_input_normal(&mut self, normal: Vec3A) {
        // Adding this leaves the rounded value in the low bits, with no cast.
        const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
        let [x, y, z] = (normal * 127.0 + ROUNDER).to_array().map(f32::to_bits);
        self.0[3] = u32::from_le_bytes([x as u8, y as u8, z as u8, 0]);
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(super) struct Vertex {
    /// From the middle of the mesh, in the surface's scale.
    pub(super) position: Vec3A,
    /// Its run of [`Surface::lists`], which may still hold corners of removed triangles.
    pub(super) first: u32,
    pub(super) count: u32,
    /// Equal to [`Surface::stamp`] if it is in the ring that was marked last.
    pub(super) mark: u32,
    pub(super) on_border: bool,
    /// It stays, and others may collapse into it.
    pub(super) is_locked: bool,
    /// Its cost was raised by its neighbours' places, so it falls when one of them collapses.
    pub(super) is_blocked: bool,
    /// It has been put in [`Surface::spared`].
    pub(super) is_spared: bool,
}

/// What collapses may do. It only grows, as the stricter ones run out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Freedom {
    KeepsTopology,
    Pinches,
    Flips,
}

pub(super) struct Surface<'a> {
    pub(super) mesh: &'a Mesh,
    pub(super) settings: &'a Simplify,
    pub(super) triangles: Vec<Triangle>,
    pub(super) vertices: Vec<Vertex>,
    pub(super) lists: Vec<Corner>,
    pub(super) quadrics: Vec<Quadric>,
    pub(super) wedges: Wedges,
    pub(super) cards: Cards,
    /// Turns metres into about shares of the mesh's size. A power of two, so it rounds nothing.
    pub(super) scale: f64,
    /// The axes that every triangle faces along.
    pub(super) ups: Vec<Vec3A>,
    pub(super) triangle_count: usize,
    /// The sum of the quadrics' weights, and what each counts as having on top of its own.
    pub(super) weight: f32,
    pub(super) extra_weight: f32,
    pub(super) stamp: u32,
    /// The largest squared error to accept, and the largest that was accepted.
    pub(super) limit: f32,
    pub(super) worst: f32,
    pub(super) met_limit: bool,
    pub(super) freedom: Freedom,
    /// The vertices that were refused a move for the sake of topology.
    pub(super) spared: Vec<u32>,
    /// Some edge may now have more than two triangles.
    pub(super) is_pinched: bool,
    pub(super) has_locks: bool,
}

impl<'a> Surface<'a> {
    pub(super) fn new(mesh: &'a Mesh, settings: &'a Simplify, locked: &[[f64; 3]]) -> Self {
        let (middle, size) = mesh.bounds().map_or((DVec3::ZERO, 0.0), |bounds| {
            let size = DVec3::from(bounds.size()).max_element();
            (bounds.center().into(), size)
        });
        let scale = if size.is_normal() {
            libm::ldexp(0.5, -libm::ilogb(size))
        } else {
            1.0
        };
        let bits = |position: &[f64; 3]| position.map(|at| (at + 0.0).to_bits());
        let locked = FxHashSet::from_iter(locked.iter().map(bits));
        let vertex = |&position: &[f64; 3]| Vertex {
            is_locked: !locked.is_empty() && locked.contains(&bits(&position)),
            position: ((DVec3::from(position) - middle) * scale).as_vec3a(),
            ..Vertex::default()
        };
        let triangle = |at: TriangleId| {
            if !mesh.contains(at) {
                return Triangle::REMOVED;
            }
            let [a, b, c] = mesh.triangle_vertices(at).map(|it| it.index() as u32);
            Triangle([a, b, c, 0])
        };
        let slots = (0..mesh.slots::<TriangleId>()).map(TriangleId::new);
        let limit = settings.max_error.unwrap_or(f64::INFINITY) * scale;
        let mut surface = Self {
            mesh,
            settings,
            triangles: slots.map(triangle).collect(),
            vertices: mesh.positions().iter().map(vertex).collect(),
            lists: Vec::with_capacity(9 * mesh.triangle_count()),
            quadrics: vec![Quadric::default(); mesh.positions().len()],
            wedges: Wedges::default(),
            cards: Cards::default(),
            scale,
            ups: Vec::new(),
            triangle_count: mesh.triangle_count(),
            weight: 0.0,
            extra_weight: 0.0,
            stamp: 0,
            limit: (limit * limit) as f32,
            worst: 0.0,
            met_limit: false,
            freedom: Freedom::KeepsTopology,
            spared: Vec::new(),
            is_pinched: false,
            has_locks: settings.lock_border || !locked.is_empty(),
        };
        surface.list_corners();
        surface.add_planes();
        surface.wedges = Wedges::new(&surface);
        surface.add_lines();
        surface.cards = Cards::new(&surface);
        surface
    }

    /// Makes the lists anew, with no gaps.
    pub(super) fn list_corners(&mut self) {
        self.vertices.iter_mut().for_each(|it| it.count = 0);
        for vertex in self
            .triangles
            .iter()
            .filter_map(Triangle::vertices)
            .flatten()
        {
            self.vertices[vertex as usize].count += 1;
        }
        let mut total = 0;
        for vertex in &mut self.vertices {
            vertex.first = total;
            total += std::mem::take(&mut vertex.count);
        }
        self.lists.resize(total as usize, Corner::default());
        for (at, triangle) in self.triangles.iter().enumerate() {
            let Some(vertices) = triangle.vertices() else {
                continue;
            };
            for (place, vertex) in vertices.into_iter().enumerate() {
                let vertex = &mut self.vertices[vertex as usize];
                self.lists[(vertex.first + vertex.count) as usize] = Corner::new(at, place);
                vertex.count += 1;
            }
        }
    }

    /// Sums the triangles' quadrics, and finds the axes that the mesh faces along.
    fn add_planes(&mut self) {
        let (mut least, mut most) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
        let mut total = 0.0;
        for triangle in &mut self.triangles {
            let Some(ends) = triangle.vertices() else {
                continue;
            };
            let [a, b, c] = ends.map(|at| self.vertices[at as usize].position);
            let cross = (b - a).cross(c - a);
            let area = cross.length();
            if area < 1e-18 {
                continue;
            }
            total += f64::from(area);
            let normal = cross / area;
            (least, most) = (least.min(normal), most.max(normal));
            triangle.set_input_normal(normal);
            let quadric = Quadric::along(normal, area).with_weight(area);
            for end in ends {
                self.quadrics[end as usize].add(&quadric);
            }
        }
        self.weight = 3.0 * total as f32;
        for (axis, direction) in Vec3A::AXES.into_iter().enumerate() {
            self.ups.extend((least[axis] > 0.0).then_some(direction));
            self.ups.extend((most[axis] < 0.0).then_some(-direction));
        }
        // A slope that happens to face along two axes is still terrain, with +Y up.
        if self.ups.contains(&Vec3A::Y) {
            self.ups = vec![Vec3A::Y];
        }
    }

    /// Holds each border and seam with a plane that stands on it.
    fn add_lines(&mut self) {
        let mesh = self.mesh;
        if self.wedges.is_empty() && mesh.is_closed() {
            return;
        }
        for edge in mesh.edges() {
            let (side, other) = mesh.edge_corners(edge);
            let side = Corner::of(side);
            if let Some(other) = other.map(Corner::of) {
                if self.wedges.is_seam(side, other) {
                    self.add_line(side, SEAM_WEIGHT);
                    self.add_line(other, SEAM_WEIGHT);
                }
                continue;
            }
            for end in self.add_line(side, BORDER_WEIGHT) {
                self.vertices[end].on_border = true;
                self.vertices[end].is_locked |= self.settings.lock_border;
            }
        }
    }

    /// Returns its ends.
    #[inline]
    fn add_line(&mut self, side: Corner, weight: f32) -> [usize; 2] {
        let [from, to, apex] = [side, side.next(), side.previous()].map(|it| self.vertex_of(it));
        let run = self.position(to) - self.position(from);
        let cross = run.cross(self.position(apex) - self.position(from));
        // A long edge of a thin strip counts for no more than the strip.
        let share = (LINE_REACH * cross.length() / run.length_squared()).min(1.0);
        let fence = Quadric::along(run.cross(cross.normalize_or_zero()), weight * share);
        self.quadrics[from as usize].add(&fence);
        self.quadrics[to as usize].add(&fence);
        [from as usize, to as usize]
    }

    #[inline]
    pub(super) fn position(&self, vertex: u32) -> Vec3A {
        self.vertices[vertex as usize].position
    }

    /// `GONE` if its triangle is.
    #[inline]
    pub(super) fn vertex_of(&self, corner: Corner) -> u32 {
        self.triangles[corner.triangle()].vertex(corner)
    }

    #[inline]
    pub(super) fn corners_at(&self, vertex: u32) -> &[Corner] {
        let Vertex { first, count, .. } = self.vertices[vertex as usize];
        &self.lists[first as usize..][..count as usize]
    }

    /// The index and the vertices of each triangle that is left.
    pub(super) fn live_triangles(&self) -> impl Iterator<Item = (usize, [u32; 3])> + Clone {
        (self.triangles.iter().enumerate()).filter_map(|(at, it)| Some((at, it.vertices()?)))
    }

    #[inline]
    pub(super) fn remove_triangle(&mut self, triangle: usize) {
        self.triangles[triangle] = Triangle::REMOVED;
        self.triangle_count -= 1;
    }
}
