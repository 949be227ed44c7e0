//! Distances on the WGS 84 ellipsoid.

pub(super) const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
const ECCENTRICITY_SQUARED: f64 = 6.694_379_990_14e-3;

/// The metres in a step of so many degrees east and north, at a latitude.
pub(super) fn degrees_to_metres([east, north]: [f64; 2], latitude: f64) -> [f64; 2] {
    let (sin, cos) = libm::sincos(latitude.to_radians());
    let squeeze = 1.0 - ECCENTRICITY_SQUARED * sin * sin;
    let across = EQUATORIAL_RADIUS / squeeze.sqrt();
    let along_meridian = across * (1.0 - ECCENTRICITY_SQUARED) / squeeze;
    [
        east.to_radians() * across * cos,
        north.to_radians() * along_meridian,
    ]
}
