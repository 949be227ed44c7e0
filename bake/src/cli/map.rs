//! `openacre map`

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use indicatif::HumanBytes;
use openacre::World;
use openacre::worldpart::{Bounds, Grid};

use super::Outcome;
use super::chart::{Chart, FAINT, INK, LINE, PAPER, extent, ramp};
use super::inputs::open_world;
use super::values::corners;
use super::wording::counted;

/// More would make a picture that nothing opens.
const MAX_PIXELS: f64 = 2e8;

/// Draw each grid's cells from above, coloured by their bytes
#[derive(clap::Args)]
#[command(after_help = "\
There is a panel for each grid and HLOD level. Layers and storeys of one square are added together. An
orange box shows where a cell's content, and so its range, reaches far outside its square.

Examples:
  openacre map baked -o map.png
  openacre map baked --grid near --level 0 --region 0,0,1000,1000 --size 1200 -o village.png")]
pub(crate) struct Args {
    /// The baked world
    #[arg(value_name = "DIR")]
    world: PathBuf,
    /// The picture to write
    #[arg(short, long, value_name = "FILE.png")]
    output: PathBuf,
    /// Draw only this grid
    #[arg(long, value_name = "NAME")]
    grid: Option<String>,
    /// Draw only this HLOD level
    #[arg(long, value_name = "N")]
    level: Option<u16>,
    /// Draw only this rectangle, in metres
    #[arg(long, value_name = "X0,Z0,X1,Z1", allow_hyphen_values = true, value_parser = corners)]
    region: Option<[f64; 4]>,
    /// Count each cell's assets too
    #[arg(long)]
    assets: bool,
    /// The longer side of each panel, in pixels
    #[arg(long, value_name = "N", default_value_t = 560, value_parser = clap::value_parser!(u16).range(64..=8192))]
    size: u16,
}

/// The lowest x and z, then the highest.
type Rectangle = [[f64; 2]; 2];

struct Panel<'a> {
    grid: &'a Grid,
    level: u16,
    cells: u64,
    /// By split depth, column and row: the bytes, and the box round the content.
    squares: BTreeMap<(u16, i32, i32), (u64, Bounds)>,
}

pub(crate) fn run(args: Args) -> Outcome {
    let (world, mut panels) = (open_world(&args.world)?, Vec::new());
    let is_chosen = |grid: &&Grid| args.grid.as_ref().is_none_or(|it| *it == grid.name);
    for grid in world.grids().iter().filter(is_chosen) {
        for level in (0..=grid.hlod_levels).filter(|&it| args.level.is_none_or(|level| level == it))
        {
            panels.push(Panel::read(&world, grid, level, args.assets)?);
        }
    }
    panels.retain(|it| it.cells > 0);
    if panels.is_empty() {
        let folder = args.world.display();
        return Err(format!(
            "{folder}: there are no such cells; `openacre inspect` lists the grids"
        )
        .into());
    }
    let [min, max] = match args.region {
        Some([x0, z0, x1, z1]) => [[x0.min(x1), z0.min(z1)], [x0.max(x1), z0.max(z1)]],
        None => {
            let all = panels
                .iter()
                .flat_map(|it| it.squares.values().map(|it| it.1));
            under(&all.reduce(|a, b| a.union(b)).expect("panels have cells"))
        }
    };
    let area = [min, [0, 1].map(|axis| max[axis].max(min[axis] + 1.0))];
    draw(&panels, area, args.size.into())?.save(&args.output)?;
    Ok(writeln!(
        io::stdout(),
        "{}: {}",
        args.output.display(),
        counted(panels.len(), "panel")
    )?)
}

fn under(Bounds { min, max }: &Bounds) -> Rectangle {
    [[min[0], min[2]], [max[0], max[2]]]
}

fn draw(panels: &[Panel<'_>], area @ [min, max]: Rectangle, side: f64) -> Outcome<Chart> {
    let zoom = side / (max[0] - min[0]).max(max[1] - min[1]);
    let size = [0, 1].map(|axis| (max[axis] - min[axis]) * zoom);
    let step = [size[0].max(420.0) + LINE, size[1] + 5.5 * LINE];
    let across = (panels.len() as f64).sqrt().ceil() as usize;
    let whole = [
        across as f64 * step[0] + LINE,
        panels.len().div_ceil(across) as f64 * step[1] + 2.0 * LINE,
    ];
    if whole[0] * whole[1] > MAX_PIXELS {
        return Err(
            "the picture would be too large; lower --size, or choose a --grid or a --level".into(),
        );
    }
    let mut chart = Chart::new(whole);
    chart.write([LINE, 0.6 * LINE], &extent(min, max), FAINT);
    for (place, panel) in panels.iter().enumerate() {
        let [left, top] = [
            LINE + (place % across) as f64 * step[0],
            2.0 * LINE + (place / across) as f64 * step[1],
        ];
        panel.draw(&mut chart, [left, top], area, zoom);
    }
    Ok(chart)
}

impl<'a> Panel<'a> {
    fn read(world: &World, grid: &'a Grid, level: u16, with_assets: bool) -> Outcome<Self> {
        let mut panel = Self {
            grid,
            level,
            cells: 0,
            squares: BTreeMap::new(),
        };
        for (_, id) in world.blocks_of(grid.id(), level)? {
            for cell in world.block(id)?.cells() {
                let (key, bounds) = (cell.key(), cell.bounds());
                let assets = cell.assets().filter(|_| with_assets).map(|it| it.bytes());
                let square = panel
                    .squares
                    .entry((key.depth, key.x, key.z))
                    .or_insert((0, bounds));
                *square = (
                    square.0 + cell.bytes() + assets.sum::<u64>(),
                    square.1.union(bounds),
                );
                panel.cells += 1;
            }
        }
        Ok(panel)
    }

    fn draw(&self, chart: &mut Chart, [left, top]: [f64; 2], [min, max]: Rectangle, zoom: f64) {
        let (corner, size) = ([left, top + 2.0 * LINE], self.grid.cell_size_at(self.level));
        let shown = |[low, high]: Rectangle| {
            let touches = (0..2).all(|axis| low[axis] < max[axis] && high[axis] > min[axis]);
            let pixel = |at: [f64; 2]| {
                [0, 1].map(|it| corner[it] + (at[it].clamp(min[it], max[it]) - min[it]) * zoom)
            };
            touches.then(|| [low, high].map(pixel))
        };
        let bytes = || self.squares.values().map(|it| it.0);
        let ends = [bytes().min(), bytes().max()].map(|it| it.unwrap_or(1).max(1));
        // Sizes spread over orders of magnitude.
        let share = |bytes: u64| {
            (bytes as f64 / ends[0] as f64).ln() / (ends[1] as f64 / ends[0] as f64).ln().max(1e-9)
        };
        let [low, high] = shown([min, max]).expect("an area touches itself");
        chart.fill(low, high, FAINT, 0.08);
        let mut stretched = Vec::new();
        for (&(depth, x, z), (bytes, bounds)) in &self.squares {
            let side = size / f64::from(1 << depth.min(30));
            let square = [0.0, 1.0].map(|step| [x, z].map(|at| (f64::from(at) + step) * side));
            if let Some([low, high]) = shown(square) {
                chart.fill(low, high, ramp(share(*bytes)), 1.0);
                if side * zoom >= 4.0 {
                    chart.outline(low, high.map(|it| it + 1.0), PAPER, 0.3);
                }
            }
            let content = under(bounds);
            if (0..2).any(|it| {
                (square[0][it] - content[0][it]).max(content[1][it] - square[1][it]) > size / 2.0
            }) {
                stretched.extend(shown(content));
            }
        }
        for [low, high] in stretched {
            chart.outline(low, high, [255, 150, 60], 0.9);
        }

        let range = if self.grid.always_loaded {
            "always loaded".to_owned()
        } else {
            format!("range {} m", self.grid.range_at(self.level))
        };
        let level = if self.level > 0 {
            format!(", HLOD {}", self.level)
        } else {
            String::new()
        };
        chart.write([left, top], &format!("{}{level}", self.grid.name), INK);
        let totals = format!(
            "{} of {size} m, {range}, {}",
            counted(self.cells, "cell"),
            HumanBytes(bytes().sum())
        );
        chart.write([left, top + 0.9 * LINE], &totals, FAINT);
        let ends = ends.map(|it| HumanBytes(it).to_string());
        chart.legend([left, high[1] + 0.5 * LINE], 260.0, [&ends[0], &ends[1]]);
    }
}
