//! Worlds to replay on: chains of rising, noisy scores, with some failures.

use std::fmt::Write;

use dreamlog_schemas::Seed;
use rand::Rng;

/// A recorded node. A chain's nodes lie side by side.
#[derive(Clone, Copy)]
pub struct Record {
    /// NaN for a failure.
    pub score: f64,
    pub first_child: u32,
    pub children: u32,
}

/// Record 0 stands for every attempt that was never made, record 1 is the root, and its children follow.
pub struct World(pub Vec<Record>);

impl World {
    pub const ROOT: u32 = 1;

    pub fn grid(seed: u64, width: u32, depth: u32) -> Self {
        let mut rng = Seed(seed).rng();
        let mut records = vec![
            Record { score: f64::NAN, first_child: 0, children: 0 },
            Record { score: 0.0, first_child: 2, children: width },
        ];
        let ceilings: Vec<f64> = (0..width).map(|_| rng.random_range(0.5..1.0)).collect();
        for level in 1..=depth {
            for ceiling in &ceilings {
                let score = ceiling * f64::from(level) / f64::from(level + 2) + rng.random_range(-0.1..0.1);
                let score = if rng.random_bool(0.1) { f64::NAN } else { score };
                records.push(Record {
                    score,
                    first_child: records.len() as u32 + width,
                    children: u32::from(level < depth),
                });
            }
        }
        Self(records)
    }

    /// The `index`th child of `record`, or record 0.
    #[inline]
    pub fn child(&self, record: u32, index: u32) -> u32 {
        let record = &self.0[record as usize];
        if index < record.children { record.first_child + index } else { 0 }
    }
}

pub fn csv(worlds: &[World]) -> String {
    let mut text = String::from("world,node,parent,step,score,status\n");
    for (world, World(records)) in worlds.iter().enumerate() {
        writeln!(text, "w{world},1,,1,0,ok").unwrap();
        for (parent, record) in records.iter().enumerate() {
            for node in record.first_child..record.first_child + record.children {
                let score = records[node as usize].score;
                let outcome = if score.is_nan() { ",failed".into() } else { format!("{score},ok") };
                writeln!(text, "w{world},{node},{parent},{node},{outcome}").unwrap();
            }
        }
    }
    text
}
