//! What to do about a statement's finding. A remedy is named only if it was seen to help.

use super::judged::{StatementComparison, reads_far_more};
use crate::analysis::finding::FindingName;
use crate::analysis::verdict::Verdict;

use crate::results::{Aspect, RemedyTry, TypeChange};
use crate::support::text::listed;
use crate::support::units::{counted, grouped};

const MEND_THE_EARLIER: &str = "Mend the earlier statement first.";
const NOTHING_TO_DO: &str =
    "Nothing, as long as it is no slower: it makes no more fetches than before.";
const NOTHING_TO_BRING_BACK: &str = "Its plan and its fetches show no cause, so no remedy can be \
     confirmed by them. To time a setting, add an engine with it to the matrix.";
const CHANGE_THE_APPLICATION: &str =
    "Change the statement in the application, so that it works on both engines.";
const TIME_A_PLAN_IN_A_SCRIPT: &str =
    "Give the statement its old plan with a PLAN clause, and time that in a script.";
const CHECK_THE_DRIVER: &str = "Test the application's own driver with it.";

pub fn advice_for(name: FindingName, statement: &StatementComparison, engine: &str) -> String {
    let trouble = statement.trouble();
    let has_other_work =
        statement.is_plan_changed || reads_far_more(statement.fetches, statement.baseline_fetches);
    let work = [Aspect::Plan, Aspect::Fetches];
    let [rewrite, give_a_plan] = match statement.group {
        Some(_) => [CHANGE_THE_APPLICATION, TIME_A_PLAN_IN_A_SCRIPT],
        None => [
            FindingName::StatementFails.advice(),
            FindingName::PlanChanged.advice(),
        ],
    };
    match name {
        FindingName::StatementFails if !trouble.follows.is_empty() => MEND_THE_EARLIER.to_owned(),
        // A new plan may be why it exceeds its timeout.
        FindingName::StatementFails if statement.is_plan_changed => {
            remedy_or(give_a_plan, statement, &work, engine)
        }
        FindingName::StatementFails => rewrite.to_owned(),
        FindingName::ResultChanged => {
            remedy_or(name.advice(), statement, &[Aspect::Result], engine)
        }
        FindingName::TypeChanged => {
            let changes = &trouble.type_changes;
            let mut otherwise = CHECK_THE_DRIVER;
            if changes.iter().any(|change| change.column.is_some()) {
                otherwise = name.advice();
            }
            let mut sentences = effects_on_clients(changes);
            sentences.push(remedy_or(otherwise, statement, &[Aspect::Type], engine));
            sentences.join(" ")
        }
        FindingName::PlanChanged if is_harmless(statement) => NOTHING_TO_DO.to_owned(),
        _ if !has_other_work => NOTHING_TO_BRING_BACK.to_owned(),
        _ => remedy_or(give_a_plan, statement, &work, engine),
    }
}

fn remedy_or(
    otherwise: &str,
    statement: &StatementComparison,
    aspects: &[Aspect],
    engine: &str,
) -> String {
    if let Some(remedy) = best_remedy(&statement.remedies, aspects) {
        return confirmed(remedy, engine);
    }
    match in_vain(&statement.remedies) {
        Some(tried) => format!("{tried} {otherwise}"),
        None => otherwise.to_owned(),
    }
}

fn is_harmless(statement: &StatementComparison) -> bool {
    let fetches = statement.fetches.zip(statement.baseline_fetches);
    statement.verdict != Verdict::Slower
        && fetches.is_some_and(|(fetches, baseline)| fetches <= baseline)
}

/// It brings back the most, and then disturbs the fewest other statements.
fn best_remedy<'a>(tries: &'a [RemedyTry], aspects: &[Aspect]) -> Option<&'a RemedyTry> {
    let mut helpful = Vec::new();
    for remedy in tries {
        let missing = aspects
            .iter()
            .filter(|&&aspect| !remedy.brought_back.contains(&aspect.into()))
            .count();
        if missing < aspects.len() {
            helpful.push(((missing, remedy.side_effects), remedy));
        }
    }
    let (_, best) = helpful.into_iter().min_by_key(|(flaws, _)| *flaws)?;
    Some(best)
}

fn confirmed(remedy: &RemedyTry, engine: &str) -> String {
    let action = match remedy.setting.as_str() {
        RemedyTry::FRESH_STATISTICS => "Run `SET STATISTICS` for every index.".to_owned(),
        setting => format!("Put `{setting}` in firebird.conf."),
    };
    let aspects = remedy.brought_back.iter().map(|one| format!("the {one}"));
    let mut advice = format!(
        "{action} It was tried on {engine}, and brought {} back",
        listed(&aspects.collect::<Vec<_>>())
    );
    if let Some(fetches) = remedy.fetches
        && remedy.brought_back.contains(&Aspect::Fetches.into())
    {
        advice += &format!(" ({} fetches)", grouped(fetches));
    }
    if remedy.side_effects > 0 {
        let others = counted(remedy.side_effects, "other statement");
        advice += &format!(", but it also changed {others}");
    }
    advice + "."
}

fn in_vain(tries: &[RemedyTry]) -> Option<String> {
    let settings = tries.iter().map(|remedy| format!("`{}`", remedy.setting));
    let settings: Vec<String> = settings.collect();
    (!settings.is_empty()).then(|| format!("None of those tried helped: {}.", listed(&settings)))
}

/// What these changes do to old clients, in sentences.
pub fn effects_on_clients(changes: &[TypeChange]) -> Vec<String> {
    let mut effects = Vec::new();
    for effect in changes.iter().map(effect_on_clients) {
        if !effects.iter().any(|earlier| earlier == effect) {
            effects.push(effect.to_owned());
        }
    }
    effects
}

fn effect_on_clients(change: &TypeChange) -> &'static str {
    if change.column.is_none() {
        "Old clients may run it without a cursor, and then miss its rows or fail on a second row."
    } else if change.is_to_a_new_type() {
        "Old clients, which were built for Firebird 3 or earlier, cannot read this type and fail \
         with \"Data type unknown\"."
    } else {
        "Old clients with fixed fields, such as Delphi's persistent ones, may report a mismatch \
         or cut the value."
    }
}
