//! Prints each benchmark's ratio beside its target.

use std::{collections::BTreeMap, time::Duration};

use clap::Parser;
use openacre_benches::{ROWS, Row, TIMINGS, measure, memory};
use serde::Serialize;

/// Times Openacre beside its baselines. A ratio is the baseline's time divided by ours.
#[derive(Parser)]
struct Arguments {
    /// Only the rows whose names start with this; `memory` picks the memory figures
    #[arg(default_value = "")]
    prefix: String,
    /// Print one JSON document, and the table on stderr
    #[arg(long)]
    json: bool,
    /// Be a process that is measured by itself
    #[arg(long, hide = true, num_args = 2)]
    subject: Option<Vec<String>>,
}

#[derive(Default, Serialize)]
struct Report {
    ratios: BTreeMap<&'static str, f64>,
    /// By row, with the input after a colon if there are several; and then by side.
    seconds: BTreeMap<String, BTreeMap<&'static str, f64>>,
    memory: BTreeMap<&'static str, f64>,
    #[serde(skip)]
    is_json: bool,
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met   " } else { "MISSED" }
}

impl Report {
    fn show(&self, line: String) {
        if self.is_json {
            eprintln!("{line}")
        } else {
            println!("{line}")
        }
    }

    /// Returns them in words.
    fn add_times(&mut self, name: String, times: &[(&'static str, Duration)]) -> String {
        let seconds = times.iter().map(|(side, time)| (*side, time.as_secs_f64()));
        self.seconds.insert(name, seconds.collect());
        let words = times
            .iter()
            .map(|(side, time)| format!("{side} {time:.2?}"));
        words.collect::<Vec<_>>().join(", ")
    }

    fn add_ratio(&mut self, name: &'static str, ratio: f64, target: f64, detail: &str) {
        let verdict = verdict(ratio >= target);
        self.show(format!(
            "{name:24}{ratio:>9.2}  at least {target:<6}{verdict}  {detail}"
        ));
        self.ratios.insert(name, ratio);
    }

    fn run(&mut self, row: &Row) {
        let (mut ratios, mut detail) = (Vec::new(), String::new());
        for sides in (row.prepare)() {
            let (input, times) = (sides.input.clone(), measure(sides.into_named(), row.rounds));
            let ratio = times[0].1.div_duration_f64(times[1].1);
            if input.is_empty() {
                detail = self.add_times(row.name.into(), &times);
            } else {
                let words = self.add_times(format!("{}: {input}", row.name), &times);
                self.show(format!("  {input:38}{ratio:>9.2}  {words}"));
            }
            ratios.push((ratio, input));
        }
        if ratios.is_empty() {
            return;
        }
        let mean = ratios.iter().map(|it| it.0.ln()).sum::<f64>() / ratios.len() as f64;
        let (worst, input) = ratios.iter().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        if ratios.len() > 1 {
            detail = format!("the worst of {} is {worst:.2}: {input}", ratios.len());
        }
        self.add_ratio(row.name, mean.exp(), row.target, &detail);
        if let Some((name, target)) = row.worst {
            self.add_ratio(name, *worst, target, input);
        }
    }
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
    let is_chosen = |name: &str| name.starts_with(&prefix);
    let mut report = Report {
        is_json: json,
        ..Report::default()
    };
    for row in ROWS {
        if is_chosen(row.name) || row.worst.is_some_and(|(name, _)| is_chosen(name)) {
            report.run(row);
        }
    }
    for timing in TIMINGS.iter().filter(|it| is_chosen(it.name)) {
        let times = measure((timing.prepare)(), timing.rounds);
        let words = report.add_times(timing.name.into(), &times);
        report.show(format!("{:58}{words}", timing.name));
    }
    for line in memory::LINES.iter().filter(|it| is_chosen(it.name)) {
        let ((figure, detail), limit) = ((line.measure)(), line.limit);
        let (name, verdict) = (line.name, verdict(figure <= limit));
        report.show(format!(
            "{name:24}{figure:>9.2}  at most  {limit:<6}{verdict}  {detail}"
        ));
        report.memory.insert(name, figure);
    }
    if report.seconds.is_empty() && report.memory.is_empty() {
        eprintln!("error: no benchmark's name starts with {prefix:?}");
        std::process::exit(2);
    }
    if json {
        println!("{}", serde_json::to_string(&report).unwrap());
    }
}
