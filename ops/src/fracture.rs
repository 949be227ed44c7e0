//! Voronoi fracture: each piece is what a solid shares with the cell of one point inside it.

use glam::DVec3;
use openacre_mesh_core::Bounds;
use openacre_mesh_core::mesh::Blend;

use crate::boolean::{Enclosed, Quarry};
use crate::{Boolean, Error, Mesh, PlaneCut, TriangleId, parts, plane_cut, threads};

const MOST_PIECES: u32 = 10_000;
/// Places tried for each point that is chosen.
const TRIES_PER_PIECE: usize = 32;
/// Smaller meshes break faster on one thread.
const PARALLEL_TRIANGLES: usize = 2_000;

/// Breaks a solid into the cells of a Voronoi diagram.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Fracture {
    /// How many pieces; 1 to 10,000. Default 20.
    pub pieces: u32,
    /// The same seed gives the same pieces. Default 0.
    pub seed: u64,
    /// A point, in metres, near which pieces are smaller. Default: none.
    pub impact: Option<[f64; 3]>,
    /// How far from the impact pieces stay small, in metres. Default: a tenth of the mesh's diagonal.
    pub impact_radius: Option<f64>,
    /// The material of the inner faces. Default: that of the faces beside them.
    pub material: Option<u32>,
    /// Texture repeats a metre on the inner faces. Default 1.
    pub uv_scale: f64,
}

impl Default for Fracture {
    fn default() -> Self {
        Self {
            pieces: 20,
            seed: 0,
            impact: None,
            impact_radius: None,
            material: None,
            uv_scale: 1.0,
        }
    }
}

/// What [`fracture`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct FractureReport {
    /// Each piece's volume, in cubic metres.
    pub volumes: Vec<f64>,
}

/// Breaks a mesh into closed pieces that stay in place, fill it and share no vertex.
///
/// The mesh is first made one solid, as by [`solidify`](crate::solidify), so a piece has no faces
/// inside it. A piece of a concave or hollow solid may have several shells. Sheets, such as leaves
/// and decals, stay sheets, and go with the pieces that they lie in. The `u32` triangle layer `piece`
/// numbers the pieces from 0, and all ids change.
///
/// # Errors
/// If a setting is out of range, or the mesh has no area.
pub fn fracture(mesh: &mut Mesh, settings: &Fracture) -> Result<FractureReport, Error> {
    let pieces = fracture_bodies(mesh, settings)?.into_iter();
    let (pieces, volumes): (Vec<_>, _) = pieces.map(|it| (it.mesh, it.volume)).unzip();
    mesh.transaction(|mesh| {
        let mut whole = Mesh::new().with_layers_of(mesh);
        whole.adopt_layers(&pieces[0])?;
        let numbers = whole.add_layer::<TriangleId, u32>(parts::PIECE, u32::MAX, Blend::Nearest)?;
        parts::join_pieces(&mut whole, numbers, &pieces)?;
        mesh.replace(whole);
        Ok(FractureReport { volumes })
    })
}

/// As [`fracture`], with each piece as a mesh of its own.
///
/// # Errors
/// If a setting is out of range, or the mesh has no area.
pub fn fracture_pieces(mesh: &Mesh, settings: &Fracture) -> Result<Vec<Mesh>, Error> {
    let bodies = fracture_bodies(mesh, settings)?;
    Ok(bodies.into_iter().map(|body| body.mesh).collect())
}

/// One piece, as a rigid body. [`convex_hull`](crate::convex_hull) of its mesh is its collision shape.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FractureBody {
    /// Its solid, and the sheets that go with it.
    pub mesh: Mesh,
    /// That of its solid alone, in cubic metres.
    pub volume: f64,
}

/// As [`fracture_pieces`], with what a physics engine needs of each.
///
/// # Errors
/// If a setting is out of range, or the mesh has no area.
pub fn fracture_bodies(mesh: &Mesh, settings: &Fracture) -> Result<Vec<FractureBody>, Error> {
    let _span = tracing::debug_span!("fracture").entered();
    let Fracture {
        pieces,
        impact,
        impact_radius,
        ..
    } = *settings;
    Error::check_setting(
        (1..=MOST_PIECES).contains(&pieces),
        "pieces",
        pieces,
        "from 1 to 10000",
    )?;
    let (point, radius) = (
        DVec3::from(impact.unwrap_or_default()),
        impact_radius.unwrap_or(1.0),
    );
    Error::check_setting(point.is_finite(), "impact", point, "finite")?;
    Error::check_setting(
        radius > 0.0 && radius.is_finite(),
        "impact_radius",
        radius,
        "above 0",
    )?;
    let Enclosed { solid, sheets, .. } = Enclosed::by(mesh, settings.material, settings.uv_scale)?;
    let bounds = mesh.bounds().filter(|_| solid.area() + sheets.area() > 0.0);
    let bounds = bounds.ok_or_else(|| refusal("it has no volume, and no area".into()))?;
    let sites = if solid.triangle_count() > 0 {
        scatter_sites(&solid, true, bounds, settings)?
    } else {
        scatter_sites(&sheets, false, bounds, settings)?
    };
    let (quarries, container) = ([&solid, &sheets].map(Quarry::new), container(bounds)?);
    let cut = Boolean {
        material: settings.material,
        uv_scale: settings.uv_scale,
        ..Boolean::default()
    };
    let body = |&site: &DVec3| {
        let cell = cell(&container, site, &sites)?;
        let mut piece = quarries[0].piece(&cell, &cut)?;
        let volume = piece.volume();
        if sheets.triangle_count() > 0 {
            parts::copy_all(&mut piece, &quarries[1].piece(&cell, &cut)?, &[])?;
        }
        if piece.triangle_count() == 0 {
            return Err(refusal(format!("it is too thin for a piece at {site}")));
        }
        piece.declare_convention(mesh.convention());
        Ok(FractureBody {
            mesh: piece,
            volume,
        })
    };
    // In order, so that the error too is the same on any number of threads.
    let is_large = mesh.triangle_count() >= PARALLEL_TRIANGLES;
    threads::map_if(is_large, &sites, body)
        .into_iter()
        .collect()
}

fn refusal(cause: String) -> Error {
    Error::unsuitable("fracture the mesh", cause)
}

/// Points inside the solid. Each lies on a chord from the surface, which finds even thin walls.
/// Weighting a chord by its length spreads the points by volume. Sheets get points on them.
fn scatter_sites(
    mesh: &Mesh,
    is_solid: bool,
    bounds: Bounds,
    settings: &Fracture,
) -> Result<Vec<DVec3>, Error> {
    let mut random = fastrand::Rng::with_seed(settings.seed);
    let (count, diagonal) = (
        settings.pieces as usize,
        DVec3::from(bounds.size()).length(),
    );
    let mut area = 0.0;
    let running = |triangle| {
        area += mesh.triangle_area(triangle);
        (area, triangle)
    };
    let areas: Vec<_> = mesh.triangles().map(running).collect();
    let radius = settings.impact_radius.unwrap_or(diagonal / 10.0);
    let mut tries = Vec::new();
    for _ in 0..count * TRIES_PER_PIECE + 1024 {
        let [share, u, v, depth, luck] =
            [(); 5].map(|()| (random.u64(..) >> 11) as f64 / (1u64 << 53) as f64);
        let triangle = areas[areas.partition_point(|known| known.0 < share * area)].1;
        let ([a, b, c], inward) = (
            mesh.triangle_positions(triangle).map(DVec3::from),
            -DVec3::from(mesh.triangle_normal(triangle)),
        );
        let (mut site, mut weight) = (a.lerp(b.lerp(c, v), u.sqrt()), 1.0);
        if is_solid {
            let start = site + inward * (diagonal * 1e-7);
            let Some(exit) = mesh.raycast(start.into(), inward.into(), f64::INFINITY) else {
                continue;
            };
            weight = exit.distance;
            site = start + inward * (exit.distance * (0.05 + 0.9 * depth));
        }
        let remoteness = settings.impact.map_or(0.0, |impact| {
            2.0 * libm::log1p((site.distance(impact.into()) / radius).powi(2))
        });
        // The earliest in a race of exponential times are a weighted draw (Efraimidis and Spirakis, 2006).
        tries.push((libm::log(-libm::log1p(-luck) / weight) + remoteness, site));
    }
    tries.sort_by(|a, b| a.0.total_cmp(&b.0));
    let inside = tries
        .into_iter()
        .map(|tried| tried.1)
        .filter(|&site| !is_solid || mesh.winding_number(site.into()) > 0.5);
    let sites: Vec<_> = inside.take(count).collect();
    if sites.len() == count {
        Ok(sites)
    } else {
        Err(refusal(format!(
            "only {} places inside it were found",
            sites.len()
        )))
    }
}

/// A box with room round the bounds.
fn container(bounds: Bounds) -> Result<Mesh, Error> {
    let margin = DVec3::from(bounds.size()).length() / 16.0;
    let roomy = Bounds {
        min: bounds.min.map(|x| x - margin),
        max: bounds.max.map(|x| x + margin),
    }
    .to_mesh();
    Ok(Mesh::from_arrays(&roomy.positions, &roomy.triangles)?)
}

/// The part of the container that is nearer to one site than to any other.
fn cell(container: &Mesh, site: DVec3, sites: &[DVec3]) -> Result<Mesh, Error> {
    let mut others: Vec<_> = sites
        .iter()
        .filter(|&&other| other != site)
        .map(|&other| (other.distance_squared(site), other))
        .collect();
    others.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut cell = container.clone();
    for (gap, other) in others {
        let corners = || {
            cell.vertices()
                .map(|vertex| DVec3::from(cell.position(vertex)))
        };
        if corners().all(|corner| 4.0 * corner.distance_squared(site) <= gap) {
            break;
        }
        let (point, normal) = (site.midpoint(other), other - site);
        if corners().any(|corner| (corner - point).dot(normal) > 0.0) {
            plane_cut(
                &mut cell,
                &PlaneCut {
                    point: point.into(),
                    normal: normal.into(),
                    ..PlaneCut::default()
                },
            )?;
        }
    }
    Ok(cell)
}
