//! `fblab merge` of checks and rehearsals: the servers against the areas, and each cause once.

use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::record::{AreaName, AreaState, Signoff, SignoffProblem};
use super::stored::Stored;
use crate::analysis::GateAnswer;
use crate::report::formats::blocks::ColumnKind::{State, Text, Word};
use crate::report::formats::blocks::{Block, Point, Table};
use crate::report::problems::first_of;
use crate::results::{Acceptance, Grade, LabFolder, MAX_DEPTH};
use crate::support::text::capitalised;
use crate::support::ui;
use crate::support::units::counted;

const SERVERS_IN_A_ROW: usize = 12;
const OBJECTS_IN_A_ROW: usize = 6;
const STOP: &str = "stop";
const LEGEND: &str = "\"Stop\" means do not upgrade yet. \"Open\" means not decided. \"Ok\" means \
    nothing found. A dash means not checked.";

#[derive(Serialize)]
pub struct SignedFleet {
    /// In the order of their names.
    servers: Vec<Server>,
    /// The worst come first.
    causes: Vec<FleetCause>,
    /// A sentence for each path that gave nothing.
    missing: Vec<String>,
    /// A sentence for each entry of `--accept` that no server uses.
    #[serde(skip)]
    pub unused_entries: Vec<String>,
}

#[derive(Serialize)]
struct Server {
    /// The host's name. The path stands in for it, or tells apart those of one host.
    name: String,
    path: String,
    #[serde(flatten)]
    signoff: Signoff,
}

#[derive(Serialize)]
struct FleetCause {
    cause: String,
    /// `stop`, `accepted`, or a milder grade.
    weight: String,
    change: Option<String>,
    remedy: String,
    /// Whether the remedy is that of all objects, and not only of the first.
    #[serde(skip)]
    has_one_remedy: bool,
    servers: Vec<String>,
    objects: Vec<String>,
}

/// What lies below one path.
#[derive(Default)]
struct Found {
    files: Vec<PathBuf>,
    /// The labs of a rehearsal do not count.
    has_a_lab: bool,
}

impl SignedFleet {
    /// `None` if the paths have labs, or have no check and no rehearsal.
    pub fn load(paths: &[PathBuf], accepted: &Acceptance) -> Result<Option<Self>> {
        let shared = Acceptance {
            is_shared: true,
            ..accepted.clone()
        };
        let (mut servers, mut missing, mut has_a_lab) = (Vec::new(), Vec::new(), false);
        for path in paths {
            let found = Found::below(path);
            has_a_lab |= found.has_a_lab;
            if found.files.is_empty() {
                missing.push(format!(
                    "There is no check or rehearsal in {}.",
                    path.display()
                ));
            }
            for file in found.files {
                match Stored::load(&file, &shared) {
                    Ok(Some(stored)) => servers.extend(Server::all_in(stored, &file)),
                    Ok(None) => has_a_lab = true,
                    Err(error) => missing.push(format!("A server is left out: {error:#}.")),
                }
            }
        }
        if has_a_lab && !servers.is_empty() {
            ui::warn(
                "these paths have labs, so their checks and rehearsals are left out. Merge those by themselves",
            );
        }
        if has_a_lab || servers.is_empty() {
            return Ok(None);
        }
        let servers = named(servers);
        let problems = || servers.iter().flat_map(|one| &one.signoff.problems);
        let entries = accepted.entries.iter();
        let unused = entries.filter(|entry| {
            !problems()
                .any(|one| one.accepted.is_some() && entry.matches(&[&one.id], &one.database))
        });
        Ok(Some(Self {
            unused_entries: unused
                .map(|entry| {
                    format!(
                        "The accepted entry `{}` matches nothing that can be accepted.",
                        entry.id
                    )
                })
                .collect(),
            causes: causes_of(&servers),
            servers,
            missing,
        }))
    }

    /// A missing server counts as a failed run, whatever is asked.
    pub fn decide_gate(&self, grade: Option<Grade>) -> GateAnswer {
        if !self.missing.is_empty() {
            return GateAnswer::RunFailed;
        }
        let signoffs = self.servers.iter().map(|server| &server.signoff);
        let problems = signoffs.clone().flat_map(|signoff| &signoff.problems);
        Signoff::decide_gate(grade, problems, signoffs)
    }

    pub fn blocks(&self) -> Vec<Block> {
        let by_answer = self.servers.iter();
        let by_answer = by_answer.into_group_map_by(|one| AreaState::from(one.signoff.answer()));
        let by_answer = by_answer.into_iter().sorted_by_key(|(state, _)| *state);
        let answers = by_answer.map(|(state, servers)| {
            let names = servers.iter().map(|one| one.name.clone()).collect();
            Point {
                label: Some(capitalised(&state.phrase())),
                tone: state.tone(),
                ..Point::plain(first_of(names, SERVERS_IN_A_ROW) + ".")
            }
        });
        let mut blocks = vec![
            Block::Title(format!(
                "The upgrade of {}",
                counted(self.servers.len(), "server")
            )),
            Block::Answers(answers.collect()),
        ];
        blocks.extend(Block::points(
            self.missing.iter().cloned().map(Point::plain).collect(),
        ));
        blocks.extend([self.table_of_areas(), Block::Paragraph(LEGEND.to_owned())]);
        if !self.causes.is_empty() {
            blocks.extend([
                Block::Heading("The causes".to_owned()),
                self.table_of_causes(),
            ]);
        }
        let stopping = self.causes.iter().filter(|one| one.weight == STOP);
        let remedies = stopping.map(|one| {
            let remedy = match one.has_one_remedy {
                true => one.remedy.clone(),
                false => format!(
                    "The remedies differ. For {}: {}",
                    one.objects[0], one.remedy
                ),
            };
            vec![one.cause.clone(), remedy]
        });
        let columns = [("cause", Text), ("remedy", Text)];
        blocks.extend(Table::section("What to try", &columns, remedies.collect()));
        let accepted = self.servers.iter().flat_map(|one| &one.signoff.problems);
        let reasons =
            accepted.filter_map(|one| Some(vec![one.cause.clone(), one.accepted.clone()?]));
        let columns = [("cause", Text), ("reason", Text)];
        blocks.extend(Table::section(
            "What was accepted",
            &columns,
            reasons.unique().collect(),
        ));
        let notes = self.unused_entries.iter().cloned().map(Point::plain);
        blocks.extend(Block::section("Notes", notes.collect()));
        blocks.extend([
            Block::Heading("What was tested".to_owned()),
            self.table_of_servers(),
        ]);
        blocks
    }

    fn table_of_areas(&self) -> Block {
        let titles = AreaName::ALL.iter().map(|area| match area {
            AreaName::StoredCode => "stored\ncode",
            AreaName::LoginsAndConfiguration => "logins and\nconfiguration",
            other => other.word(),
        });
        let columns = [("server", Text)].into_iter();
        let columns = columns.chain(titles.map(|title| (title, State)));
        let rows = self.servers.iter().map(|server| {
            let states = server.signoff.areas.iter().map(|area| match area.state {
                AreaState::DoNotUpgradeYet => STOP,
                AreaState::NotDecided => "open",
                AreaState::NothingFound => "ok",
                AreaState::NotChecked => "-",
            });
            let cells = [server.name.as_str()].into_iter().chain(states);
            cells.map(str::to_owned).collect()
        });
        Table::block(&columns.collect_vec(), rows)
    }

    fn table_of_causes(&self) -> Block {
        let rows = self.causes.iter().map(|one| {
            let is_everywhere = one.servers.len() == self.servers.len() && one.servers.len() > 2;
            let servers = match is_everywhere {
                true => format!("all {}", one.servers.len()),
                false => first_of(one.servers.clone(), SERVERS_IN_A_ROW),
            };
            let objects = first_of(one.objects.clone(), OBJECTS_IN_A_ROW);
            vec![one.weight.clone(), one.cause.clone(), servers, objects]
        });
        let columns = [
            ("grade", State),
            ("cause", Text),
            ("servers", Text),
            ("objects", Text),
        ];
        Table::block(&columns, rows)
    }

    fn table_of_servers(&self) -> Block {
        let rows = self.servers.iter().map(|server| {
            let Signoff {
                engine,
                tested,
                databases,
                ..
            } = &server.signoff;
            let date = tested
                .as_ref()
                .map(|one| one.started.strftime("%Y-%m-%d").to_string());
            vec![
                server.name.clone(),
                date.unwrap_or_else(|| "not recorded".to_owned()),
                format!("{} to {}", engine.baseline, engine.name),
                first_of(databases.clone(), 2),
                server.path.clone(),
            ]
        });
        let columns = [
            ("server", Text),
            ("date", Word),
            ("upgrade", Text),
            ("databases", Text),
            ("from", Text),
        ];
        Table::block(&columns, rows)
    }
}

impl Found {
    fn below(path: &Path) -> Self {
        let walk = walkdir::WalkDir::new(path).max_depth(MAX_DEPTH);
        let mut walk = walk.follow_links(true).sort_by_file_name().into_iter();
        let mut found = Self::default();
        while let Some(entry) = walk.next() {
            let is_wanted = |one: &walkdir::DirEntry| one.file_type().is_dir() || one.depth() == 0;
            let Some(entry) = entry.ok().filter(is_wanted) else {
                continue;
            };
            let file = Stored::file_at(entry.path());
            let is_a_lab = file.is_none() && LabFolder::at(entry.path()).has_a_lab();
            if (file.is_some() || is_a_lab) && entry.file_type().is_dir() {
                walk.skip_current_dir();
            }
            found.has_a_lab |= is_a_lab;
            found.files.extend(file);
        }
        found
    }
}

impl Server {
    fn all_in(stored: Stored, file: &Path) -> Vec<Self> {
        let has_its_own_name = Stored::file_at(&file.with_file_name("")).as_deref() == Some(file);
        let folder = file
            .parent()
            .filter(|one| has_its_own_name && *one != Path::new(""));
        let path = folder.unwrap_or(file).display().to_string();
        let servers = stored.into_signoffs().into_iter().map(|signoff| Self {
            name: signoff.host_name().unwrap_or(&path).to_owned(),
            path: path.clone(),
            signoff,
        });
        servers.collect()
    }
}

/// Drops what was given twice, and gives the others names that differ.
fn named(servers: Vec<Server>) -> Vec<Server> {
    let once = servers.into_iter();
    let mut servers = once
        .unique_by(|one| (one.path.clone(), one.signoff.engine.name.clone()))
        .collect_vec();
    let names = servers.iter().counts_by(|one| one.name.clone());
    let paths = servers.iter().counts_by(|one| one.path.clone());
    for server in &mut servers {
        if names[&server.name] > paths[&server.path] {
            server.name += &format!(" ({})", server.path);
        }
        if paths[&server.path] > 1 {
            server.name += &format!(" to {}", server.signoff.engine.name);
        }
    }
    servers.sort_by(|a, b| a.name.cmp(&b.name));
    servers
}

fn weight_of(problem: &SignoffProblem) -> (usize, &'static str) {
    match problem.grade {
        _ if problem.accepted.is_some() => (1, "accepted"),
        _ if problem.stops => (0, STOP),
        None => (2, "open"),
        Some(Grade::Note) => (4, Grade::Note.word()),
        Some(grade) => (3, grade.word()),
    }
}

fn causes_of(servers: &[Server]) -> Vec<FleetCause> {
    let problems = servers.iter().flat_map(|server| {
        let own = server.signoff.problems.iter();
        own.map(move |problem| (&server.name, problem))
    });
    // The worst problem of a cause comes first, and gives it its weight and its remedy.
    let by_weight = problems.sorted_by_key(|(_, one)| weight_of(one));
    let groups = by_weight.into_group_map_by(|(_, one)| (&one.cause, one.accepted.is_some()));
    let groups = groups.into_iter();
    let weighed = groups.map(|((cause, _), group)| ((weight_of(group[0].1), cause), group));
    let in_order = weighed.sorted_by_key(|(key, _)| *key);
    let causes = in_order.map(|(((_, weight), cause), group)| FleetCause {
        cause: cause.clone(),
        weight: weight.to_owned(),
        change: group.iter().find_map(|(_, one)| one.change.clone()),
        remedy: group[0].1.remedy.clone(),
        has_one_remedy: group.iter().map(|(_, one)| &one.remedy).all_equal(),
        servers: group
            .iter()
            .map(|(name, _)| (*name).clone())
            .sorted()
            .dedup()
            .collect(),
        objects: group
            .iter()
            .map(|(_, one)| one.object.clone())
            .unique()
            .collect(),
    });
    causes.collect()
}
