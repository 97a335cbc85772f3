//! The child's end of a session. It loads the engine and carries out the requests.

mod bystanders;
mod clients;
mod connected;
mod hashing;
mod observer;
mod requests;
mod trying;
mod watchdog;

pub use requests::serve;
