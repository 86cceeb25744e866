//! A core's memory of the buffer descriptors that were chosen at run time.

use tuff_isa::field;

use tuff_isa::{Builder, Value};

use super::Bindings;
use super::bindings::BufferData;
use crate::base::{Argument, Fault, Registers, Service, address_of_mut};
use crate::memory::{SpaceGuard, Span};

const ENTRIES: u32 = 256;
/// Added to a request if no invocation has reached the descriptor, which may then be stale or garbage.
const UNREACHED: u64 = 1 << 63;

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Entry {
    data: BufferData,
    /// The serial number of the bindings that it was made for. Serial numbers start at 1.
    serial: u64,
    /// The resource in the high half, and the index in the low half.
    request: u64,
}

pub struct BufferCache(Box<[Entry]>);

impl Default for BufferCache {
    fn default() -> BufferCache {
        BufferCache(vec![Entry::default(); ENTRIES as usize].into())
    }
}

/// Spreads the arrays of different resources over the entries.
fn first_entry(resource: u16) -> u32 {
    u32::from(resource) * 37
}

impl BufferCache {
    pub fn address(&mut self) -> u64 {
        address_of_mut(&mut *self.0)
    }

    /// Fills the entry for a request.
    pub fn serve(&mut self, space: &SpaceGuard, bindings: &Bindings, request: u64) -> Result<(), Fault> {
        let (resource, index) = ((request >> 32) as u16, request as u32);
        let entry = &mut self.0[(index.wrapping_add(first_entry(resource)) % ENTRIES) as usize];
        *entry = match bindings.buffer(space, resource, index) {
            Ok(data) => Entry { data, serial: bindings.serial, request: request & !UNREACHED },
            // It serves this access, and never hits.
            Err(_) if request & UNREACHED != 0 => {
                Entry { data: BufferData { base: Span::EMPTY.host_address(), size: 0 }, ..Entry::default() }
            }
            Err(fault) => return Err(fault),
        };
        Ok(())
    }
}

/// The address of the [`BufferData`] of a resource's element, which lasts until the next look-up. A bad
/// descriptor faults if `lanes` has any, and is else null.
pub fn look_up(b: &mut Builder, resource: u16, index: Value, lanes: Value) -> Value {
    let [entries, serial] = [field!(Registers, buffer_cache), field!(Registers, serial)]
        .map(|field| Argument::Core.field(b, field));
    let (high, place) = (b.int(resource.into()), b.iadd(index, first_entry(resource)));
    let (request, place) = (b.pair(index, high), b.urem(place, ENTRIES));
    let skipped = b.imul(place, size_of::<Entry>() as u32);
    let entry = b.advance(entries, skipped);
    let differences =
        [(field!(Entry, serial), serial), (field!(Entry, request), request)].map(|(field, wanted)| {
            let held = b.load_field(entry, field);
            b.xor(held, wanted)
        });
    let difference = b.or(differences[0], differences[1]);
    let is_miss = b.ine(difference, 0);
    b.when(is_miss, |b| {
        b.mark_cold();
        let (is_reached, unreached) = (b.any(lanes), b.or(request, UNREACHED as i64));
        let request = b.select(is_reached, request, unreached);
        Service::BufferMiss.call(b, request);
    });
    b.field_address(entry, field!(Entry, data))
}
