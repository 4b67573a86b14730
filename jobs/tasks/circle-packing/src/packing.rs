//! A packing, its text, and the rules that it must keep.

use std::ops::RangeInclusive;

use rand::Rng;
use serde::Deserialize;

const TOLERANCE: f64 = 1e-12;

/// `[x, y, radius]`.
pub type Circle = [f64; 3];

#[derive(Debug, Clone, PartialEq)]
pub struct Packing(pub Vec<Circle>);

pub fn distance(a: &Circle, b: &Circle) -> f64 {
    let (dx, dy) = (a[0] - b[0], a[1] - b[1]);
    (dx * dx + dy * dy).sqrt()
}

/// How far a centre is from the nearest side.
pub fn room_to_sides(&[x, y, _]: &Circle) -> f64 {
    x.min(1.0 - x).min(y).min(1.0 - y)
}

impl Packing {
    /// The largest square grid that `count` circles fill, with the rest in its gaps. If it has too few gaps,
    /// part of the next grid.
    pub fn grid(count: usize) -> Self {
        let full = count.isqrt();
        let side = if count > full * full + (full - 1) * (full - 1) { full + 1 } else { full };
        let radii = |many: usize| many as f64 / (2 * side) as f64;
        let cell = |at: usize| [radii(2 * (at % side) + 1), radii(2 * (at / side) + 1), radii(1)];
        let gap = |at: usize| {
            let (column, row) = (at % (side - 1), at / (side - 1));
            [radii(2 * column + 2), radii(2 * row + 2), radii(1) * (2f64.sqrt() - 1.0)]
        };
        Self((0..side * side).map(cell).chain((0..).map(gap)).take(count).collect())
    }

    /// Reads a packing of one of these `counts` of circles, and says which rule it breaks if it is not valid.
    pub fn from_json(text: &str, counts: RangeInclusive<usize>) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct File {
            circles: Vec<Circle>,
        }
        let File { circles } = serde_json::from_str(text)
            .map_err(|cause| format!(r#"expected {{"circles": [[x, y, radius], …]}}: {cause}"#))?;
        if !counts.contains(&circles.len()) {
            return Err(format!("{} circles, not {}", circles.len(), counts.start()));
        }
        let packing = Self(circles);
        packing.fault().map_or(Ok(packing), Err)
    }

    pub fn to_json(&self) -> String {
        let lines: Vec<_> =
            self.0.iter().map(|[x, y, radius]| format!("  [{x:?}, {y:?}, {radius:?}]")).collect();
        format!("{{\"circles\": [\n{}\n]}}\n", lines.join(",\n"))
    }

    pub fn sum_of_radii(&self) -> f64 {
        self.0.iter().map(|circle| circle[2]).sum()
    }

    /// The largest circle that fits at the roomiest of so many random `spots`. Its radius is negative if they
    /// are all covered.
    pub fn gap(&self, spots: usize, rng: &mut impl Rng) -> Circle {
        let circles = (0..spots).map(|_| {
            let spot = [rng.random(), rng.random(), 0.0];
            let room = self.0.iter().map(|circle| distance(circle, &spot) - circle[2]);
            [spot[0], spot[1], room.fold(room_to_sides(&spot), f64::min)]
        });
        circles.max_by(|a, b| a[2].total_cmp(&b[2])).unwrap_or_default()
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
        let grid = Packing::from_json(&Packing::grid(26).to_json(), 26..=26).unwrap();
        assert!((grid.sum_of_radii() - 2.541_421_356_237_31).abs() < 1e-14);
    }

    #[test]
    fn every_grid_is_valid() {
        for count in 1..=100 {
            Packing::from_json(&Packing::grid(count).to_json(), count..=count).unwrap();
        }
    }

    #[test]
    fn each_broken_rule_is_named() {
        let fault = |index: usize, part: usize, change: f64| {
            let mut packing = Packing::grid(26);
            packing.0[index][part] += change;
            packing.fault()
        };
        assert_eq!(fault(25, 2, 1e-13), None);
        assert_eq!(fault(25, 2, 1e-11).unwrap(), "circles 0 and 25 overlap");
        assert_eq!(fault(0, 0, -1e-11).unwrap(), "circle 0 leaves the square");
        assert!(fault(3, 1, f64::NAN).unwrap().contains("not finite"));
        assert!(fault(3, 2, -1.0).unwrap().contains("negative"));
        assert_eq!(
            Packing::from_json(r#"{"circles": [[0.5, 0.5, 0.5]]}"#, 26..=26).unwrap_err(),
            "1 circles, not 26"
        );
    }
}
