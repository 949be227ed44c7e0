//! Draws a pyramid and its glass twin on a chessboard.
//!
//! `cargo run -p openacre-render --example chessboard` writes `chessboard.png`.

use openacre_render::{
    AlphaMode, Camera, Filter, IDENTITY, Mipmap, Part, Settings, Texels, Texture,
};

const FLOOR: [[f64; 3]; 4] = [
    [-4.0, 0.0, -4.0],
    [-4.0, 0.0, 4.0],
    [4.0, 0.0, 4.0],
    [4.0, 0.0, -4.0],
];
const PYRAMID: [[f64; 3]; 5] = [
    [-1.0, 0.0, -1.0],
    [-1.0, 0.0, 1.0],
    [1.0, 0.0, 1.0],
    [1.0, 0.0, -1.0],
    [0.0, 2.5, 0.0],
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (light, dark) = ([230, 220, 200, 255], [70, 50, 40, 255]);
    let squares = Mipmap::new([2, 2], vec![light, dark, dark, light], Texels::Opaque)?;
    let mut texture = Texture::new(&squares, &[[0.0, 0.0], [0.0, 4.0], [4.0, 4.0], [4.0, 0.0]]);
    texture.sampler.mag_filter = Filter::Nearest;
    let mut board = Part::new(&FLOOR, &[[0, 1, 2], [0, 2, 3]]);
    board.base_color_texture = Some(texture);

    let mut stone = Part::new(&PYRAMID, &[[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]]);
    stone.base_color = [0.8, 0.2, 0.1, 1.0];
    let mut glass = stone;
    (glass.base_color, glass.alpha_mode) = ([0.1, 0.4, 0.9, 0.5], AlphaMode::Blend);

    let at = |x: f64, z: f64| [IDENTITY[0], IDENTITY[1], IDENTITY[2], [x, 0.0, z, 1.0]];
    let camera = Camera::new(&Settings::default(), FLOOR.into_iter().chain(PYRAMID))?;
    let picture = camera.draw([
        (&board, IDENTITY),
        (&stone, at(-2.0, 0.0)),
        (&glass, at(2.0, 1.0)),
    ])?;
    std::fs::write("chessboard.png", picture.to_png()?)?;
    println!("wrote chessboard.png");
    Ok(())
}
