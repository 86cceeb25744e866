//! Reports what a worker does, and when.

use tuff_instrument::{Event, Instrument, Output};
use tuff_records::{Record, Span, Task};

/// A worker reports no more tasks than this for one flush.
const LISTED_TASKS: usize = 1 << 18;

pub struct Tracer {
    worker: u32,
    tasks: Vec<(Task, Span)>,
}

impl Tracer {
    pub fn new(worker: usize) -> Tracer {
        Tracer { worker: worker as u32, tasks: Vec::new() }
    }

    /// A task that goes straight on for another draw stays one task.
    fn add(&mut self, task: Task, span: Span) {
        let has_room = self.tasks.len() < LISTED_TASKS;
        match self.tasks.last_mut() {
            Some((last, earlier)) if *last == task && earlier.end == span.start => earlier.end = span.end,
            _ if task != Task::None && has_room => self.tasks.push((task, span)),
            _ => {}
        }
    }
}

impl Instrument for Tracer {
    fn observe(&mut self, event: &Event, output: &mut Output) {
        let worker = self.worker;
        match *event {
            Event::Task { task, span, .. } => self.add(task, span),
            Event::Flush => output.records.extend(self.tasks.drain(..).map(|(task, span)| Record::Work {
                worker,
                task,
                span,
            })),
            _ => {}
        }
    }
}
