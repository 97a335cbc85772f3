//! What the scripts must know of production besides its schema, and which sources they cannot carry.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::step::{Status, Step, Work};
use crate::firebird::charset::Charset;
use crate::firebird::schema::guard::{Description, Guarded, GuardedPart, Surveyor};
use crate::firebird::schema::{Schema, SourceColumn, Sources};
use crate::firebird::sql::tokens;
use crate::support::text::is_undecoded;

const NO_DDL: &str = "No statement gives this object another source. Drop it, and create it anew.";
const UNWRITABLE: &str = "Its source has characters that a script in the database's character set \
    cannot hold. Edit it from the file that it was made with.";
const OTHER_TEXTS: &str = "Its stored source does not have the texts of its compiled code, as after \
    a connection with another character set. Compiling that source would change them. Edit it from \
    the file that it was made with.";
/// The compiled code is searched for this many bytes of a text.
const MAX_SEARCHED_BYTES: usize = 200;

#[derive(Default)]
pub struct Survey {
    /// The database's default.
    pub charset: Charset,
    pub fingerprints: BTreeMap<Guarded, String>,
    /// The words after SQL SECURITY, which an ALTER would drop.
    pub security: BTreeMap<Guarded, String>,
    /// For each body of a package, the descriptions that a new body would drop.
    pub descriptions: BTreeMap<Guarded, Vec<Description>>,
}

impl Survey {
    /// Asks about new steps. It takes out the grants that are there, and leaves out the edits of
    /// sources that a script would spoil.
    pub fn add(
        &mut self,
        surveyor: &Surveyor,
        schema: &Schema,
        steps: Vec<Step>,
    ) -> Result<Vec<Step>> {
        self.charset = surveyor.default_charset()?;
        let sources = Sources::of(schema);
        let mut kept = Vec::new();
        for mut step in steps {
            match &step.work {
                Work::GrantToTheObject(table) if surveyor.may_read(&step.object, table)? => {
                    continue;
                }
                Work::Edit { column, .. } => {
                    let source = sources.find(&step.object, *column);
                    let head = source.and_then(|source| source.head_to_replace(schema));
                    let text = source.and_then(|source| source.text).unwrap_or_default();
                    if let Some(reason) = self.obstacle(surveyor, &step, head, text)? {
                        step.status = Status::LeftOut(reason.to_owned());
                    }
                }
                _ => {}
            }
            kept.push(step);
        }
        let guarded = kept
            .iter()
            .filter_map(Step::guarded)
            .flat_map(Guarded::with_its_body);
        let guarded = guarded.sorted().dedup().collect_vec();
        for one in &guarded {
            self.security
                .extend(surveyor.security_of(one)?.map(|word| (one.clone(), word)));
            if one.part == GuardedPart::Source(SourceColumn::PackageBody) {
                let descriptions = surveyor.private_descriptions(one)?;
                self.descriptions.insert(one.clone(), descriptions);
            }
        }
        let fingerprints = surveyor.fingerprints(&guarded)?;
        self.fingerprints
            .extend(guarded.into_iter().zip(fingerprints));
        Ok(kept)
    }

    fn obstacle(
        &self,
        surveyor: &Surveyor,
        step: &Step,
        head: Option<String>,
        text: &str,
    ) -> Result<Option<&'static str>> {
        let (Some(head), Some(guarded)) = (head, step.guarded()) else {
            return Ok(Some(NO_DDL));
        };
        let ddl = head + text;
        // isql ends a line at a zero, and on Windows a file at Ctrl+Z.
        if is_undecoded(&ddl)
            || ddl.contains(['\0', '\u{1a}'])
            || !self.charset_for(&ddl).can_encode(&ddl)
        {
            return Ok(Some(UNWRITABLE));
        }
        let has_texts = surveyor.has_texts(&guarded, &self.doubtful_texts(text))?;
        Ok((!has_texts).then_some(OTHER_TEXTS))
    }

    /// A connection in NONE would put `?` into the stored source for all that is not ASCII.
    pub fn charset_for(&self, text: &str) -> Charset {
        match self.charset.encoding() {
            None if !text.is_ascii() => Charset::default(),
            _ => self.charset.clone(),
        }
    }

    /// The bytes that the compiled code must have: for each text that may have lost its letters to
    /// `?`, and for each that a column in NONE would get in another character set.
    fn doubtful_texts(&self, source: &str) -> Vec<Vec<u8>> {
        let texts = tokens(source).filter_map(|token| token.string()).unique();
        let doubtful = texts.filter(|text| match text.is_ascii() {
            true => text.contains('?'),
            false => self.charset.encoding().is_none(),
        });
        let compiled = doubtful.map(|text| {
            let length = (text.len() as u16).to_le_bytes();
            length
                .into_iter()
                .chain(text.bytes())
                .take(MAX_SEARCHED_BYTES)
                .collect()
        });
        compiled.collect()
    }
}
