//! An operator's own command, such as `gbak -b -v -zip`, as a job on the lab's files.

mod own;
mod parsing;
mod passwords;
mod switches;
#[cfg(test)]
mod tests;

pub use own::{CommandFiles, OwnCommand};
pub use parsing::{CommandFault, ParsedCommand, is_a_command, is_a_switch, parse_restore_switches};
pub use passwords::{
    without_any_password, without_password, without_passwords_in_comments, without_plain_passwords,
};
pub use switches::Action;
