//! Writes a runbook's commands for sh or for Windows' cmd. A name that the shell could take for
//! anything but text is left for the reader to fill in.

pub const TO_FILL_IN: &str = "CHANGE-ME";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Sh,
    Cmd,
}

impl Shell {
    pub fn of_os(os: &str) -> Self {
        match os.eq_ignore_ascii_case("windows") {
            true => Self::Cmd,
            false => Self::Sh,
        }
    }

    /// The name of the language, for Markdown.
    pub fn language(self) -> &'static str {
        match self {
            Self::Sh => "sh",
            Self::Cmd => "bat",
        }
    }

    /// cmd has no way to quote these that works both in a batch file and at the prompt.
    fn usable(self, text: &str) -> &str {
        let is_special =
            |one: char| one.is_control() || (self == Self::Cmd && "\"%!".contains(one));
        match text.is_empty() || text.starts_with('-') || text.contains(is_special) {
            true => TO_FILL_IN,
            false => text,
        }
    }

    /// One argument.
    pub fn word(self, text: &str) -> String {
        let text = self.usable(text);
        let is_plain = |one: char| one.is_ascii_alphanumeric() || "_-.".contains(one);
        match self {
            _ if text.chars().all(is_plain) => text.to_owned(),
            Self::Sh => format!("'{}'", text.replace('\'', r"'\''")),
            Self::Cmd => format!("\"{text}\""),
        }
    }

    pub fn set(self, variable: &str, value: &str) -> String {
        match self {
            Self::Sh => format!("{variable}={}", self.word(value)),
            Self::Cmd => format!("set \"{variable}={}\"", self.usable(value)),
        }
    }

    pub fn variable(self, name: &str) -> String {
        match self {
            Self::Sh => format!("\"${name}\""),
            Self::Cmd => format!("\"%{name}%\""),
        }
    }

    /// A file in the folder that a variable names. `name` has only letters, digits, `-` and `.`.
    pub fn file(self, folder: &str, name: &str) -> String {
        match self {
            Self::Sh => format!("\"${folder}/{name}\""),
            Self::Cmd => format!("\"%{folder}%\\{name}\""),
        }
    }

    /// Copies a file, unless the target exists.
    pub fn keep(self, from: &str, to: &str) -> String {
        match self {
            Self::Sh => format!("[ -e {to} ] || cp {from} {to}"),
            Self::Cmd => format!("if not exist {to} copy {from} {to}"),
        }
    }

    pub fn copy(self, from: &str, to: &str) -> String {
        match self {
            Self::Sh => format!("cp {from} {to}"),
            Self::Cmd => format!("copy /y {from} {to}"),
        }
    }

    /// Fails if the files differ.
    pub fn compare(self, first: &str, second: &str) -> String {
        match self {
            Self::Sh => format!("diff {first} {second}"),
            Self::Cmd => format!("fc {first} {second}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_argument_in_sh() {
        for name in ["a b", "it's", "$(reboot)", "`x`;y", "склад\\1", "\"q\""] {
            assert_eq!(shlex::split(&Shell::Sh.word(name)).unwrap(), [name]);
        }
    }

    #[test]
    fn a_name_that_cannot_be_quoted_is_left_to_the_reader() {
        for name in ["a\" & del x", "%PATH%", "a\nb", "-replace", ""] {
            assert_eq!(Shell::Cmd.set("DB", name), "set \"DB=CHANGE-ME\"");
        }
        assert_eq!(Shell::Sh.word("a\nb"), TO_FILL_IN);
        assert_eq!(Shell::Cmd.word(r"D:\a & b.fdb"), r#""D:\a & b.fdb""#);
    }
}
