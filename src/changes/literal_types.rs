//! The type that a literal is converted to, as far as the text and the schema show it.

use itertools::Itertools;

use super::fix_context::SqlText;
use super::signs::{is_any, starts_with};
use crate::firebird::schema::{Name, ObjectKind, ValueClass};
use crate::firebird::sql::Token;

const COMPARISONS: &[&str] = &["=", "<", ">", "!", "^"];
const OPERATORS: &[&str] = &["|", "+", "-", "*", "/", "COLLATE"];

impl SqlText<'_> {
    /// The type that the value from the token `first` to `last` is converted to.
    pub fn target_class(&self, first: usize, last: usize) -> Option<ValueClass> {
        let (before, after) = (self.before(first, 1), self.token(last + 1));
        if let Some(class) = class_of_a_keyword(before).filter(|_| first == last) {
            return Some(class);
        }
        if is_any(before, OPERATORS) || is_any(after, OPERATORS) {
            return None;
        }
        if self.is_a_default(first) {
            return self.class_of_a_default(first);
        }
        if after.is("AS") && self.before(first, 2).is("CAST") {
            return self.class_of_a_type(last + 2);
        }
        if let Some(operand) = self.left_operand(first) {
            return self.class_of_an_operand(operand);
        }
        if is_any(after, COMPARISONS) || after.is("BETWEEN") {
            return self.class_of_an_operand(self.right_operand(last)?);
        }
        if before.is("RETURN") {
            return self.class_of_the_result();
        }
        if is_any(before, &["THEN", "ELSE"]) && is_any(after, &["WHEN", "ELSE", "END"]) {
            let (case, end) = self.case_around(first)?;
            return self.target_class(case, end);
        }
        let is_an_item = is_any(before, &["(", ","]) && is_any(after, &[")", ","]);
        is_an_item.then(|| self.class_of_an_item(first))?
    }

    /// Whether the value of a column, a domain, a parameter or a variable starts here in its
    /// declaration, which takes only a literal or a context variable.
    pub fn is_a_default(&self, at: usize) -> bool {
        let before = self.before(at, 1);
        before.is("DEFAULT") || (before.is("=") && (at == 1 || self.declared_name(at).is_some()))
    }

    /// The index of the variable or the parameter in whose declaration a token is.
    fn declared_name(&self, at: usize) -> Option<usize> {
        let depth = self.token(at).depth;
        let earlier = (0..at).rev().take_while(|&other| {
            let token = self.token(other);
            let ends_it = token.depth == depth && is_any(token, &[";", ",", "BEGIN", "FOR"]);
            token.depth >= depth && !ends_it
        });
        let mut siblings = earlier.filter(|&other| self.token(other).depth == depth);
        siblings.find(|&other| self.declares_a_variable(other) || self.declares_a_parameter(other))
    }

    fn class_of_a_default(&self, at: usize) -> Option<ValueClass> {
        if at == 1 {
            return self.class_of_the_object();
        }
        if let Some(name) = self.declared_name(at) {
            return self.class_of_a_type(name + 1);
        }
        let mut definition = self.earlier_siblings(at).take_while(|it| !it.is(","));
        definition.find_map(class_of_a_keyword)
    }

    /// The type of the column or the domain whose source this is.
    fn class_of_the_object(&self) -> Option<ValueClass> {
        let object = self.whole.object?;
        match object.kind {
            ObjectKind::Domain => self.class_of_a_domain(&object.name.own),
            ObjectKind::Column => self.class_of_a_column(&object.name.own, object.member.as_ref()?),
            _ => None,
        }
    }

    fn class_of_the_result(&self) -> Option<ValueClass> {
        let headings = self.positions(|token| token.is("RETURNS")).into_iter();
        let headings = headings.filter(|&at| !self.token(at + 1).is("("));
        let declared = headings.map(|at| self.class_of_a_type(at + 1));
        let own = self.own_routine().and_then(|own| own.outputs.first());
        the_only(declared.chain(own.map(|result| Some(result.field.class()))))
    }

    fn class_of_a_domain(&self, name: &str) -> Option<ValueClass> {
        let mut domains = self.whole.schema.domains.iter();
        Some(domains.find(|domain| domain.name.own == name)?.class)
    }

    fn class_of_a_column(&self, table: &str, name: &str) -> Option<ValueClass> {
        let table = self.whole.schema.tables.get(&Name::plain(table))?;
        let column = table.columns.iter().find(|column| column.name == name)?;
        Some(column.field.class())
    }

    fn class_of_a_type(&self, at: usize) -> Option<ValueClass> {
        let rest = self.tokens.get(at..)?;
        if starts_with(rest, &["TYPE", "OF", "COLUMN"]) {
            return self.class_of_a_column(&rest.get(3)?.name()?, &rest.get(5)?.name()?);
        }
        if starts_with(rest, &["TYPE", "OF"]) {
            return self.class_of_a_domain(&rest.get(2)?.name()?);
        }
        let word = rest.first()?;
        class_of_a_keyword(word).or_else(|| self.class_of_a_domain(&word.name()?))
    }

    /// The last token of what a value is compared with or assigned to.
    fn left_operand(&self, value: usize) -> Option<usize> {
        let before = self.before(value, 1);
        let operator = if is_any(before, COMPARISONS) {
            value - 1 - usize::from(is_any(self.before(value, 2), COMPARISONS))
        } else if before.is("BETWEEN") {
            value - 1
        } else if before.is("AND") {
            let is_a_joint = |token: &Token| is_any(token, &["AND", "OR", "BETWEEN", ";"]);
            let joint = self.tokens[..value - 1].iter().rposition(is_a_joint);
            joint.filter(|&at| self.token(at).is("BETWEEN"))?
        } else {
            return None;
        };
        self.operand_before(operator)
    }

    fn operand_before(&self, operator: usize) -> Option<usize> {
        operator.checked_sub(1 + usize::from(self.before(operator, 1).is("NOT")))
    }

    /// The last token of the name that a value is compared with.
    fn right_operand(&self, value: usize) -> Option<usize> {
        let is_a_sign =
            |token: &Token| is_any(token, COMPARISONS) || is_any(token, &[":", "BETWEEN"]);
        let name = (value + 1..self.tokens.len()).find(|&at| !is_a_sign(self.token(at)))?;
        Some(name + 2 * usize::from(self.token(name + 1).is(".")))
    }

    /// The type of the name or the cast that ends at this token, unless that is part of a text.
    fn class_of_an_operand(&self, at: usize) -> Option<ValueClass> {
        let (before, token) = (self.before(at, 1), self.token(at));
        if token.is(")") && self.before(at, 2).is("AS") {
            return self.class_of_a_type(at - 1);
        }
        let length = 1 + usize::from(before.is(":")) + 2 * usize::from(before.is("."));
        if self.before(at, length).is("|") || is_any(self.token(at + 1), &["|", "("]) {
            return None;
        }
        let name = token.name()?;
        match name.as_str() {
            "VALUE" => self.class_of_the_object(),
            "CURRENT_DATE" => Some(ValueClass::Date),
            "CURRENT_TIME" | "LOCALTIME" => Some(ValueClass::Time),
            "CURRENT_TIMESTAMP" | "LOCALTIMESTAMP" => Some(ValueClass::Timestamp),
            _ => self.class_of_a_name(&name, before),
        }
    }

    /// All variables and columns that the name may stand for must agree.
    fn class_of_a_name(&self, name: &str, before: &Token) -> Option<ValueClass> {
        let mut classes = Vec::new();
        if !before.is(".") {
            let places = self.places_of(name).into_iter();
            let declarations =
                places.filter(|&at| self.declares_a_variable(at) || self.declares_a_parameter(at));
            classes.extend(declarations.map(|at| self.class_of_a_type(at + 1)));
            classes.extend(self.own_parameter(name).map(|one| Some(one.field.class())));
        }
        if !before.is(":") {
            let columns = self.columns_named(name).into_iter();
            classes.extend(columns.map(|column| Some(column.field.class())));
        }
        the_only(classes)
    }

    fn case_around(&self, at: usize) -> Option<(usize, usize)> {
        let unmatched = |places: &mut dyn Iterator<Item = usize>, wanted: &str, other: &str| {
            let mut open = 1;
            for place in places {
                open += i32::from(self.token(place).is(other));
                open -= i32::from(self.token(place).is(wanted));
                if open == 0 {
                    return Some(place);
                }
            }
            None
        };
        let case = unmatched(&mut (0..at).rev(), "CASE", "END")?;
        Some((
            case,
            unmatched(&mut (at..self.tokens.len()), "END", "CASE")?,
        ))
    }

    /// The type of a value that is one item between brackets.
    fn class_of_an_item(&self, at: usize) -> Option<ValueClass> {
        let open = self.opening_bracket(at)?;
        let index = self.earlier_siblings(at).filter(|it| it.is(",")).count();
        let head = self.before(open, 1);
        if is_any(head, &["COALESCE", "IIF"]) {
            return self.target_class(open - 1, self.closing_bracket(open)?);
        }
        if head.is("IN") {
            return self.class_of_an_operand(self.operand_before(open - 1)?);
        }
        if head.is("VALUES") {
            return self.class_of_an_inserted_value(open - 1, index);
        }
        let is_a_table = self.before(open, 2).is("INTO");
        let routines = self.routines_named(head).filter(|_| !is_a_table);
        the_only(routines.map(|routine| Some(routine.inputs.get(index)?.field.class())))
    }

    fn class_of_an_inserted_value(&self, values: usize, index: usize) -> Option<ValueClass> {
        let into = self.tokens[..values].iter().rposition(|it| it.is("INTO"))?;
        let table = self.token(into + 1).name()?;
        if !self.before(values, 1).is(")") {
            let table = self.whole.schema.tables.get(&Name::plain(table))?;
            return Some(table.stored_columns().nth(index)?.field.class());
        }
        let list = &self.tokens[self.opening_bracket(values - 2)? + 1..values - 1];
        let column = list.split(|token| token.is(",")).nth(index)?.last()?;
        self.class_of_a_column(&table, &column.name()?)
    }
}

fn class_of_a_keyword(word: &Token) -> Option<ValueClass> {
    match word.text.to_ascii_uppercase().as_str() {
        "DATE" => Some(ValueClass::Date),
        "TIME" => Some(ValueClass::Time),
        "TIMESTAMP" => Some(ValueClass::Timestamp),
        _ => None,
    }
}

fn the_only(classes: impl IntoIterator<Item = Option<ValueClass>>) -> Option<ValueClass> {
    classes.into_iter().all_equal_value().ok()?
}
