//! `init`.

use std::path::Path;

use dreamlog_pipeline::SETTINGS_FILE;
use dreamlog_schemas::{Error, Result};

use crate::messages::note;

pub fn init(folder: &Path) -> Result<()> {
    let files = [
        (SETTINGS_FILE, include_str!("../../template/dreamlog.toml")),
        ("gaps.py", include_str!("../../template/gaps.py")),
        ("evaluate.py", include_str!("../../template/evaluate.py")),
        ("nudge.py", include_str!("../../template/nudge.py")),
        ("policy.sql", include_str!("../../template/policy.sql")),
    ];
    if let Some((name, _)) = files.iter().find(|(name, _)| folder.join(name).symlink_metadata().is_ok()) {
        let problem = format!("{} already exists", folder.join(name).display());
        return Err(Error::failed(problem).hint("name a new folder; nothing was changed"));
    }
    let write = || {
        std::fs::create_dir_all(folder)?;
        files.iter().try_for_each(|(name, text)| std::fs::write(folder.join(name), text))
    };
    write().map_err(|cause| {
        Error::failed(format!("cannot write to {}: {cause}", folder.display())).hint("check the path")
    })?;
    note(&format!("wrote {} in {}", files.map(|(name, _)| name).join(", "), folder.display()));
    note(&format!("run it with: dreamlog run --task {} --laps 3", folder.display()));
    Ok(())
}
