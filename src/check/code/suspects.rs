//! Tries each statement that no call reached, and that has the sign of a known change, by itself.
//! A change with a query of its own is tried for every statement, as a call may not show it today.
//!
//! The statement goes into an EXECUTE BLOCK, which returns each variable and each column of NEW and
//! OLD that it names, with their declared types.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;

use super::choice::constant;
use super::judging::{CallVerdict, ComparedCall, judge_calls};
use super::marks::CodeUnit;
use super::stored::StoredCode;
use crate::changes::{Change, Diagnosis, Precondition, SuspectSql};
use crate::check::engines::ReservedWords;
use crate::check::problem::{Action, Circumstances, Fault, Findings, Object, Problem};
use crate::firebird::checkpoint::Checkpoint;
use crate::firebird::connection::TransactionMode;
use crate::firebird::schema::{Name, Parameter, Routine, Schema, Table, TriggerEvent, ValueClass};
use crate::firebird::session::{Depth, Effects};
use crate::firebird::sql::{BodyStatementKind, Token, mentions_a_password, tokens};
use crate::trial::{Pair, TestStatement};

/// Code that asks for this has been written for more than one version.
const VERSION: &str = "ENGINE_VERSION";
const RESULT: &str = "FBLAB$RESULT";

/// One statement with the sign of one change.
struct Suspect<'a> {
    unit: &'a CodeUnit<'a>,
    statement: usize,
    is_reached: bool,
    change: &'static Change,
    diagnosis: Diagnosis,
    /// The name in the source for each of the block's own.
    names: Vec<(String, String)>,
}

/// One output of the block.
struct Output {
    name: String,
    declared_type: String,
    value: String,
}

/// `known` has the problems that calls have shown, which are not told again.
pub fn try_suspects(
    code: &StoredCode,
    start: &Pair<Checkpoint>,
    known: &Findings,
) -> Result<Findings> {
    let sandbox = code.sandbox();
    let told = known
        .problems
        .iter()
        .filter_map(|one| Some((&one.object, one.change()?.name)));
    let told: HashSet<(&Object, &str)> = told.collect();
    let mut suspects = Vec::new();
    let mut calls = Vec::new();
    for unit in code
        .statements
        .units
        .iter()
        .filter(|unit| code.is_marked(unit))
    {
        let object = Object::from(&unit.source.object);
        let missed = code.reached.missed_in(unit);
        let fixed_text = sandbox.fixed.sources.text_of(&unit.source.object);
        let is_edited = sandbox.fixed.edits.contains_key(&unit.source.object);
        for statement in 0..unit.body.statements.len() {
            let is_reached = missed.binary_search(&statement).is_err();
            let head = unit.head_of(statement);
            if is_edited && !fixed_text.contains(head) {
                continue;
            }
            let mut conditions = unit.body.around(statement);
            if conditions.any(|(one, _)| {
                unit.text()[one.head.clone()]
                    .to_uppercase()
                    .contains(VERSION)
            }) {
                continue;
            }
            let suspect = SuspectSql {
                source: unit.text(),
                place: unit.body.statements[statement].head.clone(),
                object: &unit.source.object,
                schema: sandbox.schema,
            };
            for (change, own_query) in sandbox.engines.upgrade.suspects_in(&suspect) {
                if (is_reached && own_query.is_none())
                    || told.contains(&(&object, change.name))
                    || !sandbox.is_in_use(&unit.source.object)
                {
                    continue;
                }
                let (block, names) = alone(sandbox.schema, unit, statement);
                let mut test = TestStatement::new(own_query.unwrap_or(block), Depth::Time);
                test.login = code.setting.logins.last().cloned();
                test.mode = Some(TransactionMode::default());
                test.effects = Effects::Isolated {
                    with_context: head.to_uppercase().contains("SET_CONTEXT"),
                };
                calls.push(ComparedCall {
                    test,
                    whole: None,
                    group: (calls.len(), Vec::new()),
                    has_made_up_values: true,
                    needs_a_row: false,
                    is_rewritten: false,
                });
                let diagnosis = Diagnosis::in_source(change, &unit.only(statement));
                suspects.push(Suspect {
                    unit,
                    statement,
                    is_reached,
                    change,
                    diagnosis,
                    names,
                });
            }
        }
    }
    let label = "Trying suspect statements by themselves";
    let verdicts = judge_calls(&sandbox.engines, start, label, &calls)?;
    let problems = suspects.into_iter().zip(verdicts);
    Ok(Findings {
        problems: problems
            .filter_map(|(one, verdict)| one.problem(code, verdict))
            .collect(),
        ..Findings::default()
    })
}

impl Suspect<'_> {
    /// A difference with another cause is none of this change's.
    fn problem(self, code: &StoredCode, verdict: CallVerdict) -> Option<Problem> {
        let engines = &code.sandbox().engines;
        let (unit, head) = (self.unit, self.unit.head_of(self.statement));
        let action = Action::Alone {
            line: unit.line_of(self.statement),
            is_reached: self.is_reached,
        };
        let is_secret = mentions_a_password(head);
        let diagnosis = Some(self.diagnosis.clone());
        let fault = match verdict {
            CallVerdict::Same { .. } => return None,
            CallVerdict::Fails(failure) => {
                let found = engines.diagnose(&failure, head, &ReservedWords::new())?;
                found.has(self.change).then_some(())?;
                let failure = if is_secret {
                    failure.without_values()
                } else {
                    failure
                };
                Fault::Fails {
                    action,
                    failure,
                    diagnosis,
                    origin: None,
                }
            }
            CallVerdict::Changed(changed) => {
                let found = engines.upgrade.explain_result(head, &changed.seen())?;
                found.has(self.change).then_some(())?;
                let mut difference = changed.difference.map(|found| found.hidden_if(is_secret));
                for column in difference.iter_mut().flat_map(|found| &mut found.columns) {
                    let own = self.names.iter().find(|(own, _)| own == column);
                    *column = own.map_or(column.clone(), |(_, name)| name.clone());
                }
                Fault::OtherResult {
                    action,
                    rows: changed.rows,
                    is_only_the_order: false,
                    difference,
                    diagnosis,
                }
            }
            _ => Fault::Untried {
                action,
                diagnosis: self.diagnosis,
            },
        };
        let is_after_alter = self
            .change
            .preconditions
            .contains(&Precondition::CompiledAgain);
        Some(Problem {
            circumstances: Circumstances {
                is_after_alter,
                ..Circumstances::default()
            },
            place: Some(unit.place_of(self.statement)),
            ..Problem::new(&unit.source.object, fault)
        })
    }
}

/// Gives the block, and the name in the source for each name that the block made up.
fn alone(schema: &Schema, unit: &CodeUnit, statement: usize) -> (String, Vec<(String, String)>) {
    let mut writer = BlockWriter {
        schema,
        unit,
        routine: schema
            .routines
            .iter()
            .find(|one| one.own_id() == unit.own_id),
        outputs: Vec::new(),
        names: Vec::new(),
    };
    let head = writer.rewritten(unit.head_of(statement));
    let is_a_return = tokens(&head).next().filter(|first| first.is("RETURN"));
    let result = writer.routine.and_then(|routine| routine.outputs.first());
    let (work, type_of_result) = match (
        unit.body.statements[statement].kind,
        is_a_return.zip(result),
    ) {
        (BodyStatementKind::Condition, _) => {
            (format!("{RESULT} = iif({head}\n, 1, 0); suspend;"), None)
        }
        (BodyStatementKind::For, _) => (format!("for {head}\ndo suspend;"), None),
        (_, Some((word, result))) => {
            let declared = type_of(schema, result);
            (
                format!("{RESULT} = {}\n; suspend;", &head[word.end()..]),
                Some(declared),
            )
        }
        _ => (format!("{head}\n; suspend;"), None),
    };
    let BlockWriter {
        outputs, mut names, ..
    } = writer;
    names.push((RESULT.to_owned(), "its value".to_owned()));
    let declarations = outputs
        .iter()
        .map(|one| format!(", {} {}", one.name, one.declared_type))
        .join("");
    let values = outputs.iter().map(|Output { name, value, .. }| {
        format!("begin {name} = {value}; when any do begin end end ")
    });
    let type_of_result = type_of_result.as_deref().unwrap_or("integer");
    let block = format!(
        "execute block returns ({RESULT} {type_of_result}{declarations}) as begin {}{work} end",
        values.collect::<String>()
    );
    (block, names)
}

/// A domain that Firebird made for a parameter is gone once a fix has altered the routine.
fn type_of(schema: &Schema, parameter: &Parameter) -> String {
    let own = parameter
        .field
        .in_sql()
        .filter(|_| parameter.domain.own.starts_with("RDB$"));
    own.unwrap_or_else(|| format!("type of {}", schema.name_in_ddl(&parameter.domain)))
}

struct BlockWriter<'a> {
    schema: &'a Schema,
    unit: &'a CodeUnit<'a>,
    routine: Option<&'a Routine>,
    outputs: Vec<Output>,
    names: Vec<(String, String)>,
}

impl BlockWriter<'_> {
    /// The statement with a variable for each column of NEW and OLD. Adds an output for each variable.
    fn rewritten(&mut self, statement: &str) -> String {
        let all: Vec<Token> = tokens(statement).collect();
        let mut text = String::new();
        let mut copied = 0;
        for (index, token) in all.iter().enumerate() {
            if token.start < copied {
                continue;
            }
            let replacement = match &all[index..] {
                [row, dot, column, ..] if (row.is("NEW") || row.is("OLD")) && dot.is(".") => {
                    let has_colon = all[..index].last().is_some_and(|last| last.is(":"));
                    let colon = if has_colon { "" } else { ":" };
                    let variable = self.variable_for(row, column);
                    variable.map(|name| (format!("{colon}{name}"), column.end()))
                }
                [event, ..]
                    if ["INSERTING", "UPDATING", "DELETING"]
                        .iter()
                        .any(|it| event.is(it)) =>
                {
                    Some(("(1 = 1)".to_owned(), event.end()))
                }
                _ => {
                    self.add_variable(token);
                    None
                }
            };
            if let Some((replacement, end)) = replacement {
                text += &statement[copied..token.start];
                text += &replacement;
                copied = end;
            }
        }
        text + &statement[copied..]
    }

    fn variable_for(&mut self, row: &Token, column: &Token) -> Option<String> {
        let column = column.name()?;
        let in_source = format!("{}.{column}", row.name()?);
        if let Some((own, _)) = self.names.iter().find(|(_, known)| *known == in_source) {
            return Some(own.clone());
        }
        let table = self.table_of_the_trigger()?;
        let class = table
            .columns
            .iter()
            .find(|one| one.name == column)?
            .field
            .class();
        let name = format!("FBLAB${}", self.names.len());
        let (table, column) = (
            self.schema.name_in_ddl(&table.name),
            self.schema.member_in_ddl(&column),
        );
        self.outputs.push(Output {
            name: name.clone(),
            declared_type: format!("type of column {table}.{column}"),
            value: constant(class).to_owned(),
        });
        self.names.push((name.clone(), in_source));
        Some(name)
    }

    fn table_of_the_trigger(&self) -> Option<&Table> {
        let mut triggers = self.schema.triggers.iter();
        match &triggers.find(|one| one.id() == self.unit.own_id)?.event {
            TriggerEvent::Row { table, .. } => self.schema.tables.get(table),
            _ => None,
        }
    }

    fn add_variable(&mut self, token: &Token) -> Option<()> {
        let own_name = token.name()?;
        let name = self.schema.member_in_ddl(&own_name);
        if self.outputs.iter().any(|output| output.name == name) {
            return None;
        }
        let text = self.unit.text();
        let mut variables = self.unit.body.variables.iter();
        let (declared_type, value) = match variables.find(|one| one.name == own_name) {
            Some(variable) => {
                let declared = &text[variable.declared_type.clone()];
                let initial = variable.initial_value.clone().map(|range| &text[range]);
                let made_up = constant(self.class_of(declared));
                (
                    declared.to_owned(),
                    initial
                        .filter(|it| !it.eq_ignore_ascii_case("null"))
                        .unwrap_or(made_up),
                )
            }
            None => {
                let routine = self.routine?;
                let mut parameters = routine.inputs.iter().chain(&routine.outputs);
                let parameter = parameters.find(|one| one.name == own_name)?;
                let declared = type_of(self.schema, parameter);
                (declared, constant(parameter.field.class()))
            }
        };
        self.outputs.push(Output {
            name,
            declared_type,
            value: value.to_owned(),
        });
        Some(())
    }

    /// Any other type takes the text of a number.
    fn class_of(&self, declared_type: &str) -> ValueClass {
        let words = tokens(declared_type).filter_map(|token| token.name());
        let words = words.filter(|word| !["TYPE", "OF", "COLUMN"].contains(&word.as_str()));
        let (first, second) = words
            .chain([String::new(), String::new()])
            .next_tuple()
            .unwrap_or_default();
        let name = Name::plain(&first);
        let domain = self
            .schema
            .domains
            .iter()
            .find(|domain| domain.name == name);
        let columns = self
            .schema
            .tables
            .get(&name)
            .into_iter()
            .flat_map(|table| &table.columns);
        let of_a_column = columns
            .filter(|one| one.name == second)
            .map(|one| one.field.class())
            .next();
        match first.as_str() {
            "DATE" => ValueClass::Date,
            "TIME" => ValueClass::Time,
            "TIMESTAMP" => ValueClass::Timestamp,
            "BOOLEAN" => ValueClass::Boolean,
            _ => of_a_column
                .or(domain.map(|one| one.class))
                .unwrap_or(ValueClass::Text),
        }
    }
}
