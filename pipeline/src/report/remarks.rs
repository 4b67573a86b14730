//! What a click on a node shows, and the room that its texts may take.

use dreamlog_runner::abridged;
use serde::Serialize;

use super::diffs::Change;
use super::pictures::Shown;

/// For the notes, errors, feedback, metrics and verdicts of all nodes together, and as much again for the opening world's.
const TEXT_BYTES: usize = 12_000_000;

/// No text is longer than the first of these, and none is cut shorter than the second.
const TEXT_LENGTHS: (usize, usize) = (16_384, 64);

#[derive(Default, Serialize)]
pub struct Remarks {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fail_class: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feedback: Option<String>,
    /// JSON, unless it was cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metrics: Option<String>,
    /// What a judge made of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pictures: Option<Shown>,
    /// None for a node with no program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<Change>,
}

/// Cuts the longest texts of `worlds` until they fit.
pub fn fit(worlds: &mut [Vec<Remarks>], opening_world: Option<usize>) {
    let (opening, others): (Vec<_>, Vec<_>) =
        worlds.iter_mut().enumerate().partition(|(place, _)| Some(*place) == opening_world);
    for group in [opening, others] {
        let mut nodes: Vec<_> = group.into_iter().flat_map(|(_, nodes)| nodes).collect();
        let texts = nodes
            .iter()
            .flat_map(|node| [&node.note, &node.error, &node.feedback, &node.metrics, &node.verdict]);
        let most = longest_allowed(&texts.flatten().map(String::len).collect::<Vec<_>>());
        for Remarks { note, error, feedback, metrics, verdict, .. } in &mut nodes {
            for text in [note, error, feedback, metrics, verdict]
                .into_iter()
                .flatten()
                .filter(|text| text.len() > most)
            {
                *text = abridged(text, most);
            }
        }
    }
}

fn longest_allowed(lengths: &[usize]) -> usize {
    let (mut most, least) = TEXT_LENGTHS;
    while most > least && lengths.iter().map(|&length| length.min(most)).sum::<usize>() > TEXT_BYTES {
        most = least.max(most * 3 / 4);
    }
    most
}
