//! The one architecture: a residual network over the columns of a frame, which share their weights.

use std::collections::HashMap;
use std::path::Path;

use candle_core::{Device, Result, Tensor, bail};
use rand::Rng;
use rand_distr::StandardNormal;

use super::layers::{Modulate, Surroundings};
use super::text::CONDITION;
use crate::random::Stream;

/// How many numbers a column has at each stage, and how many blocks there are.
#[derive(Clone, Copy)]
pub struct Size {
    pub input: usize,
    pub width: usize,
    pub hidden: usize,
    pub blocks: usize,
    pub output: usize,
}

impl Size {
    /// Each matrix's name, shape and initial gain, in the order of use.
    fn matrices(self) -> Vec<(String, (usize, usize), f32)> {
        let mut all = vec![("input".into(), (self.input, self.width), 1.0)];
        for block in 0..self.blocks {
            all.push((format!("{block}.mix"), (4 * self.width, self.hidden), 1.0));
            all.push((format!("{block}.{STEER}"), (CONDITION, 2 * self.hidden), 0.0));
            all.push((format!("{block}.merge"), (self.hidden, self.width), 0.5));
        }
        all.push(("output".into(), (self.width, self.output), 0.0));
        all
    }
}

/// Ends the names of the matrices that turn a condition into scales and shifts.
pub const STEER: &str = "steer";

/// Named matrices, in the order of use.
#[derive(Clone)]
pub struct Network(pub Vec<(String, Tensor)>);

/// Rows of `width` numbers.
pub fn matrix(numbers: Vec<f32>, width: usize) -> Result<Tensor> {
    let rows = numbers.len() / width;
    Tensor::from_vec(numbers, (rows, width), &Device::Cpu)
}

impl Network {
    pub fn new(size: Size, random: &mut Stream) -> Result<Self> {
        let draw = |(name, (rows, columns), gain): (String, (usize, usize), f32)| {
            let spread = gain / (rows as f32).sqrt();
            let numbers = (0..rows * columns).map(|_| spread * random.sample::<f32, _>(StandardNormal));
            Ok((name, matrix(numbers.collect(), columns)?))
        };
        size.matrices().into_iter().map(draw).collect::<Result<_>>().map(Self)
    }

    pub fn load(size: Size, path: &Path) -> Result<Self> {
        let mut stored = candle_core::safetensors::load(path, &Device::Cpu)?;
        let take = |(name, shape, _): (String, (usize, usize), f32)| match stored.remove(&name) {
            Some(tensor) if tensor.dims2()? == shape => Ok((name, tensor)),
            _ => bail!("it has no matrix `{name}` of shape {shape:?}"),
        };
        size.matrices().into_iter().map(take).collect::<Result<_>>().map(Self)
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        candle_core::safetensors::save(&self.0.iter().cloned().collect::<HashMap<_, _>>(), path)
    }

    /// `columns` has a row for each column of each frame, and `conditions` one for each frame.
    pub fn forward(&self, columns: &Tensor, conditions: &Tensor) -> Result<Tensor> {
        let [(_, input), blocks @ .., (_, output)] = &self.0[..] else { bail!("the network is empty") };
        let mut features = columns.matmul(input)?;
        for [(_, mix), (_, steer), (_, merge)] in blocks.as_chunks().0 {
            let mixed = features.apply_op1(Surroundings)?.matmul(mix)?;
            features = (mixed.apply_op2(&conditions.matmul(steer)?, Modulate)?.matmul(merge)? + features)?;
        }
        features.matmul(output)
    }
}
