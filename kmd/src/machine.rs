//! A running GPU and its scheduler.

use std::sync::Arc;
use std::{mem, process};

use tuff_hw_model::base::Settings;
use tuff_hw_model::device::{Gpu, Registers};
use tuff_uapi::{Error, Result};

use crate::scheduler::Scheduler;
use crate::settings;

pub(crate) struct Machine {
    pub settings: Settings,
    pub registers: Arc<Registers>,
    pub scheduler: Arc<Scheduler>,
    gpu: Option<Gpu>,
    process: u32,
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
        Ok(Arc::new(Self { settings, registers, scheduler, gpu: Some(gpu), process: process::id() }))
    }

    /// Whether this process is a fork of the one that started it, and so lacks its threads.
    pub fn is_inherited(&self) -> bool {
        self.process != process::id()
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        if self.is_inherited() {
            mem::forget(self.gpu.take());
        }
    }
}
