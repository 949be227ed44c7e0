//! Distances on the ellipsoid that a map takes the planet to be.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Ellipsoid {
    /// At the equator, in metres.
    pub(super) radius: f64,
    eccentricity_squared: f64,
}

impl Ellipsoid {
    pub(super) const WGS_84: Self = Self {
        radius: 6_378_137.0,
        eccentricity_squared: 6.694_379_990_14e-3,
    };

    /// An inverse flattening of 0 stands for a sphere.
    pub(super) fn new(radius: f64, inverse_flattening: f64) -> Self {
        if inverse_flattening == 0.0 {
            return Self::with_axes(radius, radius);
        }
        Self::with_axes(radius, radius - radius / inverse_flattening)
    }

    pub(super) fn with_axes(radius: f64, polar_radius: f64) -> Self {
        Self {
            radius,
            eccentricity_squared: 1.0 - (polar_radius / radius).powi(2),
        }
    }

    pub(super) fn sphere(self) -> Self {
        Self::with_axes(self.radius, self.radius)
    }

    /// The metres in a step of so many degrees east and north, at a latitude.
    pub(super) fn degrees_to_metres(self, [east, north]: [f64; 2], latitude: f64) -> [f64; 2] {
        let (sin, cos) = libm::sincos(latitude.to_radians());
        let squeeze = 1.0 - self.eccentricity_squared * sin * sin;
        let across = self.radius / squeeze.sqrt();
        let along_meridian = across * (1.0 - self.eccentricity_squared) / squeeze;
        [
            east.to_radians() * across * cos,
            north.to_radians() * along_meridian,
        ]
    }

    /// The length of a parallel, as a share of the equator's.
    pub(super) fn parallel(self, latitude: f64) -> f64 {
        let (sin, cos) = libm::sincos(latitude.to_radians());
        cos / (1.0 - self.eccentricity_squared * sin * sin).sqrt()
    }

    /// The latitude that Mercator puts this many equatorial radii north of the equator.
    pub(super) fn mercator_latitude(self, northing: f64) -> f64 {
        let eccentricity = self.eccentricity_squared.sqrt();
        // The isometric latitude is atanh(sin) - e atanh(e sin). On Earth each round gains two digits.
        let mut sin = libm::tanh(northing);
        for _ in 0..8 {
            sin = libm::tanh(northing + eccentricity * libm::atanh(eccentricity * sin));
        }
        libm::asin(sin).to_degrees()
    }
}
