//! Finds drops and jumps, by walking straight out from the mesh's edges through the voxels.

use glam::DVec2;

use super::contours::{Ground, WALL};
use super::floors::{SLACK, State};
use super::geometry::Link;
use super::polygons::{Polygons, Vertex};
use super::settings::Settings;
use super::solid::Solid;
use super::window::{link_reach, verge};
use super::{DROP, JUMP};

/// The length of a step, in cells.
const STEP: f64 = 0.5;

pub(super) fn find(
    settings: &Settings,
    solid: &Solid,
    ground: &Ground<'_>,
    polygons: &Polygons,
) -> Vec<Link> {
    let (mut links, window) = (Vec::new(), ground.window);
    if link_reach(settings) == 0.0 {
        return links;
    }
    for polygon in &polygons.polygons {
        let edges = polygons
            .outline(polygon)
            .zip(polygons.outline(polygon).cycle().skip(1));
        let corners = &polygons.corners[polygon.corners.clone()];
        for ((from, to), _) in edges
            .zip(corners)
            .filter(|(_, corner)| corner.across == WALL)
        {
            let shape = window.cell_shape(from.at, from.height);
            let along = shape * (to.at - from.at);
            let outward = shape.inverse() * -along.perp().normalize();
            let count = (along.length() / settings.link_spacing.max(window.cell_size))
                .round()
                .max(1.0);
            for share in (0..count as u32).map(|at| (f64::from(at) + 0.5) / count) {
                let at = from.at.lerp(to.at, share);
                let guess = from.height + (to.height - from.height) * share as f32;
                let start = Vertex {
                    at,
                    height: ground.height(at, polygon.region, guess),
                };
                for (end, flags) in landings(settings, solid, ground, start, outward) {
                    links.push(Link {
                        radius: settings.max_edge_error + 2.0 * window.cell_size,
                        two_way: false,
                        area: settings.link_area,
                        flags,
                        ..Link::new(
                            window.to_world(at, start.height).into(),
                            window.to_world(end.at, end.height).into(),
                        )
                    });
                }
            }
        }
    }
    links
}

/// The first place to drop to and the first to jump to. `outward` is one metre, in cells.
fn landings(
    settings: &Settings,
    solid: &Solid,
    ground: &Ground<'_>,
    start: Vertex,
    outward: DVec2,
) -> Vec<(Vertex, u16)> {
    let (window, floors) = (ground.window, ground.floors);
    let (climb, step) = (window.climb + SLACK, STEP / outward.length());
    let (mut found, mut level) = (Vec::new(), start.height);
    // The metres walked to where the footing ends, and to where it begins again.
    let (mut brink, mut far_side) = (None, None);
    for walked in (1..)
        .map(|steps| f64::from(steps) * step)
        .take_while(|&walked| walked <= link_reach(settings))
    {
        let at = start.at + outward * walked;
        let cell = [at.x as u16, at.y as u16];
        if !window.is_within(cell, window.reach + 1) {
            break;
        }
        let column = window.beside(cell, [0, 0]);
        let below = solid
            .column(column)
            .take_while(|span| span.bottom < level + window.height - SLACK)
            .last();
        let surface = below.map_or(f32::NEG_INFINITY, |span| span.top);
        if surface > level + climb {
            break;
        }
        let floor = floors
            .in_cell(column)
            .map(|floor| &floors[floor])
            .find(|floor| floor.height == surface);
        let has_footing = floor.is_some() && surface >= level - climb;
        let is_open = floor.is_some_and(|floor| floor.state == State::Open);
        let end = Vertex {
            at,
            height: surface,
        };
        match brink {
            None if walked > verge(settings) => break,
            None if has_footing => level = surface,
            None => brink = Some(walked),
            Some(brink) if has_footing => {
                // Rasterising closes a gap by up to a cell at each side, and by one on average.
                let gap = *far_side.get_or_insert(walked) - brink + window.cell_size;
                if gap > settings.max_jump {
                    break;
                } else if is_open {
                    found.push((end, JUMP));
                    break;
                }
            }
            Some(_) if far_side.is_some() => break,
            Some(brink) => {
                let is_near = walked - brink <= verge(settings) + settings.max_jump;
                if is_open
                    && is_near
                    && found.is_empty()
                    && level - surface <= settings.max_drop as f32 + SLACK
                {
                    found.push((end, DROP));
                }
            }
        }
    }
    found
}
