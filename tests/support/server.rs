//! A scripted chat server on the loopback address.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    /// How many came before it.
    pub index: usize,
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

impl Request {
    /// All the messages' text.
    pub fn prompt(&self) -> String {
        let messages = self.body["messages"].as_array().unwrap().iter();
        messages.map(|message| message["content"].as_str().unwrap()).collect::<Vec<_>>().join("\n")
    }

    /// The number of the attempt that it is for.
    pub fn node(&self) -> usize {
        self.prompt().rsplit_once("Make attempt ").unwrap().1.split(':').next().unwrap().parse().unwrap()
    }
}

pub enum Response {
    /// A status, more header lines, and a body.
    Http(u16, String, Value),
    /// Closes the connection with no answer.
    Drop,
}

impl Response {
    /// A completion that used 1,000 tokens of input, 400 of them cached, and 100 of output.
    pub fn completion(content: Value, finish_reason: &str) -> Self {
        let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 400}});
        let choice = json!({"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": finish_reason});
        Self::Http(200, String::new(), json!({"choices": [choice], "usage": usage}))
    }

    pub fn text(text: &str) -> Self {
        Self::completion(text.into(), "stop")
    }

    /// A reply that is a whole file.
    pub fn program(code: &str) -> Self {
        Self::text(&format!("A new idea.\n```python\n{code}\n```"))
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::Http(status, String::new(), json!({"error": {"message": message}}))
    }
}

pub struct Server {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// Each connection has a thread, so `script` may sleep.
    pub fn start(script: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let (script, requests) = (Arc::new(script), server.requests.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (script, requests) = (script.clone(), requests.clone());
                std::thread::spawn(move || serve(&stream, &*script, &requests));
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/v1", self.port)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}

fn serve(
    mut stream: &TcpStream,
    script: &dyn Fn(&Request) -> Response,
    requests: &Mutex<Vec<Request>>,
) -> Option<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let head: Vec<_> =
            (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let headers = head
            .iter()
            .filter_map(|line| line.split_once(": "))
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let headers: HashMap<_, _> = headers.collect();
        let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
        reader.read_exact(&mut body).ok()?;
        let (path, body) = (head[0].split(' ').nth(1)?.into(), serde_json::from_slice(&body).ok()?);
        let request = {
            let mut requests = requests.lock().unwrap();
            let request = Request { index: requests.len(), path, headers, body };
            requests.push(request.clone());
            request
        };
        let Response::Http(status, headers, body) = script(&request) else { return None };
        let body = body.to_string();
        let head = format!(
            "HTTP/1.1 {status} X\r\n{headers}content-type: application/json\r\ncontent-length: {}",
            body.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).ok()?;
    }
}
