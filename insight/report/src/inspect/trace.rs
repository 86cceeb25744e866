//! An invocation's trace in words.

use std::fmt::Write;

use tuff_records::{Place, Trace, Traced, Value, tuple};

use super::history::primitive_title;
use super::{Inspected, labelled};
use crate::words::{count, plain};

/// Deeper calls are indented no further.
const DEEPEST: usize = 16;

fn value_line(value: &Value) -> String {
    let kind = if matches!(&*value.kind, "variable" | "result") {
        String::new()
    } else {
        format!("{} ", value.kind)
    };
    format!("{kind}{value}")
}

impl Inspected<'_> {
    /// Which invocation it is, and of which command.
    pub(super) fn trace_title(&self) -> String {
        let draw = |number| {
            self.draws()
                .find(|own| own.number == number)
                .map(|own| format!("draw {number}{}", labelled(&own.labels)))
        };
        let title = match self.inspection.traced {
            Some(Traced::Vertex { draw: number, index, instance }) => {
                draw(number).map(|draw| format!("Vertex {index} of instance {instance} in {draw}"))
            }
            Some(Traced::Invocation { dispatch, id }) => {
                let own = self.dispatches().find(|own| own.number == Some(dispatch));
                own.map(|own| {
                    format!("Invocation {} of dispatch {dispatch}{}", tuple(&id), labelled(&own.labels))
                })
            }
            _ => self.chosen_fragment().and_then(|(event, own)| {
                let pixel = tuple(&self.inspection.pixel?);
                Some(format!(
                    "Fragment {} at pixel {pixel}: {}, of {}",
                    own.fragment?,
                    primitive_title(own),
                    draw(event.draw?.number)?
                ))
            }),
        };
        title.unwrap_or_default()
    }

    /// What a reader must know besides the steps.
    pub(super) fn trace_notes(&self, trace: &Trace) -> Vec<String> {
        let cut = (trace.left_out > 0).then(|| {
            format!(
                "The trace is cut after {} steps, and at least {} more ran; --steps allows more.",
                count(trace.steps.len() as u64),
                count(trace.left_out)
            )
        });
        let fate = self
            .chosen_fragment()
            .map(|(_, own)| format!("The fragment {}.", super::history::fate_words(own.fate)));
        let advice = "For source lines, compile with `glslangValidator -g`, `slangc -g` or `dxc -Zi`.";
        let advice = trace.places.iter().all(|place| place.lines.is_empty()).then(|| advice.into());
        [cut, fate, advice].into_iter().flatten().collect()
    }

    pub(super) fn trace_text(&self, trace: &Trace) -> String {
        let mut text = format!("{}\n{}\n\n", self.trace_title(), trace.shader);
        for step in &trace.steps {
            let Some(Place { lines, text: source, .. }) = trace.places.get(step.place) else { continue };
            let indent = 2 * lines.len().saturating_sub(1).min(DEEPEST);
            let place = lines.first().map(|(file, line)| match file.rsplit('/').next() {
                None | Some("") => format!("line {line}  "),
                Some(name) => format!("{}:{line}  ", plain(name)),
            });
            _ = writeln!(
                text,
                "{:indent$}{}",
                "",
                format!("{}{}", place.unwrap_or_default(), plain(source)).trim_end()
            );
            step.values
                .iter()
                .for_each(|value| _ = writeln!(text, "{:indent$}        {}", "", value_line(value)));
        }
        if !trace.outputs.is_empty() {
            text += "\nOutputs\n";
            trace.outputs.iter().for_each(|value| _ = writeln!(text, "  {value}"));
        }
        let notes = self.trace_notes(trace);
        if notes.is_empty() { text } else { format!("{text}\n{}\n", notes.join("\n")) }
    }
}
