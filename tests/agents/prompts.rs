//! What a model is shown, and what is made of its reply.

use serde_json::json;

use super::{Lab, assert_failed};
use crate::support::server::{Request, Response};

fn block(search: &str, replacement: &str) -> Response {
    Response::text(&format!("<<<<<<< SEARCH\n{search}\n=======\n{replacement}\n>>>>>>> REPLACE"))
}

/// One chain, so that each prompt follows from the attempt before.
fn chain(lab: &Lab, attempts: usize, settings: &[&str]) -> Vec<Request> {
    lab.project.write("chain.sql", "SELECT node FROM frontier ORDER BY depth DESC LIMIT 1");
    crate::support::Output::of(lab.command([1, attempts, 1], settings).args(["--policy", "chain.sql"]))
        .success();
    lab.server.requests()
}

#[test]
fn a_diff_that_cannot_apply_is_not_evaluated_and_the_model_is_told_why() {
    let lab = Lab::new(|request| match request.node() {
        1 => block("score = a + b", "score = 100"),
        2 => block("c = 5", "c = 6"),
        3 => block("a += 1", "a += 2"),
        _ => Response::text("<<<<<<< SEARCH\r\nb  =  1 \r\n=======\r\nb = 5\r\n>>>>>>> REPLACE\r\n"),
    });
    lab.project.write(
        "t/seed.py",
        "# EVOLVE-BLOCK-START\na = 0\na += 1\nb = 1\na += 1\n# EVOLVE-BLOCK-END\nscore = a + b\n",
    );
    let (requests, nodes) = (chain(&lab, 4, &[]), lab.nodes());
    for (at, why) in
        ["outside the EVOLVE-BLOCK markers", "was not found", "more than once"].into_iter().enumerate()
    {
        assert_failed(&nodes[at], "patch", why);
        assert!(nodes[at]["blob"].is_null() && requests[at + 1].prompt().contains(why));
    }
    assert_eq!(nodes[3]["score"], 7.0);
}

#[test]
fn the_next_prompt_on_a_branch_shows_its_errors_feedback_and_changes() {
    let lab = Lab::of_programs(&[
        "score = 0.0\nresult = {'error': 'over' + 'lap'}",
        "score = 2\nresult = {'feedback': 'too ' + 'slow', 'speed': 3 * 41, 'private': {'held_out': 7 * 131}}",
        "score = 3",
    ]);
    let prompt = chain(&lab, 3, &[])[2].prompt();
    assert_failed(&lab.nodes()[0], "error", "overlap");
    for shown in [
        "Raise the score.",
        "Error: overlap",
        "Feedback: too slow",
        "\"speed\":123",
        "Idea: A new idea.",
        "-score = 1\n+score = 0.0",
    ] {
        assert!(prompt.contains(shown), "{shown} is not in {prompt}");
    }
    assert!(!prompt.contains("917") && lab.nodes()[1]["private"] == r#"{"held_out":917}"#);
}

#[test]
fn later_laps_start_from_the_best_and_show_earlier_ones_in_the_unchanging_part() {
    let lab = Lab::new(|request| {
        Response::program(&format!("score = {}  # idea {}", 10 + request.index, request.index))
    });
    lab.run([3, 2, 1], &[]).success();
    let requests = lab.server.requests();
    let [shared, own] = [0, 1].map(|part| {
        move |request: &Request| request.body["messages"][part]["content"].as_str().unwrap().to_owned()
    });
    assert!(shared(&requests[4]) == shared(&requests[5]) && shared(&requests[4]).contains("# idea 1"));
    assert!(own(&requests[4]).contains("score = 13") && !own(&requests[4]).contains("# idea 1"));
    insta::assert_snapshot!(lab.project.run(&["best"]).stdout, @r"
    +------+-------+--------+--------------+-------+------+
    | task | score | spread | measurements | world | node |
    +------+-------+--------+--------------+-------+------+
    | t    | 15.0  |        | 1            | lap-3 | 2    |
    +------+-------+--------+--------------+-------+------+

    Made in:
    +-----+------------------------------+------+-------+
    | lap | policy                       | seed | agent |
    +-----+------------------------------+------+-------+
    | 3   | parallel_refine-4279eadd86bb | 0    | m     |
    +-----+------------------------------+------+-------+

    Lineage, with each score as it was first measured:
    +-------+------+-------+-------------+
    | world | node | score | note        |
    +-------+------+-------+-------------+
    | lap-1 | 0    | 1.0   |             |
    | lap-1 | 2    | 11.0  | A new idea. |
    | lap-2 | 2    | 13.0  | A new idea. |
    | lap-3 | 2    | 15.0  | A new idea. |
    +-------+------+-------+-------------+

    Diff from the seed:
    --- a/seed.py
    +++ b/seed.py
    @@ -1 +1 @@
    -score = 1
    +score = 15  # idea 5
    ");
}

#[test]
fn a_prompt_stays_within_its_size_and_keeps_the_latest_attempt() {
    let lab = Lab::new(|request| {
        Response::program(&format!("score = 2\nresult = {{'feedback': 'n{0}' + 'n ' * 700}}", request.node()))
    });
    let requests = chain(&lab, 9, &["agent.prompt_bytes=5000"]);
    assert!(requests.iter().all(|request| request.prompt().len() <= 5001));
    assert!(
        requests[8].prompt().contains("Feedback: n8n") && !requests[8].prompt().contains("Feedback: n2n")
    );
}

#[test]
fn a_users_template_replaces_ours_and_programs_stay_text_in_it() {
    let lab = Lab::new(|_| Response::program("score = 2"));
    lab.project.write("t/seed.py", "score = 1  # {{ node }} {# per attempt #} ```\n");
    lab.project.write(
        "t/prompt.txt",
        "Do: {{ description }}\n{# per attempt #}\n{{ branch[-1].score }}\n{{ program }}",
    );
    lab.run([1, 1, 1], &["agent.prompt=prompt.txt"]).success();
    let own = "1.0\n````python\nscore = 1  # {{ node }} {# per attempt #} ```\n````";
    assert_eq!(
        lab.server.requests()[0].body["messages"],
        json!([{"role": "system", "content": "Do: Raise the score."}, {"role": "user", "content": own}])
    );
    lab.project.write("t/prompt.txt", "\n{# per attempt #}\n{{ programme }}");
    lab.run([2, 1, 1], &["agent.prompt=prompt.txt"]).fails(2, &["agent.prompt, line 3: undefined"]);
}
