//! `explain`, `simulate` and `replay`, beside what a real client of a real daemon holds.

use std::collections::BTreeSet;
use std::time::Duration;

use openacre::World;
use openacre_client::{Client, Event, Observer, Settings};
use openacre_streamd::Server;
use serde_json::Value;
use tempfile::TempDir;

use crate::commands::{baked_starter, json, run};

/// The starter's heightmap, under two levels of proxies with a short range.
fn baked_with_proxies() -> TempDir {
    let folder = baked_starter();
    let text = std::fs::read_to_string(folder.path().join("world.toml")).unwrap();
    let terrain = text
        .split("\n[")
        .find(|table| table.starts_with("terrain]"))
        .unwrap();
    let terrain: Vec<_> = terrain
        .lines()
        .filter(|it| !it.starts_with("material"))
        .collect();
    let terrain = terrain.join("\n");
    let grid = "[[grid]]\nname = 'near'\ncell_size = 16\nloading_range = 40\nunload_delay = 0\nhlod_levels = 2";
    std::fs::write(
        folder.path().join("world.toml"),
        format!("{grid}\n[{terrain}"),
    )
    .unwrap();
    run(&folder, "bake world.toml -o out", 0);
    folder
}

fn names(list: &Value) -> BTreeSet<String> {
    serde_json::from_value(list.clone()).unwrap()
}

/// Takes the very steps of a flight at 300 m/s along X, and returns what is then held and active.
fn fly(client: &mut Client, from: f64, to: f64) -> [BTreeSet<String>; 2] {
    let (mut held, frame) = (BTreeSet::new(), Duration::from_nanos(1_000_000_000 / 60));
    let along = (0..).map(|step| from + 300.0 * frame.as_secs_f64() * f64::from(step));
    let moving = along.take_while(|&x| x < to).map(|x| (x, 300.0));
    for (x, speed) in [(from, 0.0)].into_iter().chain(moving).chain([(to, 0.0)]) {
        let mut observer = Observer::from([x, 0.0, 250.0]);
        (observer.velocity, observer.look_ahead) = ([speed, 0.0, 0.0], 0.1);
        client.set_observer("pilot", observer).unwrap();
        while !client.status().idle {
            client.wait(Duration::from_secs(1));
            for event in client.poll() {
                match event {
                    Event::Load(cell, _) => _ = held.insert(cell.id().to_owned()),
                    Event::Unload(cell, _) => _ = held.remove(cell.id()),
                    _ => {}
                }
            }
        }
    }
    [
        held,
        client.active_cells().map(|it| it.id().to_owned()).collect(),
    ]
}

#[test]
fn simulate_and_explain_agree_with_a_real_client_and_its_recording_replays() {
    let folder = baked_with_proxies();
    let world = World::open(folder.path().join("out")).unwrap();
    let mut server = Server::bind(
        world,
        &["127.0.0.1:0".parse().unwrap()],
        &Default::default(),
    )
    .unwrap();
    server
        .record(std::fs::File::create(folder.path().join("session")).unwrap())
        .unwrap();
    let (address, running) = (server.addresses()[0].clone(), server.spawn().unwrap());

    let flight = "simulate out --from 51,0,250 --to 402,0,250 --speed 300 --look-ahead 0.1";
    let free = json(&folder, flight);
    assert_eq!(free["pop_ins"], Value::Array(Vec::new()));
    let tight = free["peak_resident_bytes"].as_u64().unwrap() / 2;
    let mut clients = Vec::new();
    for (name, budget) in [("pc", None), ("phone", Some(tight))] {
        let mut settings = Settings::default();
        (settings.name, settings.resident_bytes) = (Some(name.into()), budget);
        let mut client = Client::connect(address.clone(), &settings).unwrap();
        let simulated = json(
            &folder,
            &format!("{flight} --resident-bytes {}", budget.unwrap_or(1 << 40)),
        );
        assert_eq!(
            fly(&mut client, 51.0, 402.0),
            [names(&simulated["held"]), names(&simulated["active"])]
        );
        clients.push((client, names(&simulated["held"])));
    }

    let cause = |line: &str| json(&folder, line)["clients"][0]["cells"][0]["cause"].clone();
    let lacking = clients[0].1.difference(&clients[1].1);
    let lacking = lacking.map(|id| format!("explain --daemon {address} --cell {id} --client"));
    let asking = lacking
        .into_iter()
        .find(|it| cause(&format!("{it} pc")) == "in_range")
        .unwrap();
    assert_eq!(cause(&format!("{asking} phone")), "budget");
    assert_eq!(
        cause("explain out --observer 402,0,250 --at 440,0,250"),
        "in_range"
    );
    assert!(
        run(
            &folder,
            "explain out --observer -100,0,0 --cell near.0.0",
            0
        )
        .contains("come 60.0 m nearer")
    );
    assert!(run(&folder, &format!("{asking} nobody"), 1).contains("nobody"));

    running.stop().unwrap();
    let compared = json(
        &folder,
        &format!("replay session --client-resident-bytes {}", tight / 2),
    );
    let peak = |column: &str| compared[column]["peak_resident_bytes"].as_u64().unwrap();
    assert!(
        peak("changed") <= tight && peak("modelled") > 2 * tight && peak("recorded") > 2 * tight
    );
    assert!(run(&folder, "replay session --decisions", 0).contains(" in swap 1\n"));
    assert!(
        run(&folder, "replay world.toml", 1)
            .contains("world.toml, byte 0: this is not an Openacre recording")
    );
}

#[test]
fn a_slow_disk_is_named_as_the_cause_of_pop_ins_and_can_fail_a_build() {
    let folder = baked_with_proxies();
    let flight = "simulate out --from 0,0,250 --to 500,0,250 --speed 200 --seek-time 30";
    let pop_ins = json(&folder, flight)["pop_ins"].as_array().unwrap().clone();
    assert!(pop_ins.len() > 20 && pop_ins.iter().all(|it| it["cause"] == "disk"));
    assert!(pop_ins.iter().any(|it| it["had_proxy"] == true));
    assert!(run(&folder, &format!("{flight} --fail-on-pop-in"), 1).contains("popped in"));
    assert!(run(&folder, &format!("{flight} --layer dusk"), 1).contains("dusk"));
}
