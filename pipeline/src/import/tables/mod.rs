//! Tables of nodes, from any tool. Each kind of file gives its cells as text, and one set of rules reads them.

pub(super) mod delimited;
pub(super) mod json_lines;
pub(super) mod parquet;

use dreamlog_runner::evaluators::report::lenient_json;
use dreamlog_schemas::{Error, Outcome, Result};
use indexmap::IndexMap;

use super::bad_entry;
use super::omissions::Omissions;
use super::run::{Entry, Extras, Place, Run, Tool, amount, failure, words};

const REQUIRED: [&str; 6] = ["world", "node", "parent", "step", "score", "status"];
const OPTIONAL: [&str; 7] = ["fail_class", "error", "program", "note", "metrics", "usd", "seconds"];

/// A row's cells, in the order of those names. One that it lacks is empty.
type Cells<'a> = ([&'a str; REQUIRED.len()], [&'a str; OPTIONAL.len()]);

/// The one place of `name` among `names`, in any letter case.
fn column(names: &[impl AsRef<str>], name: &str) -> Result<Option<usize>> {
    let mut places = (0..names.len()).filter(|&at| names[at].as_ref().trim().eq_ignore_ascii_case(name));
    match (places.next(), places.next()) {
        (_, Some(_)) => {
            Err(Error::failed(format!("two columns are named `{name}`")).hint("rename one of them"))
        }
        (place, None) => Ok(place),
    }
}

/// Those of `wanted` that are not among `names`.
fn missing<'a>(names: &[impl AsRef<str>], wanted: &[&'a str]) -> Vec<&'a str> {
    wanted.iter().copied().filter(|name| matches!(column(names, name), Ok(None))).collect()
}

fn no_columns(missing: &[&str], wanted: &[&str]) -> Error {
    Error::failed(format!("there is no header with the column `{}`", missing.join("`, `")))
        .hint(format!("give a table whose header has {}", wanted.join(",")))
}

/// Where a table has the columns that we read.
struct Layout([Option<usize>; REQUIRED.len()], [Option<usize>; OPTIONAL.len()]);

impl Layout {
    fn of(names: &[impl AsRef<str>]) -> Result<Self> {
        let mut layout = Self(Default::default(), Default::default());
        for (place, name) in layout.0.iter_mut().zip(REQUIRED) {
            *place = column(names, name)?;
        }
        // Two columns of notes are no reason to refuse a file.
        layout.1 = OPTIONAL.map(|name| column(names, name).unwrap_or_default());
        Ok(layout)
    }

    fn cells<'a>(&self, cell: impl Fn(usize) -> &'a str) -> Cells<'a> {
        (self.0.map(|at| at.map_or("", &cell).trim()), self.1.map(|at| at.map_or("", &cell)))
    }
}

/// Gathers rows into runs.
struct Rows<'a> {
    worlds: IndexMap<String, Vec<Entry>>,
    /// The place of the last row's world, which is most often the next one's too.
    last: usize,
    /// Whether a comma is sure to be a decimal mark.
    decimal_commas: bool,
    omissions: &'a mut Omissions,
}

impl<'a> Rows<'a> {
    fn new(omissions: &'a mut Omissions) -> Self {
        Self { worlds: IndexMap::new(), last: 0, decimal_commas: false, omissions }
    }

    fn add(&mut self, place: Place, (required, optional): Cells) -> Result<()> {
        let [world, node, parent, step, score, status] = required;
        if world.is_empty() || node.is_empty() {
            let hint = "give each row both, and remove notes and totals";
            return Err(bad_entry(place, "`world` or `node` is empty", hint));
        }
        let number = |column, text| {
            let problem = || format!("`{column}` is `{text}`, not a number");
            number(text, self.decimal_commas)
                .filter(|number| column == "score" || number.is_finite())
                .ok_or_else(|| bad_entry(place, problem(), "write plain digits, as in -1234.5"))
        };
        let [class, error, rest @ ..] = optional;
        let class = Some(class.trim()).filter(|class| !class.is_empty()).unwrap_or(Outcome::UNKNOWN_CLASS);
        let failed = || failure(class, words(Some(&error.into())));
        let is = |name: &str| status.eq_ignore_ascii_case(name);
        let outcome = if is("ok") {
            Some(number("score", score)?)
                .filter(|score| score.is_finite())
                .map_or_else(failed, Outcome::scored)
        } else if is("failed") {
            failed()
        } else if is("none") {
            Outcome::None
        } else {
            return Err(bad_entry(place, format_args!("`status` is `{status}`"), "write ok, failed or none"));
        };
        let step = number("step", step)?;
        let extras = rest.iter().any(|cell| !cell.is_empty()).then(|| self.extras(place, rest).into());
        let parent = Some(parent).filter(|parent| !parent.is_empty()).map(String::from);
        if self.worlds.get_index(self.last).is_none_or(|(name, _)| name != world) {
            let known = self.worlds.get_index_of(world);
            self.last = known.unwrap_or_else(|| self.worlds.insert_full(world.into(), Vec::new()).0);
        }
        self.worlds[self.last].push(Entry { place, id: node.into(), parent, step, outcome, extras });
        Ok(())
    }

    /// These columns' names are common, so a cell that means something else is passed over.
    fn extras(&mut self, place: Place, [program, note, metrics, usd, seconds]: [&str; 5]) -> Extras {
        let parsed = lenient_json(metrics).ok();
        let amounts = [usd, seconds].map(|text| amount(number(text.trim(), self.decimal_commas)));
        let read = [("metrics", metrics, parsed.is_some()), ("usd", usd, amounts[0].is_some())];
        for (name, text, is_read) in read.into_iter().chain([("seconds", seconds, amounts[1].is_some())]) {
            if !is_read && !text.trim().is_empty() {
                self.omissions
                    .one("left out, cells that cannot be read", format_args!("`{name}` on {place}"));
            }
        }
        let ([usd, seconds], note) = (amounts, words(Some(&note.into())));
        Extras { note, usd, seconds, ..Extras::of(Some(program.into()), parsed.unwrap_or_default()) }
    }

    /// The worlds, in the order in which they first appear.
    fn finish(self) -> Result<Vec<Run>> {
        if self.worlds.is_empty() {
            return Err(
                Error::failed("there are no rows under the header").hint("check that it is the right file")
            );
        }
        let run = |(name, entries)| Run { name, tool: Tool::Table, minimize: false, entries };
        Ok(self.worlds.into_iter().map(run).collect())
    }
}

/// Where commas do not separate cells, spreadsheets use them as the decimal mark.
pub(super) fn number(text: &str, decimal_commas: bool) -> Option<f64> {
    text.parse().ok().or_else(|| {
        let (whole, fraction) = text.split_once(',')?;
        // Unless we know better, 1,234 could be a thousand.
        let grouped = fraction.len() == 3 && !whole.trim_start_matches('-').starts_with('0');
        (decimal_commas || !grouped).then(|| format!("{whole}.{fraction}").parse().ok())?
    })
}
