//! Writes a line to standard error, as text or as JSON.

use std::io::Write;
use std::sync::OnceLock;

use arrow::temporal_conversions::timestamp_ms_to_datetime;
use clap::ValueEnum;
use dreamlog_pipeline::{Clock, SystemClock};
use serde_json::{Value, json};

/// How what goes to standard error is written.
#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum LogFormat {
    /// Lines for people, and a progress bar on a terminal
    #[default]
    Text,
    /// One JSON object a line
    Json,
}

static LOG_FORMAT: OnceLock<LogFormat> = OnceLock::new();

impl LogFormat {
    pub fn choose(self) {
        LOG_FORMAT.set(self).ok();
    }

    pub fn chosen() -> Self {
        LOG_FORMAT.get().copied().unwrap_or_default()
    }

    /// One write for each line, so that those of two processes do not mix. A closed standard error stops no run.
    pub fn print(self, level: &str, text: &str, facts: Value) {
        let line = match self {
            Self::Text => printable(text),
            Self::Json => as_json(level, text, facts).to_string(),
        };
        std::io::stderr().write_all(format!("{line}\n").as_bytes()).ok();
    }
}

fn as_json(level: &str, message: &str, facts: Value) -> Value {
    let time = timestamp_ms_to_datetime(SystemClock.now().as_millis() as i64);
    let time = time.map(|time| time.format("%Y-%m-%dT%H:%M:%S%.3fZ").to_string());
    let mut line = json!({"time": time, "level": level, "message": message.trim()});
    if let (Value::Object(line), Value::Object(facts)) = (&mut line, facts) {
        line.extend(facts);
    }
    line
}

/// Users' and models' text must not steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{FFFD}")
}
