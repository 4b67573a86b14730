//! What is known of an attempt beside its score. Few policies read these, so a node only points to them.

use dreamlog_schemas::Outcome;
use dreamlog_schemas::event::Operator;
use indexmap::IndexSet;

use super::Node;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Fact {
    /// Its failure's place among the classes.
    class: u32,
    /// NaN if it is not known.
    pub seconds: f64,
    /// NaN if it is not known.
    pub usd: f64,
    /// How many children it has on record.
    children: u32,
    pub operator: Operator,
}

impl Fact {
    pub fn with_children(self, children: u32) -> Self {
        Self { children, ..self }
    }
}

/// The facts of recorded attempts, by number.
#[derive(Debug, Clone, Default)]
pub(crate) struct Facts {
    classes: IndexSet<String>,
    records: Vec<Fact>,
}

impl Facts {
    pub fn fact(
        &mut self,
        class: Option<&str>,
        seconds: Option<f64>,
        usd: Option<f64>,
        operator: Operator,
    ) -> Fact {
        let class = class.unwrap_or(Outcome::UNKNOWN_CLASS);
        let class =
            self.classes.get_index_of(class).unwrap_or_else(|| self.classes.insert_full(class.into()).0)
                as u32;
        Fact {
            class,
            seconds: seconds.unwrap_or(f64::NAN),
            usd: usd.unwrap_or(f64::NAN),
            children: 0,
            operator,
        }
    }

    /// Adds `fact`, and returns its number.
    pub fn push(&mut self, fact: Fact) -> u32 {
        self.records.push(fact);
        self.records.len() as u32 - 1
    }

    pub fn any_cost(&self) -> bool {
        self.records.iter().any(|fact| fact.usd > 0.0)
    }

    pub fn of(&self, node: &Node) -> &Fact {
        &self.records[node.source.record()]
    }

    /// What made the attempt of this number.
    pub fn operator(&self, record: u32) -> Operator {
        self.records[record as usize].operator
    }

    /// How many recorded children of `node` are not revealed yet.
    pub fn children_left(&self, node: &Node) -> u32 {
        self.of(node).children - node.children
    }

    pub fn class_of(&self, node: &Node) -> &str {
        &self.classes[self.of(node).class as usize]
    }
}
