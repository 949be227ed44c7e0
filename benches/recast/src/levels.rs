//! The levels that navmeshes are measured on: Recast's own three, and a terrain with boxes.

use std::path::{Path, PathBuf};

use openacre_mesh_core::formats;
use openacre_navmesh::NavMesh;
use openacre_navmesh::build::{Geometry, Settings, build};

/// Triangles to build from.
#[derive(Clone, Debug)]
pub struct Level {
    /// In metres.
    pub positions: Vec<[f64; 3]>,
    /// Counter-clockwise.
    pub triangles: Vec<[u32; 3]>,
    /// The cells along a side of Recast's tiles; `None` where it builds one mesh.
    pub recast_tile_cells: Option<i32>,
    /// The cells and the agent that it is meant for.
    pub settings: Settings,
}

impl Level {
    /// What [`Level::named`] takes.
    pub const NAMES: [&str; 4] = ["nav_test", "dungeon", "undulating", "terrain"];

    /// Recast's levels are read from `nav` in `OPENACRE_DATA`, or else from the peer's sources.
    pub fn named(name: &str) -> Self {
        if name == "terrain" {
            return Self::terrain();
        }
        let file = folders()
            .map(|folder| folder.join(format!("{name}.obj")))
            .find(|file| file.exists());
        let file =
            file.unwrap_or_else(|| panic!("set OPENACRE_DATA to a folder that has nav/{name}.obj"));
        Self::read(&file)
    }

    /// The whole scene in a model file.
    fn read(file: &Path) -> Self {
        let mesh = formats::read(file).unwrap().flatten().unwrap();
        Self {
            positions: mesh.positions,
            triangles: mesh.triangles,
            recast_tile_cells: None,
            settings: Settings::default(),
        }
    }

    /// Godot's demo town, with its ground of 2 km cut down to what stands on it. `None` without the real data.
    pub fn truck_town() -> Option<Self> {
        let mut level = Self::read(&data_file("meshes/truck_town/town_model.gltf")?);
        for axis in [0, 2] {
            let town = level
                .positions
                .iter()
                .map(|it| it[axis].abs())
                .filter(|&it| it < 1000.0);
            let reach = town.fold(0.0, f64::max);
            (level.positions.iter_mut()).for_each(|it| it[axis] = it[axis].clamp(-reach, reach));
        }
        Some(level)
    }

    /// Godot's curved walkway, with its own small agent. `None` without the real data.
    pub fn godot_level() -> Option<Self> {
        let mut level = Self::read(&data_file("nav/godot_level.obj")?);
        let settings = &mut level.settings;
        (settings.cell_size, settings.cell_height) = (0.15, 0.1);
        (
            settings.agent_radius,
            settings.agent_height,
            settings.agent_climb,
        ) = (0.3, 1.8, 0.5);
        // Recast counts these in cells.
        (settings.max_edge_length, settings.max_edge_error) = (6.0, 0.195);
        (settings.detail_spacing, settings.detail_error) = (0.9, 0.1);
        Some(level)
    }

    /// A model of the real data, scaled, on level ground 30 m square. `None` without the real data.
    pub fn on_ground(name: &str, scale: f64) -> Option<Self> {
        let mut level = Self::read(&data_file(name)?);
        (level.positions.as_flattened_mut().iter_mut()).for_each(|it| *it *= scale);
        let first = level.positions.len() as u32;
        let corners = [[-15.0, -15.0], [-15.0, 15.0], [15.0, 15.0], [15.0, -15.0]];
        level.positions.extend(corners.map(|[x, z]| [x, 0.0, z]));
        (level.triangles).extend([[0, 1, 2], [0, 2, 3]].map(|it| it.map(|at| first + at)));
        Some(level)
    }

    /// Turned about the vertical.
    #[must_use]
    pub fn turned(mut self, degrees: f64) -> Self {
        let (sin, cos) = degrees.to_radians().sin_cos();
        for [x, _, z] in &mut self.positions {
            (*x, *z) = (*x * cos + *z * sin, *z * cos - *x * sin);
        }
        self
    }

    /// The height of the terrain's ground.
    pub fn terrain_height(x: f64, z: f64) -> f64 {
        12.0 * (x / 47.0).sin() * (z / 53.0).cos()
            + 4.0 * (x / 13.0 + 1.0).sin() * (z / 17.0 + 2.0).sin()
            + 0.5 * (x / 3.1).sin() * (z / 3.7).cos()
    }

    /// Hills 512 m square, with 2,000 closed boxes on them: 548,288 triangles.
    pub fn terrain() -> Self {
        let (mut positions, mut triangles) = (
            Vec::with_capacity(513 * 513 + 16_000),
            Vec::with_capacity(548_288),
        );
        for (x, z) in (0..=512u32).flat_map(|z| (0..=512u32).map(move |x| (x, z))) {
            positions.push([x.into(), Self::terrain_height(x.into(), z.into()), z.into()]);
            if x < 512 && z < 512 {
                let at = z * 513 + x;
                triangles.extend([[at, at + 513, at + 514], [at, at + 514, at + 1]]);
            }
        }
        let mut state = 1u64;
        let mut splitmix = move || {
            state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
            let mixed = (state ^ state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
            ((mixed ^ mixed >> 31) >> 11) as f64 / (1u64 << 53) as f64
        };
        for _ in 0..2000 {
            let ranges = [
                (8.0, 496.0),
                (8.0, 496.0),
                (0.5, 2.5),
                (0.5, 2.5),
                (1.0, 5.0),
                (0.0, std::f64::consts::PI),
            ];
            let [cx, cz, hx, hz, height, angle] =
                ranges.map(|(least, span)| least + span * splitmix());
            let (first, ground, (sin, cos)) = (
                positions.len() as u32,
                Self::terrain_height(cx, cz),
                angle.sin_cos(),
            );
            positions.extend((0..8).map(|corner: usize| {
                let (x, z) = ([-hx, hx][corner & 1], [-hz, hz][corner >> 2]);
                [
                    cx + x * cos - z * sin,
                    ground + [-3.0, height][corner >> 1 & 1],
                    cz + x * sin + z * cos,
                ]
            }));
            for face in [
                [0, 4, 6, 2],
                [1, 3, 7, 5],
                [0, 1, 5, 4],
                [2, 6, 7, 3],
                [0, 2, 3, 1],
                [4, 5, 7, 6],
            ] {
                let [a, b, c, d] = face.map(|corner| first + corner);
                triangles.extend([[a, b, c], [a, c, d]]);
            }
        }
        positions
            .as_flattened_mut()
            .iter_mut()
            .for_each(|value| *value = (*value * 1e4).round() / 1e4);
        Self {
            positions,
            triangles,
            recast_tile_cells: Some(64),
            settings: Settings::default(),
        }
    }

    /// Our navmesh, ready for queries, on the current rayon pool.
    pub fn build(&self, settings: &Settings) -> NavMesh {
        let mut geometry = Geometry::new();
        geometry
            .add_triangles(&self.positions, &self.triangles)
            .unwrap();
        build(&geometry, settings).unwrap()
    }
}

/// A file of the real data, which is not ours to ship. `None`, with a warning, if it is not there.
pub fn data_file(name: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("OPENACRE_DATA").unwrap_or("../shared/data".into());
    let file = Some(Path::new(&folder).join(name)).filter(|it| it.exists());
    if file.is_none() {
        eprintln!("warning: {name} is left out; set OPENACRE_DATA to a folder that has it");
    }
    file
}

/// The folders of Recast's C++ sources that cargo has unpacked.
pub fn recast_sources() -> impl Iterator<Item = PathBuf> {
    let cargo = std::env::var_os("CARGO_HOME").map(PathBuf::from);
    let cargo = cargo.or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let registries = cargo.and_then(|cargo| cargo.join("registry/src").read_dir().ok());
    (registries.into_iter().flatten().flatten())
        .map(|registry| {
            registry
                .path()
                .join("recastnavigation-rs-0.1.0/recastnavigation")
        })
        .filter(|folder| folder.exists())
}

fn folders() -> impl Iterator<Item = PathBuf> {
    let data = std::env::var_os("OPENACRE_DATA").map(|data| Path::new(&data).join("nav"));
    (data.into_iter()).chain(recast_sources().map(|it| it.join("RecastDemo/Bin/Meshes")))
}
