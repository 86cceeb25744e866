//! Reads `TUFF_*` variables. An empty one counts as unset.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// The variable's value, or the complaint about it.
pub(crate) fn read<T>(
    name: &str,
    accepted: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, String> {
    let Some(value) = variable(name) else { return Ok(None) };
    let value = value.to_string_lossy();
    parse(value.trim()).map(Some).ok_or_else(|| format!("ignoring {name}={value}: expected {accepted}"))
}

/// The parsed value of a variable. One that `parse` refuses counts as unset, and gets one warning in the
/// life of the process, which names the `accepted` values.
pub fn setting<T>(name: &'static str, accepted: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    static WARNED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    read(name, accepted, parse).unwrap_or_else(|complaint| {
        if WARNED.lock().unwrap_or_else(PoisonError::into_inner).insert(name) {
            tracing::warn!(target: "api", "{complaint}");
        }
        None
    })
}

/// A [`setting`] that is one of a few words.
pub fn choice<T: Copy>(name: &'static str, choices: &[(&str, T)]) -> Option<T> {
    let words: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
    setting(name, &words.join(" or "), |text| lookup(choices, text))
}

/// A [`setting`] that is a whole number.
pub fn number(name: &'static str, range: RangeInclusive<u64>) -> Option<u64> {
    let accepted = format!("a whole number from {} to {}", range.start(), range.end());
    setting(name, &accepted, |text| text.parse().ok().filter(|number| range.contains(number)))
}

/// A variable that names a file or folder.
pub fn path(name: &str) -> Option<PathBuf> {
    variable(name).map(PathBuf::from)
}

pub(crate) fn lookup<T: Copy>(choices: &[(&str, T)], word: &str) -> Option<T> {
    choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(word)).map(|choice| choice.1)
}
