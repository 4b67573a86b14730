//! Three workers, each with its own cache, on one bucket.

use super::{GREETING_BYTES, Worker, assert_alike, import, verdicts};
use crate::support::cloud::{Cloud, s3_variables};
use crate::support::{Output, Project};

fn on(cloud: &Cloud, path: &str) -> Project {
    let mut project = Project::new();
    project.variables = s3_variables(cloud.port);
    project.variables.push(("DREAMLOG_STORE", format!("s3://laps/{path}")));
    project.variables.push(("DREAMLOG_CLUSTER_TOKEN", "0123456789abcdef0123".into()));
    import(&project);
    project
}

fn dream_and_select(project: &Project, more: &[&str]) -> String {
    let dreamt = project.run(&[&["dream", "--set", "dream.candidates=100"], more].concat()).success();
    project.run(&["select"]).success();
    dreamt.stderr
}

#[test]
#[ignore = "needs MinIO"]
fn three_workers_give_the_same_rows_and_policy_even_if_one_is_killed_mid_dream() {
    let cloud = Cloud::minio();
    let alone = on(&cloud, "alone");
    dream_and_select(&alone, &[]);
    let expected = verdicts(&alone);
    assert!(expected.len() > 100);

    for last_byte in [usize::MAX, 40_000] {
        let project = on(&cloud, &last_byte.to_string());
        let start = |cache| {
            Worker::start(project.command(&["worker", "--threads", "1"]).env("DREAMLOG_CACHE", cache))
        };
        let workers = ["a", "b", "c"].map(start);
        let wires =
            [workers[0].watched(), workers[1].signalled_after(last_byte, "KILL"), workers[2].watched()];
        let cluster = wires.each_ref().map(|wire| wire.url.as_str()).join(",");
        let news = dream_and_select(&project, &["--cluster", &cluster]);
        assert_eq!(verdicts(&project), expected);
        assert!(wires.iter().all(|wire| wire.take() > 20 * GREETING_BYTES));
        assert_eq!(news.contains(&format!("{} is lost", wires[1].url)), last_byte < usize::MAX, "{news}");

        assert_alike(&project, &cluster, &["sql", "SELECT * FROM nodes ORDER BY world, node"]);
        assert_alike(&project, &cluster, &["replay", "halving", "ucb", "--episodes"]);
        let mut wrong = project.command(&["replay", "halving", "--cluster", &cluster]);
        Output::of(wrong.env("DREAMLOG_CLUSTER_TOKEN", "another-0123456789abcdef"))
            .fails(1, &["refuses the token"]);
    }
}
