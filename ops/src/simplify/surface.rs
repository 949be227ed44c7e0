//! The working copy: a corner table with no edges, lists or journal. Indices are the mesh's.

use glam::{DVec3, Vec3};

use super::Simplify;
use super::attributes::{Seams, Wedges};
use super::quadric::Quadric;
use crate::corners::previous;
use crate::rebuild::Face;
use crate::{CornerId, Mesh, TriangleId, VertexId};

pub(super) const GONE: u32 = u32::MAX;
/// Set in the link of a half-edge on a seam. A border's link has every bit set.
pub(super) const LINE: u32 = 1 << 31;
/// How much a step off a seam or border counts, beside one off the surface.
const LINE_WEIGHT: f32 = 4.0;

/// A half-edge, and the vertex that it leaves.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub(super) vertex: u32,
    pub(super) link: u32,
}

impl Side {
    #[inline]
    pub(super) fn is_border(self) -> bool {
        self.link == GONE
    }

    #[inline]
    pub(super) fn is_line(self) -> bool {
        self.link & LINE != 0
    }

    #[inline]
    pub(super) fn opposite(self) -> u32 {
        self.link & !LINE
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Freedom {
    Free,
    /// It stays, and others may collapse into it.
    Locked,
    /// No walk round it finds all its triangles, so nothing may collapse into it either.
    BowTie,
}

#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Vertex {
    pub(super) position: DVec3,
    /// A half-edge that leaves it: the one on the border, if there is one.
    pub(super) first: u32,
    /// The input's normal here, in 127ths.
    normal: [i8; 3],
    pub(super) freedom: Freedom,
}

impl Vertex {
    #[inline]
    pub(super) fn normal(&self) -> Vec3 {
        let [x, y, z] = self.normal;
        Vec3::new(x.into(), y.into(), z.into()) * (1.0 / 127.0)
    }
}

pub(super) struct Surface<'a> {
    pub(super) sides: Vec<Side>,
    pub(super) vertices: Vec<Vertex>,
    pub(super) quadrics: Vec<Quadric>,
    pub(super) wedges: Wedges<'a>,
    /// Turns metres into shares of the mesh's size, in which quadrics are kept.
    pub(super) scale: f64,
    /// The axes that every triangle faces along.
    pub(super) ups: Vec<DVec3>,
    pub(super) triangles: usize,
    /// The largest squared error accepted.
    pub(super) worst: f64,
    pub(super) met_limit: bool,
}

impl<'a> Surface<'a> {
    pub(super) fn new(mesh: &'a Mesh, settings: &Simplify) -> Self {
        let vertex = |&position: &[f64; 3]| Vertex {
            position: position.into(),
            first: GONE,
            normal: [0; 3],
            freedom: Freedom::Free,
        };
        let size = mesh.bounds().map_or(0.0, |bounds| {
            (DVec3::from(bounds.max) - DVec3::from(bounds.min)).max_element()
        });
        let mut surface = Self {
            sides: vec![
                Side {
                    vertex: GONE,
                    link: GONE
                };
                3 * mesh.slots::<TriangleId>()
            ],
            vertices: mesh.positions().iter().map(vertex).collect(),
            quadrics: vec![Quadric::default(); mesh.slots::<VertexId>()],
            wedges: Wedges::default(),
            scale: if size.is_normal() { size.recip() } else { 1.0 },
            ups: Vec::new(),
            triangles: mesh.triangle_count(),
            worst: 0.0,
            met_limit: false,
        };
        surface.link(mesh, settings.lock_border);
        surface.measure(mesh);
        surface.wedges = Wedges::new(mesh, &surface, settings.attribute_weight);
        surface
    }

    fn link(&mut self, mesh: &Mesh, lock_border: bool) {
        let seams = (mesh.has_layers::<CornerId>() || mesh.has_layers::<TriangleId>())
            .then(|| Seams::new(mesh));
        for edge in mesh.edges() {
            if let (side, Some(other)) = mesh.edge_corners(edge) {
                let line = if seams.as_ref().is_some_and(|seams| seams.parts(side, other)) {
                    LINE
                } else {
                    0
                };
                self.sides[side.index()].link = other.index() as u32 | line;
                self.sides[other.index()].link = side.index() as u32 | line;
            }
        }
        let mut valences = vec![0u32; self.vertices.len()];
        for corner in mesh.corners() {
            let (at, side) = (
                mesh.corner_vertex(corner).index(),
                &mut self.sides[corner.index()],
            );
            let vertex = &mut self.vertices[at];
            side.vertex = at as u32;
            valences[at] += 1;
            if side.is_border() || vertex.first == GONE {
                vertex.first = corner.index() as u32;
            }
            if side.is_border() && lock_border {
                vertex.freedom = Freedom::Locked;
            }
        }
        for (at, valence) in valences.into_iter().enumerate() {
            if self.fan(at as u32).count() < valence as usize {
                self.vertices[at].freedom = Freedom::BowTie;
            }
        }
    }

    /// Sums the quadrics and normals, and finds the axes that the mesh faces along.
    fn measure(&mut self, mesh: &Mesh) {
        let mut normals = vec![Vec3::ZERO; self.vertices.len()];
        let (mut least, mut most) = (Vec3::INFINITY, Vec3::NEG_INFINITY);
        for triangle in mesh.triangles() {
            let sides = self.sides.as_chunks::<3>().0[triangle.index()];
            let ends = [
                sides[0].vertex as usize,
                sides[1].vertex as usize,
                sides[2].vertex as usize,
            ];
            let point = |place: usize| self.vertices[ends[place % 3]].position;
            let cross =
                ((point(1) - point(0)) * self.scale).cross((point(2) - point(0)) * self.scale);
            let area = cross.length();
            if area < 1e-30 {
                continue;
            }
            let normal = (cross * area.recip()).as_vec3();
            (least, most) = (least.min(normal), most.max(normal));
            let mut quadric = Quadric::along(normal, area as f32);
            quadric.weight = area as f32;
            for place in 0..3 {
                self.quadrics[ends[place]].add(&quadric);
                normals[ends[place]] += normal;
                if sides[place].is_line() {
                    let run = ((point(place + 1) - point(place)) * self.scale).as_vec3();
                    let fence = Quadric::along(run.cross(normal), LINE_WEIGHT);
                    self.quadrics[ends[place]].add(&fence);
                    self.quadrics[ends[(place + 1) % 3]].add(&fence);
                }
            }
        }
        for (vertex, normal) in self.vertices.iter_mut().zip(normals) {
            vertex.normal = (normal.normalize_or_zero() * 127.0)
                .to_array()
                .map(|x| x as i8);
        }
        for (axis, direction) in DVec3::AXES.into_iter().enumerate() {
            self.ups.extend((least[axis] > 0.0).then_some(direction));
            self.ups.extend((most[axis] < 0.0).then_some(-direction));
        }
        // A slope that happens to face along two axes is still terrain, with +Y up.
        if self.ups.contains(&DVec3::Y) {
            self.ups = vec![DVec3::Y];
        }
    }

    /// The half-edges that leave a vertex, counter-clockwise.
    #[inline]
    pub(super) fn fan(&self, vertex: u32) -> impl Iterator<Item = u32> {
        let first = self.vertices[vertex as usize].first;
        let mut upcoming = first;
        std::iter::from_fn(move || {
            let side = Some(upcoming).filter(|&side| side != GONE)?;
            let arriving = self.sides[previous(side) as usize];
            upcoming = if arriving.is_border() || arriving.opposite() == first {
                GONE
            } else {
                arriving.opposite()
            };
            Some(side)
        })
    }

    /// The corner of the input whose values a corner has now.
    pub(super) fn source(&self, side: u32) -> CornerId {
        match self.wedges.of_side.get(side as usize) {
            Some(&wedge) => self.wedges.sources[wedge as usize],
            None => CornerId::new(side as usize),
        }
    }

    pub(super) fn share_a_wedge(&self, a: CornerId, b: CornerId) -> bool {
        self.wedges.at_first[a.index()] == self.wedges.at_first[b.index()]
    }

    pub(super) fn faces(&self) -> Vec<Face> {
        let triangles = self.sides.as_chunks::<3>().0.iter().zip(0..);
        (triangles.filter(|(sides, _)| sides[0].vertex != GONE))
            .map(|(sides, at)| Face {
                vertices: sides.map(|side| VertexId::new(side.vertex as usize)),
                corners: [0, 1, 2].map(|place| self.source(at * 3 + place)),
                triangle: TriangleId::new(at as usize),
            })
            .collect()
    }
}
