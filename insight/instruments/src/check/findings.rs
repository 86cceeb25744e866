//! Gathers a job's findings, so that each site is put into words once.

use rustc_hash::FxHashMap;
use tuff_records::{Finding, Record};
use tuff_spec::check::Check;

/// A job's further sites are left out.
const MOST_SITES: usize = 1000;

#[derive(Default)]
pub struct Findings {
    places: FxHashMap<(Check, [u64; 3]), usize>,
    found: Vec<Finding>,
}

impl Findings {
    /// Counts `times` more at the site that `key` tells from the others.
    pub fn add(&mut self, check: Check, key: [u64; 3], times: u64, describe: impl FnOnce() -> Finding) {
        if let Some(&place) = self.places.get(&(check, key)) {
            self.found[place].count += times;
        } else if self.found.len() < MOST_SITES {
            self.places.insert((check, key), self.found.len());
            self.found.push(Finding { check: check.name().into(), count: times, ..describe() });
        }
    }

    pub fn into_records(self) -> impl Iterator<Item = Record> {
        self.found.into_iter().map(|finding| Record::Finding(finding.into()))
    }
}
