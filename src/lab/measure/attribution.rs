//! Divides what the machine and the volume did during a run between the engine and other programs.
//!
//! The volume does more for an engine than the engine asks: it reads ahead, and the file system
//! writes its own records. So the rest counts as other programs' only where their own counters show
//! it, or where it is more than the engine can have caused.

use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::Result;

use crate::host::{MachineUsage, Meter, Transfer, Volume};
use crate::results::{OthersLoad, RunRecord};
use crate::support::units::{KB, MB};

/// The file system's own reads and writes, as a share of the engine's.
const METADATA_SHARE: f64 = 0.125;
/// What read-ahead may fetch in vain, as a share of the engine's bytes. It has been seen to reach
/// 35%.
const READ_AHEAD_SHARE: f64 = 0.5;
/// Starting a process reads and writes a little besides.
const START_UP_REQUESTS: u64 = 1000;
const START_UP_BYTES: u64 = 2 * MB;
/// An engine's scattered writes cost a copy-on-write file system about twice what the probe's do.
const WRITE_COST_ALLOWANCE: u64 = 3;

/// What is known of a run besides its stored counters.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunContext {
    pub machine: Option<MachineUsage>,
    /// The bytes that the engine's own process made the disk deliver, where the OS tells.
    pub fetched_bytes: Option<u64>,
    /// The size of the file that the run reads.
    pub input_bytes: u64,
    pub page_size: u32,
    /// From `measure_write_cost`.
    pub write_cost: u64,
}

pub fn others_load(run: &RunRecord, known: RunContext) -> Option<OthersLoad> {
    let cpu_seconds = others_cpu_seconds(run, known);
    let read_bytes = others_read_bytes(run, known);
    let write_bytes = others_write_bytes(run, known);
    // A mapped file is read without any call, so the calls can be less than what is sure to be
    // theirs.
    let on_the_volume = read_bytes.unwrap_or(0) + write_bytes.unwrap_or(0);
    let call_bytes = others_calls(run, known)
        .map(|calls| on_the_volume.max(calls.read_bytes + calls.write_bytes));
    let load = OthersLoad {
        cpu_seconds,
        cpu_waiting_seconds: cpu_seconds
            .and_then(|used| others_waiting_seconds(used, known.machine?)),
        reads: others_reads(run, known),
        read_bytes,
        write_bytes,
        call_bytes,
    };
    (load != OthersLoad::default()).then_some(load)
}

fn others_cpu_seconds(run: &RunRecord, known: RunContext) -> Option<f64> {
    let machine = known.machine?;
    let rest = machine.cpu_seconds - machine.overhead_seconds - run.cpu_seconds?;
    Some(in_milliseconds(rest.max(0.0)))
}

/// Programs on cores that the engine cannot use wait too. Only the part that ran on its own cores
/// counts.
fn others_waiting_seconds(used_seconds: f64, machine: MachineUsage) -> Option<f64> {
    let part = (used_seconds / machine.others_running_seconds?).min(1.0);
    Some(in_milliseconds(machine.others_waiting_seconds? * part))
}

pub fn in_milliseconds(seconds: f64) -> f64 {
    (seconds * 1000.0).round() / 1000.0
}

/// The system's totals less the engine's.
fn others_calls(run: &RunRecord, known: RunContext) -> Option<Transfer> {
    let engines = Transfer {
        read_bytes: run.engine_read_bytes?,
        write_bytes: run.engine_write_bytes?,
    };
    Some(known.machine?.file_calls?.less(engines))
}

/// The most that other processes' accounts allow them to have done on the volume.
fn others_accounts(run: &RunRecord, known: RunContext) -> Transfer {
    known
        .machine
        .and_then(|machine| machine.others_transfer)
        .or(others_calls(run, known))
        .unwrap_or_default()
}

fn pages_asked(run: &RunRecord, known: RunContext) -> Option<u64> {
    let by_bytes = run.engine_read_bytes? / u64::from(known.page_size.max(1));
    Some(run.engine_reads?.max(by_bytes))
}

/// Read-ahead merges requests. It never makes more of them than there are pages.
fn others_reads(run: &RunRecord, known: RunContext) -> Option<u64> {
    let own_at_most = with_share(pages_asked(run, known)?, METADATA_SHARE) + START_UP_REQUESTS;
    Some(run.disk_reads?.saturating_sub(own_at_most))
}

fn others_read_bytes(run: &RunRecord, known: RunContext) -> Option<u64> {
    let delivered = run.disk_read_bytes?;
    let asked = run.engine_read_bytes?;
    let seen = others_accounts(run, known).read_bytes;
    let Some(fetched) = known.fetched_bytes else {
        let has_read_ahead = with_share(run.disk_reads?, METADATA_SHARE) < pages_asked(run, known)?;
        let own_at_most = with_share(
            asked,
            if has_read_ahead {
                READ_AHEAD_SHARE
            } else {
                METADATA_SHARE
            },
        );
        return Some(others_part(
            delivered,
            asked.min(known.input_bytes),
            own_at_most + START_UP_BYTES,
            seen,
        ));
    };
    // Some file systems read on a process's behalf from threads of their own.
    let needed = if run.case.is_cold() {
        asked.min(known.input_bytes)
    } else {
        0
    };
    let own_at_most = with_share(fetched.max(needed), METADATA_SHARE) + START_UP_BYTES;
    Some(others_part(delivered, fetched, own_at_most, seen))
}

fn others_write_bytes(run: &RunRecord, known: RunContext) -> Option<u64> {
    let written = run.engine_write_bytes?;
    let overhead = run.engine_writes? * known.write_cost * WRITE_COST_ALLOWANCE;
    let own_at_most = with_share(written, METADATA_SHARE) + overhead + START_UP_BYTES;
    let seen = others_accounts(run, known).write_bytes;
    Some(others_part(
        run.disk_write_bytes?,
        written,
        own_at_most,
        seen,
    ))
}

/// `seen` is in other processes' accounts. It may have gone to another volume, and it lacks other
/// users' processes.
fn others_part(total: u64, own: u64, own_at_most: u64, seen: u64) -> u64 {
    let sure = total.saturating_sub(own_at_most);
    let shown = total.saturating_sub(own).min(seen);
    sure.max(shown)
}

fn with_share(amount: u64, share: f64) -> u64 {
    (amount as f64 * (1.0 + share)) as u64
}

/// The bytes that the file system adds to one forced write of a page: none on ext4 and XFS, and
/// many pages on Btrfs. It writes the file `probe`, which the caller removes.
pub fn measure_write_cost(volume: &Volume, probe: &Path) -> Result<u64> {
    const PAGE: u64 = 8 * KB;
    const BATCHES: u64 = 4;
    const WRITES: u64 = 8;
    if volume.counters().is_none() {
        return Ok(0);
    }
    let mut page = vec![0; PAGE as usize];
    fastrand::fill(&mut page);
    let mut file = fs_err::File::create(probe)?;
    file.write_all(&page.repeat((2 * BATCHES * WRITES) as usize))?;
    file.sync_all()?;
    // Others may write meanwhile, so the cheapest batch is the truest.
    let mut costs = Vec::new();
    for batch in 0..BATCHES {
        let mut meter = Meter::start(volume.counters());
        for write in 0..WRITES {
            file.seek(SeekFrom::Start(2 * (write * BATCHES + batch) * PAGE))?;
            file.write_all(&page)?;
            file.sync_data()?;
        }
        if let Some(disk) = meter.total_at(volume.counters()) {
            costs.push((disk.write_bytes / WRITES).saturating_sub(PAGE));
        }
    }
    Ok(costs.into_iter().min().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis;
    use crate::analysis::fixtures;
    use crate::analysis::pressure::disturbance;
    use crate::results::{MachineLoad, incident};

    fn attributed(run: &RunRecord, known: RunContext) -> RunRecord {
        RunRecord {
            others: others_load(run, known),
            ..run.clone()
        }
    }

    fn known_of(run: &RunRecord) -> RunContext {
        RunContext {
            input_bytes: run.database_bytes,
            page_size: 8192,
            ..Default::default()
        }
    }

    #[test]
    fn the_incidents_quiet_runs_stay_usable_and_the_others_are_disturbed() {
        let runs: Vec<RunRecord> = incident::runs()
            .iter()
            .map(|run| attributed(run, known_of(run)))
            .collect();
        for run in &runs {
            let is_quiet = incident::QUIET.contains(&run.id.as_str());
            assert_eq!(
                disturbance(run, None, 0.1).is_none(),
                is_quiet,
                "{}",
                run.id
            );
            assert_eq!(
                disturbance(run, Some(&runs[0]), 0.1).is_none(),
                is_quiet,
                "{}",
                run.id
            );
        }
    }

    /// What others do during a run on Windows, per second.
    #[derive(Clone, Copy, Default)]
    struct Neighbour {
        disk_reads: u64,
        read_kb: u64,
        /// Reads that the cache answers, or that go to another volume.
        cached_mb: u64,
        busy_cores: f64,
    }

    /// One of the incident's runs on 8 cores, with the job's, the system's and the volume's totals
    /// as Windows gives them.
    fn on_windows(id: &str, neighbour: Neighbour) -> RunRecord {
        let mut run = incident::runs()
            .into_iter()
            .find(|run| run.id == id)
            .unwrap();
        let seconds = run.seconds.unwrap();
        let requests = neighbour.disk_reads * seconds as u64;
        let bytes = requests * neighbour.read_kb * KB;
        run.disk_reads = run.disk_reads.map(|own| own + requests);
        run.disk_read_bytes = run.disk_read_bytes.map(|own| own + bytes);
        run.engine_write_bytes = Some(0);
        run.cpu_seconds = Some(40.0);
        let read_bytes =
            run.engine_read_bytes.unwrap() + bytes + neighbour.cached_mb * MB * seconds as u64;
        let machine = MachineUsage {
            cores: 8,
            cpu_seconds: 50.0 + neighbour.busy_cores * seconds,
            overhead_seconds: 10.0,
            file_calls: Some(Transfer {
                read_bytes,
                write_bytes: 0,
            }),
            ..MachineUsage::default()
        };
        run.machine = Some(MachineLoad {
            cores: 8,
            cpu_seconds: machine.cpu_seconds,
            steal_seconds: None,
        });
        attributed(
            &run,
            RunContext {
                machine: Some(machine),
                ..known_of(&run)
            },
        )
    }

    /// The incident's pairs of 3.0 and 5.0.
    const PAIRS: [[&str; 2]; 3] = [["R1", "R9"], ["R6", "R10"], ["R7", "R8"]];

    fn disturbed(pair: [&str; 2], neighbours: [Neighbour; 2]) -> [bool; 2] {
        let three = on_windows(pair[0], neighbours[0]);
        let five = on_windows(pair[1], neighbours[1]);
        [
            disturbance(&three, Some(&five), 0.1).is_some(),
            disturbance(&five, Some(&three), 0.1).is_some(),
        ]
    }

    #[test]
    fn on_windows_a_neighbour_beside_either_side_disturbs_it_and_beside_both_neither() {
        let idle = Neighbour::default();
        let neighbours = [
            Neighbour {
                disk_reads: 75_000,
                read_kb: 8,
                ..idle
            },
            Neighbour {
                disk_reads: 15_000,
                read_kb: 8,
                ..idle
            },
            Neighbour {
                disk_reads: 120,
                read_kb: 1024,
                ..idle
            },
            Neighbour {
                busy_cores: 4.0,
                ..idle
            },
        ];
        for pair in PAIRS {
            assert_eq!(disturbed(pair, [idle; 2]), [false; 2], "{pair:?}");
            for (index, neighbour) in neighbours.into_iter().enumerate() {
                assert_eq!(
                    disturbed(pair, [neighbour, idle]),
                    [true, false],
                    "{pair:?} {index}"
                );
                assert_eq!(
                    disturbed(pair, [idle, neighbour]),
                    [false, true],
                    "{pair:?} {index}"
                );
                assert_eq!(
                    disturbed(pair, [neighbour; 2]),
                    [false; 2],
                    "{pair:?} {index}"
                );
            }
            assert_eq!(
                disturbed(
                    pair,
                    [
                        idle,
                        Neighbour {
                            disk_reads: 4900,
                            read_kb: 8,
                            ..idle
                        }
                    ]
                ),
                [false, true]
            );
        }
    }

    #[test]
    fn on_windows_productions_cached_reads_neither_disturb_nor_hide_the_lost_read_ahead() {
        let production = Neighbour {
            cached_mb: 300,
            ..Neighbour::default()
        };
        for pair in PAIRS {
            assert_eq!(disturbed(pair, [production; 2]), [false; 2], "{pair:?}");
            let mut runs = pair.map(|id| RunRecord {
                round: 1,
                ..on_windows(id, production)
            });
            runs[1].engine = "5.0.4".into();
            let lab = fixtures::lab(&["3.0.12", "5.0.4"], runs.to_vec());
            assert!(
                analysis::compare(&lab)[0].has(analysis::FindingName::ReadAheadLost),
                "{pair:?}"
            );
        }
    }

    /// Others' MB beside a sweep that makes 2,000 forced writes of a page.
    fn others_mb(volume_mb: u64, write_cost_kb: u64, seen_mb: u64) -> u64 {
        let run = RunRecord {
            engine_writes: Some(2000),
            engine_write_bytes: Some(16 * MB),
            disk_write_bytes: Some(volume_mb * MB),
            ..RunRecord::default()
        };
        let seen = Transfer {
            read_bytes: 0,
            write_bytes: seen_mb * MB,
        };
        let machine = MachineUsage {
            others_transfer: Some(seen),
            ..MachineUsage::default()
        };
        let known = RunContext {
            machine: Some(machine),
            write_cost: write_cost_kb * KB,
            ..Default::default()
        };
        others_write_bytes(&run, known).unwrap() / MB
    }

    #[test]
    fn a_file_systems_own_writes_are_not_a_neighbours() {
        assert_eq!([others_mb(16, 0, 0), others_mb(288, 67, 0)], [0, 0]);
    }

    #[test]
    fn a_neighbours_writes_count_whether_or_not_its_account_can_be_read() {
        assert_eq!(
            [
                others_mb(96, 0, 80),
                others_mb(96, 0, 0),
                others_mb(450, 67, 80)
            ],
            [80, 76, 80]
        );
    }

    #[test]
    fn writes_to_another_volume_do_not_count() {
        assert_eq!(others_mb(16, 0, 500), 0);
    }

    #[test]
    fn others_cpu_is_what_neither_the_engine_nor_the_kernel_used() {
        let machine = MachineUsage {
            cpu_seconds: 10.0,
            overhead_seconds: 2.0,
            others_running_seconds: Some(10.0),
            others_waiting_seconds: Some(4.0),
            ..MachineUsage::default()
        };
        let run = RunRecord {
            cpu_seconds: Some(3.0),
            ..RunRecord::default()
        };
        let others = others_load(
            &run,
            RunContext {
                machine: Some(machine),
                ..Default::default()
            },
        )
        .unwrap();
        assert_eq!(
            (others.cpu_seconds, others.cpu_waiting_seconds),
            (Some(5.0), Some(2.0))
        );
    }
}
