//! A child in a session and process group of its own, with the kernel's account of it, and fblab's
//! own process.

use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Instant;

use procfs::process::Process;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{
    Pid, Signal, getpid, getppid, kill_process_group, set_parent_process_death_signal, setsid,
};

use crate::host::counters::{DiskCounters, Footprint, Usage};
use crate::host::terms::KB;

/// Tells a child the descriptor of the pipe that it was given.
const PIPE_VARIABLE: &str = "FBLAB_PIPE";

/// A running process, and whatever it starts.
pub struct Child {
    handle: duct::Handle,
    pid: u32,
    started: Instant,
    /// Opened at the start: once the child has exited, only root may open it.
    account: Option<File>,
}

impl Child {
    /// The calling thread must outlive the child, because the kernel kills the child when that
    /// thread ends. The child finds `pipe` with `inherited_pipe`.
    pub fn start(expression: duct::Expression, pipe: Option<PipeWriter>) -> io::Result<Self> {
        let driver = getpid();
        let pipe = pipe.map(Arc::new);
        let expression = expression.before_spawn(move |command| {
            if let Some(pipe) = &pipe {
                command.env(PIPE_VARIABLE, pipe.as_raw_fd().to_string());
            }
            let pipe = pipe.clone();
            // SAFETY: it only makes system calls, and neither allocates nor locks.
            unsafe { command.pre_exec(move || prepare_in_child(driver, pipe.as_deref())) };
            Ok(())
        });
        let started = Instant::now();
        let handle = expression.start()?;
        let pid = handle.pids()[0];
        let account = File::open(format!("/proc/{pid}/io")).ok();
        Ok(Self {
            handle,
            pid,
            started,
            account,
        })
    }

    pub fn started(&self) -> Instant {
        self.started
    }

    /// The read and write calls so far.
    pub fn calls(&self) -> Option<DiskCounters> {
        Some(DiskCounters {
            reads: self.accounted("syscr")?,
            read_bytes: self.accounted("rchar")?,
            writes: self.accounted("syscw")?,
            // `write_bytes` counts a whole cached folio each time a page in it is dirtied.
            write_bytes: self.accounted("wchar")?,
        })
    }

    fn accounted(&self, name: &str) -> Option<u64> {
        let mut buffer = [0; 512];
        let length = self.account.as_ref()?.read_at(&mut buffer, 0).ok()?;
        let text = std::str::from_utf8(&buffer[..length]).ok()?;
        text.lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")?.parse().ok())
    }

    /// Waits for the exit but leaves the child unreaped, so that its account and its id stay valid.
    pub fn wait(&self) -> io::Result<Usage> {
        let usage = loop {
            match wait_without_reaping(self.pid) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                waited => break waited?,
            }
        };
        Ok(Usage {
            cpu_seconds: Some(seconds(usage.ru_utime) + seconds(usage.ru_stime)),
            peak_memory_bytes: Some(usage.ru_maxrss as u64 * KB),
            calls: self.calls(),
            fetched_bytes: self.accounted("read_bytes"),
        })
    }

    /// Call it only before `reap`, which frees the id for other processes.
    pub fn kill_tree(&self) {
        if let Some(group) = Pid::from_raw(self.pid as i32) {
            // Fails only if nothing is left to kill.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }

    pub fn reap(&self) -> io::Result<ExitStatus> {
        Ok(self.handle.wait()?.status)
    }
}

/// Runs between fork and exec.
fn prepare_in_child(driver: Pid, pipe: Option<&PipeWriter>) -> io::Result<()> {
    // With no terminal, a tool cannot wait at a prompt on /dev/tty.
    setsid()?;
    set_parent_process_death_signal(Some(Signal::KILL))?;
    if getppid() != Some(driver) {
        return Err(io::ErrorKind::Interrupted.into());
    }
    if let Some(pipe) = pipe {
        fcntl_setfd(pipe, FdFlags::empty())?;
    }
    Ok(())
}

/// Uses the raw call, because libc's `waitid` hides the usage.
fn wait_without_reaping(pid: u32) -> io::Result<libc::rusage> {
    // SAFETY: it is a plain C structure, for which zero is a valid value.
    let mut info: libc::siginfo_t = unsafe { std::mem::zeroed() };
    // SAFETY: so is this.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    let options = libc::WEXITED | libc::WNOWAIT;
    // SAFETY: both pointers are to live locals.
    let result = unsafe {
        libc::syscall(
            libc::SYS_waitid,
            libc::P_PID,
            pid,
            &raw mut info,
            options,
            &raw mut usage,
        )
    };
    if result != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(usage)
}

fn seconds(time: libc::timeval) -> f64 {
    time.tv_sec as f64 + time.tv_usec as f64 / 1e6
}

/// In a child, the pipe that `Child::start` gave it. Call it once.
pub fn inherited_pipe() -> Option<PipeWriter> {
    let descriptor: RawFd = std::env::var(PIPE_VARIABLE).ok()?.parse().ok()?;
    // SAFETY: the parent left this descriptor open for this purpose, and nothing else here uses it.
    Some(unsafe { PipeWriter::from_raw_fd(descriptor) })
}

pub const PIPES_CARRY_UNICODE: bool = true;

/// The path of fblab's own program, to start as a child.
pub fn own_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    if path.exists() {
        return Ok(path);
    }
    // If the binary was replaced during a long lab, only this link still leads to the same code.
    Ok(PathBuf::from("/proc/self/exe"))
}

/// Runs no library's clean-up, and flushes nothing.
pub fn exit_at_once(code: u8) -> ! {
    // SAFETY: it takes no pointer and does not return.
    unsafe { libc::_exit(code.into()) }
}

pub fn own_footprint() -> Option<Footprint> {
    let process = Process::myself().ok()?;
    let pages = process.statm().ok()?;
    Some(Footprint {
        written_bytes: process.io().map_or(0, |calls| calls.wchar),
        resident_bytes: pages.resident * procfs::page_size(),
        reserved_bytes: pages.size * procfs::page_size(),
    })
}

/// Linux has no such request for a process. Servers do not sleep, and a sleep flags its run.
pub fn stay_awake() -> io::Result<()> {
    Ok(())
}

/// Linux does not throttle a process for having no window.
pub fn can_refuse_throttling() -> bool {
    false
}
