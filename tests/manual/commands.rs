//! Each page's commands run in order, in one shell and one scratch folder.
//!
//! Those that are marked as needing minutes have shorter forms in other tests:
//!
//! | Command | Test |
//! |---|---|
//! | `run --task cup-pushing`, `dreamlog-cups` | `cups::` |
//! | `run --task lasso-path` | `timed::lasso::` |
//! | `compare` | `dreaming::compare::` |
//! | `run --task jobs/examples/metaworld` | `simulators::` |

use std::path::Path;
use std::process::{Command, Stdio};

use super::{Page, in_repository, script};
use crate::import::{checkpoint, program};
use crate::support::{Output, Project, trees};

/// Makes what `page` takes its reader to have already.
fn set_up(page: &Page, project: &Project) {
    match page.name.as_str() {
        "README.md" => openevolve_run(project, "openevolve_output"),
        "docs/analysis.md" | "docs/audit.md" | "docs/policies.md" | "docs/stores.md" => {
            project.quick(&["run", "--laps", "2"]).success();
        }
        "docs/import.md" => {
            openevolve_run(project, "openevolve_output");
            openevolve_run(project, "mine/openevolve_output");
            project.write("mine/initial_program.py", "score = 1\n");
            project.write("mine/evaluator.py", "def evaluate(path):\n    return {'combined_score': 1}\n");
            project.write("mine/config.yaml", "max_iterations: 40\n");
        }
        "docs/report.md" => {
            openevolve_run(project, "monday");
            project.run(&["import", "monday", "--task", "mine"]).success();
        }
        "docs/schedules.md" => {
            project.write(
                "my-task/dreamlog.toml",
                "[task]\nbuiltin = 'circle-packing'\n[deploy]\nbudget = 20\n",
            );
        }
        "docs/shipped-tasks.md" => project.write("curves.csv", trees::csv(&trees::random(1, 3, 30))),
        _ => {}
    }
}

/// Checks what `page` promises of its commands, besides that they succeed.
fn check_results(page: &Page, project: &Project) {
    if page.name == "docs/learning.md" {
        let rates = project.column("SELECT avg(score) FROM nodes WHERE node > 0 GROUP BY lap ORDER BY lap");
        assert!(rates[1].as_f64().unwrap() > 2.0 * rates[0].as_f64().unwrap(), "{rates:?}");
        assert!((1.0..3.0).contains(&project.read("aim/aim.txt").parse::<f64>().unwrap()));
        assert_eq!(project.column("SELECT DISTINCT family FROM policies"), ["best_of_n"]);
    }
}

/// Forty attempts, in eight chains.
fn openevolve_run(project: &Project, folder: &str) {
    let attempt = |number: u32| {
        let parent = format!("p{}", number.saturating_sub(8));
        program(
            &format!("p{number}"),
            (number > 0).then_some(&parent),
            f64::from(number * 7 % 11 + number / 8),
        )
    };
    checkpoint(project, folder, 40, &(0..=40).map(attempt).collect::<Vec<_>>());
}

fn binaries() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_dreamlog")).parent().unwrap()
}

fn run(page: &Page) -> Result<(), String> {
    let Some(script) = script::of(page)? else { return Ok(()) };
    let project = Project::new();
    // A copy, so that nothing is written into the checkout.
    Output::of(Command::new("cp").arg("-R").arg(in_repository("jobs")).arg(project.path("jobs"))).success();
    std::fs::create_dir(project.path("home")).unwrap();
    set_up(page, &project);
    let mut bash = Command::new("bash");
    bash.args(["--norc", "-c", &script]).current_dir(project.path(".")).stdin(Stdio::null()).env_clear();
    bash.env("PATH", format!("{}:{}", binaries().display(), std::env::var("PATH").unwrap()));
    let Output { code, stdout, stderr } = Output::of(bash.env("HOME", project.path("home")));
    if code != 0 {
        let said: Vec<_> = stderr.lines().collect();
        let last_said = said[said.len().saturating_sub(10)..].join("\n");
        return Err(format!("{}\n{last_said}", stdout.lines().last().unwrap_or_default()));
    }
    check_results(page, &project);
    Ok(())
}

/// Has one of our binaries read its words in `command`, and then print its help in place of any work.
fn parse(command: &str) -> Result<(), String> {
    let words =
        shlex::split(&command.replace("cargo run --release -- ", "dreamlog ")).ok_or("a quote is open")?;
    for part in words.split(|word| ["|", "&", "&&", ">"].contains(&word.as_str())) {
        if let Some((binary, arguments)) =
            part.split_first().filter(|(binary, _)| binary.starts_with("dreamlog"))
        {
            let output =
                Output::of(Command::new(binaries().join(binary)).args(arguments).arg("--help").env_clear());
            if output.code != 0 {
                return Err(output.stderr);
            }
        }
    }
    Ok(())
}

#[test]
fn every_command_that_is_not_marked_succeeds() {
    let only = std::env::var("DREAMLOG_TEST_PAGE").ok();
    let pages = only.map_or_else(Page::all, |name| vec![Page::open(&name)]);
    let failures = pages.iter().filter_map(|page| Some(format!("{}: {}", page.name, run(page).err()?)));
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn every_command_that_is_marked_parses() {
    let mut failures = Vec::new();
    for page in Page::all() {
        for command in script::commands(&page).iter().filter(|command| command.is_marked) {
            failures.extend(
                parse(&command.text).err().map(|said| format!("{}:{}: {said}", page.name, command.line)),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_wrong_command_is_found_by_its_line_and_one_that_lacks_its_mark_is_not_run() {
    let fault = |block: &str| {
        run(&Page { name: "new.md".into(), text: format!("# New\n\n```sh\n{block}\n```\n") }).unwrap_err()
    };
    let wrong = fault(
        "sleep 600 &\nfalse   # needs a miracle\ndreamlog run \\\n  --laps 1 # needs a task\ndreamlog walk\ntrue",
    );
    assert!(wrong.starts_with("line 8 failed\nerror: unrecognized subcommand 'walk'"), "{wrong}");
    assert!(fault("echo s3://my-bucket").starts_with("line 4 has `://`"));
    assert!(parse("dreamlog run --lap 3   # needs a key").unwrap_err().contains("'--lap'"));
}
