//! A trace configuration that captures all that a replay needs.

use std::collections::BTreeSet;

/// Zero lifts a limit.
const SETTINGS: [(&str, &str); 12] = [
    ("enabled", "true"),
    ("log_connections", "true"),
    ("log_transactions", "true"),
    ("log_statement_start", "true"),
    ("log_statement_finish", "true"),
    ("log_errors", "true"),
    ("print_plan", "true"),
    ("print_perf", "true"),
    ("time_threshold", "0"),
    ("max_sql_length", "0"),
    ("max_arg_length", "0"),
    ("max_arg_count", "0"),
];

const INSTRUCTIONS: &str = "\
# A trace for fblab. Save this as fbtrace.conf on the server.
#
# 1. Start the trace. It runs until you stop it, and asks for the password in ISC_PASSWORD:
#      fbtracemgr -se localhost:service_mgr -user SYSDBA -start -name fblab -config fbtrace.conf > trace.log
# 2. Start a backup of the database at the same time. The replay begins from its data.
# 3. Stop the trace with Ctrl-C, or with the number that the first of these commands shows:
#      fbtracemgr -se localhost:service_mgr -user SYSDBA -list
#      fbtracemgr -se localhost:service_mgr -user SYSDBA -stop -id NUMBER
#
# A trace slows a busy server and grows quickly, so try a minute first. It holds your data.
";

/// Firebird 3.0 changed the form of its configuration files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ConfigSyntax {
    #[value(name = "2.5")]
    Before3,
    #[value(name = "3.0", aliases = ["3", "4", "4.0", "5", "5.0"])]
    From3,
}

/// Each name is an alias, the name of a file or its path. A server traces a connection only if a
/// pattern fits the name that its client used.
pub fn trace_config(names: &[String], syntax: ConfigSyntax) -> String {
    let mut text = INSTRUCTIONS.to_owned();
    let patterns: BTreeSet<String> = names.iter().flat_map(|name| patterns_for(name)).collect();
    for pattern in patterns {
        let (opening, separator, closing) = match syntax {
            ConfigSyntax::Before3 => (format!("<database {pattern}>"), " ", "</database>"),
            ConfigSyntax::From3 => (format!("database = {pattern}\n{{"), " = ", "}"),
        };
        text += &format!("\n{opening}\n");
        for (key, value) in SETTINGS {
            text += &format!("  {key}{separator}{value}\n");
        }
        text += &format!("{closing}\n");
    }
    text
}

/// The first finds the file in any folder. A second finds an alias, which must be written exactly.
fn patterns_for(database: &str) -> Vec<String> {
    let file = database.rsplit(['/', '\\']).next().unwrap_or(database);
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '.' | '_');
    // Any other character may mean something in a pattern, where `%` stands for any text.
    let name = file.replace(|letter| !is_plain(letter), "%");
    let mut patterns = vec![format!(r"(%[\\/])?{name}(.%)?")];
    if database.chars().all(is_plain) {
        patterns.push(database.to_owned());
    }
    patterns
}
