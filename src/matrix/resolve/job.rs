//! An operation or a step that is one line: a built-in name, or the operator's own command.

use anyhow::Result;

use crate::firebird::command::{ParsedCommand, is_a_command};
use crate::matrix::built_in::{self, BuiltIn};
use crate::matrix::decode::value_fault;
use crate::matrix::file::MatrixFile;
use crate::matrix::plan::JobSpec;

/// A command that is a spelling of a built-in operation stays that operation.
pub fn resolve(file: &MatrixFile, at: &str, typed: &str, built_ins: &[BuiltIn]) -> Result<JobSpec> {
    let found = built_in::find(built_ins, typed);
    if found.is_ok() || !is_a_command(typed) {
        let built_in = found.map_err(|message| value_fault(file, at, &message))?;
        return Ok(JobSpec::BuiltIn(built_in.name));
    }
    let ParsedCommand {
        command,
        passwords,
        names_a_path,
    } = ParsedCommand::of(typed).map_err(|fault| file.fault(at, fault.cause, fault.remedy))?;
    file.has_replaced_paths
        .update(|earlier| earlier || names_a_path);
    for password in passwords {
        file.hide_password(at, &password)?;
    }
    Ok(match built_in::find(built_ins, &command.to_string()) {
        Ok(built_in) => JobSpec::BuiltIn(built_in.name),
        Err(_) => JobSpec::Command(command),
    })
}
