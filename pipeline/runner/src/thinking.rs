//! Chooses each attempt's operator by how the operators have done, and finds its second parent.
//!
//! A choice rests only on the lap's [`Thinking`], its revealed nodes and the attempt's seed, so an audit makes it again.

use dreamlog_schemas::event::{Making, Node, Operator, SecondParent, Thinking, Yield};
use dreamlog_schemas::{Digest, Seed};

/// How many of a world's best lines of descent `combine` draws on.
const LEADERS: usize = 4;

/// The thinking of one lap, as its nodes come in.
#[derive(Debug)]
pub struct Thinker {
    thinking: Thinking,
    /// The program of each node. One that has none goes by its parent's.
    programs: Vec<Option<Digest>>,
    /// The best nodes that no child has bettered, the best first.
    leaders: Vec<(f64, SecondParent)>,
}

impl Thinker {
    /// For a world that has only its `root`.
    pub fn new(thinking: Thinking, root: &Node) -> Self {
        let mut thinker = Self { thinking, programs: Vec::new(), leaders: Vec::new() };
        thinker.learn(root);
        thinker
    }

    /// How to extend `parent`: by the operator that the policy has `named`, or else by one that may well be the best.
    pub fn making(&self, parent: u32, named: Option<Operator>, seed: Seed) -> Making {
        let own = self.programs[parent as usize].as_ref();
        let second = |operator| {
            let others: Vec<_> = match operator {
                Operator::Combine => self.leaders.iter().map(|(_, leader)| leader).collect(),
                Operator::Transfer => self.thinking.donors.iter().collect(),
                _ => Vec::new(),
            };
            let others: Vec<_> = others.into_iter().filter(|other| Some(&other.blob) != own).collect();
            others.get(seed.named("second").below(others.len())).map(|other| Box::new((*other).clone()))
        };
        let can_work = |operator: &&Operator| **operator != Operator::Combine || second(**operator).is_some();
        let hope = |operator: &Operator| {
            let so_far = self.thinking.yields.get(operator).copied().unwrap_or_default();
            (hoped_yield(so_far, seed.named(operator.name())), *operator)
        };
        let likeliest =
            || self.thinking.operators.iter().filter(can_work).map(hope).max_by(|a, b| a.0.total_cmp(&b.0));
        let operator = named.or_else(|| Some(likeliest()?.1)).unwrap_or_default();
        Making { operator, second: second(operator) }
    }

    /// Takes in the next node.
    pub fn learn(&mut self, node: &Node) {
        let improved = node.improved == Some(true);
        if let Some(parent) = node.parent {
            let so_far = self.thinking.yields.entry(node.making.operator).or_default();
            so_far.attempts += 1.0;
            so_far.improved += f64::from(improved);
            self.leaders.retain(|(_, leader)| !(improved && leader.node == parent));
        }
        self.programs.push(node.blob.clone().or_else(|| self.programs.get(node.parent? as usize)?.clone()));
        if let Some((score, blob)) = node.outcome.score().zip(node.blob.clone()) {
            let place = self.leaders.partition_point(|(better, _)| *better >= score);
            self.leaders.insert(
                place,
                (score, SecondParent { task: None, world: node.world.clone(), node: node.node, blob }),
            );
            self.leaders.truncate(LEADERS);
        }
    }
}

/// Thompson sampling: a draw from about the Beta distribution of an operator's yield. It needs no logarithm, and so is
/// the same on every machine.
fn hoped_yield(Yield { attempts, improved }: Yield, seed: Seed) -> f64 {
    let mean = (improved + 1.0) / (attempts + 2.0);
    let normal = (0..12).map(|draw| seed.at(draw).unit()).sum::<f64>() - 6.0;
    mean + normal * (mean * (1.0 - mean) / (attempts + 3.0)).sqrt()
}
