//! Other simulators, joined only by commands.

mod with_metaworld {
    use std::path::Path;

    use serde_json::json;

    use crate::support::Project;

    #[test]
    #[ignore = "needs MetaWorld and OSMesa"]
    fn the_example_collects_judges_and_learns_in_the_sandbox() {
        let mut project = Project::new();
        let python = std::env::var("DREAMLOG_TEST_PYTHON").unwrap();
        let tools = Path::new(&python).parent().unwrap().display();
        project.variables.push(("PATH", format!("{tools}:{}", std::env::var("PATH").unwrap())));
        let task = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/metaworld");
        // With so few attempts the judge might keep none.
        let small = [
            "learn.start=python3 start.py 12",
            "learn.trials=0",
            "deploy.budget=2",
            "learn.filter=none",
            "judge.always=true",
        ];
        let settings = small.into_iter().flat_map(|setting| ["--set", setting]);
        project
            .run(&Vec::from_iter(["run", "--task", task, "--laps", "2"].into_iter().chain(settings)))
            .success();

        let scored = "SELECT model FROM nodes WHERE node > 0 AND score IN (0, 1) ORDER BY lap";
        assert_eq!(project.column(scored), ["model-0", "model-0", "model-1", "model-1"]);
        assert_eq!(
            project.sql("SELECT verdicts, undecided FROM agreement"),
            [json!({"verdicts": 4, "undecided": 0})]
        );
        assert_eq!(project.column("SELECT examples FROM models WHERE lap > 0 ORDER BY lap"), [2, 4]);
        // Training changed the planner, and left the inverse dynamics alone.
        let [before, after] = ["model-0", "model-1"].map(|model| {
            project.run(&["model", model, "--out", model]).success();
            ["mean", "dynamics"]
                .map(|part| std::fs::read(project.path(&format!("{model}/{part}.npy"))).unwrap())
        });
        assert!(before[0] != after[0] && before[1] == after[1]);
    }
}
