//! Finds the items whose rectangles touch an area, without looking at the rest of the world.

use openacre_foliage::Area;
use rustc_hash::FxHashMap;
use slab::Slab;

/// An item that covers more squares than this is looked at for every area.
const MOST_SQUARES: f64 = 64.0;

/// Items with rectangles, listed under each square of a grid that those touch.
#[derive(Clone)]
pub struct SpatialHash<T> {
    side: f64,
    items: Slab<(Area, T)>,
    squares: FxHashMap<[i64; 2], Vec<u32>>,
    large: Vec<u32>,
}

/// Names an item until it is removed.
#[derive(Clone)]
pub struct Handle(u32);

/// The squares of a grid of this `side` that `area` touches; `None` if there are more than `most`.
pub fn squares_of(
    area: &Area,
    side: f64,
    most: f64,
) -> Option<impl Iterator<Item = [i64; 2]> + use<>> {
    let [width, depth] = area.size().map(|length| length / side + 1.0);
    let [first, last] = [area.min, area.max].map(|end| end.map(|at| (at / side).floor() as i64));
    (width * depth <= most)
        .then(|| (first[1]..=last[1]).flat_map(move |z| (first[0]..=last[0]).map(move |x| [x, z])))
}

impl<T> SpatialHash<T> {
    /// Squares of this `side`, which is best about that of the areas that will be asked for.
    pub fn new(side: f64, items: Vec<(Area, T)>) -> Self {
        let mut index = Self {
            side,
            items: Slab::with_capacity(items.len()),
            squares: FxHashMap::default(),
            large: Vec::new(),
        };
        for (area, item) in items {
            index.push(area, item);
        }
        index
    }

    /// Adds an item.
    pub fn push(&mut self, area: Area, item: T) -> Handle {
        let slot = self.items.insert((area, item)) as u32;
        match squares_of(&area, self.side, MOST_SQUARES) {
            Some(covered) => {
                covered.for_each(|square| self.squares.entry(square).or_default().push(slot))
            }
            None => self.large.push(slot),
        }
        Handle(slot)
    }

    /// Removes an item.
    pub fn remove(&mut self, Handle(slot): Handle) {
        let (area, _) = self.items.remove(slot as usize);
        let take_from = |list: &mut Vec<u32>| list.retain(|&it| it != slot);
        let Some(covered) = squares_of(&area, self.side, MOST_SQUARES) else {
            return take_from(&mut self.large);
        };
        for square in covered {
            self.squares.entry(square).and_modify(take_from);
        }
    }

    /// The items whose rectangles touch `area`: in the order that they were given in, if none was ever removed.
    pub fn touching(&self, area: Area) -> impl Iterator<Item = &T> {
        let mut slots: Vec<_> = match squares_of(&area, self.side, self.items.len() as f64) {
            Some(covered) => covered
                .filter_map(|square| self.squares.get(&square))
                .flatten()
                .chain(&self.large)
                .copied()
                .collect(),
            None => self.items.iter().map(|it| it.0 as u32).collect(),
        };
        slots.sort_unstable();
        slots.dedup();
        let items = slots.into_iter().map(|slot| &self.items[slot as usize]);
        items
            .filter(move |(own, _)| own.overlap(&area).is_some())
            .map(|(_, item)| item)
    }
}
