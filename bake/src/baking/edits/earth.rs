//! Which strokes each cell of the terrain has had, and bringing the terrain up to date with them.

use std::collections::{BTreeMap, BTreeSet};

use openacre_foliage::Area;
use openacre_worldpart::{CellKey, ContentHash};
use rayon::prelude::*;

use super::Changes;
use super::checkpoints::Checkpoints;
use super::history::{History, State};
use super::ledger::Ledger;
use super::part::{Part, PartId};
use super::stroke::Stroke;
use super::tile::{Lattice, Tile};
use super::worked::{Cut, WorkedTile};
use crate::baking::collision::PlacedBody;
use crate::baking::fingerprint::Fingerprint;
use crate::baking::ground::Ground;

/// One stroke may not ask for more work than this many samples take.
const MAX_SAMPLES: usize = 1 << 23;

type Place = [i32; 2];

pub(super) type Books = BTreeMap<Place, History>;

/// The cells that a stroke reaches, each with the area outside which it does nothing there.
pub(super) type Reach = BTreeMap<Place, Area>;

#[derive(Default)]
pub(super) struct Earth {
    histories: Books,
    /// What the terrain now shows.
    shown: BTreeMap<Place, State>,
    /// Where the two may differ.
    stale: Reach,
    unsaved: BTreeSet<Place>,
}

pub(super) fn places_in(ground: &Ground<'_>, area: Area) -> impl Iterator<Item = Place> {
    let [columns, rows] = [0, 1].map(|axis| {
        let axis_of = &ground.axes[axis];
        let near = axis_of.stretches_over(
            &axis_of
                .squares_round(area.min[axis], area.max[axis])
                .samples(),
        );
        let touches = move |it: &&crate::baking::lattice::Stretch| {
            axis_of.coordinate(it.squares.start) <= area.max[axis]
                && area.min[axis] <= axis_of.coordinate(it.squares.end)
        };
        near.iter().filter(touches).map(|it| it.cell)
    });
    rows.flat_map(move |z| columns.clone().map(move |x| [x, z]))
}

fn widen(reach: &mut Reach, place: Place, area: Area) {
    let known = reach.entry(place).or_insert(area);
    *known = known.union(area);
}

pub(super) fn reach_of(stroke: &Stroke, ground: &Ground<'_>) -> Result<Reach, String> {
    let mut reach = Reach::new();
    for area in stroke.areas() {
        places_in(ground, area).for_each(|place| widen(&mut reach, place, area));
    }
    if samples_in(reach.keys(), ground) > MAX_SAMPLES {
        return Err(format!(
            "it covers cells with over {MAX_SAMPLES} samples of terrain; make it smaller"
        ));
    }
    Ok(reach)
}

pub(super) fn samples_in<'a>(
    places: impl Iterator<Item = &'a Place>,
    ground: &Ground<'_>,
) -> usize {
    let samples = |&[x, z]: &Place| ground.samples_in(CellKey::new(ground.grid, x, z));
    places.map(samples).sum()
}

/// Covers a cell's ground before any stroke.
fn seed_of(place: Place, ground: &Ground<'_>) -> ContentHash {
    let (lattice, mut print) = (Lattice::of(ground, place), Fingerprint::new());
    print
        .value(ground.hash)
        .list(&lattice.lines[0])
        .list(&lattice.lines[1]);
    print.list(&lattice.first_values()).finish()
}

impl Earth {
    pub(super) fn books(&self) -> &Books {
        &self.histories
    }

    /// The heightmap's samples may have changed since.
    pub(super) fn restore(&mut self, books: Books, ground: &Ground<'_>) {
        self.histories = books;
        for (&place, history) in &mut self.histories {
            history.reseed(seed_of(place, ground));
            self.stale.insert(place, Area::ALL);
        }
    }

    /// Gives cells a part's stroke, or takes it out of them.
    pub(super) fn set(&mut self, part: Part<'_>, counts: bool, reach: Reach, ground: &Ground<'_>) {
        let hash = counts.then(|| part.hash());
        for (place, area) in reach {
            let first = || History::new(seed_of(place, ground));
            let history = self.histories.entry(place).or_insert_with(first);
            history.set(part.id, hash);
            if history.is_empty() {
                self.histories.remove(&place);
            }
            widen(&mut self.stale, place, area);
        }
    }

    pub(super) fn settle(
        &mut self,
        ground: &mut Ground<'_>,
        ledger: &Ledger,
        checkpoints: &Checkpoints,
        changes: &mut Changes,
    ) {
        let stale: Vec<_> = std::mem::take(&mut self.stale).into_iter().collect();
        for (place, _) in &stale {
            self.histories.entry(*place).and_modify(History::seal);
        }
        let chain = |place| {
            (
                self.histories.get(place).map(History::chain),
                self.shown.get(place).map(|it| it.chain),
            )
        };
        let stale: Vec<_> = stale
            .iter()
            .filter(|(place, _)| chain(place).0 != chain(place).1)
            .collect();
        let played = stale
            .par_iter()
            .map(|(place, _)| self.play(*place, ground, ledger, checkpoints));
        let played: Vec<_> = played.collect();
        for (&(place, area), (values, result, problems)) in stale.into_iter().zip(played) {
            changes.problems.extend(problems);
            let lattice = Lattice::of(ground, place);
            let ([across, down], whole) =
                (lattice.stretches.map(|it| it.samples()), lattice.area());
            // A new cut can reshape the triangles of the old ones, and they are all one body.
            let cuts = |ground: &Ground<'_>| {
                ground
                    .worked
                    .0
                    .get(&place)
                    .and_then(|it| it.cut.as_ref()?.area())
            };
            let (area, old_cuts) = (area.overlap(&whole).unwrap_or(whole), cuts(ground));
            ground.write_samples([across.start, down.start], across.len(), &values);
            match result {
                Some((state, tile)) => {
                    self.shown.insert(place, state);
                    self.unsaved.insert(place);
                    ground.worked.0.insert(place, tile);
                }
                None => _ = (self.shown.remove(&place), ground.worked.0.remove(&place)),
            }
            changes.areas.push(
                old_cuts
                    .into_iter()
                    .chain(cuts(ground))
                    .fold(area, Area::union),
            );
        }
    }

    /// A cell's samples, and the rest of its state unless it has no strokes left.
    fn play(
        &self,
        place: Place,
        ground: &Ground<'_>,
        ledger: &Ledger,
        checkpoints: &Checkpoints,
    ) -> (Vec<f32>, Option<(State, WorkedTile)>, Vec<String>) {
        let (lattice, mut problems) = (Lattice::of(ground, place), Vec::new());
        let Some(history) = self.histories.get(&place) else {
            return (lattice.first_values(), None, problems);
        };
        let step = |bytes: &[u8], id: PartId| {
            let stroke = Stroke::of(ledger.record(id.place()).part(id), Some(ground))?;
            Tile::after(bytes, &stroke.expect("it was booked here"), &lattice)
        };
        let state = history.play(self.shown.get(&place), checkpoints, &mut problems, step);
        let tile = Tile::read(&state.bytes, &lattice)
            .expect("a state that passed its checksum is well formed");
        let worked = WorkedTile {
            is_sculpted: tile.values != lattice.first_values(),
            cut: tile
                .is_cut
                .then(|| Cut::of(&tile, &lattice, state.chain))
                .flatten(),
            paint: tile.paint,
        };
        (tile.values, Some((state, worked)), problems)
    }

    pub(super) fn save(&mut self, checkpoints: &Checkpoints) {
        for place in std::mem::take(&mut self.unsaved) {
            if let Some((history, state)) = self.histories.get(&place).zip(self.shown.get(&place)) {
                history.save(state, checkpoints);
            }
        }
    }

    /// The collision of the cut cells that touch `areas`, or of all of them.
    pub(super) fn bodies<'a>(
        &self,
        ground: &'a Ground<'_>,
        areas: Option<&[Area]>,
    ) -> Vec<PlacedBody<'a>> {
        let places: BTreeSet<_> = match areas {
            Some(areas) => areas.iter().flat_map(|&it| places_in(ground, it)).collect(),
            None => self.shown.keys().copied().collect(),
        };
        let body = |place @ [x, z]: Place| {
            let body = ground.worked.0.get(&place)?.cut.as_ref()?.body.as_ref()?;
            Some(body.place(
                CellKey::new(ground.grid, x, z),
                "terrain".into(),
                &openacre_mesh_core::matrix::IDENTITY,
            ))
        };
        places.into_iter().filter_map(body).collect()
    }
}
