//! `audit` finds damage, and forgeries that were made with care.

use dreamlog_schemas::{Body, Digest, Event, Outcome, Seed};
use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::Value;

use super::format::released;
use super::{hasty, log_of};
use crate::agents::Lab;
use crate::support::Project;

/// The rows of an audit that fails.
#[track_caller]
fn findings(project: &Project, args: &[&str]) -> Vec<String> {
    let rows =
        project.run(&[&["audit", "--format", "json"], args].concat()).fails(1, &["the audit found"]).rows();
    let line =
        |row: &Value| ["check", "subject", "detail"].map(|column| row[column].as_str().unwrap()).join(" | ");
    rows.iter().filter(|row| row["result"] == "failed").map(line).collect()
}

#[track_caller]
fn assert_finds(project: &Project, args: &[&str], parts: &[&str]) {
    println!("looking for {parts:?}");
    let found = findings(project, args);
    assert!(
        found.iter().any(|line| parts.iter().all(|part| line.contains(part))),
        "expected {parts:?} in {found:#?}"
    );
}

fn head(project: &Project) -> String {
    project.rows(&["audit"]).pop().unwrap()["detail"].as_str().unwrap().into()
}

/// Runs `check` while the file at `path` is as `change` leaves it.
fn with_changed(path: &std::path::Path, change: impl FnOnce(&mut Vec<u8>), check: impl FnOnce()) {
    let original = std::fs::read(path).unwrap();
    let mut changed = original.clone();
    change(&mut changed);
    assert!(changed != original);
    std::fs::write(path, changed).unwrap();
    check();
    std::fs::write(path, original).unwrap();
}

fn replace(bytes: &mut [u8], old: &[u8], new: &[u8]) {
    let at = bytes.windows(old.len()).rposition(|window| window == old).unwrap();
    bytes[at..at + new.len()].copy_from_slice(new);
}

fn header(file: &[u8]) -> Value {
    let at = file.windows(11).rposition(|window| window == br#"{"dreamlog_"#).unwrap();
    serde_json::Deserializer::from_slice(&file[at..]).into_iter().next().unwrap().unwrap()
}

/// Gives edited bytes their right hash again, as docs/format.md describes it.
fn reseal(bytes: &mut [u8]) {
    let zeros = Digest::zero();
    replace(bytes, header(bytes)["hash"].as_str().unwrap().as_bytes(), zeros.as_str().as_bytes());
    replace(bytes, zeros.as_str().as_bytes(), Digest::of(&bytes).as_str().as_bytes());
}

/// The released store, with one more lap and so with segments.
fn with_segments() -> Project {
    let project = released();
    project.quick(&["run", "--next", "--fixed"]).success();
    project
}

#[test]
fn it_finds_a_flipped_byte_and_a_missing_swapped_or_edited_commit_even_behind_a_segment() {
    let project = with_segments();
    let path = |number| project.commit_path(number);
    with_changed(
        &path(7),
        |bytes| bytes[300] ^= 1,
        || {
            assert_eq!(
                findings(&project, &[]),
                [
                    "commits | commit 7 | commit 7 (log/00000000000000000007.parquet) is damaged: its bytes do not match its hash"
                ]
            );
            project.run(&["audit", "--at", "6"]).success();
        },
    );
    let number =
        project.value("SELECT min(commit) FROM events WHERE status = 'unusable'").as_u64().unwrap() as usize;
    let edit = |bytes: &mut Vec<u8>| {
        replace(bytes, b"example", b"another");
        reseal(bytes);
    };
    with_changed(&path(number), edit, || {
        assert_finds(&project, &[], &[&format!("does not follow commit {number}")])
    });

    let swap = || {
        [(11, 99_999), (12, 11), (99_999, 12)]
            .into_iter()
            .for_each(|(from, to)| std::fs::rename(path(from), path(to)).unwrap())
    };
    swap();
    assert_finds(&project, &[], &["commit 11 |", "was written as commit 12"]);
    assert_finds(&project, &[], &["commit 12 |", "was written as commit 11"]);
    swap();
    project.run(&["audit"]).success();
    (20..23).for_each(|number| std::fs::remove_file(path(number)).unwrap());
    assert_finds(&project, &[], &["commits | commit 20 |", "is missing", "the 2 after it"]);
    let rows = project.run(&["audit", "--format", "csv"]).stdout;
    assert!(rows.contains("\nledger,partial,") && rows.contains("up to commit 19: "), "{rows}");
}

#[test]
fn it_says_what_it_was_not_asked_and_finds_files_that_other_tools_would_take_for_commits() {
    let project = released();
    project.write("store/log/.DS_Store", "");
    let rows = project.run(&["audit", "--format", "csv"]).success().stdout;
    assert!(rows.contains("\nscores,skipped,") && rows.contains("\nexpected,skipped,"), "{rows}");
    for name in ["00000000000000000005 (1)", "._00000000000000000001"] {
        std::fs::copy(project.commit_path(5), project.path(&format!("store/log/{name}.parquet"))).unwrap();
    }
    assert_finds(&project, &[], &["commits | log/._00000000000000000001.parquet |", "matches 2 files"]);
}

#[test]
fn it_finds_an_edited_or_missing_blob_of_any_kind() {
    let project = released();
    for query in [
        "SELECT max(blob) FROM nodes",
        "SELECT max(prompt) FROM calls",
        "SELECT max(system) FROM calls",
        "SELECT max(reply) FROM calls",
    ] {
        let name = format!("blobs/{}.zst", project.value(query).as_str().unwrap());
        let edit = |bytes: &mut Vec<u8>| *bytes = zstd::encode_all(&b"score = 0"[..], 0).unwrap();
        with_changed(&project.path(&format!("store/{name}")), edit, || {
            assert_finds(&project, &[], &[&name, "is damaged; commit "])
        });
    }

    let lab = Lab::rising();
    lab.project.write("t/many/main.py", "score = 1");
    lab.project.write("t/many/helper.py", "# only a list names this");
    lab.run(
        [1, 1, 1],
        &["task.seed=many", "limits.calls=1", r#"task.evaluate=python3 -c 'print("{\"score\": 1}")'"#],
    )
    .success();
    let name = format!("blobs/{}.zst", Digest::of("# only a list names this"));
    std::fs::remove_file(lab.project.path(&format!("store/{name}"))).unwrap();
    assert_finds(&lab.project, &[], &[&name, "is missing"]);

    std::fs::remove_dir_all(project.path("store/blobs")).unwrap();
    assert_eq!(
        findings(&project, &[]),
        ["blobs | blobs/ | it is missing or empty, and events name 38 blobs in it"]
    );
}

#[test]
fn it_finds_an_edited_segment_even_one_whose_hashes_were_made_right() {
    let project = with_segments();
    let path = project.segments().remove(0);
    let (name, length) = (
        format!("segments/{}", path.file_name().unwrap().display()),
        path.metadata().unwrap().len() as usize,
    );
    for at in (0..length).step_by(length / 12).chain([length - 1]) {
        with_changed(
            &path,
            |bytes| bytes[at] ^= 2,
            || assert_finds(&project, &[], &[&name, "safe to delete"]),
        );
    }

    let reader = SerializedFileReader::new(std::fs::File::open(&path).unwrap()).unwrap();
    let mut columns = reader.metadata().row_group(0).columns().iter();
    let (start, length) =
        columns.find(|column| column.column_descr().name() == "fail_class").unwrap().byte_range();
    let forge = |bytes: &mut Vec<u8>| {
        let chunk = &mut bytes[start as usize..][..length as usize];
        let before = Digest::of(&chunk);
        replace(chunk, b"patch", b"botch");
        let (after, index) = (Digest::of(chunk), header(bytes)["offsets"][0].as_u64().unwrap() as usize);
        replace(bytes, before.as_str().as_bytes(), after.as_str().as_bytes());
        reseal(&mut bytes[index..]);
    };
    with_changed(&path, forge, || {
        let commit = project.value("SELECT min(commit) FROM events WHERE fail_class = 'botch'");
        assert_eq!(
            findings(&project, &[]),
            [format!(
                "segments | {name} | its rows of commit {commit} are not the log's; it is safe to delete"
            )]
        );
    });
}

#[test]
fn expect_finds_a_cut_or_rewritten_tail_and_allows_growth() {
    let project = with_segments();
    let (hash, commits) = (head(&project), project.commits());
    project.quick(&["run", "--next", "--fixed"]).success();
    project.run(&["audit", "--expect", &hash]).success();
    (61..=project.commits()).for_each(|number| std::fs::remove_file(project.commit_path(number)).unwrap());
    assert_finds(&project, &[], &["commit 61 |", "the log was cut: it ends at commit 60"]);
    project.delete_segments();
    project.run(&["audit"]).success();
    assert_finds(&project, &["--expect", &hash], &["expected | commit 60 |", "cut or rewritten"]);
    project.quick(&["run", "--laps", "4", "--fixed"]).success();
    assert!(project.commits() >= commits);
    assert_finds(&project, &["--expect", &hash], &["cut or rewritten"]);
    project.run(&["audit", "--expect", "abc"]).fails(2, &["not a SHA-256 hash"]);
}

/// A copy of the store with a sound chain, in which `edit` has had its way with one event. Returns that event's commit.
async fn forged(original: &Project, edit: impl Fn(&mut Event) -> bool) -> (Project, String) {
    let copy = Project::new();
    let (from, to) = (log_of(original, hasty("reader")).await, log_of(&copy, hasty("forger")).await);
    for blob in std::fs::read_dir(original.path("store/blobs")).unwrap().map(Result::unwrap) {
        std::fs::copy(blob.path(), copy.path("store/blobs").join(blob.file_name())).unwrap();
    }
    let mut edited = None;
    for number in 1..=from.head() {
        let mut events = from.catalog().events(&format!("commit = {number}"), &[]).await.unwrap();
        edited = edited.or_else(|| events.iter_mut().any(&edit).then_some(number));
        to.append(events).await.unwrap();
    }
    (copy, format!("commit {} |", edited.unwrap()))
}

/// An edit of the first event of this kind that meets the condition.
macro_rules! edit {
    ($kind:ident($it:ident) if $condition:expr => $change:expr) => {
        &|event: &mut Event| match &mut event.body {
            Body::$kind($it) if $condition => {
                $change;
                true
            }
            _ => false,
        }
    };
}

#[tokio::test]
async fn it_finds_a_history_that_was_rewritten_with_a_sound_chain() {
    use dreamlog_schemas::event::CallStatus::Lost;
    let original = released();
    original.quick(&["run", "--next", "--key", "monday", "--policy", "greedy"]).success();
    original.quick(&["run", "--next", "--key", "tuesday", "--fixed"]).success();
    type Case<'a> = (&'a dyn Fn(&mut Event) -> bool, bool, [&'a str; 2]);
    let cases: [Case; 14] = [
        (
            edit!(Call(call) if true => call.usage.usd = Some(1.0)),
            true,
            ["ledger", "a paid call with no intent"],
        ),
        (
            edit!(Pick(pick) if pick.round == 2 => pick.parent += 1),
            true,
            ["decisions", "but the policy picks"],
        ),
        (
            edit!(Pick(pick) if pick.node == 2 => pick.seed = Seed(1)),
            true,
            ["decisions", "other numbers, seeds or operators"],
        ),
        (
            edit!(Node(node) if node.world == "lap-3" && node.node == 4 => node.outcome = Outcome::scored(9.0)),
            false,
            ["decisions", "lap-3"],
        ),
        (edit!(Lap(lap) if true => lap.limits.budget += 3), false, ["decisions", "the policy goes on"]),
        (
            edit!(Policy(policy) if policy.family == "greedy" => policy.sql += " LIMIT 99"),
            false,
            ["decisions", "is not the text"],
        ),
        (
            edit!(Selection(choice) if true => choice.policy = "mine".into()),
            true,
            ["selections", "the logged values choose"],
        ),
        (
            edit!(Selection(choice) if choice.reason.contains("fixed") => choice.policy = "mine".into()),
            true,
            ["selections", "no dream chose it"],
        ),
        (
            edit!(Candidate(result) if result.policy.starts_with("greedy") => result.value = Some(9.0)),
            true,
            ["dreams", "has the value 9"],
        ),
        (
            edit!(Call(call) if call.status == Lost => call.usage.usd = Some(0.0)),
            true,
            ["ledger", "not charged its reservation"],
        ),
        (
            edit!(Call(call) if call.usage.usd > Some(0.0) => call.usage.usd = Some(0.001)),
            false,
            ["ledger", "does not cost what its calls did"],
        ),
        (edit!(Intent(intent) if true => intent.purpose.node = 77), false, ["ledger", "attempt 77 of lap-1"]),
        (edit!(Node(node) if node.round == Some(1) => node.blob = None), true, ["ledger", "no reply gave"]),
        (
            edit!(Lap(lap) if lap.key.as_deref() == Some("tuesday") => lap.key = Some("monday".into())),
            true,
            ["drivers", "a second lap"],
        ),
    ];
    for (edit, is_found_there, parts) in cases {
        let (copy, commit) = forged(&original, edit).await;
        let dreams = if parts[0] == "dreams" { "1" } else { "0" };
        assert_finds(
            &copy,
            &["--dreams", dreams],
            &[parts[0], parts[1], if is_found_there { &commit } else { "commit " }],
        );
    }
    let rows = original.rows(&["audit"]);
    let dreams: Vec<_> = rows
        .iter()
        .filter(|row| row["check"] == "dreams")
        .map(|row| format!("{} {}", row["result"], row["subject"]))
        .collect();
    assert_eq!(dreams, [r#""ok" "1 dream""#, r#""skipped" "5 dreams""#]);
}

#[tokio::test]
async fn it_finds_a_displaced_driver_that_went_on() {
    let project = Project::new();
    for writer in ["first", "second", "first"] {
        let claim =
            Event { task: "t".into(), lap: Some(0), version: 1, body: Body::Claim(Default::default()) };
        log_of(&project, hasty(writer)).await.append(vec![claim]).await.unwrap();
    }
    assert_eq!(findings(&project, &[]), ["drivers | commit 3 | a driver that had lost task `t` wrote to it"]);
}

#[tokio::test]
async fn rescore_evaluates_the_best_again_with_no_key_and_finds_a_false_score() {
    let lab = Lab::of_programs(&["score = 2", "import random\nscore = 5 + random.random()", "score = 3"]);
    lab.run([1, 3, 3], &[]).success();
    let (commits, scores) = (lab.project.commits(), |row: &Value| row["check"] == "scores");
    let row = lab.project.rows(&["audit", "--rescore", "2"]).into_iter().find(scores).unwrap();
    assert_eq!(
        (&row["subject"], &row["detail"]),
        (&"2 attempts".into(), &"each scores as it did, 1 of them within their noise".into())
    );
    assert_eq!((lab.project.commits(), lab.server.count()), (commits, 3));

    for (number, expected) in [(3, "node 3 of lap-1 scored 99, but now scores 3"), (2, "with a spread of")] {
        let (copy, commit) = forged(
            &lab.project,
            edit!(Node(node) if node.node == number => node.outcome = Outcome::scored(99.0)),
        )
        .await;
        assert_finds(&copy, &["--rescore", "1"], &["scores", &commit, expected]);
    }
    lab.project.write("t/evaluate.py", "print('{\"score\": 1}')");
    lab.project.run(&["audit", "--rescore", "1"]).fails(1, &["evaluate.py has changed"]);
}
