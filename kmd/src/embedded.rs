//! kmd hosted in the application: one GPU for the process, which runs while any device is open.

use std::process;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tuff_hw_model::device::{Gpu, Registers, Settings};
use tuff_uapi::{Error, Kernel, Result};

use crate::device::Device;
use crate::scheduler::Scheduler;
use crate::settings;

/// The kernel-mode driver that this process is to use. Connecting starts no thread.
pub fn connect() -> Result<Arc<dyn Kernel>> {
    tuff_diag::init();
    match tuff_diag::path("TUFF_SOCKET") {
        None => Ok(Arc::new(Embedded)),
        Some(socket) => Err(Error::Unavailable(format!(
            "TUFF_SOCKET={} asks for a daemon, and this version of Tuff has none; unset it to run the GPU \
             inside the application",
            socket.display()
        ))),
    }
}

/// A running GPU and its scheduler.
pub(crate) struct Machine {
    pub settings: Settings,
    pub registers: Arc<Registers>,
    pub scheduler: Arc<Scheduler>,
    _gpu: Gpu,
}

impl Machine {
    fn start(settings: Settings) -> Result<Self> {
        let registers = Arc::new(Registers::default());
        let scheduler = Arc::new(Scheduler::new(registers.clone()));
        let handler = scheduler.clone();
        let gpu =
            Gpu::start(&settings, registers.clone(), Box::new(move |interrupt| handler.interrupt(interrupt)))
                .map_err(|error| {
                    Error::Unavailable(format!("cannot start {} GPU threads: {error}", settings.threads))
                })?;
        Ok(Self { settings, registers, scheduler, _gpu: gpu })
    }

    fn of_this_process() -> Result<Arc<Self>> {
        // A forked child inherits the machine without its threads, so it starts its own.
        static CURRENT: Mutex<(u32, Weak<Machine>)> = Mutex::new((0, Weak::new()));
        let mut current = CURRENT.lock();
        if current.0 == process::id()
            && let Some(machine) = current.1.upgrade()
        {
            return Ok(machine);
        }
        let machine = Arc::new(Self::start(settings::from_environment())?);
        *current = (process::id(), Arc::downgrade(&machine));
        Ok(machine)
    }
}

struct Embedded;

impl Kernel for Embedded {
    fn open_device(&self) -> Result<Box<dyn tuff_uapi::Device>> {
        Ok(Box::new(Device::new(Machine::of_this_process()?)))
    }
}
