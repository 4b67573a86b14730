//! The operators as instructions to a model or a command.

use std::collections::BTreeSet;

use crate::agents::{Lab, assert_failed};
use crate::support::Output;

#[test]
fn each_operator_has_its_own_instruction_and_a_second_parent_is_shown_and_recorded() {
    let lab = Lab::rising();
    lab.run([1, 2, 2], &[]).success();
    assert_eq!(lab.project.column("SELECT DISTINCT operator FROM nodes WHERE node > 0"), ["vary"]);
    let each =
        "['vary', 'abstract', 'transfer', 'substitute', 'decompose', 'combine', 'permute', 'rescale'][round]";
    lab.project.write("each.sql", format!("SELECT 0 AS node, {each} AS operator FROM tree LIMIT 1"));
    Output::of(lab.command([2, 8, 1], &["deploy.start=seed"]).args(["--policy", "each.sql"])).success();

    let nodes = lab.project.sql("SELECT n.*, blob(c.prompt) AS prompt FROM nodes n JOIN calls c USING (world, node) WHERE n.lap = 2 ORDER BY node");
    let prompt = |node: usize| nodes[node - 1]["prompt"].as_str().unwrap();
    let instructions: BTreeSet<_> =
        (1..=8).map(|node| prompt(node).lines().find(|line| line.starts_with("Work by"))).collect();
    assert_eq!(instructions.len(), 8);
    assert!(!prompt(1).contains("Work by") && prompt(7).contains("Work by permutation"));
    // Its first two programs were those of lap 1.
    assert_failed(&nodes[1], "duplicate", "node 2 of lap-1");
    for (node, world) in [(3, "lap-1"), (6, "lap-2")] {
        let (row, second) = (&nodes[node - 1], nodes[node - 1]["second_node"].as_u64().unwrap());
        assert!(row["second_world"] == world && row["second_task"] == "t", "{row:#}");
        assert!(
            prompt(node).contains(&format!("# The other program\n\n```python\nscore = {}\n", second + 1)),
            "{}",
            prompt(node)
        );
    }
    assert_eq!(lab.project.value("SELECT count(second_node) FROM nodes"), 2);
    lab.project.run(&["audit"]).success();
}

#[test]
fn a_command_is_told_its_operator_and_given_the_second_parent() {
    let lab = Lab::rising();
    let agent = r##"{ cat "${DREAMLOG_SECOND:-/dev/null}"; echo "score += 1 # $DREAMLOG_OPERATOR $DREAMLOG_SEED"; } >> seed.py"##;
    lab.project.write("t/agent.sh", agent);
    lab.run([1, 4, 2], &["agent.kind=command", "agent.command=sh agent.sh", "deploy.operators=combine"])
        .success();
    // In the first round there is nothing to combine with.
    assert_eq!(
        lab.project.column("SELECT operator FROM nodes WHERE node > 0 ORDER BY node"),
        ["vary", "vary", "combine", "combine"]
    );
    let [third, second] =
        [3, 2].map(|node| lab.project.value(&format!("SELECT blob(blob) FROM nodes WHERE node = {node}")));
    assert!(
        third.as_str().unwrap().contains(&format!("{}score += 1 # combine", second.as_str().unwrap())),
        "{third}"
    );
}
