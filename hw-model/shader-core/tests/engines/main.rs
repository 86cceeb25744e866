//! Runs routines on both engines.

mod behaviour;
mod generator;
mod random;
mod wide;

use tuff_isa::Function;
use tuff_shader_core::{Abort, Engine, Frames, Host, Routine};

const ENGINES: [Engine; 2] = [Engine::Interp, Engine::Jit];

/// Answers each call with a number that depends on all calls so far, and aborts once it has had enough polls.
#[derive(Default)]
struct Recorder {
    digest: u64,
    polls: u32,
    poll_limit: Option<u32>,
}

impl Host for Recorder {
    fn call(&mut self, service: u32, argument: u64) -> Result<u64, Abort> {
        self.digest =
            (self.digest ^ argument).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(service.into());
        Ok(self.digest)
    }

    fn poll(&mut self) -> Result<(), Abort> {
        self.polls += 1;
        if Some(self.polls) == self.poll_limit { Err(Abort) } else { Ok(()) }
    }
}

/// Runs a routine whose accesses all lie within `memory`, to which its first argument points.
fn run(
    function: &Function,
    engine: Engine,
    warps: u32,
    memory: &mut [u64],
    host: &mut dyn Host,
) -> Result<(), Abort> {
    let routine =
        Routine::new(function.clone(), engine).unwrap_or_else(|error| panic!("{error}\n{function}"));
    // SAFETY: each test keeps its routine within `memory`.
    unsafe { routine.run(&mut Frames::default(), warps, [memory.as_mut_ptr() as u64, 1, 2, 3], host) }
}
