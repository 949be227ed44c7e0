//! What the coarse graph knows of one tile.

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use glam::DVec3;
use openacre_sections::Form;

use crate::mesh::Key;
use crate::mesh::rim::{RimEdge, SEAM_WIDTH};
use crate::space::{Extent, Space, between, widen};
use crate::tile::{Head, are_near};
use crate::{NavMesh, StoredError, Tile, TileId};

/// Columns: the tile's head, a box for each part, gates, the gates' heights, links.
const FORM: Form = Form {
    name: "navmesh tile summary",
    tag: *b"NAVS",
    version: 1,
};

/// Stands for the part under a link's end that is on another tile.
pub(super) const ELSEWHERE: u32 = u32::MAX;
/// A gate's height is kept to within this many metres.
const HEIGHT_ERROR: f64 = 0.05;

/// A straight run of one part's border edges.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Gate {
    ends: [[f32; 3]; 2],
    part: u32,
    /// How many entries of the column of heights are its own.
    heights: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Link {
    pub(super) ends: [[f32; 3]; 2],
    pub(super) parts: [u32; 2],
    pub(super) radius: f32,
    pub(super) two_way: u32,
}

/// The connected parts of one tile, and the borders and links that lead out of each. It is made
/// from that tile alone, so a bake can keep it beside the tile and remake only what changes.
#[derive(Clone, Debug, PartialEq)]
pub struct TileSummary {
    pub(super) head: Head,
    parts: Vec<[[f32; 3]; 2]>,
    gates: Vec<Gate>,
    heights: Vec<[f32; 2]>,
    pub(super) links: Vec<Link>,
}

impl TileSummary {
    /// Sums up a tile.
    pub fn of(tile: &Tile) -> Self {
        let mesh = NavMesh::from_tiles([tile.clone()]).expect("one tile has one gravity");
        let (attached, view) = (mesh.slot(0), tile.view());
        let local = |point: DVec3| (point - attached.origin).as_vec3().to_array();
        let part = |key: Key| mesh.entry(key).part;

        let mut boxes = vec![None::<Extent>; attached.parts as usize];
        for (polygon, entry) in view.polygons().zip(&attached.polygons) {
            for vertex in polygon.triangles().flatten() {
                let point = Extent::of([attached.place(view.vertices()[vertex as usize]); 2]);
                let extent = &mut boxes[entry.part as usize];
                *extent = Some(extent.unwrap_or(point).union(point));
            }
        }
        let (mut gates, mut heights) = (Vec::new(), Vec::new());
        let mut edges = attached.rim.clone();
        (edges.iter_mut())
            .for_each(|edge| edge.polygon = attached.polygons[edge.polygon as usize].part);
        for run in join_runs(&mesh.space, edges) {
            heights.extend(
                run.profile
                    .iter()
                    .map(|sample| sample.map(|value| value as f32)),
            );
            gates.push(Gate {
                ends: run.ends.map(local),
                part: run.polygon,
                heights: run.profile.len() as u32,
            });
        }
        let mut links: Vec<_> = (view.links())
            .map(|link| {
                let land = |end| mesh.landing(attached.place(end), link.radius.into(), attached);
                Link {
                    ends: [link.start, link.end],
                    parts: [link.start, link.end]
                        .map(|end| land(end).map_or(ELSEWHERE, |at| part(at.0))),
                    radius: link.radius,
                    two_way: link.two_way.into(),
                }
            })
            .collect();
        // One link between two parts of the tile says as much as many.
        let mut kinds = std::collections::BTreeSet::new();
        links.retain(|link| {
            link.parts.contains(&ELSEWHERE)
                || (link.parts[0] != link.parts[1] && kinds.insert((link.parts, link.two_way)))
        });
        Self {
            head: view.head(),
            parts: (boxes.into_iter().flatten())
                .map(|part| [part.min, part.max].map(local))
                .collect(),
            gates,
            heights,
            links,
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
        FORM.write(&[
            bytes_of(&self.head),
            cast_slice(&self.parts),
            cast_slice(&self.gates),
            cast_slice(&self.heights),
            cast_slice(&self.links),
        ])
    }

    /// Reads the stored form, which must start at an address that is a multiple of 4.
    ///
    /// # Errors
    /// If the bytes are damaged, misaligned, or from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, StoredError> {
        let [head, parts, gates, heights, links] = FORM.open(bytes)?;
        let summary = Self {
            head: *FORM.record(head)?,
            parts: FORM.records(parts)?.to_vec(),
            gates: FORM.records(gates)?.to_vec(),
            heights: FORM.records(heights)?.to_vec(),
            links: FORM.records(links)?.to_vec(),
        };
        summary.check()?;
        Ok(summary)
    }

    fn check(&self) -> Result<(), StoredError> {
        self.head.check(&FORM)?;
        let is_part = |part: u32| (part as usize) < self.parts.len();
        let gate_is_sound = |gate: &Gate| is_part(gate.part) && are_near(gate.ends.as_flattened());
        let link_is_sound = |link: &Link| {
            link.parts
                .iter()
                .all(|&part| part == ELSEWHERE || is_part(part))
                && are_near(link.ends.as_flattened())
                && are_near(&[link.radius])
                && link.radius >= 0.0
        };
        let heights: u64 = self.gates.iter().map(|gate| u64::from(gate.heights)).sum();
        FORM.require(
            are_near(self.parts.as_flattened().as_flattened())
                && are_near(self.heights.as_flattened())
                && heights == self.heights.len() as u64,
            "a box or a height is out of range",
        )?;
        FORM.require(
            self.gates.iter().all(gate_is_sound) && self.links.iter().all(link_is_sound),
            "a gate or a link is out of range",
        )
    }

    pub(super) fn place(&self, space: &Space, local: [f32; 3]) -> DVec3 {
        space.to_mesh(self.head.origin) + widen(local)
    }

    pub(super) fn boxes(&self, space: &Space) -> impl Iterator<Item = Extent> {
        (self.parts.iter()).map(|part| Extent::of(part.map(|corner| self.place(space, corner))))
    }

    /// The gates, as edges whose polygon is their part.
    pub(super) fn rim(&self, space: &Space) -> Vec<RimEdge> {
        let mut heights = self.heights.iter().map(|sample| sample.map(f64::from));
        let edge = |gate: &Gate| RimEdge {
            polygon: gate.part,
            edge: 0,
            ends: gate.ends.map(|end| self.place(space, end)),
            profile: heights.by_ref().take(gate.heights as usize).collect(),
        };
        self.gates.iter().map(edge).collect()
    }
}

/// Joins the edges of one part that go straight on from each other.
fn join_runs(space: &Space, mut edges: Vec<RimEdge>) -> Vec<RimEdge> {
    let follows = |edge: &RimEdge, next: &RimEdge| {
        edge.polygon == next.polygon && edge.ends[1] == next.ends[0] && {
            let straight = space.nearest_on([edge.ends[0], next.ends[1]], edge.ends[1]);
            space.distance(straight, edge.ends[1]) < 0.05 * SEAM_WIDTH
        }
    };
    let mut runs = Vec::new();
    while let Some(edge) = edges.pop() {
        let mut chain = vec![edge];
        while let Some(next) = edges
            .iter()
            .position(|next| follows(&chain[chain.len() - 1], next))
        {
            chain.push(edges.swap_remove(next));
        }
        while let Some(before) = edges.iter().position(|before| follows(before, &chain[0])) {
            chain.insert(0, edges.swap_remove(before));
        }
        let ends = [chain[0].ends[0], chain[chain.len() - 1].ends[1]];
        let mut samples = Vec::new();
        for edge in &chain {
            for &[along, lift] in [[0.0; 2]].iter().chain(&edge.profile) {
                let point = between(edge.ends, along);
                let along = space.along(ends, point);
                samples.push([
                    along,
                    space.height(point) + lift - space.height(between(ends, along)),
                ]);
            }
        }
        samples.push([1.0, 0.0]);
        let mut profile = Vec::new();
        keep_bends(&samples, &mut profile);
        runs.push(RimEdge {
            ends,
            profile,
            ..chain.swap_remove(0)
        });
    }
    runs
}

/// Adds the inner samples that a line through the rest would miss by over [`HEIGHT_ERROR`].
fn keep_bends(samples: &[[f64; 2]], kept: &mut Vec<[f64; 2]>) {
    let ([from, low], [to, high]) = (samples[0], samples[samples.len() - 1]);
    let miss = |index: usize| {
        let [along, lift] = samples[index];
        (lift - low - (high - low) * (along - from) / (to - from)).abs()
    };
    let worst = (1..samples.len() - 1).max_by(|&a, &b| miss(a).total_cmp(&miss(b)));
    if let Some(worst) = worst.filter(|&worst| miss(worst) > HEIGHT_ERROR) {
        keep_bends(&samples[..=worst], kept);
        kept.push(samples[worst]);
        keep_bends(&samples[worst..], kept);
    }
}
