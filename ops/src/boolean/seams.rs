//! Finds the open edges that only look open: those that lie against another, at a seam, a T-junction
//! or a crack. Such edges join shells into one part. What is left is that part's true rim.

use glam::DVec3;
use openacre_mesh_core::{Bounds, DisjointSets};
use rustc_hash::FxHashMap;

use crate::CornerId;
use crate::patch::corner_point;

/// The widest crack that is bridged, as a share of the diagonal of all open edges.
const WIDEST_CRACK: f64 = 1e-3;
/// And as a share of the edges beside it, so that fine detail is not taken for a crack.
const CRACK_PER_EDGE: f64 = 0.05;
/// Cracks that `f32` rounding leaves are bridged beside any edge.
const HAIRLINE: f64 = 1e-6;

/// An open half-edge, or a stretch of one.
#[derive(Clone, Copy)]
pub(super) struct Side {
    /// Indices of points.
    pub(super) ends: [u32; 2],
    pub(super) shell: u32,
    pub(super) corner: CornerId,
}

pub(super) struct Seams {
    /// Each place at which open edges end, with a corner that is there.
    pub(super) points: Vec<(DVec3, CornerId)>,
    /// The sides that nothing lies against. For each part, as many leave a point as reach it.
    pub(super) rims: Vec<Side>,
    /// Thin triangles that fill cracks, each with the side that it lies along.
    pub(super) bridges: Vec<([u32; 3], Side)>,
    /// The shells of each part.
    parts: DisjointSets,
}

impl Seams {
    /// `borders` are all the open half-edges, each with the number of its shell.
    pub(super) fn find(mesh: &crate::Mesh, borders: &[(CornerId, u32)], shells: usize) -> Self {
        let (mut points, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut number = |corner| {
            let position = corner_point(mesh, corner);
            *numbers.entry(place(position)).or_insert_with(|| {
                points.push((position, corner));
                points.len() as u32 - 1
            })
        };
        let side = |&(corner, shell): &(CornerId, u32)| Side {
            ends: [number(corner), number(corner.next())],
            shell,
            corner,
        };
        let rims = borders.iter().map(side).collect();
        let mut seams = Self {
            points,
            rims,
            bridges: Vec::new(),
            parts: DisjointSets::new(shells),
        };
        seams.cancel();
        seams.bridge_cracks();
        seams
    }

    /// The shell that stands for a shell's part.
    pub(super) fn part_of(&mut self, shell: u32) -> u32 {
        self.parts.find(shell)
    }

    pub(super) fn position(&self, point: u32) -> DVec3 {
        self.points[point as usize].0
    }

    /// Removes the sides that run against each other, and joins their shells.
    fn cancel(&mut self) {
        let mut sides = std::mem::take(&mut self.rims);
        sides.retain(|side| side.ends[0] != side.ends[1]);
        sides.sort_unstable_by_key(|side| (unordered(side.ends), side.ends, side.corner));
        for edge in sides.chunk_by(|a, b| unordered(a.ends) == unordered(b.ends)) {
            let (there, back) = edge.split_at(edge.partition_point(|it| it.ends == edge[0].ends));
            let pairs = there.len().min(back.len());
            for side in edge.iter().filter(|_| pairs > 0) {
                self.parts.join(edge[0].shell, side.shell);
            }
            self.rims
                .extend(there[pairs..].iter().chain(&back[pairs..]));
        }
    }

    /// Leads each side through the points that lie on it, where another side then runs against it.
    fn bridge_cracks(&mut self) {
        let (paths, snapped) = self.paths();
        let steps = || paths.iter().flat_map(|path| path.array_windows::<2>());
        let mut sorted: Vec<[u32; 2]> = steps().copied().collect();
        sorted.sort_unstable();
        let mut is_seam = vec![false; self.points.len()];
        for &[a, b] in steps().filter(|&&[a, b]| a != b && sorted.binary_search(&[b, a]).is_ok()) {
            (is_seam[a as usize], is_seam[b as usize]) = (true, true);
        }
        for (side, mut path) in std::mem::take(&mut self.rims).into_iter().zip(paths) {
            let [start, end] = side.ends.map(|end| match snapped[end as usize] {
                other if is_seam[other as usize] => other,
                _ => end,
            });
            path.retain(|&point| is_seam[point as usize]);
            path.insert(0, start);
            path.push(end);
            path.dedup();
            let stretches = path.array_windows().map(|&ends| Side { ends, ..side });
            self.rims.extend(stretches);
            // The steps to and from a snapped end cancel with those of the sides before and after.
            path.push(side.ends[1]);
            let fan = path.array_windows().map(|&[b, c]| [side.ends[0], b, c]);
            let fan = fan.filter(|&[a, b, c]| a != b && b != c && c != a);
            self.bridges.extend(fan.map(|corners| (corners, side)));
        }
        self.cancel();
    }

    /// For each side, the points along it; and for each point, the one that stands for all near it.
    fn paths(&self) -> (Vec<Vec<u32>>, Vec<u32>) {
        let bounds = Bounds::of_points(self.points.iter().map(|point| point.0.into()));
        let diagonal = bounds.map_or(0.0, |bounds| DVec3::from(bounds.size()).length());
        let mut reaches = vec![f64::INFINITY; self.points.len()];
        for side in &self.rims {
            let [a, b] = side.ends.map(|end| self.position(end));
            let reach = (CRACK_PER_EDGE * a.distance(b)).min(WIDEST_CRACK * diagonal);
            for end in side.ends {
                reaches[end as usize] = reaches[end as usize].min(reach.max(HAIRLINE * diagonal));
            }
        }
        let mut snapped: Vec<u32> = (0..self.points.len() as u32).collect();
        let on_rims = (0..).zip(&self.points);
        let on_rims = on_rims.filter(|it| reaches[it.0 as usize].is_finite());
        let on_rims: Vec<_> = on_rims.map(|(at, point)| (point.0, at)).collect();
        let mut tree = on_rims.clone();
        sort_into_tree(&mut tree, 0);
        for (position, point) in on_rims {
            let (reach, mut lowest) = (reaches[point as usize], point);
            let region = [position - reach, position + reach];
            search(&tree, 0, &region, &mut |at, other| {
                if at.distance(position) <= reach.min(reaches[other as usize]) {
                    lowest = lowest.min(snapped[other as usize]);
                }
            });
            snapped[point as usize] = lowest;
        }
        let path = |side: &Side| {
            let ends = side.ends.map(|end| snapped[end as usize]);
            let [a, b] = ends.map(|end| self.position(end));
            let reach = (CRACK_PER_EDGE * a.distance(b)).min(WIDEST_CRACK * diagonal);
            let mut stops = vec![(0.0, ends[0]), (1.0, ends[1])];
            let region = [a.min(b) - reach, a.max(b) + reach];
            search(&tree, 0, &region, &mut |at, point| {
                let share = (at - a).dot(b - a) / a.distance_squared(b);
                if share > 0.0
                    && share < 1.0
                    && at.distance(a.lerp(b, share)) <= reach.min(reaches[point as usize])
                    && snapped[point as usize] == point
                    && !ends.contains(&point)
                {
                    stops.push((share, point));
                }
            });
            stops.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            stops.into_iter().map(|stop| stop.1).collect()
        };
        (self.rims.iter().map(path).collect(), snapped)
    }
}

/// The same for all points at one place.
pub(super) fn place(position: DVec3) -> [u64; 3] {
    (position + 0.0).to_array().map(f64::to_bits)
}

pub(super) fn unordered<T: Ord + Copy>([a, b]: [T; 2]) -> [T; 2] {
    [a.min(b), a.max(b)]
}

/// Orders points as a k-d tree whose root is in the middle.
fn sort_into_tree(points: &mut [(DVec3, u32)], axis: usize) {
    if points.len() > 1 {
        let (below, _, above) =
            points.select_nth_unstable_by(points.len() / 2, |a, b| a.0[axis].total_cmp(&b.0[axis]));
        sort_into_tree(below, (axis + 1) % 3);
        sort_into_tree(above, (axis + 1) % 3);
    }
}

fn search(
    tree: &[(DVec3, u32)],
    axis: usize,
    region @ [low, high]: &[DVec3; 2],
    visit: &mut impl FnMut(DVec3, u32),
) {
    let middle = tree.len() / 2;
    let Some(&(position, point)) = tree.get(middle) else {
        return;
    };
    if (position.cmpge(*low) & position.cmple(*high)).all() {
        visit(position, point);
    }
    if low[axis] <= position[axis] {
        search(&tree[..middle], (axis + 1) % 3, region, visit);
    }
    if high[axis] >= position[axis] {
        search(&tree[middle + 1..], (axis + 1) % 3, region, visit);
    }
}
