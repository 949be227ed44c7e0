//! Agents that find their own way and avoid each other.

use std::collections::{BTreeMap, BTreeSet};

use openacre_navmesh::{self as rust, AgentId};

use crate::navmesh::NavMesh;
use crate::pointers::{Buffer, In, New, Out, Put};
use crate::query::Query;
use crate::routes::{CoarseGraph, TileId};
use crate::status::{Fallible, Status, call, free, given};
use crate::values::Vec3;

/// Agents that avoid each other, take links, and plan again when tiles change.
#[derive(Default)]
pub struct Crowd {
    inner: rust::Crowd,
    /// By the numbers that C knows them by.
    agents: BTreeMap<u64, AgentId>,
    added: u64,
}

impl Crowd {
    fn agent(&self, agent: u64) -> Fallible<&rust::Agent> {
        let agent = self.inner.agent(self.id_of(agent)?);
        Ok(agent.expect("the two lists change together"))
    }

    fn id_of(&self, agent: u64) -> Fallible<AgentId> {
        let id = self.agents.get(&agent).copied();
        id.ok_or_else(|| Status::NotFound.because(format!("there is no agent {agent}")))
    }
}

/// How an agent moves.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Walker {
    pub struct_size: usize,
    /// Half the distance that it keeps from others. Default 0.6.
    pub radius: f64,
    /// Default 2.
    pub height: f64,
    /// Default 3.5.
    pub speed: f64,
    /// Default 8.
    pub acceleration: f64,
    /// Go on along the coarse route where tiles are not loaded. By default it waits for them.
    pub travels_unloaded: bool,
}

impl Default for Walker {
    fn default() -> Self {
        let rust::Walker {
            radius,
            height,
            speed,
            acceleration,
            travels_unloaded,
            ..
        } = rust::Walker::default();
        Self {
            struct_size: 0,
            radius,
            height,
            speed,
            acceleration,
            travels_unloaded,
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_walker_defaults(out: Out<Walker>) -> Status {
    out.fill(|| Ok(Walker::default()))
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_crowd_new(out: New<Crowd>) -> Status {
    out.make(|| Ok(Crowd::default()))
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_crowd_free(crowd: Option<Box<Crowd>>) {
    free(crowd);
}

/// Adds an idle agent, which plans by the settings of `query`. `walker` may be null. Numbers count up
/// from 1, and are never used again.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_crowd_add(
    crowd: Option<&mut Crowd>,
    navmesh: Option<&NavMesh>,
    query: Option<&Query>,
    position: Vec3,
    walker: In<Walker>,
    agent: Put<u64>,
) -> Status {
    call(|| {
        let (crowd, mesh, query) = (
            given(crowd, "crowd")?,
            given(navmesh, "navmesh")?.0.mesh(),
            given(query, "query")?,
        );
        let (from, mut to) = (walker.or_default("walker")?, rust::Walker::default());
        (to.radius, to.height, to.speed, to.acceleration) =
            (from.radius, from.height, from.speed, from.acceleration);
        to.travels_unloaded = from.travels_unloaded;
        to.paths.clone_from(&query.options);
        let id = crowd.inner.add(mesh, query.locate(mesh, position)?, &to)?;
        crowd.added += 1;
        crowd.agents.insert(crowd.added, id);
        agent.set(crowd.added);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_crowd_remove(crowd: Option<&mut Crowd>, agent: u64) -> Status {
    call(|| {
        let crowd = given(crowd, "crowd")?;
        crowd.inner.remove(crowd.id_of(agent)?);
        crowd.agents.remove(&agent);
        Ok(())
    })
}

/// Sends an agent to a point, or with null stops it.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_crowd_set_target(
    crowd: Option<&mut Crowd>,
    agent: u64,
    target: Option<&Vec3>,
) -> Status {
    call(|| {
        let crowd = given(crowd, "crowd")?;
        Ok(crowd
            .inner
            .set_target(crowd.id_of(agent)?, target.map(|&it| it.into()))?)
    })
}

/// Moves everyone on by `seconds`, from 0 to 10.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_crowd_update(
    crowd: Option<&mut Crowd>,
    navmesh: Option<&NavMesh>,
    seconds: f64,
) -> Status {
    call(|| {
        Ok(given(crowd, "crowd")?
            .inner
            .update(given(navmesh, "navmesh")?.0.mesh(), seconds)?)
    })
}

/// The same, in a world of which `navmesh` holds only a part. Agents plan on `graph`, and follow those routes as
/// tiles come.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_crowd_update_with(
    crowd: Option<&mut Crowd>,
    navmesh: Option<&NavMesh>,
    graph: Option<&CoarseGraph>,
    seconds: f64,
) -> Status {
    call(|| {
        let (mesh, graph) = (
            given(navmesh, "navmesh")?.0.mesh(),
            &given(graph, "graph")?.0,
        );
        Ok(given(crowd, "crowd")?
            .inner
            .update_with(mesh, graph, seconds)?)
    })
}

/// The steps of planning that one update may take; what does not fit goes on in the next. 0 is the default: 3 for
/// each agent, and at least 3,000.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_crowd_set_budget(crowd: Option<&mut Crowd>, steps: usize) -> Status {
    call(|| {
        given(crowd, "crowd")?.inner.steps_per_update = (steps > 0).then_some(steps);
        Ok(())
    })
}

/// The steps of planning that the last update took.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_crowd_steps_taken(crowd: Option<&Crowd>, steps: Put<usize>) -> Status {
    call(|| given(crowd, "crowd").map(|crowd| steps.set(crowd.inner.steps_taken())))
}

/// Writes the tiles that an agent's route needs and `navmesh` lacks, the first needed first. With null `tiles` it
/// only gives the `count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn openacre_crowd_copy_missing(
    crowd: Option<&Crowd>,
    navmesh: Option<&NavMesh>,
    agent: u64,
    tiles: *mut TileId,
    capacity: usize,
    count: Put<usize>,
) -> Status {
    // SAFETY: the header's rule for arrays.
    let tiles = unsafe { Buffer::new(tiles, capacity) };
    call(|| {
        let (agent, mut seen) = (given(crowd, "crowd")?.agent(agent)?, BTreeSet::new());
        let missing = agent
            .corridor()
            .missing(given(navmesh, "navmesh")?.0.mesh());
        let missing = Vec::from_iter(missing.filter(|&id| seen.insert(id)).map(TileId::from));
        count.set(missing.len());
        tiles.fill(missing, "tiles").map(drop)
    })
}

#[repr(u32)]
#[derive(Clone, Copy)]
pub enum Activity {
    Idle = 0,
    Planning = 1,
    Walking = 2,
    OnLink = 3,
    Arrived = 4,
    /// There is no way to its target. It sets off again if one opens.
    Blocked = 5,
    /// The tile under it is gone. It waits for another.
    Stranded = 6,
    /// Its route goes on through tiles that are not loaded, and it waits at the edge for them.
    Waiting = 7,
    /// It follows its route where tiles are not loaded.
    Travelling = 8,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Agent {
    pub struct_size: usize,
    pub position: Vec3,
    pub velocity: Vec3,
    pub activity: Activity,
    /// The user id of the link that it is on.
    pub link: u32,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_crowd_agent(
    crowd: Option<&Crowd>,
    agent: u64,
    out: Out<Agent>,
) -> Status {
    out.fill(|| {
        let agent = given(crowd, "crowd")?.agent(agent)?;
        let (activity, link) = match agent.activity() {
            rust::Activity::Planning => (Activity::Planning, 0),
            rust::Activity::Walking => (Activity::Walking, 0),
            rust::Activity::OnLink(link) => (Activity::OnLink, link),
            rust::Activity::Arrived => (Activity::Arrived, 0),
            rust::Activity::Blocked => (Activity::Blocked, 0),
            rust::Activity::Stranded => (Activity::Stranded, 0),
            rust::Activity::Waiting => (Activity::Waiting, 0),
            rust::Activity::Travelling => (Activity::Travelling, 0),
            _ => (Activity::Idle, 0),
        };
        Ok(Agent {
            struct_size: 0,
            position: agent.position().into(),
            velocity: agent.velocity().into(),
            activity,
            link,
        })
    })
}
