//! The schedules in `jobs/schedules`, and what a job with no terminal prints.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Output, Project};

fn schedule(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("schedules").join(name)
}

#[test]
fn with_log_format_json_each_line_is_an_object() {
    let project = Project::new();
    let lines = |output: Output| -> Vec<Value> {
        output.stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let run = lines(project.quick(&["run", "--laps", "1", "--log-format", "json"]).success());
    assert!(
        run.iter().all(|line| line["level"] == "info" && line["time"].as_str().unwrap().ends_with('Z')),
        "{run:?}"
    );
    let deployed = run.iter().find(|line| line["event"] == "deployed").unwrap();
    assert_eq!(
        (&deployed["task"], &deployed["lap"], &deployed["probes"]),
        (&"circle-packing".into(), &1.into(), &24.into())
    );

    for (args, code) in [(&["sql", "SELECT * FROM lapz"][..], 1), (&["run", "--lapz"], 2)] {
        let failed = lines(
            Output::of(project.command(args).env("DREAMLOG_LOG_FORMAT", "json")).fails(code, &["lapz"]),
        );
        assert!(
            failed.len() == 1 && failed[0]["level"] == "error" && failed[0]["hint"].is_string(),
            "{failed:?}"
        );
    }
}

#[test]
fn with_no_terminal_progress_is_plain_lines() {
    let output = Project::new().quick(&["run", "--laps", "1"]).success();
    assert!(output.stderr.lines().count() >= 4 && !output.stderr.contains(['\r', '\x1b']), "{output}");
}

#[test]
fn a_command_that_is_silent_for_long_says_that_it_works() {
    let project = Project::with_worlds("world,node,parent,step,score,status\nw,r,,0,1,ok\n");
    let mut command = project.command(&["sql", "-f", "/dev/stdin", "--format", "csv"]);
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "  working");
    child.stdin.take().unwrap().write_all(b"SELECT 1 AS one").unwrap();
    assert_eq!(Output::from(child.wait_with_output().unwrap()).success().stdout, "one\n1\n");
}

#[test]
fn the_services_command_makes_one_lap_a_day() {
    let (project, unit) =
        (Project::new(), std::fs::read_to_string(schedule("dreamlog-lap.service")).unwrap());
    let script = unit
        .lines()
        .find_map(|line| line.strip_prefix("ExecStart=/bin/sh -c '")?.strip_suffix('\''))
        .unwrap();
    let script = script
        .replace("$$", "$")
        .replace("%%", "%")
        .replace("/srv/dreamlog/my-task", "circle-packing --fixed --set deploy.budget=4");
    let script = script.replace("exec dreamlog", &format!("exec '{}'", env!("CARGO_BIN_EXE_dreamlog")));
    for _ in 0..2 {
        Output::of(
            std::process::Command::new("sh")
                .args(["-c", &script])
                .current_dir(project.path("."))
                .env_remove("DREAMLOG_STORE"),
        )
        .success();
    }
    // Two, only if midnight fell between them.
    let keys = project.column("SELECT attrs ->> 'key' FROM events WHERE kind = 'lap'");
    assert!(keys[0].as_str().unwrap().len() == 10 && keys.get(1) != Some(&keys[0]), "{keys:?}");
}

mod with_validators {
    use super::*;

    #[test]
    #[ignore = "needs actionlint, hadolint, kubernetes-validate and systemd-analyze"]
    fn each_passes_its_validator_which_refuses_a_misspelt_copy() {
        let path = ["DREAMLOG_TEST_VALIDATORS", "PATH"]
            .map(|name| std::env::var(name).unwrap_or_default())
            .join(":");
        let checks = [
            ("systemd-analyze verify", "dreamlog-lap.service", "Restart="),
            ("systemd-analyze verify", "dreamlog-lap.timer", "Persistent="),
            ("kubernetes-validate --strict --quiet", "cronjob.yaml", "concurrencyPolicy:"),
            ("actionlint", "github-actions.yml", "runs-on:"),
            ("actionlint", "../../.github/workflows/release.yml", "runs-on:"),
            ("hadolint", "Dockerfile", "WORKDIR"),
        ];
        for (validator, source, word) in checks {
            let (project, file) = (Project::new(), source.rsplit('/').next().unwrap());
            let complaints = |text: &str| {
                project
                    .write("dreamlog-lap.service", std::fs::read(schedule("dreamlog-lap.service")).unwrap());
                project.write(file, text);
                let mut command = std::process::Command::new("sh");
                let output = Output::of(
                    command
                        .args(["-c", &format!("{validator} ./{file}")])
                        .current_dir(project.path("."))
                        .env("PATH", &path),
                );
                // systemd only warns of a key that it does not know.
                (output.code != 0 || output.stderr.contains(file)).then_some(output)
            };
            let text = std::fs::read_to_string(schedule(source)).unwrap();
            assert!(complaints(&text).is_none(), "{}", complaints(&text).unwrap());
            assert!(complaints(&text.replace(word, &format!("x{word}"))).is_some(), "{file}");
        }
    }
}
