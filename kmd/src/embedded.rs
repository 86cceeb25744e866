//! kmd hosted in the application: one GPU for the process, which runs while any device is open.

use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use tuff_uapi::{Kernel, LossHandler, Result};

use crate::account::{Account, Holder, Limits};
use crate::board::{Board, DEVICE_CELLS, mapping_error};
use crate::device::Device;
use crate::headroom::{memory_budget, require_address_space};
use crate::machine::Machine;

pub(crate) struct Embedded;

impl Kernel for Embedded {
    fn open_device(&self, on_loss: LossHandler) -> Result<Box<dyn tuff_uapi::Device>> {
        static ACCOUNT: LazyLock<Arc<Account>> = LazyLock::new(|| {
            Account::new(Limits { memory: tuff_diag::heap_size(), ..Limits::NONE }, Holder::Application)
        });
        require_address_space(0)?;
        let board = Board::private(DEVICE_CELLS).map_err(mapping_error)?;
        Ok(Box::new(Device::new(machine_of_this_process()?, ACCOUNT.clone(), board, on_loss)))
    }

    fn memory_budget(&self, usage: u64) -> u64 {
        memory_budget(usage, tuff_diag::heap_size())
    }
}

fn machine_of_this_process() -> Result<Arc<Machine>> {
    static CURRENT: Mutex<Weak<Machine>> = Mutex::new(Weak::new());
    let mut current = CURRENT.lock();
    if let Some(machine) = current.upgrade().filter(|machine| !machine.is_inherited()) {
        return Ok(machine);
    }
    let machine = Machine::start()?;
    *current = Arc::downgrade(&machine);
    Ok(machine)
}
