//! Prints its tables in `docs/benchmarks.md`. Its arguments are the numbers of experiments, or none for all.

use std::process::ExitCode;

use dreamlog_open_ended::experiments::ALL;
use dreamlog_open_ended::simulator::constants::SEEDS;

fn main() -> ExitCode {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    let numbers: Vec<_> = ALL.iter().map(|(number, ..)| *number).collect();
    if let Some(unknown) = wanted.iter().find(|word| !numbers.contains(&word.as_str())) {
        eprintln!("there is no experiment `{unknown}`; choose from {}", numbers.join(", "));
        return ExitCode::from(2);
    }
    for (number, name, tables) in ALL {
        if wanted.is_empty() || wanted.iter().any(|word| word == number) {
            match tables(SEEDS) {
                Ok(tables) => println!("### {number}. {name}\n\n{tables}"),
                Err(error) => {
                    eprintln!("experiment {number} failed: {error}");
                    return ExitCode::FAILURE;
                }
            }
        }
    }
    ExitCode::SUCCESS
}
