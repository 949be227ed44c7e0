use std::sync::Arc;

use openacre_ops::pipeline::{
    Arguments, Model, Operator, Pipeline, PipelineError, Runner, StepReport,
};
use serde_json::{Value, json};

use crate::oracles::*;

const GOLDEN: &str = include_str!("golden/pipeline-v1.toml");
const SOFA: &str = include_str!("../../examples/sofa.toml");

fn run(
    runner: &mut Runner,
    text: &str,
    model: &mut Model,
    variables: Value,
) -> Result<Vec<StepReport>, PipelineError> {
    let mut arguments = Arguments::default();
    arguments
        .variables
        .extend(variables.as_object().cloned().unwrap_or_default());
    arguments
        .inputs
        .insert("tool".into(), Arc::new(block([0.0; 3], [1.0; 3]).into()));
    runner.run(&Pipeline::parse(text, "p.toml")?, model, &arguments)
}

#[test]
fn the_golden_pipeline_gives_the_same_in_toml_and_in_json() {
    let json = serde_json::to_string_pretty(&toml::from_str::<Value>(GOLDEN).unwrap()).unwrap();
    let [first, second] = [format!("\u{feff}{}", GOLDEN.replace('\n', "\r\n")), json].map(|text| {
        let mut model = Model::default();
        run(
            &mut Runner::default(),
            &text,
            &mut model,
            json!({"side": 8}),
        )
        .unwrap();
        model
    });
    assert_solid(&first.mesh, 64.0 - 9.0);
    assert_eq!(
        (first.pieces().unwrap().len(), &*first.materials[0].name),
        (3, "cut")
    );
    assert_eq!(first, second);
}

#[test]
fn a_changed_variable_reruns_only_what_follows_from_it_and_equals_a_fresh_run() {
    let (mut runner, mut model) = (Runner::default(), Model::default());
    let mut rebuilt = |variables: Value| {
        let steps = run(&mut runner, SOFA, &mut model, variables.clone()).unwrap();
        let mut fresh = Model::default();
        run(
            &mut Runner::with_cache_limit(0),
            SOFA,
            &mut fresh,
            variables,
        )
        .unwrap();
        assert_eq!(model, fresh);
        let ran = steps.into_iter().filter(|step| step.ran);
        ran.map(|step| step.name.unwrap_or(step.op))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert!(rebuilt(json!({})).starts_with("cone mirror"));
    assert_eq!(rebuilt(json!({})), "");
    assert_eq!(
        rebuilt(json!({"arm_height": 0.7})),
        "box bevel arms append select material append"
    );
    assert_eq!(rebuilt(json!({"fabric": [1, 0, 0]})), "material append");
}

#[test]
fn the_cache_goes_by_content_and_keeps_within_its_limit() {
    let text = "step = [{op = 'subdivide', scheme = 'linear', levels = 2}]";
    let mut runner = Runner::with_cache_limit(150_000);
    let mut ran = |side: f64| {
        let mut model = block([0.0; 3], [side; 3]).into();
        let steps = run(&mut runner, text, &mut model, Value::Null).unwrap();
        assert_solid(&model.mesh, side.powi(3));
        assert!((1..=150_000).contains(&runner.cached_bytes()));
        steps[0].ran
    };
    assert_eq!(
        [1.0, 2.0, 1.0, 3.0, 4.0, 5.0, 6.0, 6.0, 2.0].map(&mut ran),
        [true, true, false, true, true, true, true, false, true]
    );
}

#[test]
fn a_step_may_use_an_earlier_state_of_its_own_model() {
    let text = "step = [{op = 'transform', translate = [5, 0, 0], name = 'moved'}, {op = 'transform', scale = [2, 2, 2]},
        {op = 'append', with = ['input', 'moved']}]";
    for limit in [0, 1 << 20] {
        let mut model = block([0.0; 3], [1.0; 3]).into();
        run(
            &mut Runner::with_cache_limit(limit),
            text,
            &mut model,
            Value::Null,
        )
        .unwrap();
        assert_solid(&model.mesh, 10.0);
    }
}

#[test]
fn a_users_operator_runs_and_a_broken_result_undoes_the_whole_pipeline() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Divide {
        by: f64,
    }
    let mut runner = Runner::default();
    runner.register(
        "divide",
        Operator::new(|model, _, Divide { by }| {
            model
                .mesh
                .positions_mut()
                .as_flattened_mut()
                .iter_mut()
                .for_each(|at| *at /= by);
            Ok(json!({"done": true}))
        }),
    );
    let text = "[variables]\nby = 2\n[[step]]\nop = 'material'\nmaterial = 'red'\n[[step]]\nop = 'subdivide'\nscheme = 'linear'\n\
        [[step]]\nname = 'shrink'\nop = 'divide'\nby = '= by'";
    let mut model = Model::from(horseshoe());
    let error = run(&mut runner, text, &mut model, json!({"by": 0}))
        .unwrap_err()
        .to_string();
    assert!(
        error.starts_with("p.toml:9: step 3 \"shrink\" (divide): its result is not valid: vertex"),
        "{error}"
    );
    assert_eq!(model, horseshoe().into());
    assert_eq!(
        run(&mut runner, text, &mut model, Value::Null).unwrap()[2].report,
        json!({"done": true})
    );
    assert_solid(&model.mesh, 7.0 / 8.0);
}

#[test]
fn each_slip_is_named_with_its_line() {
    let doubling: String = (1..40)
        .map(|it| format!("v{it} = ['= v{0}', '= v{0}']\n", it - 1))
        .collect();
    let brackets = format!(
        "[[step]]\nop = 'sphere'\nradius = '= {}1'",
        "(".repeat(100_000)
    );
    for (text, expected) in [
        (
            "[[step]]\nop = 'bocks'",
            "p.toml:2: step 1 (bocks): `op`: there is no operator \"bocks\"; there are append",
        ),
        (
            "[[step]]\nop = 'box'\nsise = 1",
            "p.toml:3: step 1 (box): unknown field `sise`",
        ),
        (
            "[[step]]\nop = 'box'\nsize = [1, 'two', 3]",
            "p.toml:3: step 1 (box): `size[1]`: invalid type: string \"two\"",
        ),
        (
            "[[step]]\nop = 'box'\n[[step]]\nop = 'simplify'\n\nratio = 2",
            "p.toml:6: step 2 (simplify): `ratio` is 2",
        ),
        (
            "[[step]]\nop = 'simplify'\nratio = nan",
            "p.toml:3: step 1 (simplify): `ratio`: null, nan and inf",
        ),
        (
            "[[step]]\nop = 'sphere'\nradius = '= 2 * r'",
            "p.toml:3: step 1 (sphere): `radius`: in \"= 2 * r\": there is no variable \"r\"",
        ),
        (
            "[[step]]\nop = 'sphere'\nradius = '= 1 / 0'",
            "the result is inf",
        ),
        (
            "[variables]\na = '= b'\nb = '= a + 1'\n[[step]]\nop = 'box'",
            "p.toml:2: variable `a`: a variable depends on itself",
        ),
        (
            &format!("[variables]\nv0 = 1\n{doubling}[[step]]\nop = 'box'"),
            "expand to more than",
        ),
        (&brackets, "nests more than 64 deep"),
        (
            "[[step]]\nop = 'boolean'",
            "`with` names 0 models, but must name at least 1",
        ),
        (
            "[[step]]\nop = 'append'\nwith = 'later'",
            "p.toml:3: step 1 (append): `with`: there is no input or earlier step \"later\"",
        ),
        (
            "step = [{op = 'box'}, {op = 'select', materials = ['tin']}]",
            "there is no material \"tin\"",
        ),
        (
            "[inputs]\nwall = ''\n[[step]]\nop = 'box'",
            "p.toml:2: the input \"wall\" was not given",
        ),
        (
            "version = 2\n[[step]]\nop = 'box'",
            "p.toml:1: it has version 2",
        ),
        ("[[stop]]\nop = 'box'", "p.toml:1: unknown field `stop`"),
        ("", "it has 0 steps"),
        (
            "step = [{op = 'box'}, {op = 'select', facing = [0, 1, 0]}, {op = 'smooth', each = true}]",
            "`each` works on whole pieces",
        ),
        (
            "step = [{op = 'plane'}, {op = 'sculpt', amount = 1000, edge_length = 0.2}]",
            "at most four times `radius`",
        ),
        (
            "step = [{op = 'box'}, {op = 'transform', scale = [-1, 1, 0]}]",
            "`scale` is [-1.0, 1.0, 0.0]",
        ),
        (
            "{\"step\": [\n{\"op\": \"box\"},\n{\"op\": \"cone\",\n\"height\": -1}]}",
            "p.toml:4: step 2 (cone): `height` is -1",
        ),
        ("{\"step\": [\n{\"op\" \"box\"}]}", "p.toml:2: expected `:`"),
    ] {
        let error = run(
            &mut Runner::default(),
            text,
            &mut Model::default(),
            Value::Null,
        )
        .unwrap_err()
        .to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn arithmetic_follows_the_usual_order() {
    for (text, expected) in [
        ("1 + 2 * 3 - -4 / 2", 9.0),
        ("(1 + 2) * .5e1", 15.0),
        ("8 / 4 / 2", 1.0),
        ("max(sqrt(16), 3) * cos(60) + floor(2.9)", 4.0),
    ] {
        let mut model = Model::default();
        run(
            &mut Runner::default(),
            &format!("step = [{{op = 'box', size = ['= {text}', 1, 1]}}]"),
            &mut model,
            Value::Null,
        )
        .unwrap();
        assert_solid(&model.mesh, expected);
    }
}
