//! Takes the stretch out of a projected chart, as rigidly as possible (Liu, Zhang, Xu, Gotsman and
//! Gortler, "A Local/Global Approach to Mesh Parameterization", 2008).

use glam::DVec2;

use super::charts::Chart;

const ROUNDS: usize = 4;
/// Steps of conjugate gradients in each round. The projection is a good start, so few are needed.
const STEPS: usize = 30;

/// One side of one triangle.
struct Spring {
    ends: [usize; 2],
    /// From the first end to the second, in the triangle's own plane.
    rest: DVec2,
    stiffness: f64,
}

impl Spring {
    fn now(&self, flat: &[DVec2]) -> DVec2 {
        flat[self.ends[1]] - flat[self.ends[0]]
    }

    fn pull(&self, forces: &mut [DVec2], by: DVec2) {
        forces[self.ends[0]] -= by * self.stiffness;
        forces[self.ends[1]] += by * self.stiffness;
    }
}

/// The chart's points once relaxed; `None` if that would fold it or make it overlap.
pub(super) fn relax(chart: &Chart) -> Option<Vec<DVec2>> {
    let triangles: Vec<_> = chart
        .triangles
        .iter()
        .map(|&corners| springs(chart, corners))
        .collect();
    let mut flat = chart.flat.clone();
    for _ in 0..ROUNDS {
        let mut forces = vec![DVec2::ZERO; flat.len()];
        for springs in &triangles {
            let turn = |it: &Spring| {
                it.stiffness
                    * DVec2::new(it.rest.dot(it.now(&flat)), it.rest.perp_dot(it.now(&flat)))
            };
            let rotation = springs
                .iter()
                .map(turn)
                .sum::<DVec2>()
                .normalize_or(DVec2::X);
            springs
                .iter()
                .for_each(|it| it.pull(&mut forces, rotation.rotate(it.rest) - it.now(&flat)));
        }
        settle(triangles.as_flattened(), forces, &mut flat);
    }
    let faces_front =
        |flat: &[DVec2], [a, b, _]: &[Spring; 3]| a.now(flat).perp_dot(b.now(flat)) > 0.0;
    let folds = triangles
        .iter()
        .any(|it| faces_front(&chart.flat, it) && !faces_front(&flat, it));
    (!folds && flat.iter().all(|at| at.is_finite()) && !chart.overlaps(&flat)).then_some(flat)
}

fn springs(chart: &Chart, corners: [u32; 3]) -> [Spring; 3] {
    let [a, b, c] = corners.map(|corner| chart.points[corner as usize]);
    let along = (b - a).normalize_or_zero();
    let tip = DVec2::new((c - a).dot(along), (c - a).cross(along).length());
    let own = [DVec2::ZERO, DVec2::X * a.distance(b), tip];
    [[0, 1, 2], [1, 2, 0], [2, 0, 1]].map(|[from, to, across]: [usize; 3]| {
        let (first, second) = (own[from] - own[across], own[to] - own[across]);
        let cotangent = first.dot(second) / first.perp_dot(second).max(f64::MIN_POSITIVE);
        Spring {
            ends: [from, to].map(|end| corners[end] as usize),
            rest: own[to] - own[from],
            // Positive and bounded, so that slivers neither fold the chart nor stall the solver.
            stiffness: cotangent.clamp(0.05, 20.0),
        }
    })
}

/// Conjugate gradients on the springs' Laplacian, for both coordinates at once.
fn settle(springs: &[Spring], mut residual: Vec<DVec2>, flat: &mut [DVec2]) {
    let dot = |a: &[DVec2], b: &[DVec2]| a.iter().zip(b).map(|(a, b)| a.dot(*b)).sum::<f64>();
    let (mut heading, mut response) = (residual.clone(), vec![DVec2::ZERO; flat.len()]);
    let mut error = dot(&residual, &residual);
    let enough = 1e-20 * dot(flat, flat);
    for _ in 0..STEPS {
        response.fill(DVec2::ZERO);
        springs
            .iter()
            .for_each(|it| it.pull(&mut response, it.now(&heading)));
        let curvature = dot(&heading, &response);
        if error <= enough || curvature <= 0.0 {
            return;
        }
        for point in 0..flat.len() {
            flat[point] += heading[point] * (error / curvature);
            residual[point] -= response[point] * (error / curvature);
        }
        let before = std::mem::replace(&mut error, dot(&residual, &residual));
        heading
            .iter_mut()
            .zip(&residual)
            .for_each(|(it, &rest)| *it = rest + *it * (error / before));
    }
}
