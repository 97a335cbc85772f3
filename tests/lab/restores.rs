//! A restore that is not whole is an error with its cause, never a small fast database.

use std::fs;

use crate::engines::{ROWS, WAYS, copies};
use crate::support::files::offset_of;
use crate::support::{Finish, Site, VERSIONS};

fn replace_in(site: &Site, backup: &str, old: &[u8], new: &[u8]) {
    let mut bytes = fs::read(site.path(backup)).unwrap();
    let at = offset_of(&bytes, old).unwrap();
    bytes[at..at + old.len()].copy_from_slice(new);
    site.write(backup, bytes);
}

fn backup_of(script: &str) -> Site {
    let site = Site::without_counters();
    site.firebird("3.0.14").create("a.fdb", script);
    site.firebird("3.0.14").back_up("a.fdb", "a.fbk");
    site
}

#[test]
fn a_truncated_backup_is_an_error_wherever_it_was_cut() {
    let site = backup_of(ROWS);
    let whole = fs::read(site.path("a.fbk")).unwrap();
    for length in [300, whole.len() / 2, whole.len() - 2048] {
        site.write("cut.fbk", &whole[..length]);
        for version in VERSIONS {
            site.lab(&format!("engines: {version}\ndatabases: cut.fbk"), "lab")
                .exits(2)
                .says(&["The backup is truncated or damaged"]);
        }
        for via in WAYS {
            site.lab_only_through(via, "engines: 5.0.4\ndatabases: cut.fbk", "lab")
                .exits(2)
                .says(&["truncated or damaged"]);
        }
    }
    assert!(copies(&site).is_empty());
    assert!(!site.path("lab").exists());
    site.write("text.fbk", "not a backup");
    site.lab("engines: 5.0.4\ndatabases: text.fbk", "lab")
        .exits(2)
        .says(&["neither a Firebird database nor a gbak backup"]);
}

#[test]
fn an_index_that_cannot_be_built_is_an_error_and_one_that_was_off_is_not() {
    let site = backup_of(
        "create table t (word varchar(9), n integer); create unique index once on t (word); \
         create index idle on t (n);\n\
         alter index idle inactive; commit; insert into t values ('first', 1); \
         insert into t values ('other', 2); commit;",
    );
    site.lab(
        "engines: 5.0.4\ndatabases: a.fbk\noperations: validate",
        "whole",
    )
    .exits(0);
    replace_in(&site, "a.fbk", b"other", b"first");
    for version in VERSIONS {
        site.lab(&format!("engines: {version}\ndatabases: a.fbk"), "lab")
            .exits(2)
            .says(&["ONCE", "The data breaks a constraint or an index"]);
    }
}

#[test]
fn malformed_text_is_explained_and_restore_switches_mend_it() {
    let site = backup_of(
        "create table t (word varchar(9) character set unicode_fss); commit; insert into t \
         values ('Muller'); commit;",
    );
    replace_in(&site, "a.fbk", b"Muller", b"M\xfcller");
    site.write(
        "check.sql",
        "select 1 / count(*) from t where word = 'Müller';",
    );
    let matrix = |more: &str| {
        format!(
            "engines: {VERSIONS:?}\n\
             databases: {{ source: a.fbk, {more} }}\n\
             operations: [validate, restore]"
        )
    };
    site.lab(&matrix(""), "lab")
        .exits(2)
        .says(&["Malformed string", "restore_switches: -fix_fss_data"]);
    site.lab_with_tools(
        &matrix("restore_switches: -fix_fss_d WIN1252, prepare: check.sql"),
        "lab",
    )
    .exits(0);
    site.lab(&matrix("restore_switches: -rep"), "other")
        .exits(2)
        .says(&["`-rep` is not a restore switch that fblab passes on"]);
}

#[test]
fn pages_of_1024_bytes_are_rounded_up_with_a_note() {
    let site = backup_of(ROWS);
    // The attribute, the length of its value, and the value: 8192 becomes 1024.
    const ATT_PAGE_SIZE: u8 = 5;
    replace_in(
        &site,
        "a.fbk",
        &[ATT_PAGE_SIZE, 4, 0, 0x20, 0, 0],
        &[ATT_PAGE_SIZE, 4, 0, 4, 0, 0],
    );
    let outcome = site
        .lab(
            &format!("engines: {VERSIONS:?}\ndatabases: a.fbk\noperations: validate"),
            "lab",
        )
        .exits(0);
    outcome.prints(&["pages of 1024 bytes. They were rounded up to 4096"]);
    assert_eq!(site.results("lab").column("copies", "page_size"), [4096; 3]);
}

#[test]
fn stored_code_that_only_a_newer_engine_knows_is_named_as_that() {
    let site = Site::without_counters();
    let procedure = "set term ^; create procedure p returns (n integer) as begin \
                     for select id from t where id in (1, 2, 3) into n do suspend; end^ commit^";
    site.firebird("5.0.4")
        .create("a.fdb", &format!("{ROWS}{procedure}"));
    site.firebird("5.0.4").back_up("a.fdb", "a.fbk");
    let matrix = "engines: [4.0.7, 5.0.4]\ndatabases: a.fbk\noperations: validate";
    site.lab(matrix, "lab")
        .exits(2)
        .says(&["on `4.0.7`", "made by a newer Firebird"])
        .never_says("truncated");
    site.lab(&matrix.replace("4.0.7, ", ""), "lab").exits(0);
}

#[test]
#[cfg_attr(windows, ignore = "the ICU in the Windows kit of 3.0 has no locales")]
fn a_missing_icu_collation_is_explained() {
    let site = backup_of(
        "create collation english for utf8 from unicode 'LOCALE=en_US'; commit;\n\
         create table t (word varchar(9) character set utf8 collate english); \
         create index by_word on t (word); commit;",
    );
    replace_in(&site, "a.fbk", b"en_US", b"zz_ZZ");
    for version in VERSIONS {
        site.lab(&format!("engines: {version}\ndatabases: a.fbk"), "lab")
            .exits(2)
            .says(&["is not installed", "needs a collation or an ICU version"]);
    }
}

/// Compiles the C file `source` to `library`, and installs that in the site's Firebird 3.0.
#[cfg(target_os = "linux")]
fn install_udf(site: &Site, source: &std::path::Path, library: &str) {
    std::process::Command::new("cc")
        .args(["-shared", "-fPIC", "-o"])
        .arg(site.path(library))
        .arg(source)
        .exits(0);
    let compiled = fs::read(site.path(library)).unwrap();
    site.write(&format!("firebird-3.0.14/UDF/{library}"), compiled);
}

#[cfg(target_os = "linux")]
#[test]
fn a_missing_udf_is_explained_and_can_be_added_to_the_kit() {
    let site = Site::without_counters();
    let firebird = site.firebird("3.0.14");
    let source = site.write("twice.c", "int twice(int *n) { return 2 * *n; }");
    install_udf(&site, &source, "twice.so");
    let udf = "\
        declare external function twice integer returns integer by value entry_point 'twice' \
        module_name 'twice';";
    firebird.create(
        "a.fdb",
        &format!("{ROWS}{udf} commit; create index doubled on t computed by (twice(id)); commit;"),
    );
    firebird.back_up("a.fdb", "a.fbk");
    for version in VERSIONS {
        let matrix = |more: &str| {
            format!(
                "engines: {{ version: {version}, {more} }}\n\
                 databases: a.fbk\n\
                 operations: [validate, backup]"
            )
        };
        site.lab(&matrix(""), version)
            .exits(2)
            .says(&["needs a UDF library", "add_files"]);
        site.lab(&matrix("add_files: { file: twice.so, to: UDF }"), version)
            .exits(0)
            .prints(&["Added: UDF/twice.so"]);
    }
    assert!(
        !crate::support::files::files_below(&site.wheels())
            .iter()
            .any(|file| file.ends_with("twice.so"))
    );
}

/// A backup from 3.0 of `script`, which may use the UDF `half`. Its library is `site_udf.so`.
#[cfg(target_os = "linux")]
fn backup_with_a_udf(script: &str) -> Site {
    let site = Site::without_counters();
    let firebird = site.firebird("3.0.14");
    let source = site.write("half.c", "int half(int *n) { return *n / 2; }");
    install_udf(&site, &source, "site_udf.so");
    let udf = "declare external function half integer returns integer by value entry_point 'half' \
         module_name 'site_udf';";
    firebird.create("a.fdb", &format!("{ROWS}{udf} commit; {script}"));
    firebird.back_up("a.fdb", "a.fbk");
    site
}

#[cfg(target_os = "linux")]
const WITH_THE_UDF: &str = "\
    engines: [{ version: 4.0.7, add_files: &udf { file: site_udf.so, to: UDF } }, \
    { version: 5.0.4, add_files: *udf }]\n\
    databases: a.fbk\n\
    operations: validate";

#[cfg(target_os = "linux")]
#[test]
fn a_restores_warning_is_a_finding_in_the_summary_also_from_the_cache() {
    const WARNING: &str = "function HALF is not defined";
    let site = backup_with_a_udf(
        "set term ^; create procedure p returns (n integer) as begin n = half(4); suspend; end^ \
         commit^",
    );
    for out in ["first", "cached"] {
        let mut lab = site.lab(
            "engines: [3.0.14, 5.0.4]\n\
             databases: a.fbk\n\
             operations: [validate, restore]",
            out,
        );
        lab.arg("--fail-on=restore-warning")
            .exits(1)
            .prints(&[WARNING]);
        let summary = site.results(out).json["summary"].to_string();
        assert!(summary.contains("restore-warning"), "{summary}");
        assert!(summary.contains(WARNING), "{summary}");
    }
    site.bare(&["bundle", "first"]).exits(0);
    assert!(
        crate::bundles::entries(&site, "bundle.zip")
            .values()
            .all(|text| !text.contains("HALF"))
    );
    site.lab(
        "engines: 5.0.4\ndatabases: a.fbk\noperations: validate",
        "alone",
    )
    .exits(0)
    .prints(&["restore-warning", WARNING]);

    let mended = site
        .lab(WITH_THE_UDF, "mended")
        .arg("--fail-on=restore-warning")
        .exits(0);
    mended.prints(&["UdfAccess = Restrict UDF"]);
    assert!(!mended.stdout.contains("stock"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_column_that_needs_a_udf_is_refused_with_engine_table_and_remedy() {
    let site = backup_with_a_udf(
        "create table a (id integer); alter table t add h computed by (half(id)); commit;",
    );
    let outcome = site.lab("engines: 5.0.4\ndatabases: a.fbk", "lab").exits(2);
    outcome.says(&[
        "on `5.0.4`",
        "the table T:",
        "function HALF is not defined",
        "add_files",
    ]);
    site.lab(WITH_THE_UDF, "lab").exits(0);
    site.lab(&WITH_THE_UDF.replace("a.fbk", "a.fdb"), "from-the-file")
        .exits(0);
}
