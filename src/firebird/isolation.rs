//! Keeps a Windows engine apart from a Firebird service on the same machine.
//!
//! On Windows an engine finds its trace and user-mapping memory by fixed, machine-wide names, whatever `FIREBIRD_LOCK`
//! says. Of two engines of one major version with different lock folders, the second fails with "Wrong file for memory
//! mapping", and the second may be production. No setting changes those names, so they are changed in the private
//! root's copy of the engine. No code changes, and the kit stays as it is.

use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// The engine with names that only `root` has. `None` unless it has both of the known names.
pub fn with_private_names(mut engine: Vec<u8>, root: &Path) -> Option<Vec<u8>> {
    static SHARED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\b(fb(?:\d\d)?_(?:trace|user_mapping))\x00").expect("constant"));
    let places: Vec<_> = SHARED.captures_iter(&engine).filter_map(|found| Some(found.get(1)?.range())).collect();
    let has = |ending: &[u8]| places.iter().any(|place| engine[place.clone()].ends_with(ending));
    if !has(b"_trace") || !has(b"_user_mapping") {
        return None;
    }
    for place in &places {
        let unique = crate::files::digest(&(root.to_string_lossy(), &engine[place.clone()]));
        engine[place.start + 2..place.end].copy_from_slice(&unique.as_bytes()[..place.len() - 2]);
    }
    Some(engine)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_shared_names_change_and_each_root_gets_its_own() {
        let engine = b"\0fb50_trace\0fb_trace.\0fb_user_mapping\0fb_lock_%s\0";
        let renamed =
            |root: &str| String::from_utf8(with_private_names(engine.to_vec(), root.as_ref()).unwrap()).unwrap();
        let kept: Vec<bool> = renamed("a")
            .split('\0')
            .zip(engine.split(|&byte| byte == 0))
            .map(|(now, was)| now.as_bytes() == was)
            .collect();
        assert_eq!(kept, [true, false, true, false, true, true]);
        assert_eq!(renamed("a").len(), engine.len());
        assert_ne!(renamed("a"), renamed("b"));
    }

    #[test]
    fn an_engine_with_only_one_of_the_names_would_still_meet_the_service() {
        for engine in [&b"\0fb60_trace\0fb60_users\0"[..], b"\0fb60_tracing\0fb60_user_mapping\0"] {
            assert_eq!(with_private_names(engine.to_vec(), "a".as_ref()), None);
        }
    }
}
