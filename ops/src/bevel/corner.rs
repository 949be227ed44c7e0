//! What becomes of one vertex: a point or two in each face, a profile across each bevelled edge, and
//! the ring of those that a patch must fill.

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::faces::Faces;
use crate::patch::{along, mitre, point, sectors};
use crate::{CornerId, Mesh, VertexId};

/// At a smaller sine between two edges, sliding along one would not clear the other.
const LEAST_SINE: f64 = 0.1;

/// The vertices across a bevelled edge at one end, from the face on the right of the half-edge that
/// leaves there to the face on its left.
#[derive(Clone)]
pub(super) struct Profile {
    pub(super) vertices: Vec<VertexId>,
    /// The point of the old edge that it rounds off.
    pub(super) peak: DVec3,
}

/// A gap at a vertex, counter-clockwise.
pub(super) struct Gap {
    /// A corner of the old vertex.
    pub(super) corner: CornerId,
    pub(super) ring: Vec<VertexId>,
    /// The middle of the ball that it lies on, if it does.
    pub(super) centre: Option<DVec3>,
}

/// Each is found by the half-edge that leaves the old vertex.
#[derive(Default)]
pub(super) struct Layout {
    /// What stands for the old vertex in a face's outline.
    pub(super) chains: FxHashMap<CornerId, Vec<VertexId>>,
    pub(super) profiles: FxHashMap<CornerId, Profile>,
    pub(super) gaps: Vec<Gap>,
}

/// One face's share of the vertex. Its first edge comes before its last, counter-clockwise.
struct Sector {
    corner: CornerId,
    normal: DVec3,
    directions: [DVec3; 2],
    bevelled: [bool; 2],
}

impl Sector {
    /// Square to the first or last edge, into the face.
    fn inward(&self, end: usize) -> DVec3 {
        self.normal.cross(self.directions[end]) * [1.0, -1.0][end]
    }

    /// How far along the edge at this end a width of 1 from the other, bevelled edge reaches.
    fn reach(&self, end: usize) -> Option<f64> {
        let sine = self.inward(1 - end).dot(self.directions[end]);
        (self.bevelled[1 - end] && sine > LEAST_SINE).then(|| sine.recip())
    }
}

impl Layout {
    pub(super) fn add(
        &mut self,
        mesh: &mut Mesh,
        faces: &Faces,
        vertex: VertexId,
        width: f64,
        segments: usize,
    ) {
        let (sectors, is_open) = in_order(mesh, faces, vertex);
        let (count, origin) = (sectors.len(), point(mesh, vertex));
        let add = |mesh: &mut Mesh, at: DVec3| {
            let new = mesh.add_vertex(at.into());
            mesh.copy_values(new, vertex);
            new
        };
        let before = |at: usize| (at > 0 || !is_open).then(|| (at + count - 1) % count);
        // A point slides along each edge that is not bevelled; the last of an open fan comes last.
        let slid: Vec<_> = (0..count + usize::from(is_open))
            .map(|at| {
                let flanks = [
                    sectors.get(at).map(|of| (of, 0)),
                    before(at).map(|at| (&sectors[at], 1)),
                ];
                let (sector, end) = flanks[0]
                    .or(flanks[1])
                    .filter(|(of, end)| !of.bevelled[*end])?;
                let reaches: Vec<_> = flanks
                    .iter()
                    .flatten()
                    .filter_map(|(of, end)| of.reach(*end))
                    .collect();
                let reach = if reaches.is_empty() {
                    1.0
                } else {
                    reaches.iter().sum::<f64>() / reaches.len() as f64
                };
                Some(add(mesh, origin + sector.directions[end] * reach * width))
            })
            .collect();
        let mut points = Vec::with_capacity(count);
        for (at, sector) in sectors.iter().enumerate() {
            let mut aside = |end| add(mesh, origin + sector.inward(end) * width);
            points.push(match [slid[at], slid[(at + 1) % slid.len()]] {
                [Some(first), Some(last)] => [first, last],
                [Some(first), None] => [first, sector.reach(0).map_or_else(|| aside(1), |_| first)],
                [None, Some(last)] => [sector.reach(1).map_or_else(|| aside(0), |_| last), last],
                [None, None] if count == 1 => [vertex; 2],
                [None, None] => {
                    [add(
                        mesh,
                        origin + mitre(sector.inward(0), sector.inward(1)) * width,
                    ); 2]
                }
            });
        }
        let arcs: Vec<_> = (0..count).filter(|&at| sectors[at].bevelled[0]).collect();
        let chords: Vec<_> = (0..count)
            .filter(|&at| points[at][0] != points[at][1])
            .collect();
        // With so few runs the ring has no inside, and its profile lies where the old vertex did.
        let is_thin = arcs.len() + chords.len() + usize::from(is_open) <= 2;
        let (mut ring, mut centres, mut last) = (Vec::new(), Vec::new(), None::<Profile>);
        for (at, sector) in sectors.iter().enumerate() {
            if let Some(before) = before(at).filter(|_| sector.bevelled[0]) {
                let ends = [points[before][1], points[at][0]];
                let [from, to] = ends.map(|end| point(mesh, end));
                let on_edge =
                    (from.midpoint(to) - origin).project_onto_normalized(sector.directions[0]);
                let arc = Arc::new(
                    from,
                    to,
                    if is_thin { origin } else { origin + on_edge },
                    sector.normal.dot(sectors[before].normal),
                );
                let mut profile = Profile {
                    vertices: vec![ends[0]; segments],
                    peak: arc.peak,
                };
                profile.vertices.push(ends[1]);
                if let Some(shared) = last.as_ref().filter(|_| is_thin) {
                    profile.vertices = shared.vertices.iter().rev().copied().collect();
                } else if ends[0] != ends[1] {
                    (1..segments).for_each(|step| {
                        profile.vertices[step] = add(mesh, arc.at(step as f64 / segments as f64))
                    });
                }
                ring.extend(&profile.vertices);
                centres.push(arc.centre());
                self.profiles.insert(sector.corner, profile.clone());
                last = Some(profile);
            }
            ring.extend(points[at]);
            let mut chain = vec![points[at][1], points[at][0]];
            chain.dedup();
            self.chains.insert(sector.corner, chain);
        }
        ring.dedup();
        if ring.first() == ring.last() {
            ring.pop();
        }
        if let (true, &[chord], Some(profile)) = (is_thin, &chords[..], last) {
            self.chains.insert(sectors[chord].corner, profile.vertices);
        } else if !is_thin && ring.len() > 2 {
            let centre = centres.iter().sum::<DVec3>() / centres.len() as f64;
            let radius = point(mesh, ring[0]).distance(centre);
            let is_round = segments > 1
                && chords.is_empty()
                && !is_open
                && centres.iter().all(|at| at.distance(centre) < 0.3 * radius);
            self.gaps.push(Gap {
                corner: sectors[0].corner,
                ring,
                centre: is_round.then_some(centre),
            });
        }
    }
}

/// The sectors counter-clockwise, and whether a border cuts them open before the first.
fn in_order(mesh: &Mesh, faces: &Faces, vertex: VertexId) -> (Vec<Sector>, bool) {
    let runs = sectors(mesh, vertex, |edge| faces.is_outline(mesh, edge));
    let lasts: FxHashMap<_, _> = runs
        .iter()
        .map(|run| (run[0], run[run.len() - 1]))
        .collect();
    let sector = |corner: CornerId| {
        let sides = [corner, lasts.get(&corner)?.previous()];
        Some(Sector {
            corner,
            normal: faces.of(corner).normal,
            directions: [along(mesh, sides[0]), -along(mesh, sides[1])]
                .map(DVec3::normalize_or_zero),
            bevelled: sides.map(|side| faces.bevelled.contains(&mesh.corner_edge(side))),
        })
    };
    (
        mesh.fan(runs[0][0]).filter_map(sector).collect(),
        mesh.is_border_vertex(vertex),
    )
}

/// An arc of a circle, sheared so that it leaves each end toward the peak. The arcs at the two ends
/// of an edge are then slices of one cylinder.
struct Arc {
    middle: DVec3,
    half_chord: DVec3,
    peak: DVec3,
    half_turn: f64,
}

impl Arc {
    fn new(from: DVec3, to: DVec3, peak: DVec3, cosine: f64) -> Self {
        let half_turn = (libm::acos(cosine.clamp(-1.0, 1.0)) / 2.0).max(1e-4);
        Self {
            middle: from.midpoint(to),
            half_chord: (to - from) / 2.0,
            peak,
            half_turn,
        }
    }

    fn at(&self, share: f64) -> DVec3 {
        let (sine, cosine) = libm::sincos(self.half_turn);
        let (across, up) = libm::sincos(self.half_turn * (2.0 * share - 1.0));
        self.middle
            + self.half_chord * (across / sine)
            + (self.peak - self.middle) * ((up - cosine) * cosine / (sine * sine))
    }

    fn centre(&self) -> DVec3 {
        let sine = libm::sin(self.half_turn);
        self.peak + (self.middle - self.peak) / (sine * sine)
    }
}
