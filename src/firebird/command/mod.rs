//! An operator's own command, such as `gbak -b -v -zip`, as a job on the lab's files.

mod gbak;
mod gfix;
mod gstat;
mod jobs;
mod nbackup;
mod own;
mod parsing;
mod passwords;
mod restore_switches;
mod switch;
#[cfg(test)]
mod tests;

pub use jobs::CommandFiles;
pub use own::OwnCommand;
pub use parsing::{CommandFault, ParsedCommand, is_a_command, is_a_switch};
pub use passwords::{
    without_any_password, without_password, without_passwords_in_comments, without_plain_passwords,
};
pub use restore_switches::parse_restore_switches;
pub use switch::Action;
