//! Chooses among several sources of a volume's counters, any of which may fail or answer with
//! nothing.

use super::counters::DiskCounters;

/// One way to read a volume's counters.
pub struct CounterSource {
    pub name: &'static str,
    pub read: Box<dyn Fn() -> Option<DiskCounters>>,
}

impl CounterSource {
    pub fn new(name: &'static str, read: impl Fn() -> Option<DiskCounters> + 'static) -> Self {
        Self {
            name,
            read: Box::new(read),
        }
    }

    /// A first reading may switch the counters on and so be all zeros. Only the one after the test
    /// read decides.
    fn is_live(&self, test_read: impl Fn() -> bool) -> bool {
        let Some(before) = (self.read)() else {
            return false;
        };
        let has_read = test_read();
        let Some(after) = (self.read)().and_then(DiskCounters::unless_zero) else {
            return false;
        };
        !has_read || after.read_bytes > before.read_bytes
    }
}

/// The first source that counts. `test_read` makes the volume read, and says whether it could.
pub fn first_live(
    mut sources: impl Iterator<Item = CounterSource>,
    test_read: impl Fn() -> bool,
) -> Option<CounterSource> {
    sources.find(|source| source.is_live(&test_read))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::rc::Rc;

    use super::*;

    /// Turns the bytes that were really read into the bytes that a source reports.
    type Reporting = fn(u64) -> Option<u64>;

    fn source(name: &'static str, reporting: Reporting, bytes: Rc<Cell<u64>>) -> CounterSource {
        CounterSource::new(name, move || {
            let read_bytes = reporting(bytes.get())?;
            Some(DiskCounters {
                reads: read_bytes.min(1),
                read_bytes,
                ..DiskCounters::default()
            })
        })
    }

    fn chosen(ioctl: Reporting, pdh: Reporting, can_read: bool) -> Option<&'static str> {
        let bytes = Rc::new(Cell::new(0));
        let sources = [
            source("ioctl", ioctl, bytes.clone()),
            source("pdh", pdh, bytes.clone()),
        ];
        let live = first_live(sources.into_iter(), || {
            bytes.set(bytes.get() + u64::from(can_read));
            can_read
        });
        live.map(|source| source.name)
    }

    #[test]
    fn counters_that_were_just_switched_on_are_taken() {
        assert_eq!(chosen(Some, Some, true), Some("ioctl"));
    }

    #[test]
    fn a_failing_zero_or_frozen_source_gives_way_to_the_next() {
        for ioctl in [|_| None, |_| Some(0), |_| Some(4096)] {
            assert_eq!(chosen(ioctl, Some, true), Some("pdh"));
            assert_eq!(chosen(ioctl, |_| Some(0), true), None);
        }
    }

    #[test]
    fn without_a_test_read_only_zeros_are_refused() {
        assert_eq!(chosen(|_| Some(0), |_| Some(4096), false), Some("pdh"));
    }
}
