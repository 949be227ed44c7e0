//! `openacre inspect`

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use indicatif::HumanBytes;
use openacre::worldpart::Bounds;
use openacre::{World, inspect};
use serde::Serialize;

use super::Outcome;
use super::wording::counted;

/// Show what a baked world holds
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre inspect baked                      # a summary
  openacre inspect baked --json               # every cell
  openacre inspect baked --cell near.3.2      # one cell in detail
  openacre inspect baked --entity start       # one entity, and the cell that holds it")]
pub(crate) struct Args {
    /// The baked world
    #[arg(value_name = "DIR")]
    world: PathBuf,
    /// Show one cell in detail
    #[arg(long, value_name = "ID", conflicts_with = "entity")]
    cell: Option<String>,
    /// Show one entity
    #[arg(long, value_name = "ID")]
    entity: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Outcome {
    let world = World::open(&args.world)?;
    let missing = |what, id| {
        format!(
            "{}: there is no {what} {id:?}; --json lists them all",
            args.world.display()
        )
    };
    let out = &mut BufWriter::new(io::stdout().lock());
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
    } else if args.json {
        print_listing(out, &world)?;
    } else {
        print_summary(out, &world)?;
    }
    Ok(out.flush()?)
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
