//! The section `store`.

use std::path::Path;
use std::time::Duration;

use dreamlog_schemas::Result;

use super::{Given, WEEK};
use crate::StoreOptions;

impl StoreOptions {
    /// Those of the settings file in `folder`, if it has one, with `overrides` laid over them.
    pub fn read(folder: &Path, overrides: &[String]) -> Result<Self> {
        let mut given = Given::read(None, overrides)?;
        given.add_defaults(Given::in_folder(folder)?);
        Self::take(&mut given)
    }

    /// Those that `overrides` alone give.
    pub fn of(overrides: &[String]) -> Result<Self> {
        Self::take(&mut Given::read(None, overrides)?)
    }

    pub(super) fn take(given: &mut Given) -> Result<Self> {
        let usual = Self::default();
        Ok(Self {
            instance_credentials: given
                .take("store.instance_credentials")?
                .unwrap_or(usual.instance_credentials),
            patience: given
                .take_in("store.patience", 0.0..=WEEK)?
                .map_or(usual.patience, Duration::from_secs_f64),
            cache_bytes: given
                .take::<u32>("store.cache_mb")?
                .map_or(usual.cache_bytes, |mb| u64::from(mb) << 20),
            ..usual
        })
    }
}
