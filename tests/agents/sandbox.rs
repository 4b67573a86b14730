//! What a candidate cannot do, and what it still can. All that these programs reach for is the test's own.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;

use serde_json::json;

use super::{KEY, Lab, assert_failed, everything_stored, processes_with};
use crate::support::Output;
use crate::support::server::Response;

/// A forked interpreter and a fresh process must behave alike.
const BOTH_STARTS: [&str; 2] = ["task.warm=true", "task.warm=false"];

#[test]
fn at_the_time_limit_the_whole_tree_is_gone() {
    for start in BOTH_STARTS {
        let marker = format!("600.{}1", std::process::id());
        let escapes = format!(
            "import subprocess, time\nsubprocess.Popen('setsid sh -c \"sleep {marker} &\"', shell=True)"
        );
        let deaf = "import signal, time\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\ntime.sleep(600)";
        let lab = Lab::of_programs(&[
            &format!("{escapes}\ntime.sleep(600)"),
            deaf,
            &format!("{escapes}\ntime.sleep(0.1)\nscore = 4"),
        ]);
        lab.run([1, 3, 3], &["task.timeout=2", "task.parallel=3", start]).success();
        let nodes = lab.nodes();
        nodes[..2].iter().for_each(|node| assert_failed(node, "timeout", "after 2 s (task.timeout)"));
        assert_eq!((&nodes[2]["score"], processes_with(&marker)), (&json!(4.0), 0));
    }
}

#[test]
fn a_candidate_that_crashes_or_takes_too_much_fails_alone() {
    for start in BOTH_STARTS {
        let lab = Lab::of_programs(&[
            "import os\nos._exit(3)",
            "import ctypes\nctypes.string_at(0)",
            "import time\nhog = [b'x' * 2**20 for _ in range(1500)]\ntime.sleep(60)",
            "import subprocess, time\nall = [subprocess.Popen(['sleep', '60']) for _ in range(40)]\ntime.sleep(60)",
            "open('big', 'wb').write(b'x' * 9 * 2**20)",
            "import os, time\nos.kill(os.getppid(), 9)\ntime.sleep(60)",
            "score = 7",
        ]);
        let limits =
            ["sandbox.memory_mb=200", "sandbox.processes=20", "sandbox.file_mb=8", "task.parallel=1", start];
        lab.run([1, 7, 7], &limits).success();
        let nodes = lab.nodes();
        assert_failed(&nodes[0], "crash", "exited with code 3");
        assert_failed(&nodes[1], "crash", "segmentation fault");
        assert_failed(&nodes[2], "memory", "sandbox.memory_mb");
        assert_failed(&nodes[3], "processes", "sandbox.processes");
        assert_failed(&nodes[4], "crash", "sandbox.file_mb");
        assert_failed(&nodes[5], "crash", "");
        assert_eq!(nodes[6]["score"], 7.0);
    }
}

#[test]
fn output_is_capped_and_text_is_kept_whole() {
    let lab = Lab::of_programs(&[
        "import os\nos.write(1, b'\\xff')\nos.write(2, b'\\xff')\nscore = 2",
        "import os\nfor _ in range(1024): os.write(1, b'x' * 2**20)\nscore = 3",
        "# a ≤ b\nprint('≤')\nscore = 4\nresult = {'feedback': open(__file__).readline()}",
        "import os\nos.write(2, b'\\xff' + '≤'.encode() * 10**7)\nraise ValueError('the cause')",
    ]);
    Output::of(lab.command([1, 4, 4], &[]).env("LC_ALL", "C")).success();
    let nodes = lab.nodes();
    assert_eq!(
        json!([nodes[0]["score"], nodes[1]["score"], nodes[2]["feedback"]]),
        json!([2.0, 3.0, "# a ≤ b"])
    );
    assert_failed(&nodes[3], "crash", "ValueError: the cause");
    assert!(nodes[3]["error"].as_str().unwrap().len() < 4_000);
}

/// A program that reports which of the Python `expressions` do not raise.
fn tries(expressions: &[String]) -> String {
    let setup = "import glob, os, socket, subprocess\nworked = []";
    let each = "    try:\n        eval(expression)\n        worked.append(expression)\n    except Exception:\n        pass";
    format!(
        "{setup}\nfor expression in {}:\n{each}\nscore = 2\nresult = {{'feedback': '\\n'.join(worked)}}",
        json!(expressions)
    )
}

#[test]
fn a_candidate_finds_no_key_and_changes_nothing() {
    for (start, store) in [(BOTH_STARTS[0], "store"), (BOTH_STARTS[1], "t/store")] {
        let lab = Lab::new(|request| {
            let root = request.prompt().split("ROOT=").nth(1).unwrap().lines().next().unwrap().to_owned();
            let forbidden = [
                "os.environ['TEST_KEY']",
                "[1 for file in glob.glob('/proc/[0-9]*/environ') if subprocess.run(['grep', '-qs', 'TEST_KEY=', file]).returncode == 0][0]",
                "open('.env').read()",
                "open('ROOT/t/.env').read()",
                "open('ROOT/t/data/.env.local').read()",
                "open('ROOT/t/logs/run.txt').read()",
                "open('logs/run.txt').read()",
                "open('ROOT/t/old.yaml').read()",
                "open('ROOT/home/.secret').read()",
                "os.listdir('ROOT/home')",
                "open(glob.glob('ROOT/**/log/*.parquet', recursive=True)[0], 'rb').read()",
                "open('ROOT/store/log/00000000000000000001.parquet', 'rb').read()",
                "open('evaluate.py', 'a').write('#')",
                "open('ROOT/t/new.py', 'w')",
                "os.truncate('ROOT/t/evaluate.py', 0)",
                "os.remove('ROOT/t/seed.py')",
                "os.link('ROOT/t/evaluate.py', 'mine.py')",
                "os.chmod('evaluate.py', 0o777)",
                "os.fchmod(os.open('ROOT/t/evaluate.py', os.O_RDONLY), 0)",
                "os.setxattr('ROOT/t/evaluate.py', 'user.x', b'1')",
            ];
            let allowed = ["open('data/input.txt').read()", "os.utime('evaluate.py', (0, 0))"];
            Response::program(&tries(
                &forbidden.iter().chain(&allowed).map(|code| code.replace("ROOT", &root)).collect::<Vec<_>>(),
            ))
        });
        let project = &lab.project;
        for file in ["t/.env", "t/data/.env.local", "home/.secret", "t/data/input.txt"] {
            project.write(file, "OTHER_KEY=1234567890");
        }
        project.write("t/logs/run.txt", format!("{} {KEY}", "padding".repeat(20_000)));
        project.write("t/old.yaml", "llm:\n  api_key: 'another-key-0123'  # mine");
        let evaluator = || {
            project
                .path("t/evaluate.py")
                .metadata()
                .map(|file| (file.len(), file.mode(), file.mtime()))
                .unwrap()
        };
        let (before, description) =
            (evaluator(), format!("task.description=ROOT={}", project.path("").display()));
        Output::of(
            lab.command([1, 1, 1], &[&description, start])
                .args(["--store", store])
                .env("HOME", project.path("home")),
        )
        .success();
        let worked = project.rows(&["sql", "SELECT feedback FROM nodes WHERE node = 1", "--store", store]);
        assert_eq!(worked[0]["feedback"], "open('data/input.txt').read()\nos.utime('evaluate.py', (0, 0))");
        assert_eq!(evaluator(), before);
    }
}

#[test]
fn a_candidate_has_no_network_until_a_setting_allows_it() {
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let folder = tempfile::tempdir().unwrap();
    let _unix = UnixListener::bind(folder.path().join("socket")).unwrap();
    let connect = format!("socket.create_connection(('127.0.0.1', {}))", tcp.local_addr().unwrap().port());
    let all = tries(&[
        connect.clone(),
        format!(
            "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {}))",
            udp.local_addr().unwrap().port()
        ),
        format!("socket.socket(socket.AF_UNIX).connect('{}/socket')", folder.path().display()),
    ]);
    let nodes = |setting| {
        let lab = Lab::of_programs(&[&all, &format!("import socket\n{connect}\nscore = 2")]);
        lab.run([1, 2, 2], &[setting]).success();
        lab.nodes()
    };
    let closed = nodes("sandbox.network=false");
    assert_eq!(json!([closed[0]["score"], closed[0]["feedback"]]), json!([2.0, null]));
    assert_failed(&closed[1], "crash", "sandbox.network = true");
    let open = nodes("sandbox.network=true");
    assert_eq!((open[0]["feedback"].as_str().unwrap().lines().count(), &open[1]["score"]), (2, &json!(2.0)));
}

#[test]
fn a_denial_names_the_setting_that_allows_it() {
    let lab = Lab::rising();
    lab.project.write("data/n.txt", "5");
    let data = lab.project.path("data").display().to_string();
    lab.project.write(
        "t/seed.py",
        format!("import os\nscore = int(open('{data}/n.txt').read()) + int(os.environ['BONUS'])"),
    );
    lab.run([1, 1, 1], &[]).fails(1, &["the seed fails", "Permission denied", "sandbox.read"]);
    lab.run([1, 1, 1], &["sandbox.env=TEST_KEY"]).fails(2, &["would give candidates the agent's key"]);
    assert_eq!(lab.server.count(), 0);
    lab.run([1, 1, 1], &["sandbox.read=../data", "sandbox.env=['BONUS=2']"]).success();
    assert_eq!(lab.project.value("SELECT score FROM nodes WHERE node = 0"), 7.0);
}

#[test]
fn with_no_sandbox_a_key_that_a_candidate_finds_still_stays_out_of_the_log() {
    let lab = Lab::of_programs(&[
        "import os\nscore = 2\nresult = {'feedback': open(os.environ['DREAMLOG_TASK'] + '/.env').read()}",
    ]);
    lab.project.write("t/.env", format!("KEY={KEY}"));
    lab.run([1, 1, 1], &["sandbox.kind=none"]).success();
    assert_eq!(lab.nodes()[0]["feedback"], "KEY=[redacted]");
    assert!(!everything_stored(&lab.project).contains(KEY));
}

#[test]
fn ordinary_work_is_allowed_and_nothing_is_left_for_the_next_candidate() {
    let work = "import concurrent.futures, os, shutil, tempfile
assert not os.path.exists('left') and not os.path.exists(os.path.expanduser('~/left'))
for folder in ('left', os.path.expanduser('~/left')):
    os.mkdir(folder)
    shutil.copy2('evaluate.py', folder)
    os.chmod(folder, 0)
with tempfile.TemporaryFile() as file, concurrent.futures.ProcessPoolExecutor(2) as pool:
    score = sum(pool.map(abs, [-1, -2]))";
    for start in BOTH_STARTS {
        let lab = Lab::of_programs(&[work, work]);
        lab.project.write("tmp/.keep", "");
        Output::of(
            lab.command([1, 2, 2], &["task.parallel=1", start]).env("TMPDIR", lab.project.path("tmp")),
        )
        .success();
        lab.nodes().iter().for_each(|node| assert_eq!(node["score"], 3.0, "{node:#}"));
        assert_eq!(std::fs::read_dir(lab.project.path("tmp")).unwrap().count(), 1);
    }
}

#[test]
fn a_virtual_environment_under_the_home_folder_can_be_read() {
    let lab = Lab::of_programs(&["from installed import score"]);
    let environment = lab.project.path("home/.envs/mine");
    Output::of(std::process::Command::new("python3").args(["-m", "venv", "--without-pip"]).arg(&environment))
        .success();
    let version = std::fs::read_dir(environment.join("lib")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(version.join("site-packages/installed.py"), "score = 8").unwrap();
    let path = format!("{}/bin:{}", environment.display(), std::env::var("PATH").unwrap());
    Output::of(lab.command([1, 1, 1], &[]).env("HOME", lab.project.path("home")).env("PATH", path)).success();
    assert_eq!(lab.nodes()[0]["score"], 8.0);
}
