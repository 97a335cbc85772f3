//! A child in a job object, which accounts for its whole tree and ends it when fblab ends, and
//! fblab's own process.

use std::io::{self, PipeWriter};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use windows_sys::Win32::Foundation::{
    ERROR_INTERNAL_ERROR, HANDLE, HANDLE_FLAG_INHERIT, INVALID_HANDLE_VALUE, SetHandleInformation,
    WAIT_FAILED,
};
use windows_sys::Win32::System::Diagnostics::Debug::{
    SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode,
};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_BASIC_AND_IO_ACCOUNTING_INFORMATION,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAndIoAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject,
    TerminateJobObject,
};
use windows_sys::Win32::System::Power::{
    ES_CONTINUOUS, ES_SYSTEM_REQUIRED, PowerCreateRequest, PowerRequestExecutionRequired,
    PowerSetRequest, SetThreadExecutionState,
};
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_SUSPENDED, GetCurrentProcess, GetProcessIoCounters, INFINITE,
    IO_COUNTERS, OpenProcess, OpenThread, POWER_REQUEST_CONTEXT_SIMPLE_STRING,
    PROCESS_POWER_THROTTLING_CURRENT_VERSION, PROCESS_POWER_THROTTLING_EXECUTION_SPEED,
    PROCESS_POWER_THROTTLING_STATE, PROCESS_QUERY_INFORMATION, PROCESS_SET_INFORMATION,
    PROCESS_SET_QUOTA, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE, PROCESS_VM_READ,
    ProcessPowerThrottling, REASON_CONTEXT, REASON_CONTEXT_0, ResumeThread, SetProcessInformation,
    THREAD_SUSPEND_RESUME, TerminateProcess, WaitForSingleObject,
};

use super::win32::{TICKS_PER_SECOND, checked, wide};
use crate::host::counters::{DiskCounters, Footprint, Usage};

/// Tells a child the handle of the pipe that it was given.
const PIPE_VARIABLE: &str = "FBLAB_PIPE";
/// Wine now and then loses a process before it has run any code.
const MAX_LOST_STARTS: usize = 2;

/// A running process, and whatever it starts.
pub struct Child {
    handle: duct::Handle,
    process: OwnedHandle,
    job: OwnedHandle,
    started: Instant,
}

/// Takes over a handle that a function has just returned. Functions fail with either of the two
/// values.
///
/// # Safety
/// Nothing else may close `handle`, and `CloseHandle` must be the way to close it.
pub unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it is open, and the caller vouches that it is ours alone.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

impl Child {
    /// The child starts suspended, so that it neither reads nor starts a process before it is in
    /// the job. It finds `pipe` with `inherited_pipe`.
    pub fn start(expression: duct::Expression, pipe: Option<PipeWriter>) -> io::Result<Self> {
        // The child inherits this mode, so a missing DLL cannot wait at a dialog all night.
        // SAFETY: it takes no pointer.
        unsafe { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX) };
        bind_future_children();
        let job = new_job()?;
        let handle = start_suspended(&expression, pipe)?;
        match assign_and_resume(handle.pids()[0], &job) {
            Ok((process, started)) => Ok(Self {
                handle,
                process,
                job,
                started,
            }),
            Err(error) => handle.kill().and(Err(error)),
        }
    }

    pub fn started(&self) -> Instant {
        self.started
    }

    fn account(&self) -> Option<JOBOBJECT_BASIC_AND_IO_ACCOUNTING_INFORMATION> {
        let mut account = JOBOBJECT_BASIC_AND_IO_ACCOUNTING_INFORMATION::default();
        let class = JobObjectBasicAndIoAccountingInformation;
        let size = size_of_val(&account) as u32;
        // SAFETY: the job is open, and the structure is the one for this class and is passed with
        // its size.
        checked(unsafe {
            QueryInformationJobObject(
                self.job.as_raw_handle(),
                class,
                (&raw mut account).cast(),
                size,
                null_mut(),
            )
        })
        .ok()?;
        Some(account)
    }

    /// The read and write calls so far, cache hits included.
    pub fn calls(&self) -> Option<DiskCounters> {
        let io = self.account()?.IoInfo;
        DiskCounters {
            reads: io.ReadOperationCount,
            read_bytes: io.ReadTransferCount,
            writes: io.WriteOperationCount,
            write_bytes: io.WriteTransferCount,
        }
        .unless_zero()
    }

    pub fn wait(&self) -> io::Result<Usage> {
        let process = self.process.as_raw_handle();
        // SAFETY: the process is open with the right to wait for it.
        if unsafe { WaitForSingleObject(process, INFINITE) } == WAIT_FAILED {
            return Err(io::Error::last_os_error());
        }
        let mut memory = PROCESS_MEMORY_COUNTERS::default();
        // SAFETY: the process is open with the right to query it, and the structure is passed with
        // its size.
        let has_memory =
            unsafe { K32GetProcessMemoryInfo(process, &mut memory, size_of_val(&memory) as u32) }
                != 0;
        let ticks = self
            .account()
            .map(|account| account.BasicInfo.TotalUserTime + account.BasicInfo.TotalKernelTime);
        Ok(Usage {
            cpu_seconds: ticks
                .filter(|&ticks| ticks > 0)
                .map(|ticks| ticks as f64 / TICKS_PER_SECOND),
            peak_memory_bytes: Some(memory.PeakWorkingSetSize as u64)
                .filter(|&bytes| has_memory && bytes > 0),
            calls: self.calls(),
            fetched_bytes: None,
        })
    }

    pub fn kill_tree(&self) {
        // SAFETY: the job is open. If this fails, closing the job ends its processes all the same.
        unsafe { TerminateJobObject(self.job.as_raw_handle(), 1) };
    }

    pub fn reap(&self) -> io::Result<ExitStatus> {
        Ok(self.handle.wait()?.status)
    }
}

/// If fblab were killed between a child's start and its entry into its job, the child would stay
/// suspended for ever. So fblab joins a job of its own, which every child is born into. Where
/// Windows refuses that, only this short gap is left open.
fn bind_future_children() {
    static OWN_JOB: OnceLock<io::Result<OwnedHandle>> = OnceLock::new();
    OWN_JOB.get_or_init(|| {
        let job = new_job()?;
        // SAFETY: the job is open, and the handle of our own process is always valid.
        checked(unsafe { AssignProcessToJobObject(job.as_raw_handle(), GetCurrentProcess()) })?;
        Ok(job)
    });
}

fn start_suspended(
    expression: &duct::Expression,
    pipe: Option<PipeWriter>,
) -> io::Result<duct::Handle> {
    // Any child that starts while the pipe is inheritable would get it too.
    static STARTING: Mutex<()> = Mutex::new(());
    let _turn = STARTING.lock().unwrap_or_else(PoisonError::into_inner);
    // As a local, it is closed before the turn ends.
    let pipe = pipe.map(OwnedHandle::from);
    if let Some(pipe) = &pipe {
        // SAFETY: the handle is open.
        checked(unsafe {
            SetHandleInformation(
                pipe.as_raw_handle(),
                HANDLE_FLAG_INHERIT,
                HANDLE_FLAG_INHERIT,
            )
        })?;
    }
    let pipe_number = pipe.as_ref().map(|pipe| pipe.as_raw_handle() as usize);
    let expression = expression.before_spawn(move |command| {
        // In a group of its own it does not get Ctrl-C, and so cannot mistake it for the end of
        // its work.
        command.creation_flags(CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP);
        if let Some(number) = pipe_number {
            command.env(PIPE_VARIABLE, number.to_string());
        }
        Ok(())
    });
    for _ in 0..MAX_LOST_STARTS {
        match expression.start() {
            Err(error) if error.raw_os_error() == Some(ERROR_INTERNAL_ERROR as i32) => {}
            started => return started,
        }
    }
    expression.start()
}

/// In a child, the pipe that `Child::start` gave it. Call it once.
pub fn inherited_pipe() -> Option<PipeWriter> {
    let number: usize = std::env::var(PIPE_VARIABLE).ok()?.parse().ok()?;
    // SAFETY: the parent passed this handle on for this purpose, and nothing else here uses it.
    Some(unsafe { PipeWriter::from_raw_handle(number as RawHandle) })
}

fn new_job() -> io::Result<OwnedHandle> {
    // SAFETY: the handle is new. With no attributes it is not inherited, so only our end closes the
    // job.
    let job = unsafe { owned(CreateJobObjectW(null(), null())) }?;
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    let class = JobObjectExtendedLimitInformation;
    let size = size_of_val(&limits) as u32;
    // SAFETY: the job is open, and the structure is the one for this class and is passed with its
    // size.
    checked(unsafe {
        SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size)
    })?;
    Ok(job)
}

/// `pid` cannot be reused meanwhile, because duct holds the process open. Returns when the child
/// began to run.
fn assign_and_resume(pid: u32, job: &OwnedHandle) -> io::Result<(OwnedHandle, Instant)> {
    let rights = PROCESS_SET_INFORMATION
        | PROCESS_SET_QUOTA
        | PROCESS_TERMINATE
        | PROCESS_SYNCHRONIZE
        | PROCESS_QUERY_INFORMATION
        | PROCESS_VM_READ;
    // SAFETY: the handle is new.
    let process = unsafe { owned(OpenProcess(rights, 0, pid)) }?;
    // SAFETY: both are open, the process with the two rights that this needs.
    checked(unsafe { AssignProcessToJobObject(job.as_raw_handle(), process.as_raw_handle()) })?;
    // SAFETY: the process is open with the right that this needs. It fails on a Windows that does
    // not throttle.
    let _ = unsafe { refuse_throttling(process.as_raw_handle()) };
    let threads = threads_of(pid);
    let started = Instant::now();
    let mut is_resumed = false;
    for thread in threads? {
        // SAFETY: the thread is open with the right to resume it.
        let earlier_suspend_count = unsafe { ResumeThread(thread.as_raw_handle()) };
        is_resumed |= earlier_suspend_count == 1;
    }
    if !is_resumed {
        return Err(io::Error::other("the new process could not be resumed"));
    }
    Ok((process, started))
}

/// The standard library does not give out a child's first thread. A scanner may have added one that
/// we cannot open.
fn threads_of(pid: u32) -> io::Result<Vec<OwnedHandle>> {
    // SAFETY: the handle is new.
    let snapshot = unsafe { owned(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0)) }?;
    let mut threads = Vec::new();
    let mut next: unsafe extern "system" fn(HANDLE, *mut THREADENTRY32) -> i32 = Thread32First;
    loop {
        let mut entry = THREADENTRY32 {
            dwSize: size_of::<THREADENTRY32>() as u32,
            ..Default::default()
        };
        // SAFETY: the snapshot is open, and the entry states its size.
        if unsafe { next(snapshot.as_raw_handle(), &mut entry) } == 0 {
            break;
        }
        if entry.th32OwnerProcessID == pid {
            // SAFETY: the handle is new.
            threads
                .extend(unsafe { owned(OpenThread(THREAD_SUSPEND_RESUME, 0, entry.th32ThreadID)) });
        }
        next = Thread32Next;
    }
    Ok(threads)
}

/// PowerShell decodes a redirected program's output in the console's old code page, which garbles
/// `·` and `×`.
pub const PIPES_CARRY_UNICODE: bool = false;

/// The path of fblab's own program, to start as a child.
pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// Runs no library's clean-up, and flushes nothing.
pub fn exit_at_once(code: u8) -> ! {
    // SAFETY: the handle stands for this process and is always valid.
    unsafe { TerminateProcess(GetCurrentProcess(), code.into()) };
    std::process::exit(code.into())
}

pub fn own_footprint() -> Option<Footprint> {
    let mut memory = PROCESS_MEMORY_COUNTERS::default();
    let mut calls = IO_COUNTERS::default();
    // SAFETY: the handle stands for this process, and both structures outlive the calls.
    let has_memory = unsafe {
        let process = GetCurrentProcess();
        GetProcessIoCounters(process, &mut calls);
        K32GetProcessMemoryInfo(process, &mut memory, size_of_val(&memory) as u32) != 0
    };
    has_memory.then_some(Footprint {
        written_bytes: calls.WriteTransferCount,
        resident_bytes: memory.WorkingSetSize as u64,
        reserved_bytes: memory.PagefileUsage as u64,
    })
}

/// Asks Windows neither to sleep nor to slow fblab down. The requests need no rights, change no
/// setting, and end with the process. Make them from the thread that lasts as long as the work.
pub fn stay_awake() -> io::Result<()> {
    // SAFETY: it takes no pointer. It returns the previous state, or 0 if it fails.
    let previous = unsafe { SetThreadExecutionState(ES_CONTINUOUS | ES_SYSTEM_REQUIRED) };
    if previous == 0 {
        return Err(io::Error::last_os_error());
    }
    keep_running()
}

/// A machine with modern standby suspends desktop programs once its screen is off, unless they ask
/// for this.
fn keep_running() -> io::Result<()> {
    const POWER_REQUEST_CONTEXT_VERSION: u32 = 0;
    let mut reason = wide("fblab is measuring");
    let context = REASON_CONTEXT {
        Version: POWER_REQUEST_CONTEXT_VERSION,
        Flags: POWER_REQUEST_CONTEXT_SIMPLE_STRING,
        Reason: REASON_CONTEXT_0 {
            SimpleReasonString: reason.as_mut_ptr(),
        },
    };
    // SAFETY: the context says that its reason is a plain text, which ends with a zero and outlives
    // the call.
    let request = unsafe { PowerCreateRequest(&context) };
    if request == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the request is open. It is never closed, so it lasts until the process ends.
    checked(unsafe { PowerSetRequest(request, PowerRequestExecutionRequired) })
}

/// Whether this Windows lets a process opt out of power throttling. Those that do not, do not
/// throttle either.
pub fn can_refuse_throttling() -> bool {
    // SAFETY: the handle stands for this process, with every right.
    unsafe { refuse_throttling(GetCurrentProcess()) }.is_ok()
}

/// Asks for full speed, as Windows gives a process with no window in front a slower clock, or
/// slower cores.
///
/// # Safety
/// `process` is open with the right `PROCESS_SET_INFORMATION`.
unsafe fn refuse_throttling(process: HANDLE) -> io::Result<()> {
    let never = PROCESS_POWER_THROTTLING_STATE {
        Version: PROCESS_POWER_THROTTLING_CURRENT_VERSION,
        ControlMask: PROCESS_POWER_THROTTLING_EXECUTION_SPEED,
        StateMask: 0,
    };
    let size = size_of_val(&never) as u32;
    // SAFETY: the caller vouches for the handle, and the structure is the one for this class and is
    // passed with its size.
    checked(unsafe {
        SetProcessInformation(
            process,
            ProcessPowerThrottling,
            (&raw const never).cast(),
            size,
        )
    })
}
