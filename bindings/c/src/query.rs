//! Paths and other questions to a navmesh.

use openacre_navmesh::{self as rust, Filter, Location, PathOptions, Scratch};

use crate::navmesh::NavMesh;
use crate::pointers::{In, New, Out, Put};
use crate::routes::TileId;
use crate::status::{Fallible, Status, call, free, given, invalid};
use crate::values::{Vec3, first_of};

/// Where an agent may go, and how paths are found.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct QuerySettings {
    pub struct_size: usize,
    /// A point is moved on to the navmesh from at most this far. Default 2.
    pub snap_distance: f64,
    /// If not 0, only what has one of these flags is allowed: 1, walking; 2, drops; 4, jumps.
    pub include_flags: u16,
    pub exclude_flags: u16,
    /// The shortest path, which ignores costs and links. By default it heeds both, and is within 3%.
    pub exact: bool,
    /// Go as near as can be to an end that cannot be reached.
    pub partial: bool,
    /// Add a point wherever the slope changes, so that the path lies on the ground.
    pub follow_surface: bool,
    /// What a metre of each area type costs. Default 1; infinity forbids it.
    pub area_costs: [f32; 64],
    /// An `OpenacrePlanning`.
    pub planning: u32,
}

#[repr(u32)]
pub enum Planning {
    /// Two levels where costs differ and the ends are over half a tile apart, or where one level would take long.
    Auto = 0,
    /// Polygon by polygon. It keeps nothing between searches, so it suits costs that are used once.
    OneLevel = 1,
    /// Over the borders of tiles first, and then along that route.
    TwoLevels = 2,
}

impl Default for QuerySettings {
    fn default() -> Self {
        Self {
            struct_size: 0,
            snap_distance: 2.0,
            include_flags: 0,
            exclude_flags: 0,
            exact: false,
            partial: false,
            follow_surface: false,
            area_costs: [1.0; 64],
            planning: Planning::Auto as u32,
        }
    }
}

/// Settings and working memory for queries. Keep one for each thread.
pub struct Query {
    pub(crate) options: PathOptions,
    pub(crate) snap_distance: f64,
    follows_surface: bool,
    pub(crate) scratch: Scratch,
    /// What the last path points into.
    points: Vec<[f64; 3]>,
    links: Vec<LinkCrossing>,
    /// What the last route points into.
    pub(crate) route_points: Vec<[f64; 3]>,
    pub(crate) missing: Vec<TileId>,
}

impl Query {
    pub(crate) fn locate(&self, mesh: &rust::NavMesh, point: Vec3) -> Fallible<Location> {
        let (point, reach) = (point.into(), self.snap_distance);
        let found = mesh.nearest(point, reach, &self.options.filter);
        found.ok_or_else(|| {
            Status::NotFound.because(format!("there is no navmesh within {reach} m of {point:?}"))
        })
    }
}

/// The two handles that every query takes, and where it starts.
fn begin<'a>(
    query: Option<&'a mut Query>,
    navmesh: Option<&'a NavMesh>,
    start: Vec3,
) -> Fallible<(&'a mut Query, &'a rust::NavMesh, Location)> {
    let (query, mesh) = (given(query, "query")?, given(navmesh, "navmesh")?.0.mesh());
    let start = query.locate(mesh, start)?;
    Ok((query, mesh, start))
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_query_settings_defaults(out: Out<QuerySettings>) -> Status {
    out.fill(|| Ok(QuerySettings::default()))
}

/// `settings` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_query_new(settings: In<QuerySettings>, out: New<Query>) -> Status {
    out.make(|| {
        let (from, mut filter, mut options) = (
            settings.or_default("settings")?,
            Filter::default(),
            PathOptions::default(),
        );
        if from.snap_distance.is_nan() || from.snap_distance < 0.0 {
            return Err(invalid("`snap_distance` must be 0 or more"));
        }
        (filter.include, filter.exclude) = (
            (from.include_flags != 0).then_some(from.include_flags),
            from.exclude_flags,
        );
        (0..)
            .zip(from.area_costs)
            .try_for_each(|(area, cost)| filter.set_cost(area, cost))?;
        (options.filter, options.exact, options.partial) = (filter, from.exact, from.partial);
        options.planning = match from.planning {
            0 => rust::Planning::Auto,
            1 => rust::Planning::OneLevel,
            2 => rust::Planning::TwoLevels,
            other => {
                return Err(invalid(format!(
                    "`planning` is {other}, but must be 0, 1 or 2"
                )));
            }
        };
        Ok(Query {
            options,
            snap_distance: from.snap_distance,
            follows_surface: from.follow_surface,
            scratch: Scratch::new(),
            points: Vec::new(),
            links: Vec::new(),
            route_points: Vec::new(),
            missing: Vec::new(),
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_query_free(query: Option<Box<Query>>) {
    free(query);
}

/// Where on the navmesh a point stands. Here and below, a point too far from it gives NOT_FOUND.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_query_nearest(
    query: Option<&mut Query>,
    navmesh: Option<&NavMesh>,
    point: Vec3,
    nearest: Put<Vec3>,
) -> Status {
    call(|| begin(query, navmesh, point).map(|(.., found)| nearest.set(found.point.into())))
}

#[repr(u32)]
#[derive(Clone, Copy)]
pub enum Outcome {
    Complete = 0,
    /// It stops as near to the end as one can get.
    Partial = 1,
    /// It has no points.
    Unreachable = 2,
    /// A sliced search has more to do, and has no points yet.
    Searching = 3,
}

/// An off-mesh link that leads from one of a path's points to the next.
#[repr(C)]
pub struct LinkCrossing {
    pub point: u32,
    pub user_id: u32,
}

/// Its arrays last until the query's next path.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Path {
    pub struct_size: usize,
    pub outcome: Outcome,
    pub points: *const Vec3,
    pub point_count: usize,
    pub links: *const LinkCrossing,
    pub link_count: usize,
    /// In metres, seen from above.
    pub length: f64,
    pub cost: f64,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_query_path(
    query: Option<&mut Query>,
    navmesh: Option<&NavMesh>,
    start: Vec3,
    end: Vec3,
    out: Out<Path>,
) -> Status {
    out.fill(|| {
        let (query, mesh, start) = begin(query, navmesh, start)?;
        mesh.begin_path(
            start,
            query.locate(mesh, end)?,
            &query.options,
            &mut query.scratch,
        )?;
        continue_path(query, mesh, usize::MAX)
    })
}

/// Sets up a search for `openacre_query_continue_path` to carry out. The query may answer anything but another path
/// meanwhile.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_query_begin_path(
    query: Option<&mut Query>,
    navmesh: Option<&NavMesh>,
    start: Vec3,
    end: Vec3,
) -> Status {
    call(|| {
        let (query, mesh, start) = begin(query, navmesh, start)?;
        Ok(mesh.begin_path(
            start,
            query.locate(mesh, end)?,
            &query.options,
            &mut query.scratch,
        )?)
    })
}

/// Takes `steps`, each about the work of looking across one polygon. The outcome is SEARCHING until the path is
/// found. Tiles may change between calls; if one held the start or the end, that gives NOT_FOUND.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_query_continue_path(
    query: Option<&mut Query>,
    navmesh: Option<&NavMesh>,
    steps: usize,
    out: Out<Path>,
) -> Status {
    out.fill(|| {
        continue_path(
            given(query, "query")?,
            given(navmesh, "navmesh")?.0.mesh(),
            steps,
        )
    })
}

/// Works out now, for every tile, the costs that this query's searches in two levels use. Otherwise each search
/// works out those that it is the first to need.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_query_prepare(
    query: Option<&Query>,
    navmesh: Option<&NavMesh>,
) -> Status {
    call(|| {
        let mesh = given(navmesh, "navmesh")?.0.mesh();
        mesh.prepare(&given(query, "query")?.options.filter);
        Ok(())
    })
}

fn continue_path(query: &mut Query, mesh: &rust::NavMesh, steps: usize) -> Fallible<Path> {
    let (found, empty) = (
        mesh.continue_path(steps, &mut query.scratch)?,
        rust::Path::default(),
    );
    let path = found.unwrap_or(&empty);
    query.points.clear();
    if query.follows_surface {
        mesh.follow_surface(path, &mut query.points)?
    } else {
        query.points.extend(path.points())
    }
    query.links.clear();
    let mut point = 0;
    for link in path.links() {
        // Points on the surface lie between the path's own.
        let is_link = |pair: &[[f64; 3]]| pair == &path.points()[link.point..][..2];
        point += query.points[point..]
            .windows(2)
            .position(is_link)
            .unwrap_or(0);
        query.links.push(LinkCrossing {
            point: point as u32,
            user_id: link.user_id,
        });
    }
    Ok(Path {
        struct_size: 0,
        outcome: match path.outcome() {
            _ if found.is_none() => Outcome::Searching,
            rust::Outcome::Complete => Outcome::Complete,
            rust::Outcome::Partial => Outcome::Partial,
            rust::Outcome::Unreachable => Outcome::Unreachable,
        },
        points: first_of(&query.points),
        point_count: query.points.len(),
        links: first_of(&query.links),
        link_count: query.links.len(),
        length: path.length(),
        cost: path.cost(),
    })
}

/// Much faster than finding the path.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_query_is_reachable(
    query: Option<&mut Query>,
    navmesh: Option<&NavMesh>,
    start: Vec3,
    end: Vec3,
    reachable: Put<bool>,
) -> Status {
    call(|| {
        let (query, mesh, start) = begin(query, navmesh, start)?;
        reachable.set(mesh.is_reachable(
            start,
            query.locate(mesh, end)?,
            &query.options.filter,
            &mut query.scratch,
        )?);
        Ok(())
    })
}

/// Where a ray stopped, or where the nearest wall is.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct WallHit {
    pub struct_size: usize,
    /// Whether there is a wall. A ray that meets none ends at its target.
    pub hit: bool,
    pub point: Vec3,
    /// Level, and into the walkable side.
    pub normal: Vec3,
}

/// Walks straight towards `target`, seen from above, until it is reached or a wall is met.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_query_raycast(
    query: Option<&mut Query>,
    navmesh: Option<&NavMesh>,
    start: Vec3,
    target: Vec3,
    out: Out<WallHit>,
) -> Status {
    out.fill(|| {
        let (query, mesh, start) = begin(query, navmesh, start)?;
        let walk = mesh.raycast(
            start,
            target.into(),
            &query.options.filter,
            &mut query.scratch,
        )?;
        let normal = walk.hit.as_ref().map_or([0.0; 3], |it| it.normal).into();
        Ok(WallHit {
            struct_size: 0,
            hit: walk.hit.is_some(),
            point: walk.end.point.into(),
            normal,
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_query_nearest_wall(
    query: Option<&mut Query>,
    navmesh: Option<&NavMesh>,
    center: Vec3,
    radius: f64,
    out: Out<WallHit>,
) -> Status {
    out.fill(|| {
        let (query, mesh, center) = begin(query, navmesh, center)?;
        let wall = mesh.nearest_wall(center, radius, &query.options.filter, &mut query.scratch)?;
        let hit = wall.map(|it| WallHit {
            struct_size: 0,
            hit: true,
            point: it.point.into(),
            normal: it.normal.into(),
        });
        Ok(hit.unwrap_or_default())
    })
}

/// A frame's worth of movement, which slides along walls.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_query_move(
    query: Option<&mut Query>,
    navmesh: Option<&NavMesh>,
    start: Vec3,
    target: Vec3,
    end: Put<Vec3>,
) -> Status {
    call(|| {
        let (query, mesh, start) = begin(query, navmesh, start)?;
        let walk = mesh.move_along_surface(
            start,
            target.into(),
            &query.options.filter,
            &mut query.scratch,
        )?;
        end.set(walk.end.point.into());
        Ok(())
    })
}

/// A point that can be walked to, within `radius` of `center`. The same `seed` gives the same point.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_query_random_point(
    query: Option<&mut Query>,
    navmesh: Option<&NavMesh>,
    center: Vec3,
    radius: f64,
    seed: u64,
    point: Put<Vec3>,
) -> Status {
    call(|| {
        let ((query, mesh, center), mut random) = (
            begin(query, navmesh, center)?,
            fastrand::Rng::with_seed(seed),
        );
        let found = mesh.random_reachable_point(
            center,
            radius,
            &query.options.filter,
            &mut query.scratch,
            || random.f64(),
        )?;
        point.set(found.point.into());
        Ok(())
    })
}
