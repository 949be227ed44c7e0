use super::*;
use crate::source::{DecimalMark, WorldSource};

fn read_with(text: &str, change: impl FnOnce(&mut Placements)) -> Result<PlacementTable, String> {
    let mut table = Placements::new(Input::memory(text.to_owned()));
    table.mesh = Some(Input::file("default.obj"));
    change(&mut table);
    let mut source = WorldSource::default();
    source.placements.push(table);
    PlacementTable::read(&Reader::new(&source, Default::default(), None), 0)
        .map_err(|error| error.to_string())
}

fn read(text: &str) -> Result<PlacementTable, String> {
    read_with(text, |_| {})
}

#[test]
fn every_spelling_of_one_table_gives_the_same_props() {
    let mut oak = Prop::new(
        "old oak",
        Input::file("trees/oak.obj"),
        [1234.5, -2.0, 0.25],
    );
    (oak.euler, oak.scale) = (Some([0.0, 90.0, 0.0]), [1.5; 3]);
    for text in [
        "name,mesh,x,y,z,yaw,scale\nold oak,trees/oak.obj,1234.5,-2,0.25,90,1.5",
        "\u{feff}Name, Model, Pos X, Pos Y, Pos Z, Rot Y (deg), Scale\r\n \"old oak\", trees\\oak.obj, 1234.5, −2, .25, 90, 1.5\r\n",
        "sep=;\rname;mesh;x;y;z;yaw;scale\rold oak;trees/oak.obj;1.234,5;-2;0,25;90;1,5\r;;;;;;\r",
        "Trees of \"the north\n\n\tScale\tZ\tY\tX (m)\tyaw\tMESH\tname\n\n\t1,5\t0,25\t-2\t1\u{a0}234,5\t90\ttrees/oak.obj\told oak\t\n",
        "name,mesh,Px,Py,Pz,ry,pscale\n# planted in spring, by hand\nold oak,trees/oak.obj,\"1,234.5\",-2e0,0.25,90,1.5\nname,mesh,Px,Py,Pz,ry,pscale\n",
    ] {
        let table = read(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!((table.rows.len(), &table.kinds[0].1), (1, &oak), "{text:?}");
        assert!(table.warnings.is_empty());
    }
}

#[test]
fn four_rotation_columns_are_a_quaternion_and_scales_multiply() {
    let table = read(
        "x,y,z,rot_w,rot_x,rot_y,rot_z,scale,sx,sy,sz\n0,0,0,0.8,0,0.6,0,2,1,-2,3\n1,1,1,,,,,,,,",
    )
    .unwrap();
    let [turned, plain] = &table.rows[..] else {
        panic!("two rows")
    };
    assert_eq!(turned.rotation, [0.0, 0.6, 0.0, 0.8]);
    assert_eq!(turned.scale, [2.0, -4.0, 6.0]);
    assert_eq!([plain.position, plain.scale], [[1.0; 3]; 2]);
    assert_eq!(plain.rotation, [0.0, 0.0, 0.0, 1.0]);
}

#[test]
fn rows_that_differ_only_in_name_pose_and_priority_share_a_kind() {
    let text = "name,x,y,z,priority,material\noak,1,2,3,1,\n,4,5,6,2,\nelm,7,8,9,3,bark";
    let table = read(text).unwrap();
    let rows = [0, 1, 2].map(|it| {
        (
            table.name_of(it),
            table.rows[it].kind(),
            table.rows[it].priority,
        )
    });
    assert_eq!(rows, [("oak", 0, 1), ("", 0, 2), ("elm", 1, 3)]);
    assert_eq!((table.kinds.len(), table.kinds[1].0), (2, 2));
}

#[test]
fn what_is_probably_a_slip_gets_a_warning() {
    for (text, expected) in [
        ("x,y,z,scael\n1,2,3,4", ":1: the column \"scael\""),
        ("x,y,z\n", "no rows"),
        (
            "name,x,y,z\noak,1,2,3\nTotal,1,2,3",
            ":3: the row \"Total\"",
        ),
    ] {
        assert!(
            read(text).unwrap().warnings[0].contains(expected),
            "{text:?}"
        );
    }
}

#[test]
fn a_last_row_of_sums_is_no_prop_but_one_that_is_only_named_so_is() {
    let count = |last: &str| {
        let text = format!("name;x;y;z\noak;1,5;2;3\nelm;10;0;4\n{last}\n;;;\n");
        read(&text).unwrap().rows.len()
    };
    assert_eq!(count("Total;11,5;;7"), 2);
    assert_eq!([count("Total;40;2;7"), count("fir;11,5;2;7")], [3, 3]);
}

#[test]
fn a_declared_decimal_mark_settles_what_is_otherwise_refused() {
    let text = "x\ty\tz\n1,234\t0\t5";
    assert!(read(text).unwrap_err().contains("two ways"));
    for (mark, x) in [(DecimalMark::Point, 1234.0), (DecimalMark::Comma, 1.234)] {
        let table = read_with(text, |table| table.decimal = Some(mark)).unwrap();
        assert_eq!(table.rows[0].position[0], x);
    }
}

#[test]
fn a_table_on_the_ground_needs_no_y() {
    assert!(read("x,z\n1,2").unwrap_err().contains("on_ground"));
    let table = read_with("x,z\n1,2", |table| table.on_ground = true).unwrap();
    assert_eq!(table.rows[0].position, [1.0, 0.0, 2.0]);
}

#[test]
fn a_bad_table_is_refused_with_its_line_and_value() {
    for (text, expected) in [
        ("", ":1: no line names"),
        ("x (ft),y,z\n1,2,3", ":1: no line names"),
        (
            "title\nx,y,z\n\n\n1,2,3\n\n1,two,3",
            ":7: y: \"two\" is not a number",
        ),
        ("x,y,z\n1,NaN,3", ":2: y: \"NaN\" is not a finite"),
        ("x,y,z\n1,,3", ":2: y: it is empty"),
        (
            "x,y,z\n1,5,2,3",
            ":2: the row that starts \"1\" has 4 cells",
        ),
        (
            "x,y,z,scale\n1,2,3",
            ":2: the row that starts \"1\" has 3 cells",
        ),
        (
            "x;y;z\n1,5;2;3\n1.5;2;3",
            ":3: x: \"1.5\" is not a number, or has another",
        ),
        (
            "x;y;z\n1,5;2;3\n1.500;2;3",
            ":3: x: \"1.500\" could be read in two ways",
        ),
        (
            "x,y,z,note\n1,2,3,\"tall\n4,5,6,short",
            ":2: a quotation mark",
        ),
        ("x,y,z,px\n1,2,3,4", ":1: px: it means the same"),
        ("x,y,z,qx,qy,qz\n1,2,3,0,0,0", ":1: a quaternion needs 4"),
        (
            "x,y,z,qx,qy,qz,qw\n1,2,3,0,90,0,1",
            ":2: rotation: [0.0, 90.0, 0.0, 1.0]",
        ),
        ("x,y,z,priority\n1,2,3,0.5", ":2: priority: \"0.5\""),
        ("x,y,z,scale\n1,2,3,0", ":2: scale: 0 would flatten"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.contains(expected), "{text:?} gave {error}");
    }
}
