//! Gradient descent: Muon (momentum, made orthogonal) for dense matrices, and Adam for the words' sparse ones.

use candle_core::{Result, Tensor, Var, bail};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use rand::Rng;

use super::network::{Network, STEER};
use crate::random::Stream;
use crate::senses::Clip;

/// The clips in a batch.
pub const BATCH: usize = 32;

/// How long and how fast to train.
#[derive(Clone, Copy)]
pub struct Schedule {
    /// The number of batches.
    pub steps: usize,
    /// The highest learning rate of the dense matrices.
    pub rate: f64,
}

impl Schedule {
    /// The same, with `effort` times the steps.
    pub fn times(self, effort: f64) -> Self {
        Self { steps: (self.steps as f64 * effort).ceil() as usize, ..self }
    }
}

/// The highest learning rate of the words' matrices.
const WORD_RATE: f64 = 0.02;

/// Clips to train on.
#[derive(Clone, Copy)]
pub struct Lessons<'a> {
    /// What is to be learnt. Not empty.
    pub clips: &'a [Clip],
    /// What is not to be forgotten. If there are any, they make up a quarter of each batch.
    pub rehearsed: &'a [Clip],
}

impl<'a> Lessons<'a> {
    /// `clips`, with nothing to rehearse.
    pub fn of(clips: &'a [Clip]) -> Self {
        Self { clips, rehearsed: &[] }
    }

    /// One clip, which is mirrored half of the time.
    pub(super) fn draw(&self, random: &mut Stream) -> Clip {
        let rehearse = !self.rehearsed.is_empty() && random.random_bool(0.25);
        let clips = if rehearse { self.rehearsed } else { self.clips };
        let clip = &clips[random.random_range(0..clips.len())];
        if random.random() { clip.mirrored() } else { clip.clone() }
    }
}

/// Lowers `loss`, which draws a batch each time. Returns its mean over the last tenth of the steps.
pub fn train(
    network: &mut Network,
    schedule: Schedule,
    mut loss: impl FnMut(&Network) -> Result<Tensor>,
) -> Result<f32> {
    let (mut words, mut dense) = (Vec::new(), Vec::new());
    for (name, tensor) in &mut network.0 {
        let variable = Var::from_tensor(tensor)?;
        *tensor = variable.as_tensor().clone();
        if name.ends_with(STEER) {
            words.push(variable)
        } else {
            dense.push((variable, tensor.zeros_like()?))
        }
    }
    let mut adam = AdamW::new(words, ParamsAdamW { beta2: 0.99, weight_decay: 0.0, ..Default::default() })?;
    let mut losses = Vec::new();
    for step in 0..schedule.steps {
        let loss = loss(network)?;
        losses.push(loss.to_scalar::<f32>()?);
        if !losses[step].is_finite() {
            bail!("training diverged at step {step}");
        }
        let gradients = loss.backward()?;
        let warming = (step + 1) as f64 / 20.0;
        let pace = warming.min(1.5 * (1.0 - step as f64 / schedule.steps as f64)).min(1.0);
        adam.set_learning_rate(pace * WORD_RATE);
        adam.step(&gradients)?;
        for (variable, momentum) in &mut dense {
            let Some(gradient) = gradients.get(variable) else { continue };
            *momentum = ((&*momentum * 0.9)? + gradient.detach())?;
            variable
                .set(&(variable.as_detached_tensor() - orthogonal(momentum)? * (pace * schedule.rate))?)?;
        }
    }
    network.0.iter_mut().for_each(|(_, tensor)| *tensor = tensor.detach());
    let last = &losses[losses.len() * 9 / 10..];
    Ok(last.iter().sum::<f32>() / last.len().max(1) as f32)
}

/// Brings a matrix's singular values near to 1, by Newton-Schulz steps with Muon's coefficients.
fn orthogonal(matrix: &Tensor) -> Result<Tensor> {
    let norm = matrix.sqr()?.sum_all()?.to_scalar::<f32>()?.sqrt();
    let (rows, columns) = matrix.dims2()?;
    let diagonal = (Tensor::eye(rows.min(columns), matrix.dtype(), matrix.device())? * 3.4445)?;
    let mut x = (matrix / f64::from(norm + 1e-12))?;
    for _ in 0..4 {
        let gram = if rows > columns { x.t()?.matmul(&x)? } else { x.matmul(&x.t()?)? };
        let factor = (((gram.matmul(&gram)? * 2.0315)? - (gram * 4.775)?)? + &diagonal)?;
        x = if rows > columns { x.matmul(&factor)? } else { factor.matmul(&x)? };
    }
    Ok(x)
}
