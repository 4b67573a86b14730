//! Reads a table of nodes as people and spreadsheets save it.

use csv::{ReaderBuilder, StringRecord};
use dreamlog_schemas::{Error, Outcome, Result};

use super::bad_line;
use super::trees::Entry;

const COLUMNS: [&str; 6] = ["world", "node", "parent", "step", "score", "status"];
const SEPARATORS: [u8; 4] = *b",;\t|";

/// How many lines of titles and notes may stand above the header.
const MOST_TITLE_LINES: usize = 50;

/// Where the header is, and where it puts each column.
struct Layout {
    offset: usize,
    line: u64,
    separator: u8,
    width: usize,
    columns: [usize; COLUMNS.len()],
    fail_class: Option<usize>,
}

pub(super) fn read(text: &str) -> Result<Vec<Entry>> {
    let layout = find_header(text)?;
    let body = &text[layout.offset..];
    let (mut records, mut record, mut entries) =
        (reader(body, layout.separator), StringRecord::new(), Vec::new());
    let (mut line, mut counted) = (layout.line, 0);
    while records.read_record(&mut record).map_err(|cause| bad_line(line, cause, "mend the file"))? {
        // The reader's own count is off after a blank line, and for CRLF.
        let after_previous = record.position().map_or(0, |position| position.byte() as usize);
        let start = body.len() - body[after_previous..].trim_start_matches(['\r', '\n']).len();
        line += line_breaks(&body[counted..start]);
        counted = start;
        let is_header = layout
            .columns
            .iter()
            .zip(COLUMNS)
            .all(|(&at, name)| cell(&record, at).eq_ignore_ascii_case(name));
        if !is_header && !record.iter().all(|cell| cell.trim().is_empty()) {
            entries.push(layout.entry(&record, line)?);
        }
    }
    match entries.is_empty() {
        true => {
            Err(Error::failed("there are no rows under the header").hint("check that it is the right file"))
        }
        false => Ok(entries),
    }
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

fn cell(record: &StringRecord, at: usize) -> &str {
    record.get(at).unwrap_or_default().trim()
}

fn line_breaks(text: &str) -> u64 {
    let ends = memchr::memchr2_iter(b'\r', b'\n', text.as_bytes());
    ends.filter(|&at| !text[at..].starts_with("\r\n")).count() as u64
}

fn find_header(text: &str) -> Result<Layout> {
    let mut fewest_missing = COLUMNS.to_vec();
    for content in text.split(['\r', '\n']).filter(|line| !line.is_empty()).take(MOST_TITLE_LINES) {
        let offset = content.as_ptr().addr() - text.as_ptr().addr();
        let line = 1 + line_breaks(&text[..offset]);
        for separator in SEPARATORS {
            let Some(Ok(header)) = reader(content, separator).into_records().next() else { continue };
            let places = |name: &str| -> Vec<_> {
                (0..header.len()).filter(|&at| cell(&header, at).eq_ignore_ascii_case(name)).collect()
            };
            let missing: Vec<_> = COLUMNS.into_iter().filter(|name| places(name).is_empty()).collect();
            if !missing.is_empty() {
                fewest_missing = std::cmp::min_by_key(fewest_missing, missing, Vec::len);
            } else if let Some(name) = COLUMNS.iter().find(|name| places(name).len() > 1) {
                return Err(bad_line(
                    line,
                    format_args!("two columns are named `{name}`"),
                    "rename one of them",
                ));
            } else {
                let (columns, fail_class) = (COLUMNS.map(|name| places(name)[0]), places("fail_class").pop());
                return Ok(Layout { offset, line, separator, width: header.len(), columns, fail_class });
            }
        }
    }
    let problem = format!("there is no header with the column `{}`", fewest_missing.join("`, `"));
    Err(Error::failed(problem).hint(format!("give a CSV whose header has {}", COLUMNS.join(","))))
}

impl Layout {
    fn entry(&self, record: &StringRecord, line: u64) -> Result<Entry> {
        if record.iter().skip(self.width).any(|cell| !cell.trim().is_empty()) {
            let problem = format_args!("it has {} cells, and the header {}", record.len(), self.width);
            return Err(bad_line(line, problem, "put quotes around a cell that holds the separator"));
        }
        let [world, node, parent, step, score, status] = self.columns.map(|at| cell(record, at));
        if world.is_empty() || node.is_empty() {
            return Err(bad_line(
                line,
                "`world` or `node` is empty",
                "give each row both, and remove notes and totals",
            ));
        }
        let not_a_number = |column, text| {
            bad_line(
                line,
                format_args!("`{column}` is `{text}`, not a number"),
                "write plain digits, as in -1234.5",
            )
        };
        let step =
            self.number(step).filter(|step| step.is_finite()).ok_or_else(|| not_a_number("step", step))?;
        let class = self.fail_class.map(|at| cell(record, at)).filter(|class| !class.is_empty());
        let failed =
            || Outcome::Failed { fail_class: class.unwrap_or(Outcome::UNKNOWN_CLASS).into(), error: None };
        let is = |name: &str| status.eq_ignore_ascii_case(name);
        let outcome = if is("ok") {
            Some(self.number(score).ok_or_else(|| not_a_number("score", score))?)
                .filter(|score| score.is_finite())
                .map_or_else(failed, Outcome::scored)
        } else if is("failed") || is("none") {
            failed()
        } else {
            return Err(bad_line(line, format_args!("`status` is `{status}`"), "write ok, failed or none"));
        };
        let parent = Some(parent).filter(|parent| !parent.is_empty()).map(String::from);
        Ok(Entry { line, world: world.into(), node: node.into(), parent, step, outcome })
    }

    /// Where commas do not separate cells, spreadsheets use them as the decimal mark.
    fn number(&self, text: &str) -> Option<f64> {
        text.parse().ok().or_else(|| {
            let (whole, fraction) = text.split_once(',')?;
            // Semicolons say that the comma is the decimal mark. Elsewhere 1,234 could be a thousand.
            let grouped = fraction.len() == 3 && !whole.trim_start_matches('-').starts_with('0');
            (self.separator == b';' || !grouped).then(|| format!("{whole}.{fraction}").parse().ok())?
        })
    }
}
