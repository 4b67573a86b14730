//! A real Slurm of one node, on the loopback address. `tests/run` installs it, and each test starts its own.

use std::net::ToSocketAddrs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::agents::wait_until;
use crate::support::Output;
use crate::support::cloud::free_port;

/// Its node has four cores and two pretend GPUs. The partition `urgent` pre-empts `low`. Dropping it ends it.
pub struct Slurm {
    folder: TempDir,
    daemons: Vec<Child>,
}

impl Slurm {
    pub fn start() -> Self {
        let mut slurm = Self { folder: TempDir::new().unwrap(), daemons: Vec::new() };
        let print =
            |program, arg| Output::of(Command::new(program).arg(arg)).success().stdout.trim().to_owned();
        let (at, host, user) =
            (slurm.folder.path().display().to_string(), print("uname", "-n"), print("id", "-un"));
        // The daemons listen wherever the machine's name leads.
        assert!((&*host, 0).to_socket_addrs().unwrap().all(|address| address.ip().is_loopback()));
        let (short, ports) = (host.split('.').next().unwrap(), [free_port(), free_port()]);
        let settings = format!(
            "ClusterName=test
             SlurmctldHost={short}(127.0.0.1)
             SlurmctldPort={}
             SlurmdPort={}
             CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
             SlurmUser={user}
             SlurmdUser={user}
             AuthInfo=socket={at}/munge.socket
             StateSaveLocation={at}/state
             SlurmdSpoolDir={at}/spool
             SlurmctldPidFile={at}/slurmctld.pid
             SlurmdPidFile={at}/slurmd.pid
             SlurmctldLogFile={at}/slurmctld.log
             SlurmdLogFile={at}/slurmd.log
             ProctrackType=proctrack/linuxproc
             TaskPlugin=task/none
             MpiDefault=none
             MailProg=/bin/true
             SelectType=select/cons_tres
             SelectTypeParameters=CR_CPU
             SlurmdParameters=config_overrides
             SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
             PreemptType=preempt/partition_prio
             PreemptMode=CANCEL
             JobRequeue=0
             KillWait=2
             GresTypes=gpu
             NodeName=node NodeHostname={short} NodeAddr=127.0.0.1 CPUs=4 Gres=gpu:2
             PartitionName=low Nodes=node Default=YES PriorityTier=1
             PartitionName=urgent Nodes=node PriorityTier=2\n",
            ports[0], ports[1]
        );
        let write = |name: &str, text: &str| std::fs::write(format!("{at}/{name}"), text).unwrap();
        write("slurm.conf", &settings);
        write("gres.conf", "Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n");
        write("munge.key", &"only for this test ".repeat(4));
        std::fs::set_permissions(format!("{at}/munge.key"), std::fs::Permissions::from_mode(0o600)).unwrap();
        let files = [("socket", "socket"), ("key-file", "key"), ("pid-file", "pid"), ("seed-file", "seed")];
        let files = files.map(|(option, ending)| format!("--{option}={at}/munge.{ending}"));
        slurm.daemon(
            "munged",
            &[&["--foreground", "--force"][..], &files.each_ref().map(String::as_str)].concat(),
        );
        wait_until("munge served", || slurm.folder.path().join("munge.socket").exists());
        slurm.daemon("slurmctld", &["-D"]);
        slurm.daemon("slurmd", &["-D", "-N", "node"]);
        wait_until("the node was up", || {
            Output::of(&mut slurm.command("sinfo", &["-h", "-o%T"])).stdout.trim() == "idle"
        });
        slurm
    }

    /// What its clients need in their environment.
    pub fn variable(&self) -> (&'static str, String) {
        ("SLURM_CONF", self.folder.path().join("slurm.conf").display().to_string())
    }

    fn command(&self, program: &str, args: &[&str]) -> Command {
        let (mut command, path) = (Command::new(program), std::env::var("PATH").unwrap_or_default());
        command.args(args).env_clear().env("PATH", format!("{path}:/usr/sbin")).envs([self.variable()]);
        command.current_dir(&self.folder).stdin(Stdio::null());
        command
    }

    fn daemon(&mut self, program: &str, args: &[&str]) {
        self.daemons
            .push(self.command(program, args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    }

    /// What one of its clients prints.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        Output::of(&mut self.command("sh", &["-c", line])).success().stdout
    }

    /// The state of each job that dreamlog has submitted, oldest first.
    pub fn states(&self) -> Vec<String> {
        let lines = self.run("squeue --noheader --states=all --sort=i --format='%j %T'");
        lines
            .lines()
            .filter_map(|line| Some(line.strip_prefix("dreamlog-")?.split_once(' ')?.1.into()))
            .collect()
    }
}

impl Drop for Slurm {
    fn drop(&mut self) {
        // A job's own daemon outlives the node's, and waits to report to the controller.
        self.command(
            "sh",
            &["-c", "scancel --me; for _ in $(seq 50); do squeue -h | grep -q . || break; sleep 0.1; done"],
        )
        .output()
        .ok();
        for daemon in self.daemons.iter_mut().rev() {
            daemon.kill().and_then(|()| daemon.wait()).ok();
        }
    }
}
