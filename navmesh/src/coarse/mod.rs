//! A graph of the connected parts of tiles, which plans through tiles that are not loaded.

mod summary;

use glam::DVec3;
use openacre_sections::Form;

use summary::ELSEWHERE;
pub use summary::TileSummary;

use crate::mesh::box_index::BoxIndex;
use crate::mesh::rim::{RimEdge, SEAM_WIDTH};
use crate::space::{Extent, Space, between};
use crate::{Gravity, NavError, StoredError, shelf};

const FORM: Form = Form {
    name: "coarse navigation graph",
    tag: *b"NAVG",
    version: 1,
};

/// A way from one part to another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Passage {
    pub(crate) from: u32,
    pub(crate) to: u32,
    /// The two ends of a stretch of border; or a link's start and end.
    pub(crate) ends: [DVec3; 2],
    /// The tile that stores it, if it is a link.
    pub(crate) link_owner: Option<u32>,
}

/// Says whether there is a way between two places, and which tiles it needs, without those tiles.
///
/// It knows borders as well as the navmesh does. Inside a tile it knows only which parts are
/// connected and a box round each, and nothing of costs and filters.
#[derive(Debug)]
pub struct CoarseGraph {
    pub(crate) space: Space,
    /// In the order of their ids.
    pub(crate) summaries: Vec<TileSummary>,
    /// The number of each tile's first part.
    pub(crate) first_parts: Vec<u32>,
    /// Each part's tile and box.
    pub(crate) parts: Vec<(u32, Extent)>,
    pub(crate) index: BoxIndex,
    /// By the part that they leave.
    pub(crate) passages: Vec<Passage>,
}

impl CoarseGraph {
    /// Joins any set of summaries, in any order. Of two with one id, the later counts.
    ///
    /// # Errors
    /// If they differ in gravity.
    pub fn new(summaries: impl IntoIterator<Item = TileSummary>) -> Result<Self, NavError> {
        let mut summaries: Vec<_> = summaries.into_iter().collect();
        summaries.reverse();
        summaries.sort_by_key(TileSummary::id);
        summaries.dedup_by_key(|summary| summary.id());
        let expected = summaries
            .first()
            .map_or(Gravity::default(), |first| first.head.gravity());
        if let Some(odd) = summaries
            .iter()
            .find(|summary| summary.head.gravity() != expected)
        {
            let (tile, found) = (odd.id(), odd.head.gravity());
            return Err(NavError::Gravity {
                tile,
                found,
                expected,
            });
        }
        let space = Space::new(expected);
        let mut graph = Self {
            space,
            summaries,
            first_parts: Vec::new(),
            parts: Vec::new(),
            index: BoxIndex::new(space.planet),
            passages: Vec::new(),
        };
        for (summary, tile) in graph.summaries.iter().zip(0..) {
            graph.first_parts.push(graph.parts.len() as u32);
            for extent in summary.boxes(&space) {
                graph.index.insert(graph.parts.len() as u32, extent);
                graph.parts.push((tile, extent));
            }
        }
        let mut passages = graph.border_passages();
        graph.add_link_passages(&mut passages);
        passages.sort_by_key(|passage| passage.from);
        graph.passages = passages;
        Ok(graph)
    }

    fn climb(&self, tile: u32) -> f64 {
        self.summaries[tile as usize].head.clearance().climb.into()
    }

    fn parts_meeting(&self, window: &Extent) -> Vec<u32> {
        let mut parts = self.index.meeting(window);
        parts.sort_unstable();
        parts
    }

    fn border_passages(&self) -> Vec<Passage> {
        let mut rims: Vec<Vec<RimEdge>> = vec![Vec::new(); self.parts.len()];
        for (summary, first) in self.summaries.iter().zip(&self.first_parts) {
            for gate in summary.rim(&self.space) {
                rims[(first + gate.polygon) as usize].push(gate);
            }
        }
        let mut passages = Vec::new();
        for ((rim, &(tile, extent)), from) in rims.iter().zip(&self.parts).zip(0..) {
            for to in self.parts_meeting(&extent.grown(self.climb(tile) + SEAM_WIDTH)) {
                let other = self.parts[to as usize].0;
                let climb = self.climb(tile).min(self.climb(other));
                for gate in rim.iter().filter(|_| tile < other) {
                    for far in &rims[to as usize] {
                        gate.join(far, &self.space, climb, |span, _| {
                            let ends = span.map(|along| between(gate.ends, along));
                            let passage = |(from, to)| Passage {
                                from,
                                to,
                                ends,
                                link_owner: None,
                            };
                            passages.extend([(from, to), (to, from)].map(passage));
                        });
                    }
                }
            }
        }
        passages
    }

    fn add_link_passages(&self, passages: &mut Vec<Passage>) {
        for (summary, tile) in self.summaries.iter().zip(0..) {
            for link in &summary.links {
                let ends = link.ends.map(|end| summary.place(&self.space, end));
                // On another tile, any part whose box is near enough might be the one.
                let [starts, finishes] = [0, 1].map(|end| match link.parts[end] {
                    ELSEWHERE => {
                        let reach = f64::from(link.radius).max(self.climb(tile));
                        let mut parts =
                            self.parts_meeting(&Extent::of([ends[end]; 2]).grown(reach));
                        parts.retain(|&part| self.parts[part as usize].0 != tile);
                        parts
                    }
                    part => vec![self.first_parts[tile as usize] + part],
                });
                for (&from, &to) in starts
                    .iter()
                    .flat_map(|from| finishes.iter().map(move |to| (from, to)))
                {
                    let ways = [(from, to, ends), (to, from, [ends[1], ends[0]])];
                    let ways = ways.into_iter().take(1 + usize::from(link.two_way != 0));
                    passages.extend(ways.map(|(from, to, ends)| Passage {
                        from,
                        to,
                        ends,
                        link_owner: Some(tile),
                    }));
                }
            }
        }
    }

    /// The summaries, in the order of their ids.
    pub fn summaries(&self) -> &[TileSummary] {
        &self.summaries
    }

    /// The stored form.
    ///
    /// # Errors
    /// If it would pass 4 GiB.
    pub fn to_bytes(&self) -> Result<Vec<u8>, StoredError> {
        Self::bytes_of_summaries(&self.summaries)
    }

    /// The stored form of the graph of these summaries, without the work of joining them.
    ///
    /// # Errors
    /// If it would pass 4 GiB.
    pub fn bytes_of_summaries<'a>(
        summaries: impl IntoIterator<Item = &'a TileSummary>,
    ) -> Result<Vec<u8>, StoredError> {
        let stored = summaries
            .into_iter()
            .map(|summary| Ok((summary.id(), summary.to_bytes()?)));
        let by_id = stored.collect::<Result<std::collections::BTreeMap<_, _>, StoredError>>()?;
        shelf::write(&FORM, by_id.values())
    }

    /// Reads the stored form, which must start at an address that is a multiple of 4.
    ///
    /// # Errors
    /// If the bytes are damaged, misaligned, or from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, NavError> {
        let spans = shelf::open(&FORM, bytes)?.into_iter();
        let summaries = spans.map(|span| TileSummary::from_bytes(&bytes[span]));
        Self::new(summaries.collect::<Result<Vec<_>, _>>()?)
    }
}
