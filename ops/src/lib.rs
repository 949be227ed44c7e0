//! Modelling operators for Openacre's editable [`Mesh`].
//!
//! Each operator is a free function that takes the mesh and its settings, and returns a report. It
//! keeps every attribute layer right and leaves a valid mesh. If it fails, the mesh is as it was.
//! Selections are plain slices of ids.
//!
//! ```
//! use openacre_ops::{Boolean, boolean, cuboid_between};
//!
//! let mut wall = cuboid_between([0.0, 0.0, 0.0], [4.0, 3.0, 0.5])?;
//! let window = cuboid_between([1.0, 1.0, -1.0], [2.0, 2.0, 1.0])?;
//!
//! // The default operation is a difference.
//! boolean(&mut wall, &window, &Boolean::default())?;
//! assert!(wall.is_closed() && (wall.volume() - 5.5).abs() < 1e-9);
//! # Ok::<(), openacre_ops::Error>(())
//! ```
//!
//! A [`Model`] is a mesh with its materials, textures, nodes and animations, so a file can be edited without losing them.
//!
//! ```
//! # #[cfg(feature = "formats")] {
//! use openacre_ops::{Boolean, Model, boolean, cuboid_between};
//!
//! # let folder = tempfile::tempdir()?;
//! # let [wall_glb, doorway_glb] = ["wall.glb", "doorway.glb"].map(|it| folder.path().join(it));
//! # let mut wall = Model::from(cuboid_between([0.0; 3], [4.0, 3.0, 0.5])?);
//! # let (brick, layer) = (wall.material_named("brick"), wall.mesh.ensure_materials());
//! # wall.mesh.values_mut(layer).fill(brick);
//! # wall.write(&wall_glb)?;
//! let mut model = Model::read(&wall_glb)?;
//! let door = cuboid_between([1.0, -1.0, -1.0], [2.0, 2.0, 1.0])?;
//! boolean(&mut model.mesh, &door, &Boolean::default())?;
//! model.write(&doorway_glb)?;
//!
//! assert_eq!(Model::read(&doorway_glb)?.materials[0].name, "brick");
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Errors
//!
//! Every operator fails in the same ways:
//!
//! | [`Error`] | When |
//! |---|---|
//! | `Setting` | A setting is outside the range that its field states |
//! | `Mesh` | A selected id is not in the mesh, or two meshes use one layer's name for different types |
//! | `Unsuitable` | The mesh is of a kind that the operator's own page says is refused |
//! | `TooLarge` | It would add more than [`MAX_ADDED_TRIANGLES`], or the result would pass [`Mesh::MAX_ELEMENTS`] |
//! | `File` | Only from a [`Model`]'s `read` and `write`: the file is missing, malformed or cannot be written |
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `formats` (default) | `Model::read` and `Model::write`, for OBJ, glTF, GLB, PLY and STL; and `bake_maps` |
//! | `pipeline` (default) | The `pipeline` module: chains of operators in TOML or JSON |
//! | `deform` (default) | The `deform` module: wind, trampling and shockwaves |
//! | `parallel` (default) | Deforms, offsets and bakes maps on the current rayon pool |
//! | `serde`, `schema` | `Serialize`, `Deserialize` and `JsonSchema` for every operator's settings |

mod bevel;
mod boolean;
mod collision;
mod corners;
#[cfg(feature = "deform")]
pub mod deform;
mod displace;
mod error;
mod extrude;
mod fracture;
mod hierarchy;
#[cfg(feature = "formats")]
mod maps;
mod model;
mod numbers;
mod offset;
mod parts;
mod patch;
#[cfg(feature = "pipeline")]
pub mod pipeline;
mod planar;
mod plane_cut;
mod prefetch;
mod primitives;
mod rebuild;
mod region;
mod remesh;
mod repair;
mod sampling;
mod sculpt;
mod select;
mod shell;
mod simplify;
mod smooth;
mod solidify;
mod subdivide;
mod threads;
mod transform;
mod uv;
mod warp;

pub use bevel::{Bevel, BevelReport, bevel};
pub use boolean::{Boolean, BooleanReport, Operation, boolean};
pub use collision::{
    ConvexHull, Decompose, FittedBox, FittedCapsule, FittedSphere, convex_hull, decompose, fit_box,
    fit_capsule, fit_sphere,
};
pub use displace::{Displace, DisplaceReport, displace};
pub use error::{Error, MAX_ADDED_TRIANGLES};
pub use extrude::{Extrude, ExtrudeReport, Inset, InsetReport, extrude, inset};
pub use fracture::{
    Fracture, FractureBody, FractureReport, fracture, fracture_bodies, fracture_pieces,
};
#[cfg(feature = "formats")]
pub use maps::{BakeMaps, BakeMapsReport, bake_maps};
pub use model::Model;
pub use offset::{Offset, OffsetReport, ShrinkWrap, offset, shrink_wrap};
pub use openacre_mesh_core::{self as mesh_core, CornerId, EdgeId, Mesh, TriangleId, VertexId};
pub use parts::{Split, SplitBy, append, extract, partition, split};
pub use plane_cut::{PlaneCut, plane_cut, plane_split};
pub use primitives::{
    Cone, Cuboid, Cylinder, Lathe, Loft, Plane, Prism, Sphere, Sweep, Torus, cone, cuboid,
    cuboid_between, cylinder, lathe, loft, plane, prism, sphere, sweep, torus,
};
pub use remesh::{Remesh, RemeshReport, remesh};
pub use repair::{
    FillHoles, FillHolesReport, Normals, NormalsReport, Orient, OrientReport, RemoveDegenerates,
    RemoveDegeneratesReport, Tangents, TangentsReport, Weld, WeldReport, fill_holes, orient,
    recompute_normals, recompute_tangents, remove_degenerates, weld,
};
pub use sculpt::{Brush, Sculpt, SculptReport, sculpt};
pub use select::{Select, grow, select, select_inside, shrink};
pub use shell::{Shell, ShellReport, shell};
pub use simplify::{Lod, Lods, Simplify, SimplifyReport, lod_error, lods, simplify};
pub use smooth::{Smooth, SmoothReport, smooth};
pub use solidify::{Solidify, SolidifyReport, solidify};
pub use subdivide::{Refine, RefineReport, Scheme, Subdivide, SubdivideReport, refine, subdivide};
pub use transform::{Mirror, Transform, mirror, transform};
pub use uv::{
    Projection, Unwrap, UnwrapReport, UvProject, UvTransform, project_uvs, transform_uvs, unwrap,
};
pub use warp::{Bend, Lattice, Taper, Twist, WarpReport, bend, lattice, taper, twist};
