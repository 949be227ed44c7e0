//! The JSON wire form, in both directions.

#![no_main]

use openacre_fuzz::{golden, wire};
use openacre_protocol::Form;

openacre_fuzz::target!(seeds, |bytes| wire::run(Form::Json, bytes));

fn seeds() -> Vec<Vec<u8>> {
    wire::seeds(
        Form::Json,
        golden!("protocol/tests/golden/client-v1.jsonl"),
        golden!("protocol/tests/golden/daemon-v1.jsonl"),
    )
}
