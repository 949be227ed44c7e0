//! Prints each benchmark's ratio beside its target.

use std::collections::BTreeMap;

use clap::Parser;
use openacre_benches::{ROWS, memory};
use serde_json::json;

/// Times Openacre beside its baselines. A ratio is the baseline's time divided by ours.
#[derive(Parser)]
struct Arguments {
    /// Only the rows whose names start with this; `memory` picks the memory figures
    #[arg(default_value = "")]
    prefix: String,
    /// Print one JSON document, and the table on stderr
    #[arg(long)]
    json: bool,
    /// Be the process whose memory is measured
    #[arg(long, hide = true, num_args = 2)]
    subject: Option<Vec<String>>,
}

fn main() {
    let Arguments {
        prefix,
        json,
        subject,
    } = Arguments::parse();
    if let Some([role, path]) = subject.as_deref() {
        return memory::be_subject(role, path.as_ref());
    }
    let show = |line: String| {
        if json {
            eprintln!("{line}")
        } else {
            println!("{line}")
        }
    };
    let verdict = |is_met: bool| if is_met { "met   " } else { "MISSED" };
    let (mut ratios, mut seconds, mut figures) =
        (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for row in ROWS.iter().filter(|row| row.name.starts_with(&prefix)) {
        let medians = row.measure();
        let ratio = medians[0].1.div_duration_f64(medians[1].1);
        let times: Vec<_> = medians
            .iter()
            .map(|(side, time)| format!("{side} {time:.1?}"))
            .collect();
        let verdict = verdict(ratio >= row.target);
        show(format!(
            "{:22}{ratio:>9.2}  at least {:<6}{verdict}  {}",
            row.name,
            row.target,
            times.join(", ")
        ));
        ratios.insert(row.name, ratio);
        seconds.insert(
            row.name,
            medians
                .iter()
                .map(|(side, time)| (*side, time.as_secs_f64()))
                .collect::<BTreeMap<_, _>>(),
        );
    }
    for line in memory::LINES
        .iter()
        .filter(|line| line.name.starts_with(&prefix))
    {
        let (figure, detail) = (line.measure)();
        show(format!(
            "{:22}{figure:>9.2}  at most  {:<6}{}  {detail}",
            line.name,
            line.limit,
            verdict(figure <= line.limit)
        ));
        figures.insert(line.name, figure);
    }
    if ratios.is_empty() && figures.is_empty() {
        eprintln!("error: no benchmark's name starts with {prefix:?}");
        std::process::exit(2);
    }
    if json {
        println!(
            "{}",
            json!({"ratios": ratios, "seconds": seconds, "memory": figures})
        );
    }
}
