//! Pictures of navmeshes, paths and build stages, as meshes with vertex colours.
//!
//! Render a [`Drawing`] with `openacre_mesh_core::preview`, or write it as glTF.

#[cfg(feature = "build")]
mod stages;

use glam::{DVec3, Vec3};
use openacre_mesh_core::{Attribute, IndexedMesh, Scene};

use crate::tile::{Edge, TileView, outline_sides};
use crate::{Gravity, NavMesh};

/// Linear red, green and blue.
type Color = [f32; 3];

const INPUT: Color = [0.42, 0.40, 0.37];
const WALL: Color = [0.005, 0.02, 0.05];
const SEAM: Color = [0.02, 0.14, 0.30];
const BORDER: Color = [0.9, 0.9, 0.9];
const LINK: Color = [0.8, 0.05, 0.8];
const PATH: Color = [1.0, 0.12, 0.01];

/// Area type 0 is blue, and the others are spread round the hues.
fn area_color(area: u8) -> Color {
    hue(area.into())
}

fn hue(number: u32) -> Color {
    let turn = (0.55 + f64::from(number) * 0.381_966).fract() as f32;
    [0.0, 2.0, 1.0].map(|third: f32| {
        0.05 + 0.7 * (((turn + third / 3.0).fract() * 6.0 - 3.0).abs() - 1.0).clamp(0.0, 1.0)
    })
}

/// A picture being put together, in world space.
#[derive(Clone, Debug)]
pub struct Drawing {
    /// The width of a polygon's edges in metres. Walls and paths are wider. Default 0.06.
    pub line_width: f64,
    /// How far the navmesh is drawn above where it is, to clear the input. Default 0.25.
    pub lift: f64,
    gravity: Gravity,
    positions: Vec<[f64; 3]>,
    colors: Vec<[f32; 4]>,
    triangles: Vec<[u32; 3]>,
}

impl Drawing {
    /// An empty picture of a world with the given up.
    pub fn new(gravity: Gravity) -> Self {
        Self {
            line_width: 0.06,
            lift: 0.25,
            gravity,
            positions: Vec::new(),
            colors: Vec::new(),
            triangles: Vec::new(),
        }
    }

    /// Adds the triangles that the navmesh was built from, in grey. Those that face down are left
    /// out, so that one can look into rooms and caves. The mesh must be valid.
    pub fn add_input(&mut self, mesh: &IndexedMesh) {
        for corners in &mesh.triangles {
            let [a, b, c] = corners.map(|vertex| DVec3::from(mesh.positions[vertex as usize]));
            if (b - a).cross(c - a).normalize_or_zero().dot(self.up(a)) > -0.1 {
                self.face(&[a, b, c], INPUT);
            }
        }
    }

    /// Adds the surface in the colours of its area types, with dark walls, white tile borders, and
    /// links as purple arches that narrow towards the end of a one-way link.
    pub fn add_navmesh(&mut self, mesh: &NavMesh) {
        let mut tiles: Vec<_> = mesh.tiles().map(|tile| tile.view()).collect();
        tiles.sort_by_key(TileView::id);
        tiles.into_iter().for_each(|tile| self.add_tile(tile));
    }

    /// Adds one tile, as [`add_navmesh`](Self::add_navmesh) would.
    pub fn add_tile(&mut self, tile: TileView<'_>) {
        let to_world = tile.local_to_world();
        let point = |vertex: u32| DVec3::from(to_world(tile.vertices()[vertex as usize]));
        for polygon in tile.polygons() {
            for corners in polygon.triangles() {
                self.raised_face(&corners.map(point), area_color(polygon.area));
            }
            for (side, edge) in outline_sides(&polygon) {
                let (color, weight) = match polygon.edges().nth(edge) {
                    Some((_, Edge::Wall)) => (WALL, 2.0),
                    Some((_, Edge::Border)) => (BORDER, 1.0),
                    _ => (SEAM, 1.0),
                };
                self.line(side.map(point), color, weight);
            }
        }
        for link in tile.links() {
            let [start, end] = [link.start, link.end].map(|at| DVec3::from(to_world(at)));
            let rise = self.up(start) * start.distance(end);
            let arch = |step: u32| {
                let share = f64::from(step) / 10.0;
                start.lerp(end, share) + rise * share * (1.0 - share)
            };
            for step in 0..10 {
                let weight = if link.two_way {
                    2.5
                } else {
                    4.0 - 0.3 * f64::from(step)
                };
                self.line([arch(step), arch(step + 1)], LINK, weight);
            }
        }
    }

    /// Adds a path in red, with a post at each end. Points from
    /// [`NavMesh::follow_surface`] stay above the ground.
    pub fn add_path(&mut self, points: &[[f64; 3]]) {
        for pair in points.windows(2) {
            self.line([pair[0].into(), pair[1].into()], PATH, 5.0);
        }
        for &end in points.first().into_iter().chain(points.last()) {
            self.line(
                [
                    end.into(),
                    DVec3::from(end) + self.up(end.into()) * 30.0 * self.line_width,
                ],
                PATH,
                7.0,
            );
        }
    }

    /// The picture as one mesh.
    pub fn into_mesh(self) -> IndexedMesh {
        let mut mesh = IndexedMesh::new(self.positions, self.triangles);
        (mesh.name, mesh.colors) = ("navmesh".into(), Some(Attribute::per_vertex(self.colors)));
        mesh
    }

    /// The picture as a scene of one mesh.
    pub fn into_scene(self) -> Scene {
        let mut scene = Scene::default();
        scene.add_mesh(self.into_mesh());
        scene
    }

    fn up(&self, at: DVec3) -> DVec3 {
        self.gravity.up_at(at.into()).into()
    }

    fn face(&mut self, corners: &[DVec3], color: Color) {
        let first = self.positions.len() as u32;
        self.positions.extend(corners.iter().map(DVec3::to_array));
        self.colors
            .resize(self.positions.len(), Vec3::from(color).extend(1.0).into());
        self.triangles
            .extend((first + 2..self.positions.len() as u32).map(|at| [first, at - 1, at]));
    }

    fn raised_face(&mut self, corners: &[DVec3], color: Color) {
        let raised: Vec<_> = corners
            .iter()
            .map(|&at| at + self.up(at) * self.lift)
            .collect();
        self.face(&raised, color);
    }

    /// A bar with three sides, which shows from any direction.
    fn line(&mut self, [from, to]: [DVec3; 2], color: Color, weight: f64) {
        let Some(along) = (to - from).try_normalize() else {
            return;
        };
        let half = self.line_width * weight / 2.0;
        let side = self
            .up(from)
            .cross(along)
            .normalize_or(along.any_orthonormal_vector())
            * half;
        let ribs = [side, along.cross(side) * 1.5, -side];
        for (one, other) in [(0, 1), (1, 2), (2, 0)].map(|(one, other)| (ribs[one], ribs[other])) {
            self.raised_face(&[from + one, from + other, to + other, to + one], color);
        }
    }
}
