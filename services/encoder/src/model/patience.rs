//! Letting mail go first without taking any processor time from bulk encoding.
//!
//! Since 6.12, Linux interrupts a thread at once for one that wakes with a shorter time slice. A lower priority would
//! not do that, and would starve the encoder on a busy machine. Other systems ignore the request.

const LONGEST_SLICE_NS: u64 = 100_000_000;

/// Does `work` with the longest slice, which threads that it starts inherit.
pub fn patiently<T>(work: impl FnOnce() -> T) -> T {
    set_slice(LONGEST_SLICE_NS);
    let outcome = work();
    set_slice(0);
    outcome
}

/// 0 is the usual slice. The thread's policy and priority stay as they are.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn set_slice(nanoseconds: u64) {
    use nix::libc::{SCHED_OTHER, SYS_sched_getattr, SYS_sched_setattr, sched_attr, syscall};
    // SAFETY: the struct is plain numbers, and the kernel is told its size. Both calls are about this thread alone.
    unsafe {
        let mut attributes: sched_attr = std::mem::zeroed();
        let is_known = syscall(SYS_sched_getattr, 0, &raw mut attributes, size_of::<sched_attr>(), 0) == 0;
        if is_known && attributes.sched_policy == SCHED_OTHER as u32 {
            attributes.sched_runtime = nanoseconds;
            syscall(SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn set_slice(_: u64) {}
