//! `openacre nav path`, and the searches that `render` draws too.

use std::io::{self, Write};
use std::path::PathBuf;

use openacre::navmesh::{Gravity, NavMesh, PathOptions, Scratch};
use openacre_files as files;
use serde::{Deserialize, Serialize};

use super::Stored;
use crate::cli::Outcome;
use crate::cli::flags::assignment;
use crate::cli::values::point;
use crate::cli::wording::counted;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre nav path level.nav --from 0,0,0 --to 40,3,-12
  openacre nav path baked --pairs pairs.json --cost 3=5 --json")]
pub(super) struct Args {
    #[command(flatten)]
    navmesh: Stored,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    search: Search,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Paths")]
pub(in crate::cli) struct Search {
    /// A JSON file: [{"start": [x,y,z], "end": [x,y,z]}, ...]
    #[arg(long, value_name = "FILE")]
    pairs: Option<PathBuf>,
    /// Where one path starts
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true, requires = "to")]
    from: Option<[f64; 3]>,
    /// Where it ends
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true, requires = "from")]
    to: Option<[f64; 3]>,
    /// How far an end may be from the navmesh, in metres
    #[arg(long, value_name = "N", default_value_t = 2.0, value_parser = reach)]
    reach: f64,
    /// What a metre of an area type costs, or inf to forbid it; may be repeated
    #[arg(long = "cost", value_name = "TYPE=N", value_parser = cost)]
    costs: Vec<(u8, f32)>,
    /// Use the fast search, as costs, links and planets always do, and not the exact one
    #[arg(long)]
    fast: bool,
}

fn reach(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&it: &f64| it >= 0.0)
        .ok_or("expected a distance of 0 or more")
}

fn cost(text: &str) -> Result<(u8, f32), &'static str> {
    let (area, cost) = assignment(text)?;
    area.parse()
        .ok()
        .zip(cost.trim().parse().ok())
        .ok_or("expected an area type and a cost, such as 3=2.5")
}

#[derive(Deserialize)]
struct Pair {
    start: [f64; 3],
    end: [f64; 3],
}

/// A path that follows the ground. If it is not complete, it stops as near to its end as it can.
#[derive(Default, Serialize)]
pub(in crate::cli) struct Found {
    pub(in crate::cli) complete: bool,
    /// Seen from above.
    length: f64,
    pub(in crate::cli) points: Vec<[f64; 3]>,
    /// The ids of the links that it takes.
    links: Vec<u32>,
}

impl Search {
    /// For one path, whose ends may be `reach` from the navmesh.
    pub(in crate::cli) fn between(from: [f64; 3], to: [f64; 3], reach: f64) -> Self {
        Self {
            pairs: None,
            from: Some(from),
            to: Some(to),
            reach,
            costs: Vec::new(),
            fast: false,
        }
    }

    pub(super) fn is_asked(&self) -> bool {
        self.pairs.is_some() || self.from.is_some()
    }

    fn pairs(&self) -> Outcome<Vec<Pair>> {
        let mut pairs: Vec<_> = self
            .from
            .zip(self.to)
            .map(|(start, end)| Pair { start, end })
            .into_iter()
            .collect();
        if let Some(path) = &self.pairs {
            let bytes = files::read_ordinary(path)
                .map_err(|cause| format!("{}: cannot read the file: {cause}", path.display()))?;
            let listed = serde_json::from_str::<Vec<Pair>>(&files::decode_text(&bytes));
            pairs.extend(
                listed.map_err(|cause| format!("{}:{}: {cause}", path.display(), cause.line()))?,
            );
        }
        Ok(pairs)
    }

    pub(in crate::cli) fn run(&self, mesh: &NavMesh) -> Outcome<Vec<Found>> {
        let (mut options, mut scratch) = (PathOptions::default(), Scratch::new());
        for &(area, cost) in &self.costs {
            options.filter.set_cost(area, cost)?;
        }
        let is_plain = matches!(mesh.gravity(), Gravity::Fixed { .. })
            && mesh.tiles().all(|tile| tile.view().links().len() == 0);
        (options.exact, options.partial) = (is_plain && !self.fast && self.costs.is_empty(), true);
        let find = |Pair { start, end }| {
            let nearest = |point, reach| mesh.nearest(point, reach, &options.filter);
            let (goal, mut found) = (nearest(end, self.reach), Found::default());
            if let Some((start, end)) =
                nearest(start, self.reach).zip(goal.or_else(|| nearest(end, f64::INFINITY)))
            {
                let path = mesh.find_path(start, end, &options, &mut scratch)?;
                mesh.follow_surface(path, &mut found.points)?;
                (found.complete, found.length) =
                    (goal.is_some() && path.is_complete(), path.length());
                found.links = path.links().iter().map(|link| link.user_id).collect();
            }
            Ok(found)
        };
        self.pairs()?.into_iter().map(find).collect()
    }
}

pub(super) fn run(args: &Args) -> Outcome {
    if !args.search.is_asked() {
        return Err("give --from and --to, or --pairs".into());
    }
    let (paths, mut out) = (args.search.run(&args.navmesh.read()?)?, io::stdout().lock());
    if args.json {
        return Ok(writeln!(out, "{}", serde_json::json!({ "paths": paths }))?);
    }
    for (path, number) in paths.iter().zip(1..) {
        let (length, count) = (path.length, path.points.len());
        match path.points.last() {
            None => writeln!(
                out,
                "{number}: it starts over {} m from any floor that it may use; correct its y, or raise --reach",
                args.search.reach
            ),
            Some(_) if path.complete => {
                writeln!(
                    out,
                    "{number}: {length:.2} m, through {}",
                    counted(count, "point")
                )
            }
            Some(last) => writeln!(
                out,
                "{number}: not complete; it stops after {length:.2} m, at {last:.2?}"
            ),
        }?;
    }
    Ok(())
}
