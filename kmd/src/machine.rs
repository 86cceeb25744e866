//! A running GPU and its scheduler.

use std::sync::Arc;

use tuff_hw_model::device::{Gpu, Registers, Settings};
use tuff_uapi::{Error, Result};

use crate::scheduler::Scheduler;
use crate::settings;

pub(crate) struct Machine {
    pub settings: Settings,
    pub registers: Arc<Registers>,
    pub scheduler: Arc<Scheduler>,
    _gpu: Gpu,
}

impl Machine {
    pub fn start() -> Result<Arc<Self>> {
        let settings = settings::from_environment();
        let registers = Arc::new(Registers::default());
        let scheduler = Arc::new(Scheduler::new(registers.clone()));
        let handler = scheduler.clone();
        let gpu =
            Gpu::start(&settings, registers.clone(), Box::new(move |interrupt| handler.interrupt(interrupt)))
                .map_err(|error| {
                    Error::Unavailable(format!("cannot start {} GPU threads: {error}", settings.threads))
                })?;
        Ok(Arc::new(Self { settings, registers, scheduler, _gpu: gpu }))
    }
}
