//! What the coarse graph knows of one tile, and its stored form.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use glam::DVec3;
use openacre_sections::Form;

use super::ground;
use super::regions::{NODE_SPACING, node_count};
use crate::mesh::rim::RimEdge;
use crate::space::{Extent, Space, between, widen};
use crate::tile::{AREA_TYPES, Head, are_near};
use crate::{StoredError, TileId};

/// The columns are the fields of [`TileSummary`], in order.
const FORM: Form = Form {
    name: "navmesh tile summary",
    tag: *b"NAVS",
    version: 2,
};
/// It has the first five columns. Its regions are not split by kind.
const FIRST_FORM: Form = Form { version: 1, ..FORM };

/// Stands for the region under a link's end, where the graph must find that.
pub(super) const ELSEWHERE: u32 = u32::MAX;
/// A region with more nodes than this has no table of detours.
pub(super) const MOST_MEASURED_NODES: usize = 128;
/// The longest detour that can be stored, in widths of the tile.
const LONGEST_DETOUR: f64 = 8.0;

/// A straight run of one region's border edges.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Gate {
    pub(super) ends: [[f32; 3]; 2],
    pub(super) region: u32,
    /// How many entries of the column of heights are its own.
    pub(super) heights: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Link {
    pub(super) ends: [[f32; 3]; 2],
    pub(super) regions: [u32; 2],
    pub(super) radius: f32,
    pub(super) two_way: u32,
}

/// What all polygons of a region share.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Kind {
    pub(super) area: u16,
    pub(super) flags: u16,
    /// How many bytes of the column of grounds are its own.
    pub(super) ground_bytes: u32,
}

/// A point where one can step between two regions of the tile.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Crossing {
    pub(super) point: [f32; 3],
    pub(super) regions: [u32; 2],
}

/// A tile's regions, each connected and of one area type and one set of flags, with the ways into
/// each and the distances between those. It serves any filter, and is made from that tile alone.
#[derive(Clone, Debug, PartialEq)]
pub struct TileSummary {
    pub(super) head: Head,
    pub(super) boxes: Vec<[[f32; 3]; 2]>,
    pub(super) gates: Vec<Gate>,
    pub(super) heights: Vec<[f32; 2]>,
    pub(super) links: Vec<Link>,
    /// Of the tile and its marks. Version 1 has none, and nothing in the fields below.
    pub(super) hash: Option<u64>,
    pub(super) kinds: Vec<Kind>,
    pub(super) height_errors: Vec<f32>,
    /// Area type and flags.
    pub(super) link_kinds: Vec<[u16; 2]>,
    pub(super) crossings: Vec<Crossing>,
    /// For each region, each node and each node before it, the square root of how many
    /// [units](Self::detour_unit) longer the walk is than the straight line.
    pub(super) detours: Arc<[u8]>,
    pub(super) grounds: Arc<[u8]>,
}

/// A summary's nodes, in mesh space.
pub(super) struct Layout {
    /// By region: those of its gates, then those of its crossings.
    pub(super) points: Vec<Vec<DVec3>>,
    /// Each gate as an edge whose polygon is its region, and its nodes there.
    pub(super) gates: Vec<(RimEdge, Range<usize>)>,
    /// The region and the node on each side of each crossing.
    pub(super) crossings: Vec<[(usize, usize); 2]>,
}

impl TileSummary {
    pub(super) fn empty(head: Head, hash: u64) -> Self {
        Self {
            head,
            boxes: Vec::new(),
            gates: Vec::new(),
            heights: Vec::new(),
            links: Vec::new(),
            hash: Some(hash),
            kinds: Vec::new(),
            height_errors: Vec::new(),
            link_kinds: Vec::new(),
            crossings: Vec::new(),
            detours: Arc::default(),
            grounds: Arc::default(),
        }
    }

    /// The tile's name.
    pub fn id(&self) -> TileId {
        self.head.id()
    }

    /// The stored form.
    ///
    /// # Errors
    /// If it would pass 4 GiB.
    pub fn to_bytes(&self) -> Result<Vec<u8>, StoredError> {
        let hash = self.hash.unwrap_or(0).to_le_bytes();
        let columns = [
            bytes_of(&self.head),
            cast_slice(&self.boxes),
            cast_slice(&self.gates),
            cast_slice(&self.heights),
            cast_slice(&self.links),
            &hash,
            cast_slice(&self.kinds),
            cast_slice(&self.height_errors),
            cast_slice(&self.link_kinds),
            cast_slice(&self.crossings),
            &self.detours,
            &self.grounds,
        ];
        match self.hash {
            Some(_) => FORM.write(&columns),
            None => FIRST_FORM.write(&columns[..5]),
        }
    }

    /// Reads the stored form, which must start at an address that is a multiple of 4.
    ///
    /// # Errors
    /// If the bytes are damaged, misaligned, or from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, StoredError> {
        let (mut columns, mut hash) = ([&bytes[..0]; 12], None);
        if let Err(StoredError::Version { found: 1, .. }) = FORM.open::<0>(bytes) {
            columns[..5].copy_from_slice(&FIRST_FORM.open::<5>(bytes)?);
        } else {
            columns = FORM.open(bytes)?;
            hash = Some(u64::from_le_bytes(*FORM.record(columns[5])?));
        }
        let summary = Self {
            head: *FORM.record(columns[0])?,
            boxes: FORM.records(columns[1])?.to_vec(),
            gates: FORM.records(columns[2])?.to_vec(),
            heights: FORM.records(columns[3])?.to_vec(),
            links: FORM.records(columns[4])?.to_vec(),
            hash,
            kinds: FORM.records(columns[6])?.to_vec(),
            height_errors: FORM.records(columns[7])?.to_vec(),
            link_kinds: FORM.records(columns[8])?.to_vec(),
            crossings: FORM.records(columns[9])?.to_vec(),
            detours: columns[10].into(),
            grounds: columns[11].into(),
        };
        summary.check_outline()?;
        if hash.is_some() {
            summary.check_regions()?;
        }
        Ok(summary)
    }

    fn is_region(&self, region: u32) -> bool {
        (region as usize) < self.boxes.len()
    }

    fn check_outline(&self) -> Result<(), StoredError> {
        self.head.check(&FORM)?;
        let gate_is_sound =
            |gate: &Gate| self.is_region(gate.region) && are_near(gate.ends.as_flattened());
        let link_is_sound = |link: &Link| {
            (link.regions.iter()).all(|&region| region == ELSEWHERE || self.is_region(region))
                && are_near(link.ends.as_flattened())
                && are_near(&[link.radius])
                && link.radius >= 0.0
        };
        let heights: u64 = self.gates.iter().map(|gate| u64::from(gate.heights)).sum();
        FORM.require(
            are_near(self.boxes.as_flattened().as_flattened())
                && are_near(self.heights.as_flattened())
                && heights == self.heights.len() as u64,
            "a box or a height is out of range",
        )?;
        FORM.require(
            self.gates.iter().all(gate_is_sound) && self.links.iter().all(link_is_sound),
            "a gate or a link is out of range",
        )
    }

    fn check_regions(&self) -> Result<(), StoredError> {
        FORM.require(
            self.kinds.len() == self.boxes.len()
                && self.height_errors.len() == self.gates.len()
                && self.link_kinds.len() == self.links.len(),
            "its columns differ in length",
        )?;
        let mut areas =
            (self.kinds.iter().map(|it| it.area)).chain(self.link_kinds.iter().map(|it| it[0]));
        let is_sound =
            |it: &Crossing| are_near(&it.point) && it.regions.iter().all(|&it| self.is_region(it));
        FORM.require(
            areas.all(|area| usize::from(area) < AREA_TYPES)
                && self.height_errors.iter().all(|it| (0.0..=1.0).contains(it))
                && self.crossings.iter().all(is_sound),
            "an area type, a height or a crossing is out of range",
        )?;
        let layout = self.layout(&Space::new(self.head.gravity()));
        let counts = layout
            .points
            .iter()
            .map(|points| detour_count(points.len()));
        FORM.require(
            counts.sum::<usize>() == self.detours.len(),
            "its detours do not fit its nodes",
        )?;
        let (mut rest, mut vertices) = (&self.grounds[..], Vec::new());
        let is_whole = self.kinds.iter().all(|kind| {
            let own = rest.split_off(..kind.ground_bytes as usize);
            own.is_some_and(|own| ground::decode(own, &mut vertices, |_| {}).is_some())
        });
        FORM.require(is_whole && rest.is_empty(), "a region's ground is damaged")
    }

    pub(super) fn place(&self, space: &Space, local: [f32; 3]) -> DVec3 {
        space.to_mesh(self.head.origin) + widen(local)
    }

    fn width(&self, space: &Space) -> f64 {
        let boxes = self.boxes.iter().map(|it| Extent::of(it.map(widen)));
        space.width(&boxes.reduce(Extent::union).unwrap_or_default())
    }

    pub(super) fn node_spacing(&self, space: &Space) -> f64 {
        NODE_SPACING * self.width(space)
    }

    /// In metres.
    pub(super) fn detour_unit(&self, space: &Space) -> f32 {
        (LONGEST_DETOUR * self.width(space) / (255.0 * 255.0)) as f32
    }

    /// Nodes lie at the middles of equal shares of each gate.
    pub(super) fn layout(&self, space: &Space) -> Layout {
        let mut points = vec![Vec::new(); self.boxes.len()];
        let mut heights = self.heights.iter().map(|sample| sample.map(f64::from));
        let (spacing, mut gates) = (self.node_spacing(space), Vec::new());
        for gate in &self.gates {
            let edge = RimEdge {
                polygon: gate.region,
                edge: 0,
                ends: gate.ends.map(|end| self.place(space, end)),
                stored_ends: gate.ends,
                profile: heights.by_ref().take(gate.heights as usize).collect(),
            };
            let length =
                ((widen(gate.ends[1]) - widen(gate.ends[0])) * space.level_axes()).length();
            let (own, count) = (
                &mut points[gate.region as usize],
                node_count(length, spacing),
            );
            own.extend((0..count).map(|node| {
                let along = (node as f64 + 0.5) / count as f64;
                let point = between(edge.ends, along);
                let lift = edge.height(space, along) - space.height(point);
                // Damaged heights must not make a point that is not a number.
                point + space.up(point) * if lift.abs() < 1e6 { lift } else { 0.0 }
            }));
            gates.push((edge, own.len() - count..own.len()));
        }
        let mut add = |crossing: &Crossing| {
            crossing.regions.map(|region| {
                let own = &mut points[region as usize];
                own.push(self.place(space, crossing.point));
                (region as usize, own.len() - 1)
            })
        };
        Layout {
            crossings: self.crossings.iter().map(&mut add).collect(),
            points,
            gates,
        }
    }
}

/// The size of a region's table of detours.
pub(super) fn detour_count(nodes: usize) -> usize {
    if nodes <= MOST_MEASURED_NODES {
        nodes * nodes.saturating_sub(1) / 2
    } else {
        0
    }
}
