//! An operator's own command, such as `gbak -b -v -zip`, as a job on the lab's files.

mod own;
mod parsing;
mod passwords;
mod switches;

pub use own::{CommandFiles, OwnCommand};
pub use parsing::{CommandFault, ParsedCommand, is_a_command, is_a_switch, parse_restore_switches};
pub use passwords::{
    without_any_password, without_password, without_passwords_in_comments, without_plain_passwords,
};
pub use switches::Action;

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn command(line: &str) -> OwnCommand {
        ParsedCommand::of(line).unwrap().command
    }

    #[test]
    fn a_line_of_a_batch_file_keeps_only_its_switches() {
        let lines = [
            r#""C:\Program Files\Firebird\GBAK.EXE" -b -v -zip -se db1:service_mgr -user sysdba -pas "a b" %DB% %%f"#,
            "gbak -r o -p 16384 -skip_d 'LOG|A B'",
            "gbak -v",
            "gfix -sweep -par 4 -nolinger -pa -secret",
            "gfix -mend -full -ig",
            "nbackup -B 0 -CLEAN_HISTORY -KEEP 7 DAYS",
            "gstat -r -u sysdba -p secret $db",
            "nbackup -B 1 -D OFF -T",
        ];
        let files = CommandFiles {
            input: Path::new("in"),
            new_backup: Path::new("out.fbk"),
            new_database: Path::new("out.fdb"),
        };
        let mut told = String::new();
        for line in lines {
            let own = command(line);
            assert_eq!(command(&own.to_string()), own);
            told += &format!("{own}\n    {}\n", own.job(files).tool_line());
        }
        insta::assert_snapshot!(told);
    }

    #[test]
    fn what_reaches_outside_or_makes_no_sense_is_refused_without_its_values() {
        let lines = [
            "gfix -v -f -i",
            "gfix -v -mend",
            "gfix -sweep -full",
            "gfix -par 4 -sweep",
            "gbak -b –g a b",
            "gbak -b secret.fdb stdout | gzip",
            "gbak -b -fetch secret.txt",
            "gbak -b -password=secret",
            "gbak -b -c",
            "gbak -b -page_size 8192",
            "gbak -b -v -v",
            "gfix -sweep -par",
            "gfix -commit all",
            "gfix -user a",
            "nbackup -B 10",
            "nbackup -R",
            "gbak -b %OPTIONS% %DB% %FBK%",
        ];
        let mut told = String::new();
        for line in lines {
            let CommandFault { cause, remedy } = ParsedCommand::of(line).unwrap_err();
            told += &format!("{cause}. {remedy}\n");
        }
        assert!(!told.contains("secret"));
        insta::assert_snapshot!(told);
    }

    #[test]
    fn a_batch_file_may_name_the_tool_in_many_ways() {
        for tool in [
            r#""%~dp0gbak.exe""#,
            r#""%FB%"\gbak.exe"#,
            "%FB%gbak",
            "%GBAK%",
            "${GBAK}",
            "@gbak",
            "call gbak",
        ] {
            assert_eq!(command(&format!("{tool} -b -v")), command("gbak -b -v"));
        }
        assert!(!is_a_command("mygbak -b") && !is_a_command("echo gbak"));
    }

    #[test]
    fn an_engine_lacks_the_switches_that_came_later() {
        let own = command("gbak -b -zip -par 2");
        assert_eq!(own.lacking_in(4), Some(("parallel", 5)));
        assert_eq!(own.lacking_in(5), None);
        assert_eq!(own.workers(), Some(2));
    }

    #[test]
    fn a_password_is_hidden_wherever_a_switch_gives_it() {
        let text = "- gbak -b -par 4 -PASS 4\n# gfix -v -pa \"4\"\nrounds: 4";
        let hidden = "- gbak -b -par 4 -PASS hidden\n# gfix -v -pa \"hidden\"\nrounds: 4";
        assert_eq!(without_password(text, "4").unwrap(), hidden);
        assert_eq!(
            without_passwords_in_comments("a: 1 # was gbak -b -pass 'a b' -par 4\n# -p 1"),
            "a: 1 # was gbak -b -pass hidden -par 4\n# -p 1"
        );
        assert_eq!(
            without_passwords_in_comments("# gbak -c -pass a -p 8192 && gfix -pa b"),
            "# gbak -c -pass hidden -p hidden && gfix -pa hidden"
        );
        assert_eq!(
            without_passwords_in_comments("- gbak -b # -user A -password b\n# set ISC_PASSWORD=c"),
            "- gbak -b # -user A -password hidden\n# set ISC_PASSWORD=hidden"
        );
        assert_eq!(without_password(hidden, "hidden").unwrap(), hidden);
        assert_eq!(without_password(r#""gbak -pas a\x62""#, "ab"), None);
    }

    #[test]
    fn the_paths_of_a_batch_file_are_dropped_and_noticed() {
        for paths in [
            "%1.GDB %1.GBK",
            "$dir$db $dir$db.fbk",
            r#""%server%:%path%" "D:\my backups\a.fbk""#,
            r"-y D:\a.log localhost:erp a.fbk",
            "a.fdb a.1.fbk 2G a.2.fbk",
            r#">> "my log.txt" 2>&1"#,
        ] {
            let parsed = ParsedCommand::of(&format!("gbak -b -v {paths}")).unwrap();
            assert_eq!(parsed.command, command("gbak -b -v"));
            assert!(parsed.names_a_path);
        }
        assert!(!ParsedCommand::of("gbak -b -v").unwrap().names_a_path);
    }
}
