//! Why a text could not be read as YAML.

use std::cell::Cell;

use serde::de;

/// What is wrong with a YAML text, and on which line.
pub struct YamlFault {
    pub line: Option<usize>,
    pub cause: String,
    pub kind: YamlFaultKind,
}

/// The kinds of fault that have different remedies.
#[derive(Clone, Copy, Default)]
pub enum YamlFaultKind {
    #[default]
    Syntax,
    /// The text is too deep or too large.
    OverLimit,
    RepeatedKey,
}

/// Carries a fault's kind past the parser, which keeps only the message of a visitor's error.
#[derive(Default)]
pub struct FaultRecorder {
    kind: Cell<YamlFaultKind>,
}

impl FaultRecorder {
    /// The error for a visitor to return.
    pub fn raise<E: de::Error>(&self, kind: YamlFaultKind, cause: String) -> E {
        self.kind.set(kind);
        E::custom(cause)
    }

    /// The fault behind the error that the parser ended with.
    pub fn fault(&self, error: &serde_yaml::Error) -> YamlFault {
        let cause = error.to_string();
        // The parser has limits of its own, and tells of them only in words.
        let kind = if cause.contains("limit") {
            YamlFaultKind::OverLimit
        } else {
            self.kind.get()
        };
        YamlFault {
            line: error.location().map(|location| location.line()),
            cause,
            kind,
        }
    }
}
