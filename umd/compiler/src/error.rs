//! Why a module was refused.

use std::fmt;

/// Names the cause and, where there is one, the instruction and its position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    cause: String,
    /// The opcode, and the index of the instruction's first word.
    place: Option<(u32, usize)>,
    /// The instruction as text.
    listing: Option<String>,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    #[cold]
    pub(crate) fn new(cause: impl Into<String>) -> Error {
        Error(Box::new(Details { cause: cause.into(), place: None, listing: None }))
    }

    /// Blames an instruction, unless one has been blamed already.
    pub(crate) fn at(mut self, opcode: u32, word: usize) -> Error {
        self.0.place.get_or_insert((opcode, word));
        self
    }

    /// Shows the instruction that is blamed, unless one is shown already.
    pub(crate) fn showing(mut self, listing: impl FnOnce() -> String) -> Error {
        self.0.listing.get_or_insert_with(listing);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some((opcode, word)) = self.0.place {
            match spirv::Op::from_u32(opcode) {
                Some(op) => write!(f, "Op{op:?} at word {word}: ")?,
                None => write!(f, "opcode {opcode} at word {word}: ")?,
            }
        }
        f.write_str(&self.0.cause)?;
        self.0.listing.as_ref().map_or(Ok(()), |listing| write!(f, ", in `{listing}`"))
    }
}

impl std::error::Error for Error {}

/// Returns an [`Error`] with a formatted cause.
macro_rules! bail {
    ($($cause:tt)*) => { return Err($crate::Error::new(format!($($cause)*))) };
}

macro_rules! ensure {
    ($condition:expr, $($cause:tt)*) => {
        if !$condition {
            $crate::error::bail!($($cause)*);
        }
    };
}

pub(crate) use {bail, ensure};
