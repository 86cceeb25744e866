//! kmd hosted in the application: one GPU for the process, which runs while any device is open.

use std::process;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tuff_uapi::{Kernel, LossHandler, Result};

use crate::account::{Account, Limits};
use crate::board::{Board, DEVICE_CELLS, mapping_error};
use crate::device::Device;
use crate::machine::Machine;

pub(crate) struct Embedded;

impl Kernel for Embedded {
    fn open_device(&self, on_loss: LossHandler) -> Result<Box<dyn tuff_uapi::Device>> {
        let board = Board::private(DEVICE_CELLS).map_err(mapping_error)?;
        Ok(Box::new(Device::new(
            machine_of_this_process()?,
            Account::new(Limits::NONE, None),
            board,
            on_loss,
        )))
    }
}

fn machine_of_this_process() -> Result<Arc<Machine>> {
    // A forked child inherits the machine without its threads, so it starts its own.
    static CURRENT: Mutex<(u32, Weak<Machine>)> = Mutex::new((0, Weak::new()));
    let mut current = CURRENT.lock();
    if current.0 == process::id()
        && let Some(machine) = current.1.upgrade()
    {
        return Ok(machine);
    }
    let machine = Machine::start()?;
    *current = (process::id(), Arc::downgrade(&machine));
    Ok(machine)
}
