//! How the fields of messages are encoded. Numbers are little-endian, and a list follows its 64-bit count.

use tuff_uapi::{ContextId, Error, IndirectBuffer, Loss, Point, Priority, TimelineId};

/// Every encoding takes at least one byte, so that decoding needs memory in proportion to its input.
pub(super) trait Field: Sized {
    fn write(&self, out: &mut Vec<u8>);
    fn read(input: &mut &[u8]) -> Option<Self>;
}

impl Field for u8 {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        input.split_off_first().copied()
    }
}

impl Field for u64 {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.to_le_bytes());
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        Some(u64::from_le_bytes(input.split_off(..size_of::<u64>())?.try_into().ok()?))
    }
}

impl Field for String {
    fn write(&self, out: &mut Vec<u8>) {
        (self.len() as u64).write(out);
        out.extend(self.as_bytes());
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        String::from_utf8(Vec::read(input)?).ok()
    }
}

impl<T: Field> Field for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        (self.len() as u64).write(out);
        self.iter().for_each(|item| item.write(out));
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        (0..u64::read(input)?).map(|_| T::read(input)).collect()
    }
}

impl<T: Field> Field for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(self.is_some().into());
        self.iter().for_each(|item| item.write(out));
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        match u8::read(input)? {
            0 => Some(None),
            1 => T::read(input).map(Some),
            _ => None,
        }
    }
}

impl<T: Field> Field for (T, u64) {
    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
        self.1.write(out);
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        Some((T::read(input)?, u64::read(input)?))
    }
}

macro_rules! structures {
    ($($name:ident { $($member:tt),* })*) => {$(
        impl Field for $name {
            fn write(&self, out: &mut Vec<u8>) {
                $(self.$member.write(out);)*
            }

            fn read(input: &mut &[u8]) -> Option<Self> {
                Some($name { $($member: Field::read(input)?),* })
            }
        }
    )*};
}

structures! {
    ContextId { 0 }
    TimelineId { 0 }
    Point { timeline, value }
    IndirectBuffer { address, size }
    Loss { cause, job, access }
}

impl Field for Priority {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(*self as u8);
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        let code = u8::read(input)?;
        [Priority::Low, Priority::Normal, Priority::High, Priority::Realtime]
            .into_iter()
            .find(|each| *each as u8 == code)
    }
}

impl Field for Error {
    fn write(&self, out: &mut Vec<u8>) {
        let (code, text) = match self {
            Error::Unavailable(text) => (0, text),
            Error::OutOfMemory => (1, &String::new()),
            Error::DeviceLost(text) => (2, text),
            Error::InvalidArgument(text) => (3, text),
            Error::Limit(text) => (4, text),
            Error::BadFile(text) => (5, text),
        };
        out.push(code);
        text.write(out);
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        let (code, text) = (u8::read(input)?, String::read(input)?);
        Some(match code {
            0 => Error::Unavailable(text),
            1 if text.is_empty() => Error::OutOfMemory,
            2 => Error::DeviceLost(text),
            3 => Error::InvalidArgument(text),
            4 => Error::Limit(text),
            5 => Error::BadFile(text),
            _ => return None,
        })
    }
}
