//! Breaks a prop into pieces for a game's physics.

use openacre_baker::assets::HULL_VERTICES;
use openacre_mesh_core::{IndexedMesh, Matrix, Mesh};
use openacre_ops as ops;
use openacre_protocol::edit::{EditError, ErrorCode, Fracture, Piece};

/// An answer must fit in one message.
const MAX_TRIANGLES: usize = 200_000;

pub(super) fn pieces_of(
    mesh: &Mesh,
    transform: &Matrix,
    asked: &Fracture,
) -> Result<Vec<Piece>, EditError> {
    if mesh.triangle_count() > MAX_TRIANGLES {
        return Err(EditError::new(
            ErrorCode::TooLarge,
            format!(
                "{:?} has over {MAX_TRIANGLES} triangles, too many to break",
                asked.prop
            ),
        ));
    }
    let mut placed = mesh.clone();
    placed.transform(transform);
    let mut settings = ops::Fracture::default();
    (settings.pieces, settings.seed, settings.impact) =
        (asked.pieces, asked.seed.into(), asked.impact);
    let broken = || {
        ops::fracture_bodies(&placed, &settings)?
            .iter()
            .map(piece_of)
            .collect::<Result<_, _>>()
    };
    broken().map_err(|cause: ops::Error| {
        EditError::new(
            ErrorCode::BuildFailed,
            format!("{:?} cannot be broken: {cause}", asked.prop),
        )
    })
}

fn piece_of(body: &ops::FractureBody) -> Result<Piece, ops::Error> {
    let mesh = &body.mesh;
    let mut settings = ops::ConvexHull::default();
    settings.max_vertices = Some(HULL_VERTICES);
    let (hull, indexed, mut piece) = (
        ops::convex_hull(mesh, &settings)?.to_indexed(),
        mesh.to_indexed(),
        Piece::default(),
    );
    let center = indexed.bounds().map_or([0.0; 3], |it| it.center());
    let near = |points: &[[f64; 3]]| {
        points
            .iter()
            .map(|it| [0, 1, 2].map(|axis| (it[axis] - center[axis]) as f32))
            .collect()
    };
    let mut render = indexed.to_render(IndexedMesh::DEFAULT_CREASE_ANGLE);
    (piece.center, piece.volume, piece.hull) = (center, body.volume, near(&hull.positions));
    (piece.positions, piece.normals) = (near(&render.positions), render.normals);
    piece.uvs = render
        .uvs
        .first_mut()
        .map(std::mem::take)
        .unwrap_or_default();
    piece.triangles = render.indices.as_chunks().0.to_vec();
    for part in render.parts {
        piece
            .parts
            .resize(part.indices.end / 3, part.material.unwrap_or(0));
    }
    Ok(piece)
}
