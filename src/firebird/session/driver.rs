//! The driver's end of a session.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use super::protocol::{Reply, Request, read_message, write_message};
use super::trial::TrialResult;
use crate::firebird::connection::{Connection, Opening};
use crate::firebird::job::{Job, text_of};
use crate::firebird::statement::Statement;
use crate::firebird::status::RequestFailure;
use crate::support::parallel;

/// The requests for one engine's host. They are made as they are sent, so a long script is never in
/// memory whole.
pub struct Session<'a> {
    /// The first request goes on the host's command line, where it shows what the process is for.
    first: Box<Request>,
    rest: Box<dyn Iterator<Item = Request> + Send + 'a>,
    on_trial: TrialListener<'a>,
    /// The databases of the first request that names any. The engine can open no others.
    pub databases: Vec<PathBuf>,
}

type TrialListener<'a> = Box<dyn FnMut(TrialResult) + Send + 'a>;

/// What came back from a session.
#[derive(Debug, Default)]
pub struct Transcript {
    /// The replies that say more than `Done`, in their order. Those to trials are not among them.
    pub replies: Vec<Reply>,
    /// Whether every request was carried out.
    pub is_complete: bool,
}

impl<'a> Session<'a> {
    pub fn new(
        first: Request,
        rest: impl IntoIterator<Item = Request, IntoIter: Send + 'a>,
    ) -> Self {
        let mut rest = rest.into_iter();
        let mut databases = first.databases();
        let mut read_ahead = Vec::new();
        while databases.is_empty()
            && let Some(request) = rest.next()
        {
            databases = request.databases();
            read_ahead.push(request);
        }
        Self {
            first: Box::new(first),
            databases,
            rest: Box::new(read_ahead.into_iter().chain(rest)),
            on_trial: Box::new(drop),
        }
    }

    /// `on_trial` gets each result as it comes, so that they need not all be in memory.
    pub fn of_trials(
        mut requests: impl Iterator<Item = Request> + Send + 'a,
        on_trial: impl FnMut(TrialResult) + Send + 'a,
    ) -> Self {
        let first = requests.next().unwrap_or(Request::Detach);
        Self {
            on_trial: Box::new(on_trial),
            ..Self::new(first, requests)
        }
    }

    pub fn of_job(job: &Job) -> Self {
        Self::new(Request::RunService(job.service_request()), [])
    }

    /// For one request that is too long or too private for a command line.
    pub fn of_long(request: Request) -> Self {
        Self::new(Request::Detach, [request])
    }

    /// Connects, runs the statements and commits.
    pub fn of_statements(
        database: &Path,
        opening: Opening,
        connection: Connection,
        statements: impl Iterator<Item = Statement> + Send + 'a,
    ) -> Self {
        let attach = Request::Attach {
            database: database.to_owned(),
            opening,
            connection,
        };
        let closing = [Request::Commit, Request::Detach];
        Self::new(attach, statements.map(Request::Execute).chain(closing))
    }

    /// The arguments that make fblab the host of this session.
    pub fn host_arguments(&self, client_library: &Path) -> serde_json::Result<Vec<String>> {
        let first = serde_json::to_string(&self.first)?;
        Ok(vec!["embedded".to_owned(), text_of(client_library), first])
    }

    /// Sends the requests without waiting for replies, so the engine never waits for the driver.
    /// Then it closes `input`, which tells the host to end.
    pub fn exchange(mut self, input: impl Write + Send, replies: impl Read) -> Transcript {
        let mut on_trial = std::mem::replace(&mut self.on_trial, Box::new(drop));
        std::thread::scope(|scope| {
            let sending = scope.spawn(|| self.send(input));
            let mut transcript = Transcript::default();
            let mut carried_out = 0;
            let mut replies = BufReader::new(replies);
            // A crash may tear the last reply. The way that the process ended then says more.
            while let Ok(Some(reply)) = read_message(&mut replies) {
                if !matches!(reply, Reply::Failed(_)) {
                    carried_out += 1;
                }
                match reply {
                    Reply::Done => {}
                    Reply::Tried(result) => on_trial(*result),
                    other => transcript.replies.push(other),
                }
            }
            // A host that is still alive must not wait for a reader.
            drop(replies);
            let sent = parallel::join(sending);
            transcript.is_complete = sent.is_ok_and(|count| count == carried_out);
            transcript
        })
    }

    /// Writes all requests but the first. Returns the number of them all.
    pub fn send(self, input: impl Write) -> io::Result<usize> {
        let mut input = BufWriter::new(input);
        let mut count = 1;
        for request in self.rest {
            write_message(&mut input, &request)?;
            count += 1;
        }
        input.flush()?;
        Ok(count)
    }
}

impl Transcript {
    pub fn failure(&self) -> Option<&RequestFailure> {
        match self.replies.last()? {
            Reply::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    /// The rows of all its queries, without padding.
    pub fn rows(&self) -> Vec<String> {
        let mut all = Vec::new();
        for reply in &self.replies {
            if let Reply::Rows(rows) = reply {
                all.extend(rows.iter().map(|row| row.trim().to_owned()));
            }
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::firebird::status::{StatusCode, StatusMessage, StatusVector};

    /// Sends a query to a host that answers with `replies`, and then with `torn`.
    fn exchange(replies: &[Reply], torn: &str) -> Transcript {
        let mut answer = Vec::new();
        for reply in replies {
            write_message(&mut answer, reply).unwrap();
        }
        answer.extend(torn.as_bytes());
        let query = std::iter::once(Statement::select("a", "t"));
        Session::of_statements(
            Path::new("a.fdb"),
            Opening::Existing,
            Connection::default(),
            query,
        )
        .exchange(io::sink(), &answer[..])
    }

    #[test]
    fn a_row_may_hold_any_text() {
        let row = "x\n\"done\"\n{\"failed\":1}".to_owned();
        let transcript = exchange(
            &[
                Reply::Done,
                Reply::Rows(vec![row.clone()]),
                Reply::Done,
                Reply::Done,
            ],
            "",
        );
        assert!(transcript.is_complete && transcript.failure().is_none());
        assert_eq!(transcript.rows(), [row]);
    }

    #[test]
    fn a_host_that_ends_early_leaves_the_session_incomplete() {
        assert!(!exchange(&[Reply::Done, Reply::Done, Reply::Done], "").is_complete);
        assert!(!exchange(&[Reply::Done, Reply::Done, Reply::Done], "\"do").is_complete);
    }

    #[test]
    fn a_failure_keeps_its_status_codes() {
        let status = StatusVector(vec![StatusMessage {
            code: StatusCode::Firebird(335_544_335),
            text: "corrupt".into(),
        }]);
        let error = anyhow::Error::new(status.clone()).context("the statement failed");
        let failed = Reply::Failed(RequestFailure::of(&error));
        let transcript = exchange(&[Reply::Done, Reply::Done, Reply::Done, failed], "");
        let failure = transcript.failure().unwrap();
        assert_eq!(failure.message, "the statement failed: corrupt");
        assert_eq!(failure.status, status);
        assert!(!transcript.is_complete);
    }
}
