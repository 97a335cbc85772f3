//! Which of Firebird's releases a lab's engine is, if any.

use crate::firebird::version::Version;
use crate::kit::catalogue::{self, Asset};
use crate::results::EngineRecord;

pub fn version_of(engine: &EngineRecord) -> Option<Version> {
    Some(Version(engine.version()?.try_into().ok()?))
}

pub fn is_known_release(engine: &EngineRecord) -> bool {
    version_of(engine).is_some_and(catalogue::contains)
}

/// The archive that Firebird would publish for the engine's version and platform.
pub fn official_archive(engine: &EngineRecord) -> Option<Asset> {
    Asset::of(version_of(engine)?, &engine.platform.parse().ok()?)
}

/// It goes by the published hash where there is one, and otherwise by the kit's name.
pub fn has_published_kit(engine: &EngineRecord) -> bool {
    const WHEEL_PREFIX: &str = "firebird_embedded-";
    if engine.kit.starts_with(WHEEL_PREFIX) {
        return true;
    }
    official_archive(engine).is_some_and(|archive| match archive.sha256 {
        Some(published) => published == engine.kit_sha256,
        None => archive.name == engine.kit,
    })
}
