//! The databases that a lab goes on without.

use anyhow::Result;

use crate::results::Unprepared;
use crate::support::error::describe;
use crate::support::{interrupt, ui};

/// What becomes of a lab if one of its databases cannot be used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnBadDatabase {
    Refuse,
    /// It is still refused if no database is left.
    GoOn,
}

/// Counts the databases that are left, and keeps the causes of the others.
pub struct Casualties {
    left: usize,
    policy: OnBadDatabase,
    pub unprepared: Vec<Unprepared>,
}

impl Casualties {
    pub fn among(databases: usize, policy: OnBadDatabase) -> Self {
        Self {
            left: databases,
            policy,
            unprepared: Vec::new(),
        }
    }

    /// Gives `None` for a database that is set aside.
    pub fn take<T>(&mut self, database: &str, step: Result<T>) -> Result<Option<T>> {
        let error = match step {
            Ok(value) => return Ok(Some(value)),
            Err(error) => error,
        };
        self.left = self.left.saturating_sub(1);
        if self.policy == OnBadDatabase::Refuse || self.left == 0 || interrupt::requested() {
            return Err(error);
        }
        let cause = describe(&error);
        ui::warn(format!("the lab goes on without {database}: {cause}"));
        self.unprepared.push(Unprepared {
            database: database.to_owned(),
            cause,
        });
        Ok(None)
    }
}
