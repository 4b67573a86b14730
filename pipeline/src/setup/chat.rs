//! How the agent's model and the judge's are called.

use std::time::Duration;

use dreamlog_runner::Section;
use dreamlog_runner::agents::{Endpoint, LlmConfig, Model};
use dreamlog_schemas::{Error, Result};

use super::keys::key_for;
use crate::{Settings, Task};

/// For one reply.
pub(super) const SECONDS: f64 = 600.0;

pub(super) fn of_agent(task: &Task) -> Result<LlmConfig> {
    let agent = &task.settings.agent;
    let models: Vec<_> = match &agent.model {
        Some(name) => vec![Model { name: name.clone(), weight: 1.0 }],
        None => agent.models.iter().filter(|model| model.weight > 0.0).cloned().collect(),
    };
    let first =
        models.first().ok_or_else(|| Error::usage("the agent has no model").hint("set agent.model"))?;
    let endpoint = Endpoint::new(Section::Agent, agent.base_url.as_deref(), &first.name, agent.api)?;
    let key = match (&agent.api_key_env, &task.written_key) {
        (None, Some(written)) => Some(written.clone()),
        (variable, _) => key_for(Section::Agent, &endpoint, variable.as_deref())?,
    };
    Ok(LlmConfig {
        endpoint,
        key,
        models,
        max_tokens: agent.max_tokens,
        temperature: agent.temperature,
        timeout: Duration::from_secs_f64(agent.timeout.unwrap_or(SECONDS)),
        price: agent.price,
    })
}

pub(super) fn of_judge(settings: &Settings, model: &str) -> Result<LlmConfig> {
    let judge = &settings.judge;
    settings.caps.expect_price(Section::Judge, judge.price)?;
    let endpoint = Endpoint::new(Section::Judge, judge.base_url.as_deref(), model, judge.api)?;
    Ok(LlmConfig {
        key: key_for(Section::Judge, &endpoint, judge.rights.api_key_env.as_deref())?,
        endpoint,
        models: vec![Model { name: model.into(), weight: 1.0 }],
        max_tokens: judge.max_tokens,
        temperature: judge.temperature,
        timeout: Duration::from_secs_f64(judge.rights.timeout.unwrap_or(SECONDS)),
        price: judge.price,
    })
}
