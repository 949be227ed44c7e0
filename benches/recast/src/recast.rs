//! Drives real C++ Recast and Detour, at the defaults of Recast's demo.

use recastnavigation_rs::detour::*;
use recastnavigation_rs::recast::*;

use crate::levels::Level;
use crate::town::Painted;

/// A level in the types that Recast takes.
#[derive(Clone, Debug)]
pub struct Recast {
    positions: Vec<[f32; 3]>,
    triangles: Vec<[i32; 3]>,
    patches: Vec<(Vec<[f32; 3]>, u8)>,
    tile_cells: Option<i32>,
    cell_size: f32,
    cell_height: f32,
    /// The agent, in cells.
    height: i32,
    climb: i32,
    radius: i32,
}

/// A box of voxels, of which `border` on each side are only looked at.
struct Field {
    tile: [i32; 2],
    cells: [i32; 2],
    border: i32,
    min: [f32; 3],
    max: [f32; 3],
}

impl Recast {
    /// Converts the arrays, which is not part of any timing.
    pub fn new(level: &Level) -> Self {
        let flags = option_env!("CXXFLAGS").unwrap_or_default();
        if !flags.contains("RC_DISABLE_ASSERTS") {
            eprintln!(
                "warning: Recast has its asserts on; add -DNDEBUG -DRC_DISABLE_ASSERTS to CXXFLAGS"
            );
        }
        let settings = &level.settings;
        // A whole number of cells must not be rounded the wrong way.
        let cells_up = |metres: f64, cell: f64| (metres / cell - 1e-6).ceil() as i32;
        Self {
            cell_size: settings.cell_size as f32,
            cell_height: settings.cell_height as f32,
            height: cells_up(settings.agent_height, settings.cell_height),
            climb: (settings.agent_climb / settings.cell_height + 1e-6) as i32,
            radius: cells_up(settings.agent_radius, settings.cell_size),
            positions: level
                .positions
                .iter()
                .map(|at| at.map(|value| value as f32))
                .collect(),
            triangles: level
                .triangles
                .iter()
                .map(|corners| corners.map(|at| at as i32))
                .collect(),
            patches: Vec::new(),
            tile_cells: level.recast_tile_cells,
        }
    }

    /// With area types. Ground that has none is type 63, where ours is 0.
    pub fn painted(painted: &Painted) -> Self {
        let narrow = |points: &[[f64; 3]]| points.iter().map(|it| it.map(|at| at as f32)).collect();
        let patches = painted.patches.iter();
        Self {
            patches: patches.map(|it| (narrow(&it.0), it.1)).collect(),
            ..Self::new(&painted.level)
        }
    }

    /// The cells along a side of its tiles; `None` for one mesh.
    pub fn with_tile_cells(&self, tile_cells: Option<i32>) -> Self {
        Self {
            tile_cells,
            ..self.clone()
        }
    }

    /// From triangles to a mesh that Detour can query, with watershed regions.
    pub fn build(&self) -> DtNavMesh {
        let (min, max) = rc_calc_bounds(&self.positions);
        let (width, depth) = rc_calc_grid_size(&min, &max, self.cell_size);
        let Some(cells) = self.tile_cells else {
            let field = Field {
                tile: [0, 0],
                cells: [width, depth],
                border: 0,
                min,
                max,
            };
            return DtNavMesh::with_data(self.build_field(&field, &self.triangles).unwrap())
                .unwrap();
        };
        let (border, side) = (self.radius + 3, cells as f32 * self.cell_size);
        let (margin, counts) = (
            border as f32 * self.cell_size,
            [width, depth].map(|all| (all + cells - 1) / cells),
        );
        // Binning once is faster than the demo's tree of chunks.
        let mut bins = vec![Vec::new(); (counts[0] * counts[1]) as usize];
        for (id, corners) in self.triangles.iter().enumerate() {
            let [xs, zs] = [0, 1].map(|axis| {
                let [a, b, c] =
                    corners.map(|at| self.positions[at as usize][2 * axis] - min[2 * axis]);
                let tile = |at: f32| ((at / side) as i32).clamp(0, counts[axis] - 1);
                tile(a.min(b).min(c) - margin)..tile(a.max(b).max(c) + margin) + 1
            });
            zs.for_each(|z| {
                xs.clone()
                    .for_each(|x| bins[(z * counts[0] + x) as usize].push(id as u32))
            });
        }
        let max_tiles = bins.len().next_power_of_two() as i32;
        let params = DtNavMeshParams {
            orig: min,
            tile_width: side,
            tile_height: side,
            max_tiles,
            max_polys: (1 << 22) / max_tiles,
        };
        let mut mesh = DtNavMesh::with_params(&params).unwrap();
        for (bin, at) in bins.iter().zip(0..) {
            let tile = [at % counts[0], at / counts[0]];
            let [x, z] = [0, 1].map(|axis| min[2 * axis] + tile[axis] as f32 * side);
            let field = Field {
                tile,
                cells: [cells + 2 * border; 2],
                border,
                min: [x - margin, min[1], z - margin],
                max: [x + side + margin, max[1], z + side + margin],
            };
            let triangles: Vec<_> = bin.iter().map(|&id| self.triangles[id as usize]).collect();
            if let Some(data) = self.build_field(&field, &triangles) {
                mesh.add_tile(data, DtTileRef::default()).unwrap();
            }
        }
        mesh
    }

    fn build_field(&self, field: &Field, triangles: &[[i32; 3]]) -> Option<DtBuf> {
        let context = &mut RcContext::new(false);
        let (mut solid, mut areas) = (RcHeightfield::new(), vec![0; triangles.len()]);
        let [width, depth] = field.cells;
        rc_create_heightfield(
            context,
            &mut solid,
            width,
            depth,
            &field.min,
            &field.max,
            self.cell_size,
            self.cell_height,
        )
        .unwrap();
        rc_mark_walkable_triangles(context, 45.0, &self.positions, triangles, &mut areas).unwrap();
        rc_rasterize_triangles_1(
            context,
            &self.positions,
            triangles,
            &areas,
            &mut solid,
            self.climb,
        )
        .unwrap();
        rc_filter_low_hanging_walkable_obstacles(context, self.climb, &mut solid);
        rc_filter_ledge_spans(context, self.height, self.climb, &mut solid);
        rc_filter_walkable_low_height_spans(context, self.height, &mut solid);

        let mut floors = RcCompactHeightfield::new();
        rc_build_compact_heightfield(context, self.height, self.climb, &solid, &mut floors)
            .unwrap();
        drop((solid, areas));
        rc_erode_walkable_area(context, self.radius, &mut floors).unwrap();
        for (points, area) in &self.patches {
            rc_mark_convex_poly_area(context, points, -1.0, 1.0, *area, &mut floors);
        }
        rc_build_distance_field(context, &mut floors).unwrap();
        rc_build_regions(context, &mut floors, field.border, 8 * 8, 20 * 20).unwrap();

        let mut contours = RcContourSet::new();
        let split_walls = RcBuildContoursFlags::RC_CONTOUR_TESS_WALL_EDGES;
        rc_build_contours(context, &floors, 1.3, 40, &mut contours, split_walls).unwrap();
        if contours.conts().is_empty() {
            return None;
        }
        let (mut polygons, mut detail) = (RcPolyMesh::new(), RcPolyMeshDetail::new());
        rc_build_poly_mesh(context, &contours, 6, &mut polygons).unwrap();
        rc_build_poly_mesh_detail(
            context,
            &polygons,
            &floors,
            6.0 * self.cell_size,
            self.cell_height,
            &mut detail,
        )
        .unwrap();
        polygons.flags_mut().fill(1);

        let mut params = DtNavMeshCreateParams {
            verts: Some(polygons.verts()),
            polys: Some(polygons.polys()),
            poly_areas: Some(polygons.areas()),
            poly_flags: Some(polygons.flags()),
            nvp: polygons.nvp(),
            detail_meshes: Some(detail.meshes()),
            detail_verts: Some(detail.verts()),
            detail_tris: Some(detail.tris()),
            walkable_height: self.height as f32 * self.cell_height,
            walkable_radius: self.radius as f32 * self.cell_size,
            walkable_climb: (self.climb as f32 + 0.5) * self.cell_height,
            tile_x: field.tile[0],
            tile_y: field.tile[1],
            bmin: polygons.bmin,
            bmax: polygons.bmax,
            cs: self.cell_size,
            ch: self.cell_height,
            build_bv_tree: true,
            ..Default::default()
        };
        Some(dt_create_nav_mesh_data(&mut params).unwrap())
    }
}

/// A polygon of Detour's, and a point on it.
pub type Place = (DtPolyRef, [f32; 3]);

/// A Detour mesh and its query, with limits high enough for any search to finish.
pub struct Detour {
    // It points into the mesh, so it is dropped first.
    query: DtNavMeshQuery,
    pub(crate) mesh: DtNavMesh,
    pub(crate) filter: DtQueryFilter,
    corridor: Vec<DtPolyRef>,
    corners: Vec<[f32; 3]>,
}

impl Detour {
    /// Makes a query with Detour's greatest number of nodes.
    pub fn new(mesh: DtNavMesh) -> Self {
        Self {
            query: DtNavMeshQuery::with_mesh(&mesh, 65_535).unwrap(),
            mesh,
            filter: DtQueryFilter::default(),
            corridor: vec![DtPolyRef::default(); 16_384],
            corners: vec![[0.0; 3]; 16_384],
        }
    }

    /// Sets what a metre of an area type costs.
    pub fn set_cost(&mut self, area: u8, cost: f32) {
        self.filter.area_cost[usize::from(area)] = cost;
    }

    /// `findNearestPoly`, in a box of the given half size.
    pub fn nearest(&self, point: [f64; 3], reach: [f32; 3]) -> Option<Place> {
        let found =
            self.query
                .find_nearest_poly_1(&point.map(|value| value as f32), &reach, &self.filter);
        found.ok().filter(|(polygon, _)| !polygon.is_null())
    }

    /// `findPath` and then `findStraightPath`; `None` if the end cannot be reached.
    pub fn path(&mut self, start: Place, end: Place) -> Option<&[[f32; 3]]> {
        let (is_complete, corners) = self.path_towards(start, end)?;
        is_complete.then_some(corners)
    }

    /// Whether the end is reached, and the path to it or else to as near as can be.
    pub fn path_towards(&mut self, start: Place, end: Place) -> Option<(bool, &[[f32; 3]])> {
        let count = self
            .query
            .find_path(
                start.0,
                end.0,
                &start.1,
                &end.1,
                &self.filter,
                &mut self.corridor,
            )
            .ok()?;
        let corridor = &self.corridor[..count];
        let options = DtStraightPathOptions::default();
        let count = self.query.find_straight_path(
            &start.1,
            &end.1,
            corridor,
            &mut self.corners,
            None,
            None,
            options,
        );
        Some((
            corridor.last() == Some(&end.0),
            &self.corners[..count.unwrap()],
        ))
    }

    /// What the path of [`Self::path`] costs, by the area types of this mesh.
    pub fn path_cost(&mut self, start: Place, end: Place) -> f64 {
        let (query, corridor) = (&mut self.query, &mut self.corridor);
        let count = query.find_path(start.0, end.0, &start.1, &end.1, &self.filter, corridor);
        let mut polygons = vec![DtPolyRef::default(); self.corners.len()];
        let count = query.find_straight_path(
            &start.1,
            &end.1,
            &corridor[..count.unwrap()],
            &mut self.corners,
            None,
            Some(&mut polygons),
            DT_STRAIGHTPATH_ALL_CROSSINGS,
        );
        let legs = self.corners[..count.unwrap()].windows(2).zip(polygons);
        let cost = |(pair, polygon): (&[[f32; 3]], _)| {
            let area = self.mesh.get_poly_area(polygon).unwrap();
            let metres = (pair[1][0] - pair[0][0]).hypot(pair[1][2] - pair[0][2]);
            f64::from(metres * self.filter.area_cost[usize::from(area)])
        };
        legs.map(cost).sum()
    }

    /// The corners of every ground polygon.
    pub fn polygons(&self) -> impl Iterator<Item = Vec<[f32; 3]>> {
        let tiles = (0..self.mesh.max_tiles()).filter_map(|at| self.mesh.get_tile(at));
        tiles
            .filter(|tile| tile.header().is_some())
            .flat_map(|tile| {
                let corners = |polygon: &DtPoly| {
                    polygon.verts[..polygon.vert_count.into()]
                        .iter()
                        .map(|&at| tile.verts()[usize::from(at)])
                        .collect()
                };
                tile.polys()
                    .iter()
                    .filter(|polygon| polygon.vert_count > 2)
                    .map(corners)
            })
    }
}
