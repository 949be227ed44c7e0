//! A parametric sofa: each change of a variable reruns only the steps that follow from it.

mod output;

use std::time::Instant;

use openacre_ops::pipeline::{Arguments, Cause, Model, Pipeline, Runner};
use serde_json::json;

fn main() -> Result<(), Cause> {
    let pipeline = Pipeline::parse(include_str!("sofa.toml"), "sofa.toml")?;
    let (mut runner, mut arguments, mut sofa) =
        (Runner::default(), Arguments::default(), Model::default());
    let changes = [
        ("width", json!(2.0)),
        ("arm_height", json!(0.68)),
        ("back_height", json!(0.95)),
        ("fabric", json!([0.45, 0.12, 0.05])),
    ];
    for (variable, value) in changes {
        let change = format!("{variable} = {value}");
        arguments.variables.insert(variable.to_owned(), value);
        let start = Instant::now();
        let steps = runner.run(&pipeline, &mut sofa, &arguments)?;
        let ran: Vec<_> = steps.iter().filter(|step| step.ran).collect();
        let parts: Vec<_> = ran.iter().filter_map(|step| step.name.as_deref()).collect();
        println!(
            "{change}: ran {} of {} steps in {:.1?}, and rebuilt {parts:?}",
            ran.len(),
            steps.len(),
            start.elapsed()
        );
    }
    output::save(&sofa, "sofa", [[2.4, 1.7, 3.3], [0.0, 0.4, 0.0]])
}
