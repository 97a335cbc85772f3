//! The user, the role and the character set of a traced connection.

use crate::firebird::charset::Charset;
use crate::firebird::connection::Connection;
use crate::firebird::sql::quoted_name;

/// `login` is like `USER:ROLE, WIN1252`.
pub fn connection_of(login: &str) -> Connection {
    let (names, charset) = login.rsplit_once(", ").unwrap_or((login, "NONE"));
    let (user, role) = names.split_once(':').unwrap_or((names, "NONE"));
    Connection {
        charset: Charset::named(charset),
        user: Some(in_exact_case(user)),
        role: (role != "NONE").then(|| in_exact_case(role)),
        fires_triggers: false,
    }
}

/// An engine puts a name without quotes into upper case.
fn in_exact_case(name: &str) -> String {
    if name == name.to_uppercase() {
        return name.to_owned();
    }
    quoted_name(name)
}
