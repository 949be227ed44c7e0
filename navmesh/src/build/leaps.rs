//! Finds drops, jumps and climbs, by walking straight out from the mesh's edges through the voxels.

use glam::DVec2;

use super::contours::{Ground, WALL};
use super::floors::{Floor, SLACK, State};
use super::geometry::Link;
use super::polygons::{Polygons, Vertex};
use super::settings::Settings;
use super::solid::Solid;
use super::window::{Window, link_reach, verge};
use super::{CLIMB, DROP, JUMP};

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
                let top = top_of_climb(settings, solid, ground, start, outward);
                let ends = landings(settings, solid, ground, start, outward).into_iter();
                for (end, flags) in ends.chain(top.map(|top| (top, CLIMB))) {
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

/// Each step outward: the metres walked, the place, and its column. `outward` is one metre, in cells.
fn steps(
    settings: &Settings,
    window: &Window,
    start: DVec2,
    outward: DVec2,
) -> impl Iterator<Item = (f64, DVec2, usize)> {
    let (step, reach) = (STEP / outward.length(), link_reach(settings));
    (1..).map_while(move |steps| {
        let walked = f64::from(steps) * step;
        let at = start + outward * walked;
        let cell = [at.x as u16, at.y as u16];
        (walked <= reach && window.is_within(cell, window.reach + 1))
            .then(|| (walked, at, window.beside(cell, [0, 0])))
    })
}

/// The top of what an agent at `level` meets or stands over in a column, and the floor there.
fn surface<'a>(
    solid: &Solid,
    ground: &Ground<'a>,
    column: usize,
    level: f32,
) -> (f32, Option<&'a Floor>) {
    let head = level + ground.window.height - SLACK;
    let below = solid.column(column).take_while(|span| span.bottom < head);
    let top = below.last().map_or(f32::NEG_INFINITY, |span| span.top);
    let mut floors = ground
        .floors
        .in_cell(column)
        .map(|floor| &ground.floors[floor]);
    (top, floors.find(|floor| floor.height == top))
}

/// The first floor on top of a wall or a steep bank, if nothing hangs over the way up.
fn top_of_climb(
    settings: &Settings,
    solid: &Solid,
    ground: &Ground<'_>,
    start: Vertex,
    outward: DVec2,
) -> Option<Vertex> {
    let (window, climb) = (ground.window, ground.window.climb + SLACK);
    // `foot` is the height at which walking ends.
    let (mut level, mut ceiling, mut foot) = (start.height, f32::INFINITY, None);
    for (walked, at, column) in steps(settings, window, start.at, outward) {
        let (height, floor) = surface(solid, ground, column, level);
        if height > level + climb || floor.is_none() {
            foot = foot.or(Some(level));
        }
        let is_out_of_reach = match foot {
            Some(foot) => height - foot > settings.max_climb as f32 + SLACK,
            None => walked > verge(settings),
        };
        if is_out_of_reach || height < level - climb || ceiling - height < window.height - SLACK {
            return None;
        }
        let above = solid.column(column).find(|span| span.bottom > height);
        (level, ceiling) = (height, above.map_or(f32::INFINITY, |span| span.bottom));
        if let Some(foot) = foot.filter(|_| floor.is_some_and(|it| it.state == State::Open)) {
            return (height - foot > climb).then_some(Vertex { at, height });
        }
    }
    None
}

/// The first place to drop to and the first to jump to.
fn landings(
    settings: &Settings,
    solid: &Solid,
    ground: &Ground<'_>,
    start: Vertex,
    outward: DVec2,
) -> Vec<(Vertex, u16)> {
    let (window, climb) = (ground.window, ground.window.climb + SLACK);
    let (mut found, mut level) = (Vec::new(), start.height);
    // The metres walked to where the footing ends, and to where it begins again.
    let (mut brink, mut far_side) = (None, None);
    for (walked, at, column) in steps(settings, window, start.at, outward) {
        let (surface, floor) = surface(solid, ground, column, level);
        if surface > level + climb {
            break;
        }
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
