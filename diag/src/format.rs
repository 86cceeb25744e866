//! Turns an event into a line of text or JSON.

use std::fmt::Debug;
use std::time::Duration;

use serde_json::Value;
use tracing::Level;
use tracing::field::{Field, Visit};

/// Starts each further line of a message, so that no text can pose as another event.
const CONTINUATION: &str = "\n    | ";

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
}

pub(crate) struct Record {
    /// Since the log began.
    pub time: Duration,
    pub level: Level,
    pub area: &'static str,
    pub message: String,
    pub fields: Vec<(&'static str, Value)>,
}

impl Record {
    pub fn line(&self, format: Format) -> String {
        let mut line = match format {
            Format::Text => self.text(),
            Format::Json => self.json(),
        };
        line.push('\n');
        line
    }

    fn text(&self) -> String {
        let mut line =
            format!("tuff {:10.6} {:5} {:6} ", self.time.as_secs_f64(), self.level.as_str(), self.area);
        push_escaped(&mut line, self.message.trim_end());
        for (name, value) in &self.fields {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            push_escaped(&mut line, &format!(" {name}={value}"));
        }
        line
    }

    fn json(&self) -> String {
        let mut object = serde_json::json!({
            "time": self.time.as_secs_f64(),
            "pid": std::process::id(),
            "level": self.level.as_str().to_ascii_lowercase(),
            "area": self.area,
            "message": self.message,
        });
        if !self.fields.is_empty() {
            object["fields"] = self.fields.iter().cloned().collect();
        }
        object.to_string()
    }

    fn add(&mut self, field: &Field, value: Value) {
        match value {
            Value::String(text) if field.name() == "message" => self.message = text,
            value => self.fields.push((field.name(), value)),
        }
    }
}

fn push_escaped(line: &mut String, text: &str) {
    for character in text.chars() {
        let reorders_text = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match character {
            '\n' => line.push_str(CONTINUATION),
            _ if character.is_control() || reorders_text => line.extend(character.escape_default()),
            _ => line.push(character),
        }
    }
}

impl Visit for Record {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.add(field, format!("{value:?}").into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field, value.into());
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, value.into());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, value.into());
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.add(field, value.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\"\x1b[2J\r\nb";

    fn record() -> Record {
        Record {
            time: Duration::from_millis(1500),
            level: Level::WARN,
            area: "api",
            message: HOSTILE.into(),
            fields: vec![("size", 4.into()), ("name", "\x07".into())],
        }
    }

    #[test]
    fn text_escapes_control_characters_and_marks_further_lines() {
        assert_eq!(
            record().line(Format::Text),
            "tuff   1.500000 WARN  api    a\"\\u{1b}[2J\\r\n    | b size=4 name=\\u{7}\n"
        );
    }

    #[test]
    fn json_is_one_line_that_keeps_the_text() {
        let line = record().line(Format::Json);
        assert_eq!(line.lines().count(), 1);
        let parsed: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(parsed["message"], HOSTILE);
        assert_eq!(parsed["level"], "warn");
        assert_eq!(parsed["fields"]["size"], 4);
    }
}
