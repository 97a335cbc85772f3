//! Chooses among several sources of a volume's counters, any of which may fail or answer with nothing.

use super::DiskCounters;

pub struct Source {
    pub name: &'static str,
    pub read: Box<dyn Fn() -> Option<DiskCounters>>,
}

/// The first source that counts. `stir` makes the volume read, and says whether it could. A first reading may switch
/// the counters on and so be all zeros; only the one after the stir decides.
pub fn first_live(mut sources: impl Iterator<Item = Source>, stir: impl Fn() -> bool) -> Option<Source> {
    sources.find(|source| {
        let Some(before) = (source.read)() else { return false };
        let is_stirred = stir();
        (source.read)()
            .and_then(DiskCounters::unless_zero)
            .is_some_and(|after| !is_stirred || after.read_bytes > before.read_bytes)
    })
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::rc::Rc;

    use super::*;

    /// The name of the source chosen, of an IOCTL and a PDH that each turn the bytes really read into a reading.
    fn chosen(ioctl: fn(u64) -> Option<u64>, pdh: fn(u64) -> Option<u64>, can_stir: bool) -> Option<&'static str> {
        let bytes = Rc::new(Cell::new(0));
        let sources = [("ioctl", ioctl), ("pdh", pdh)].map(|(name, reading)| {
            let bytes = bytes.clone();
            let read = move || {
                reading(bytes.get()).map(|read_bytes| DiskCounters {
                    reads: read_bytes.min(1),
                    read_bytes,
                    ..Default::default()
                })
            };
            Source { name, read: Box::new(read) }
        });
        let stir = || {
            bytes.set(bytes.get() + u64::from(can_stir));
            can_stir
        };
        first_live(sources.into_iter(), stir).map(|source| source.name)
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
