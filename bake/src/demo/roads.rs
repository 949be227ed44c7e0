//! Joins the villages by the easiest routes, and cuts those into the ground.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::land::{Land, SAMPLES, SIDE, samples_near};
use super::noise::{distance, smoothstep};
use crate::picture::mix;

const STEP: f32 = 12.0;
const NODES: i32 = (SIDE / STEP) as i32 + 1;
const HALF_WIDTH: f32 = 3.0;

/// How much of each sample the roads cover, from 0 to 1.
pub(super) fn build(land: &mut Land, villages: &[[f32; 2]]) -> Vec<f32> {
    let mut cover = vec![0.0_f32; SAMPLES * SAMPLES];
    for &centre in villages {
        samples_near(centre, 14.0)
            .for_each(|(sample, away)| cover[sample] = smoothstep(14.0, 11.0, away));
    }
    for pair in villages.windows(2) {
        let line = (0..3).fold(route(land, pair[0], pair[1]), |line, _| cut_corners(&line));
        let heights: Vec<_> = line.iter().map(|&point| land.height(point)).collect();
        for (place, &point) in line.iter().enumerate() {
            let stretch = &heights[place.saturating_sub(8)..heights.len().min(place + 9)];
            let level = stretch.iter().sum::<f32>() / stretch.len() as f32;
            for (sample, away) in samples_near(point, 3.0 * HALF_WIDTH) {
                cover[sample] =
                    cover[sample].max(smoothstep(HALF_WIDTH + 1.2, HALF_WIDTH - 0.8, away));
                land.heights[sample] = mix(
                    land.heights[sample],
                    level,
                    0.3 * smoothstep(3.0 * HALF_WIDTH, HALF_WIDTH, away),
                );
            }
        }
    }
    cover
}

/// Dijkstra's search over a coarse lattice, where climbs and water cost extra.
fn route(land: &Land, from: [f32; 2], to: [f32; 2]) -> Vec<[f32; 2]> {
    let node_at = |[x, z]: [f32; 2]| (z / STEP + 0.5) as i32 * NODES + (x / STEP + 0.5) as i32;
    let point_of = |node: i32| [node % NODES, node / NODES].map(|step| step as f32 * STEP);
    let (start, goal) = (node_at(to), node_at(from));
    let mut next_towards_start = vec![None; (NODES * NODES) as usize];
    let mut open = BinaryHeap::from([Reverse((0_u32, start, start))]);
    while let Some(Reverse((cost, node, previous))) = open.pop() {
        if next_towards_start[node as usize].is_some() {
            continue;
        }
        next_towards_start[node as usize] = Some(previous);
        if node == goal {
            break;
        }
        // Knight's moves give the road more headings than a king's eight.
        let moves = (-2..=2)
            .flat_map(|x| (-2..=2).map(move |z| [x, z]))
            .filter(|[x, z]| x % 2 != 0 || z % 2 != 0);
        for [column, row] in moves.map(|[x, z]| [node % NODES + x, node / NODES + z]) {
            let next = row * NODES + column;
            if (0..NODES).contains(&column)
                && (0..NODES).contains(&row)
                && next_towards_start[next as usize].is_none()
            {
                open.push(Reverse((
                    cost + toil(land, point_of(node), point_of(next)),
                    next,
                    node,
                )));
            }
        }
    }
    let onwards = |&node: &i32| next_towards_start[node as usize].filter(|_| node != start);
    std::iter::successors(Some(goal), onwards)
        .map(point_of)
        .collect()
}

fn toil(land: &Land, from: [f32; 2], to: [f32; 2]) -> u32 {
    let (length, height) = (distance(from, to), land.height(to));
    let grade = (height - land.height(from)) / length;
    (10.0 * length * (1.0 + 160.0 * grade * grade + 60.0 * smoothstep(5.0, 1.0, height))) as u32
}

/// One round of Chaikin's smoothing, which keeps the ends.
fn cut_corners(line: &[[f32; 2]]) -> Vec<[f32; 2]> {
    let cuts = line.windows(2).flat_map(|pair| {
        [0.25, 0.75].map(|share| [0, 1].map(|axis| mix(pair[0][axis], pair[1][axis], share)))
    });
    line.first()
        .copied()
        .into_iter()
        .chain(cuts)
        .chain(line.last().copied())
        .collect()
}
