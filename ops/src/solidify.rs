//! One closed surface round all that a model encloses.

use crate::boolean::Enclosed;
use crate::{Error, Mesh, ShrinkWrap, shrink_wrap};

/// Makes one closed solid of a model's parts, with no faces inside it.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Solidify {
    /// Keeps the hollows that cannot be reached from outside. Default false.
    pub keep_cavities: bool,
    /// The material of the faces that close openings. Default: that of the faces beside them.
    pub material: Option<u32>,
    /// Texture repeats a metre on those faces. Default 1.
    pub uv_scale: f64,
    /// Shrink-wraps the model instead, which is not exact, but takes any soup of triangles and keeps
    /// sheets. Only `gap` and `cell_size` then apply. Default false.
    pub wrap: bool,
    /// With `wrap`: gaps narrower than this, or than four cells, are bridged, in metres. Default 0.
    pub gap: f64,
    /// With `wrap`: the spacing of the samples, in metres. Default: 1/160 of the model's diagonal.
    pub cell_size: Option<f64>,
}

impl Default for Solidify {
    fn default() -> Self {
        Self {
            keep_cavities: false,
            material: None,
            uv_scale: 1.0,
            wrap: false,
            gap: 0.0,
            cell_size: None,
        }
    }
}

/// What [`solidify`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct SolidifyReport {
    /// How many triangles it took to close openings and cracks.
    pub lid_triangles: usize,
    /// How many triangles were removed because they enclose nothing, as leaves and decals do.
    pub sheet_triangles: usize,
    /// How many cavities were filled.
    pub filled_cavities: usize,
}

/// Replaces a mesh by the closed, manifold surface round what it encloses.
///
/// Openings are closed, parts that overlap or touch are united, crossings of a shell with itself are
/// resolved, and all faces inside are removed. What stays of the old faces keeps its place and its
/// values. Parts that do not touch stay apart. All ids change.
///
/// # Errors
/// If a setting is out of range, or the mesh encloses nothing. It is then as it was.
pub fn solidify(mesh: &mut Mesh, settings: &Solidify) -> Result<SolidifyReport, Error> {
    let _span = tracing::debug_span!("solidify").entered();
    let Solidify {
        wrap,
        gap,
        cell_size,
        ..
    } = *settings;
    let is_consistent = wrap || gap == 0.0 && cell_size.is_none();
    Error::check_setting(is_consistent, "wrap", wrap, "true for `gap` or `cell_size`")?;
    if wrap {
        return shrink_wrap(mesh, &ShrinkWrap { gap, cell_size })
            .map(|_| SolidifyReport::default());
    }
    let mut enclosed = Enclosed::by(mesh, settings.material, settings.uv_scale)?;
    if enclosed.solid.triangle_count() == 0 {
        return Err(Error::unsuitable(
            "solidify the mesh",
            "it encloses nothing; set `wrap`, give its sheets a thickness with `shell`, or orient it if it is inside out",
        ));
    }
    let mut report = SolidifyReport {
        lid_triangles: enclosed.lid_triangles,
        sheet_triangles: enclosed.sheets.triangle_count(),
        filled_cavities: 0,
    };
    if !settings.keep_cavities {
        report.filled_cavities = enclosed.fill_cavities()?;
    }
    mesh.replace(enclosed.solid);
    Ok(report)
}
