//! One thing for the baseline, and one for the engine that is compared with it.

use anyhow::Result;

use serde::{Deserialize, Serialize};

use crate::support::parallel;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pair<T> {
    pub baseline: T,
    pub engine: T,
}

impl<T> Pair<T> {
    pub fn new(baseline: T, engine: T) -> Self {
        Self { baseline, engine }
    }

    pub fn as_ref(&self) -> Pair<&T> {
        Pair::new(&self.baseline, &self.engine)
    }

    pub fn as_mut(&mut self) -> Pair<&mut T> {
        Pair::new(&mut self.baseline, &mut self.engine)
    }

    /// The baseline's thing comes first.
    pub fn both(self) -> [T; 2] {
        [self.baseline, self.engine]
    }

    pub fn zip<U>(self, other: Pair<U>) -> Pair<(T, U)> {
        Pair::new((self.baseline, other.baseline), (self.engine, other.engine))
    }

    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Pair<U> {
        Pair::new(convert(self.baseline), convert(self.engine))
    }

    /// Works on the baseline's side, and then on the engine's.
    pub fn try_map<U>(self, mut work: impl FnMut(T) -> Result<U>) -> Result<Pair<U>> {
        Ok(Pair::new(work(self.baseline)?, work(self.engine)?))
    }

    /// Works on both sides at the same time.
    pub fn in_parallel<U: Send>(&self, work: impl Fn(&T) -> Result<U> + Sync) -> Result<Pair<U>>
    where
        T: Sync,
    {
        std::thread::scope(|scope| {
            let baseline = scope.spawn(|| work(&self.baseline));
            let engine = work(&self.engine);
            Ok(Pair::new(parallel::join(baseline)?, engine?))
        })
    }
}

impl<T> Pair<Option<T>> {
    /// Gives `None` unless both sides have a value.
    pub fn transpose(self) -> Option<Pair<T>> {
        Some(Pair::new(self.baseline?, self.engine?))
    }
}

impl<T> Pair<Vec<T>> {
    /// Pairs the items that have the same index.
    pub fn into_pairs(self) -> Vec<Pair<T>> {
        let items = self.baseline.into_iter().zip(self.engine);
        items
            .map(|(baseline, engine)| Pair::new(baseline, engine))
            .collect()
    }
}
