//! What an audit found.

use std::collections::BTreeMap;
use std::fmt::Display;

/// More findings of one check than this are only counted.
const MOST_FINDINGS: usize = 100;

/// What is checked, in the order of the report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    /// Each commit is as it was written, and follows the one before.
    Commits,
    /// Each blob that an event names is there, and has its hash.
    Blobs,
    /// Each segment holds the rows of its commits, and no others.
    Segments,
    /// No displaced driver went on, and no key made two laps.
    Drivers,
    /// Each lap's policy makes the logged decisions.
    Decisions,
    /// Each selection follows from its logged values.
    Selections,
    /// Each dream comes out the same from its seed.
    Dreams,
    /// Each revision has its parent and its data, and was deployed as its trial says.
    Models,
    /// Each portfolio's choices, validations and revisions come out the same.
    Choices,
    /// Each paid call was announced, ended once and charged.
    Ledger,
    /// A second engine finds the same bests and totals in the commits as the views give.
    Polars,
    /// Programs score as they did.
    Scores,
    /// The log still has the hash that was expected.
    Expected,
    /// The hash of the last commit, to expect next time.
    Head,
}

impl Check {
    /// Its name in the report.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// How a check came out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Something is wrong.
    Failed,
    /// All that was checked is right.
    Ok,
    /// All is right as far as the chain of commits holds.
    Partial,
    /// It was not checked, as the detail says.
    Skipped,
}

impl Verdict {
    /// Its name in the report.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// One row of the report.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// What was checked.
    pub check: Check,
    /// How it came out.
    pub verdict: Verdict,
    /// For a finding, the commit or the file. Otherwise what the row covers.
    pub subject: String,
    /// What was found.
    pub detail: String,
}

/// What an audit found.
#[derive(Debug, Default)]
pub struct Report {
    entries: Vec<Entry>,
    findings: BTreeMap<Check, usize>,
    /// The commit past which the remaining checks cannot see.
    horizon: Option<u64>,
}

impl Report {
    /// How many things are wrong.
    pub fn findings(&self) -> usize {
        self.findings.values().sum()
    }

    /// The rows, check by check.
    pub fn entries(&self) -> Vec<Entry> {
        let rest = |(&check, count): (&Check, &usize)| {
            let detail = format!("and {} more", count.checked_sub(MOST_FINDINGS).filter(|more| *more > 0)?);
            Some(Entry { check, verdict: Verdict::Failed, subject: String::new(), detail })
        };
        let mut entries: Vec<_> =
            self.entries.iter().cloned().chain(self.findings.iter().filter_map(rest)).collect();
        entries.sort_by_key(|entry| (entry.check, entry.verdict));
        entries
    }

    pub(super) fn has_failed(&self, check: Check) -> bool {
        self.findings.contains_key(&check)
    }

    pub(super) fn add(
        &mut self,
        check: Check,
        verdict: Verdict,
        subject: impl ToString,
        detail: impl ToString,
    ) {
        self.entries.push(Entry { check, verdict, subject: subject.to_string(), detail: detail.to_string() });
    }

    pub(super) fn fail(&mut self, check: Check, subject: impl ToString, problem: impl ToString) {
        let count = self.findings.entry(check).or_default();
        *count += 1;
        if *count <= MOST_FINDINGS {
            self.add(check, Verdict::Failed, subject, problem);
        }
    }

    pub(super) fn fail_at(&mut self, check: Check, commit: u64, problem: impl ToString) {
        self.fail(check, format_args!("commit {commit}"), problem);
    }

    /// Says what `check` covered, unless it has failed.
    pub(super) fn pass(&mut self, check: Check, subject: impl ToString, detail: impl Display) {
        match self.horizon {
            _ if self.has_failed(check) => {}
            Some(last) => {
                self.add(check, Verdict::Partial, subject, format_args!("up to commit {last}: {detail}"))
            }
            None => self.add(check, Verdict::Ok, subject, detail),
        }
    }

    /// Makes every later pass a partial one.
    pub(super) fn pass_only_up_to(&mut self, commit: u64) {
        self.horizon = Some(commit);
    }
}

/// "1 lap", "2 laps".
pub(super) fn counted(count: impl TryInto<u64>, thing: &str) -> String {
    match count.try_into().unwrap_or_default() {
        1 => format!("1 {thing}"),
        count => format!("{count} {thing}s"),
    }
}
