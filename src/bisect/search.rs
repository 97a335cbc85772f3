//! Which kit to try next. Kits go by their position, and the first one is good.

use std::collections::BTreeMap;

/// What a lab said of one kit, against the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Good,
    Bad,
    /// It did not start, or its lab stayed undecided.
    Skipped,
}

/// Where a search stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Try(usize),
    /// Every kit between the two is skipped. With no bad kit, so is every kit after the good one.
    Done {
        last_good: usize,
        first_bad: Option<usize>,
    },
}

/// The newest kit that gives an answer comes first. Then each step halves the kits that are left.
pub fn next_step(kits: usize, marks: &BTreeMap<usize, Mark>) -> Step {
    let with = |wanted| {
        marks
            .iter()
            .filter(move |(_, mark)| **mark == wanted)
            .map(|(kit, _)| *kit)
    };
    let first_bad = with(Mark::Bad).min();
    let end = first_bad.unwrap_or(kits);
    let last_good = with(Mark::Good).filter(|&kit| kit < end).max().unwrap_or(0);
    let open: Vec<usize> = (last_good + 1..end)
        .filter(|kit| !marks.contains_key(kit))
        .collect();
    let next = match first_bad {
        Some(_) => open.get(open.len() / 2),
        None => open.last(),
    };
    next.map_or(
        Step::Done {
            last_good,
            first_bad,
        },
        |&kit| Step::Try(kit),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Gives the end of the search, and the number of kits that it tried.
    fn search(kits: usize, first_bad: usize, skipped: &[usize]) -> (Step, usize) {
        let mut marks = BTreeMap::new();
        while let Step::Try(kit) = next_step(kits, &marks) {
            let mark = match kit {
                _ if skipped.contains(&kit) => Mark::Skipped,
                _ if kit < first_bad => Mark::Good,
                _ => Mark::Bad,
            };
            assert_eq!(marks.insert(kit, mark), None);
        }
        (next_step(kits, &marks), marks.len())
    }

    #[test]
    fn any_of_sixteen_kits_is_found_in_five_tries() {
        for first_bad in 1..16 {
            let (end, tries) = search(16, first_bad, &[]);
            let found = Step::Done {
                last_good: first_bad - 1,
                first_bad: Some(first_bad),
            };
            assert_eq!(end, found);
            assert!(tries <= 5, "{tries} for {first_bad}");
        }
    }

    #[test]
    fn a_good_last_kit_ends_the_search() {
        assert_eq!(
            search(16, 99, &[15]),
            (
                Step::Done {
                    last_good: 14,
                    first_bad: None
                },
                2
            )
        );
    }

    proptest! {
        #[test]
        fn skipped_kits_widen_the_answer_by_no_more_than_themselves(
            first_bad in 1..40_usize,
            skipped in prop::collection::vec(1..30_usize, 0..20),
        ) {
            let answers = |kit: &usize| !skipped.contains(kit);
            let expected = Step::Done {
                last_good: (0..first_bad.min(30)).rfind(answers).unwrap(),
                first_bad: (first_bad..30).find(answers),
            };
            prop_assert_eq!(search(30, first_bad, &skipped).0, expected);
        }
    }
}
