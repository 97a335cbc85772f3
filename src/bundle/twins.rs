//! The shapes from which a replay builds twins of the sender's private databases.

use anyhow::Result;

use super::archive::{BundleFile, shape_file};
use super::own_sql::OwnSql;
use super::pinned::{PinnedDatabase, PinnedGenerate, PinnedMatrix, PinnedOperation};
use crate::dataset::{Folders, is_made_up};
use crate::lab::shape_in_lab;
use crate::results::{LabFolder, LabRecord};
use crate::support::error::describe;
use crate::support::text::listed;
use crate::support::units::counted;
use crate::support::{interrupt, ui};
use crate::twin::shape::{OwnWords, Shape};

/// Where the shapes come from.
pub struct TwinSources<'a> {
    /// The lab, still with its private names.
    pub lab: &'a LabRecord,
    pub folder: &'a LabFolder,
    pub folders: &'a Folders,
    pub own_sql: &'a OwnSql,
    pub keeps_names: bool,
}

/// The shapes of a bundle, and what their twins lack.
#[derive(Default)]
pub struct Twins {
    pub files: Vec<BundleFile>,
    pub gaps: Vec<String>,
}

impl Twins {
    /// Puts a twin in place of the generic data of each private database. `public_lab` has the
    /// databases of `sources.lab`, in the same order.
    pub fn collect(
        sources: &TwinSources,
        public_lab: &LabRecord,
        matrix: &mut PinnedMatrix,
    ) -> Result<Self> {
        let mut words = OwnWords::default();
        let scripts = sources
            .own_sql
            .timed_scripts()
            .flat_map(|timed| timed.scripts());
        for statement in scripts.flat_map(|script| script.statements()) {
            words.add(&statement.sql);
        }
        let mut twins = Self::default();
        for (private, public) in sources.lab.databases.iter().zip(&public_lab.databases) {
            let pinned = matrix
                .databases
                .iter_mut()
                .find(|one| one.name == public.name);
            let Some(pinned) = pinned else {
                continue;
            };
            // A database that fblab or a script generated travels as that.
            if is_made_up(private) {
                continue;
            }
            match shape_in_lab(
                sources.lab,
                sources.folder,
                &private.name,
                &words,
                sources.folders,
            ) {
                Ok(shape) => twins.add(shape, &words, sources.keeps_names, pinned)?,
                Err(error) => {
                    interrupt::check()?;
                    ui::warn(format!(
                        "{} gets no twin: {}",
                        private.name,
                        describe(&error)
                    ));
                    twins.gaps.push(format!(
                        "{} has no twin. Neither its source nor a copy was at hand, or their shape \
                         could not be taken.",
                        pinned.name
                    ));
                }
            }
        }
        if !twins.files.is_empty() {
            twins.drop_the_logins(matrix);
        }
        Ok(twins)
    }

    fn drop_the_logins(&mut self, matrix: &mut PinnedMatrix) {
        for operation in &mut matrix.operations {
            if let PinnedOperation::Script(script) = operation
                && (script.user.is_some() || script.role.is_some())
            {
                script.user = None;
                script.role = None;
                self.gaps.push(format!(
                    "{} was measured with a user or a role of its own. A twin has no grants, so \
                     the matrix runs it as SYSDBA.",
                    script.name
                ));
            }
        }
    }

    fn add(
        &mut self,
        mut shape: Shape,
        words: &OwnWords,
        keeps_names: bool,
        pinned: &mut PinnedDatabase,
    ) -> Result<()> {
        if !keeps_names {
            shape.replace_names(&words.names);
        }
        let file = shape_file(self.files.len() + 1);
        self.files.push(BundleFile::new(&file, shape.to_json()?));
        self.gaps.extend(gaps_of(&pinned.name, &shape, words));
        pinned.generate = Some(PinnedGenerate {
            like: Some(file),
            ..PinnedGenerate::default()
        });
        // The shape is that of the copy which the script had prepared.
        if pinned.prepare.take().is_some() {
            self.gaps.push(format!(
                "The twin of {} is prepared already, so the matrix does not run the script for that.",
                pinned.name
            ));
        }
        Ok(())
    }
}

fn gaps_of(name: &str, shape: &Shape, words: &OwnWords) -> Vec<String> {
    let mut gaps = vec![format!(
        "{name} is private. The matrix has its twin in its place, with the same tables, keys and \
         statistics and made-up values, which was not measured. commands.txt has generic data."
    )];
    let lacking: Vec<String> = shape
        .left_out
        .iter()
        .map(|one| {
            format!(
                "{} of the kind \"{}\"",
                counted(one.count, "object"),
                one.kind
            )
        })
        .collect();
    if !lacking.is_empty() {
        gaps.push(format!("The twin of {name} lacks {}.", listed(&lacking)));
    }
    if shape.lacks_defaults() && words.names.contains("INSERT") {
        gaps.push(format!(
            "The twin of {name} has no defaults and no identities. So an INSERT that leaves such a \
             column out stores NULL there, or fails."
        ));
    }
    if shape.has_uncounted_literals() {
        gaps.push(format!(
            "The SQL has literals beyond ASCII for columns of {name} in the character set NONE. \
             No row of the twin has them."
        ));
    }
    for left_out in &shape.left_out {
        for used in left_out
            .names
            .iter()
            .filter(|used| words.names.contains(*used))
        {
            gaps.push(format!(
                "The SQL uses the {} {used}, which the twin of {name} lacks.",
                left_out.kind
            ));
        }
    }
    gaps
}
