//! Loads a client library, calls its object API, and turns the status of its calls into errors.
//!
//! The indices and types of the object API follow `FirebirdInterface.idl`.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::ptr::null;

use anyhow::{Context, Result, ensure};

use crate::firebird::config::ValueKind;
use crate::firebird::constants::{
    fb_shutrsn_app_stopped, isc_arg_gds, isc_arg_unix, isc_arg_win32, isc_cancelled,
};
use crate::firebird::status::{StatusCode, StatusMessage, StatusVector};
use crate::host;

/// `ISC_STATUS_LENGTH`
const STATUS_LENGTH: usize = 20;
const MAX_MESSAGE_BYTES: usize = 1024;
/// The library writes this into a message whose arguments did not fit into the status vector.
const LOST_ARGUMENT: &str = "- possibly status vector overflow>";

type Status = *mut isize;
/// As the length of a text, it says that the text ends with a zero.
pub(super) const ENDS_WITH_ZERO: u16 = 0;

/// Handles are 32 bits wide on 64-bit systems too.
pub(super) type Handle = u32;

macro_rules! functions {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {
        /// The functions of a loaded client library.
        pub struct Client {
            $(pub(super) $name: unsafe extern "system" fn($($argument),*) -> $result,)*
        }

        impl Client {
            pub fn load(path: &Path) -> Result<Self> {
                let library = host::load_library(path)
                    .with_context(|| format!("cannot load {}", path.display()))?;
                // Unloading would pull the code from under the engine's threads.
                let library = Box::leak(Box::new(library));
                // SAFETY: the signatures are those of `ibase.h`, and the library stays loaded for
                // good.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }
        }
    };
}

functions! {
    fb_interpret(*mut u8, u32, *mut *const isize) -> i32;
    fb_get_master_interface() -> *const c_void;
    isc_service_attach(Status, u16, *const u8, *mut Handle, u16, *const u8) -> isize;
    isc_service_start(Status, *mut Handle, *mut Handle, u16, *const u8) -> isize;
    isc_service_query(
        Status, *mut Handle, *mut Handle, u16, *const u8, u16, *const u8, u16, *mut u8
    ) -> isize;
    isc_service_detach(Status, *mut Handle) -> isize;
    isc_attach_database(Status, i16, *const u8, *mut Handle, i16, *const u8) -> isize;
    isc_create_database(Status, u16, *const u8, *mut Handle, u16, *const u8, u16) -> isize;
    isc_detach_database(Status, *mut Handle) -> isize;
    isc_database_info(Status, *mut Handle, i16, *const u8, i16, *mut u8) -> isize;
    fb_cancel_operation(Status, *mut Handle, u16) -> isize;
    isc_open_blob2(
        Status, *mut Handle, *mut Handle, *mut Handle, *const u64, u16, *const u8
    ) -> isize;
    isc_get_segment(Status, *mut Handle, *mut u16, u16, *mut u8) -> isize;
    isc_close_blob(Status, *mut Handle) -> isize;
    isc_start_multiple(Status, *mut Handle, i16, *const c_void) -> isize;
    isc_commit_transaction(Status, *mut Handle) -> isize;
    isc_rollback_transaction(Status, *mut Handle) -> isize;
    isc_dsql_allocate_statement(Status, *mut Handle, *mut Handle) -> isize;
    isc_dsql_prepare(Status, *mut Handle, *mut Handle, u16, *const u8, u16, *mut c_void) -> isize;
    isc_dsql_describe(Status, *mut Handle, u16, *mut c_void) -> isize;
    isc_dsql_describe_bind(Status, *mut Handle, u16, *mut c_void) -> isize;
    isc_dsql_sql_info(Status, *mut Handle, i16, *const u8, i16, *mut u8) -> isize;
    isc_dsql_execute2(
        Status, *mut Handle, *mut Handle, u16, *const c_void, *const c_void
    ) -> isize;
    isc_dsql_fetch(Status, *mut Handle, u16, *const c_void) -> isize;
    isc_dsql_free_statement(Status, *mut Handle, u16) -> isize;
}

impl Client {
    /// Makes a call with a fresh status vector, and turns a failure into a `StatusVector`.
    pub(super) fn call(&self, call: impl FnOnce(Status) -> isize) -> Result<isize> {
        self.call_expecting(&[], call)
    }

    /// The same, for a call that clears up after a statement. A cancel that was sent while the
    /// engine undid the statement is still waiting, and fails the first try.
    pub(super) fn call_despite_cancel(
        &self,
        mut call: impl FnMut(Status) -> isize,
    ) -> Result<isize> {
        match self.call(&mut call) {
            Err(error) if StatusVector::is_in(&error, &[isc_cancelled]) => self.call(call),
            other => other,
        }
    }

    /// The same, for a function that tells of ordinary events by these status codes.
    pub(super) fn call_expecting(
        &self,
        codes: &[i64],
        call: impl FnOnce(Status) -> isize,
    ) -> Result<isize> {
        let mut status = [0_isize; STATUS_LENGTH];
        let result = call(status.as_mut_ptr());
        if status[1] == 0 || codes.contains(&(status[1] as i64)) {
            return Ok(result);
        }
        Err(self.interpret(&status).into())
    }

    fn interpret(&self, status: &[isize]) -> StatusVector {
        let mut cursor = status.as_ptr();
        let mut buffer = [0_u8; MAX_MESSAGE_BYTES];
        let mut messages = Vec::new();
        loop {
            let index = (cursor.addr() - status.as_ptr().addr()) / size_of::<isize>();
            let code = code_of(&status[index..]);
            // SAFETY: the cursor moves within `status`, which the library filled, and the buffer's
            // size is passed.
            let length = unsafe {
                (self.fb_interpret)(buffer.as_mut_ptr(), buffer.len() as u32, &mut cursor)
            };
            if length < 1 {
                return StatusVector(messages);
            }
            let text = host::engine_text(&buffer[..buffer.len().min(length as usize)]);
            if !text.contains(LOST_ARGUMENT) {
                messages.push(StatusMessage { code, text });
            }
        }
    }
}

/// The code of the message that starts at this point of a status vector.
fn code_of(status: &[isize]) -> StatusCode {
    match *status {
        [kind, code, ..] if kind == isc_arg_gds => StatusCode::Firebird(code as i64),
        [kind, code, ..] if kind == isc_arg_unix || kind == isc_arg_win32 => {
            StatusCode::System(code as i32)
        }
        _ => StatusCode::None,
    }
}

/// The data of the first item in an answer, which is a tag, a 16-bit length and the data.
pub(super) fn first_item(answer: &[u8], tag: u8) -> Option<&[u8]> {
    let (length, data) = answer.strip_prefix(&[tag])?.split_first_chunk()?;
    data.get(..usize::from(u16::from_le_bytes(*length)))
}

type Object = *const c_void;
type GetObject = unsafe extern "C" fn(Object) -> Object;
type GetKey = unsafe extern "C" fn(Object, *const c_char) -> u32;
type GetValue<T> = unsafe extern "C" fn(Object, u32) -> T;
type GetPlugins = unsafe extern "C" fn(Object, Object, u32, *const c_char, Object) -> Object;
type GetPlugin = unsafe extern "C" fn(Object, Object) -> Object;
type Shutdown = unsafe extern "C" fn(Object, Object, u32, i32);

// The index of each method in its interface.
const MASTER_GET_STATUS: usize = 0;
const MASTER_GET_PLUGIN_MANAGER: usize = 2;
const MASTER_GET_CONFIG_MANAGER: usize = 10;
const CONFIG_MANAGER_GET_FIREBIRD_CONF: usize = 1;
const FIREBIRD_CONF_GET_KEY: usize = 2;
const FIREBIRD_CONF_AS_INTEGER: usize = 3;
const FIREBIRD_CONF_AS_STRING: usize = 4;
const FIREBIRD_CONF_AS_BOOLEAN: usize = 5;
const PLUGIN_MANAGER_GET_PLUGINS: usize = 3;
const PLUGIN_SET_GET_PLUGIN: usize = 4;
const PROVIDER_SHUTDOWN: usize = 7;

/// `PluginManager::TYPE_PROVIDER`
const TYPE_PROVIDER: u32 = 1;
const UNKNOWN_KEY: u32 = u32::MAX;
const NO_TIMEOUT: u32 = 0;

/// An interface starts with a spare word and its table. The table starts with a spare word and a
/// version.
///
/// # Safety
/// `object` is a live interface, and `F` is the type of its method number `index`.
unsafe fn method<F: Copy>(object: Object, index: usize) -> F {
    // SAFETY: the layout above is the API's binary contract; the caller vouches for the rest.
    unsafe {
        object
            .cast::<*const usize>()
            .add(1)
            .read()
            .add(2 + index)
            .cast::<F>()
            .read()
    }
}

impl Client {
    /// Reads the client's parsed `firebird.conf`, as Firebird 3 has no `RDB$CONFIG`. `None` if this
    /// build does not know the key. `kind` must be the key's own.
    pub fn setting(&self, key: &str, kind: ValueKind) -> Result<Option<String>> {
        let key = CString::new(key)?;
        // SAFETY: each method is called on the interface that has it, with its own type.
        unsafe {
            let master = (self.fb_get_master_interface)();
            let manager = method::<GetObject>(master, MASTER_GET_CONFIG_MANAGER)(master);
            let conf = method::<GetObject>(manager, CONFIG_MANAGER_GET_FIREBIRD_CONF)(manager);
            ensure!(
                !conf.is_null(),
                "the client library could not read firebird.conf"
            );
            let id = method::<GetKey>(conf, FIREBIRD_CONF_GET_KEY)(conf, key.as_ptr());
            if id == UNKNOWN_KEY {
                return Ok(None);
            }
            Ok(Some(value_of(conf, id, kind)))
        }
    }

    /// Closes the databases that linger, as a tool does on its way out. End the process with
    /// `host::exit_at_once`.
    ///
    /// `fb_shutdown`, which an ordinary exit calls too, would also unload the engine. A service's
    /// thread reports its end before it asks to be waited for, so now and then it would lose its
    /// code while it runs.
    pub fn shut_down(self) -> Result<()> {
        let providers = self.setting("Providers", ValueKind::Text)?;
        let name = CString::new(providers.unwrap_or_default())?;
        // SAFETY: each method is called on the interface that has it, with its own type. Nothing is
        // released, and `self` is consumed, so nothing calls the library afterwards.
        unsafe {
            let master = (self.fb_get_master_interface)();
            let status = method::<GetObject>(master, MASTER_GET_STATUS)(master);
            let manager = method::<GetObject>(master, MASTER_GET_PLUGIN_MANAGER)(master);
            let get_plugins = method::<GetPlugins>(manager, PLUGIN_MANAGER_GET_PLUGINS);
            let set = get_plugins(manager, status, TYPE_PROVIDER, name.as_ptr(), null());
            ensure!(
                !set.is_null(),
                "the client library cannot list its providers"
            );
            let engine = method::<GetPlugin>(set, PLUGIN_SET_GET_PLUGIN)(set, status);
            ensure!(
                !engine.is_null(),
                "the client library cannot load its engine"
            );
            let shutdown = method::<Shutdown>(engine, PROVIDER_SHUTDOWN);
            shutdown(engine, status, NO_TIMEOUT, fb_shutrsn_app_stopped);
        }
        Ok(())
    }
}

/// # Safety
/// `conf` is a live `FirebirdConf`, and `id` is one of its keys, of this `kind`.
unsafe fn value_of(conf: Object, id: u32, kind: ValueKind) -> String {
    // SAFETY: the caller vouches for the object and the key. A text is null or ends with a zero.
    unsafe {
        match kind {
            ValueKind::Integer => {
                method::<GetValue<i64>>(conf, FIREBIRD_CONF_AS_INTEGER)(conf, id).to_string()
            }
            ValueKind::Boolean => {
                let value = method::<GetValue<u8>>(conf, FIREBIRD_CONF_AS_BOOLEAN)(conf, id);
                (value != 0).to_string()
            }
            ValueKind::Text => {
                let text =
                    method::<GetValue<*const c_char>>(conf, FIREBIRD_CONF_AS_STRING)(conf, id);
                if text.is_null() {
                    return String::new();
                }
                CStr::from_ptr(text).to_string_lossy().into_owned()
            }
        }
    }
}
