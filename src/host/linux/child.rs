//! A child in a session and process group of its own, with the kernel's account of it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::ExitStatus;
use std::time::Instant;

use rustix::process::{Pid, Signal, getpid, getppid, kill_process_group, set_parent_process_death_signal, setsid};

use crate::host::{DiskCounters, Usage};
use crate::units::KB;

pub struct Child {
    handle: duct::Handle,
    pid: u32,
    started: Instant,
    /// Opened at the start: once the child has exited, only root may open it.
    account: Option<File>,
}

impl Child {
    /// The calling thread must outlive the child, because the kernel kills the child when that thread ends.
    pub fn start(expression: duct::Expression) -> io::Result<Self> {
        let driver = getpid();
        let expression = expression.before_spawn(move |command| {
            let die_with_driver = move || {
                // With no terminal, a tool cannot wait at a prompt on /dev/tty.
                setsid()?;
                set_parent_process_death_signal(Some(Signal::KILL))?;
                if getppid() == Some(driver) { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
            };
            // SAFETY: the closure makes three system calls and neither allocates nor locks.
            unsafe { command.pre_exec(die_with_driver) };
            Ok(())
        });
        let started = Instant::now();
        let handle = expression.start()?;
        let pid = handle.pids()[0];
        Ok(Self { handle, pid, started, account: File::open(format!("/proc/{pid}/io")).ok() })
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
        text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")?.parse().ok())
    }

    /// Waits for the exit but leaves the child unreaped, so that its account and its id stay valid.
    pub fn wait(&self) -> io::Result<Usage> {
        // SAFETY: both are plain C structures, for which zero is a valid value.
        let (mut info, mut usage) =
            unsafe { (std::mem::zeroed::<libc::siginfo_t>(), std::mem::zeroed::<libc::rusage>()) };
        let options = libc::WEXITED | libc::WNOWAIT;
        // SAFETY: both pointers are to live locals. The raw call is used because libc's `waitid` hides the usage.
        while unsafe { libc::syscall(libc::SYS_waitid, libc::P_PID, self.pid, &raw mut info, options, &raw mut usage) }
            != 0
        {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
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
