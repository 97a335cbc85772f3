//! What only the object API can do. Indices and types follow `FirebirdInterface.idl`.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null;

use anyhow::{Result, ensure};

use super::Client;
use crate::firebird::config::Kind;

type Object = *const c_void;

/// An interface starts with a spare word and its table. The table starts with a spare word and a version.
///
/// # Safety
/// `object` is a live interface, and `F` is the type of its method number `index`.
unsafe fn method<F: Copy>(object: Object, index: usize) -> F {
    // SAFETY: the layout above is the API's binary contract; the caller vouches for the rest.
    unsafe { object.cast::<*const usize>().add(1).read().add(2 + index).cast::<F>().read() }
}

impl Client {
    /// From the client's parsed `firebird.conf`, as Firebird 3 has no `RDB$CONFIG`. `None` if this build does not know
    /// the key. `kind` must be the key's own.
    pub fn setting(&self, key: &str, kind: Kind) -> Result<Option<String>> {
        let key = CString::new(key)?;
        // SAFETY: these are Master.getConfigManager, ConfigManager.getFirebirdConf, and FirebirdConf's getKey,
        // asInteger, asBoolean and asString.
        unsafe {
            let master = (self.fb_get_master_interface)();
            let manager = method::<unsafe extern "C" fn(Object) -> Object>(master, 10)(master);
            let conf = method::<unsafe extern "C" fn(Object) -> Object>(manager, 1)(manager);
            ensure!(!conf.is_null(), "the client library could not read firebird.conf");
            let id = method::<unsafe extern "C" fn(Object, *const c_char) -> u32>(conf, 2)(conf, key.as_ptr());
            if id == u32::MAX {
                return Ok(None);
            }
            Ok(Some(match kind {
                Kind::Integer => method::<unsafe extern "C" fn(Object, u32) -> i64>(conf, 3)(conf, id).to_string(),
                Kind::Boolean => {
                    (method::<unsafe extern "C" fn(Object, u32) -> u8>(conf, 5)(conf, id) != 0).to_string()
                }
                Kind::Text => match method::<unsafe extern "C" fn(Object, u32) -> *const c_char>(conf, 4)(conf, id) {
                    text if text.is_null() => String::new(),
                    text => CStr::from_ptr(text).to_string_lossy().into_owned(),
                },
            }))
        }
    }

    /// Closes the databases that linger, as a tool does on its way out. End the process with `host::exit_at_once`.
    ///
    /// `fb_shutdown`, which an ordinary exit calls too, would also unload the engine. A service's thread reports its
    /// end before it asks to be waited for, so now and then it would lose its code while it runs.
    pub fn shut_down(self) -> Result<()> {
        const PROVIDER: u32 = 1;
        const APPLICATION_STOPPED: i32 = -3;
        type Plugins = unsafe extern "C" fn(Object, Object, u32, *const c_char, Object) -> Object;
        let name = CString::new(self.setting("Providers", Kind::Text)?.unwrap_or_default())?;
        // SAFETY: these are Master's getStatus and getPluginManager, PluginManager.getPlugins, PluginSet.getPlugin and
        // Provider.shutdown. Nothing is released, and `self` is consumed, so nothing calls the library afterwards.
        unsafe {
            let master = (self.fb_get_master_interface)();
            let [status, manager] =
                [0, 2].map(|index| method::<unsafe extern "C" fn(Object) -> Object>(master, index)(master));
            let set = method::<Plugins>(manager, 3)(manager, status, PROVIDER, name.as_ptr(), null());
            ensure!(!set.is_null(), "the client library cannot list its providers");
            let engine = method::<unsafe extern "C" fn(Object, Object) -> Object>(set, 4)(set, status);
            ensure!(!engine.is_null(), "the client library cannot load its engine");
            method::<unsafe extern "C" fn(Object, Object, u32, i32)>(engine, 7)(engine, status, 0, APPLICATION_STOPPED);
        }
        Ok(())
    }
}
