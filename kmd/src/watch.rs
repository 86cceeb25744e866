//! The daemon's own counters and trace, which cover all its clients. An application collects for itself, in umd.

use tuff_collector::Owner;
use tuff_hw_model::command::Listener;

/// For a new context of a client, if the daemon was asked to watch.
pub(crate) fn listener(owner: &Owner) -> Option<Listener> {
    let collector = tuff_collector::get()?;
    let queue = collector.watch(owner.clone(), None);
    Some(Listener { traces: collector.traces, on_record: Box::new(move |record| queue.on_record(record)) })
}
