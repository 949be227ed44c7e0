//! The tables that make up a mesh. They take 50 bytes a triangle in a closed mesh.

use super::layers::Column;
use super::{Domain, NONE, REMOVED};

/// Names a table of words, for the journal.
#[derive(Clone, Copy)]
pub(super) enum Table {
    FirstCorner,
    CornerVertex,
    CornerEdge,
    CornerLink,
    EdgeCorners,
}

#[derive(Clone, Default)]
pub(super) struct Store {
    pub(super) positions: Vec<[f64; 3]>,
    /// The head of each vertex's list of corners. A list, unlike a walk round the fan, also
    /// reaches every corner of a bow tie.
    pub(super) first_corner: Vec<u32>,
    /// `NONE` for the corners of a removed triangle.
    pub(super) corner_vertex: Vec<u32>,
    pub(super) corner_edge: Vec<u32>,
    /// The next corner in the list of the same vertex.
    pub(super) corner_link: Vec<u32>,
    /// Two words for each edge. The second is `NONE` on a border, and both are once it is removed.
    pub(super) edge_corners: Vec<u32>,
    /// Stacks of removed vertices, edges and triangles.
    pub(super) free: [Vec<u32>; 3],
    /// The attribute layers of each domain.
    pub(super) columns: [Vec<Column>; 4],
    /// Above every polygon group in use, once someone has asked.
    pub(super) next_group: Option<u32>,
}

/// With room for an eighth more, so that a mesh's first edits do not copy the whole table. Pages that
/// are never written take no memory.
pub(super) fn with_room<T>(length: usize) -> Vec<T> {
    Vec::with_capacity(length + length / 8)
}

/// As [`with_room`], filled with `word`.
pub(super) fn table_of(word: u32, length: usize) -> Vec<u32> {
    let mut table = vec![0; length + length / 8];
    table.truncate(length);
    if word != 0 {
        table.fill(word);
    }
    table
}

impl Store {
    #[inline]
    pub(super) fn table(&mut self, table: Table) -> &mut Vec<u32> {
        match table {
            Table::FirstCorner => &mut self.first_corner,
            Table::CornerVertex => &mut self.corner_vertex,
            Table::CornerEdge => &mut self.corner_edge,
            Table::CornerLink => &mut self.corner_link,
            Table::EdgeCorners => &mut self.edge_corners,
        }
    }

    #[inline]
    pub(super) fn slots(&self, domain: Domain) -> usize {
        match domain {
            Domain::Vertex => self.first_corner.len(),
            Domain::Edge => self.edge_corners.len() / 2,
            Domain::Triangle => self.corner_vertex.len() / 3,
            Domain::Corner => self.corner_vertex.len(),
        }
    }

    #[inline]
    pub(super) fn is_live(&self, domain: Domain, index: usize) -> bool {
        let (table, stride, removed) = match domain {
            Domain::Vertex => (&self.first_corner, 1, REMOVED),
            Domain::Edge => (&self.edge_corners, 2, NONE),
            Domain::Triangle => (&self.corner_vertex, 3, NONE),
            Domain::Corner => (&self.corner_vertex, 1, NONE),
        };
        table
            .get(index.saturating_mul(stride))
            .is_some_and(|&word| word != removed)
    }

    /// Sets the number of slots. New ones are marked as removed and hold default values.
    #[inline]
    pub(super) fn resize(&mut self, domain: Domain, slots: usize) {
        match domain {
            Domain::Vertex => {
                self.positions.resize(slots, [0.0; 3]);
                self.first_corner.resize(slots, REMOVED);
            }
            Domain::Edge => self.edge_corners.resize(slots * 2, NONE),
            Domain::Triangle | Domain::Corner => {
                self.corner_vertex.resize(slots * 3, NONE);
                self.corner_edge.resize(slots * 3, NONE);
                self.corner_link.resize(slots * 3, NONE);
                for column in &mut self.columns[Domain::Corner as usize] {
                    column.resize(slots * 3);
                }
            }
        }
        for column in &mut self.columns[domain as usize] {
            column.resize(slots);
        }
    }
}

impl PartialEq for Store {
    fn eq(&self, other: &Self) -> bool {
        self.positions == other.positions
            && self.first_corner == other.first_corner
            && self.corner_vertex == other.corner_vertex
            && self.corner_edge == other.corner_edge
            && self.corner_link == other.corner_link
            && self.edge_corners == other.edge_corners
            && self.free == other.free
            && self.columns == other.columns
    }
}
