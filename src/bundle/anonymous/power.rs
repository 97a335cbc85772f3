//! A host's power setting, in which a user may have named a plan.

use std::sync::LazyLock;

use super::aliases::Aliases;
use super::templates::Templates;

/// The pattern of a power plan or a CPU governor, as the host describes it.
pub const POWER_SETTING: &str = r#"(custom "(?<plan>.*)")?[\w ,-]*"#;

/// `None` if the setting has a form that is not known.
pub fn anonymise_power(setting: &str, aliases: &mut Aliases) -> Option<String> {
    static KNOWN: LazyLock<Templates> = LazyLock::new(|| Templates::new(&[POWER_SETTING]));
    KNOWN.anonymise(setting, aliases)
}
