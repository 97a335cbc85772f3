//! The values to try for each parameter and column: from the data, from the source, and constants.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use itertools::Itertools;

use super::calls::{CallPlan, Entry, EntryKind, VALUE};
use super::choice::{constant, constants, own_value, value_in};
use super::conditions::{Wanted, columns_beside, comparisons_in};
use super::marks::StoredStatements;
use super::rows::{ROW, ROWS_FOR_A_KEY, new_keys, writable};
use super::sandbox::Sandbox;
use crate::firebird::schema::{
    Column, Domain, Name, ObjectKind, Parameter, Routine, RowEvent, Table, ValueClass,
};
use crate::firebird::sql::{mentions_a_password, quoted_name, tokens};

/// A column gives this many different values, of those in its first `SAMPLED_ROWS`.
const SAMPLED_VALUES: u32 = 60;
const SAMPLED_ROWS: u64 = 5000;
const MAX_SAMPLED_CHARACTERS: u32 = 200;
const COLUMNS_FOR_ONE_INPUT: usize = 2;

/// One parameter or column of an entry, with the values to try, as SQL.
pub struct Input {
    /// As the source names it: a parameter, or `NEW.` or `OLD.` and a column.
    pub name: String,
    pub class: ValueClass,
    /// Values from the data. Those of one row have the same index, at least for the first row.
    pub real: Vec<String>,
    /// The constants that the source compares it with, and their neighbours.
    pub compared: Vec<String>,
    /// Whether the source has its name.
    pub is_named: bool,
}

impl Input {
    /// The real value at this index, or the nearest that there is.
    pub fn usual(&self, index: usize) -> String {
        let real = self.real.get(index).or(self.real.last());
        let value = real.or(self.compared.first());
        value
            .map_or(constant(self.class), String::as_str)
            .to_owned()
    }

    /// The likeliest come first.
    pub fn all(&self) -> Vec<String> {
        let known = self.compared.iter().chain(&self.real).map(String::as_str);
        let constants = constants(self.class).iter().chain(&["null"]);
        let constants = constants.copied().filter(|_| self.name != ROW);
        known.chain(constants).unique().map(str::to_owned).collect()
    }

    pub fn value_for(&self, wanted: Wanted) -> String {
        match wanted {
            Wanted::Exactly(value) => value,
            Wanted::OtherThan(value) => {
                let real = self.real.iter().map(String::as_str);
                let mut others = real.chain(constants(self.class).iter().copied());
                let other = others.find(|other| !other.eq_ignore_ascii_case(&value));
                other.unwrap_or("null").to_owned()
            }
        }
    }
}

/// The inputs of each of these entries. The baseline is asked for the values in its columns.
pub fn inputs_of(
    sandbox: &Sandbox,
    plan: &CallPlan,
    statements: &StoredStatements,
    entries: &[usize],
) -> Result<Vec<Vec<Input>>> {
    let finder = InputFinder::new(sandbox, plan, statements);
    let drafts = entries.iter().map(|&at| finder.drafts(&plan.entries[at]));
    let drafts: Vec<Vec<Draft>> = drafts.collect();
    let columns = drafts.iter().flatten().flat_map(|draft| &draft.columns);
    let columns: Vec<&TableColumn> = columns.unique_by(|one| one.key()).collect();
    let questions = columns.iter().map(|one| one.query_of_values()).collect();
    let baseline = sandbox.engines.testers.baseline;
    let answers = baseline.answer("Looking for values to call the code with", questions)?;
    let samples = columns.iter().zip(answers);
    let samples = samples.map(|(column, texts)| (column.key(), column.literals(texts)));
    let samples: HashMap<_, Vec<String>> = samples.collect();
    let with_samples = |mut draft: Draft| {
        let sampled = draft.columns.iter().flat_map(|one| &samples[&one.key()]);
        draft.input.real.extend(sampled.unique().cloned());
        draft.input
    };
    let inputs = drafts.into_iter();
    Ok(inputs
        .map(|own| own.into_iter().map(with_samples).collect())
        .collect())
}

#[derive(Clone, Copy)]
struct TableColumn<'a>(&'a Table, &'a Column);

/// An input, and the columns that its real values are to come from.
struct Draft<'a> {
    input: Input,
    columns: Vec<TableColumn<'a>>,
}

impl<'a> TableColumn<'a> {
    fn key(&self) -> (&'a Name, &'a str) {
        (&self.0.name, &self.1.name)
    }

    /// The first row's value comes first, and then the most frequent and the latest ones.
    fn query_of_values(&self) -> String {
        let (table, column) = (self.0.name.quoted(), quoted_name(&self.1.name));
        format!(
            "select first {SAMPLED_VALUES} v from (select v, row_number() over () n from (select \
             first {SAMPLED_ROWS} cast({column} as varchar({MAX_SAMPLED_CHARACTERS})) v from \
             {table} where char_length({column}) <= {MAX_SAMPLED_CHARACTERS})) \
             group by v order by iif(min(n) = 1, 0, 1), count(*) desc, max(n) desc"
        )
    }

    /// A password is not put into a statement, which a report may show. Nor is a value that cannot
    /// be read as text.
    fn literals(&self, texts: Vec<String>) -> Vec<String> {
        let Self(table, column) = self;
        let is_binary = column.field.charset.as_deref() == Some("OCTETS");
        if texts.is_empty() || is_binary || mentions_a_password(&column.name) {
            return vec![own_value(table, column, 0)];
        }
        let literal = |text: String| match column.field.class() {
            ValueClass::Number | ValueClass::Boolean => text,
            _ => format!("'{}'", text.trim_end_matches(' ').replace('\'', "''")),
        };
        texts.into_iter().map(literal).collect()
    }
}

struct InputFinder<'a> {
    sandbox: &'a Sandbox<'a>,
    plan: &'a CallPlan<'a>,
    statements: &'a StoredStatements<'a>,
    /// The first columns of each name and of each of the user's domains, in tables with rows.
    by_name: BTreeMap<&'a str, Vec<TableColumn<'a>>>,
    by_domain: BTreeMap<&'a Name, Vec<TableColumn<'a>>>,
}

impl<'a> InputFinder<'a> {
    fn new(
        sandbox: &'a Sandbox<'a>,
        plan: &'a CallPlan<'a>,
        statements: &'a StoredStatements<'a>,
    ) -> Self {
        let mut finder = Self {
            sandbox,
            plan,
            statements,
            by_name: BTreeMap::new(),
            by_domain: BTreeMap::new(),
        };
        for table in sandbox.schema.tables.values() {
            for column in table
                .stored_columns()
                .filter(|_| sandbox.rows_of(table) > 0)
            {
                let found = TableColumn(table, column);
                finder.by_name.entry(&column.name).or_default().push(found);
                finder
                    .by_domain
                    .entry(&column.domain)
                    .or_default()
                    .push(found);
            }
        }
        finder
    }

    fn drafts(&self, entry: &Entry<'a>) -> Vec<Draft<'a>> {
        let source = self.source_of(entry);
        let mut drafts = match entry.kind {
            EntryKind::View(_) | EntryKind::ComputedColumn(..) => Vec::new(),
            EntryKind::Domain(domain) => vec![self.of_domain(domain)],
            EntryKind::Row(table, event) => self.of_row(table, event),
            EntryKind::Routine(routine) => {
                let inputs = routine.inputs.iter();
                inputs
                    .map(|one| self.of_parameter(routine, one, &source))
                    .collect()
            }
        };
        let comparisons = comparisons_in(&source);
        let names: Vec<String> = tokens(&source).filter_map(|token| token.name()).collect();
        for Draft { input, .. } in &mut drafts {
            // A check names a column without NEW.
            let plain = input
                .name
                .trim_start_matches("NEW.")
                .trim_start_matches("OLD.");
            let own = comparisons.iter().filter(|one| {
                one.name == input.name || (one.name == plain && input.name.starts_with("NEW."))
            });
            let wanted = own.flat_map(|one| [true, false].map(|it| one.value_for(it, input.class)));
            let exact = wanted.filter_map(|wanted| match wanted {
                Wanted::Exactly(value) => Some(value),
                Wanted::OtherThan(_) => None,
            });
            input.compared.extend(exact.unique());
            input.is_named = names.iter().any(|name| name == plain);
        }
        drafts
    }

    fn source_of(&self, entry: &Entry) -> String {
        let mut sources = entry.subjects.iter().map(|&at| {
            let subject = &self.plan.subjects[at];
            let unit = self.statements.unit(&subject.own_id);
            unit.map_or(self.sandbox.sources.text_of(&subject.id), |one| {
                one.own_text()
            })
        });
        sources.join("\n;")
    }

    fn of_domain(&self, domain: &Domain) -> Draft<'a> {
        let columns = self.by_domain.get(&domain.name).into_iter().flatten();
        Draft {
            input: bare_input(VALUE.to_owned(), domain.class),
            columns: columns.take(COLUMNS_FOR_ONE_INPUT).copied().collect(),
        }
    }

    /// A table has many columns, so each real value is a subquery, and nothing is sampled.
    fn of_row(&self, table: &'a Table, event: RowEvent) -> Vec<Draft<'a>> {
        let positions = |table: &Name| {
            let rows = self.sandbox.row_counts.get(table).copied().unwrap_or(1);
            let last = rows.clamp(1, SAMPLED_ROWS) - 1;
            let middle = (1..8).map(move |eighth| last * eighth / 8);
            [0, last].into_iter().chain(middle).unique()
        };
        let mut row = bare_input(ROW.to_owned(), ValueClass::Number);
        row.real = positions(&table.name)
            .map(|at| (at + 1).to_string())
            .collect();
        let mut inputs = vec![row];
        for column in writable(table) {
            let class = column.field.class();
            if event != RowEvent::Insert {
                inputs.push(bare_input(format!("OLD.{}", column.name), class));
            }
            if event != RowEvent::Delete {
                let mut input = bare_input(format!("NEW.{}", column.name), class);
                let from = column
                    .references
                    .as_ref()
                    .map_or(&table.name, |(parent, _)| parent);
                let value_at = |at| match &column.references {
                    Some((parent, key)) => value_in(parent, key, at),
                    None => own_value(table, column, at),
                };
                input.real = new_keys(table, column, self.sandbox.rows_of(table) > ROWS_FOR_A_KEY);
                input.real.extend(positions(from).skip(1).map(value_at));
                input.real.push(value_at(0));
                inputs.push(input);
            }
        }
        inputs
            .into_iter()
            .map(|input| Draft {
                input,
                columns: Vec::new(),
            })
            .collect()
    }

    fn of_parameter(&self, routine: &Routine, parameter: &Parameter, source: &str) -> Draft<'a> {
        let Sandbox { schema, .. } = self.sandbox;
        let class = parameter.field.class();
        let used = schema.dependencies.used_by(&routine.id()).iter();
        let used = used.filter(|one| matches!(one.kind, ObjectKind::Table | ObjectKind::View));
        let used = used.filter_map(|object| schema.tables.get(&object.name));
        let used = used.filter(|table| self.sandbox.may_run(&table.id()));
        let own =
            used.flat_map(|table| table.stored_columns().map(move |it| TableColumn(table, it)));
        let plain_name = parameter.name.split_once('_').map(|(_, rest)| rest);
        let namesakes = [Some(&*parameter.name), plain_name].into_iter().flatten();
        let others = namesakes.filter_map(|name| self.by_name.get(name));
        let others = others.chain(self.by_domain.get(&parameter.domain));
        let others = others.flat_map(|all| all.iter().take(COLUMNS_FOR_ONE_INPUT).copied());

        let beside = columns_beside(source, &parameter.name);
        let likenesses = |TableColumn(table, column): &TableColumn| {
            let own = (table.name.clone(), column.name.clone());
            [
                beside.contains(&column.name),
                parameter.column.as_ref() == Some(&own),
                parameter.name == column.name,
                parameter.name.ends_with(&column.name) || column.name.ends_with(&parameter.name),
                parameter.domain == column.domain,
                column.is_unique && class == ValueClass::Number,
            ]
        };
        let is_a_moment = |class| matches!(class, ValueClass::Date | ValueClass::Timestamp);
        let columns = own.chain(others).filter(|found| {
            let other = found.1.field.class();
            let is_alike = other == class || (is_a_moment(other) && is_a_moment(class));
            let has_rows = found.0.is_view() || self.sandbox.rows_of(found.0) > 0;
            is_alike && has_rows && likenesses(found).contains(&true)
        });
        let columns = columns.sorted_by_key(|found| likenesses(found).map(|is_alike| !is_alike));
        let mut input = bare_input(parameter.name.clone(), class);
        let check = self
            .sandbox
            .sources
            .text_of(&ObjectKind::Domain.named(&parameter.domain));
        let allowed = comparisons_in(check)
            .into_iter()
            .map(|one| one.value_for(true, class));
        input.compared = allowed.map(|wanted| input.value_for(wanted)).collect();
        Draft {
            input,
            columns: columns
                .unique_by(TableColumn::key)
                .take(COLUMNS_FOR_ONE_INPUT)
                .collect(),
        }
    }
}

fn bare_input(name: String, class: ValueClass) -> Input {
    Input {
        name,
        class,
        real: Vec::new(),
        compared: Vec::new(),
        is_named: false,
    }
}
