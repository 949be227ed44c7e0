//! Regions: connected floors of one area type, no two of them in the same column. A region may
//! have holes.

use openacre_mesh_core::DisjointSets;

use super::floors::{Floor, Floors, NONE, State};
use super::settings::Partition;
use super::window::Window;

/// Regions stop at multiples of this many cells, which bounds the quadratic steps that follow.
const BLOCK: u32 = 256;
const SEVERAL: u32 = NONE - 1;

/// Floors linked along x.
#[derive(Clone, Copy, Debug)]
struct Run {
    /// The one run that it touches in the row before and in the row after, or `NONE` or `SEVERAL`.
    before: u32,
    after: u32,
    cells: u32,
    kind: u32,
    region: u32,
}

/// Floors may share a region only if they are of the same kind. `NONE` is in no region.
#[inline(always)]
fn kind(window: &Window, floor: &Floor) -> u32 {
    let block =
        |axis: usize| u32::from(floor.cell[axis]).wrapping_sub(window.margin as u32) / BLOCK;
    if (floor.state == State::Open) & window.is_within(floor.cell, window.margin) {
        u32::from(floor.area) | block(0) << 8 | block(1) << 16
    } else {
        NONE
    }
}

#[derive(Debug, Default)]
pub(super) struct Regions {
    /// Each floor's region; `NONE` if it is eroded or in the margin.
    pub(super) of_floor: Vec<u32>,
    pub(super) count: usize,
    /// Each floor's kind, for the watershed.
    kinds: Vec<u32>,
    runs: Vec<Run>,
    /// Each region's number of floors.
    sizes: Vec<u32>,
    /// Pairs of regions of one kind that are linked.
    touching: Vec<[u32; 2]>,
    /// Pairs of regions that share a column.
    stacked: Vec<[u32; 2]>,
}

impl Regions {
    pub(super) fn split(
        &mut self,
        window: &Window,
        floors: &Floors,
        partition: Partition,
        merge_cells: u32,
    ) {
        self.kinds.clear();
        self.of_floor.clear();
        self.runs.clear();
        self.sizes.clear();
        self.touching.clear();
        match partition {
            Partition::Watershed => self.flood(window, floors),
            Partition::Monotone | Partition::Layers => self.sweep(window, floors),
        }
        self.merge(
            floors,
            if partition == Partition::Layers {
                u32::MAX
            } else {
                merge_cells
            },
        );
    }

    #[inline(always)]
    fn are_alike(&self, floor: usize, link: u32) -> bool {
        self.kinds.get(link as usize) == Some(&self.kinds[floor])
    }

    /// Monotone regions: a run continues the one before it if neither touches another.
    /// It leaves each floor's run in `of_floor`.
    fn sweep(&mut self, window: &Window, floors: &Floors) {
        self.of_floor.resize(floors.all.len(), NONE);
        // The floor before, if it is in a run, with its kind, its run and the run to its north.
        let mut last = (NONE, NONE, NONE, NONE);
        for (floor, id) in floors.all.iter().zip(0..) {
            let (kind, [_, _, west, north]) = (kind(window, floor), floor.links);
            if kind == NONE {
                continue;
            }
            let run_of = |link: u32| self.of_floor.get(link as usize).map_or(NONE, |&run| run);
            let (mut run, before) = (run_of(west), run_of(north));
            // In the open, nothing is new.
            if (west, kind, run, before) == last {
                self.of_floor[id as usize] = run;
                self.runs[run as usize].cells += 1;
                last.0 = id;
                continue;
            }
            let is_alike =
                |runs: &[Run], run: u32| runs.get(run as usize).is_some_and(|it| it.kind == kind);
            if !is_alike(&self.runs, run) {
                run = self.runs.len() as u32;
                self.runs.push(Run {
                    before: NONE,
                    after: NONE,
                    cells: 0,
                    kind,
                    region: NONE,
                });
            }
            self.of_floor[id as usize] = run;
            self.runs[run as usize].cells += 1;
            last = (id, kind, run, before);
            if is_alike(&self.runs, before) && self.runs[run as usize].before != before {
                let note = |slot: &mut u32, run| {
                    *slot = if *slot == NONE || *slot == run {
                        run
                    } else {
                        SEVERAL
                    }
                };
                note(&mut self.runs[run as usize].before, before);
                note(&mut self.runs[before as usize].after, run);
                note_pair(&mut self.touching, [before, run]);
            }
        }
        for id in 0..self.runs.len() {
            let run = self.runs[id];
            let region = match self.runs.get(run.before as usize) {
                Some(before) if before.after == id as u32 => before.region,
                _ => {
                    self.sizes.push(0);
                    self.sizes.len() as u32 - 1
                }
            };
            self.runs[id].region = region;
            self.sizes[region as usize] += run.cells;
        }
        for run in self.touching.as_flattened_mut() {
            *run = self.runs[*run as usize].region;
        }
    }

    /// Chamfer distance from each floor to the nearest edge of its kind, in cells.
    fn depths(&self, floors: &Floors) -> Vec<u16> {
        let count = floors.all.len();
        let is_inner = |id: usize| {
            self.kinds[id] != NONE
                && floors.all[id]
                    .links
                    .iter()
                    .all(|&link| self.are_alike(id, link))
        };
        let mut depths: Vec<u16> = (0..count)
            .map(|id| if is_inner(id) { 30_000 } else { 0 })
            .collect();
        let mut relax = |id: usize, sides: [usize; 2]| {
            for side in sides {
                if depths[id] == 0 {
                    return;
                }
                let link = floors.all[id].links[side];
                let diagonal = depths
                    .get(floors[link].links[(side + 1) % 4] as usize)
                    .map_or(0, |&depth| depth);
                depths[id] = depths[id].min(depths[link as usize] + 2).min(diagonal + 3);
            }
        };
        (0..count).for_each(|id| relax(id, [2, 3]));
        (0..count).rev().for_each(|id| relax(id, [0, 1]));
        depths.iter_mut().for_each(|depth| *depth /= 2);
        depths
    }

    /// Watershed regions: water rises from the points furthest from any edge, a cell at a time.
    fn flood(&mut self, window: &Window, floors: &Floors) {
        self.kinds
            .extend(floors.all.iter().map(|floor| kind(window, floor)));
        self.of_floor.resize(floors.all.len(), NONE);
        let depths = self.depths(floors);
        let mut levels =
            vec![Vec::new(); depths.iter().max().map_or(0, |&most| usize::from(most) + 1)];
        for id in (0..depths.len()).filter(|&id| self.kinds[id] != NONE) {
            levels[usize::from(depths[id])].push(id as u32);
        }
        let mut queue = Vec::new();
        for (level, members) in levels.iter().enumerate().rev() {
            // The basins that exist spread first, so that only a real peak starts a new one.
            queue.clear();
            for &id in members {
                let is_wet = |&link: &u32| {
                    self.are_alike(id as usize, link) && usize::from(depths[link as usize]) > level
                };
                if let Some(link) = floors[id].links.into_iter().find(is_wet) {
                    queue.push((id, self.of_floor[link as usize]));
                }
            }
            let (mut next, mut peaks) = (0, members.iter());
            loop {
                while let Some(&(id, region)) = queue.get(next) {
                    next += 1;
                    let mut column = floors.in_cell(window.beside(floors[id].cell, [0, 0]));
                    if self.of_floor[id as usize] != NONE
                        || column.any(|other| self.of_floor[other as usize] == region)
                    {
                        continue;
                    }
                    self.of_floor[id as usize] = region;
                    self.sizes[region as usize] += 1;
                    for link in floors[id].links {
                        if !self.are_alike(id as usize, link) {
                            continue;
                        }
                        match self.of_floor[link as usize] {
                            NONE if usize::from(depths[link as usize]) == level => {
                                queue.push((link, region))
                            }
                            other if other != NONE && other != region => {
                                note_pair(&mut self.touching, [other, region])
                            }
                            _ => {}
                        }
                    }
                }
                let Some(&peak) = peaks.find(|&&id| self.of_floor[id as usize] == NONE) else {
                    break;
                };
                queue.push((peak, self.sizes.len() as u32));
                self.sizes.push(0);
            }
        }
    }

    /// Joins touching regions if one has fewer than `small` floors and neither lies over the other.
    fn merge(&mut self, floors: &Floors, small: u32) {
        self.stacked.clear();
        let region_of = |floor: u32| {
            let own = self.of_floor[floor as usize];
            self.runs.get(own as usize).map_or(own, |run| run.region)
        };
        for column in floors
            .stacks
            .iter()
            .map(|&cell| floors.in_cell(cell as usize))
        {
            for (below, above) in column
                .clone()
                .flat_map(|it| (it + 1..column.end).map(move |above| (it, above)))
            {
                let pair = [below, above].map(region_of);
                if !pair.contains(&NONE) {
                    note_pair(&mut self.stacked, pair);
                }
            }
        }
        self.stacked.sort_unstable();
        self.stacked.dedup();
        let mut rivals = vec![Vec::new(); self.sizes.len()];
        for &[a, b] in &self.stacked {
            rivals[a as usize].push(b);
            rivals[b as usize].push(a);
        }
        let mut sets = DisjointSets::new(self.sizes.len());
        for pair in &self.touching {
            let [mut a, mut b] = pair.map(|region| sets.find(region) as usize);
            if rivals[a].len() < rivals[b].len() {
                (a, b) = (b, a);
            }
            if a != b
                && self.sizes[a].min(self.sizes[b]) < small
                && rivals[b]
                    .iter()
                    .all(|&rival| sets.find(rival) as usize != a)
            {
                sets.join(a as u32, b as u32);
                self.sizes[a] += self.sizes[b];
                let moved = std::mem::take(&mut rivals[b]);
                rivals[a].extend(moved);
            }
        }
        let mut numbers = vec![NONE; self.sizes.len()];
        self.count = 0;
        for region in 0..numbers.len() {
            let root = sets.find(region as u32) as usize;
            if numbers[root] == NONE {
                numbers[root] = self.count as u32;
                self.count += 1;
            }
            numbers[region] = numbers[root];
        }
        if !self.runs.is_empty() {
            numbers = (self.runs.iter().map(|run| numbers[run.region as usize])).collect();
        }
        for region in &mut self.of_floor {
            *region = numbers.get(*region as usize).map_or(NONE, |&number| number);
        }
    }
}

/// Most repeats come in a row, and the rest do no harm.
#[inline(always)]
fn note_pair(pairs: &mut Vec<[u32; 2]>, pair: [u32; 2]) {
    if pairs.last() != Some(&pair) {
        pairs.push(pair);
    }
}
