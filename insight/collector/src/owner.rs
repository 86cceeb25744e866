//! Who a queue belongs to.

/// The process that a queue belongs to.
#[derive(Clone)]
pub struct Owner {
    pub pid: u32,
    pub name: String,
}

impl Owner {
    pub fn this_process() -> Owner {
        Owner { pid: std::process::id(), name: crate::process_name() }
    }
}
