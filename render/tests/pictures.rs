//! Drawing from plain arrays, and the PNG encoder.

use openacre_render::{
    Camera, Compression, Error, IDENTITY, Mipmap, Part, Picture, Pixels, Settings, Texels,
    encode_png,
};
use png::{BitDepth, ColorType};

const POSITIONS: [[f64; 3]; 3] = [[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [0.0, 2.0, 0.0]];

fn draw(part: &Part<'_>) -> Result<Picture, Error> {
    let mut settings = Settings::default();
    settings.size = [32, 32];
    Camera::new(&settings, POSITIONS.into_iter())?.draw([(part, IDENTITY)])
}

#[test]
fn a_part_with_no_normals_is_lit_by_those_of_its_faces() {
    let mut part = Part::new(&POSITIONS, &[[0, 1, 2]]);
    let flat = draw(&part).unwrap();
    part.normals = &[[0.0, 0.0, 1.0]; 3];
    assert_eq!(draw(&part).unwrap(), flat);
    part.normals = &[[0.0, 1.0, 0.0]; 3];
    assert_ne!(draw(&part).unwrap(), flat);
}

#[test]
fn a_part_with_no_triangles_leaves_the_background() {
    let picture = draw(&Part::new(&[], &[])).unwrap();
    assert_eq!(picture.pixels, [Settings::default().background; 32 * 32]);
}

#[test]
fn arrays_that_do_not_fit_together_are_refused() {
    let mut part = Part::new(&POSITIONS, &[[0, 1, 3]]);
    assert!(draw(&part).unwrap_err().to_string().contains("vertex 3"));
    (part.triangles, part.normals) = (&[[0, 1, 2]], &[[0.0, 0.0, 1.0]]);
    assert!(draw(&part).unwrap_err().to_string().contains("1 normals"));
    assert!(Mipmap::new([2, 2], vec![[0; 4]; 3], Texels::Opaque).is_err());
    assert!(Mipmap::new([0, 0], Vec::new(), Texels::Opaque).is_err());
    assert!(encode_png([2, 2], Pixels::Grey(&[0; 3]), Compression::Fast).is_err());
}

#[test]
fn each_kind_of_pixel_decodes_as_it_was_encoded() {
    let cases: [(_, _, &[u8]); 4] = [
        (
            Pixels::Grey(&[1, 2]),
            (ColorType::Grayscale, BitDepth::Eight),
            &[1, 2],
        ),
        (
            Pixels::Grey16(&[0x0102, 0x0304]),
            (ColorType::Grayscale, BitDepth::Sixteen),
            &[1, 2, 3, 4],
        ),
        (
            Pixels::Rgb(&[[1, 2, 3], [4, 5, 6]]),
            (ColorType::Rgb, BitDepth::Eight),
            &[1, 2, 3, 4, 5, 6],
        ),
        (
            Pixels::Rgba(&[[1, 2, 3, 4], [5, 6, 7, 8]]),
            (ColorType::Rgba, BitDepth::Eight),
            &[1, 2, 3, 4, 5, 6, 7, 8],
        ),
    ];
    for (pixels, kind, samples) in cases {
        for compression in [Compression::Fast, Compression::Medium, Compression::Small] {
            let bytes = encode_png([2, 1], pixels, compression).unwrap();
            let mut reader = png::Decoder::new(std::io::Cursor::new(bytes))
                .read_info()
                .unwrap();
            let mut decoded = vec![0; samples.len()];
            let frame = reader.next_frame(&mut decoded).unwrap();
            assert_eq!((frame.width, frame.height), (2, 1));
            assert_eq!((frame.color_type, frame.bit_depth), kind);
            assert_eq!(decoded, samples);
        }
    }
}
