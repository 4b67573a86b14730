//! Both protocols against a real server: llama.cpp with a very small model.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use super::{KEY, Lab, wait_until};
use crate::support::Output;

struct Llama(Child);

impl Drop for Llama {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn is_healthy(port: u16) -> bool {
    let mut answer = String::new();
    let asked = TcpStream::connect(("127.0.0.1", port)).and_then(|mut stream| {
        stream.write_all(b"GET /health HTTP/1.0\r\n\r\n")?;
        stream.read_to_string(&mut answer)
    });
    asked.is_ok() && answer.contains(" 200 ")
}

#[test]
#[ignore = "needs llama.cpp and a model"]
fn a_real_server_answers_both_protocols_and_refuses_a_wrong_key() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut server = Command::new(std::env::var_os("DREAMLOG_TEST_LLAMA").unwrap());
    server.args([
        "--host",
        "127.0.0.1",
        "--port",
        &port.to_string(),
        "--api-key",
        KEY,
        "--threads",
        "1",
        "--ctx-size",
        "2048",
        "--offline",
    ]);
    server.arg("--model").arg(std::env::var_os("DREAMLOG_TEST_MODEL").unwrap());
    let _server = Llama(server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_until("the server is up", || is_healthy(port));

    for api in ["agent.api=openai", "agent.api=anthropic"] {
        let (lab, url) = (Lab::rising(), format!("agent.base_url=http://127.0.0.1:{port}/v1"));
        let settings = [&url, api, "agent.max_tokens=24", "agent.price=[1, 0.1, 2]", "agent.edits=whole"];
        Output::of(lab.command([1, 2, 1], &settings).env("TEST_KEY", "a-wrong-key")).fails(1, &["401"]);
        lab.run([1, 2, 1], &settings).success();
        let answered = "status IN ('ok', 'unusable') AND input_tokens > 50 AND output_tokens BETWEEN 1 AND 24 AND usd > 0";
        assert_eq!(
            lab.project.value(&format!("SELECT count(*) FROM calls WHERE {answered} AND reply IS NOT NULL")),
            2,
            "{api}"
        );
        assert!(lab.project.value("SELECT max(cached_tokens) FROM calls").as_u64() > Some(0), "{api}");
    }
}
