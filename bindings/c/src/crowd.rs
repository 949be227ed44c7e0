//! Agents that find their own way and avoid each other.

use std::collections::BTreeMap;

use openacre_navmesh::{self as rust, AgentId};

use crate::navmesh::NavMesh;
use crate::pointers::{In, New, Out, Put};
use crate::query::Query;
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
}

impl Default for Walker {
    fn default() -> Self {
        let rust::Walker {
            radius,
            height,
            speed,
            acceleration,
            ..
        } = rust::Walker::default();
        Self {
            struct_size: 0,
            radius,
            height,
            speed,
            acceleration,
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
        let crowd = given(crowd, "crowd")?;
        let agent = crowd
            .inner
            .agent(crowd.id_of(agent)?)
            .expect("the two lists change together");
        let (activity, link) = match agent.activity() {
            rust::Activity::Planning => (Activity::Planning, 0),
            rust::Activity::Walking => (Activity::Walking, 0),
            rust::Activity::OnLink(link) => (Activity::OnLink, link),
            rust::Activity::Arrived => (Activity::Arrived, 0),
            rust::Activity::Blocked => (Activity::Blocked, 0),
            rust::Activity::Stranded => (Activity::Stranded, 0),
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
