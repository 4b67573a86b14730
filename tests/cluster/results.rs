//! A cluster gives what one process gives.

use super::{GREETING_BYTES, Worker, assert_alike, imported, verdicts};
use crate::support::Project;

/// Each with what its plan sends to the workers.
const QUERIES: [(&str, &str); 12] = [
    ("SELECT * FROM nodes WHERE depth > 3 ORDER BY world, node", "FilterExec"),
    (
        "SELECT fail_class, count(*), max(score), sum(depth), count(DISTINCT world) FROM nodes GROUP BY 1 ORDER BY 1",
        "mode=Partial",
    ),
    ("SELECT count(*), min(name) FROM nodes WHERE name LIKE 'n1%'", "mode=Partial"),
    ("SELECT status, depth, count(*) FROM nodes GROUP BY ROLLUP (status, depth) ORDER BY 1, 2", "EventScan"),
    ("SELECT DISTINCT status, depth FROM nodes ORDER BY 1, 2", "mode=Partial"),
    (
        "SELECT world, node, name, score FROM nodes ORDER BY score DESC NULLS LAST, world, node LIMIT 7",
        "TopK",
    ),
    (
        "SELECT world, node, name FROM nodes WHERE score > (SELECT max(score) - 0.01 FROM nodes) ORDER BY 1, 2",
        "mode=Partial",
    ),
    (
        "SELECT a.world, count(b.name) FROM nodes a JOIN nodes b ON a.world = b.world AND a.node = b.parent
      WHERE a.score > 1.9 GROUP BY 1 ORDER BY 1",
        "EventScan",
    ),
    (
        "SELECT world, node, blob(blob) FROM nodes WHERE blob(blob) IS NULL AND depth = 1 ORDER BY 1, 2",
        "EventScan",
    ),
    (r#"SELECT * FROM replay('t', 'ucb', '{"beyond": "borrow", "seed": 4}') ORDER BY world"#, "ReplayExec"),
    (
        r#"SELECT params, max(best), sum(missed) FROM replay('t', 'parallel_refine', '{"params": {"width": "1..9"}}')
        GROUP BY 1 ORDER BY 1"#,
        "mode=Partial",
    ),
    (r#"SELECT count(*) FROM replay('t', 'greedy', '{"trace": true}')"#, "ReplayExec"),
];

#[test]
fn queries_are_split_and_give_the_rows_of_one_process() {
    let project = imported();
    let workers = [Worker::on(&project), Worker::on(&project)];
    let wires = workers.each_ref().map(Worker::watched);
    let cluster = format!("{},{}", wires[0].url, wires[1].url);
    let script = |prefix| QUERIES.map(|(query, _)| format!("{prefix}{query};\n")).concat();
    project.write(
        "all.sql",
        script("") + "SELECT * FROM worlds ORDER BY world; SELECT * FROM bests ORDER BY world",
    );
    project.write("plans.sql", script("EXPLAIN "));
    for threads in ["1", "3"] {
        assert_eq!(assert_alike(&project, &cluster, &["sql", "-f", "all.sql", "--threads", threads]), "");
        assert!(wires.iter().all(|wire| wire.take() > 10 * GREETING_BYTES));
        let args = ["sql", "-f", "plans.sql", "--threads", threads, "--format", "csv", "--cluster", &cluster];
        let plans = project.run(&args).success().stdout;
        let plans: Vec<_> = plans.split("plan_type,plan").skip(1).collect();
        assert_eq!(plans.len(), QUERIES.len());
        for (plan, (query, sent)) in
            plans.iter().zip(QUERIES).filter(|(_, (query, _))| !query.contains("blob("))
        {
            let is_sent = |line: &str| line.contains("RemoteExec") && line.contains(sent);
            assert!(plan.lines().any(is_sent), "{query}\n{plan}");
        }
    }
    assert_alike(
        &project,
        &cluster,
        &["sql", "--at", "1", "SELECT world, max(score) FROM nodes GROUP BY 1 ORDER BY 1"],
    );
}

#[test]
fn sums_of_floats_keep_their_last_digits() {
    let project = imported();
    let workers = [Worker::on(&project), Worker::on(&project)];
    project.write(
        "sums.sql",
        r#"SELECT sum(score), avg(score), stddev(score) FROM nodes WHERE depth % 3 > 0 AND name <> 'n7';
           SELECT depth, avg(score / 3) FROM nodes GROUP BY 1;
           SELECT sum(best / 7) FROM replay('t', 'parallel_refine', '{"params": {"width": "1..40"}}')"#,
    );
    let wire = workers[0].watched();
    assert_alike(
        &project,
        &format!("{},{}", wire.url, workers[1].url),
        &["sql", "-f", "sums.sql", "--threads", "1"],
    );
    assert!(wire.take() > 10 * GREETING_BYTES);
}

#[test]
fn replays_give_the_rows_of_one_process_and_means_come_back_reduced() {
    let project = imported();
    let workers = [Worker::on(&project), Worker::start(&mut project.command(&["worker", "--threads", "2"]))];
    let wire = workers[0].watched();
    let cluster = format!("{},{}", wire.url, workers[1].url);
    let grid = ["replay", "parallel_refine", "halving", "--param", "width=1..60"];
    let [means, episodes] = [&[][..], &["--episodes"]].map(|more| {
        assert_alike(&project, &cluster, &[&grid[..], more].concat());
        wire.take()
    });
    assert!(GREETING_BYTES < means && means < episodes, "{means} bytes against {episodes}");
    for args in [
        // One candidate's worlds are in two chunks.
        &["replay", "weighted_parents", "--beyond", "borrow", "--seed", "3"][..],
        &["replay", "beam", "greedy", "--beyond", "hide", "--budget", "30", "--at", "2"],
        &["replay", "islands", "--trace", "--world", "w3 of import number 2", "--beyond", "borrow"],
    ] {
        assert_alike(&project, &cluster, args);
        assert!(wire.take() > GREETING_BYTES, "{args:?}");
    }
}

#[test]
fn a_faulty_policy_or_query_fails_as_it_does_in_one_process() {
    let project = imported();
    let worker = Worker::on(&project);
    project.write(
        "late.sql",
        "-- param at int 0\nSELECT CASE WHEN best > $at THEN 9999 ELSE node END AS node FROM frontier",
    );
    for args in [
        &["replay", "late.sql", "--param", "at=1,5"][..],
        &["sql", "SELECT * FROM replay('t', 'SELECT 9999 AS node FROM frontier')", "--threads", "1"],
        &["sql", "SELECT max(1 / (depth - 2)) FROM nodes"],
    ] {
        let alone = project.run(args).fails(1, &["error: "]);
        assert_eq!(project.run(&[args, &["--cluster", &worker.url]].concat()).to_string(), alone.to_string());
    }
}

#[test]
fn a_run_on_a_new_store_dreams_on_the_workers_lap_after_lap() {
    let (alone, project) = (Project::new(), Project::new());
    let worker = Worker::on(&project);
    let (wire, run) = (worker.watched(), ["run", "--laps", "2", "--set", "dream.objective=sweep"]);
    alone.quick(&run).success();
    project.quick(&[&run[..], &["--cluster", &wire.url]].concat()).success();
    assert_eq!(verdicts(&project), verdicts(&alone));
    assert!(wire.take() > 20 * GREETING_BYTES);
}

#[test]
fn the_library_queries_on_a_cluster() {
    let project = imported();
    let (worker, location) = (Worker::on(&project), project.path("store").display().to_string());
    let (wire, sql) = (worker.watched(), "SELECT world, name FROM nodes ORDER BY 1, 2 LIMIT 900");
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let cluster = dreamlog::Cluster::new([&wire.url]).unwrap();
        let split = dreamlog::Store::open_on(&location, &cluster).await.unwrap().sql(sql).await.unwrap();
        assert_eq!(split, dreamlog::Store::open(&location).await.unwrap().sql(sql).await.unwrap());
    });
    assert!(wire.take() > 2 * GREETING_BYTES);
}
