//! Attempts by named operators.

mod prompts;
mod replay;
mod structured;

use std::path::Path;

use crate::support::Project;

/// A project with the shipped structured task in the folder `t`.
fn filters() -> Project {
    let (project, example) =
        (Project::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/structured"));
    for name in ["dreamlog.toml", "filters.json", "space.json", "evaluate.py"] {
        project.write(&format!("t/{name}"), std::fs::read(example.join(name)).unwrap());
    }
    project
}
