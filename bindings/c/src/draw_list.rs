//! What a camera should draw.

use std::sync::LazyLock;

use openacre_client::drawing as rust;
use openacre_client::stored::{self, ContentHash, ImpostorShader};

use crate::assets::{Material, material_of};
use crate::client::Client;
use crate::pointers::{In, New, Out, Put};
use crate::status::{Fallible, Status, bad_data, call, choice, free, given, invalid, nth};
use crate::values::{Hash, Text, Vec3, first_of};

/// What one camera draws. What is read from it lasts until its next update.
pub struct DrawList {
    inner: rust::DrawList,
    draws: Vec<(Draw, Vec<Material>)>,
    ground: Vec<GroundDraw>,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct DrawSettings {
    pub struct_size: usize,
    /// How long one LOD takes to fade into another. With 0, every weight is 1. Default 0.25.
    pub fade_seconds: f32,
    /// An instance keeps its LOD until it is this share further away than it need be. Default 0.1.
    pub hysteresis: f32,
    /// The most tufts of grass that one update generates. With 0 there is no grass. Default 2,000.
    pub tufts_per_update: usize,
    /// Multiplies the LOD and cull distances of plants and grass. With 0 there are none. Default 1.
    pub foliage_distance: f32,
}

impl Default for DrawSettings {
    fn default() -> Self {
        let usual = rust::Settings::default();
        Self {
            struct_size: 0,
            fade_seconds: usual.fade_seconds,
            hysteresis: usual.hysteresis,
            tufts_per_update: usual.tufts_per_update,
            foliage_distance: usual.foliage_distance,
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_draw_settings_defaults(out: Out<DrawSettings>) -> Status {
    out.fill(|| Ok(DrawSettings::default()))
}

/// `settings` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_draw_list_new(settings: In<DrawSettings>, out: New<DrawList>) -> Status {
    out.make(|| {
        let (settings, mut inner) = (settings.or_default("settings")?, rust::DrawList::default());
        inner.settings.fade_seconds = settings.fade_seconds;
        inner.settings.hysteresis = settings.hysteresis;
        inner.settings.tufts_per_update = settings.tufts_per_update;
        inner.settings.foliage_distance = settings.foliage_distance;
        Ok(DrawList {
            inner,
            draws: Vec::new(),
            ground: Vec::new(),
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_draw_list_free(list: Option<Box<DrawList>>) {
    free(list);
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Camera {
    pub struct_size: usize,
    pub eye: Vec3,
    /// The columns of a matrix from metres from the eye to clip space, with any depth range. Default all
    /// zeros, which sees in every direction.
    pub view_projection: [[f32; 4]; 4],
    /// Multiplies every LOD and cull distance. Default 1, for a screen 1,080 high at 60 degrees.
    pub distance_scale: f32,
    /// How far wind moves a vertex of a plant of scale 1, in metres. Default 0.
    pub sway: f32,
}

impl Default for Camera {
    fn default() -> Self {
        Self {
            struct_size: 0,
            eye: Vec3::default(),
            view_projection: [[0.0; 4]; 4],
            distance_scale: 1.0,
            sway: 0.0,
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_camera_defaults(out: Out<Camera>) -> Status {
    out.fill(|| Ok(Camera::default()))
}

#[repr(u32)]
#[derive(Clone, Copy)]
pub enum DrawKind {
    Prop = 0,
    Plant = 1,
    Grass = 2,
}

/// 52 bytes, for a vertex buffer.
#[repr(C)]
pub struct DrawInstance {
    /// The rows of a matrix from the shape's own space to metres from the eye.
    pub rows: [[f32; 4]; 3],
    /// 1, unless it is fading. With a dither value d from 0 to 1, keep a pixel if d < weight, or if
    /// weight < 0 and d >= 1 + weight.
    pub weight: f32,
}

const _: () = assert!(size_of::<DrawInstance>() == size_of::<rust::Instance>());

/// The instances of one LOD of one model: a mesh, an impostor, or else an engine's asset.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Draw {
    pub struct_size: usize,
    /// Covers all but the instances.
    pub id: Hash,
    pub kind: DrawKind,
    /// Of a type of plant or grass.
    pub name: Text,
    /// A mesh that came with an ASSET or a LEVEL event; or zeros.
    pub mesh: Hash,
    /// Not 0 for an impostor. These three are what its shader takes.
    pub impostor_frames: u32,
    pub impostor_sphere: [f32; 4],
    pub impostor_hemisphere: bool,
    pub engine_asset: Text,
    /// One for each part of the mesh, or an impostor's atlas.
    pub material_count: u32,
    /// Whether front faces become clockwise.
    pub mirrored: bool,
    /// A plant's root in the shape's own space, and its height above that.
    pub root: [f32; 3],
    pub height: f32,
    pub instances: *const DrawInstance,
    pub instance_count: usize,
}

fn converted(draw: rust::Draw<'_>) -> Fallible<(Draw, Vec<Material>)> {
    let mut own = Draw {
        struct_size: 0,
        id: draw.id.into(),
        kind: match draw.kind {
            rust::Kind::Plant => DrawKind::Plant,
            rust::Kind::Grass => DrawKind::Grass,
            _ => DrawKind::Prop,
        },
        name: draw.name.into(),
        mesh: Hash::default(),
        impostor_frames: 0,
        impostor_sphere: [0.0; 4],
        impostor_hemisphere: false,
        engine_asset: Text::default(),
        material_count: draw.materials.len() as u32,
        mirrored: draw.is_mirrored,
        root: draw.root,
        height: draw.height,
        instances: first_of(draw.instances),
        instance_count: draw.instances.len(),
    };
    match draw.shape {
        rust::Shape::Mesh(asset) => own.mesh = asset.hash().into(),
        rust::Shape::Engine(name) => own.engine_asset = name.into(),
        rust::Shape::Impostor(it) => {
            own.impostor_sphere = it.sphere();
            (own.impostor_frames, own.impostor_hemisphere) = (it.frames, it.is_hemisphere);
        }
    }
    let materials = (0..own.material_count).map(|it| material_of(draw.materials, it));
    Ok((own, materials.collect::<Fallible<_>>()?))
}

/// The ground of one cell in view.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct GroundDraw {
    pub struct_size: usize,
    /// The revision of the active cell whose terrain has the vertices.
    pub cell: Hash,
    /// Covers the indices.
    pub id: Hash,
    /// 3 a triangle.
    pub indices: *const u32,
    pub triangle_count: usize,
}

/// Culls the client's active cells and chooses their LODs. Call it once a frame, after taking all events.
/// It fails once for a cell that is malformed, and lists all else all the same.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_draw_list_update(
    list: Option<&mut DrawList>,
    client: Option<&Client>,
    camera: In<Camera>,
    seconds: f32,
    draw_count: Put<usize>,
    ground_count: Put<usize>,
) -> Status {
    call(|| {
        let (list, client, given) = (
            given(list, "list")?,
            given(client, "client")?,
            camera.get("camera")?,
        );
        let mut camera =
            rust::Camera::from_view_projection(given.eye.into(), given.view_projection);
        (camera.distance_scale, camera.sway) = (given.distance_scale, given.sway);
        if !(camera.eye.iter().all(|it| it.is_finite()) && camera.distance_scale > 0.0) {
            return Err(invalid(
                "the camera needs a finite `eye`, and a `distance_scale` above 0",
            ));
        }
        // They point into what the update changes.
        list.draws.clear();
        list.ground.clear();
        let outcome = list.inner.update(&client.inner, &camera, seconds);
        list.draws = list.inner.draws().map(converted).collect::<Fallible<_>>()?;
        list.ground.extend(list.inner.ground().map(|it| GroundDraw {
            struct_size: 0,
            cell: it.cell.hash().into(),
            id: it.id.into(),
            indices: first_of(it.triangles),
            triangle_count: it.triangles.len(),
        }));
        draw_count.set(list.draws.len());
        ground_count.set(list.ground.len());
        outcome.map_err(bad_data)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_draw_list_draw(
    list: Option<&DrawList>,
    index: usize,
    out: Out<Draw>,
) -> Status {
    out.fill(|| Ok(nth(given(list, "list")?.draws.iter(), index, "draw")?.0))
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_draw_list_material(
    list: Option<&DrawList>,
    draw: usize,
    index: u32,
    out: Out<Material>,
) -> Status {
    out.fill(|| {
        let (_, materials) = nth(given(list, "list")?.draws.iter(), draw, "draw")?;
        nth(materials.iter(), index as usize, "material").copied()
    })
}

/// Hides or shows one prop of a cell's revision. The list is empty until its next update.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_draw_list_set_hidden(
    list: Option<&mut DrawList>,
    cell: Hash,
    prop: usize,
    hidden: bool,
) -> Status {
    call(|| {
        let list = given(list, "list")?;
        list.draws.clear();
        list.ground.clear();
        (list.inner).set_hidden(ContentHash::from_bytes(cell.bytes), prop, hidden);
        Ok(())
    })
}

/// Nearest first.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_draw_list_ground(
    list: Option<&DrawList>,
    index: usize,
    out: Out<GroundDraw>,
) -> Status {
    out.fill(|| nth(given(list, "list")?.ground.iter(), index, "piece of ground").copied())
}

#[repr(u32)]
pub enum Language {
    Wgsl = 0,
    Glsl = 1,
    Hlsl = 2,
}

/// The functions that draw an impostor, in an OpenacreLanguage, to paste into shaders. They last for good.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_impostor_shader(
    language: u32,
    vertex: Put<Text>,
    fragment: Put<Text>,
) -> Status {
    static SHADERS: LazyLock<[ImpostorShader; 3]> = LazyLock::new(|| {
        [
            stored::Language::Wgsl,
            stored::Language::Glsl,
            stored::Language::Hlsl,
        ]
        .map(ImpostorShader::new)
    });
    call(|| {
        let shader = choice(SHADERS.each_ref(), language, "language")?;
        vertex.set(shader.vertex.as_str().into());
        fragment.set(shader.fragment.as_str().into());
        Ok(())
    })
}
