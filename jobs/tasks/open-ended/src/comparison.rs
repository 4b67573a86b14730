//! Methods side by side on matched seeds, as Markdown.

use dreamlog_schemas::Seed;
use dreamlog_statistics::{Estimate, wilcoxon};

/// What some methods achieve by `N` measures.
#[derive(Debug, Clone)]
pub struct Comparison<const N: usize> {
    /// Each one's name, and its decimal places.
    measures: [(&'static str, usize); N],
    seeds: u64,
    arms: Vec<Arm<N>>,
}

#[derive(Debug, Clone)]
struct Arm<const N: usize> {
    name: &'static str,
    paper: [Option<f64>; N],
    runs: Vec<[f64; N]>,
}

impl<const N: usize> Arm<N> {
    fn estimate(&self, measure: usize) -> Estimate {
        Estimate::of(self.runs.iter().map(|run| run[measure]))
    }
}

fn table(head: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: String = rows.map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!("| {} |\n{}|\n{rows}", head.join(" | "), "|---".repeat(head.len()))
}

fn ratio(first: Option<f64>, other: Option<f64>) -> String {
    let ratio = first.zip(other).map(|(first, other)| first / other).filter(|ratio| ratio.is_finite());
    ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default()
}

impl<const N: usize> Comparison<N> {
    /// With no methods yet. Each of `measures` is a name and its decimal places. The seeds count from 1.
    pub fn new(measures: [(&'static str, usize); N], seeds: u64) -> Self {
        Self { measures, seeds, arms: Vec::new() }
    }

    /// Adds a method, with what the `paper` found, and runs it on each seed. The first is tested against the rest.
    #[must_use]
    pub fn with(
        mut self,
        name: &'static str,
        paper: [Option<f64>; N],
        run: impl Fn(Seed) -> [f64; N],
    ) -> Self {
        self.arms.push(Arm { name, paper, runs: (1..=self.seeds).map(Seed).map(run).collect() });
        self
    }

    /// The means of the method of this name.
    pub fn means(&self, method: &str) -> Option<[f64; N]> {
        let arm = self.arms.iter().find(|arm| arm.name == method)?;
        Some(std::array::from_fn(|measure| arm.estimate(measure).mean))
    }

    /// A row for each measure and method: the mean and its standard error, the first method's mean over it, the
    /// paper's figures for both, and Wilcoxon's two-sided signed-rank test against the first method.
    pub fn tests(&self) -> String {
        let row = |measure: usize, place: usize| {
            let ((name, places), first, arm) = (self.measures[measure], &self.arms[0], &self.arms[place]);
            let Estimate { mean, error } = arm.estimate(measure);
            let leads: Vec<_> =
                first.runs.iter().zip(&arm.runs).map(|(a, b)| a[measure] - b[measure]).collect();
            let count = |sign: f64| leads.iter().filter(|lead| *lead * sign > 0.0).count();
            let p = wilcoxon(&leads).map(|p| if p < 0.001 { format!("{p:.0e}") } else { format!("{p:.3}") });
            let mut cells = vec![
                if place == 0 { name.into() } else { String::new() },
                arm.name.into(),
                format!("{mean:.places$} ± {error:.places$}"),
                arm.paper[measure].map(|paper| paper.to_string()).unwrap_or_default(),
                ratio(Some(first.estimate(measure).mean), Some(mean)),
                ratio(first.paper[measure], arm.paper[measure]),
                format!("{}–{}", count(1.0), count(-1.0)),
                p.unwrap_or_default(),
            ];
            if place == 0 {
                cells[4..].fill(String::new());
            }
            cells
        };
        let rows = (0..N).flat_map(|measure| (0..self.arms.len()).map(move |place| row(measure, place)));
        table(&["Measure", "Method", "Ours", "Paper", "Our ratio", "Its ratio", "Won–lost", "p"], rows)
    }

    /// A row of means for each method, with the paper's in brackets.
    pub fn grid(&self) -> String {
        let head: Vec<_> = ["Method"].into_iter().chain(self.measures.map(|(name, _)| name)).collect();
        let row = |arm: &Arm<N>| {
            let cell = |measure: usize| {
                let paper = arm.paper[measure].map(|paper| format!(" ({paper})")).unwrap_or_default();
                format!("{:.*}{paper}", self.measures[measure].1, arm.estimate(measure).mean)
            };
            [arm.name.into()].into_iter().chain((0..N).map(cell)).collect()
        };
        table(&head, self.arms.iter().map(row))
    }
}
