//! Reads an OpenEvolve, SkyDiscover or ShinkaEvolve folder as defaults for our own settings.

use std::path::{Path, PathBuf};

use dreamlog_runner::Section;
use dreamlog_runner::agents::Endpoint;
use dreamlog_schemas::{Error, Result};
use serde_json::{Map, Value};

use crate::read_text;
use crate::settings::Given;

/// Their keys that are one of ours under another name.
const RENAMED: [(&str, &str); 8] = [
    ("prompt.system_message", "task.description"),
    ("llm.temperature", "agent.temperature"),
    ("llm.max_tokens", "agent.max_tokens"),
    ("llm.timeout", "agent.timeout"),
    ("evaluator.timeout", "task.timeout"),
    ("evaluator.parallel_evaluations", "task.parallel"),
    ("evaluator.cascade_thresholds", "task.cascade"),
    ("max_iterations", "limits.calls"),
];

/// How a seed's name starts, and where the evaluator is. The last is ShinkaEvolve's.
const LAYOUTS: [(&str, &str); 4] = [
    ("initial_program.", "evaluator.py"),
    ("initial_program.", "evaluator/evaluator.py"),
    ("initial_program.", "eval/evaluator.py"),
    ("initial.", "evaluate.py"),
];

const OPENEVOLVE_THRESHOLDS: [f64; 3] = [0.5, 0.75, 0.9];

/// Another tool's task folder.
pub(crate) struct Peer {
    folder: PathBuf,
    seed: String,
    evaluator: &'static str,
    is_shinka: bool,
}

/// What was learnt beside the settings.
#[derive(Default)]
pub(crate) struct Reading {
    pub notes: Vec<String>,
    /// The key to use, if the folder's settings hold it.
    pub key: Option<String>,
}

/// The `api_key`s that stand in any YAML file of `folder`, whether or not that file is read for its settings.
pub(crate) fn written_keys(folder: Option<&Path>) -> Vec<String> {
    let files =
        folder.into_iter().flat_map(|folder| yaml_files(folder).into_iter().map(|name| folder.join(name)));
    let key_in = |line: &str| {
        let value =
            line.split_once("api_key:")?.1.split(['#', ',', '}']).next()?.trim().trim_matches(['"', '\'']);
        // One with no digit is a placeholder, which a program may well mention.
        (!value.starts_with("${") && value.contains(|c: char| c.is_ascii_digit())).then(|| value.to_owned())
    };
    files
        .filter_map(|file| read_text(&file, 1).ok())
        .flat_map(|text| text.lines().filter_map(key_in).collect::<Vec<_>>())
        .collect()
}

fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort_by_key(|name| (!name.ends_with(".py"), name.clone()));
    names
}

fn yaml_files(folder: &Path) -> Vec<String> {
    names_in(folder).into_iter().filter(|name| name.ends_with(".yaml") || name.ends_with(".yml")).collect()
}

impl Peer {
    pub fn find(folder: &Path) -> Option<Self> {
        let names = names_in(folder);
        LAYOUTS.into_iter().filter(|(_, evaluator)| folder.join(evaluator).is_file()).find_map(
            |(start, evaluator)| {
                let seed = names.iter().find(|name| name.starts_with(start))?.clone();
                Some(Self { folder: folder.into(), seed, evaluator, is_shinka: start == "initial." })
            },
        )
    }

    /// Adds what the folder says to `given`, where that says nothing.
    pub fn read(&self, given: &mut Given) -> Result<Reading> {
        let python = [".venv/bin/python", "venv/bin/python"]
            .into_iter()
            .find(|python| self.folder.join(python).is_file());
        let (protocol, evaluator) = (if self.is_shinka { "shinka" } else { "openevolve" }, self.evaluator);
        given.add_default("task.evaluate", vec![python.unwrap_or("python3"), evaluator], "");
        for (key, value) in
            [("task.protocol", protocol), ("task.seed", &self.seed), ("task.metric", "combined_score")]
        {
            given.add_default(key, value, "");
        }
        if self.is_shinka { self.read_shinka(given) } else { self.read_openevolve(given) }
    }

    /// Its settings are a Python script or Hydra's files. Of those we take the description and the dollar cap.
    fn read_shinka(&self, given: &mut Given) -> Result<Reading> {
        let mut files = yaml_files(&self.folder);
        for name in &files {
            let mut config = Config::read(&self.folder.join(name)).unwrap_or_default();
            config.rename(
                given,
                name,
                &[
                    ("evo_config.task_sys_msg", "task.description"),
                    ("evo_config.max_api_costs", "limits.usd"),
                ],
            );
        }
        let scripts: Vec<_> =
            names_in(&self.folder).into_iter().filter(|name| name.starts_with("run_evo")).collect();
        let description = |name: &String| {
            let text = read_text(&self.folder.join(name), 1).ok()?;
            let quoted = text
                .split_once("sys_msg")?
                .1
                .trim_start_matches([' ', '=', '(', '\n'])
                .strip_prefix(r#"""""#)?;
            Some(quoted.split_once(r#"""""#)?.0.to_owned())
        };
        scripts
            .iter()
            .find_map(description)
            .into_iter()
            .for_each(|text| given.add_default("task.description", text, ""));
        files.extend(scripts);
        let note = format!(
            "ignored the ShinkaEvolve settings in {}, but for `task_sys_msg` and a YAML file's `max_api_costs`",
            files.join(", ")
        );
        Ok(Reading { notes: (!files.is_empty()).then_some(note).into_iter().collect(), key: None })
    }

    fn read_openevolve(&self, given: &mut Given) -> Result<Reading> {
        let configs = yaml_files(&self.folder).into_iter().filter(|name| name.starts_with("config"));
        let name =
            given.take("task.config")?.or_else(|| configs.min_by_key(|name| !name.starts_with("config.")));
        let mut config =
            name.as_ref().map(|name| Config::read(&self.folder.join(name))).transpose()?.unwrap_or_default();
        let origin = name.as_deref().unwrap_or_default();

        if config.take("evaluator.cascade_evaluation") == Some(false.into()) {
            config.take("evaluator.cascade_thresholds");
        } else {
            config.0.entry("evaluator.cascade_thresholds").or_insert(OPENEVOLVE_THRESHOLDS.to_vec().into());
        }
        // SkyDiscover takes a message that is a file's name to mean that file.
        if let Some(message) = config.0.get_mut("prompt.system_message")
            && let Some(file) =
                message.as_str().map(|name| self.folder.join(name.trim())).filter(|file| file.is_file())
        {
            *message = read_text(&file, 1)?.into();
        }
        config.rename(given, origin, &RENAMED);
        if [config.take("diff_based_evolution"), config.take("diff_based_generation")]
            .contains(&Some(false.into()))
        {
            given.add_default("agent.edits", "whole", origin);
        }
        // The seed's own name says both.
        config.take("language");
        config.take("file_suffix");
        let key = config.add_models(given, origin);
        let ignored: Vec<_> = config.0.keys().map(String::as_str).collect();
        let note = match (origin, ignored.is_empty()) {
            ("", _) => None,
            (_, true) => Some(format!("read {origin}")),
            (_, false) => Some(format!("read {origin}, and ignored its {}", ignored.join(", "))),
        };
        Ok(Reading { notes: note.into_iter().collect(), key })
    }
}

/// The keys of a `config.yaml` that have not been taken, as `section.key`.
#[derive(Default)]
struct Config(Map<String, Value>);

impl Config {
    fn read(path: &Path) -> Result<Self> {
        let sections: Option<Map<String, Value>> =
            serde_norway::from_str(&read_text(path, 1)?).map_err(|cause| {
                Error::usage(format!("{}: {cause}", path.display())).hint("mend the YAML there")
            })?;
        let keys = |(section, value)| match value {
            Value::Object(keys) => {
                keys.into_iter().map(|(key, value)| (format!("{section}.{key}"), value)).collect()
            }
            value => vec![(section, value)],
        };
        Ok(Self(
            sections.into_iter().flatten().flat_map(keys).filter(|(_, value)| !value.is_null()).collect(),
        ))
    }

    fn take(&mut self, key: &str) -> Option<Value> {
        self.0.shift_remove(key)
    }

    fn rename(&mut self, given: &mut Given, origin: &str, names: &[(&str, &str)]) {
        for (theirs, ours) in names {
            let value = self.take(theirs).and_then(|value| toml::Value::try_from(value).ok());
            value
                .into_iter()
                .for_each(|value| given.add_default(ours, value, &format!("{origin}, `{theirs}`")));
        }
    }

    /// Sets the models, their server and the key's variable. Returns the key, if it is written here.
    fn add_models(&mut self, given: &mut Given, origin: &str) -> Option<String> {
        let mut models: Vec<_> =
            self.take("llm.models").and_then(|models| models.as_array().cloned()).unwrap_or_default();
        for (rank, weight) in [("primary", 1.0), ("secondary", 0.2)] {
            let weight = self.take(&format!("llm.{rank}_model_weight")).unwrap_or(weight.into());
            models.extend(
                self.take(&format!("llm.{rank}_model"))
                    .map(|name| serde_json::json!({ "name": name, "weight": weight })),
            );
        }
        let mut of_first = |key: &str| {
            let shared = self.take(&format!("llm.{key}"));
            let own = models.first().and_then(|model| model[key].as_str());
            own.or(shared.as_ref().and_then(Value::as_str)).map(String::from)
        };
        let (base_url, key) = (of_first("api_base"), of_first("api_key"));
        let mut kept = Vec::new();
        for (index, model) in models.iter().enumerate() {
            let Some(name) = model["name"]
                .as_str()
                .filter(|_| model["api_base"].is_null() || model["api_base"].as_str() == base_url.as_deref())
            else {
                self.0.insert(format!("llm.models[{index}] (all models must share one server)"), true.into());
                continue;
            };
            let unread = model
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(key, _)| !["name", "weight", "api_base", "api_key"].contains(&key.as_str()));
            self.0.extend(unread.map(|(key, value)| (format!("llm.models[{index}].{key}"), value.clone())));
            // SkyDiscover writes `provider/model`.
            let name = name.split_once('/').filter(|_| base_url.is_none()).map_or(name, |(_, name)| name);
            kept.push(serde_json::json!({ "name": name, "weight": model["weight"].as_f64().unwrap_or(1.0) }));
        }
        if !kept.is_empty() {
            toml::Value::try_from(kept)
                .into_iter()
                .for_each(|models| given.add_default("agent.models", models, origin));
        }
        let base_url = base_url.or_else(|| std::env::var("OPENAI_API_BASE").ok());
        // The folder's key, and OpenAI's by OpenEvolve's custom, are for the folder's server and no other.
        let its_own_server = !given.has("agent.base_url");
        base_url.iter().for_each(|url| given.add_default("agent.base_url", url.as_str(), origin));
        let usual = base_url
            .as_deref()
            .and_then(|url| Endpoint::new(Section::Agent, Some(url), "", None).ok()?.usual_key_variable());
        let is_set = |name: &str| std::env::var_os(name).is_some_and(|key| !key.is_empty());
        match key.as_deref().and_then(|key| key.strip_prefix("${")?.strip_suffix('}')) {
            _ if !its_own_server => {}
            None if key.is_some() => return key,
            Some(variable) => given.add_default("agent.api_key_env", variable, origin),
            None if base_url.is_some() && !usual.is_some_and(is_set) && is_set("OPENAI_API_KEY") => {
                given.add_default("agent.api_key_env", "OPENAI_API_KEY", origin);
            }
            None => {}
        }
        None
    }
}
