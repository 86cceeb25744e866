//! File descriptors, named objects and fault lists in the application's structures.

use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd, RawFd};

use ash::vk::{self, Handle};

use super::{Chained, Enumeration, In, Obj, Object};
use crate::error::{Error, Result};

/// A descriptor that the application offers for import. It stays the application's unless it is accepted.
pub struct OfferedFile(RawFd);

impl OfferedFile {
    fn new(descriptor: RawFd) -> Result<OfferedFile> {
        // SAFETY: asking about a descriptor changes nothing, whatever its number.
        if descriptor < 0 || rustix::io::fcntl_getfd(unsafe { BorrowedFd::borrow_raw(descriptor) }).is_err() {
            let cause = format!("{descriptor} is not an open file descriptor");
            return Err(Error::new(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE, cause));
        }
        Ok(OfferedFile(descriptor))
    }

    pub fn borrow(&self) -> BorrowedFd<'_> {
        // SAFETY: the application keeps it open during the call.
        unsafe { BorrowedFd::borrow_raw(self.0) }
    }

    pub fn accept(self) -> OwnedFd {
        // SAFETY: an import that succeeds passes the descriptor to the driver.
        let file = unsafe { OwnedFd::from_raw_fd(self.0) };
        // The application's children have no use for it. This cannot fail on an open descriptor.
        let _ = rustix::io::fcntl_setfd(&file, rustix::io::FdFlags::CLOEXEC);
        file
    }
}

macro_rules! offers_a_file {
    ($($structure:ident),*) => {$(
        impl In<vk::$structure<'_>> {
            pub fn file(&self) -> Result<OfferedFile> {
                OfferedFile::new(self.fd)
            }
        }
    )*};
}
offers_a_file!(ImportMemoryFdInfoKHR, ImportSemaphoreFdInfoKHR, ImportFenceFdInfoKHR);

impl In<vk::DebugUtilsObjectNameInfoEXT<'_>> {
    /// The object that is named, if it is a `T`.
    pub fn object<T: Object>(&self) -> Option<&Obj<T>> {
        let handle =
            (self.object_type == T::Handle::TYPE).then(|| T::Handle::from_raw(self.object_handle))?;
        // SAFETY: the handle is the application's, and of this type.
        unsafe { Obj::from_handle(handle) }
    }
}

/// The two lists of a fault's description. With no `info`, only their lengths are asked for.
pub fn fault_lists<'a>(
    counts: &'a mut Chained<vk::DeviceFaultCountsEXT>,
    info: Option<&'a Chained<vk::DeviceFaultInfoEXT>>,
) -> Result<(Enumeration<'a, vk::DeviceFaultAddressInfoEXT>, Enumeration<'a, vk::DeviceFaultVendorInfoEXT>)> {
    let (addresses, lines) =
        info.map(Chained::given).map(|info| (info.p_address_infos, info.p_vendor_infos)).unwrap_or_default();
    let (given, counts) = (counts.given(), &mut **counts);
    (counts.address_info_count, counts.vendor_info_count) =
        (given.address_info_count, given.vendor_info_count);
    // SAFETY: both structures are the application's, whose arrays are null or as long as their counts.
    unsafe {
        Ok((
            Enumeration::new(addresses, &raw mut counts.address_info_count)?,
            Enumeration::new(lines, &raw mut counts.vendor_info_count)?,
        ))
    }
}
