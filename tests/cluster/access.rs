//! Who may call a worker, and what it will do for them.

use std::process::Command;

use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::{CsvReadOptions, SessionContext};
use datafusion_distributed::{DistributedExt, SessionStateBuilderExt, WorkerResolver};

use super::Worker;
use crate::support::{Output, Project, trees};

const VARIABLE: &str = "DREAMLOG_CLUSTER_TOKEN";
const TOKEN: &str = "right-0123456789abcdef";
const WRONG: &str = "wrong-0123456789abcdef";
const TLS: [&str; 4] = ["--tls-cert", "worker.pem", "--tls-key", "worker.key"];

fn small() -> Project {
    Project::with_worlds(&trees::csv(&trees::random(1, 3, 30)))
}

fn replay(project: &Project, url: &str) -> Command {
    project.command(&["replay", "halving", "--cluster", url])
}

/// Runs the `openssl` command of the manual, for this machine.
fn certify(project: &Project) {
    let page = include_str!("../../docs/cluster.md");
    let start = page.find("openssl req").unwrap();
    let command = page[start..].split("\n\n").next().unwrap().split("```").next().unwrap();
    let command = command.replace("DNS:node1,DNS:node2", "IP:127.0.0.1");
    Output::of(Command::new("sh").args(["-c", &command]).current_dir(project.path("."))).success();
}

#[test]
fn a_wrong_or_missing_token_is_refused_and_never_shown() {
    let project = small();
    project.write("token", format!("{TOKEN}\n"));
    let worker = Worker::start(project.command(&["worker"]).env("DREAMLOG_CLUSTER_TOKEN_FILE", "token"));
    let right = Output::of(replay(&project, &worker.url).env(VARIABLE, TOKEN)).success();
    assert_eq!(right.stdout, project.run(&["replay", "halving"]).stdout);
    let in_url = format!("http://me:{TOKEN}@127.0.0.1:1");
    for refused in [
        Output::of(replay(&project, &worker.url).env(VARIABLE, WRONG))
            .fails(1, &["refuses the token", VARIABLE]),
        Output::of(&mut replay(&project, &worker.url)).fails(1, &["needs a token", VARIABLE]),
        Output::of(replay(&project, &worker.url).env(VARIABLE, "short")).fails(2, &["16 to 1024"]),
        Output::of(replay(&project, &worker.url).env("DREAMLOG_CLUSTER_TOKEN_FILE", TOKEN))
            .fails(2, &["text file"]),
        Output::of(&mut replay(&project, &in_url)).fails(2, &["cannot hold a user"]),
    ] {
        assert!(refused.stdout.is_empty() && !refused.stderr.contains("0123456789"), "{refused}");
    }
}

#[test]
fn the_token_cannot_be_passed_to_candidates() {
    let mut project = Project::new();
    project.variables.push((VARIABLE, TOKEN.into()));
    project.run(&["init"]).success();
    let output = project.run(&["run", "--laps", "1", "--set", &format!("sandbox.env=[\"{VARIABLE}\"]")]);
    assert!(!output.fails(2, &["sandbox.env", VARIABLE]).stderr.contains(TOKEN));
}

#[test]
fn tls_works_with_the_manuals_certificate_and_with_no_other() {
    let (mut project, stranger) = (small(), Project::new());
    project.variables.push((VARIABLE, TOKEN.into()));
    [&project, &stranger].into_iter().for_each(certify);
    let worker = Worker::start(project.command(&["worker"]).args(TLS));
    assert!(worker.url.starts_with("https://127.0.0.1:"));
    let trusting = |file| Output::of(replay(&project, &worker.url).arg("--cluster-ca").arg(file));
    assert_eq!(
        trusting(project.path("worker.pem")).success().stdout,
        project.run(&["replay", "halving"]).stdout
    );
    trusting(stranger.path("worker.pem")).fails(1, &["no worker", "certificate"]);
    Output::of(&mut replay(&project, &worker.url.replace("https", "http"))).fails(1, &["no worker"]);
    project
        .run(&["worker", "--tls-cert", "worker.key", "--tls-key", "worker.pem"])
        .fails(2, &["not a certificate"]);
}

#[test]
fn another_build_or_another_store_is_refused() {
    let (project, twin, empty) = (small(), small(), Project::new());
    let worker = Worker::on(&project);
    for other in [Worker::on(&twin), Worker::on(&empty)] {
        let output = Output::of(&mut replay(&project, &format!("{},{}", worker.url, other.url)));
        output.fails(1, &[&format!("the worker at {} serves another store", other.url), "--store"]);
    }
    let refusal = plan_of_a_stranger(&project, &worker.url, "0.0.1");
    assert!(refusal.contains("state required") && refusal.contains(&worker.build), "{refusal}");
}

#[test]
fn a_worker_runs_no_plan_that_names_a_file() {
    let project = small();
    let worker = Worker::on(&project);
    let refusal = plan_of_a_stranger(&project, &worker.url, &worker.build);
    assert!(refusal.contains("runs only dreamlog's own tasks"), "{refusal}");
}

/// The error that stock datafusion-distributed gets when it asks the worker at `url` to read some files.
fn plan_of_a_stranger(project: &Project, url: &str, build: &str) -> String {
    struct Twice(url::Url);
    impl WorkerResolver for Twice {
        fn get_urls(&self) -> datafusion::common::Result<Vec<url::Url>> {
            Ok(vec![self.0.clone(); 2])
        }
    }
    (0..4).for_each(|file| project.write(&format!("files/{file}.csv"), "word\nprivate\n"));
    let headers = [("dreamlog-build".parse().unwrap(), build.parse().unwrap())].into_iter().collect();
    let builder = SessionStateBuilder::new().with_default_features().with_distributed_planner();
    let builder = builder.with_distributed_worker_resolver(Twice(url.parse().unwrap()));
    let builder = builder.with_distributed_file_scan_config_bytes_per_partition(1).unwrap();
    let context =
        SessionContext::from(builder.with_distributed_passthrough_headers(headers).unwrap().build());
    let folder = project.path("files/").display().to_string();
    let read = async { context.read_csv(folder, CsvReadOptions::new()).await?.collect().await };
    tokio::runtime::Runtime::new().unwrap().block_on(read).unwrap_err().to_string()
}
