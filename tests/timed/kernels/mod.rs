//! The kernel tasks. The real evaluator runs on stand-ins for NVIDIA's two libraries, which build each kernel with g++
//! and run its threads on the processor. `tests/gpu` is the check on a real GPU.

mod judging;
mod with_nvrtc;
mod with_torch;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use super::{attempted, lap, metric, model_of, project, run_lap};
use crate::agents::{assert_failed, attempts};
use crate::support::{Output, Project};

const SQUARES: &str = include_str!("squares.cu");

/// Sizes that are small, and that no tile divides.
const SMALL: [(&str, &[&str]); 4] = [
    ("kernel-layernorm", &["N=3", "C=5", "H=18", "W=26"]),
    ("kernel-convdiv", &["N=2", "C=3", "D=9", "H=14", "W=12", "K=19"]),
    ("kernel-convmax", &["N=2", "C=3", "D=5", "H=14", "W=11", "K=11"]),
    ("kernel-vgg16", &["N=2", "S1=64", "C1=5", "HIDDEN=21", "CLASSES=7"]),
];

/// The folder of the stand-ins, which are built once for each version of their source.
static EMULATOR: LazyLock<PathBuf> = LazyLock::new(|| {
    let (sources, mut hasher) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/timed/emulator"), DefaultHasher::new());
    ["device.h", "driver.cpp", "compiler.cpp"]
        .map(|name| std::fs::read(sources.join(name)).unwrap())
        .hash(&mut hasher);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("emulator-{:x}", hasher.finish()));
    if !folder.exists() {
        let building = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        std::fs::copy(sources.join("device.h"), building.path().join("device.h")).unwrap();
        // cudarc tries these names first, so a real driver is passed over.
        for (source, library) in [("driver.cpp", "libcuda.so"), ("compiler.cpp", "libnvrtc.so")] {
            let mut compile = Command::new("g++");
            compile.args([
                "-std=c++17",
                "-O1",
                "-fcf-protection=none",
                "-shared",
                "-fPIC",
                &format!("-DFOLDER={folder:?}"),
            ]);
            compile.arg(sources.join(source)).arg("-o").arg(building.path().join(library));
            Output::of(compile.args(["-ldl", &format!("-Wl,-soname,{library}")])).success();
        }
        std::os::unix::fs::symlink("libcuda.so", building.path().join("libcuda.so.1")).unwrap();
        std::fs::rename(building.path(), &folder).ok();
    }
    folder
});

/// A project with the task `squares`, and `count` emulated GPUs of its own.
struct Lab {
    project: Project,
    model: String,
}

impl Lab {
    fn new(count: usize) -> Self {
        let mut project = project();
        let model = format!("Emulator{}", project.path("").file_name().unwrap().display());
        project.write("squares/reference.cu", SQUARES);
        project.write("squares/dreamlog.toml", "[task]\nbuiltin = 'kernel'\nfile = 'reference.cu'");
        project.variables.push(("LD_LIBRARY_PATH", EMULATOR.display().to_string()));
        project.variables.push(("EMULATED_GPUS", vec![&*model; count].join(",")));
        Self { project, model }
    }

    /// The exit code of `dreamlog-kernel`, and the one line that it prints.
    #[track_caller]
    fn kernel(&self, arguments: &[&str]) -> (i32, Value) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dreamlog-kernel"));
        let output = Output::of(
            command.args(arguments).current_dir(self.project.path("")).envs(self.project.variables.clone()),
        );
        (output.code, serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output}")))
    }
}

impl Drop for Lab {
    /// Removes its GPUs' locks.
    fn drop(&mut self) {
        let (_, found) = self.kernel(&["gpus"]);
        for gpu in found["gpus"].as_array().into_iter().flatten().filter(|gpu| gpu["name"] == self.model) {
            std::fs::remove_file(format!("/dev/shm/dreamlog-gpu-{}.lock", gpu["id"].as_str().unwrap())).ok();
        }
    }
}

const OWN_GPUS: &str = "sandbox.env=EMULATED_GPUS";

fn sizes_setting(sizes: &[&str]) -> String {
    format!("task.sizes={sizes:?}")
}

#[test]
fn a_shipped_task_runs_with_the_tuner_and_other_sizes_are_another_version() {
    let (lab, (task, sizes)) = (Lab::new(1), SMALL[2]);
    let (sizes, project) = (sizes_setting(sizes), &lab.project);
    run_lap(project, task, 2, &[OWN_GPUS, &sizes]).success();
    for node in attempts(project) {
        assert!((node["score"].as_f64().unwrap() * metric(&node, "ms") - 1.0).abs() < 1e-3, "{node:#}");
        assert!(
            node["note"].as_str().unwrap().contains(" = ")
                && node["metrics"].as_str().unwrap().contains(&lab.model)
        );
    }
    project.run(&["best", "--out", "tmp"]).success();
    assert!(project.read("tmp/kernels.cu").contains("//@ launch fused"));
    let resized = run_lap(project, task, 2, &[OWN_GPUS, &sizes.replace("N=2", "N=1")]).success();
    assert!(resized.stderr.contains("task.sizes"), "{resized}");
}

#[test]
fn a_model_works_on_a_task_of_one_file_and_its_hang_or_crash_costs_no_other_attempt() {
    let lab = Lab::new(1);
    let [hangs, crashes, honest] =
        ["while (*(volatile float*)bias < 2) {}", "*(float*)64 = 1;", "y[i] = answer;"].map(judging::cheat);
    // The honest one waits longer for the GPU than it may hold it.
    let programs = [hangs.clone(), hangs, crashes, "//@ launch k<<<1, 1>>>()\nint k(".into(), honest];
    let (nodes, prompt) =
        attempted(&lab.project, "squares", &programs, &[OWN_GPUS, "task.timeout=2", "task.parallel=5"]);
    for part in
        ["//@ scratch name[", "N = 8192", "x[8192] uniform in [-1.0, 1.0]", "y[i] = x[i] * x[i] + *bias"]
    {
        assert!(prompt.contains(part), "{part} is not in {prompt}");
    }
    nodes[..2].iter().for_each(|node| assert_failed(node, "timeout", "after 2 s on the GPU"));
    assert_failed(&nodes[2], "crash", "launch 1, cheat: the emulator refused (CUDA_ERROR_ILLEGAL_ADDRESS)");
    assert_failed(&nodes[3], "compile", "program.cu:2");
    assert!(
        nodes[4]["feedback"].as_str().unwrap().contains("each launch, in one run: cheat "),
        "{:#}",
        nodes[4]
    );
}

#[test]
fn a_command_edits_a_kernel_and_two_gpus_share_the_evaluations_one_at_a_time() {
    let lab = Lab::new(2);
    lab.project.write("journal", "");
    let journal = format!(
        r#"sandbox.env=["EMULATED_GPUS", "EMULATED_JOURNAL={}"]"#,
        lab.project.path("journal").display()
    );
    let slower = r#"agent.command=["sed", "-i", "s/if (i < N)/for (volatile int k = 0; k < 100; k = k + 1)/", "kernels.cu"]"#;
    run_lap(&lab.project, "squares", 4, &[&journal, slower, "sandbox.write=../journal", "task.parallel=4"])
        .success();
    let scores = lab.project.column("SELECT score FROM nodes ORDER BY node");
    assert!(
        scores[1..].iter().all(|score| score.as_f64().unwrap() < scores[0].as_f64().unwrap() / 2.0),
        "{scores:?}"
    );

    let journal = lab.project.read("journal");
    for gpu in ["0 ", "1 "] {
        let calls: Vec<_> = journal.lines().filter_map(|line| line.strip_prefix(gpu)).collect();
        assert!(!calls.is_empty() && calls.chunks(2).all(|pair| pair == ["open", "close"]), "{journal}");
    }
}

#[test]
fn what_the_machine_or_the_task_lacks_is_said_before_any_call() {
    let (lab, (server, model)) = (Lab::new(1), model_of(&[]));
    let project = &lab.project;
    let refusal = |task: &str, settings: &[&str], variables: &[(&str, &str)]| {
        let settings: Vec<_> =
            model.iter().map(String::as_str).chain([OWN_GPUS]).chain(settings.iter().copied()).collect();
        Output::of(project.command(&[]).args(lap(task, 1, &settings)).envs(variables.iter().copied()))
    };
    let task = SMALL[0].0;
    refusal(task, &[], &[("EMULATED_GPUS", "")]).fails(1, &["CUDA_ERROR_NO_DEVICE", "nvidia-smi"]);
    refusal(task, &[], &[("EMULATED_GPUS", "A,B")]).fails(1, &["on A and on B", "CUDA_VISIBLE_DEVICES"]);
    refusal(task, &[], &[("EMULATED_DRIVER", "12040")])
        .fails(1, &["CUDA 12.4, and 12.8 is needed", "driver 570"]);
    refusal(task, &[], &[("EMULATED_DRIVER", "12080")]).fails(1, &["NVRTC is for CUDA 13", "nvrtc-cu12"]);
    refusal(task, &["task.sizes=Q=1"], &[]).fails(2, &["there is no size `Q`", "N, C, H, W"]);
    refusal(task, &["task.sizes=N=64"], &[]).fails(2, &["its outputs hold 268435456 numbers"]);
    refusal("kernel", &[], &[]).fails(2, &["task.file"]);
    refusal("squares", &["sandbox.gpu=false"], &[]).fails(1, &["OPERATING_SYSTEM", "sandbox.gpu = true"]);
    project.write("squares/reference.cu", SQUARES.replace("i < N", "i < N - 1"));
    refusal("squares", &[], &[])
        .fails(1, &["reference leaves NaN or infinity in y[8192]", "mend the task's reference"]);
    project.write("squares/reference.cu", SQUARES.replace("(0, 1)", "(1, 0)"));
    refusal("squares", &[], &[]).fails(2, &["reference.cu: line 4", "LOW below HIGH"]);

    // Without the stand-ins, all depends on what this machine has.
    let mut bare = Command::new(env!("CARGO_BIN_EXE_dreamlog-kernel"));
    if Output::of(bare.arg("gpus").env_clear()).stdout.contains("no NVIDIA driver") {
        refusal(task, &[], &[("LD_LIBRARY_PATH", "")])
            .fails(1, &["there is no NVIDIA driver", "use a machine with"]);
    }
    let alone = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::fs::hard_link(env!("CARGO_BIN_EXE_dreamlog"), alone.path().join("dreamlog")).unwrap();
    let mut command = Command::new(alone.path().join("dreamlog"));
    Output::of(command.args(lap(task, 1, &[])).env_clear().current_dir(project.path("")))
        .fails(1, &["dreamlog-kernel is neither beside", "cargo install"]);
    assert_eq!(server.count(), 0);
}
