//! Where a worker may listen and be called. Nothing leaves this machine without TLS and a token.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use dreamlog_schemas::{Error, Result};
use url::{Host, Url};

use crate::log::store::CLUSTER_TOKEN;

const FORMS: &str = "write https://HOST:PORT, or http://127.0.0.1:PORT for a worker on this machine";

fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

/// The address that `--listen` names, if a worker may listen there.
pub(super) fn to_listen_on(text: &str, has_token: bool, has_tls: bool) -> Result<SocketAddr> {
    let on_loopback = text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>();
    let address = on_loopback.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
    let address: SocketAddr = address.map_err(|_| {
        Error::usage(format!("`{text}` is not an address to listen on"))
            .hint("write IP:PORT, as in 127.0.0.1:7811; port 0 takes any free one")
    })?;
    let token = format!("set {CLUSTER_TOKEN} or {CLUSTER_TOKEN}_FILE");
    let (lacking, remedy) = match (has_token, has_tls) {
        _ if is_loopback(address.ip()) => return Ok(address),
        (true, true) => return Ok(address),
        (true, false) => ("TLS", "give --tls-cert and --tls-key".into()),
        (false, true) => ("a token", token),
        (false, false) => ("a token and TLS", format!("{token}, and give --tls-cert and --tls-key")),
    };
    Err(Error::usage(format!("other machines can reach {address}, so a worker there needs {lacking}"))
        .hint(remedy))
}

/// The URL that one part of `--cluster` names, if it may be called.
pub(super) fn to_call(text: &str, has_token: bool) -> Result<Url> {
    let text = text.trim();
    // This may be a token in the wrong place, so it is not repeated.
    if text.contains(['@', '?', '#']) {
        return Err(Error::usage("a worker's URL cannot hold a user, a password or a query")
            .hint(format!("the token goes in {CLUSTER_TOKEN}")));
    }
    let has_scheme = text.contains("://");
    let url = Url::parse(&if has_scheme { text.into() } else { format!("http://{text}") }).ok();
    let is_whole = |url: &Url| {
        matches!(url.scheme(), "http" | "https") && url.path() == "/" && (has_scheme || url.port().is_some())
    };
    let mut url = url
        .filter(is_whole)
        .ok_or_else(|| Error::usage(format!("`{text}` is not a worker's URL")).hint(FORMS))?;
    let is_here = match url.host() {
        Some(Host::Ipv4(address)) => is_loopback(address.into()),
        Some(Host::Ipv6(address)) => is_loopback(address.into()),
        name => name == Some(Host::Domain("localhost")),
    };
    match (is_here, url.scheme()) {
        // No resolver gets to say where plain text goes.
        (true, "http") if url.domain().is_some() => drop(url.set_ip_host(Ipv4Addr::LOCALHOST.into())),
        (false, "http") => {
            return Err(
                Error::usage(format!("{text} is another machine, and is only called over TLS")).hint(FORMS)
            );
        }
        (false, _) if !has_token => {
            return Err(Error::usage(format!("{text} is another machine, so its worker needs a token"))
                .hint(format!("set {CLUSTER_TOKEN} or {CLUSTER_TOKEN}_FILE as it was for the worker")));
        }
        _ => {}
    }
    Ok(url)
}

/// `url` as people write it.
pub(super) fn shown(url: &Url) -> &str {
    url.as_str().trim_end_matches('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_does_without_a_token_and_tls() {
        for here in ["127.0.0.1:1", "[::1]:1", "localhost:1", "1"] {
            assert!(to_listen_on(here, false, false).unwrap().ip().is_loopback());
        }
        for open in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1", "[::ffff:192.0.2.1]:1"] {
            let lacks = |token, tls| to_listen_on(open, token, tls).unwrap_err().message;
            assert!(lacks(false, false).ends_with("needs a token and TLS"));
            assert!(
                lacks(true, false).ends_with("needs TLS") && lacks(false, true).ends_with("needs a token")
            );
            assert!(to_listen_on(open, true, true).is_ok());
        }
        for here in ["127.0.0.1:1", "localhost:1", " http://localhost:1/"] {
            assert_eq!(shown(&to_call(here, true).unwrap()), "http://127.0.0.1:1");
        }
        for open in ["192.0.2.1:1", "localhost.invalid:1", "127.0.0.1.invalid:1", "0.0.0.0:1"] {
            let call = |scheme, token| to_call(&format!("{scheme}{open}"), token);
            for scheme in ["", "http://"] {
                assert!(call(scheme, true).unwrap_err().message.contains("only called over TLS"));
            }
            assert!(call("https://", false).unwrap_err().message.contains("needs a token"));
            assert!(call("https://", true).is_ok());
        }
    }
}
