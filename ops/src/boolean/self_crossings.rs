//! Where a closed mesh crosses itself: the segment of each pair of triangles that cross, and the
//! points at which three do.
//!
//! Every vertex is nudged outward, and by a random trifle, so that solids which touch overlap and no
//! four points share a plane. Twice the usual digits then decide every test, but for a chance of
//! about one in a million where faces are flush. Another seed gets past that.

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::crossings::position_on;
use super::operands::{LONGEST_NUDGE, Precision, face_normals, way_out};
use super::wide::{Wide, WideVec};
use crate::{EdgeId, Mesh, TriangleId, VertexId};

/// The random part of a nudge, in steps.
const JITTER: f64 = 0.04;

/// A nudged point.
#[derive(Clone, Copy, Default)]
pub(super) struct Site {
    pub(super) rough: DVec3,
    pub(super) fine: WideVec,
}

impl From<WideVec> for Site {
    fn from(fine: WideVec) -> Self {
        let rough = fine.rounded();
        Self { rough, fine }
    }
}

/// A point of a segment.
pub(super) struct Meeting {
    pub(super) site: Site,
    /// Without the nudge.
    pub(super) position: DVec3,
    pub(super) host: TriangleId,
}

/// A point on an edge or a segment, at which the winding number changes.
#[derive(Clone, Copy)]
pub(super) struct Stop {
    along: Wide,
    pub(super) point: u32,
    pub(super) change: i32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    /// One that the two triangles share.
    Vertex(VertexId),
    Point(u32),
}

/// On the first triangle, the back of the second is to the left. On the second, the back of the first
/// is to the right.
pub(super) struct Segment {
    pub(super) faces: [TriangleId; 2],
    pub(super) ends: [End; 2],
    pub(super) stops: Vec<Stop>,
}

pub(super) struct SelfCrossings<'a> {
    mesh: &'a Mesh,
    precision: Precision,
    /// By vertex.
    pub(super) sites: Vec<Site>,
    pub(super) points: Vec<Meeting>,
    pub(super) segments: Vec<Segment>,
    /// In order from each edge's first vertex.
    on_edges: FxHashMap<EdgeId, Vec<Stop>>,
    /// For each triangle, those that cross it, in order, each with the number of their segment.
    partners: FxHashMap<TriangleId, Vec<(TriangleId, u32)>>,
}

impl<'a> SelfCrossings<'a> {
    /// `None` if two tests contradict each other.
    pub(super) fn find(
        mesh: &'a Mesh,
        shells: &[Vec<TriangleId>],
        precision: Precision,
        seed: u64,
    ) -> Option<Self> {
        let mut found = Self {
            mesh,
            precision,
            sites: nudge(mesh, shells, precision, seed),
            points: Vec::new(),
            segments: Vec::new(),
            on_edges: FxHashMap::default(),
            partners: FxHashMap::default(),
        };
        let mut pairs = Vec::new();
        mesh.for_each_near_pair(mesh, precision.reach(), |a, b| {
            if a < b {
                let ends = found.meet([a, b]);
                pairs.extend((ends != [None; 2]).then_some(([a, b], ends)));
            }
        });
        pairs.sort_unstable_by_key(|pair| pair.0);
        let mut known = FxHashMap::default();
        for (faces, ends) in pairs {
            let [own, other] = faces.map(|face| mesh.triangle_vertices(face));
            let shared = own.into_iter().find(|vertex| other.contains(vertex));
            let [start, end] = ends.map(|end| match end {
                Some(key) => Some(End::Point(
                    *known.entry(key).or_insert_with(|| found.add_crossing(key)),
                )),
                None => shared.map(End::Vertex),
            });
            for (own, other) in [(0, 1), (1, 0)] {
                let partners = found.partners.entry(faces[own]).or_default();
                partners.push((faces[other], found.segments.len() as u32));
            }
            found.segments.push(Segment {
                faces,
                ends: [start?, end?],
                stops: Vec::new(),
            });
        }
        found.add_triple_points();
        let on_segments = found.segments.iter_mut().map(|it| &mut it.stops);
        for stops in on_segments.chain(found.on_edges.values_mut()) {
            stops.sort_by(|a, b| a.along.total_cmp(b.along));
        }
        Some(found)
    }

    pub(super) fn on_edge(&self, edge: EdgeId) -> &[Stop] {
        self.on_edges.get(&edge).map_or(&[], Vec::as_slice)
    }

    /// The triangles that cross one, each with the number of their segment.
    pub(super) fn partners(&self, triangle: TriangleId) -> &[(TriangleId, u32)] {
        self.partners.get(&triangle).map_or(&[], Vec::as_slice)
    }

    pub(super) fn corners(&self, triangle: TriangleId) -> [&Site; 3] {
        let vertices = self.mesh.triangle_vertices(triangle);
        vertices.map(|vertex| &self.sites[vertex.index()])
    }

    /// 1 if a segment passes a triangle from back to front, -1 the other way, or else 0.
    pub(super) fn passage(&self, triangle: TriangleId, segment: [&Site; 2]) -> i32 {
        let corners = self.corners(triangle);
        let [start, end] = segment.map(|site| is_in_front(corners, site));
        i32::from(start != end && pierces(corners, segment, end)) * if end { 1 } else { -1 }
    }

    /// The edge and the face at the start and at the end of two triangles' segment.
    fn meet(&self, faces: [TriangleId; 2]) -> [Option<(EdgeId, TriangleId)>; 2] {
        let vertices = faces.map(|face| self.mesh.triangle_vertices(face));
        let shared = [(0, 1), (1, 0)].map(|(a, b)| vertices[a].map(|it| vertices[b].contains(&it)));
        let mut ends = [None; 2];
        if shared[0].iter().filter(|&&is_shared| is_shared).count() > 1 {
            return ends;
        }
        let corners = faces.map(|face| self.corners(face));
        let mut sides = [[None; 3]; 2];
        for (own, other) in [(0, 1), (1, 0)] {
            sides[own] = [0, 1, 2].map(|at| {
                (!shared[own][at]).then(|| is_in_front(corners[other], corners[own][at]))
            });
            if !(sides[own].contains(&Some(true)) && sides[own].contains(&Some(false))) {
                return ends;
            }
        }
        for (own, other) in [(0, 1), (1, 0)] {
            for (from, to) in [(0, 1), (1, 2), (2, 0)] {
                if let (Some(start), Some(end)) = (sides[own][from], sides[own][to])
                    && start != end
                    && pierces(corners[other], [corners[own][from], corners[own][to]], end)
                {
                    let edge = self.mesh.triangle_edges(faces[own])[from];
                    ends[usize::from(end != (own == 0))] = Some((edge, faces[other]));
                }
            }
        }
        ends
    }

    /// An end's nudged place, and its true one.
    fn locate(&self, end: End) -> (Site, DVec3) {
        match end {
            End::Vertex(at) => (self.sites[at.index()], self.mesh.position(at).into()),
            End::Point(at) => (
                self.points[at as usize].site,
                self.points[at as usize].position,
            ),
        }
    }

    /// Where the line between two ends passes a triangle's plane, if it does, as the next point.
    fn stop_between(&self, ends: [End; 2], face: TriangleId) -> Option<Stop> {
        let corners = self.corners(face);
        let [first, second] = ends.map(|end| height(corners, &self.locate(end).0));
        (first.is_positive() != second.is_positive()).then(|| Stop {
            along: first / (first - second),
            point: self.points.len() as u32,
            change: if first.is_positive() { 1 } else { -1 },
        })
    }

    fn add_point(&mut self, ends: [End; 2], face: TriangleId, along: Wide) {
        let [(start, from), (end, to)] = ends.map(|end| self.locate(end));
        let corners = self.mesh.triangle_positions(face).map(DVec3::from);
        let share = along.rounded().clamp(0.0, 1.0);
        self.points.push(Meeting {
            site: (start.fine + (end.fine - start.fine) * along).into(),
            position: position_on([from, to], corners, [share; 2], self.precision),
            host: face,
        });
    }

    fn add_crossing(&mut self, (edge, face): (EdgeId, TriangleId)) -> u32 {
        let ends = self.mesh.edge_vertices(edge).map(End::Vertex);
        let stop = self.stop_between(ends, face).unwrap_or(Stop {
            along: Wide::from(0.5),
            point: self.points.len() as u32,
            change: 0,
        });
        self.on_edges.entry(edge).or_default().push(stop);
        self.add_point(ends, face, stop.along);
        stop.point
    }

    fn add_triple_points(&mut self) {
        for first in 0..self.segments.len() {
            let [a, b] = self.segments[first].faces;
            let (mut few, mut many) = (self.partners(a), self.partners(b));
            if few.len() > many.len() {
                std::mem::swap(&mut few, &mut many);
            }
            let third = |&(c, second): &(TriangleId, u32)| {
                let at = many.binary_search_by_key(&c, |it| it.0).ok()?;
                Some((c, [first, second as usize, many[at].1 as usize]))
            };
            let later = few.iter().filter(|partner| partner.0 > b);
            for (c, segments) in later.filter_map(third).collect::<Vec<_>>() {
                self.add_triple_point([a, b, c], segments);
            }
        }
    }

    fn add_triple_point(&mut self, faces: [TriangleId; 3], segments: [usize; 3]) -> Option<()> {
        let ends = segments.map(|at| self.segments[at].ends);
        // Three triangles round one vertex meet only there.
        if ends[0].iter().any(|end| ends[1].contains(end)) {
            return None;
        }
        let stop = |at: usize| {
            let own = self.segments[segments[at]].faces;
            let third = faces.into_iter().find(|face| !own.contains(face))?;
            self.stop_between(ends[at], third)
        };
        let stops = [stop(0)?, stop(1)?, stop(2)?];
        self.add_point(ends[0], faces[2], stops[0].along);
        for (segment, stop) in segments.into_iter().zip(stops) {
            self.segments[segment].stops.push(stop);
        }
        Some(())
    }
}

/// Each shell goes its own distance, so that of two flush faces one hides the other whole.
fn nudge(mesh: &Mesh, shells: &[Vec<TriangleId>], precision: Precision, seed: u64) -> Vec<Site> {
    let mut sites = vec![None; mesh.slots::<VertexId>()];
    let mut random = fastrand::Rng::with_seed(seed);
    for (number, shell) in (0..).zip(shells) {
        let distance = 1.0 + (f64::from(number) * 0.618_034).fract();
        for vertex in shell.iter().flat_map(|&it| mesh.triangle_vertices(it)) {
            sites[vertex.index()].get_or_insert_with(|| {
                let (Ok(way) | Err(way)) = way_out(&face_normals(mesh, vertex, precision));
                let jitter = [(); 3].map(|()| (random.u64(..) >> 11) as f64 / (1u64 << 53) as f64);
                let offset = (way * distance).clamp_length_max(LONGEST_NUDGE - 1.0)
                    + (DVec3::from(jitter) - 0.5) * JITTER;
                let position = DVec3::from(mesh.position(vertex));
                Site::from(WideVec::from(position) + (offset * precision.step).into())
            });
        }
    }
    sites.into_iter().map(Option::unwrap_or_default).collect()
}

/// How far a point is in front of a triangle, times twice its area.
fn height([a, b, c]: [&Site; 3], point: &Site) -> Wide {
    let normal = (b.fine - a.fine).cross(c.fine - a.fine);
    normal.dot(point.fine - a.fine)
}

#[inline]
pub(super) fn is_in_front(corners @ [a, b, c]: [&Site; 3], point: &Site) -> bool {
    let [u, v, w] = [b, c, point].map(|site| site.rough - a.rough);
    let [x, y, z] = [u, v, w].map(|side| side.abs().max_element());
    // Each rough coordinate is off by half a unit in its last place.
    let noise = (a.rough.abs().max_element() + x + y + z) * f64::EPSILON;
    let error = 16.0 * noise * (x * y + y * z + z * x + noise * (x + y + z + noise));
    match u.cross(v).dot(w) {
        volume if volume.abs() > error => volume > 0.0,
        _ => height(corners, point).is_positive(),
    }
}

/// Whether a segment that crosses a triangle's plane goes through it.
fn pierces([a, b, c]: [&Site; 3], [from, to]: [&Site; 2], ends_in_front: bool) -> bool {
    let mut sides = [[a, b], [b, c], [c, a]].into_iter();
    sides.all(|[p, q]| is_in_front([from, to, p], q) == ends_in_front)
}
