//! Drives real DetourCrowd, as Recast's demo sets it up.

use recastnavigation_rs::detour_crowd::{DtCrowd, DtCrowdAgentDebugInfo, DtCrowdAgentParams};

use crate::recast::Detour;

/// Anticipate turns, avoid obstacles, and optimise paths by sight and by topology.
const DEMO_FLAGS: u8 = 1 | 2 | 8 | 16;

/// A crowd of Detour's, on its own mesh.
pub struct DetourCrowd {
    // It points into the mesh, so it is dropped first.
    crowd: DtCrowd,
    detour: Detour,
    settings: DtCrowdAgentParams,
}

impl DetourCrowd {
    /// `quality` is that of the demo's avoidance, from 0, the fastest, to 3, its default.
    pub fn new(mut detour: Detour, capacity: usize, radius: f32, quality: usize) -> Self {
        let mut crowd = DtCrowd::new();
        assert!(crowd.init(capacity as i32, radius, &mut detour.mesh));
        *crowd.filter_mut(0) = detour.filter.clone();
        let mut avoidance = crowd.get_obstacle_avoidance_params(0).clone();
        // The bindings' names for these fields have lost their first letters.
        avoidance.el_bias = 0.5;
        [
            avoidance.daptive_divs,
            avoidance.daptive_rings,
            avoidance.daptive_depth,
        ] = [[5, 2, 1], [5, 2, 2], [7, 2, 3], [7, 3, 3]][quality];
        crowd.set_obstacle_avoidance_params(0, &avoidance);
        let settings = DtCrowdAgentParams {
            radius,
            collision_query_range: 12.0 * radius,
            path_optimization_range: 30.0 * radius,
            update_flags: DEMO_FLAGS,
            obstacle_avoidance_type: 0,
            ..DtCrowdAgentParams::default()
        };
        Self {
            crowd,
            detour,
            settings,
        }
    }

    /// Adds an agent, and sends it on its way. Agents are numbered from 0.
    pub fn add(&mut self, [from, to]: [[f64; 3]; 2]) {
        let [from, to] = [from, to].map(|it| self.detour.nearest(it, [2.0, 1.0, 2.0]).unwrap());
        let agent = self.crowd.add_agent(&from.1, &self.settings);
        assert!(self.crowd.request_move_target(agent, to.0, &to.1));
    }

    /// Moves everyone on.
    pub fn update(&mut self, seconds: f32) {
        // SAFETY: it holds only numbers and a raw pointer, which Detour accepts as null.
        let mut debug: DtCrowdAgentDebugInfo = unsafe { std::mem::zeroed() };
        debug.idx = -1;
        self.crowd.update(seconds, &mut debug);
    }

    /// Where an agent is.
    pub fn position(&mut self, agent: usize) -> [f64; 3] {
        self.crowd.get_agent_mut(agent as i32).npos().map(f64::from)
    }
}
