//! Leaves and other cards: small open parts of which there are many alike. Collapses could only eat
//! them away. Instead one merges into a neighbour, which grows to the area of both (after Cook,
//! Halstead, Planck and Ryu, "Stochastic Simplification of Aggregate Detail", 2007).
//!
//! The surface keeps each card where it was. It is moved and grown only in the output.

use std::ops::Range;

use glam::{IVec2, Vec2, Vec3A};
use openacre_mesh_core::DisjointSets;

use super::attributes::material_keys;
use super::ring::Ring;
use super::surface::{GONE, Surface};

/// A part with more triangles is not a card.
const MOST_TRIANGLES: u32 = 64;
/// Nor is one of fewer alike, such as the panes of a house.
const FEWEST_ALIKE: usize = 24;
/// Cards are alike if the middles of their UVs round to the same multiple of one over this.
const UV_STEPS: f32 = 8.0;
/// The length of a card's mean normal is at least this. That of a tube or a box is near 0.
const LEAST_FLATNESS: f32 = 0.6;
/// Its squared radius is at most this many times its area. A blade of grass is under it, a plank not.
const MOST_SLENDER: f32 = 12.0;
/// The area of a kind is at least this many times the variance of its places. Sparser parts are each
/// seen for themselves, and make no mass.
const LEAST_DENSITY: f32 = 1.0;
/// How many cards on each side, in their order through space, are tried as partners.
const REACH: usize = 8;
/// A merge counts as this share of the squared distance between the two.
const DISTANCE_COST: f32 = 0.2;
/// And as this share of the area that goes, if the two cross at right angles.
const ANGLE_COST: f32 = 0.04;
/// A card grows to at most this many times the variance of the places that it stands for. Leaves that
/// hid each other add nothing, and the last cards stay inside the crown.
const MOST_GROWTH: f32 = 15.0;
/// Cards that cross in one place hide about this many times as much as one of them.
const LEAST_GROWTH: f32 = 1.3;

#[derive(Clone, Default)]
struct Card {
    /// The middle of all that it stands for, and their mean squared distance from that.
    centre: Vec3A,
    variance: f32,
    normal: Vec3A,
    /// Its area in the input, and that of all that it stands for.
    own_area: f32,
    area: f32,
    /// Its run of [`Cards::triangles`], and how many of them are left.
    run: Range<usize>,
    left: u32,
    /// The cards of its kind that are left before and after it.
    links: [Option<u32>; 2],
}

#[derive(Default)]
pub(super) struct Cards {
    cards: Vec<Card>,
    triangles: Vec<u32>,
    /// `GONE` for a vertex that is in no card.
    of_vertex: Vec<u32>,
}

pub(super) struct Merge {
    /// `None` for the last of its kind, which just goes.
    into: Option<u32>,
    error: f32,
    pub(super) cost: f32,
}

impl Card {
    fn absorb(&mut self, other: &Self) {
        let share = other.area / (self.area + other.area);
        let between = share * (1.0 - share) * self.centre.distance_squared(other.centre);
        self.variance += share * (other.variance - self.variance) + between;
        self.centre = self.centre.lerp(other.centre, share);
        self.area += other.area;
    }

    fn shown_area(&self) -> f32 {
        let most = LEAST_GROWTH * self.own_area + MOST_GROWTH * self.variance;
        self.area.min(most)
    }
}

impl Cards {
    pub(super) fn new(surface: &Surface) -> Self {
        let (mesh, settings, mut all) = (surface.mesh, surface.settings, Self::default());
        let may_move = !(settings.keep_positions || settings.lock_border || settings.keep_topology);
        if !may_move || mesh.border_edge_count() < 3 * FEWEST_ALIKE {
            return all;
        }
        let mut parts = DisjointSets::new(surface.vertices.len());
        (surface.live_triangles()).for_each(|(_, ends)| parts.join_all(ends));
        let (parts, mut sizes) = (parts.into_names(), vec![0; surface.vertices.len()]);
        let members =
            (surface.live_triangles()).map(|(at, ends)| (parts[ends[0] as usize], at as u32));
        members.clone().for_each(|it| sizes[it.0 as usize] += 1);
        let is_small = |it: &(u32, u32)| sizes[it.0 as usize] <= MOST_TRIANGLES;
        let mut members: Vec<_> = members.filter(is_small).collect();
        members.sort_unstable();
        all.triangles = members.iter().map(|it| it.1).collect();

        let (materials, mut found, mut start) = (material_keys(mesh), Vec::new(), 0);
        let uvs = mesh.uvs(0).map(|it| mesh.values(it).as_chunks::<3>().0);
        for part in members.chunk_by(|a, b| a.0 == b.0) {
            let run = start..start + part.len();
            start = run.end;
            let (centre, area, facing) = surface.measure(&all.triangles[run.clone()]);
            let corners = surface.corners_of(&all.triangles[run.clone()]).flatten();
            let reach = corners.map(|it| surface.position(it).distance_squared(centre));
            if facing.length() <= LEAST_FLATNESS * area
                || (surface.corners_of(&all.triangles[run.clone()]).flatten())
                    .any(|it| surface.vertices[it as usize].is_locked)
                || reach.fold(0.0, f32::max) > MOST_SLENDER * area
            {
                continue;
            }
            let spot = uvs.map_or(IVec2::ZERO, |uvs| {
                let corners = part.iter().flat_map(|it| uvs[it.1 as usize]);
                let middle = corners.map(Vec2::from).sum::<Vec2>() / (3 * part.len()) as f32;
                (middle * UV_STEPS).round().as_ivec2()
            });
            let card = Card {
                centre,
                normal: facing.normalize_or_zero(),
                own_area: area,
                area,
                run,
                left: part.len() as u32,
                ..Card::default()
            };
            found.push(((materials[part[0].1 as usize], spot.to_array()), card));
        }
        found.sort_by_key(|it| it.0);
        let kinds = found.chunk_by(|a, b| a.0 == b.0);
        for kind in kinds.filter(|it| it.len() >= FEWEST_ALIKE) {
            let kind: Vec<_> = kind.iter().map(|it| it.1.clone()).collect();
            let mut whole = kind[0].clone();
            kind[1..].iter().for_each(|it| whole.absorb(it));
            if whole.area >= LEAST_DENSITY * whole.variance {
                all.add_kind(kind, surface);
            }
        }
        all
    }

    fn add_kind(&mut self, mut kind: Vec<Card>, surface: &Surface) {
        order_through_space(&mut kind);
        self.of_vertex.resize(surface.vertices.len(), GONE);
        let numbers = self.cards.len() as u32..(self.cards.len() + kind.len()) as u32;
        for (mut card, number) in kind.into_iter().zip(numbers.clone()) {
            card.links =
                [number.wrapping_sub(1), number + 1].map(|it| numbers.contains(&it).then_some(it));
            for vertex in surface
                .corners_of(&self.triangles[card.run.clone()])
                .flatten()
            {
                self.of_vertex[vertex as usize] = number;
            }
            self.cards.push(card);
        }
    }

    pub(super) fn len(&self) -> usize {
        self.cards.len()
    }

    /// Of them all, before any has changed.
    pub(super) fn area(&self) -> f64 {
        self.cards.iter().map(|it| f64::from(it.own_area)).sum()
    }

    #[inline]
    fn number_of(&self, vertex: u32) -> Option<usize> {
        let number = self
            .of_vertex
            .get(vertex as usize)
            .filter(|&&it| it != GONE);
        number.map(|&it| it as usize)
    }

    pub(super) fn has(&self, vertex: u32) -> bool {
        self.number_of(vertex).is_some()
    }

    /// What the cost of a collapse is multiplied by. In a card it grows as that has. `None` if it
    /// would leave a card under two triangles.
    #[inline]
    pub(super) fn surcharge(&self, ring: &Ring, onto: u32, pinches: bool) -> Option<f32> {
        let Some(card) = self.number_of(ring.vertex).map(|it| &self.cards[it]) else {
            return Some(1.0);
        };
        let lost = ring.sectors.iter().filter(|it| it.has(onto)).count() as u32;
        (!pinches && card.left >= lost + 2).then(|| card.shown_area() / card.own_area)
    }

    #[inline]
    pub(super) fn note_removal(&mut self, vertex: u32, triangles: usize) {
        if let Some(number) = self.number_of(vertex) {
            self.cards[number].left -= triangles as u32;
        }
    }
}

/// The order of the leaves of a k-d tree, in which most neighbours in space are near each other.
fn order_through_space(cards: &mut [Card]) {
    if cards.len() < 3 {
        return;
    }
    let (low, high) = (cards.iter()).fold((Vec3A::MAX, Vec3A::MIN), |(low, high), it| {
        (low.min(it.centre), high.max(it.centre))
    });
    let axis = (high - low).max_position();
    cards.sort_by(|a, b| a.centre[axis].total_cmp(&b.centre[axis]));
    let (first, second) = cards.split_at_mut(cards.len() / 2);
    order_through_space(first);
    order_through_space(second);
}

impl Surface<'_> {
    fn corners_of(&self, triangles: &[u32]) -> impl Iterator<Item = [u32; 3]> {
        (triangles.iter()).filter_map(|&it| self.triangles[it as usize].vertices())
    }

    /// The centroid, the area and the area vector of those of the triangles that are left.
    fn measure(&self, triangles: &[u32]) -> (Vec3A, f32, Vec3A) {
        let (mut moment, mut area, mut facing) = (Vec3A::ZERO, 0.0, Vec3A::ZERO);
        for ends in self.corners_of(triangles) {
            let [a, b, c] = ends.map(|it| self.position(it));
            let own = (b - a).cross(c - a) / 2.0;
            moment += (a + b + c) * own.length();
            area += own.length();
            facing += own;
        }
        (moment / (3.0 * area), area, facing)
    }

    /// `None` if the card is gone.
    pub(super) fn cheapest_merge(&self, number: usize) -> Option<Merge> {
        let cards = &self.cards.cards;
        let card = Some(&cards[number]).filter(|it| it.left > 0)?;
        let (area, mut best) = (card.shown_area(), (f32::INFINITY, None));
        for side in 0..2 {
            let partners =
                std::iter::successors(card.links[side], |&it| cards[it as usize].links[side]);
            for partner in partners.take(REACH) {
                let other = &cards[partner as usize];
                let cosine = card.normal.dot(other.normal);
                let error = DISTANCE_COST
                    * (card.centre.distance_squared(other.centre) + card.variance)
                    + ANGLE_COST * area * (1.0 - cosine * cosine).max(0.0);
                if error < best.0 {
                    best = (error, Some(partner));
                }
            }
        }
        let (error, into) = if best.1.is_some() { best } else { (area, None) };
        let cost = error * (2.0 * area + self.extra_weight);
        Some(Merge { into, error, cost })
    }

    /// Merges the card away unless that costs more than `threshold`. Returns the cost if it stays.
    pub(super) fn try_merge(&mut self, number: usize, threshold: f32) -> Option<f32> {
        let merge = self.cheapest_merge(number)?;
        if let Err(cost) = self.within_limit(merge.error) {
            return Some(cost);
        }
        if merge.cost > threshold {
            return Some(merge.cost);
        }
        self.worst = self.worst.max(merge.error);
        let cards = &mut self.cards.cards;
        let card = std::mem::take(&mut cards[number]);
        for side in 0..2 {
            if let Some(neighbor) = card.links[side] {
                cards[neighbor as usize].links[1 - side] = card.links[1 - side];
            }
        }
        if let Some(other) = merge.into {
            cards[other as usize].absorb(&card);
        }
        for at in card.run {
            let triangle = self.cards.triangles[at] as usize;
            if self.triangles[triangle].vertices().is_some() {
                self.remove_triangle(triangle);
            }
        }
        None
    }

    /// Gives each vertex of a card the position at which it shows all that the card stands for.
    pub(super) fn grow_cards(&self, positions: &mut [Vec3A]) {
        let has_changed = |it: &&Card| it.area > it.own_area || it.run.len() > it.left as usize;
        for card in self.cards.cards.iter().filter(has_changed) {
            let triangles = &self.cards.triangles[card.run.clone()];
            let (centre, area, _) = self.measure(triangles);
            let growth = (card.shown_area() / area).sqrt();
            for vertex in self
                .corners_of(triangles)
                .flatten()
                .filter(|_| growth.is_finite())
            {
                positions[vertex as usize] =
                    card.centre + (self.position(vertex) - centre) * growth;
            }
        }
    }
}
