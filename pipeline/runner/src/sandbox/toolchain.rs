//! Finds where the user's interpreters and compilers live, which may be under the home folder, so that
//! a job can read them and no more.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use dreamlog_schemas::{Error, Result};
use serde::Deserialize;

use crate::CommandLine;

/// The variables that tell tools where they are. None of them holds a secret.
const PASSED_ON: [&str; 20] = [
    "PYTHONPATH",
    "PYTHONHASHSEED",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "LD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "CPATH",
    "CC",
    "CXX",
    "JAVA_HOME",
    "GOROOT",
    "CUDA_HOME",
    "CUDA_DEVICE_ORDER",
    "CUDA_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENBLAS_CORETYPE",
    "RUSTUP_TOOLCHAIN",
];

/// What an installation has beside `bin`. A prefix such as `~/.local` or `~/.cargo` also has keys.
const PARTS: [&str; 8] =
    ["bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg", "ssl", "x86_64-conda-linux-gnu"];

/// How the names of our other programs start.
const OUR_COMMANDS: &str = "dreamlog-";

/// What Python says of itself.
#[derive(Debug, Clone, Deserialize)]
struct Python {
    executable: PathBuf,
    prefixes: Vec<PathBuf>,
    packages: Vec<PathBuf>,
    user_base: Option<String>,
}

/// A command, and the tools that it can use.
#[derive(Debug, Clone)]
pub struct Toolchain {
    /// The command, as it is run in a job's working folder.
    pub command: CommandLine,
    /// Whether that starts with a Python interpreter, and not with a shell or another program.
    pub is_python: bool,
    /// The Python that it names, or else the one that a script would start.
    pub python: Option<PathBuf>,
    /// Installations, which a job must be able to read.
    pub installed: Vec<PathBuf>,
    /// Folders of the user's own code that Python imports from. They may hold private files too.
    pub sources: Vec<PathBuf>,
    /// A job's environment.
    pub env: BTreeMap<String, String>,
}

impl Toolchain {
    /// The tools for `command`, whose paths start from `folder`. It will run in another folder, and `is_at_hand` says
    /// which of its words name a file there too.
    pub fn find(command: &CommandLine, folder: &Path, is_at_hand: impl Fn(&str) -> bool) -> Result<Self> {
        let command = with_whole_paths(command, folder, is_at_hand)?;
        let variable = |name: &str| Some((name.to_owned(), std::env::var(name).ok()?));
        let env = PASSED_ON.into_iter().filter_map(variable).collect();
        let mut tools = Self {
            command: command.clone(),
            is_python: false,
            python: None,
            installed: Vec::new(),
            sources: Vec::new(),
            env,
        };
        let fixed = [
            ("LANG", "C.UTF-8"),
            ("PYTHONUTF8", "1"),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("PYTHON_DOTENV_DISABLED", "1"),
        ];
        tools.env.extend(fixed.map(|(name, value)| (name.into(), value.into())));
        let (words, mut path) = (command.words(), search_path());
        let locate = |word: &str, path: &[PathBuf]| match word.contains('/') {
            true => Some(folder.join(word)).filter(|file| file.is_file()),
            false => path.iter().map(|folder| folder.join(word)).find(|file| file.is_file()),
        };

        // A script may start Python though the command does not name it.
        let named = words.iter().position(|word| is_python(word));
        if let Some(found) = locate(named.map_or("python3", |at| &words[at]), &path) {
            match describe(&found, folder) {
                Ok(python) => {
                    // A version manager's shim cannot work without the real home folder, so jobs go around it.
                    if let Some(real) =
                        python.executable.parent().filter(|real| Some(*real) != found.parent())
                    {
                        path.insert(0, real.into());
                    }
                    if named == Some(0)
                        && let Some(direct) = command.with_program(&python.executable)
                    {
                        (tools.command, tools.is_python) = (direct, true);
                    }
                    tools.add_python(python);
                }
                Err(error) if named.is_some() => return Err(error),
                Err(_) => {}
            }
        }
        for program in words.iter().filter_map(|word| locate(word, &path)) {
            let interpreter = interpreter_of(&program).and_then(|word| locate(&word, &path));
            tools
                .installed
                .extend([program].into_iter().chain(interpreter).flat_map(|program| installation(&program)));
        }
        let home = std::env::home_dir().unwrap_or_default();
        let tool_folders = path.iter().filter(|folder| folder.ends_with("bin"));
        tools.installed.extend(tool_folders.flat_map(|folder| installation(&folder.join("tool"))));
        tools.installed.extend(
            tools
                .env
                .get("LD_LIBRARY_PATH")
                .into_iter()
                .flat_map(std::env::split_paths)
                .filter(|path| path.is_absolute()),
        );
        let rustup = std::env::var_os("RUSTUP_HOME").map_or(home.join(".rustup"), PathBuf::from);
        if rustup.is_dir() {
            tools.env.insert("RUSTUP_HOME".into(), rustup.display().to_string());
            tools.installed.push(rustup);
        }
        // A job may not read the whole home folder just because Python was told to import from it.
        tools.sources.retain(|source| !home.starts_with(source));
        tools
            .env
            .insert("PATH".into(), std::env::join_paths(path).unwrap_or_default().to_string_lossy().into());
        Ok(tools)
    }

    fn add_python(&mut self, python: Python) {
        self.installed.extend(python.prefixes.iter().flat_map(|prefix| PARTS.map(|part| prefix.join(part))));
        self.installed.extend(installation(&python.executable));
        let installed = |path: &PathBuf| {
            python.prefixes.iter().any(|prefix| path.starts_with(prefix)) || path.ends_with("site-packages")
        };
        let (packages, sources): (Vec<_>, Vec<_>) = python.packages.iter().cloned().partition(installed);
        self.installed.extend(packages);
        self.sources.extend(sources);
        self.env.extend(python.user_base.map(|base| ("PYTHONUSERBASE".into(), base)));
        self.python = Some(python.executable);
    }
}

fn search_path() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin".into());
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

/// Another of dreamlog's programs: beside this one, or else on the `PATH`.
pub fn find_our_program(name: &str) -> Result<PathBuf> {
    let beside = std::env::current_exe().ok().and_then(|own| Some(own.parent()?.to_owned()));
    let mut files = beside.into_iter().chain(search_path()).map(|folder| folder.join(name));
    files.find(|file| file.is_file()).ok_or_else(|| {
        Error::failed(format!("{name} is neither beside dreamlog nor on the PATH"))
            .hint("`cargo install --locked --path jobs` installs it, and `cargo build --release` builds it")
    })
}

/// `command` with the whole path of each file that it would not find from a job's working folder.
fn with_whole_paths(
    command: &CommandLine,
    folder: &Path,
    is_at_hand: impl Fn(&str) -> bool,
) -> Result<CommandLine> {
    let first = command.words()[0].as_str();
    let is_ours = first.starts_with(OUR_COMMANDS) && !first.contains(['/', '.']);
    let ours = is_ours.then(|| find_our_program(first)).transpose()?;
    // A bare word, such as `python3` or `evaluate`, is a program or a subcommand even if a file has its name.
    let far = |word: &str| {
        Some(folder.join(word))
            .filter(|file| word.contains(['/', '.']) && file.is_file() && !is_at_hand(word))
    };
    let whole = |word: &str| ours.clone().filter(|_| word == first).or_else(|| far(word));
    Ok(command.with_words(|word| whole(word).map(|path| path.display().to_string())))
}

/// Whether `word` is the name or the path of a Python interpreter.
pub fn is_python(word: &str) -> bool {
    let name = word.rsplit('/').next().unwrap_or(word);
    name.strip_prefix("python").is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

/// Each of a task's commands asks, every lap, and a version manager's shim takes a tenth of a second to answer.
fn describe(python: &Path, folder: &Path) -> Result<Python> {
    static ANSWERS: Mutex<BTreeMap<(PathBuf, PathBuf), Python>> = Mutex::new(BTreeMap::new());
    let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(match answers.entry((python.into(), folder.into())) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(unknown) => unknown.insert(ask_python(python, folder)?).clone(),
    })
}

fn ask_python(python: &Path, folder: &Path) -> Result<Python> {
    let mut command = Command::new(python);
    let output = command
        .args(["-c", include_str!("../../python/describe.py")])
        .current_dir(folder)
        .stdin(Stdio::null())
        .output();
    let fault = |cause: String| {
        Error::failed(format!("{} does not run: {cause}", python.display()))
            .hint("dreamlog needs Python 3.8 or later")
    };
    let output = output.map_err(|cause| fault(cause.to_string()))?;
    let last_line = output.stdout.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    serde_json::from_slice(last_line)
        .map_err(|_| fault(String::from_utf8_lossy(&output.stderr).trim().into()))
}

/// The program that a script's `#!` line names.
fn interpreter_of(script: &Path) -> Option<String> {
    let mut start = Vec::new();
    std::fs::File::open(script).ok()?.take(200).read_to_end(&mut start).ok()?;
    let line =
        String::from_utf8_lossy(start.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?).into_owned();
    line.split_whitespace().find(|word| !word.ends_with("/env") && !word.starts_with('-')).map(String::from)
}

/// What `program` needs to read in order to run, where it is and where its link leads.
fn installation(program: &Path) -> Vec<PathBuf> {
    let around = |program: PathBuf| match (
        program.ancestors().filter(|folder| folder.ends_with("node_modules")).last(),
        program.parent(),
    ) {
        (Some(packages), _) => vec![packages.into()],
        (None, Some(bin)) if bin.ends_with("bin") => PARTS.map(|part| bin.with_file_name(part)).into(),
        _ => vec![program],
    };
    [program.into()].into_iter().chain(program.canonicalize()).flat_map(around).collect()
}
