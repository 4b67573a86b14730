//! The warden: the process that runs a slot's jobs, holds them to their limits and cleans up after them.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Resource, Rlimit, Signal};

use super::capture::{Capture, ready};
use super::protocol::{Ending, Finished, Job, Launch, Profile, SCRIPTS, WORK, line};
use super::{processes, system};

/// Not `dreamlog`, so that `pkill dreamlog` leaves it to clean up.
pub(super) const NAME: &str = "warden";
pub(super) const FLAG: &str = "--serve-as-warden";

/// How often memory and processes are counted.
const PATROL: Duration = Duration::from_millis(25);

/// If this process was started as a warden, serves as one and exits. A program that uses a
/// [`super::Sandbox`] calls this first in `main`, before it starts any thread.
pub fn serve_if_warden() {
    if std::env::args_os().nth(1).is_some_and(|flag| flag == FLAG) {
        let result = serve();
        result.as_ref().err().map(|error| report::<()>(Err(error.to_string())));
        std::process::exit(result.is_err().into());
    }
}

fn report<T: serde::Serialize>(result: Result<T, String>) -> io::Result<()> {
    io::stdout().write_all(&line(&result)?)
}

fn serve() -> io::Result<()> {
    // Out of the terminal's reach, so that Ctrl-C stops the driver and is never a candidate's failure.
    rustix::process::setsid()?;
    let mut orders = io::stdin().lines();
    let mut profile: Profile = serde_json::from_str(&orders.next().ok_or(io::ErrorKind::UnexpectedEof)??)?;
    let folder = tempfile::Builder::new().prefix("dreamlog-").tempdir()?;
    let scratch = folder.path().canonicalize()?.join("scratch");
    let scripts = scratch.with_file_name(SCRIPTS);
    [&scratch, &scripts].into_iter().try_for_each(std::fs::create_dir)?;
    profile.scripts.iter().try_for_each(|(name, text)| std::fs::write(scripts.join(name), text))?;
    profile.access.allow_reading([scripts]);
    rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    let file_size = Some(
        profile.limits.file_size.min(rustix::process::getrlimit(Resource::Fsize).maximum.unwrap_or(u64::MAX)),
    );
    rustix::process::setrlimit(Resource::Fsize, Rlimit { current: file_size, maximum: file_size })?;
    let mut warden = Warden {
        confinement: system::Confinement::new(&profile, &scratch)?,
        stdout: Capture::new(profile.limits.output)?,
        stderr: Capture::new(profile.limits.output)?,
        buffer: vec![0; 1 << 16],
        running: None,
        profile,
        scratch: scratch.clone(),
    };
    report(Ok(scratch))?;
    let result = orders.try_for_each(|order| report(Ok(warden.run(&serde_json::from_str(&order?)?)?)));
    warden.kill_all();
    result
}

struct Warden {
    profile: Profile,
    scratch: PathBuf,
    confinement: system::Confinement,
    stdout: Capture,
    stderr: Capture,
    buffer: Vec<u8>,
    running: Option<Running>,
}

/// A job's first process, or the server that jobs are forked from.
struct Running {
    process: Child,
    watch: system::Watch,
    server: Option<BufReader<UnixStream>>,
}

impl Warden {
    fn run(&mut self, job: &Job) -> io::Result<Finished> {
        let started = Instant::now();
        let work = self.scratch.join(WORK);
        let mut running = match (&job.launch, self.running.take()) {
            (Launch::Fork(_), Some(server)) => server,
            (Launch::Fork(words), None) => {
                let (ours, theirs) = UnixStream::pair()?;
                let mut command = self.command(&words[0], &self.scratch)?;
                command.args(&words[1..]).stdin(OwnedFd::from(theirs));
                Running { server: Some(BufReader::new(ours)), ..self.spawn(command, &words[0])? }
            }
            (Launch::Program { program, stdin, env }, _) => {
                let mut command = self.command(program, &work)?;
                command.args(&job.args).envs(env);
                command.stdin(
                    stdin.as_ref().map(std::fs::File::open).transpose()?.map_or(Stdio::null(), Stdio::from),
                );
                self.spawn(command, program)?
            }
        };
        if let Some(server) = &mut running.server {
            self.stdout.make_blocking().and(self.stderr.make_blocking())?;
            // If the server is gone, its socket says so below.
            server.get_mut().write_all(&line(&serde_json::json!({ "args": job.args, "cwd": work }))?).ok();
        }
        let ending = self.watch(&mut running, started);
        let seconds = started.elapsed().as_secs_f64();
        let keep = running.server.is_some() && matches!(ending, Ok(Ending::Exited(_) | Ending::Signalled(_)));
        let pid = Pid::from_child(&running.process);
        self.running = Some(running);
        if keep {
            processes::sweep(Some(pid))
        } else {
            self.kill_all()
        }
        Ok(Finished {
            ending: ending?,
            stdout: self.stdout.take(&mut self.buffer)?,
            stderr: self.stderr.take(&mut self.buffer)?,
            seconds,
        })
    }

    fn command(&self, program: &str, folder: &Path) -> io::Result<Command> {
        let mut command = self.confinement.command(program);
        command.env_clear().env("HOME", &self.scratch).env("TMPDIR", &self.scratch).envs(&self.profile.env);
        command
            .current_dir(folder)
            .process_group(0)
            .stdout(self.stdout.writer()?)
            .stderr(self.stderr.writer()?);
        Ok(command)
    }

    fn spawn(&self, command: Command, program: &str) -> io::Result<Running> {
        let spawned = self.confinement.spawn(command);
        let (process, watch) =
            spawned.map_err(|cause| io::Error::other(format!("`{program}` does not start: {cause}")))?;
        Ok(Running { process, watch, server: None })
    }

    /// Waits for the job to end, or to pass a limit.
    fn watch(&mut self, running: &mut Running, started: Instant) -> io::Result<Ending> {
        let (limits, driver, mut patrolled) = (self.profile.limits, io::stdin(), started);
        loop {
            let ended =
                running.server.as_ref().map(|server| server.get_ref().as_fd()).or(running.watch.exit());
            let fds = [
                Some(driver.as_fd()),
                Some(self.stdout.fd()),
                Some(self.stderr.fd()),
                ended,
                running.watch.requests(),
            ];
            let unsure = ended.is_none();
            let [driver_left, stdout, stderr, ended, request] =
                ready(fds, if unsure { PATROL / 10 } else { PATROL })?;
            // The driver says nothing while a job runs, so this is the end of its pipe.
            if driver_left {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            for (capture, _) in [(&mut self.stdout, stdout), (&mut self.stderr, stderr)]
                .into_iter()
                .filter(|(_, ready)| *ready)
            {
                capture.pull(&mut self.buffer)?;
            }
            if request {
                running.watch.answer(&self.confinement);
            }
            if let Some(status) = if ended || unsure { running.status()? } else { None } {
                return Ok(status
                    .code()
                    .map_or(Ending::Signalled(status.signal().unwrap_or(0)), Ending::Exited));
            }
            if started.elapsed().as_secs_f64() > limits.seconds {
                return Ok(Ending::Timeout);
            }
            if patrolled.elapsed() >= PATROL {
                processes::reap_orphans(Pid::from_child(&running.process));
                let most = limits.processes as usize + usize::from(running.server.is_some());
                let processes = processes::descendants(most);
                if processes.len() > most {
                    return Ok(Ending::Processes);
                }
                if processes::use_more_than(&processes, limits.memory) {
                    return Ok(Ending::Memory);
                }
                patrolled = Instant::now();
            }
        }
    }

    fn kill_all(&mut self) {
        if let Some(Running { mut process, .. }) = self.running.take() {
            // A group's number is not used again while the group has members.
            rustix::process::kill_process_group(Pid::from_child(&process), Signal::KILL).ok();
            process.kill().ok();
            process.wait().ok();
        }
        processes::sweep(None);
    }
}

impl Running {
    /// How the job ended, if it has.
    fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        let Some(server) = &mut self.server else { return self.process.try_wait() };
        let mut answer = String::new();
        server.read_line(&mut answer).ok();
        match answer.trim().parse() {
            Ok(status) => Ok(Some(ExitStatus::from_raw(status))),
            // The server died, and that is the job's end.
            Err(_) => {
                self.server = None;
                self.process.wait().map(Some)
            }
        }
    }
}
