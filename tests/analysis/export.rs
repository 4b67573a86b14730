//! `export`.

use arrow::array::{AsArray, RecordBatch};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;

use super::RUNS;
use crate::support::Project;

fn batches(project: &Project, file: &str) -> Vec<RecordBatch> {
    let file = std::fs::File::open(project.path(file)).unwrap();
    ParquetRecordBatchReader::try_new(file, 1024).unwrap().map(Result::unwrap).collect()
}

#[test]
fn it_writes_each_view_of_all_tasks_or_of_one() {
    let project = Project::with_worlds(RUNS);
    project.quick(&["run", "--laps", "1"]).success();
    project.run(&["export"]).success();
    project.run(&["export", "--task", "t", "--out", "only/t"]).success();
    for view in project.column("SELECT DISTINCT view FROM glossary") {
        let view = view.as_str().unwrap();
        let of_t = if ["scope", "diversity", "growth"].contains(&view) { "false" } else { "task = 't'" };
        for (folder, condition) in [("export", "true"), ("only/t", of_t)] {
            let rows = batches(&project, &format!("{folder}/{view}.parquet"))
                .iter()
                .map(RecordBatch::num_rows)
                .sum::<usize>();
            assert_eq!(
                project.value(&format!("SELECT count(*) FROM {view} WHERE {condition}")),
                rows,
                "{view}"
            );
        }
    }
    assert!(
        batches(&project, "export/nodes.parquet")[0]
            .schema()
            .field_with_name("metrics")
            .unwrap()
            .metadata()
            .is_empty()
    );
    project.run(&["export", "programs", "--task", "t"]).success();
    let programs = batches(&project, "export/programs.parquet").remove(0);
    let mut texts: Vec<_> = programs["text"].as_string_view().iter().flatten().collect();
    texts.sort_unstable();
    assert_eq!(texts, ["five", "four", "one", "seed", "six", "three", "two"]);

    project.run(&["export", "node"]).fails(2, &["did you mean `nodes`?"]);
    project.run(&["export", "--out", "store/log"]).fails(2, &["is in the store"]);
    project.run(&["export", "--out", "worlds.csv"]).fails(1, &["cannot write worlds.csv"]);
}
