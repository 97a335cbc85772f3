//! Recognises Firebird in a tree of files, and says where each file goes in fblab's own layout.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use goblin::elf::{self, Elf};
use goblin::pe::header::{self as pe, Header};

use crate::error::refuse;
use crate::files;
use crate::firebird::installation::{Installation, MAX_BINARY, Platform, TOOLS};
use crate::firebird::version::Build;

/// Folders that are taken whole. Databases, logs and the site's configuration are never among them.
const FOLDERS: [&str; 4] = ["plugins", "intl", "tzdata", "udf"];

pub struct Layout {
    pub installation: Installation,
    /// Each file's place in the layout, and where it is now.
    pub files: BTreeMap<PathBuf, PathBuf>,
}

/// Looks for the engine below `tree`, at most `depth` folders down.
pub fn recognise(tree: &Path, depth: usize) -> Result<Layout> {
    let walk = walkdir::WalkDir::new(tree).max_depth(depth + 2).follow_links(true).sort_by_file_name();
    // An installation may keep an older engine beside its own, to open old files.
    let engines = walk
        .into_iter()
        .filter_map(Result::ok)
        .filter_map(|entry| Some((provider_of(entry.path())?, entry.into_path())));
    let (provider, engine) = engines.max().ok_or_else(|| {
        refuse(
            "it holds no Firebird 3.0 or later: there is no engine in a `plugins` folder",
            "A kit is an official ZIP or tar.gz, a firebird-embedded wheel, or the top folder of an installation.",
        )
    })?;
    let binary = files::read(&engine, MAX_BINARY)?;
    let root = engine.ancestors().nth(2).context("an engine is inside a root")?;
    let mut installation = Installation {
        folder: PathBuf::new(),
        platform: platform_of(&binary),
        build: Build::find(&binary).with_context(|| format!("{} does not name its build", files::name_of(&engine)))?,
        provider,
        has_tools: false,
        tools_build: None,
    };
    let files = select(root, &installation)?;
    installation.has_tools = TOOLS[..3].iter().all(|tool| files.contains_key(&installation.tool(tool)));
    installation.tools_build =
        files.get(&installation.tool("gbak")).and_then(|gbak| Build::find(&files::read(gbak, MAX_BINARY).ok()?));
    Ok(Layout { installation, files })
}

/// `plugins/libEngine13.so` and `plugins/engine13.dll` are the provider `Engine13`.
fn provider_of(file: &Path) -> Option<String> {
    let name = files::name_of(file).to_lowercase();
    let (number, ending) = name.trim_start_matches("lib").strip_prefix("engine")?.split_once('.')?;
    let is_plugin =
        files::name_of(file.parent()?).eq_ignore_ascii_case("plugins") && ["so", "dll", "dylib"].contains(&ending);
    Some(format!("Engine{}", number.parse::<u8>().ok().filter(|_| is_plugin)?))
}

fn platform_of(binary: &[u8]) -> Platform {
    if let Ok(header) = Elf::parse_header(binary) {
        let known = [
            (elf::header::EM_X86_64, "x64"),
            (elf::header::EM_386, "x86"),
            (elf::header::EM_AARCH64, "arm64"),
            (elf::header::EM_ARM, "arm"),
        ];
        return Platform::new("linux", cpu(&known, header.e_machine));
    }
    if let Ok(header) = Header::parse(binary) {
        let known =
            [(pe::COFF_MACHINE_X86_64, "x64"), (pe::COFF_MACHINE_X86, "x86"), (pe::COFF_MACHINE_ARM64, "arm64")];
        return Platform::new("windows", cpu(&known, header.coff_header.machine));
    }
    match binary {
        [0xcf, 0xfa, 0xed, 0xfe, kind, ..] => {
            Platform::new("macos", cpu(&[(7, "x64"), (12, "arm64")], u16::from(*kind)))
        }
        _ => Platform::new("unknown", "unknown"),
    }
}

fn cpu(known: &[(u16, &'static str)], machine: u16) -> &'static str {
    known.iter().find(|(code, _)| *code == machine).map_or("unknown", |(_, name)| name)
}

fn select(root: &Path, installation: &Installation) -> Result<BTreeMap<PathBuf, PathBuf>> {
    let mut candidates = files::within(root)?;
    for folder in ["bin", "lib"] {
        candidates.extend(files::within(&root.join(folder))?);
    }
    let mut selected = BTreeMap::new();
    for path in candidates {
        let name = files::name_of(&path).to_lowercase();
        let place = if path.is_dir() {
            if FOLDERS.contains(&name.as_str()) && path.parent() == Some(root) {
                for file in files::below(&path)?.into_iter().filter(|file| is_wanted(file)) {
                    selected.insert(file.strip_prefix(root)?.to_owned(), file);
                }
            }
            continue;
        } else if !is_wanted(&path) {
            continue;
        } else if let Some(tool) = TOOLS.iter().find(|tool| files::name_of(&installation.tool(tool)) == name) {
            installation.tool(tool)
        } else if ["firebird.msg", "plugins.conf"].contains(&name.as_str())
            || name.ends_with(".dll")
            || (name.starts_with("icu") && name.ends_with(".dat"))
        {
            PathBuf::from(name)
        } else if name.contains(".so") {
            // Under its soname, a library needs none of the links that usually lead to it.
            let bytes = files::read(&path, MAX_BINARY)?;
            let Ok(library) = Elf::parse(&bytes) else { continue };
            let soname = library.soname.filter(|soname| !soname.contains(['/', '\\']) && soname.contains(".so"));
            installation.libraries().join(soname.map_or(files::name_of(&path), str::to_owned))
        } else {
            continue;
        };
        selected.insert(place, path);
    }
    Ok(selected)
}

fn is_wanted(file: &Path) -> bool {
    let ending = file.extension().unwrap_or_default().to_ascii_lowercase();
    file.is_file() && !["pdb", "debug", "fdb", "log"].iter().any(|unwanted| ending == *unwanted)
}
