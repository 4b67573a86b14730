//! Two layers with their own gradients. Made of Candle's broadcasts and strided copies, they would take
//! longer than all the matrix products. Each row of their input is one column of a frame.

use candle_core::{CpuStorage, CustomOp1, CustomOp2, Layout, Result, Shape, Tensor, bail};

use crate::senses::SIDE;

/// A tensor's numbers, in order.
pub fn numbers(tensor: &Tensor) -> Result<Vec<f32>> {
    tensor.flatten_all()?.to_vec1()
}

fn contiguous<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    let Some((start, end)) = layout.contiguous_offsets() else { bail!("a layer's input is not contiguous") };
    Ok(&storage.as_slice()?[start..end])
}

fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// Each feature's highest value over the columns of one frame.
fn peaks(frame: &[f32], width: usize) -> Vec<f32> {
    let mut peaks = frame[..width].to_vec();
    for column in frame.chunks_exact(width) {
        peaks
            .iter_mut()
            .zip(column)
            .for_each(|(peak, &value)| *peak = if value > *peak { value } else { *peak });
    }
    peaks
}

/// Gives each column four sets of features: its left neighbour's, its own, its right neighbour's, and the
/// highest in the frame. The last lets columns compete for the one push.
pub struct Surroundings;

impl CustomOp1 for Surroundings {
    fn name(&self) -> &'static str {
        "surroundings"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (rows, width) = layout.shape().dims2()?;
        let mut output = Vec::with_capacity(rows * 4 * width);
        let edge = vec![0.0; width];
        for frame in contiguous(storage, layout)?.chunks_exact(SIDE * width) {
            let peaks = peaks(frame, width);
            let column = |x: usize| if x < SIDE { &frame[x * width..][..width] } else { &edge[..] };
            for x in 0..SIDE {
                for part in [column(x.wrapping_sub(1)), column(x), column(x + 1), &peaks] {
                    output.extend_from_slice(part);
                }
            }
        }
        Ok((CpuStorage::F32(output), (rows, 4 * width).into()))
    }

    fn bwd(&self, input: &Tensor, _: &Tensor, gradient: &Tensor) -> Result<Option<Tensor>> {
        let width = input.dim(1)?;
        let (values, gradient) = (numbers(input)?, numbers(gradient)?);
        let mut result = vec![0.0; values.len()];
        let frames = values.chunks_exact(SIDE * width).zip(gradient.chunks_exact(SIDE * 4 * width));
        for (result, (frame, gradient)) in result.chunks_exact_mut(SIDE * width).zip(frames) {
            let mut of_peaks = vec![0.0; width];
            for (x, parts) in gradient.chunks_exact(4 * width).enumerate() {
                for (to, part) in [x.wrapping_sub(1), x, x + 1].into_iter().zip(parts.chunks_exact(width)) {
                    if to < SIDE {
                        add(&mut result[to * width..], part);
                    }
                }
                add(&mut of_peaks, &parts[3 * width..]);
            }
            let peaks = peaks(frame, width);
            for (result, column) in result.chunks_exact_mut(width).zip(frame.chunks_exact(width)) {
                for (((sum, value), peak), left) in
                    result.iter_mut().zip(column).zip(&peaks).zip(&mut of_peaks)
                {
                    // The first column that has the peak takes all of its gradient.
                    let share = if value == peak { *left } else { 0.0 };
                    *sum += share;
                    *left -= share;
                }
            }
        }
        Tensor::from_vec(result, input.shape(), input.device()).map(Some)
    }
}

/// `relu(features * (1 + scale) + shift)`, where the second input has each frame's scales and then its shifts.
pub struct Modulate;

impl CustomOp2 for Modulate {
    fn name(&self) -> &'static str {
        "modulate"
    }

    fn cpu_fwd(
        &self,
        features: &CpuStorage,
        layout: &Layout,
        controls: &CpuStorage,
        controls_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let width = layout.shape().dims2()?.1;
        let controls = contiguous(controls, controls_layout)?;
        let mut output = Vec::with_capacity(layout.shape().elem_count());
        for (row, features) in contiguous(features, layout)?.chunks_exact(width).enumerate() {
            let (scales, shifts) = controls[row / SIDE * 2 * width..].split_at(width);
            let terms = features.iter().zip(scales).zip(shifts);
            output.extend(terms.map(|((value, scale), shift)| (value * (1.0 + scale) + shift).max(0.0)));
        }
        Ok((CpuStorage::F32(output), layout.shape().clone()))
    }

    fn bwd(
        &self,
        features: &Tensor,
        controls: &Tensor,
        output: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let width = features.dim(1)?;
        let (values, scales) = (numbers(features)?, numbers(controls)?);
        let mut passed = numbers(gradient)?;
        passed
            .iter_mut()
            .zip(numbers(output)?)
            .for_each(|(slope, out)| *slope = if out > 0.0 { *slope } else { 0.0 });
        let mut of_controls = vec![0.0; scales.len()];
        for (row, (passed, values)) in
            passed.chunks_exact_mut(width).zip(values.chunks_exact(width)).enumerate()
        {
            let start = row / SIDE * 2 * width;
            let (of_scales, of_shifts) = of_controls[start..].split_at_mut(width);
            add(of_shifts, passed);
            of_scales
                .iter_mut()
                .zip(passed.iter().zip(values))
                .for_each(|(sum, (slope, value))| *sum += slope * value);
            passed.iter_mut().zip(&scales[start..]).for_each(|(slope, scale)| *slope *= 1.0 + scale);
        }
        let like =
            |numbers, tensor: &Tensor| Tensor::from_vec(numbers, tensor.shape(), tensor.device()).map(Some);
        Ok((like(passed, features)?, like(of_controls, controls)?))
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Var};
    use rand::Rng;

    use super::*;
    use crate::random::stream;

    #[test]
    fn both_layers_agree_with_candles_own_operations_and_their_gradients() -> Result<()> {
        let random = &mut stream(0, "layers");
        let mut draw = |rows, width| {
            let numbers: Vec<f32> = (0..rows * width).map(|_| random.random_range(-1.0..1.0)).collect();
            Var::from_vec(numbers, (rows, width), &Device::Cpu)
        };
        let (features, controls) = (draw(2 * SIDE, 3)?, draw(2, 24)?);
        let fused = features.apply_op1(Surroundings)?.apply_op2(&controls, Modulate)?;

        let frames = features.reshape((2, SIDE, 3))?;
        let (padded, peaks) = (frames.pad_with_zeros(1, 1, 1)?, frames.max_keepdim(1)?.repeat((1, SIDE, 1))?);
        let around =
            Tensor::cat(&[padded.narrow(1, 0, SIDE)?, frames, padded.narrow(1, 2, SIDE)?, peaks], 2)?;
        let halves = controls.unsqueeze(1)?.chunk(2, 2)?;
        let plain = around.broadcast_mul(&(&halves[0] + 1.0)?)?.broadcast_add(&halves[1])?.relu()?;

        let results = |output: Tensor| -> Result<Vec<f32>> {
            let gradients = output.sin()?.sum_all()?.backward()?;
            let of = |variable: &Var| numbers(gradients.get(variable).unwrap());
            Ok([numbers(&output)?, of(&features)?, of(&controls)?].concat())
        };
        for (fused, plain) in results(fused)?.into_iter().zip(results(plain)?) {
            assert!((fused - plain).abs() < 1e-4, "{fused} against {plain}");
        }
        Ok(())
    }
}
