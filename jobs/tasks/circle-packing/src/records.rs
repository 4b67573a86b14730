//! The best known sums of radii, and the goals that follow from them.

use std::ops::RangeInclusive;

/// The numbers of circles that have a record here.
pub const COUNTS: RangeInclusive<usize> = 5..=32;

/// E. Specht's Packomania table `csqv`, as of October 2026, to nine places. Their finders are named there.
const BEST_KNOWN: [f64; 28] = [
    1.103_553_390,
    1.202_838_910,
    1.306_546_350,
    1.423_813_915,
    1.524_365_359,
    1.591_012_852,
    1.680_058_380,
    1.765_978_318,
    1.829_542_411,
    1.905_667_205,
    1.980_266_508,
    2.053_080_418,
    2.111_185_327,
    2.178_530_295,
    2.236_704_571,
    2.301_122_834,
    2.362_117_319,
    2.420_202_649,
    2.478_013_611,
    2.530_311_586,
    2.587_275_055,
    2.635_983_084,
    2.685_978_684,
    2.737_739_985,
    2.790_344_154,
    2.842_668_747,
    2.889_969_851,
    2.939_572_771,
];

/// The best known sum, rounded down to five places.
pub fn goal(count: usize) -> Option<f64> {
    let best = BEST_KNOWN.get(count.checked_sub(*COUNTS.start())?)?;
    Some((best * 1e5).floor() / 1e5)
}
