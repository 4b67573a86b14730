//! Which of the environment's variables hold the secrets of a cloud or a cluster, or name files that do.

use std::path::PathBuf;

const SECRET_VARIABLES: [&str; 18] = [
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_TOKEN",
    "AWS_SSE_CUSTOMER_KEY_BASE64",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AZURE_STORAGE_KEY",
    "AZURE_STORAGE_ACCOUNT_KEY",
    "AZURE_STORAGE_ACCESS_KEY",
    "AZURE_STORAGE_MASTER_KEY",
    "AZURE_STORAGE_SAS_KEY",
    "AZURE_STORAGE_SAS_TOKEN",
    "AZURE_STORAGE_TOKEN",
    "AZURE_STORAGE_CLIENT_SECRET",
    "AZURE_CLIENT_SECRET",
    "AZURE_FABRIC_SESSION_TOKEN",
    CONNECTION_STRING,
    "GOOGLE_SERVICE_ACCOUNT_KEY",
    CLUSTER_TOKEN,
];

pub(super) const FILE_VARIABLES: [&str; 7] = [
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AZURE_FEDERATED_TOKEN_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_SERVICE_ACCOUNT",
    "GOOGLE_SERVICE_ACCOUNT_PATH",
    CLUSTER_TOKEN_FILE,
];

pub(super) const CONNECTION_STRING: &str = "AZURE_STORAGE_CONNECTION_STRING";
pub(crate) const CLUSTER_TOKEN: &str = "DREAMLOG_CLUSTER_TOKEN";
pub(crate) const CLUSTER_TOKEN_FILE: &str = "DREAMLOG_CLUSTER_TOKEN_FILE";

/// A scheduler sets a secret that it lacks to nothing, and one from a file often ends in a line break.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The secrets in the variables whose names begin with `prefix`, and the parts of them that suffice.
pub(crate) fn cloud_secrets(prefix: &str) -> Vec<String> {
    let mut secrets: Vec<_> =
        SECRET_VARIABLES.into_iter().filter(|name| name.starts_with(prefix)).filter_map(variable).collect();
    let decisive =
        |part: &str| part.strip_prefix("AccountKey=").or(part.strip_prefix("sig=")).map(String::from);
    let parts: Vec<_> =
        secrets.iter().flat_map(|secret| secret.split([';', '&', '?']).filter_map(decisive)).collect();
    secrets.extend(parts);
    let token_file = variable(CLUSTER_TOKEN_FILE).filter(|_| CLUSTER_TOKEN.starts_with(prefix));
    secrets.extend(token_file.and_then(|file| crate::read_text(file.as_ref(), 1).ok()));
    secrets
}

/// The files that the environment names as credentials.
pub(crate) fn credential_files() -> impl Iterator<Item = PathBuf> {
    FILE_VARIABLES.into_iter().filter_map(variable).map(PathBuf::from)
}
