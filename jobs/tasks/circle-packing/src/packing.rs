//! A packing, its text, and the rules that it must keep.

use serde::Deserialize;

pub const CIRCLES: usize = 26;
const TOLERANCE: f64 = 1e-12;

/// `[x, y, radius]`.
pub type Circle = [f64; 3];

#[derive(Debug, Clone, PartialEq)]
pub struct Packing(pub [Circle; CIRCLES]);

pub fn distance(a: &Circle, b: &Circle) -> f64 {
    let (dx, dy) = (a[0] - b[0], a[1] - b[1]);
    (dx * dx + dy * dy).sqrt()
}

/// How far a centre is from the nearest side.
pub fn room_to_sides(&[x, y, _]: &Circle) -> f64 {
    x.min(1.0 - x).min(y).min(1.0 - y)
}

impl Packing {
    /// A 5 × 5 grid, and a small circle in one of its gaps.
    pub fn grid() -> Self {
        let centre = |index: usize| (2 * index + 1) as f64 / 10.0;
        Self(std::array::from_fn(|index| match index {
            0..25 => [centre(index % 5), centre(index / 5), 0.1],
            _ => [0.2, 0.2, 0.1 * (2f64.sqrt() - 1.0)],
        }))
    }

    /// Reads a packing, and says which rule it breaks if it is not valid.
    pub fn from_json(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct File {
            circles: Vec<Circle>,
        }
        let File { circles } = serde_json::from_str(text)
            .map_err(|cause| format!(r#"expected {{"circles": [[x, y, radius], …]}}: {cause}"#))?;
        let count = circles.len();
        let packing = Self(circles.try_into().map_err(|_| format!("{count} circles, not {CIRCLES}"))?);
        packing.fault().map_or(Ok(packing), Err)
    }

    pub fn to_json(&self) -> String {
        let lines = self.0.map(|[x, y, radius]| format!("  [{x:?}, {y:?}, {radius:?}]"));
        format!("{{\"circles\": [\n{}\n]}}\n", lines.join(",\n"))
    }

    pub fn sum_of_radii(&self) -> f64 {
        self.0.iter().map(|circle| circle[2]).sum()
    }

    pub fn fault(&self) -> Option<String> {
        self.0.iter().enumerate().find_map(|(index, circle)| {
            if !circle.iter().all(|number| number.is_finite()) || circle[2] < 0.0 {
                return Some(format!("circle {index} is not finite, or has a negative radius"));
            }
            if circle[2] > room_to_sides(circle) + TOLERANCE {
                return Some(format!("circle {index} leaves the square"));
            }
            let overlaps = |other: &Circle| circle[2] + other[2] > distance(circle, other) + TOLERANCE;
            self.0[..index]
                .iter()
                .position(overlaps)
                .map(|other| format!("circles {other} and {index} overlap"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grid_has_its_known_score() {
        let grid = Packing::from_json(&Packing::grid().to_json()).unwrap();
        assert!((grid.sum_of_radii() - 2.541_421_356_237_31).abs() < 1e-14);
    }

    #[test]
    fn each_broken_rule_is_named() {
        let fault = |index: usize, part: usize, change: f64| {
            let mut packing = Packing::grid();
            packing.0[index][part] += change;
            packing.fault()
        };
        assert_eq!(fault(25, 2, 1e-13), None);
        assert_eq!(fault(25, 2, 1e-11).unwrap(), "circles 0 and 25 overlap");
        assert_eq!(fault(0, 0, -1e-11).unwrap(), "circle 0 leaves the square");
        assert!(fault(3, 1, f64::NAN).unwrap().contains("not finite"));
        assert!(fault(3, 2, -1.0).unwrap().contains("negative"));
        assert_eq!(Packing::from_json(r#"{"circles": [[0.5, 0.5, 0.5]]}"#).unwrap_err(), "1 circles, not 26");
    }
}
