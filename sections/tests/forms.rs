//! Round trips, golden bytes and damage, for every stored form.

use openacre_sections::*;

const LAYERS: [PaintLayer<'static>; 1] = [PaintLayer::new(
    "gravel é",
    2,
    Surface {
        material: 1,
        tile_size: 4.0,
        phase: [0.5, 0.25],
    },
    &[0, 50, 100, 150, 200, 255],
)];

const PATCH: TerrainPatch<'static> = TerrainPatch {
    xs: &[0.0, 2.0, 4.0],
    zs: &[1.0, 5.0],
    us: &[0.0, 0.25, 0.5],
    vs: &[0.5, 1.0],
    heights: &[10.0, 12.0, 11.0, 14.0, 20.0, 13.0],
    normals: &[[0, 0], [19660, 0], [0, -19660], [1, 2], [3, 4], [5, 6]],
    holes: &[false, true],
    base: Surface {
        material: 0,
        tile_size: 0.0,
        phase: [0.0; 2],
    },
    layers: &LAYERS,
    free: FreeTriangles {
        positions: &[],
        normals: &[],
        triangles: &[],
    },
};

const MESH: MeshAsset<'static> = MeshAsset {
    positions: &[
        [-1.0, 0.0, -2.0],
        [1.0, 0.0, -2.0],
        [1.0, 0.5, 2.0],
        [-1.0, -0.5, 2.0],
    ],
    normals: &[[0.0, 1.0, 0.0]; 4],
    tangents: &[[1.0, 0.0, 0.0, -1.0]; 4],
    uvs: &[[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]],
    colors: &[[1.0, 0.5, 0.25, 1.0]; 4],
    triangles: &[[0, 2, 1], [0, 3, 2]],
    parts: &[
        MeshPart { first: 0, count: 1 },
        MeshPart { first: 1, count: 1 },
    ],
    lod: None,
};

const GATE: Prop<'static> = Prop::new(
    "gate",
    PropModel::Mesh(ContentHash::from_bytes([7; 16])),
    [
        [0.0, 0.0, 2.0],
        [0.0, 1.0, 0.0],
        [1.0, 0.0, 0.0],
        [10.0, 20.0, 30.0],
    ],
    true,
    [[8.0, 19.5, 28.0], [12.0, 20.5, 32.0]],
    &[1, 0],
);

const PROPS: [Prop<'static>; 2] = {
    let mut tower = GATE;
    tower.name = "";
    tower.model = PropModel::Engine {
        asset: "/Game/Tower",
        stand_in: Some(ContentHash::from_bytes([9; 16])),
        stand_in_offset: [0.0, 4.0, 0.0],
    };
    tower.materials = &[];
    [GATE, tower]
};

const GROUND: Ground = Ground {
    min: [0.0, 1.0],
    max: [4.0, 5.0],
    samples: [3, 2],
};

fn materials() -> [MaterialEntry<'static>; 2] {
    let mut texture = TextureEntry::new(ContentHash::from_bytes([3; 16]));
    texture.uv_set = 1;
    texture.sampler.wrap = [Wrap::Clamp, Wrap::Mirror];
    (texture.sampler.mag_filter, texture.sampler.mip_filter) = (Filter::Nearest, None);
    (texture.transform.offset, texture.transform.rotation) = ([0.5, 0.25], 1.5);
    let mut leaves = MaterialEntry::default();
    leaves.name = "leaves";
    leaves.base_color = [0.1, 0.6, 0.2, 0.9];
    leaves.emissive = [0.0, 0.125, 0.0];
    (leaves.alpha_mode, leaves.alpha_cutoff) = (AlphaMode::Mask, 0.4);
    leaves.double_sided = true;
    leaves.textures[TextureRole::BaseColor as usize] = Some(texture);
    leaves.textures[TextureRole::Normal as usize] =
        Some(TextureEntry::new(ContentHash::from_bytes([4; 16])));
    let mut rock = MaterialEntry::default();
    rock.engine = Some("M_Rock");
    rock.unlit = true;
    [leaves, rock]
}

fn samples() -> [(&'static str, Vec<u8>); 6] {
    let (rotation, size) = ([0.0, 0.6, 0.0, 0.8], [1.0, 2.0, 3.0]);
    let body = Body::new(
        "gate é",
        ContentHash::from_bytes([7; 16]),
        [4.0, 5.0, 6.0],
        rotation,
        size,
    );
    let shape = Shape::new(
        ShapeKind::Box,
        [0.5; 3],
        rotation,
        size,
        MESH.positions,
        MESH.triangles,
    );
    let collision = write_collision(Some((GROUND, PATCH.heights, PATCH.holes)), &[body]).unwrap();
    let (view, shapes) = (
        CollisionView::open(&collision).unwrap(),
        write_shapes(&[shape; 2]).unwrap(),
    );
    assert_eq!(
        (view.ground(), view.bodies().next(), view.is_hole(1, 0)),
        (Some(GROUND), Some(Ok(body)), true)
    );
    assert_eq!(
        ShapesView::open(&shapes).unwrap().iter().last(),
        Some(Ok(shape))
    );
    [
        ("collision", collision),
        ("shapes", shapes),
        ("terrain", PATCH.to_bytes().unwrap()),
        ("mesh", MESH.to_bytes().unwrap()),
        ("props", write_props(&PROPS).unwrap()),
        ("materials", write_materials(&materials()).unwrap()),
    ]
}

#[test]
fn a_terrain_patch_reads_back_as_written() {
    let bytes = PATCH.to_bytes().unwrap();
    let view = TerrainView::open(&bytes).unwrap();
    assert_eq!(view.positions().nth(4), Some([2.0, 20.0, 5.0]));
    assert_eq!(view.uvs().nth(4), Some([0.25, 1.0]));
    assert_eq!(view.surface_uvs(LAYERS[0].surface).nth(4), Some([1.0, 1.5]));
    assert!(view.surface_uvs(view.base()).eq(view.uvs()));
    let [x, y, z] = view.normals().nth(1).unwrap();
    assert!((x - 0.6).abs() < 1e-4 && (y - 0.8).abs() < 1e-4 && z == 0.0);
    assert_eq!(TerrainPatch::pack_normal([0.0, 0.8, -0.6]), [0, -19660]);
    assert!(view.layers().eq(LAYERS.map(Ok)));
    assert_eq!(view.weights("gravel é"), Some(LAYERS[0].weights));
    assert_eq!(view.weights("snow"), None);
    assert!(view.triangles().eq([[0, 3, 1], [1, 3, 4]]));
}

#[test]
fn the_triangles_are_those_of_each_square_that_is_no_hole_then_the_free_ones() {
    for (columns, rows, every) in [(2, 2, 0), (5, 4, 0), (5, 4, 1), (6, 5, 3), (9, 3, 7)] {
        let line = |count: u8| Vec::from_iter((0..count).map(f32::from));
        let (xs, zs, samples) = (line(columns), line(rows), usize::from(columns * rows));
        let [columns, rows] = [columns, rows].map(u32::from);
        let is_hole = |square: u32| every > 0 && square.is_multiple_of(every);
        let free = &[[0, 2, 1]][..usize::from(every == 3)];
        let patch = TerrainPatch {
            xs: &xs,
            zs: &zs,
            us: &xs,
            vs: &zs,
            heights: &vec![0.0; samples],
            normals: &vec![[0; 2]; samples],
            holes: &Vec::from_iter((0..(columns - 1) * (rows - 1)).map(is_hole)),
            free: FreeTriangles {
                triangles: free,
                ..FreeTriangles::default()
            },
            ..TerrainPatch::default()
        };
        let mut expected = Vec::new();
        for square in (0..(columns - 1) * (rows - 1)).filter(|&it| !is_hole(it)) {
            let near = square + square / (columns - 1);
            let far = near + columns;
            expected.extend([[near, far, near + 1], [near + 1, far, far + 1]]);
        }
        expected.extend(free);

        let bytes = patch.to_bytes().unwrap();
        let view = TerrainView::open(&bytes).unwrap();
        assert_eq!(Vec::from_iter(view.triangles()), expected);
        assert_eq!(view.triangle_count(), expected.len());
        assert_eq!(view.is_plain(), every == 0);
        let one_by_one = (0..samples as u32).map(|vertex| view.position(vertex));
        assert!(view.positions().eq(one_by_one));
    }
}

#[test]
fn height_follows_the_triangles_and_ends_at_holes_and_edges() {
    let bytes = PATCH.to_bytes().unwrap();
    let view = TerrainView::open(&bytes).unwrap();
    assert_eq!(view.height_at(0.0, 1.0), Some(10.0));
    assert_eq!(
        view.height_at(1.0, 3.0),
        Some(13.0),
        "the middle lies on the diagonal"
    );
    assert_eq!(view.height_at(1.0, 5.0), Some(17.0));
    for [x, z] in [[3.0, 3.0], [-0.1, 3.0], [1.0, 5.1], [f32::NAN, 3.0]] {
        assert_eq!(view.height_at(x, z), None, "at {x}, {z}");
    }
}

#[test]
fn a_mesh_reads_back_as_written() {
    let bytes = MESH.to_bytes().unwrap();
    let view = MeshView::open(&bytes).unwrap();
    assert_eq!(view.bounds(), [[-1.0, -0.5, -2.0], [1.0, 0.5, 2.0]]);
    assert_eq!(
        (view.positions(), view.normals()),
        (MESH.positions, MESH.normals)
    );
    assert_eq!((view.uvs(), view.colors()), (MESH.uvs, MESH.colors));
    assert_eq!(view.part_triangles(1), Some(&[[0, 3, 2]][..]));
    assert_eq!(view.part_triangles(2), None);
}

#[test]
fn a_drawing_opens_the_sections_that_a_cell_has() {
    let [.., (_, props), (_, table)] = samples();
    let drawing = Drawing::open(|tag| match tag {
        PropsView::TAG => Some(&props),
        MaterialsView::TAG => Some(&table),
        _ => None,
    })
    .unwrap();
    assert!(drawing.terrain.is_none());
    assert!(drawing.props.iter().eq(PROPS.map(Ok)));
    assert!(drawing.materials.iter().eq(materials().map(Ok)));
    assert_eq!(GATE.transform_point([1.0, 2.0, 3.0]), [13.0, 22.0, 32.0]);
}

#[test]
fn writers_refuse_data_that_does_not_fit_together() {
    assert!(write_collision(Some((GROUND, PATCH.heights, &[true; 3])), &[]).is_err());
    let points = &MESH.positions[..3];
    let shape = Shape::new(
        ShapeKind::Mesh,
        [0.0; 3],
        [0.0; 4],
        [0.0; 3],
        points,
        MESH.triangles,
    );
    assert!(write_shapes(&[shape]).is_err());
    assert!(
        TerrainPatch {
            xs: &[0.0, 2.0, 2.0],
            ..PATCH
        }
        .to_bytes()
        .is_err()
    );
    assert!(
        TerrainPatch {
            normals: &[],
            ..PATCH
        }
        .to_bytes()
        .is_err()
    );
    assert!(
        TerrainPatch {
            holes: &[true],
            ..PATCH
        }
        .to_bytes()
        .is_err()
    );
    assert!(
        MeshAsset {
            triangles: &[[0, 1, 4]; 2],
            ..MESH
        }
        .to_bytes()
        .is_err()
    );
    assert!(
        MeshAsset {
            triangles: &[[0, 1, 2]],
            ..MESH
        }
        .to_bytes()
        .is_err()
    );
    assert!(
        MeshAsset {
            uvs: &[[0.0; 2]],
            ..MESH
        }
        .to_bytes()
        .is_err()
    );
}

#[test]
fn another_version_form_or_alignment_is_refused() {
    let mut bytes = MESH.to_bytes().unwrap();
    assert!(TerrainView::open(&bytes).is_err());
    let shifted = [&[0][..], &bytes].concat();
    assert!(matches!(
        MeshView::open(&shifted[1..]),
        Err(StoredError::Misaligned { .. })
    ));
    bytes[4] = 99;
    assert!(matches!(
        MeshView::open(&bytes),
        Err(StoredError::Version { found: 99, .. })
    ));
}

/// Calls every accessor of whichever form `bytes` opens as; returns whether any did.
fn read_everything(bytes: &[u8]) -> bool {
    let terrain = TerrainView::open(bytes).inspect(|view| {
        let samples = view.positions().count();
        assert!(
            view.triangles()
                .flatten()
                .all(|index| (index as usize) < samples)
        );
        assert_eq!(
            view.normals().zip(view.surface_uvs(view.base())).count(),
            samples
        );
        let _ = (view.layers().count(), view.height_at(1.0, 2.0));
    });
    let mesh = MeshView::open(bytes).inspect(|view| {
        let _ = (
            view.check_indices(),
            view.part_triangles(0),
            view.part_triangles(1),
        );
    });
    let props = PropsView::open(bytes).map(|view| view.iter().flatten().count());
    let materials = MaterialsView::open(bytes).map(|view| view.iter().flatten().count());
    let collision = CollisionView::open(bytes)
        .map(|view| (view.is_hole(1, 0), view.bodies().flatten().count()));
    let shapes = ShapesView::open(bytes).map(|view| view.iter().flatten().count());
    collision.is_ok()
        || shapes.is_ok()
        || terrain.is_ok()
        || mesh.is_ok()
        || props.is_ok()
        || materials.is_ok()
}

#[test]
fn a_form_cut_short_is_an_error_and_a_damaged_one_never_panics() {
    for (name, bytes) in samples() {
        assert!(read_everything(&bytes));
        for length in 0..bytes.len() {
            assert!(!read_everything(&bytes[..length]), "{name} cut to {length}");
        }
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut damaged = bytes.clone();
            for _ in 0..random.usize(1..4) {
                let value = [0, 1, 4, 255, random.u8(..)][random.usize(..5)];
                damaged[random.usize(..bytes.len())] = value;
            }
            read_everything(&damaged);
        }
    }
}

#[test]
fn free_triangles_cover_a_hole_and_follow_the_samples() {
    let free = FreeTriangles {
        positions: &[[3.0, 0.0, 3.0]],
        normals: &[[0, -32767, 0]],
        triangles: &[[1, 4, 6], [4, 5, 6], [5, 2, 6], [2, 1, 6]],
    };
    let patch = TerrainPatch {
        layers: &[],
        free,
        ..PATCH
    };
    let bytes = patch.to_bytes().unwrap();
    let view = TerrainView::open(&bytes).unwrap();
    assert_eq!((view.vertex_count(), view.triangles().count()), (7, 6));
    assert_eq!(
        (view.height_at(3.0, 3.0), view.height_at(2.5, 3.0)),
        (Some(0.0), Some(8.0))
    );
    assert_eq!(view.normals().last(), Some([0.0, -1.0, 0.0]));
    assert_eq!(view.uvs().last(), Some([0.375, 0.75]));
    let free = FreeTriangles {
        triangles: &[[0, 1, 7]],
        ..free
    };
    assert!(TerrainPatch { free, ..patch }.to_bytes().is_err());
}

fn golden_path(name: &str) -> String {
    format!("{}/tests/golden/{name}.bin", env!("CARGO_MANIFEST_DIR"))
}

/// A change here breaks shipped worlds: raise the form's version, then run with `OPENACRE_WRITE_GOLDEN=1`.
#[test]
fn every_form_matches_its_golden_bytes() {
    for (name, bytes) in samples() {
        let path = golden_path(name);
        if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
            std::fs::write(&path, &bytes).unwrap();
        }
        assert_eq!(std::fs::read(&path).unwrap(), bytes, "{name}");
    }
}

/// A golden file's frame and columns, read by the documented layout and not by `Form::open`.
fn split_by_the_manual(bytes: &[u8]) -> (Form, Vec<&[u8]>) {
    let word = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
    let form = Form {
        name: "golden form",
        tag: bytes[..4].try_into().unwrap(),
        version: word(4),
    };
    let column = |index: usize| {
        let [start, length] = [16, 20].map(|at| word(at + 8 * index) as usize);
        &bytes[start..start + length]
    };
    (form, (0..word(8) as usize).map(column).collect())
}

/// Every field of the view that opens `bytes`, as text.
fn describe(bytes: &[u8]) -> Result<String, StoredError> {
    Ok(match bytes[..4].try_into().unwrap() {
        CollisionView::TAG => format!("{:?}", CollisionView::open(bytes)?),
        MaterialsView::TAG => format!("{:?}", MaterialsView::open(bytes)?),
        MeshView::TAG => format!("{:?}", MeshView::open(bytes)?),
        PropsView::TAG => format!("{:?}", PropsView::open(bytes)?),
        ShapesView::TAG => format!("{:?}", ShapesView::open(bytes)?),
        _ => format!("{:?}", TerrainView::open(bytes)?),
    })
}

#[test]
fn an_old_reader_skips_the_columns_that_a_later_writer_adds() {
    for (name, _) in samples() {
        let old = std::fs::read(golden_path(name)).unwrap();
        let (form, mut columns) = split_by_the_manual(&old);
        // This release knows these optional columns.
        let known = match form.tag {
            MeshView::TAG => 1,
            PropsView::TAG => 2,
            _ => 0,
        };
        columns.resize(columns.len() + known, &[]);
        columns.extend([&b"a later column"[..], &[], &[7; 40]]);
        let new = form.write(&columns).unwrap();
        assert_eq!(describe(&new).unwrap(), describe(&old).unwrap(), "{name}");
    }
}

#[test]
fn a_later_reader_finds_its_optional_columns_empty_in_old_bytes() {
    for (name, _) in samples() {
        let old = std::fs::read(golden_path(name)).unwrap();
        let (form, mut columns) = split_by_the_manual(&old);
        let required = columns.len();
        let read: [_; 16] = form.open_with_optional(&old, required).unwrap();
        assert_eq!(read[..required], columns, "{name}");
        assert!(read[required..].iter().all(|it| it.is_empty()), "{name}");

        columns.push(b"a later column");
        let new = form.write(&columns).unwrap();
        let read: [_; 16] = form.open_with_optional(&new, required).unwrap();
        assert_eq!(read[..=required], columns, "{name}");
        let cut_short = form.open_with_optional::<16>(&new[..new.len() - 1], required);
        assert!(
            cut_short.is_err(),
            "{name}: damage must not pass for absence"
        );
    }
}

#[test]
fn a_missing_required_column_is_refused() {
    for (name, _) in samples() {
        let old = std::fs::read(golden_path(name)).unwrap();
        let (form, columns) = split_by_the_manual(&old);
        let short = form.write(&columns[..columns.len() - 1]).unwrap();
        let error = describe(&short).unwrap_err().to_string();
        assert!(error.ends_with("a column is missing"), "{name}: {error}");
    }
}
