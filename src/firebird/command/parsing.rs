//! Reads a line of a batch file, and a matrix's `restore_switches`. A refusal quotes no value, as
//! that might be a password.

use std::iter::Peekable;
use std::sync::LazyLock;
use std::vec::IntoIter;

use regex::Regex;

use super::own::{GivenSwitch, OwnCommand, Program};
use super::switches::{self, Action, Effect, Switch};
use crate::firebird::job::RestoreSwitch;
use crate::support::error::choices;

const MAX_LEVEL: u32 = 9;
const MAX_VALUE_BYTES: usize = 4000;

/// A command, and the passwords that were taken out of it.
#[derive(Debug)]
pub struct ParsedCommand {
    pub command: OwnCommand,
    pub passwords: Vec<String>,
    /// Whether the line names a file or a server. fblab uses its own paths instead.
    pub names_a_path: bool,
}

/// Why a line is refused.
#[derive(Debug)]
pub struct CommandFault {
    pub cause: String,
    pub remedy: String,
}

type Words = Peekable<IntoIter<String>>;

fn fault<T>(cause: impl Into<String>, remedy: impl Into<String>) -> Result<T, CommandFault> {
    Err(CommandFault {
        cause: cause.into(),
        remedy: remedy.into(),
    })
}

/// Whether the line starts with a tool that fblab knows.
pub fn is_a_command(line: &str) -> bool {
    split_off_program(line).is_some()
}

/// Whether some tool has a switch of this full name.
pub fn is_a_switch(name: &str) -> bool {
    let mut switches = Program::ALL.into_iter().flat_map(Program::switches);
    switches.any(|switch| switch.name == name)
}

impl ParsedCommand {
    pub fn of(line: &str) -> Result<Self, CommandFault> {
        let Some((program, arguments)) = split_off_program(line) else {
            return fault(
                "this is no command",
                "Start it with gbak, gfix, gstat or nbackup.",
            );
        };
        static REDIRECTION: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"\s(?:\d?>&\d|[\d&]?>>?\s*(?:"[^"]*"|\S)+)"#).expect("constant")
        });
        let mut names_a_path = REDIRECTION.is_match(arguments);
        let mut words = words_of(&REDIRECTION.replace_all(arguments, ""));
        let mut switches = Vec::new();
        let mut passwords = Vec::new();
        let mut paths = Vec::new();
        while let Some(word) = words.next() {
            if !word.starts_with(['-', '–', '—']) {
                paths.push(word);
                continue;
            }
            let switch = find_switch(program, &word)?;
            let value = value_of(switch, &word, &mut words)?;
            match switch.effect {
                Effect::Login | Effect::TrustedLogin | Effect::Retention => {}
                Effect::LogFile => names_a_path = true,
                Effect::Password => passwords.extend(value),
                _ => switches.push(GivenSwitch {
                    switch,
                    typed: word,
                    value,
                }),
            }
        }
        check_paths(program, &paths)?;
        names_a_path |= !paths.is_empty();
        let action = action_of(program, &switches)?;
        check_together(action, &switches)?;
        passwords.retain(|password| !password.is_empty());
        let command = OwnCommand {
            program,
            action,
            switches,
        };
        Ok(Self {
            command,
            passwords,
            names_a_path,
        })
    }
}

/// A backslash escapes nothing, as it parts the folders of a Windows path.
fn words_of(line: &str) -> Words {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""([^"]*)"|'([^']*)'|(\S+)"#).expect("constant"));
    let words = WORD.captures_iter(line).map(|found| {
        let (_, [word]) = found.extract();
        word.to_owned()
    });
    words.collect::<Vec<_>>().into_iter().peekable()
}

/// The folder in front of the tool does not count, as each engine's kit has its own tools. A variable
/// such as `%GBAK%` counts by its name.
fn split_off_program(line: &str) -> Option<(Program, &str)> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?is)^[\s@]*(?:call\s+)?((?:"[^"]*"|'[^']*'|\S)+)(.*)"#).expect("constant")
    });
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:^|%~[a-z]*\d|[/\\%${])([a-z]+)(?:\.exe|[%}])?$").expect("constant")
    });
    let (_, [tool, arguments]) = START.captures(line)?.extract();
    let path = tool.to_lowercase().replace(['"', '\''], "");
    let (_, [name]) = NAME.captures(&path)?.extract();
    let program = Program::ALL.into_iter().find(|one| one.name() == name)?;
    Some((program, arguments))
}

/// `words` are those that belong to no switch.
fn check_paths(program: Program, words: &[String]) -> Result<(), CommandFault> {
    static SIZE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)^\d+[kmg]?$").expect("constant"));
    let tool = program.name();
    if words
        .iter()
        .any(|word| word.starts_with(['|', '&']) || word == ";")
    {
        return fault(
            format!("this line has more than the {tool} command"),
            "Leave only that command. `steps` runs several in order.",
        );
    }
    // A backup in volumes has a size and one more file for each further volume.
    let sizes = words.iter().filter(|word| SIZE.is_match(word)).count();
    let paths = match program {
        Program::Gbak => 2 + 2 * sizes,
        Program::Nbackup => 2,
        Program::Gfix | Program::Gstat => 1,
    };
    if words.len() > paths {
        return fault(
            format!(
                "this {tool} command has more variables or words than paths, so one may hold switches"
            ),
            "Write its switches out. A login and the paths may be left out.",
        );
    }
    Ok(())
}

/// A batch file's variable, such as `%DB%`.
fn is_placeholder(word: &str) -> bool {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(%[%~]*\w+%?|\$\{?\w+\}?)$").expect("constant"));
    VARIABLE.is_match(word)
}

fn find_switch(program: Program, word: &str) -> Result<&'static Switch, CommandFault> {
    let tool = program.name();
    let Some(name) = word.strip_prefix('-') else {
        return fault(
            format!("a switch of this {tool} command starts with a long dash"),
            "Write it with a plain `-`.",
        );
    };
    if program == Program::Gfix && name.eq_ignore_ascii_case("f") {
        return fault("gfix refuses `-f`: invalid switch", "Write `-full`.");
    }
    let Some(switch) = program.switches().iter().find(|one| one.is_spelt(name)) else {
        let shown = word.split(['=', ':']).next().unwrap_or_default();
        return fault(
            format!("`{shown}` is no switch of {tool} that fblab knows"),
            "Correct it or remove it. docs/reference/matrix.md lists the switches.",
        );
    };
    match switch.effect {
        Effect::Refused(why) => fault(format!("`{tool} {word}` {why}"), "Remove that switch."),
        _ => Ok(switch),
    }
}

fn value_of(
    switch: &Switch,
    typed: &str,
    words: &mut Words,
) -> Result<Option<String>, CommandFault> {
    let needs = |what: &str| {
        fault(
            format!("`{typed}` needs {what}"),
            "Give it after the switch.",
        )
    };
    let is_value = |word: &String| !word.starts_with('-') && word.len() <= MAX_VALUE_BYTES;
    match switch.effect {
        Effect::Password => Ok(words.next()),
        Effect::Retention => {
            words.next_if(is_value);
            words.next_if(is_value);
            Ok(None)
        }
        Effect::Login | Effect::ServiceManager | Effect::LogFile => {
            words.next_if(is_value);
            Ok(None)
        }
        Effect::Action(Action::Restore) => {
            words.next_if(|word| "overwrite".starts_with(&word.to_lowercase()));
            Ok(None)
        }
        Effect::Number(_) | Effect::Level => {
            match words.next_if(|word| word.parse::<u32>().is_ok()) {
                None => needs("a number"),
                number => Ok(number),
            }
        }
        Effect::Text(_) if switch.name == "direct" => {
            match words.next_if(|word| ["on", "off"].contains(&word.to_lowercase().as_str())) {
                None => needs("ON or OFF"),
                state => Ok(state),
            }
        }
        Effect::Text(_) => match words.next_if(|word| is_value(word) && !is_placeholder(word)) {
            None => needs("a value"),
            text => Ok(text),
        },
        _ => Ok(None),
    }
}

fn action_of(program: Program, switches: &[GivenSwitch]) -> Result<Action, CommandFault> {
    let mut actions = Vec::new();
    for given in switches {
        match given.switch.effect {
            Effect::Action(action) => actions.push(action),
            Effect::Level => actions.push(physical_backup(given)?),
            _ => {}
        }
    }
    actions.dedup();
    let plain: Vec<&Switch> = switches.iter().map(|given| given.switch).collect();
    match (program, &actions[..]) {
        (Program::Gfix, [_, ..]) if !switches::gfix_takes_together(&plain) => fault(
            "gfix refuses this command: incompatible switch combination",
            "Give one of -validate, -mend and -sweep, and give it first. -full and -no_update do not go \
             with -sweep.",
        ),
        (_, [action]) => Ok(*action),
        (Program::Gbak, []) => Ok(Action::Backup),
        (Program::Gstat, []) => Ok(Action::Statistics),
        (Program::Gfix, []) => fault("`gfix` is ambiguous", "Write validate, sweep or mend."),
        (Program::Nbackup, []) => fault("`nbackup` needs a level", "Write it like `nbackup -B 0`."),
        _ => fault(
            format!("this {} command has several actions", program.name()),
            "Make a command of each. `steps` runs them in order.",
        ),
    }
}

fn physical_backup(given: &GivenSwitch) -> Result<Action, CommandFault> {
    match given.value.as_ref().and_then(|level| level.parse().ok()) {
        Some(level) if level <= MAX_LEVEL => Ok(Action::PhysicalBackup { level }),
        _ => fault(
            "this level of nbackup is out of range",
            format!("Give a level from 0 to {MAX_LEVEL}."),
        ),
    }
}

fn check_together(action: Action, switches: &[GivenSwitch]) -> Result<(), CommandFault> {
    let has = |name: &str| switches.iter().any(|given| given.switch.name == name);
    if has("verbint") && (has("verbose") || has("verify")) {
        return fault("gbak takes only one of `-v` and `-verbint`", "Remove one.");
    }
    for (index, given) in switches.iter().enumerate() {
        let typed = &given.typed;
        if given.switch.only_with.is_some_and(|only| only != action) {
            let cause = format!("`{typed}` does not go with this command's action");
            return fault(cause, "Remove that switch.");
        }
        if switches[..index]
            .iter()
            .any(|earlier| earlier.switch == given.switch)
        {
            return fault(format!("`{typed}` is in this command twice"), "Remove one.");
        }
    }
    Ok(())
}

/// The few switches that `restore_switches` may have, as they change the copies that all runs use.
const RESTORE_SWITCHES: [&str; 7] = [
    "-fix_fss_data",
    "-fix_fss_metadata",
    "-skip_data",
    "-skip_schema_data",
    "-no_validity",
    "-one_at_a_time",
    "-use_all_space",
];

/// Parses switches as they would follow `gbak -c`.
pub fn parse_restore_switches(text: &str) -> Result<Vec<RestoreSwitch>, String> {
    let mut words = text.split_whitespace();
    let mut switches = Vec::new();
    while let Some(word) = words.next() {
        let switch = match full_name(word) {
            Some("fix_fss_data") => RestoreSwitch::FixFssData(restore_value(word, words.next())?),
            Some("fix_fss_metadata") => {
                RestoreSwitch::FixFssMetadata(restore_value(word, words.next())?)
            }
            Some("skip_data") => RestoreSwitch::SkipData(restore_value(word, words.next())?),
            Some("skip_schema_data") => {
                RestoreSwitch::SkipSchemaData(restore_value(word, words.next())?)
            }
            Some("no_validity") => RestoreSwitch::NoValidity,
            Some("one_at_a_time") => RestoreSwitch::OneAtATime,
            Some("use_all_space") => RestoreSwitch::UseAllSpace,
            _ => return Err(unknown_restore_switch(word)),
        };
        switches.push(switch);
    }
    Ok(switches)
}

fn full_name(word: &str) -> Option<&'static str> {
    let name = word.strip_prefix('-')?;
    let switch = switches::GBAK.iter().find(|switch| switch.is_spelt(name))?;
    Some(switch.name)
}

fn restore_value(switch: &str, next_word: Option<&str>) -> Result<String, String> {
    match next_word {
        Some(value) if !value.starts_with('-') => Ok(value.trim_matches(['"', '\'']).to_owned()),
        _ => Err(format!(
            "{switch} needs a value, such as a character set or a pattern of table names"
        )),
    }
}

fn unknown_restore_switch(word: &str) -> String {
    format!(
        "`{word}` is not a restore switch that fblab passes on. {}",
        choices(word, &RESTORE_SWITCHES)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_allowed_switch_is_read_at_its_shortest() {
        let text = "-fix_fss_d WIN1252 -fix_fss_m UTF8 -skip_d 'T' -N -o -use_";
        let expected = [
            RestoreSwitch::FixFssData("WIN1252".to_owned()),
            RestoreSwitch::FixFssMetadata("UTF8".to_owned()),
            RestoreSwitch::SkipData("T".to_owned()),
            RestoreSwitch::NoValidity,
            RestoreSwitch::OneAtATime,
            RestoreSwitch::UseAllSpace,
        ];
        assert_eq!(parse_restore_switches(text).unwrap(), expected);
    }

    #[test]
    fn a_switch_that_is_not_allowed_or_lacks_its_value_is_refused() {
        let replace = parse_restore_switches("-replace").unwrap_err();
        assert!(replace.starts_with("`-replace` is not a restore switch"));
        let no_value = parse_restore_switches("-fix_fss_data -o").unwrap_err();
        assert!(no_value.starts_with("-fix_fss_data needs a value"));
    }
}
