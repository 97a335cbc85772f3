//! The child's end of a session. It loads the engine and carries out the requests.

mod arrivals;
mod bulk;
mod bystanders;
mod clients;
mod connected;
mod content;
mod requests;
mod seats;
mod tables;
mod trying;
mod watchdog;

pub use requests::serve;
