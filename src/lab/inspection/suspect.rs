//! A statement whose result differs between the sides, while repetitions put that to the test.
//!
//! All executions of a trace's group are judged together. One that fails by chance or varies would
//! hide the others, so each execution that differs is followed by itself too.

use super::execution::Outcome;
use crate::results::ResultCheck;
use crate::trial::{Judgement, Pair};

/// An execution may fail by chance in this many repetitions.
const MAX_MISSES: u8 = 2;

pub struct Suspect {
    pub judgement: Judgement,
    /// The one execution that the judgement is about, once the whole group has proved to vary.
    pub narrowed: Option<usize>,
    /// The executions that have differed in the same way so far.
    steady: Vec<DifferingExecution>,
    /// What the whole group has come to, if it is narrowed.
    of_the_whole: ResultCheck,
}

struct DifferingExecution {
    index: usize,
    hashes: Pair<u64>,
    misses: u8,
}

impl Suspect {
    pub fn new(first: Pair<&Outcome>) -> Self {
        let count = first.baseline.hashes.len();
        let differing = (0..count).filter_map(|index| {
            let hashes = hashes_of(first, index).filter(|both| both.baseline != both.engine)?;
            Some(DifferingExecution {
                index,
                hashes,
                misses: 0,
            })
        });
        let mut judgement = Judgement::default();
        judgement.step(first.map(|side| &side.observation));
        Self {
            judgement,
            narrowed: None,
            steady: differing.collect(),
            of_the_whole: ResultCheck::Varies,
        }
    }

    pub fn differing_executions(&self) -> usize {
        self.steady.len()
    }

    /// Takes one more execution of each side. Returns whether chance decides what the statement does.
    pub fn step(&mut self, again: Pair<&Outcome>) -> bool {
        self.steady.retain_mut(|one| {
            let hashes = hashes_of(again, one.index);
            one.misses += u8::from(hashes.is_none());
            hashes.map_or(one.misses <= MAX_MISSES, |hashes| hashes == one.hashes)
        });
        let has_ended = again.map(Outcome::digest).transpose().is_some();
        if self.narrowed.is_none() || has_ended {
            self.judgement.step(again.map(|side| &side.observation));
        }
        let is_random = self.judgement.varies_in_a_count();
        if self.narrowed.is_none() {
            self.of_the_whole = self.judgement.result();
        }
        let first_steady = self.steady.first().map(|one| one.index);
        if !self.of_the_whole.is_changed() && self.narrowed != first_steady {
            self.narrowed = first_steady;
            self.judgement = Judgement::default();
        }
        is_random
    }

    pub fn result(&self) -> ResultCheck {
        match self.narrowed {
            Some(_) => ResultCheck::OtherValues,
            None if self.judgement.has_begun() => self.judgement.result(),
            None => self.of_the_whole,
        }
    }
}

fn hashes_of(outcomes: Pair<&Outcome>, index: usize) -> Option<Pair<u64>> {
    outcomes.map(|side| *side.hashes.get(index)?).transpose()
}
