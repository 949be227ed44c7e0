//! Walks 10,000 agents across a world while it streams and is dug, and prints the worst update.
//!
//! `cargo run --release --example ten_thousand -- world.toml [SECONDS]` needs a world with a
//! `[navmesh]`. It bakes into a temporary folder, and draws the agents' trails in `trails.png`.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::{Duration, Instant};

use openacre::WorldSource;
use openacre::live::Live;
use openacre::navigation::Overview;
use openacre_client::edit::{Carve, Edit, Op, Shape};
use openacre_client::{Client, Event, Navigation};
use openacre_mesh_core::{Attribute, Bounds, IndexedMesh, preview};
use openacre_navmesh::{Activity, AgentId, CoarseGraph, Crowd, NavMesh, Scratch, Walker};

const AGENTS: usize = 10_000;
const TARGETS: usize = 8;
const FRAMES_A_SECOND: usize = 30;
const SECONDS_A_DIG: usize = 2;

type Fallible<T> = Result<T, Box<dyn Error>>;

/// Waits for the cells round the observer, as a game would not, so that the simulation can outrun the clock.
fn stream(client: &mut Client, navigation: &mut Navigation) -> Fallible<usize> {
    let mut changes = 0;
    loop {
        for event in client.poll() {
            changes += usize::from(matches!(event, Event::Activate(..) | Event::Deactivate(..)));
            navigation.follow(&event)?;
        }
        if client.is_ready() {
            return Ok(changes);
        }
        client.wait(Duration::from_millis(10));
    }
}

/// Agents on the loaded ground, each bound for one of a few far places that it can get to.
fn muster(
    mesh: &NavMesh,
    graph: &CoarseGraph,
    bounds: Bounds,
    camp: [f64; 3],
) -> Fallible<(Crowd, Vec<AgentId>)> {
    let (mut crowd, mut walker, mut scratch) = (Crowd::new(), Walker::default(), Scratch::new());
    (walker.radius, walker.travels_unloaded) = (0.4, true);
    // Area type 1 is taken for roads.
    walker.paths.filter.set_cost(1, 0.7)?;
    mesh.prepare(&walker.paths.filter);
    let (filter, mut random) = (&walker.paths.filter, fastrand::Rng::with_seed(1));
    let mut point = || {
        mesh.random_point(filter, || random.f64())
            .ok_or("no navmesh is loaded")
    };

    // The largest island is the one that most of a few points are on.
    let samples = (0..32).map(|_| point()).collect::<Result<Vec<_>, _>>()?;
    let mut is_joined = |a, b| mesh.is_reachable(a, b, filter, &mut scratch) == Ok(true);
    let home = samples
        .iter()
        .max_by_key(|&&a| samples.iter().filter(|&&b| is_joined(a, b)).count());
    let (home, mut agents) = (*home.ok_or("no ground")?, Vec::new());
    while agents.len() < AGENTS {
        let start = point()?;
        if is_joined(start, home) {
            agents.push(crowd.add(mesh, start, &walker)?);
        }
    }

    let mut targets = Vec::new();
    for _ in 0..100_000 {
        let place =
            [0, 1, 2].map(|at| bounds.min[at] + (bounds.max[at] - bounds.min[at]) * random.f64());
        let is_far =
            (place[0] - camp[0]).hypot(place[2] - camp[2]) > 0.5 * (bounds.max[0] - bounds.min[0]);
        if targets.len() < TARGETS
            && is_far
            && graph
                .route(place, home.point, 1.0, mesh, &mut scratch)?
                .is_some()
        {
            targets.push(place);
        }
    }
    for (&agent, &target) in agents.iter().zip(targets.iter().cycle()) {
        crowd.set_target(agent, Some(target))?;
    }
    match targets.len() {
        0 => Err("no far place can be walked to".into()),
        _ => Ok((crowd, agents)),
    }
}

fn mark(trails: &mut IndexedMesh, [x, _, z]: [f64; 3], size: f64, activity: Activity) {
    let mut dot = Bounds {
        min: [x, 0.0, z],
        max: [x + size, size, z + size],
    }
    .to_mesh();
    let color = match activity {
        Activity::Walking => [0.05, 0.3, 0.9, 1.0],
        Activity::Travelling => [0.9, 0.5, 0.1, 1.0],
        Activity::Arrived => [0.1, 0.7, 0.1, 1.0],
        _ => [0.9, 0.0, 0.0, 1.0],
    };
    dot.colors = Some(Attribute::per_vertex(vec![color; 8]));
    trails.append(&dot);
}

fn main() -> Fallible<()> {
    let mut arguments = std::env::args().skip(1);
    let file = arguments
        .next()
        .ok_or("usage: ten_thousand WORLD.toml [SECONDS]")?;
    let seconds: usize = arguments.next().map_or(Ok(300), |it| it.parse())?;
    let (mut source, folder) = (WorldSource::read(file)?, tempfile::tempdir()?);
    source.edits = Some(folder.path().join("world.edits"));
    let (live, baked) = Live::start(source, folder.path().join("baked"), &Default::default())?;
    let bounds = baked.world.bounds().ok_or("the world is empty")?;
    let mut graph = Overview::read(&baked.world, 0)?.into_graph();
    let mut client = Client::in_process_live(std::sync::Arc::new(live), &Default::default())?;
    let mut navigation = Navigation::new(0);

    let width = bounds.max[0] - bounds.min[0];
    let camp = [0, 1, 2].map(|at| bounds.min[at] + 0.35 * (bounds.max[at] - bounds.min[at]));
    client.set_observer("player", camp)?;
    stream(&mut client, &mut navigation)?;
    let (mut crowd, agents) = muster(navigation.mesh(), &graph, bounds, camp)?;

    let (mut times, mut trails) = (Vec::new(), IndexedMesh::default());
    let (mut cells, mut summaries, mut random) = (0, 0, fastrand::Rng::with_seed(2));
    for frame in 0..(seconds * FRAMES_A_SECOND).max(1) {
        // The player walks with the first agent, and digs beside others.
        if frame % FRAMES_A_SECOND == 0 {
            client.set_observer(
                "player",
                crowd.agent(agents[0]).ok_or("no leader")?.position(),
            )?;
        }
        if frame % (SECONDS_A_DIG * FRAMES_A_SECOND) == 0 {
            let walking = crowd
                .agents()
                .filter(|it| it.1.activity() == Activity::Walking);
            if let Some((_, agent)) = random.choice(Vec::from_iter(walking)) {
                let center = [0, 1, 2].map(|at| agent.position()[at] + 3.0 * agent.velocity()[at]);
                let dig = Op::Subtract(Carve::new(Shape::Sphere {
                    center,
                    radius: 3.0,
                }));
                client.edit(Edit::new(format!("dig {frame}"), dig));
            }
        }
        cells += stream(&mut client, &mut navigation)?;

        let start = Instant::now();
        summaries += graph.refresh(navigation.mesh())?;
        crowd.update_with(navigation.mesh(), &graph, 1.0 / FRAMES_A_SECOND as f64)?;
        times.push(start.elapsed());

        for (_, agent) in crowd.agents().step_by(50).filter(|_| frame % 45 == 0) {
            mark(
                &mut trails,
                agent.position(),
                width / 500.0,
                agent.activity(),
            );
        }
        if frame % (30 * FRAMES_A_SECOND) == FRAMES_A_SECOND {
            let mut counts = BTreeMap::<_, usize>::new();
            crowd
                .agents()
                .for_each(|it| *counts.entry(format!("{:?}", it.1.activity())).or_default() += 1);
            println!("{:4} s: {counts:?}", frame / FRAMES_A_SECOND);
        }
    }
    times.sort_unstable();
    let [median, rare, worst] = [50, 99, 100].map(|share| times[(times.len() - 1) * share / 100]);
    println!("Cells came or went {cells} times, and digs changed {summaries} tiles.");
    println!(
        "Updates of {AGENTS} agents: median {median:.2?}, 99% within {rare:.2?}, worst {worst:.2?}."
    );

    let (mut view, middle) = (preview::Settings::default(), bounds.center());
    (view.size, view.eye) = (
        [1200, 1200],
        Some([middle[0], 1.6 * width, middle[2] + 0.1 * width]),
    );
    std::fs::write(
        "trails.png",
        preview::render_mesh(&trails, &view)?.to_png()?,
    )?;
    Ok(())
}
