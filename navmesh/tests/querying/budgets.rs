//! A crowd's planning: its budget, its order, its shared fields and its threads.

use openacre_navmesh::{Activity, AgentId, Crowd, NavMesh, TileId, Walker};

use crate::levels::*;

const FRAME: f64 = 1.0 / 30.0;

/// 144 m square in tiles of 12 m, with cheap roads and a pillar in each block.
fn town() -> NavMesh {
    let area = |[x, z]: [usize; 2]| {
        ([x % 6, z % 6] != [3; 2]).then_some(u8::from(x % 6 == 0 || z % 6 == 0))
    };
    Level::drawn(48, 3.0, area).mesh(4)
}

/// Agents spread over the western half, each sent to `target` of a random point in the east.
fn crowd(mesh: &NavMesh, count: usize, target: fn([f64; 3]) -> [f64; 3]) -> (Crowd, Vec<AgentId>) {
    let (mut crowd, mut walker, mut random) =
        (Crowd::new(), Walker::default(), fastrand::Rng::with_seed(1));
    walker.paths.filter.set_cost(1, 0.5).unwrap();
    let mut add = |_| {
        let [from, to] = [0.0, 100.0].map(|x| [x + 44.0 * random.f64(), 0.0, 144.0 * random.f64()]);
        let start = mesh.nearest(from, 3.0, &walker.paths.filter).unwrap();
        let agent = crowd.add(mesh, start, &walker).unwrap();
        crowd.set_target(agent, Some(target(to))).unwrap();
        agent
    };
    let agents = (0..count).map(&mut add).collect();
    (crowd, agents)
}

fn count(crowd: &Crowd, activity: Activity) -> usize {
    crowd
        .agents()
        .filter(|it| it.1.activity() == activity)
        .count()
}

/// The steps of each update until all have their paths.
fn plan_all(crowd: &mut Crowd, mesh: &NavMesh) -> Vec<usize> {
    let mut steps = Vec::new();
    while count(crowd, Activity::Planning) > 0 {
        crowd.update(mesh, FRAME).unwrap();
        steps.push(crowd.steps_taken());
        assert!(steps.len() < 5_000);
    }
    steps
}

#[test]
fn planning_keeps_to_its_budget_and_those_who_wait_set_off_meanwhile() {
    let mesh = town();
    let (mut crowd, _) = crowd(&mesh, 300, |it| it);
    crowd.steps_per_update = Some(3_000);
    (0..30).for_each(|_| crowd.update(&mesh, FRAME).unwrap());
    let waiting = Vec::from_iter(
        crowd
            .agents()
            .filter(|it| it.1.activity() == Activity::Planning),
    );
    let eastward = waiting.iter().filter(|it| it.1.velocity()[0] > 0.0).count();
    assert!(
        waiting.len() > 150 && eastward > waiting.len() * 2 / 3,
        "{eastward} of {}",
        waiting.len()
    );
    let steps = plan_all(&mut crowd, &mesh);
    assert!(steps.iter().all(|&it| it < 4_000), "{steps:?}");
    assert!(steps.iter().sum::<usize>() <= 3_000 * steps.len() + 1_000);
    assert_eq!(count(&crowd, Activity::Walking), 300);
}

#[test]
fn a_search_that_takes_many_updates_still_leads_there() {
    let mesh = town();
    let (mut crowd, _) = crowd(&mesh, 3, |it| it);
    crowd.steps_per_update = Some(200);
    assert!(plan_all(&mut crowd, &mesh).len() > 30);
    crate::crowds::run(&mut crowd, &mesh, 90.0);
}

#[test]
fn an_agent_whose_way_is_cut_plans_before_those_with_new_targets() {
    let mut mesh = town();
    let (mut crowd, agents) = crowd(&mesh, 200, |it| it);
    plan_all(&mut crowd, &mesh);
    // The others stop first, so that their own ways are not cut.
    (agents[..199].iter()).for_each(|&it| crowd.set_target(it, None).unwrap());
    plan_all(&mut crowd, &mesh);
    let corridor =
        |crowd: &Crowd| Vec::from_iter(crowd.agent(agents[199]).unwrap().corridor().polygons());
    let ahead = corridor(&crowd);
    mesh.detach(mesh.polygon(ahead[ahead.len() / 2]).unwrap().tile);
    for (&agent, z) in agents[..199].iter().zip(0..) {
        crowd
            .set_target(agent, Some([140.0, 0.0, 0.7 * f64::from(z)]))
            .unwrap();
    }
    (0..8).for_each(|_| crowd.update(&mesh, FRAME).unwrap());
    assert!(
        corridor(&crowd)
            .into_iter()
            .all(|it| mesh.polygon(it).is_ok())
    );
    assert!(count(&crowd, Activity::Planning) > 100);
}

#[test]
fn a_target_that_moves_every_update_starves_no_one_else() {
    let mesh = town();
    let (mut crowd, agents) = crowd(&mesh, 4, |it| it);
    crowd.steps_per_update = Some(400);
    for frame in 0..900 {
        let target = [143.0, 0.0, 0.1 * f64::from(frame)];
        crowd.set_target(agents[0], Some(target)).unwrap();
        crowd.update(&mesh, FRAME).unwrap();
    }
    assert!(count(&crowd, Activity::Planning) <= 1);
    // Its searches may end late, but it has not stood still.
    assert!(crowd.agent(agents[0]).unwrap().position()[0] > 70.0);
}

#[test]
fn agents_with_one_target_share_a_field() {
    let mesh = town();
    let targets: [fn(_) -> _; 2] = [
        |_| [139.0, 0.0, 70.0],
        |[_, _, z]: [f64; 3]| [139.0, 0.0, 70.0 + 1e-4 * z],
    ];
    let [shared, apart] = targets.map(|target| {
        let (mut crowd, agents) = crowd(&mesh, 400, target);
        // The first round pays for the tiles' costs.
        plan_all(&mut crowd, &mesh);
        for (agent, z) in agents.into_iter().zip(0..) {
            let [x, y, z] = target([0.0, 0.0, f64::from(z)]);
            crowd.set_target(agent, Some([x, y, z + 60.0])).unwrap();
        }
        plan_all(&mut crowd, &mesh).into_iter().sum::<usize>()
    });
    assert!(2 * shared < apart, "{shared} steps, against {apart}");
}

#[cfg(feature = "threads")]
#[test]
fn a_crowd_moves_the_same_on_any_number_of_threads_whatever_others_have_asked_of_the_navmesh() {
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.unwrap().install(|| {
            let mut mesh = town();
            let (mut crowd, agents) = crowd(&mesh, 1_600, |[x, y, z]| [x, y, (z / 20.0).floor()]);
            if threads > 1 {
                // Another crowd leaves the tiles' costs behind.
                plan_all(&mut self::crowd(&mesh, 30, |it| it).0, &mesh);
            }
            crowd.steps_per_update = Some(20_000);
            for frame in 0..90 {
                if frame % 10 == 9 {
                    let tile = mesh.tile(TileId::new(frame / 10, 5)).unwrap().clone();
                    mesh.attach(tile).unwrap();
                    crowd.remove(agents[frame as usize]);
                }
                crowd.update(&mesh, FRAME).unwrap();
            }
            assert!(count(&crowd, Activity::Walking) > 200);
            Vec::from_iter(crowd.agents().map(|(_, it)| (it.position(), it.activity())))
        })
    });
    assert!(one == three);
}
