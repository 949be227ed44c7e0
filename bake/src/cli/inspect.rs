//! `openacre inspect`

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use indicatif::HumanBytes;
use openacre::mesh_core::heightmap;
use openacre::source::{Input, Terrain};
use openacre::worldpart::Bounds;
use openacre::{World, WorldSource, inspect};
use serde::Serialize;

use super::Outcome;
use super::values::spot;
use super::wording::counted;

/// Show what a baked world holds, or describe a heightmap
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre inspect baked                      # a summary
  openacre inspect baked --json               # every cell
  openacre inspect baked --bytes              # its bytes by kind, on disk and decoded
  openacre inspect baked --cell near.3.2      # one cell in detail
  openacre inspect baked --entity start       # one entity, and the cell that holds it
  openacre inspect baked --at 250,-40         # the ground's height there
  openacre inspect hills.tif                  # a heightmap's size, spacing and heights
  openacre inspect world.toml                 # the same, with the keys of [terrain] applied")]
#[command(group = clap::ArgGroup::new("part").args(["bytes", "cell", "entity", "at"]))]
pub(crate) struct Args {
    /// A baked world's folder, a heightmap or a world file
    path: PathBuf,
    /// Break the world's bytes down by kind
    #[arg(long)]
    bytes: bool,
    /// Show one cell in detail
    #[arg(long, value_name = "ID")]
    cell: Option<String>,
    /// Show one entity
    #[arg(long, value_name = "ID")]
    entity: Option<String>,
    /// Show the terrain's height at this place
    #[arg(long, value_name = "X,Z", allow_hyphen_values = true, value_parser = spot)]
    at: Option<[f64; 2]>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Outcome {
    let out = &mut BufWriter::new(io::stdout().lock());
    if args.path.is_file() {
        show_file(out, &args)?
    } else {
        show_baked(out, &args)?
    }
    Ok(out.flush()?)
}

fn show_file(out: &mut impl Write, args: &Args) -> Outcome {
    let file = args.path.display();
    if args.bytes || args.cell.is_some() || args.entity.is_some() || args.at.is_some() {
        return Err(format!(
            "{file}: --bytes, --cell, --entity and --at need a baked world's folder"
        )
        .into());
    }
    let terrain = if (args.path.extension()).is_some_and(|it| it.eq_ignore_ascii_case("toml")) {
        inspect::heightmap(&WorldSource::read(&args.path)?)?
    } else {
        let field = heightmap::read(&args.path, &Default::default())?;
        let mut source = WorldSource::default();
        source.terrain = Some(Terrain::new(Input::memory(field)));
        inspect::heightmap(&source).map_err(|cause| format!("{file}: {cause}"))?
    };
    Ok(match terrain {
        _ if args.json => print_json(out, &serde_json::json!({ "heightmap": terrain })),
        Some(terrain) => print_heightmap(out, &terrain),
        None => writeln!(out, "{file} has no [terrain]"),
    }?)
}

fn show_baked(out: &mut impl Write, args: &Args) -> Outcome {
    let world = World::open(&args.path)?;
    let missing = |what, id| {
        format!(
            "{}: there is no {what} {id:?}; --json lists them all",
            args.path.display()
        )
    };
    if let Some(id) = &args.cell {
        let cell = inspect::cell(&world, id)?.ok_or_else(|| missing("cell", id))?;
        if args.json {
            print_json(out, &cell)?
        } else {
            print_cell(out, &cell)?
        }
    } else if let Some(id) = &args.entity {
        let entity = inspect::entity(&world, id)?.ok_or_else(|| missing("entity", id))?;
        if args.json {
            print_json(out, &entity)?
        } else {
            print_entity(out, &entity)?
        }
    } else if let Some(at @ [x, z]) = args.at {
        let ground = inspect::ground_at(&world, at)?
            .ok_or_else(|| format!("{}: there is no terrain at {x},{z}", args.path.display()))?;
        if args.json {
            print_json(out, &ground)?
        } else {
            let (y, cell) = (ground.position[1], ground.cell);
            writeln!(out, "ground  {x},{y:.3},{z}\ncell    {cell}")?
        }
    } else if args.bytes {
        let kinds = inspect::bytes_by_kind(&world)?;
        if args.json {
            print_json(out, &serde_json::json!({ "kinds": kinds }))?
        } else {
            print_kinds(out, &kinds)?
        }
    } else if args.json {
        print_listing(out, &world)?;
    } else {
        print_summary(out, &world)?;
    }
    Ok(())
}

fn print_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

/// One document with a cell on each line, written as the cells are read.
fn print_listing(out: &mut impl Write, world: &World) -> Outcome {
    let (grids, bounds) = (
        serde_json::to_string(world.grids())?,
        serde_json::to_string(&world.bounds())?,
    );
    write!(
        out,
        r#"{{"hash":"{}","bounds":{bounds},"grids":{grids},"layers":{},"cells":["#,
        world.hash(),
        serde_json::to_string(world.layers())?
    )?;
    for (index, cell) in inspect::cells(world)?.enumerate() {
        let comma = if index == 0 { "" } else { "," };
        write!(out, "{comma}\n{}", serde_json::to_string(&cell?)?)?;
    }
    Ok(writeln!(out, "\n]}}")?)
}

fn print_summary(out: &mut impl Write, world: &World) -> Outcome {
    let summary = inspect::summary(world)?;
    writeln!(out, "world   {}", world.hash())?;
    writeln!(
        out,
        "bounds  {}",
        world.bounds().map_or("none".into(), span)
    )?;
    writeln!(
        out,
        "cells   {} ({})",
        world.cell_count(),
        HumanBytes(world.cell_bytes())
    )?;
    writeln!(out, "assets  {}", totals(&summary.assets))?;
    writeln!(
        out,
        "\n{:12} {:>9} {:>9} {:>9} {:>12}  largest",
        "grid", "cell size", "range", "cells", "bytes"
    )?;
    for inspect::GridSummary {
        grid,
        cells,
        bytes,
        largest,
        ..
    } in &summary.grids
    {
        let largest = largest.as_ref().map_or("none".into(), |(id, bytes)| {
            format!("{id} ({})", HumanBytes(*bytes))
        });
        let (name, size, range, bytes) = (
            &grid.name,
            grid.cell_size,
            grid.loading_range,
            HumanBytes(*bytes).to_string(),
        );
        writeln!(
            out,
            "{name:12} {size:>7} m {range:>7} m {cells:>9} {bytes:>12}  {largest}"
        )?;
    }
    Ok(())
}

fn print_kinds(out: &mut impl Write, kinds: &[inspect::KindBytes]) -> io::Result<()> {
    let sum =
        |of: fn(&inspect::KindBytes) -> u64| kinds.iter().map(of).fold(0, u64::saturating_add);
    let (all_stored, all) = (sum(|it| it.stored_bytes), sum(|it| it.bytes));
    writeln!(
        out,
        "{:14}{:>10}{:>13}{:>8}{:>13}",
        "", "count", "on disk", "share", "in a budget"
    )?;
    let mut line = |name: &str, count: String, stored: u64, bytes: u64| {
        let share = 100.0 * stored as f64 / all_stored.max(1) as f64;
        let [stored, bytes] = [stored, bytes].map(|it| HumanBytes(it).to_string());
        writeln!(
            out,
            "{name:14}{count:>10}{stored:>13}{share:>7.1}%{bytes:>13}"
        )
    };
    for it in kinds {
        let holder = format!("{:?}", it.holder).to_lowercase();
        let name = format!("{holder:8} {}", it.kind);
        line(&name, it.count.to_string(), it.stored_bytes, it.bytes)?;
    }
    line("all", String::new(), all_stored, all)
}

fn print_cell(out: &mut impl Write, detail: &inspect::CellDetail) -> io::Result<()> {
    let cell = &detail.cell;
    let sections: Vec<_> = detail
        .sections
        .iter()
        .map(|(tag, bytes)| format!("{tag} ({})", HumanBytes(*bytes)))
        .collect();
    writeln!(
        out,
        "cell       {} ({}), priority {}",
        cell.id,
        HumanBytes(cell.bytes),
        cell.priority
    )?;
    writeln!(out, "hash       {}", cell.hash)?;
    writeln!(out, "origin     {:?}", detail.origin)?;
    writeln!(out, "bounds     {}", span(cell.bounds))?;
    writeln!(out, "sections   {}", sections.join(", "))?;
    writeln!(out, "assets     {}", totals(&cell.assets))?;
    writeln!(out, "materials  {:?}", detail.materials)?;
    if let Some(layer) = &cell.layer {
        writeln!(out, "layer      {layer:?}")?;
    }
    if !cell.replaces.is_empty() {
        writeln!(out, "replaces   {}", cell.replaces.join(", "))?;
    }
    if let Some(inspect::Terrain {
        samples: [columns, rows],
        holes,
        layers,
        ..
    }) = &detail.terrain
    {
        writeln!(
            out,
            "terrain    {columns} by {rows} samples, {}, painted with {layers:?}",
            counted(*holes, "hole")
        )?;
    }
    for (name, count) in &cell.plants {
        writeln!(out, "plants     {count} of {name:?}")?;
    }
    for name in &detail.grass {
        writeln!(out, "grass      {name:?}")?;
    }
    for prop in &detail.instances {
        writeln!(
            out,
            "prop       {:?}: {}, model {}",
            prop.name,
            span(prop.bounds),
            prop.model
        )?;
    }
    cell.entities
        .iter()
        .try_for_each(|id| writeln!(out, "entity     {id:?}"))
}

fn print_entity(out: &mut impl Write, entity: &inspect::Entity) -> io::Result<()> {
    writeln!(out, "entity      {}", entity.id)?;
    writeln!(out, "class       {}", entity.class)?;
    writeln!(out, "cell        {}", entity.cell)?;
    writeln!(out, "position    {:.3?}", entity.position)?;
    writeln!(out, "rotation    {:.4?}", entity.rotation)?;
    writeln!(out, "scale       {:.3?}", entity.scale)?;
    writeln!(out, "properties  {}", entity.properties)
}

fn print_heightmap(out: &mut impl Write, map: &inspect::Heightmap) -> io::Result<()> {
    let ([columns, rows], [least, most]) = (map.samples, map.stored_range.map(|it| it as f32));
    writeln!(out, "samples       {columns} by {rows}")?;
    match map.spacing.zip(map.size) {
        Some(([x, z], [width, depth])) => writeln!(
            out,
            "spacing       {x:.3} by {z:.3} m\nsize          {width:.1} by {depth:.1} m"
        )?,
        None => writeln!(
            out,
            "spacing       unknown; a bake needs `spacing` in [terrain]"
        )?,
    }
    writeln!(out, "stored        {least} to {most}")?;
    if map.unitless {
        return writeln!(
            out,
            "height scale  unknown; give `height_scale` in [terrain]"
        );
    }
    writeln!(out, "height scale  {}", map.height_scale)?;
    let [low, high] = map.height_range;
    writeln!(out, "heights       {low:.2} to {high:.2} m")
}

fn span(Bounds { min, max }: Bounds) -> String {
    format!("{min:.1?} to {max:.1?}")
}

/// Reads as: `2 IMAG (1.20 MiB), 14 MESH (310.00 KiB)`.
fn totals(assets: &[inspect::Asset]) -> String {
    let mut kinds = BTreeMap::new();
    for asset in assets {
        let (count, bytes) = kinds.entry(&asset.kind).or_insert((0, 0));
        (*count, *bytes) = (*count + 1, asset.bytes.saturating_add(*bytes));
    }
    let parts: Vec<_> = kinds
        .iter()
        .map(|(kind, (count, bytes))| format!("{count} {kind} ({})", HumanBytes(*bytes)))
        .collect();
    if parts.is_empty() {
        "none".into()
    } else {
        parts.join(", ")
    }
}
