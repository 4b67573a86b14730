//! Seeded random worlds: bushy, with failures, ties and negative scores.

use std::fmt::Write;

use dreamlog_schemas::Seed;
use rand::Rng;

#[derive(Clone)]
pub struct Attempt {
    pub parent: Option<usize>,
    pub score: Option<f64>,
    pub class: &'static str,
}

#[derive(Clone)]
pub struct Tree {
    pub name: String,
    pub nodes: Vec<Attempt>,
}

impl Tree {
    /// The `index`th child of `node`.
    pub fn child(&self, node: usize, index: usize) -> Option<usize> {
        (0..self.nodes.len()).filter(|&child| self.nodes[child].parent == Some(node)).nth(index)
    }
}

pub fn random(seed: u64, worlds: usize, most_nodes: usize) -> Vec<Tree> {
    let mut rng = Seed(seed).rng();
    let tree = |world| {
        let (size, to_root, chain) =
            (rng.random_range(1..=most_nodes), rng.random_range(0.05..0.4), rng.random());
        let attempt = |node: usize| {
            let parent = match node {
                0 => None,
                _ if rng.random_bool(to_root) => Some(0),
                _ if rng.random_bool(chain) => Some(node - 1),
                _ => Some(rng.random_range(0..node)),
            };
            let score = match rng.random_range(0..10) {
                0 | 1 => None,
                2..6 => Some(f64::from(rng.random_range(-3..4)) / 2.0),
                _ => Some(rng.random_range(-2.0..2.0)),
            };
            Attempt {
                parent,
                score,
                class: ["unknown", "timeout", "a class with a long name"][rng.random_range(0..3)],
            }
        };
        Tree { name: format!("w{world}"), nodes: (0..size).map(attempt).collect() }
    };
    (0..worlds).map(tree).collect()
}

pub fn csv(trees: &[Tree]) -> String {
    let mut text = String::from("world,node,parent,step,score,status,fail_class\n");
    for tree in trees {
        for (node, Attempt { parent, score, class }) in tree.nodes.iter().enumerate() {
            let parent = parent.map_or(String::new(), |parent| format!("n{parent}"));
            let outcome = score.map_or(format!(",failed,{class}"), |score| format!("{score},ok,"));
            writeln!(text, "{},n{node},{parent},{node},{outcome}", tree.name).unwrap();
        }
    }
    text
}
