//! The `dreamlog-cups` command. It belongs to this package so that one install gives both, and links no DataFusion.

// Training frees and takes megabytes at every step, which the system's allocator would map afresh.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Candle has no other setting for this. The matrices are small, and a pool of threads only slows them.
    #[expect(unsafe_code, reason = "no other thread exists yet")]
    unsafe {
        std::env::set_var("RAYON_NUM_THREADS", "1");
    }
    dreamlog_cup_pushing::main()
}
