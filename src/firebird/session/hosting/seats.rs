//! The connections and transactions of a session. Only one of each works at a time.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::connected::Connected;
use crate::firebird::client::Transaction;
use crate::firebird::session::protocol::Seat;

/// The fields stand in the order in which they must end.
#[derive(Default)]
pub struct Seats<'a> {
    waiting_transactions: HashMap<Seat, Transaction<'a>>,
    connections: HashMap<u64, Connected<'a>>,
    present: Seat,
}

impl<'a> Seats<'a> {
    pub fn connected(&mut self) -> Result<&mut Connected<'a>> {
        let connected = self.connections.get_mut(&self.present.connection);
        connected.context("no database is attached")
    }

    pub fn attach(&mut self, connected: Connected<'a>) {
        self.detach();
        self.connections.insert(self.present.connection, connected);
    }

    pub fn detach(&mut self) {
        let connection = self.present.connection;
        self.waiting_transactions
            .retain(|seat, _| seat.connection != connection);
        self.connections.remove(&connection);
    }

    pub fn switch_to(&mut self, seat: Seat) {
        if let Some(left) = self.connections.get_mut(&self.present.connection) {
            // Its tables would stay in use, and keep another connection from DDL. It fails only if
            // nothing is prepared.
            let _ = left.prepared.release();
            let idle = Transaction::not_started(&left.attachment);
            let work = std::mem::replace(&mut left.work, idle);
            if work.is_open() {
                self.waiting_transactions.insert(self.present, work);
            }
        }
        self.present = seat;
        if let Some(taken) = self.connections.get_mut(&seat.connection)
            && let Some(work) = self.waiting_transactions.remove(&seat)
        {
            taken.work = work;
        }
    }
}
