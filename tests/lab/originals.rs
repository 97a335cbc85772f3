//! Ways in which a mere copy can damage its original, and sources that must simply work.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::Stdio;

use crate::engines::{ROWS, WAYS, add_entry, gzipped_tar};
use crate::fixtures::{Firebird, hashes_below, open_to_write};
use crate::support::files::{Entry, files_below, zipped};
use crate::support::{Finish, Site, VERSIONS, flags, stderr_lines};

/// The hash of every file in the folder `production`.
fn production(site: &Site) -> BTreeMap<PathBuf, String> {
    hashes_below(&site.path("production"))
}

/// Makes `production/<name>.fdb` with rows, and then runs `script`, in which `@` stands for the
/// folder.
fn create(site: &Site, firebird: &Firebird, name: &str, script: &str) {
    fs::create_dir_all(site.path("production")).unwrap();
    firebird.create(
        &format!("production/{name}.fdb"),
        &format!(
            "{ROWS}{}\ncommit;",
            script.replace('@', site.path("production").to_str().unwrap())
        ),
    );
}

const EVERY_OPERATION: &str = "operations: [validate, online-validate, backup, sweep, mend]";
/// The offset of the flags in a database's header page, and one of them.
const HDR_FLAGS: usize = 42;
const HDR_ENCRYPTED: u8 = 0x40;

#[test]
fn databases_that_name_other_files_are_refused_and_their_backups_work() {
    for version in VERSIONS {
        let site = Site::without_counters();
        let firebird = site.firebird(version);
        create(
            &site,
            &firebird,
            "multi",
            "alter database add file '@/multi.2' starting at page 2000;",
        );
        create(
            &site,
            &firebird,
            "shadowed",
            "create shadow 1 '@/shadowed.shd';",
        );
        create(
            &site,
            &firebird,
            "conditional",
            "create shadow 1 conditional '@/conditional.shd';",
        );
        let mut backups = Vec::new();
        for name in ["multi", "shadowed", "conditional"] {
            let database = format!("production/{name}.fdb");
            let backup = firebird.back_up(&database, &format!("production/{name}.fbk"));
            backups.push(backup);
        }
        create(
            &site,
            &firebird,
            "locked",
            "alter database add difference file '@/locked.delta'; commit; alter database begin \
             backup;",
        );
        // No crypt plugin comes with the kits, so only this file's header says that it is
        // encrypted.
        create(&site, &firebird, "encrypted", "");
        let mut bytes = fs::read(site.path("production/encrypted.fdb")).unwrap();
        bytes[HDR_FLAGS] |= HDR_ENCRYPTED;
        site.write("production/encrypted.fdb", bytes);
        let before = production(&site);

        for (file, cause, is_in_header) in [
            ("multi.fdb", "is a multi-file database", true),
            ("locked.fdb", "is locked by nbackup", true),
            ("encrypted.fdb", "is encrypted", true),
            ("shadowed.shd", "is a shadow file", true),
            ("shadowed.fdb", "has a shadow", false),
            ("conditional.fdb", "has a shadow", false),
        ] {
            for key in ["source", "files"] {
                let matrix = format!(
                    "engines: {version}\n\
                     databases: {{ {key}: production/{file} }}\n\
                     {EVERY_OPERATION}"
                );
                let outcome = site
                    .lab(&matrix, "refused")
                    .env("FIREBIRD_BOOT_BUILD", "1")
                    .exits(2);
                outcome.says(&[cause, "gbak"]);
                assert_eq!(
                    outcome.stderr.contains("Copying"),
                    !is_in_header,
                    "{}",
                    outcome.stderr
                );
            }
        }
        site.lab(
            &format!("engines: {version}\ndatabases: {backups:?}\noperations: [sweep, restore]"),
            "lab",
        )
        .exits(0);
        assert_eq!(site.results("lab").column("copies", "records"), [5000; 3]);
        assert_eq!(production(&site), before);
    }
}

#[test]
#[cfg_attr(
    all(windows, feature = "wine"),
    ignore = "needs the Restart Manager and the real tools"
)]
fn a_database_that_an_engine_has_open_is_refused() {
    for (version, mode) in [("3.0.14", "Super"), ("5.0.4", "Classic")] {
        let site = Site::without_counters();
        let firebird = site.firebird(version);
        create(&site, &firebird, "live", "");
        let conf = firebird.root.join("firebird.conf");
        let mut conf = fs::File::options().append(true).open(conf).unwrap();
        writeln!(conf, "ServerMode = {mode}").unwrap();
        drop(conf);
        let mut engine = firebird
            .tool("isql", &["-q", "production/live.fdb"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        writeln!(
            engine.stdin.as_mut().unwrap(),
            "select 'attached' from rdb$database;"
        )
        .unwrap();
        let mut answers = BufReader::new(engine.stdout.take().unwrap()).lines();
        assert!(answers.any(|line| line.unwrap().contains("attached")));
        // A Windows engine may share its file with no reader, so the file's size and time stand for
        // its content.
        let stamp = || {
            site.path("production/live.fdb")
                .metadata()
                .map(|file| (file.len(), file.modified().unwrap()))
        };
        let before = stamp().unwrap();
        let matrix =
            format!("engines: {version}\ndatabases: production/live.fdb\noperations: validate");
        site.lab(&matrix, "lab")
            .exits(2)
            .says(&[
                "is open in",
                &format!("(process {})", engine.id()),
                "gbak -b",
            ])
            .never_says("Copying");
        assert_eq!(stamp().unwrap(), before);
        drop(engine.stdin.take());
        // isql cannot end while its output is unread.
        for _ in answers {}
        assert!(engine.wait().unwrap().success());
        site.lab(&matrix, "lab").exits(0);
    }
}

#[test]
fn a_source_that_changes_while_it_is_copied_is_refused() {
    let site = Site::new();
    create(&site, &site.firebird("5.0.4"), "busy", "");
    // On Windows, fblab refuses a source that any program holds open.
    let source = site.path("production/busy.fdb");
    // Long enough for the write below to land during the copy.
    open_to_write(&source).set_len(2 << 30).unwrap();
    let mut lab = site
        .lab(
            "engines: 5.0.4\n\
             databases: production/busy.fdb\n\
             operations: validate",
            "lab",
        )
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = stderr_lines(&mut lab);
    assert!(lines.any(|line| line.starts_with("Copying")));
    open_to_write(&source).write_all(&[1]).unwrap();
    assert!(
        lines
            .collect::<String>()
            .contains("busy.fdb changed while the lab was using it")
    );
    assert_eq!(lab.wait().unwrap().code(), Some(2));
    for file in files_below(&site.path("work")) {
        let ending = file.extension().unwrap_or_default();
        assert!(!ending.eq_ignore_ascii_case("fdb"), "{}", file.display());
    }
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs the real tools")]
fn awkward_databases_just_work() {
    for (version, via) in [
        ("3.0.14", "services"),
        ("4.0.7", "tools"),
        ("5.0.4", "services"),
    ] {
        let site = Site::new();
        let firebird = site.firebird(version);
        for (name, switches) in [
            ("readonly", &["-mode", "read_only"][..]),
            ("down", &["-shut", "full", "-force", "0"]),
        ] {
            create(&site, &firebird, name, "");
            firebird
                .tool(
                    "gfix",
                    &[switches, &[&format!("production/{name}.fdb")]].concat(),
                )
                .exits(0);
        }
        firebird.isql(&format!(
            "set sql dialect 1;\ncreate database 'production/dialect1.fdb' user ALICE;\n{ROWS}"
        ));
        create(&site, &firebird, "audit", "");
        let triggers = "\
            create exception keep_out 'keep out';\n\
            create table outside external '@/outside.txt' (line char(9));\n\
            set term ^;\n\
            create trigger audit on connect position 1 as begin execute statement 'delete from \
            t' with autonomous transaction on external '@/audit.fdb'; end^\n\
            create trigger refuse on connect position 2 as begin exception keep_out; end^\n\
            set term ;^";
        create(&site, &firebird, "triggers", triggers);
        let mut permissions = fs::metadata(site.path("production/readonly.fdb"))
            .unwrap()
            .permissions();
        permissions.set_readonly(true);
        fs::set_permissions(site.path("production/readonly.fdb"), permissions).unwrap();
        let before = production(&site);

        let names = ["readonly", "down", "dialect1", "triggers"];
        let databases = names.iter().flat_map(|name| {
            ["source", "files"]
                .map(|key| format!("{{ name: {key} {name}, {key}: production/{name}.fdb }}"))
        });
        let matrix = format!(
            "engines: {version}\n\
             databases: [{}]\n\
             operations: [online-validate, backup, sweep]\n\
             via: {via}",
            databases.collect::<Vec<_>>().join(", ")
        );
        site.lab_with_tools(&matrix, "lab")
            .exits(0)
            .prints(&["2 database triggers were made inactive"]);
        let results = site.results("lab");
        assert_eq!(results.runs().len(), 24);
        for run in results.runs() {
            assert_eq!(run["status"], "ok", "{run}");
            assert!(flags(run).is_empty(), "{run}");
        }
        assert_eq!(results.column("copies", "old_versions"), [500, 0].repeat(4));
        assert_eq!(production(&site), before);
    }
}

#[test]
fn a_users_script_cannot_reach_another_database() {
    let site = Site::without_counters();
    create(&site, &site.firebird("5.0.4"), "other", "");
    let before = production(&site);
    let block = format!(
        "execute block as begin execute statement 'delete from t' on external '{}'; end",
        site.path("production/other.fdb").display()
    );
    site.write("reach.sql", format!("set term ^;\n{block}^"));
    site.lab(
        "engines: 5.0.4\ndatabases: { generate: { sql: reach.sql } }",
        "lab",
    )
    .exits(2)
    .says(&["is not allowed by server configuration"]);
    assert_eq!(production(&site), before);
}

#[test]
fn inherited_variables_have_no_effect_and_no_password_is_stored() {
    let site = Site::without_counters();
    site.write("rows.sql", ROWS);
    let other = site.firebird("3.0.14").root;
    let before = files_below(&other);
    for via in WAYS {
        let mut lab = site.lab_with_tools(
            &format!("engines: 5.0.4\ndatabases: {{ generate: {{ sql: rows.sql }} }}\nvia: {via}"),
            via,
        );
        lab.envs(
            [
                "FIREBIRD",
                "FIREBIRD_LOCK",
                "FIREBIRD_TMP",
                "FIREBIRD_MSG",
                "ISC_PATH",
                "ICU_TIMEZONE_FILES_DIR",
            ]
            .map(|name| (name, &other)),
        );
        let outcome = lab
            .env("ISC_USER", "MALLORY")
            .env("ISC_PASSWORD", "hunter2pass")
            .exits(0);
        outcome.prints(&["V5.0.4.1812"]).never_says("hunter2pass");
    }
    assert_eq!(files_below(&other), before);
    for file in WAYS
        .iter()
        .chain(&["work"])
        .flat_map(|folder| files_below(&site.path(folder)))
    {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert!(!text.contains("hunter2pass"), "{}", file.display());
        assert!(!text.contains("MALLORY"), "{}", file.display());
    }
}

#[test]
fn work_and_out_may_hold_the_users_own_files() {
    let site = Site::without_counters();
    create(&site, &site.firebird("5.0.4"), "copy", "");
    for name in [
        "scratch/a",
        "copies/b",
        "roots/c",
        "backups/d",
        "backup.fbk",
        "notes.md",
    ] {
        site.write(&format!("production/{name}"), "mine");
    }
    let before = production(&site);
    let matrix = "engines: 5.0.4\ndatabases: production/copy.fdb\nbackup_to: production";
    site.lab(matrix, "production")
        .args(["--work", "production"])
        .exits(0);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(
            &site.path("production/fblab-data").metadata().unwrap()
        ) & 0o077,
        0
    );
    site.lab(matrix, "production")
        .exits(2)
        .says(&["already holds a lab"]);
    site.bare(&["clean", "--work", "production", "--keep", "0"])
        .exits(0);
    let after = production(&site);
    for (file, hash) in &before {
        assert_eq!(after.get(file), Some(hash));
    }
    assert!(!site.path("production/fblab-data").exists());

    site.write("mine/report.md", "mine");
    site.write("mine/fblab-data/copies/a/copy.fdb", "mine");
    site.lab(matrix, "mine")
        .exits(2)
        .says(&["already holds `report.md`"]);
    site.lab(matrix, "lab")
        .args(["--work", "mine"])
        .exits(2)
        .says(&["fblab did not make it"]);
    site.bare(&["clean", "--work", "mine"])
        .exits(2)
        .says(&["fblab did not make it"]);
    assert_eq!(files_below(&site.path("mine")).len(), 2);
}

#[track_caller]
fn assert_kit_is_refused(site: &Site, archive: Vec<u8>, cause: &str) {
    let kit = site.write("kit", archive);
    site.bare(&["kits", "verify"])
        .arg(kit)
        .exits(2)
        .prints(&[cause]);
}

#[test]
fn an_archive_cannot_write_outside_its_folder_or_fill_the_disk() {
    let site = Site::without_counters();
    let outside = site.path("outside");
    fs::create_dir(&outside).unwrap();
    let through_link = gzipped_tar(|tar| {
        add_entry(tar, "link", b"", outside.to_str());
        add_entry(tar, "link/escaped", b"x", None);
    });
    let huge = gzipped_tar(|tar| {
        let mut header = tar::Header::new_gnu();
        header.set_size(3 << 30);
        tar.append_data(&mut header, "huge", &b""[..]).unwrap();
    });
    let upwards = gzipped_tar(|tar| add_entry(tar, "a/../../../../../outside/escaped", b"x", None));
    let backslashes = zipped(vec![Entry::new("..\\..\\..\\..\\outside\\escaped", [1])]);
    let escaped = outside.join("escaped").display().to_string();
    let absolute = zipped(vec![Entry::new(escaped, [1])]);
    for archive in [upwards, backslashes, absolute] {
        assert_kit_is_refused(&site, archive, "points outside the archive");
    }
    assert_kit_is_refused(&site, through_link, "holds no Firebird");
    assert_kit_is_refused(&site, huge, "more than 2.00 GB, the limit for a kit");
    assert!(files_below(&outside).is_empty());
}
