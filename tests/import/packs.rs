//! Imports of many programs.

use std::path::PathBuf;

use serde_json::json;

use crate::support::Project;

/// A chain of 600 programs of 10 KB, each of which begins with its number.
fn import_many(project: &Project) {
    let line = |node: u32| {
        let program = format!("{node}:{}", "x".repeat(10_000));
        let parent = node.checked_sub(1);
        json!({"world": "w", "node": node, "parent": parent, "step": node, "score": node, "status": "ok", "program": program})
    };
    project.write("many.jsonl", (0..600).map(|node| format!("{}\n", line(node))).collect::<String>());
    project.run(&["import", "many.jsonl", "--task", "t"]).success();
}

const RIGHT: &str = "SELECT count(*) FROM nodes WHERE split_part(blob(blob), ':', 1) = name";

fn files(project: &Project, ending: &str) -> Vec<PathBuf> {
    let files = project.path("store/packs").read_dir().unwrap().map(|file| file.unwrap().path());
    files.filter(|file| file.extension().unwrap() == ending).collect()
}

#[test]
fn packs_are_read_with_or_without_their_index_and_damage_is_named() {
    let project = Project::new();
    import_many(&project);
    assert_eq!(
        (files(&project, "parquet").len(), project.path("store/blobs").read_dir().unwrap().count()),
        (3, 0)
    );
    assert_eq!(project.value(RIGHT), 600);
    assert!(project.run(&["audit"]).success().stdout.contains("600 blobs"));

    let pack = files(&project, "parquet").remove(0);
    let (name, sound) = (pack.file_name().unwrap().to_str().unwrap(), std::fs::read(&pack).unwrap());
    std::fs::write(&pack, &sound[1..]).unwrap();
    project.run(&["sql", RIGHT]).fails(1, &[name, "is damaged"]);
    assert!(project.run(&["audit"]).fails(1, &["1 fault"]).stdout.contains(name));

    std::fs::write(&pack, sound).unwrap();
    std::fs::write(&files(&project, "index")[0], "{").unwrap();
    assert_eq!(project.value(RIGHT), 600);
}

mod with_minio {
    use super::*;
    use crate::support::cloud::{Cloud, s3_variables};

    #[test]
    #[ignore = "needs MinIO"]
    fn packs_work_in_a_bucket() {
        let (minio, mut project) = (Cloud::minio(), Project::new());
        project.variables = s3_variables(minio.port);
        import_many(&project);
        assert_eq!(project.rows(&["sql", RIGHT, "--threads", "1"])[0]["count(*)"], 600);
        project.run(&["audit"]).success();
    }
}
