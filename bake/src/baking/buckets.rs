//! Finds the things whose rectangles touch an area, without looking at the rest of the world.

use openacre_foliage::Area;
use rustc_hash::FxHashMap;

/// A thing that covers more squares than this is looked at for every area.
const MOST_SQUARES: f64 = 64.0;

pub(super) struct Buckets<T> {
    side: f64,
    things: Vec<(Area, T)>,
    squares: FxHashMap<[i64; 2], Vec<u32>>,
    large: Vec<u32>,
}

/// `None` if there are more than `most`.
fn squares_of(area: &Area, side: f64, most: f64) -> Option<impl Iterator<Item = [i64; 2]> + use<>> {
    let [width, depth] = area.size().map(|length| length / side + 1.0);
    let [first, last] = [area.min, area.max].map(|end| end.map(|at| (at / side).floor() as i64));
    (width * depth <= most)
        .then(|| (first[1]..=last[1]).flat_map(move |z| (first[0]..=last[0]).map(move |x| [x, z])))
}

impl<T> Buckets<T> {
    pub(super) fn new(side: f64, things: Vec<(Area, T)>) -> Self {
        let mut buckets = Self {
            side,
            things: Vec::new(),
            squares: FxHashMap::default(),
            large: Vec::new(),
        };
        things
            .into_iter()
            .for_each(|(area, thing)| buckets.push(area, thing));
        buckets
    }

    pub(super) fn push(&mut self, area: Area, thing: T) {
        let place = self.things.len() as u32;
        match squares_of(&area, self.side, MOST_SQUARES) {
            Some(covered) => {
                covered.for_each(|square| self.squares.entry(square).or_default().push(place))
            }
            None => self.large.push(place),
        }
        self.things.push((area, thing));
    }

    /// In the order that they were given in.
    pub(super) fn touching(&self, area: Area) -> impl Iterator<Item = &T> {
        let mut places: Vec<_> = match squares_of(&area, self.side, self.things.len() as f64) {
            Some(covered) => covered
                .filter_map(|square| self.squares.get(&square))
                .flatten()
                .chain(&self.large)
                .copied()
                .collect(),
            None => (0..self.things.len() as u32).collect(),
        };
        places.sort_unstable();
        places.dedup();
        let things = places.into_iter().map(|place| &self.things[place as usize]);
        things
            .filter(move |(own, _)| own.overlap(&area).is_some())
            .map(|(_, thing)| thing)
    }
}
