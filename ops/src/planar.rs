//! Geometry in a plane: whether segments meet, and the smallest rectangle round some points.

use glam::DVec2;
use openacre_mesh_core::polygon::convex_outline;

/// Positive if `c` lies to the left of the line from `a` to `b`. The sign is exact.
pub(crate) fn side(a: DVec2, b: DVec2, c: DVec2) -> f64 {
    let [a, b, c] = [a, b, c].map(|DVec2 { x, y }| robust::Coord { x, y });
    robust::orient2d(a, b, c)
}

/// Two segments that cross or touch, and share no index into `points`.
pub(crate) fn first_meeting(points: &[DVec2], segments: &[[u32; 2]]) -> Option<[usize; 2]> {
    let ends = |segment: usize| segments[segment].map(|end| points[end as usize]);
    let mut boxes: Vec<_> = (0..segments.len())
        .map(|segment| {
            let [a, b] = ends(segment);
            (a.min(b), a.max(b), segment)
        })
        .collect();
    boxes.sort_by(|a, b| a.0.x.total_cmp(&b.0.x));
    let straddles = |[a, b]: [DVec2; 2], [c, d]: [DVec2; 2]| {
        let (first, second) = (side(a, b, c), side(a, b, d));
        first.min(second) <= 0.0 && first.max(second) >= 0.0
    };
    boxes
        .iter()
        .enumerate()
        .find_map(|(place, &(low, high, one))| {
            let mut later = boxes[place + 1..]
                .iter()
                .take_while(|other| other.0.x <= high.x);
            let &(.., other) = later.find(|&&(other_low, other_high, other)| {
                other_low.y <= high.y
                    && other_high.y >= low.y
                    && !segments[one]
                        .iter()
                        .any(|end| segments[other].contains(end))
                    && straddles(ends(one), ends(other))
                    && straddles(ends(other), ends(one))
            })?;
            Some([one.min(other), one.max(other)])
        })
}

/// Twice the area inside a loop; positive if it runs counter-clockwise.
pub(crate) fn doubled_area(ring: &[DVec2]) -> f64 {
    ring.windows(2)
        .map(|side| (side[0] - ring[0]).perp_dot(side[1] - ring[0]))
        .sum()
}

/// Whether a point that is not on the loop lies inside it.
pub(crate) fn encloses(ring: &[DVec2], point: DVec2) -> bool {
    let sides = ring.iter().zip(ring.iter().cycle().skip(1));
    let passes_right = |&(&a, &b): &(&DVec2, &DVec2)| {
        (a.y > point.y) != (b.y > point.y) && (side(a, b, point) > 0.0) == (b.y > a.y)
    };
    sides.filter(passes_right).count() % 2 == 1
}

/// The unit direction of one side of the rectangle of least area round the points. Such a side lies
/// along their convex outline (Freeman and Shapira, 1975); of a long one, an even sample is tried.
pub(crate) fn tightest_direction(points: Vec<DVec2>) -> DVec2 {
    const MAX_TRIES: usize = 256;
    let outline = convex_outline(points, side);
    let area = |along: DVec2| {
        let turned = outline
            .iter()
            .map(|&at| DVec2::new(at.dot(along), at.dot(along.perp())));
        let [low, high] = span(turned);
        (high - low).element_product()
    };
    (0..outline.len())
        .step_by(outline.len() / MAX_TRIES + 1)
        .filter_map(|at| (outline[(at + 1) % outline.len()] - outline[at]).try_normalize())
        .map(|along| (area(along), along))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(DVec2::X, |(_, along)| along)
}

/// The lowest and the highest corner of the box round the points.
pub(crate) fn span(points: impl IntoIterator<Item = DVec2>) -> [DVec2; 2] {
    let widen = |[low, high]: [DVec2; 2], point| [low.min(point), high.max(point)];
    points
        .into_iter()
        .fold([DVec2::INFINITY, DVec2::NEG_INFINITY], widen)
}
