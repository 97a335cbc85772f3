//! Each job's two forms against the bytes and words that the engines are known to accept.

use std::path::Path;

use super::*;

#[test]
fn a_sweep_names_its_workers_both_ways() {
    let job = Job::sweep(Path::new("a"), Some(4));
    assert_eq!(job.tool_line(), "gfix -sweep -parallel 4 -user SYSDBA a");
    let request = [3, 106, 1, 0, b'a', 108, 2, 0, 0, 0, 52, 4, 0, 0, 0];
    assert_eq!(job.service_request().block(), request);
}

#[test]
fn a_backup_fires_no_trigger_and_collects_garbage_only_if_asked() {
    for (collects_garbage, action, low_bits) in [(false, "-b -g", 8), (true, "-b", 0)] {
        let options = BackupOptions {
            workers: None,
            collects_garbage,
        };
        let job = Job::backup(Path::new("a"), Path::new("b"), options);
        assert_eq!(
            job.tool_line(),
            format!("gbak {action} -nodbtriggers -user SYSDBA a b")
        );
        let request = [1, 106, 1, 0, b'a', 5, 1, 0, b'b', 108, low_bits, 0x80, 0, 0];
        assert_eq!(job.service_request().block(), request);
    }
}

#[test]
fn a_restore_makes_no_shadow_and_passes_its_switches_on() {
    let options = RestoreOptions {
        page_size: Some(8192),
        switches: vec![
            RestoreSwitch::NoValidity,
            RestoreSwitch::SkipData("T".to_owned()),
        ],
        ..RestoreOptions::default()
    };
    let job = Job::restore(Path::new("b"), Path::new("a"), &options);
    let line =
        "gbak -c -k -mode read_write -page_size 8192 -no_validity -skip_data T -user SYSDBA b a";
    assert_eq!(job.tool_line(), line);
    let files: &[u8] = &[2, 106, 1, 0, b'a', 5, 1, 0, b'b'];
    let switches: &[u8] = &[12, 40, 8, 1, 0, b'T', 10, 0, 0x20, 0, 0, 108, 0, 0x26, 0, 0];
    assert_eq!(job.service_request().block(), [files, switches].concat());
}
