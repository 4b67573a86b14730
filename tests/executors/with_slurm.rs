//! `executor.kind = "slurm"`, on a real Slurm.

use std::time::Duration;

use super::slurm::Slurm;
use super::{Gated, TREES, kill};
use crate::agents::{Lab, wait_until};

const ON_SLURM: &str = "executor.kind=slurm";

fn gated_on(slurm: &Slurm) -> Gated {
    let mut gated = Gated::new();
    gated.0.project.variables.push(slurm.variable());
    gated
}

#[test]
#[ignore = "needs Slurm"]
fn a_refusal_and_a_job_that_cannot_start_are_explained() {
    let (slurm, mut lab) = (Slurm::start(), Lab::rising());
    lab.project.variables.push(slurm.variable());
    lab.run([1, 1, 1], &[ON_SLURM, "executor.partition=nowhere"]).fails(1, &["Slurm refuses", "nowhere"]);
    lab.run([1, 1, 1], &[ON_SLURM, "executor.program=/no/dreamlog", "executor.retries=0"])
        .fails(1, &["left no result", "/no/dreamlog: No such file", "executor.program"]);
    lab.run([1, 1, 1], &[ON_SLURM, "executor.setup=cd /no/such", "executor.retries=0"])
        .fails(1, &["/no/such"]);
    assert_eq!(lab.project.value("SELECT count(*) FROM calls"), 0);
}

#[test]
#[ignore = "needs Slurm"]
fn a_resumed_driver_attaches_and_submits_nothing_twice() {
    let slurm = Slurm::start();
    let mut gated = gated_on(&slurm);
    // A person's filter must not hide our jobs.
    gated.0.project.variables.push(("SQUEUE_PARTITION", "urgent".into()));
    let settings = [ON_SLURM, "executor.gpus=1"];
    let run = gated.start(3, &settings);
    gated.wait_for(2);
    let ids = gated.submitted(3);
    kill(run);
    assert_eq!(slurm.states(), ["COMPLETED", "RUNNING", "RUNNING", "PENDING"]);
    // As if it had died with the jobs submitted, and the last ids not yet logged.
    gated.0.project.cut_log(gated.0.project.commits() - 1);
    assert!(!gated.jobs("status = 'ordered'").is_empty());

    gated.finish(gated.start(3, &settings), 3);
    let done = gated.jobs("node > 0");
    assert_eq!(done[..3].iter().map(|job| job["id"].as_str().unwrap()).collect::<Vec<_>>(), ids);
    // The seed, the attempts, and the best again.
    assert_eq!(slurm.states(), ["COMPLETED"; 5]);
    assert_eq!(gated.begun(), ["1", "2", "3", "3"]);
}

#[test]
#[ignore = "needs Slurm"]
fn a_pre_emption_and_a_lost_node_are_retried_and_are_no_score() {
    let slurm = Slurm::start();
    let gated = gated_on(&slurm);
    let run = gated.start(2, &[ON_SLURM]);
    gated.wait_for(2);
    slurm.run("sbatch --partition=urgent --cpus-per-task=4 --output=/dev/null --wrap true");
    gated.wait_for(4);
    slurm.run("scontrol update NodeName=node State=DOWN Reason=test");
    wait_until("the loss was seen", || gated.jobs("status = 'lost'").len() == 4);
    slurm.run("scontrol update NodeName=node State=RESUME");
    gated.wait_for(6);
    gated.finish(run, 2);
    let lost = gated.jobs("status = 'lost'");
    let causes: Vec<_> =
        lost.iter().map(|job| job["error"].as_str().unwrap().rsplit(' ').next().unwrap()).collect();
    assert_eq!(causes, ["PREEMPTED", "PREEMPTED", "NODE_FAIL", "NODE_FAIL"]);
}

#[test]
#[ignore = "needs Slurm"]
fn time_in_the_queue_or_suspended_is_not_part_of_the_timeout() {
    let slurm = Slurm::start();
    let gated = gated_on(&slurm);
    // One runs and is suspended, and the other waits for its GPUs.
    let run = gated.start(2, &[ON_SLURM, "executor.gpus=2", "task.timeout=6"]);
    gated.wait_for(1);
    let running = slurm.run("squeue --noheader --states=RUNNING --format=%i");
    slurm.run(&format!("scontrol suspend {running}"));
    std::thread::sleep(Duration::from_secs(7));
    assert_eq!(slurm.states(), ["COMPLETED", "SUSPENDED", "PENDING"]);
    slurm.run(&format!("scontrol resume {running}"));
    gated.wait_for(2);
    gated.finish(run, 2);
}

mod with_minio {
    use super::*;
    use crate::support::cloud::{Cloud, s3_variables};

    #[test]
    #[ignore = "needs Slurm and MinIO"]
    fn jobs_get_what_was_asked_for_and_give_the_trees_of_one_machine() {
        let programs =
            ["score = 3\nresult = {'feedback': 'fine ≤', 'size': 2}", "raise SystemExit(3)", "score = -1"];
        let (slurm, minio) = (Slurm::start(), Cloud::minio());
        let (here, mut there) = (Lab::of_programs(&programs), Lab::of_programs(&programs));
        there.project.variables = [s3_variables(minio.port), vec![slurm.variable()]].concat();
        here.run([1, 3, 3], &["task.minimize=true"]).success();
        let asked =
            ["executor.partition=urgent", "executor.gpus=1", "executor.time=0:07:00", "executor.cpus=2"];
        let further =
            ["executor.options=--nice=3 --job-name=mine", "executor.setup=cd /tmp", "task.minimize=true"];
        there.run([1, 3, 3], &[&[ON_SLURM][..], &asked, &further].concat()).success();
        assert_eq!(there.project.sql(TREES), here.project.sql(TREES));

        let id = there.project.value("SELECT id FROM jobs WHERE node = 1");
        let job = slurm.run(&format!("scontrol show job {}", id.as_str().unwrap()));
        for part in ["Partition=urgent", "gpu:1", "TimeLimit=00:07:00", "CPUs/Task=2", "Nice=3"] {
            assert!(job.contains(part), "{part} in {job}");
        }
    }
}
