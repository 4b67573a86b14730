//! Text with a header and separators, as people and spreadsheets save it.

use csv::{ReaderBuilder, StringRecord};
use dreamlog_schemas::Result;

use super::{Layout, REQUIRED, Rows, missing, no_columns};
use crate::import::bad_entry;
use crate::import::omissions::Omissions;
use crate::import::run::{Place, Run};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// How many lines of titles and notes may stand above the header.
const MOST_TITLE_LINES: usize = 50;

/// The text from a header on.
pub(in crate::import) struct Sheet<'a> {
    body: &'a str,
    line: u32,
    pub separator: u8,
    pub names: Vec<String>,
    /// Whether a quote may hold separators and line breaks, or is just a character.
    pub quoting: bool,
}

/// One column may be amiss, so that such a table in a folder is named and not just passed over.
pub(in crate::import) fn has_header(text: &str) -> bool {
    (0..REQUIRED.len()).any(|at| Sheet::find(text, &[&REQUIRED[..at], &REQUIRED[at + 1..]].concat()).is_ok())
}

pub(in crate::import) fn read(text: &str, omissions: &mut Omissions) -> Result<Vec<Run>> {
    let sheet = Sheet::find(text, &REQUIRED)?;
    let layout = Layout::of(&sheet.names).map_err(|error| error.at(Place::Line(sheet.line)))?;
    let mut rows = Rows { decimal_commas: sheet.separator == b';', ..Rows::new(omissions) };
    sheet.each_row(|place, record| {
        let width = sheet.names.len();
        if record.len() > width && record.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
            let problem = format_args!("it has {} cells, and the header {width}", record.len());
            return Err(bad_entry(place, problem, "put quotes around a cell that holds the separator"));
        }
        rows.add(place, layout.cells(|at| record.get(at).unwrap_or_default()))
    })?;
    rows.finish()
}

impl<'a> Sheet<'a> {
    /// From the first line that has all the `wanted` columns.
    pub fn find(text: &'a str, wanted: &[&str]) -> Result<Self> {
        let mut fewest_missing = wanted.to_vec();
        for content in text.split(['\r', '\n']).filter(|line| !line.is_empty()).take(MOST_TITLE_LINES) {
            let offset = content.as_ptr().addr() - text.as_ptr().addr();
            for separator in SEPARATORS {
                let Some(Ok(header)) = reader(content, separator, true).into_records().next() else {
                    continue;
                };
                let names: Vec<_> = header.iter().map(|name| name.trim().to_owned()).collect();
                let missing = missing(&names, wanted);
                if missing.is_empty() {
                    let line = 1 + line_breaks(&text[..offset]);
                    return Ok(Self { body: &text[offset..], line, separator, names, quoting: true });
                }
                fewest_missing = std::cmp::min_by_key(fewest_missing, missing, Vec::len);
            }
        }
        Err(no_columns(&fewest_missing, wanted))
    }

    /// Visits the rows that are neither empty nor the header, which files that were joined have again.
    pub fn each_row(&self, mut visit: impl FnMut(Place, &StringRecord) -> Result<()>) -> Result<()> {
        let (mut records, mut record) =
            (reader(self.body, self.separator, self.quoting), StringRecord::new());
        let (body, mut line, mut counted) = (self.body, self.line, 0);
        while records
            .read_record(&mut record)
            .map_err(|cause| bad_entry(Place::Line(line), cause, "mend the file"))?
        {
            // The reader's own count is off after a blank line, and for CRLF.
            let after_previous = record.position().map_or(0, |position| position.byte() as usize);
            let start = body.len() - body[after_previous..].trim_start_matches(['\r', '\n']).len();
            line += line_breaks(&body[counted..start]);
            counted = start;
            if records.position().byte() == body.len() as u64 && self.leaves_a_quote_open(&body[start..]) {
                let hint = "close it, or put quotes around the cell and double those within it";
                return Err(bad_entry(Place::Line(line), "a quote is never closed", hint));
            }
            // A file that was joined to another keeps its byte-order mark too.
            let is_name = |(name, cell): (&String, &str)| {
                cell.trim_start_matches('\u{feff}').trim().eq_ignore_ascii_case(name)
            };
            let is_header = start == 0 || self.names.iter().zip(&record).all(is_name);
            if !is_header && !record.iter().all(|cell| cell.trim().is_empty()) {
                visit(Place::Line(line), &record)?;
            }
        }
        Ok(())
    }

    /// The reader takes the end of the text for a closing quote, so that all the rows below would be one cell.
    fn leaves_a_quote_open(&self, last_row: &str) -> bool {
        reader(&format!("{last_row}\nanother row"), self.separator, self.quoting).byte_records().count() == 1
    }
}

fn reader(text: &str, separator: u8, quoting: bool) -> csv::Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(separator)
        .quoting(quoting)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

fn line_breaks(text: &str) -> u32 {
    let ends = memchr::memchr2_iter(b'\r', b'\n', text.as_bytes());
    ends.filter(|&at| !text[at..].starts_with("\r\n")).count() as u32
}
