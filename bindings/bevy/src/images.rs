//! Image assets as Bevy images: baked mips as they are, or an original file with mipmaps made for it.

use bevy::asset::RenderAssetUsages;
use bevy::image::{
    CompressedImageFormats, ImageAddressMode, ImageFilterMode, ImageSampler,
    ImageSamplerDescriptor, ImageType,
};
use bevy::prelude::*;
use bevy::render::render_resource::{Extent3d, TextureDimension, TextureFormat};
use openacre_client::Asset;
use openacre_client::stored::TextureRole;
use openacre_client::textures::{Format, Mips};
use openacre_mesh_core::{self as source, Filter, Sampler, Wrap};

/// Bevy keeps these with the image, so each different use needs a copy.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Usage {
    is_normal_map: bool,
    is_srgb: bool,
    sampler: Sampler,
}

impl Usage {
    pub(crate) fn new(role: TextureRole, sampler: Sampler) -> Self {
        let is_srgb = matches!(role, TextureRole::BaseColor | TextureRole::Emissive);
        Self {
            is_normal_map: role == TextureRole::Normal,
            is_srgb,
            sampler,
        }
    }
}

/// An asset with these of its finer levels. One that cannot be used gives a warning, and a texel that
/// changes nothing.
pub(crate) fn of(asset: &Asset, levels: &[Asset], usage: Usage, gpu_has_bc: bool) -> Image {
    let Ok(mut mips) = asset.mips() else {
        return decode(asset, usage);
    };
    for finer in levels.iter().flat_map(Asset::mips) {
        mips.add_finer(&finer);
    }
    let can_upload =
        mips.format == Format::Rgba8 || gpu_has_bc && mips.size.iter().all(|it| it % 4 == 0);
    upload(&mips, usage)
        .filter(|_| can_upload)
        .unwrap_or_else(|| {
            let (hash, remedy) = (asset.hash(), r#"bake with textures.format = "original""#);
            warn!("the image {hash} is left out, as this GPU does not take {mips:?}; {remedy}");
            blank(usage)
        })
}

fn upload(mips: &Mips<'_>, usage: Usage) -> Option<Image> {
    let linear = match mips.format {
        Format::Rgba8 => TextureFormat::Rgba8Unorm,
        Format::Bc1 => TextureFormat::Bc1RgbaUnorm,
        Format::Bc3 => TextureFormat::Bc3RgbaUnorm,
        Format::Bc4 => TextureFormat::Bc4RUnorm,
        Format::Bc5 => TextureFormat::Bc5RgUnorm,
        Format::Bc7 => TextureFormat::Bc7RgbaUnorm,
        _ => return None,
    };
    let size = Extent3d {
        width: mips.size[0] as u32,
        height: mips.size[1] as u32,
        depth_or_array_layers: 1,
    };
    let format = if usage.is_srgb {
        linear.add_srgb_suffix()
    } else {
        linear
    };
    let mut image = Image::new_uninit(size, TextureDimension::D2, format, default());
    let count = if usage.sampler.mip_filter.is_some() {
        mips.levels.len()
    } else {
        1
    };
    image.data = Some(mips.levels[..count].concat());
    image.texture_descriptor.mip_level_count = count as u32;
    image.sampler = sampler_of(usage.sampler);
    Some(image)
}

fn blank(usage: Usage) -> Image {
    let mut blank = Image::default();
    if usage.is_normal_map {
        blank.data = Some(vec![128, 128, 255, 255]);
        blank.texture_descriptor.format = TextureFormat::Rgba8Unorm;
    }
    blank
}

fn decode(asset: &Asset, usage: Usage) -> Image {
    let file = source::Image::new("", &asset.data()[..]);
    let (kind, sampler) = (
        ImageType::Extension(file.extension()),
        sampler_of(usage.sampler),
    );
    let decoded = Image::from_buffer(
        &file.bytes,
        kind,
        CompressedImageFormats::NONE,
        usage.is_srgb,
        sampler,
        RenderAssetUsages::default(),
    );
    let mut image = decoded.unwrap_or_else(|cause| {
        warn!(
            "the image {} is left out; Bevy may need a feature for its format: {cause}",
            asset.hash()
        );
        blank(usage)
    });
    if usage.sampler.mip_filter.is_some() {
        add_mipmaps(&mut image);
    }
    image
}

fn sampler_of(sampler: Sampler) -> ImageSampler {
    let [address_mode_u, address_mode_v] = sampler.wrap.map(|wrap| match wrap {
        Wrap::Repeat => ImageAddressMode::Repeat,
        Wrap::Mirror => ImageAddressMode::MirrorRepeat,
        Wrap::Clamp => ImageAddressMode::ClampToEdge,
    });
    let filters = [
        sampler.mag_filter,
        sampler.min_filter,
        sampler.mip_filter.unwrap_or(Filter::Nearest),
    ];
    let [mag_filter, min_filter, mipmap_filter] = filters.map(|filter| match filter {
        Filter::Nearest => ImageFilterMode::Nearest,
        Filter::Linear => ImageFilterMode::Linear,
    });
    // Ground is seen at a slant. wgpu allows anisotropy only with linear filters.
    let anisotropy_clamp = if filters == [Filter::Linear; 3] { 8 } else { 1 };
    ImageSampler::Descriptor(ImageSamplerDescriptor {
        address_mode_u,
        address_mode_v,
        mag_filter,
        min_filter,
        mipmap_filter,
        anisotropy_clamp,
        ..default()
    })
}

/// Each level is the mean of four texels of the last. Colour is averaged as squares, which is near enough to linear.
fn add_mipmaps(image: &mut Image) {
    let (mut size, descriptor) = (
        image.size().to_array().map(|it| it as usize),
        &mut image.texture_descriptor,
    );
    let is_rgba = descriptor.format.remove_srgb_suffix() == TextureFormat::Rgba8Unorm;
    let Some(data) = image
        .data
        .as_mut()
        .filter(|data| is_rgba && data.len() == 4 * size[0] * size[1])
    else {
        return;
    };
    while size != [1, 1] {
        let ([width, height], start) = (size, data.len() - 4 * size[0] * size[1]);
        size = size.map(|side| (side / 2).max(1));
        for at in 0..4 * size[0] * size[1] {
            let (x, y, channel) = (at / 4 % size[0], at / 4 / size[0], at % 4);
            let four = [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(right, down)| {
                let texel = (2 * y + down).min(height - 1) * width + (2 * x + right).min(width - 1);
                f32::from(data[start + 4 * texel + channel])
            });
            let mean = if descriptor.format.is_srgb() && channel < 3 {
                Vec4::from(four).length() / 2.0
            } else {
                Vec4::from(four).element_sum() / 4.0
            };
            data.push(mean.round() as u8);
        }
        descriptor.mip_level_count += 1;
    }
}
