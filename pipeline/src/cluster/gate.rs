//! What every request shows before a worker reads any of it: the token, and the caller's build.

use std::path::Path;

use dreamlog_schemas::{Digest, Error, Result};
use subtle::ConstantTimeEq;
use tonic::codegen::http::header::AUTHORIZATION;
use tonic::codegen::http::{HeaderMap, HeaderValue};
use tonic::service::Interceptor;
use tonic::{Code, Request, Status};

use crate::BUILD;
use crate::log::store::{CLUSTER_TOKEN, CLUSTER_TOKEN_FILE, variable};
use crate::read_text;

const BUILD_HEADER: &str = "dreamlog-build";
const TOKEN_LENGTHS: std::ops::RangeInclusive<usize> = 16..=1024;

/// The secret that a cluster shares. It cannot be printed.
#[derive(Clone)]
pub struct Token(HeaderValue);

impl Token {
    /// `secret` as a token, if it is fit to be one.
    pub fn new(secret: &str) -> Result<Self> {
        let secret = secret.trim();
        let is_fit =
            TOKEN_LENGTHS.contains(&secret.len()) && secret.bytes().all(|byte| byte.is_ascii_graphic());
        let mut header =
            HeaderValue::try_from(format!("Bearer {secret}")).ok().filter(|_| is_fit).ok_or_else(|| {
                Error::usage(
                    "the cluster's token must be 16 to 1024 printable ASCII characters, with no blank",
                )
                .hint("make one with `openssl rand -hex 32`")
            })?;
        header.set_sensitive(true);
        Ok(Self(header))
    }

    /// That of `DREAMLOG_CLUSTER_TOKEN`, or of the file that `DREAMLOG_CLUSTER_TOKEN_FILE` names.
    pub fn from_environment() -> Result<Option<Self>> {
        let secret = match (variable(CLUSTER_TOKEN), variable(CLUSTER_TOKEN_FILE)) {
            (Some(_), Some(_)) => {
                return Err(Error::usage(format!("{CLUSTER_TOKEN} and {CLUSTER_TOKEN_FILE} are both set"))
                    .hint("unset one of them"));
            }
            // The path is not repeated, since it may be the token itself.
            (_, Some(file)) => Some(read_text(Path::new(&file), 1).map_err(|_| {
                Error::usage(format!("{CLUSTER_TOKEN_FILE} does not name a text file that can be read"))
                    .hint("set it to the path of the file that holds the token")
            })?),
            (secret, None) => secret,
        };
        secret.as_deref().map(Self::new).transpose()
    }

    /// Hashes are compared, so that the time tells nothing of the length either.
    fn is(&self, shown: &[u8]) -> bool {
        Digest::of(self.0.as_bytes()).as_str().as_bytes().ct_eq(Digest::of(shown).as_str().as_bytes()).into()
    }
}

/// Both sides of the check.
#[derive(Clone)]
pub(super) struct Gate(pub Option<Token>);

impl Gate {
    /// Adds to a request what a worker asks for.
    pub fn show(&self, headers: &mut HeaderMap) {
        headers.insert(BUILD_HEADER, HeaderValue::from_static(BUILD));
        headers.extend(self.0.clone().map(|Token(header)| (AUTHORIZATION, header)));
    }

    /// What the coordinator says of the worker at `url`, if `status` is a refusal at its gate.
    pub fn refusal(&self, url: &str, status: &Status) -> Option<Error> {
        let (problem, hint) = match status.code() {
            Code::Unauthenticated => (
                if self.0.is_some() { "refuses the token" } else { "needs a token" }.into(),
                format!("set {CLUSTER_TOKEN} or {CLUSTER_TOKEN_FILE} as it was for the worker"),
            ),
            Code::FailedPrecondition => (
                format!("is another build of dreamlog ({}, and this is {BUILD})", status.message()),
                "run the same build on every machine".into(),
            ),
            _ => return None,
        };
        Some(Error::failed(format!("the worker at {url} {problem}")).hint(hint))
    }
}

impl Interceptor for Gate {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        let shown = |name| request.metadata().get(name).map_or(&[][..], |value| value.as_bytes());
        if self.0.as_ref().is_some_and(|token| !token.is(shown(AUTHORIZATION.as_str()))) {
            return Err(Status::unauthenticated("the token is missing or wrong"));
        }
        if shown(BUILD_HEADER) != BUILD.as_bytes() {
            return Err(Status::failed_precondition(BUILD));
        }
        Ok(request)
    }
}
