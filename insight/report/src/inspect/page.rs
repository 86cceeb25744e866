//! One page on which to step through a trace beside its source. It needs no network.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tuff_records::{Trace, tuple};

use super::Inspected;
use crate::shader::numbered_lines;
use crate::words::{escaped, plain};

/// Each file's lines by their numbers. Without lines there is one file, of the SPIR-V instructions that ran.
fn files(trace: &Trace, texts: &[(String, String)]) -> BTreeMap<String, BTreeMap<u32, String>> {
    let mut files = BTreeMap::<String, BTreeMap<u32, String>>::new();
    for place in &trace.places {
        let (file, line) = place.lines.first().cloned().unwrap_or((String::new(), place.position));
        files.entry(file).or_default().insert(line, place.text.clone());
    }
    for (name, text) in texts {
        // What a compiler has put before a `#line` directive is overwritten by what follows.
        let lines = numbered_lines(text).filter(|(_, line)| !line.trim_start().starts_with("#line"));
        files
            .get_mut(name)
            .into_iter()
            .for_each(|file| file.extend(lines.clone().map(|(number, line)| (number, line.to_owned()))));
    }
    files
}

impl Inspected<'_> {
    /// Nothing without a trace.
    pub fn page(&self) -> Option<String> {
        let trace = self.trace()?;
        let value = |it: &tuff_records::Value| json!([it.kind, plain(&it.name), tuple(&it.numbers)]);
        let places = trace
            .places
            .iter()
            .map(|it| if it.lines.is_empty() { json!([["", it.position]]) } else { json!(it.lines) });
        let steps = trace
            .steps
            .iter()
            .map(|step| json!([step.place, step.values.iter().map(value).collect::<Value>()]));
        let texts = self.capture.texts.get(&trace.program).map_or(&[][..], |texts| texts);
        let data = json!({
            "files": files(trace, texts), "places": places.collect::<Value>(), "steps": steps.collect::<Value>(),
            "outputs": trace.outputs.iter().map(value).collect::<Value>(),
        });
        let notes: String = self
            .trace_notes(trace)
            .iter()
            .map(|note| format!("<p class=\"note\">{}</p>", escaped(note)))
            .collect();
        let history = self.inspection.pixel.map(|_| {
            format!(
                "<details><summary>The pixel's history</summary><pre>{}</pre></details>",
                escaped(&self.history())
            )
        });
        Some(format!(
            include_str!("page.html"),
            title = escaped(&self.trace_title()),
            shader = escaped(&trace.shader.to_string()),
            notes = notes,
            history = history.unwrap_or_default(),
            common_style = include_str!("../page/style.css"),
            style = include_str!("page.css"),
            // Nothing in a script element may look like a tag.
            data = data.to_string().replace('<', "\\u003c"),
            script = include_str!("page.js"),
        ))
    }
}
