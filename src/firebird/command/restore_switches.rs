//! The value of a matrix's `restore_switches`. It is spelt as for gbak, but only a few switches
//! are allowed, because they shape the copies that all runs use.

use super::gbak;
use crate::firebird::job::RestoreSwitch;
use crate::support::error::choices;

const ALLOWED: [&str; 6] = [
    "-fix_fss_data",
    "-fix_fss_metadata",
    "-skip_data",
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
            Some("fix_fss_data") => RestoreSwitch::FixFssData(value_of(word, words.next())?),
            Some("fix_fss_metadata") => {
                RestoreSwitch::FixFssMetadata(value_of(word, words.next())?)
            }
            Some("skip_data") => RestoreSwitch::SkipData(value_of(word, words.next())?),
            Some("no_validity") => RestoreSwitch::NoValidity,
            Some("one_at_a_time") => RestoreSwitch::OneAtATime,
            Some("use_all_space") => RestoreSwitch::UseAllSpace,
            _ => return Err(unknown(word)),
        };
        switches.push(switch);
    }
    Ok(switches)
}

fn full_name(word: &str) -> Option<&'static str> {
    let name = word.strip_prefix('-')?;
    let switch = gbak::SWITCHES.iter().find(|switch| switch.is_spelt(name))?;
    Some(switch.name)
}

fn value_of(switch: &str, next_word: Option<&str>) -> Result<String, String> {
    match next_word {
        Some(value) if !value.starts_with('-') => Ok(value.trim_matches(['"', '\'']).to_owned()),
        _ => Err(format!(
            "{switch} needs a value, such as a character set or a pattern of table names"
        )),
    }
}

fn unknown(word: &str) -> String {
    format!(
        "`{word}` is not a restore switch that fblab passes on. {}",
        choices(word, &ALLOWED)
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
