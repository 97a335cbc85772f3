//! What only the object API can do. Indices and types follow `FirebirdInterface.idl`.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null;

use anyhow::{Result, ensure};

use super::library::Client;
use crate::firebird::config::ValueKind;
use crate::firebird::constants::fb_shutrsn_app_stopped;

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
