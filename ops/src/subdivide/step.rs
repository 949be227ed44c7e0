//! One level of subdivision. The new mesh has the old vertices, then one for each edge, then, for
//! Catmull-Clark, one for each polygon.

use std::f64::consts::TAU;

use glam::DVec3;

use super::Scheme;
use super::polygons::Polygons;
use crate::patch::{corner_point, point};
use crate::{CornerId, EdgeId, Error, Mesh, TriangleId, VertexId};

/// A point of a polygon, by the place of a side in its outline.
#[derive(Clone, Copy)]
enum Spot {
    Start(usize),
    Middle(usize),
    Centre,
}

/// What lies round an old vertex, as sums of steps from it.
#[derive(Clone, Copy, Default)]
struct Star {
    neighbors: DVec3,
    centres: DVec3,
    along_creases: DVec3,
    edges: u32,
    faces: u32,
    creases: u32,
}

/// `sharp` marks the old mesh's creases, and is left marking the new one's.
pub(super) fn step(old: &Mesh, scheme: Scheme, sharp: &mut Vec<bool>) -> Result<Mesh, Error> {
    let quads = scheme == Scheme::CatmullClark;
    let polygons = if quads {
        Polygons::of_groups(old)
    } else {
        Polygons::of_triangles(old)
    };
    let first_middle = old.slots::<VertexId>();
    let (mut edges, mut middles) = (Vec::new(), vec![0; old.slots::<EdgeId>()]);
    for &side in &polygons.sides {
        let edge = old.corner_edge(side);
        if old.edge_corners(edge).0 == side {
            middles[edge.index()] = (first_middle + edges.len()) as u32;
            edges.push(edge);
        }
    }
    let first_centre = first_middle + edges.len();
    let mut triangles = Vec::with_capacity(polygons.sides.len() * 2);
    for (sides, centre) in polygons.iter().zip(first_centre as u32..) {
        for_each_piece(sides.len(), quads, |spots| {
            triangles.push(spots.map(|spot| match spot {
                Spot::Start(at) => old.corner_vertex(sides[at]).index() as u32,
                Spot::Middle(at) => middles[old.corner_edge(sides[at]).index()],
                Spot::Centre => centre,
            }));
        });
    }
    let (new, report) = Mesh::build(place(old, scheme, &polygons, &edges, sharp), triangles)?;
    let mut new = new.with_layers_of(old);

    for vertex in (0..first_middle).map(VertexId::new) {
        if old.contains(vertex) {
            new.copy_values_from(vertex, old, vertex)
        } else {
            new.remove_vertex(vertex)?
        }
    }
    let mut still_sharp = vec![false; new.slots::<EdgeId>()];
    for (&edge, middle) in edges.iter().zip((first_middle..).map(VertexId::new)) {
        let ends = old.edge_vertices(edge);
        new.blend_values_from(middle, old, &ends.map(|end| (end, 0.5)));
        if sharp[edge.index()] || old.has_layers::<EdgeId>() {
            for half in ends
                .map(|end| new.find_edge(end, middle))
                .into_iter()
                .flatten()
            {
                still_sharp[half.index()] = sharp[edge.index()];
                new.copy_values_from(half, old, edge);
            }
        }
    }
    *sharp = still_sharp;
    carry_faces(&mut new, old, &polygons, quads.then_some(first_centre));
    let first_copy = new.slots::<VertexId>() - report.split_vertices.len();
    for (at, &source) in (first_copy..).zip(&report.split_vertices) {
        new.copy_values(VertexId::new(at), VertexId::new(source as usize));
    }
    Ok(new)
}

fn for_each_piece(sides: usize, quads: bool, mut visit: impl FnMut([Spot; 3])) {
    for at in 0..sides {
        let (start, after, before) = (
            Spot::Start(at),
            Spot::Middle(at),
            Spot::Middle((at + sides - 1) % sides),
        );
        if quads {
            visit([start, after, Spot::Centre]);
            visit([start, Spot::Centre, before]);
        } else {
            visit([start, after, before]);
        }
    }
    if !quads {
        visit([0, 1, 2].map(Spot::Middle));
    }
}

fn carry_faces(new: &mut Mesh, old: &Mesh, polygons: &Polygons, first_centre: Option<usize>) {
    let mut made = 0;
    for (number, sides) in polygons.iter().enumerate() {
        let share = 1.0 / sides.len() as f64;
        let mut centre: Option<CornerId> = None;
        if let Some(first) = first_centre {
            let parts: Vec<_> = sides
                .iter()
                .map(|&at| (old.corner_vertex(at), share))
                .collect();
            new.blend_values_from(VertexId::new(first + number), old, &parts);
        }
        for_each_piece(sides.len(), first_centre.is_some(), |spots| {
            let triangle = TriangleId::new(made);
            made += 1;
            new.copy_values_from(triangle, old, sides[0].triangle());
            for (corner, spot) in triangle.corners().into_iter().zip(spots) {
                match (spot, centre) {
                    (Spot::Start(at), _) => new.copy_values_from(corner, old, sides[at]),
                    (Spot::Middle(at), _) => new.blend_values_from(
                        corner,
                        old,
                        &[(sides[at], 0.5), (sides[at].next(), 0.5)],
                    ),
                    (Spot::Centre, Some(known)) => new.copy_values(corner, known),
                    (Spot::Centre, None) => {
                        new.blend_values_from(
                            corner,
                            old,
                            &sides.iter().map(|&at| (at, share)).collect::<Vec<_>>(),
                        );
                        centre = Some(corner);
                    }
                }
            }
        });
    }
    if first_centre.is_some() {
        let groups = new.ensure_groups();
        new.values_mut(groups)
            .iter_mut()
            .zip(0..)
            .for_each(|(group, at)| *group = at / 2);
    }
}

fn place(
    old: &Mesh,
    scheme: Scheme,
    polygons: &Polygons,
    edges: &[EdgeId],
    sharp: &[bool],
) -> Vec<[f64; 3]> {
    let mut stars = vec![Star::default(); old.slots::<VertexId>()];
    // For each edge, the sum of the steps from its middle to its faces' centres.
    let mut pulls = vec![DVec3::ZERO; old.slots::<EdgeId>()];
    let mut centres = Vec::new();
    for sides in polygons.iter() {
        let centre =
            sides.iter().map(|&at| corner_point(old, at)).sum::<DVec3>() / sides.len() as f64;
        for &side in sides {
            let (star, from) = (
                &mut stars[old.corner_vertex(side).index()],
                corner_point(old, side),
            );
            star.centres += centre - from;
            star.faces += 1;
            pulls[old.corner_edge(side).index()] +=
                centre - from.midpoint(corner_point(old, side.next()));
        }
        if scheme == Scheme::CatmullClark {
            centres.push(centre.to_array());
        }
    }
    let mut positions = old.positions().to_vec();
    positions.reserve_exact(edges.len() + centres.len());
    for &edge in edges {
        let [a, b] = old.edge_vertices(edge);
        let is_crease = sharp[edge.index()] || old.is_border(edge);
        for (from, to) in [(a, b), (b, a)] {
            let (star, step) = (&mut stars[from.index()], point(old, to) - point(old, from));
            star.neighbors += step;
            star.edges += 1;
            if is_crease {
                star.along_creases += step;
                star.creases += 1;
            }
        }
        let pull = match scheme {
            Scheme::Loop if !is_crease => 0.375,
            Scheme::CatmullClark if !is_crease => 0.25,
            _ => 0.0,
        };
        positions.push((point(old, a).midpoint(point(old, b)) + pulls[edge.index()] * pull).into());
    }
    for (at, star) in stars.iter().enumerate() {
        let (vertex, valence) = (VertexId::new(at), f64::from(star.edges));
        if !old.contains(vertex) {
            positions[at] = [0.0; 3];
        } else if scheme != Scheme::Linear
            && star.faces > 1
            && star.creases <= 2
            && !old.is_bow_tie(vertex)
        {
            let step = if star.creases == 2 {
                star.along_creases / 8.0
            } else if scheme == Scheme::Loop {
                let root = 0.375 + libm::cos(TAU / valence) / 4.0;
                star.neighbors * (0.625 - root * root) / valence
            } else {
                (star.neighbors + star.centres) / (valence * valence)
            };
            positions[at] = (point(old, vertex) + step).into();
        }
    }
    positions.extend(centres);
    positions
}
