//! Finds the things whose rectangles touch an area, without looking at the rest of the world.

use openacre_foliage::Area;
use rustc_hash::FxHashMap;
use slab::Slab;

/// A thing that covers more squares than this is looked at for every area.
const MOST_SQUARES: f64 = 64.0;

pub(super) struct Buckets<T> {
    side: f64,
    things: Slab<(Area, T)>,
    squares: FxHashMap<[i64; 2], Vec<u32>>,
    large: Vec<u32>,
}

/// Names a thing until it is removed.
pub(super) struct Handle(u32);

/// `None` if there are more than `most`.
pub(super) fn squares_of(
    area: &Area,
    side: f64,
    most: f64,
) -> Option<impl Iterator<Item = [i64; 2]> + use<>> {
    let [width, depth] = area.size().map(|length| length / side + 1.0);
    let [first, last] = [area.min, area.max].map(|end| end.map(|at| (at / side).floor() as i64));
    (width * depth <= most)
        .then(|| (first[1]..=last[1]).flat_map(move |z| (first[0]..=last[0]).map(move |x| [x, z])))
}

impl<T> Buckets<T> {
    pub(super) fn new(side: f64, things: Vec<(Area, T)>) -> Self {
        let mut buckets = Self {
            side,
            things: Slab::with_capacity(things.len()),
            squares: FxHashMap::default(),
            large: Vec::new(),
        };
        for (area, thing) in things {
            buckets.push(area, thing);
        }
        buckets
    }

    pub(super) fn push(&mut self, area: Area, thing: T) -> Handle {
        let place = self.things.insert((area, thing)) as u32;
        match squares_of(&area, self.side, MOST_SQUARES) {
            Some(covered) => {
                covered.for_each(|square| self.squares.entry(square).or_default().push(place))
            }
            None => self.large.push(place),
        }
        Handle(place)
    }

    pub(super) fn remove(&mut self, Handle(place): Handle) {
        let (area, _) = self.things.remove(place as usize);
        let take_from = |list: &mut Vec<u32>| list.retain(|&it| it != place);
        let Some(covered) = squares_of(&area, self.side, MOST_SQUARES) else {
            return take_from(&mut self.large);
        };
        for square in covered {
            self.squares.entry(square).and_modify(take_from);
        }
    }

    /// In the order that they were given in, if none was ever removed.
    pub(super) fn touching(&self, area: Area) -> impl Iterator<Item = &T> {
        let mut places: Vec<_> = match squares_of(&area, self.side, self.things.len() as f64) {
            Some(covered) => covered
                .filter_map(|square| self.squares.get(&square))
                .flatten()
                .chain(&self.large)
                .copied()
                .collect(),
            None => self.things.iter().map(|it| it.0 as u32).collect(),
        };
        places.sort_unstable();
        places.dedup();
        let things = places.into_iter().map(|place| &self.things[place as usize]);
        things
            .filter(move |(own, _)| own.overlap(&area).is_some())
            .map(|(_, thing)| thing)
    }
}
