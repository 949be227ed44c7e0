//! Adjacency from indexed triangles, in bulk. Half-edges are paired vertex by vertex, with no hash
//! map. Every face is kept: where the input is not manifold, each fan gets a vertex of its own.

use super::store::{Store, table_of, with_room};
use super::{CornerId, Mesh, MeshError, NONE, TriangleId, VertexId};

/// What building did about input that is not manifold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuildReport {
    /// The input vertex that each added vertex copies. Added vertices follow the input's.
    pub split_vertices: Vec<u32>,
    /// How many edges had more than two triangles, or two that wind against each other.
    pub non_manifold_edges: usize,
    /// How many triangles used a vertex more than once.
    pub degenerate_triangles: usize,
}

impl Mesh {
    /// Builds a mesh with no layers; see [`build`](Self::build).
    ///
    /// # Errors
    /// As [`build`](Self::build).
    pub fn from_arrays(positions: &[[f64; 3]], triangles: &[[u32; 3]]) -> Result<Self, MeshError> {
        let (mut points, mut corners) = (with_room(positions.len()), with_room(triangles.len()));
        points.extend_from_slice(positions);
        corners.extend_from_slice(triangles);
        Ok(Self::build(points, corners)?.0)
    }

    /// Builds a mesh with no layers from arrays that it takes over. Vertices, triangles and corners
    /// get their places in the arrays as ids. Vertices that coincide stay distinct.
    ///
    /// # Errors
    /// If a position is not finite, an index is out of range, or a count is past
    /// [`Self::MAX_ELEMENTS`].
    pub fn build(
        positions: Vec<[f64; 3]>,
        triangles: Vec<[u32; 3]>,
    ) -> Result<(Self, BuildReport), MeshError> {
        if positions.len().max(triangles.len()) > Self::MAX_ELEMENTS {
            let cause = format!(
                "a mesh can have at most {} vertices and triangles",
                Self::MAX_ELEMENTS
            );
            return Err(crate::Error::too_large(cause).into());
        }
        if let Some(at) = positions
            .iter()
            .position(|point| !point.iter().all(|x| x.is_finite()))
        {
            return Err(MeshError::broken(
                VertexId::new(at),
                "its position is not finite",
            ));
        }
        let mut builder = Builder {
            store: Store {
                positions,
                corner_vertex: triangles.into_flattened(),
                ..Store::default()
            },
            report: BuildReport::default(),
        };
        builder.check_triangles()?;
        // After the first round no half-edge is repeated and each vertex has one fan. The second
        // joins what splitting made unique, such as the edge at which two solids touch.
        if builder.pair_half_edges() {
            builder.pair_half_edges();
        }
        builder.number_edges();
        Ok((Self::of(builder.store), builder.report))
    }
}

struct Builder {
    /// Until edges are numbered, `corner_edge` holds each half-edge's opposite.
    store: Store,
    report: BuildReport,
}

/// A corner at the vertex in hand.
#[derive(Clone, Copy)]
struct Spoke {
    corner: u32,
    previous: u32,
    to: u32,
    from: u32,
    /// The spoke across this one's half-edge.
    across: u32,
}

/// What is known of the edge from the vertex in hand to another.
#[derive(Clone, Copy, Default)]
struct Meeting {
    /// One more than the vertex that the rest is about.
    owner: u32,
    arriving_spoke: u32,
    leaving: u8,
    arriving: u8,
}

impl Builder {
    fn check_triangles(&mut self) -> Result<(), MeshError> {
        let count = self.store.positions.len() as u32;
        let is_plain =
            |&[a, b, c]: &[u32; 3]| (a.max(b).max(c) < count) & (a != b) & (b != c) & (c != a);
        if self.store.corner_vertex.as_chunks().0.iter().all(is_plain) {
            return Ok(());
        }
        for triangle in 0..self.store.corner_vertex.len() / 3 {
            let [a, b, c] = self.store.corner_vertex.as_chunks().0[triangle];
            if a.max(b).max(c) >= count {
                return Err(MeshError::broken(
                    TriangleId::new(triangle),
                    "it uses a vertex that does not exist",
                ));
            }
            if a == b || b == c || c == a {
                self.report.degenerate_triangles += 1;
                if a == b {
                    self.store.corner_vertex[triangle * 3 + 1] = self.twin(b);
                }
                if c == a || c == b {
                    self.store.corner_vertex[triangle * 3 + 2] = self.twin(c);
                }
            }
        }
        Ok(())
    }

    fn twin(&mut self, vertex: u32) -> u32 {
        let (positions, copies) = (&mut self.store.positions, &mut self.report.split_vertices);
        let copy = (vertex as usize).checked_sub(positions.len() - copies.len());
        copies.push(copy.map_or(vertex, |at| copies[at]));
        positions.push(positions[vertex as usize]);
        positions.len() as u32 - 1
    }

    /// Returns whether it split a vertex.
    fn pair_half_edges(&mut self) -> bool {
        let store = &mut self.store;
        let count = store.positions.len();
        store.first_corner = table_of(NONE, count);
        store.corner_edge = table_of(0, store.corner_vertex.len());
        store.corner_link = with_room(store.corner_vertex.len());
        let links = (store.corner_vertex.iter().zip(0..)).map(|(&vertex, corner)| {
            std::mem::replace(&mut store.first_corner[vertex as usize], corner)
        });
        store.corner_link.extend(links);

        let mut meetings = Vec::new();
        let (mut spokes, mut bow_ties) = (Vec::new(), Vec::new());
        for vertex in 0..count as u32 {
            if pair_plain_fan(store, vertex) {
                continue;
            }
            meetings.resize(count, Meeting::default());
            spokes.clear();
            let mut corner = store.first_corner[vertex as usize];
            while corner != NONE {
                let (next, previous) = (CornerId(corner).next(), CornerId(corner).previous());
                let (to, from) = (
                    store.corner_vertex[next.index()],
                    store.corner_vertex[previous.index()],
                );
                let leaving = &mut meetings[to as usize].about(vertex).leaving;
                *leaving = leaving.saturating_add(1);
                let meeting = meetings[from as usize].about(vertex);
                meeting.arriving = meeting.arriving.saturating_add(1);
                meeting.arriving_spoke = spokes.len() as u32;
                spokes.push(Spoke {
                    corner,
                    previous: previous.0,
                    to,
                    from,
                    across: NONE,
                });
                corner = store.corner_link[corner as usize];
            }
            let mut fan_start = 0;
            for at in 0..spokes.len() {
                let Spoke {
                    corner, to, from, ..
                } = spokes[at];
                let meeting = meetings[to as usize];
                store.corner_edge[corner as usize] = if meeting.is_pair() {
                    spokes[at].across = meeting.arriving_spoke;
                    spokes[meeting.arriving_spoke as usize].previous
                } else {
                    NONE
                };
                if !meetings[from as usize].is_pair() {
                    fan_start = at as u32;
                }
                for other in [to, from] {
                    let meeting = &mut meetings[other as usize];
                    if meeting.leaving.max(meeting.arriving) > 1 {
                        self.report.non_manifold_edges += usize::from(vertex < other);
                        (meeting.leaving, meeting.arriving) = (0, 0);
                    }
                }
            }
            let (mut at, mut reached) = (fan_start, 0);
            while let Some(spoke) = spokes
                .get(at as usize)
                .filter(|_| reached == 0 || at != fan_start)
            {
                (at, reached) = (spoke.across, reached + 1);
            }
            if reached < spokes.len() {
                bow_ties.push(vertex);
            }
        }
        bow_ties.iter().for_each(|&vertex| self.split_fans(vertex));
        !bow_ties.is_empty()
    }

    /// The fan with the lowest corner keeps the vertex.
    fn split_fans(&mut self, vertex: u32) {
        let some = |corner: u32| (corner != NONE).then_some(corner);
        let first = some(self.store.first_corner[vertex as usize]);
        let corners: Vec<u32> =
            std::iter::successors(first, |&at| some(self.store.corner_link[at as usize])).collect();
        corners
            .iter()
            .for_each(|&corner| self.store.corner_vertex[corner as usize] = NONE);
        for (fan, &seed) in corners.iter().rev().enumerate() {
            if self.store.corner_vertex[seed as usize] != NONE {
                continue;
            }
            let owner = if fan == 0 { vertex } else { self.twin(vertex) };
            let Store {
                corner_vertex,
                corner_edge: opposite,
                ..
            } = &mut self.store;
            corner_vertex[seed as usize] = owner;
            for clockwise in [false, true] {
                let mut at = CornerId(seed);
                while let Some(next) = if clockwise {
                    some(opposite[at.index()]).map(|across| CornerId(across).next())
                } else {
                    some(opposite[at.previous().index()]).map(CornerId)
                } && corner_vertex[next.index()] == NONE
                {
                    corner_vertex[next.index()] = owner;
                    at = next;
                }
            }
        }
    }

    fn number_edges(&mut self) {
        let Store {
            corner_edge,
            edge_corners,
            ..
        } = &mut self.store;
        let borders = corner_edge
            .iter()
            .filter(|&&opposite| opposite == NONE)
            .count();
        // Each corner writes to the next free edge, which only the first of a pair then keeps: there
        // is no branch to mispredict. The last write needs a spare edge.
        let length = corner_edge.len() + borders;
        *edge_corners = table_of(0, length + 2);
        let (pairs, mut edges) = (edge_corners.as_chunks_mut().0, 0);
        for corner in 0..corner_edge.len() {
            let opposite = corner_edge[corner];
            pairs[edges as usize] = [corner as u32, opposite];
            corner_edge[corner] = edges;
            corner_edge[corner] = corner_edge[corner.min(opposite as usize)];
            edges += u32::from(opposite as usize > corner);
        }
        edge_corners.truncate(length);
    }
}

/// Pairs the half-edges that leave a vertex, if they form one closed fan of at most eight, as nearly
/// all do. The fan fits in two vector registers, so it needs no table.
#[inline]
fn pair_plain_fan(store: &mut Store, vertex: u32) -> bool {
    const MOST: usize = 8;
    let (mut corners, mut previous) = ([0; MOST], [0; MOST]);
    let (mut to, mut from) = ([NONE; MOST], [NONE; MOST]);
    let (mut corner, mut count) = (store.first_corner[vertex as usize], 0);
    while let Some(&link) = store.corner_link.get(corner as usize) {
        if count == MOST {
            return false;
        }
        // Two bits for each place hold the step to another, which saves a branch.
        let (place, first) = (corner % 3, corner / 3 * 3);
        let (after, before) = (
            first + (0b00_10_01 >> (2 * place) & 3),
            first + (0b01_00_10 >> (2 * place) & 3),
        );
        (corners[count], previous[count]) = (corner, before);
        to[count] = store.corner_vertex[after as usize];
        from[count] = store.corner_vertex[before as usize];
        (corner, count) = (link, count + 1);
    }
    // Four bits for each spoke name the one across from it. Each match also adds 16, to count them.
    let (mut across, mut is_unique) = (0u32, true);
    for at in 0..count {
        let mut found = 0;
        for (from, mark) in from.into_iter().zip([16, 17, 18, 19, 20, 21, 22, 23]) {
            found += u32::from(from == to[at]).wrapping_neg() & mark;
        }
        is_unique &= found >> 4 == 1;
        across |= (found & 7) << (4 * at);
        store.corner_edge[corners[at] as usize] = previous[found as usize & 7];
    }
    let (mut at, mut seen) = (0, 0u32);
    for _ in 0..count {
        at = across >> (4 * at) & 7;
        seen |= 1 << at;
    }
    is_unique && at == 0 && seen + 1 == 1 << count
}

impl Meeting {
    #[inline]
    fn about(&mut self, vertex: u32) -> &mut Self {
        if self.owner != vertex + 1 {
            *self = Self {
                owner: vertex + 1,
                ..Self::default()
            };
        }
        self
    }

    #[inline]
    fn is_pair(self) -> bool {
        self.leaving == 1 && self.arriving == 1
    }
}
