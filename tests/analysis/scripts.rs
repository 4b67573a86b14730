//! Files of statements, parameters, `blob()` and the prompt.

use super::{RUNS, csv};
use crate::support::{Output, Project};

#[test]
fn a_file_or_standard_input_runs_statement_by_statement() {
    let project = Project::with_worlds(RUNS);
    let script = "\u{feff}-- Two; of them\r\nSELECT ';' AS a;\r\n\r\nSELECT count(*) AS n FROM nodes\r\nWHERE task = $task AND score > $least AND name <> $id;\r\n";
    project.write("q.sql", script);
    let values = ["--param", "least=2.5", "--param", "id=5"];
    assert_eq!(csv(&project, &[&["-f", "q.sql"], &values[..]].concat()), "a\n;\nn\n3\n");
    let mut piped = project.command(&[&["sql", "--format", "csv"], &values[..]].concat());
    piped.stdin(std::fs::File::open(project.path("q.sql")).unwrap());
    assert_eq!(Output::of(&mut piped).success().stdout, "a\n;\nn\n3\n");

    project.run(&["sql", "-f", "q.sql", "--format", "parquet"]).fails(2, &["several statements"]);
    project.run(&["sql", "q.sql"]).fails(2, &["dreamlog sql -f q.sql"]);
    project.run(&["sql"]).fails(2, &["no query"]);
    project.write("q.sql", "SELECT 1;\n\nSELECT scor FROM nodes; SELECT 2");
    project
        .run(&["sql", "-f", "q.sql"])
        .fails(1, &["q.sql, the statement on line 3", "did you mean `score`?"]);
}

#[test]
fn replay_takes_parameters_as_its_arguments() {
    let project = Project::with_worlds(RUNS);
    let query = "SELECT count(*) AS n FROM replay($task, $policy) WHERE probes > $least";
    assert_eq!(csv(&project, &[query, "--param", "policy=greedy", "--param", "least=0"]), "n\n2\n");
    project.run(&["sql", query]).fails(2, &["`$policy` has no value"]);
}

#[test]
fn blob_gives_text_anywhere_in_a_query_and_reads_only_blobs() {
    let project = Project::with_worlds(RUNS);
    let query = "SELECT blob(own.blob) AS program FROM nodes AS own JOIN nodes AS other
                 ON (length(blob(own.blob)) = length(blob(other.blob)) + 1 AND other.name = '1' AND other.world = 'a')
                 ORDER BY blob(own.blob)";
    assert_eq!(project.column(query), ["five", "four", "seed", "seed"]);
    assert_eq!(project.value("SELECT count(*) FROM nodes WHERE blob(blob) IS NULL"), 1);
    project.run(&["sql", "SELECT blob('../../worlds.csv')"]).fails(1, &["is not a SHA-256 hash"]);
    project.run(&["sql", "SELECT blob(repeat('a', 64))"]).fails(1, &["is missing"]);
}

mod with_python {
    use super::*;
    use crate::support::python;

    #[test]
    #[ignore = "needs Python"]
    fn the_prompt_completes_remembers_and_outlives_errors_and_interrupts() {
        let project = Project::with_worlds(RUNS);
        let mut terminal = python();
        terminal.args(["-c", include_str!("terminal.py"), env!("CARGO_BIN_EXE_dreamlog")]);
        Output::of(terminal.current_dir(project.path(".")).env("XDG_STATE_HOME", project.path("state")))
            .success();
    }
}
