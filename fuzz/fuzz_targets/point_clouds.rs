//! Houdini geometry, CSV, PLY and glTF points, layer files, and tables of props.

#![no_main]

use std::collections::BTreeSet;
use std::io;

use openacre::source::{Grid, Input, Placements};
use openacre::{BakeSettings, MemoryStorage, WorldSource};
use openacre_files::decode_text;
use openacre_foliage::formats::{self, DecimalMark, Settings, Space};
use openacre_fuzz::{named, pick};
use openacre_mesh_core::IndexedMesh;

openacre_fuzz::target!(seeds, run);

const NAMES: [&str; 6] = ["a.geo", "a.csv", "a.ply", "a.glb", "layer", "props"];

const CSV: &str = "Orchard\nP;N[x];N[y];N[z];up;pscale;pivot;rot;name;id\n\
    \"(1, 2, 3)\";0,5;1;0;0 1 0;1,5;[0 0 1];(0 0 0 1);pine;7\n\"(4, 5, 6)\";;;;;;;;oak;7\n";
const UNREAL: &str = "Name,Location,Rotation,Scale3D\n\
    oak,\"(X=1,Y=2,Z=3)\",\"(Pitch=0,Yaw=90,Roll=0)\",\"(X=1,Y=1,Z=2)\"\n";
const PLY: &str = "ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\nproperty float y\n\
    property float z\nproperty float yaw\nproperty float scale\nproperty int type\nend_header\n\
    1 2 3 90 1 0\n4 5 6 0 2 1\n";
const PAGED: &str = r#"["pointcount",3,"primitivecount",1,"attributes",["pointattributes",[
[["name","P"],["values",["size",3,"pagesize",2,"packing",[2,1],"constantpageflags",[[false,false],[true,false]],"rawpagedata",[1,2,3,4,5,6,7,8]]]],
[["name","transform"],["values",["size",9,"pagesize",4,"constantpageflags",[[true]],"rawpagedata",[1,0,0,0,2,0,1,0,1]]]]],
"globalattributes",[[["name","instance"],["strings",["pine"],"indices",["size",1,"arrays",[[0]]]]]]]]"#;
const BINARY: &[u8] = b"\x7fNSJb[+\x01\x0apointcount&\x01\x11\x02'\x0aattributes['\x0fpointattributes[[\
    {'\x04name'\x01P}['\x06values['\x04size\x12\x03\0'\x08pagesize\x13\x01\0\0\0\
    '\x11constantpageflags[@\x10\x02\x01\0\0\0]'\x0brawpagedata@\x18\x06\0\x3c\0\x40\0\x42\0\x44\0\x45\0\x46]]]]]]";
const LAYER: &str = "# openacre foliage layer 1 hand\nid,type,x,y,z,qx,qy,qz,qw,sx,sy,sz,state\n\
    i1c0ffee5a17d2b90,oak,120.5,-0.3,80,0,0.70711,0,0.70711,1.4,1.4,1.4,ground\n\
    i5f0c2a9e41d7b388,\"'=a,b\",118.2,0,77.9,0,0,0,1,1,1,1,deleted\n";
const PROPS: [&str; 2] = [
    "name,x,y,z,yaw,scale,priority,grid\noak,1.5,2,3,90,2,1,near\nTotal,4,5,6,,,,\n",
    "sep=;\nPos X (m);y;z;qx;qy;qz;qw;sx;sy;sz;on_ground\n1.234,5;2;3;0;0,6;0;0,8;1;-2;1;no\n",
];

/// A `.geo.sc` of one chunk: a shuffled block of four streams, of which the last is LZ4.
fn compressed(text: &str) -> Vec<u8> {
    let plain = format!("{text:512}").into_bytes();
    let mut block = Vec::new();
    for byte in 0..4 {
        let mut stream = Vec::from_iter(plain.iter().copied().skip(byte).step_by(4));
        if byte == 3 {
            // 113 bytes as they are, a match of 10 spaces, and the last 5.
            stream = [&[0xf6, 98], &stream[..113], &[1, 0, 0x50], &stream[123..]].concat();
        }
        block.extend(
            (stream.len() as u32)
                .to_le_bytes()
                .into_iter()
                .chain(stream),
        );
    }
    let header = [0x0421_0102, 512, 512, 20 + block.len() as u32, 20].map(u32::to_le_bytes);
    [
        &b"scf1"[..],
        &[0; 8],
        header.as_flattened(),
        &block,
        &[0; 8],
        b"1fcs",
    ]
    .concat()
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = vec![
        named(&NAMES, "layer", LAYER),
        named(&NAMES, "a.csv", UNREAL),
    ];
    seeds[1][0] |= 1 << 3;
    seeds.extend(PROPS.map(|it| named(&NAMES, "props", it)));
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [
        ("a.csv", CSV.as_bytes()),
        ("a.ply", PLY.as_bytes()),
        ("a.geo", PAGED.as_bytes()),
        ("a.geo", BINARY),
        ("a.geo", &compressed(PAGED)),
    ] {
        seeds.push(named(&NAMES, name, bytes));
        let points = formats::read_bytes(name, bytes, &Settings::default()).unwrap();
        for name in ["a.geo", "a.csv", "a.glb"] {
            let path = folder.path().join(name);
            formats::write(&points, &path).unwrap();
            seeds.push(named(&NAMES, name, std::fs::read(path).unwrap()));
        }
    }
    seeds
}

fn run(input: &[u8]) -> Option<()> {
    let (name, flags, bytes) = pick(&NAMES, input)?;
    match name {
        "layer" => return read_layer(&decode_text(bytes)),
        "props" => return bake_props(&decode_text(bytes)),
        "a.glb" if names_a_file(bytes) => return None,
        _ => {}
    }
    let mut settings = Settings::default();
    settings.space = [Space::Houdini, Space::Unreal][usize::from(flags & 1)];
    settings.decimal = (flags & 2 != 0).then_some(DecimalMark::Comma);
    settings.type_attribute = (flags & 4 != 0).then(|| "name".into());
    let points = formats::read_bytes(name, bytes, &settings).ok()?;
    let ids: BTreeSet<_> = points.instances.iter().map(|it| it.id).collect();
    assert_eq!(ids.len(), points.instances.len());
    Some(())
}

/// Such a glTF would be followed onto the disk.
fn names_a_file(bytes: &[u8]) -> bool {
    let mut is_asked = false;
    _ = openacre_mesh_core::formats::read_bytes("a.glb", bytes, |_| {
        is_asked = true;
        Err(io::ErrorKind::NotFound.into())
    });
    is_asked
}

fn read_layer(text: &str) -> Option<()> {
    let layer = formats::layer_from_text(text).ok()?;
    let again = formats::layer_from_text(&formats::layer_to_text(&layer)).expect("we wrote it");
    assert_eq!(again.entries.len(), layer.entries.len());
    Some(())
}

fn bake_props(text: &str) -> Option<()> {
    // These columns would be followed onto the disk.
    let letters = text
        .to_lowercase()
        .replace(|it: char| !it.is_alphanumeric(), "");
    (!letters.contains("mesh") && !letters.contains("model")).then_some(())?;
    let corners = vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 1.0]];
    let mut table = Placements::new(Input::memory(text.to_owned()));
    table.mesh = Some(Input::memory(
        IndexedMesh::new(corners, vec![[0, 1, 2]]).into(),
    ));
    let mut source = WorldSource::default();
    source.grids.push(Grid::new("near", 64.0, 256.0));
    source.placements.push(table);
    let baked = openacre::bake_in_memory(&source, &MemoryStorage::new(), &BakeSettings::default());
    baked.ok().map(drop)
}
