//! Keeps a Windows engine apart from a Firebird service on the same machine.
//!
//! On Windows an engine finds its trace and user-mapping memory by fixed, machine-wide names,
//! whatever `FIREBIRD_LOCK` says. Of two engines of one major version with different lock folders,
//! the second fails with "Wrong file for memory mapping", and the second may be production. No
//! setting changes those names, so they are changed in the private root's copy of the engine. No
//! code changes, and the kit stays as it is.
//!
//! From 4.0.3 the same is true of the namespace `FirebirdCommon`. Before 4.0.6 and 5.0.3, a process
//! that starts while another one ends can fail to open it (Firebird issue 8509).

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::support::files;

/// A private name keeps this many letters of the shared one.
const KEPT_LETTERS: usize = 2;

/// The engine with names that only `root` has. `None` unless it has both of the known names.
pub fn with_private_names(mut engine: Vec<u8>, root: &Path) -> Option<Vec<u8>> {
    let names = shared_names(&engine);
    for ending in [&b"_trace"[..], b"_user_mapping"] {
        if !names
            .iter()
            .any(|name| engine[name.clone()].ends_with(ending))
        {
            return None;
        }
    }
    for name in names {
        let unique = files::digest(&(root.to_string_lossy(), &engine[name.clone()]));
        let replaced = &mut engine[name.start + KEPT_LETTERS..name.end];
        replaced.copy_from_slice(&unique.as_bytes()[..replaced.len()]);
    }
    Some(engine)
}

/// Where the machine-wide names lie in the engine's binary.
fn shared_names(engine: &[u8]) -> Vec<Range<usize>> {
    static SHARED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?-u)\b(?<name>fb(?:\d\d)?_(?:trace|user_mapping)|FirebirdCommon(?:Boundary)?)\x00",
        )
        .expect("constant")
    });
    SHARED
        .captures_iter(engine)
        .filter_map(|found| Some(found.name("name")?.range()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENGINE: &str = "\0fb50_trace\0fb_trace.\0fb_user_mapping\0fb_lock_%s\0";

    fn renamed(root: &str) -> String {
        String::from_utf8(with_private_names(ENGINE.into(), root.as_ref()).unwrap()).unwrap()
    }

    #[test]
    fn only_the_shared_names_change_and_each_root_gets_its_own() {
        let kept: Vec<bool> = renamed("a")
            .split('\0')
            .zip(ENGINE.split('\0'))
            .map(|(after, before)| after == before)
            .collect();
        assert_eq!(kept, [true, false, true, false, true, true]);
        assert_eq!(renamed("a").len(), ENGINE.len());
        assert_ne!(renamed("a"), renamed("b"));
    }

    #[test]
    fn an_engine_with_only_one_of_the_names_would_still_meet_the_service() {
        for engine in [
            "\0fb60_trace\0fb60_users\0",
            "\0fb60_tracing\0fb60_user_mapping\0",
        ] {
            assert_eq!(with_private_names(engine.into(), "a".as_ref()), None);
        }
    }

    #[test]
    fn the_common_namespace_becomes_private() {
        let engine = format!("{ENGINE}FirebirdCommon\0FirebirdCommonBoundary\0");
        let renamed = with_private_names(engine.into(), "a".as_ref()).unwrap();
        assert!(!String::from_utf8(renamed).unwrap().contains("Common"));
    }
}
