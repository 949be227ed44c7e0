//! The steps that read or make images.

use openacre_mesh_core::heightmap::{Channel, read_raster_bytes};
use openacre_mesh_core::{Image, Raster};

use super::{Cause, Model};
use crate::hierarchy::once_per_mesh;
use crate::{self as ops};

pub(super) fn displace(
    model: &mut Model,
    with: &[&Model],
    settings: ops::Displace,
) -> Result<ops::DisplaceReport, Cause> {
    let heights = match with.first().map(|it| &it.images[..]) {
        None => None,
        Some([image]) => {
            Some(heights_of(image).map_err(|cause| format!("image {:?}: {cause}", image.name))?)
        }
        Some(images) => {
            let count = images.len();
            return Err(
                format!("the heights must be one image, but what was given has {count}").into(),
            );
        }
    };
    let report = ops::displace(
        &mut model.mesh,
        model.selection.as_deref(),
        heights.as_ref(),
        &settings,
    )?;
    model.selection = Some(report.triangles.clone());
    Ok(report)
}

/// The first channel. The readers of heightmaps keep 16 bits, but know fewer formats.
fn heights_of(image: &Image) -> Result<Raster, Cause> {
    if ["png", "tif", "tiff", "bin"].contains(&image.extension()) {
        return Ok(read_raster_bytes(
            "heights.png",
            &image.bytes,
            Channel::Red,
        )?);
    }
    let bitmap = openacre_textures::decode(&image.bytes)?;
    let [columns, rows] = bitmap.size();
    Ok(Raster::from_u8(
        columns,
        rows,
        bitmap.texels().iter().map(|it| it[0]).collect(),
    )?)
}

pub(super) fn bake_maps(
    model: &mut Model,
    with: &[&Model],
    settings: ops::BakeMaps,
) -> Result<ops::BakeMapsReport, Cause> {
    model.selection = None;
    let own = with.is_empty().then(|| model.clone());
    let source = own.as_ref().unwrap_or_else(|| with[0]);
    Ok(once_per_mesh(model, |model| {
        ops::bake_maps(model, source, &settings)
    })?)
}
