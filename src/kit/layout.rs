//! Recognises Firebird in a tree of files and in the headers of its binaries, and says where each
//! file goes in fblab's own layout.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use goblin::elf::{Elf, header as elf};
use goblin::pe::header as pe;

use crate::firebird::installation::{Installation, MAX_BINARY, Platform, TOOLS};
use crate::firebird::versions::Build;
use crate::support::error::refuse;
use crate::support::files;

/// A kit "has tools" if it has all of these.
pub const MAINTENANCE_TOOLS: [&str; 3] = ["gfix", "gbak", "fbsvcmgr"];
/// The folders that are taken whole. Databases, logs and the site's configuration are never in
/// them.
const WHOLE_FOLDERS: [&str; 4] = ["plugins", "intl", "tzdata", "udf"];
const TOP_FILES: [&str; 2] = ["firebird.msg", "plugins.conf"];
const UNWANTED_EXTENSIONS: [&str; 4] = ["pdb", "debug", "fdb", "log"];
/// An engine lies in the `plugins` folder of its installation.
const ENGINE_DEPTH: usize = 2;

/// A layout is an installation that has been recognised and not yet copied.
pub struct Layout {
    pub installation: Installation,
    /// Where each file lies, by its relative path in fblab's layout.
    pub files: BTreeMap<PathBuf, PathBuf>,
}

/// An engine's plugin. Engines sort by their provider, so the greatest is the newest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct EngineFile {
    provider: String,
    path: PathBuf,
}

/// Looks for an installation below `tree`, at most `max_depth` folders down.
pub fn recognise(tree: &Path, max_depth: usize) -> Result<Layout> {
    let engine = newest_engine(tree, max_depth).ok_or_else(|| {
        refuse(
            "it holds no Firebird 3.0 or later: there is no engine in a `plugins` folder",
            "A kit is an official ZIP or tar.gz, a firebird-embedded wheel, or the top folder of \
             an installation.",
        )
    })?;
    let bytes = files::read(&engine.path, MAX_BINARY)?;
    let root = engine
        .path
        .ancestors()
        .nth(ENGINE_DEPTH)
        .context("an engine is inside a root")?;
    let build = Build::find(&bytes)
        .with_context(|| format!("{} does not name its build", files::name_of(&engine.path)))?;
    let mut installation = Installation {
        folder: PathBuf::new(),
        platform: platform_of(&bytes),
        build,
        provider: engine.provider,
        has_tools: false,
        tools_build: None,
    };
    let files = select_files(root, &installation)?;
    installation.has_tools = MAINTENANCE_TOOLS
        .iter()
        .all(|tool| files.contains_key(&installation.tool(tool)));
    installation.tools_build = files
        .get(&installation.tool("gbak"))
        .and_then(|gbak| build_of(gbak));
    Ok(Layout {
        installation,
        files,
    })
}

/// An installation may keep an older engine beside its own, to open old files.
fn newest_engine(tree: &Path, max_depth: usize) -> Option<EngineFile> {
    walkdir::WalkDir::new(tree)
        .max_depth(max_depth + ENGINE_DEPTH)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_map(Result::ok)
        .filter_map(|entry| {
            let provider = provider_of(entry.path())?;
            Some(EngineFile {
                provider,
                path: entry.into_path(),
            })
        })
        .max()
}

/// `plugins/libEngine13.so` and `plugins/engine13.dll` are the provider `Engine13`.
fn provider_of(file: &Path) -> Option<String> {
    let name = files::name_of(file).to_lowercase();
    let rest = name.trim_start_matches("lib").strip_prefix("engine")?;
    let (number, extension) = rest.split_once('.')?;
    let is_in_plugins = files::name_of(file.parent()?).eq_ignore_ascii_case("plugins");
    if !is_in_plugins || !["so", "dll", "dylib"].contains(&extension) {
        return None;
    }
    let number: u8 = number.parse().ok()?;
    Some(format!("Engine{number}"))
}

fn build_of(program: &Path) -> Option<Build> {
    Build::find(&files::read(program, MAX_BINARY).ok()?)
}

fn select_files(root: &Path, installation: &Installation) -> Result<BTreeMap<PathBuf, PathBuf>> {
    let mut candidates = files::within(root)?;
    for folder in ["bin", "lib"] {
        candidates.extend(files::within(&root.join(folder))?);
    }
    let mut selected = BTreeMap::new();
    for path in candidates {
        if is_whole_folder(&path, root) {
            for file in files::below(&path)? {
                if is_wanted(&file) {
                    selected.insert(file.strip_prefix(root)?.to_owned(), file);
                }
            }
        } else if let Some(destination) = destination_of(&path, installation)? {
            selected.insert(destination, path);
        }
    }
    Ok(selected)
}

fn is_whole_folder(path: &Path, root: &Path) -> bool {
    let name = files::name_of(path).to_lowercase();
    path.is_dir() && WHOLE_FOLDERS.contains(&name.as_str()) && path.parent() == Some(root)
}

fn is_wanted(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
    file.is_file()
        && !UNWANTED_EXTENSIONS
            .iter()
            .any(|unwanted| extension == *unwanted)
}

/// The file's relative path in fblab's layout. `None` if a kit does not need it.
fn destination_of(file: &Path, installation: &Installation) -> Result<Option<PathBuf>> {
    if !is_wanted(file) {
        return Ok(None);
    }
    let name = files::name_of(file).to_lowercase();
    let mut tools = TOOLS.iter().map(|tool| installation.tool(tool));
    if let Some(tool) = tools.find(|tool| files::name_of(tool) == name) {
        return Ok(Some(tool));
    }
    let is_icu_data = name.starts_with("icu") && name.ends_with(".dat");
    if TOP_FILES.contains(&name.as_str()) || name.ends_with(".dll") || is_icu_data {
        return Ok(Some(PathBuf::from(name)));
    }
    if name.contains(".so") {
        // Under its soname, a library needs none of the links that usually lead to it.
        return Ok(soname_of(file)?.map(|soname| installation.libraries().join(soname)));
    }
    Ok(None)
}

/// The file's own name serves if it has no usable soname. `None` if it is no Linux library.
fn soname_of(file: &Path) -> Result<Option<String>> {
    let bytes = files::read(file, MAX_BINARY)?;
    let Ok(library) = Elf::parse(&bytes) else {
        return Ok(None);
    };
    Ok(Some(match library.soname {
        Some(soname) if soname.contains(".so") && !soname.contains(['/', '\\']) => {
            soname.to_owned()
        }
        _ => files::name_of(file),
    }))
}

const UNKNOWN: &str = "unknown";
const MACH_O_64_MAGIC: &[u8] = &[0xcf, 0xfa, 0xed, 0xfe];
const MACH_O_CPU_X86: u8 = 7;
const MACH_O_CPU_ARM: u8 = 12;

fn platform_of(binary: &[u8]) -> Platform {
    if let Ok(header) = Elf::parse_header(binary) {
        return Platform::new("linux", elf_cpu(header.e_machine));
    }
    if let Ok(header) = pe::Header::parse(binary) {
        return Platform::new("windows", pe_cpu(header.coff_header.machine));
    }
    if let Some([cpu_type, ..]) = binary.strip_prefix(MACH_O_64_MAGIC) {
        return Platform::new("macos", mach_o_cpu(*cpu_type));
    }
    Platform::new(UNKNOWN, UNKNOWN)
}

fn elf_cpu(machine: u16) -> &'static str {
    match machine {
        elf::EM_X86_64 => "x64",
        elf::EM_386 => "x86",
        elf::EM_AARCH64 => "arm64",
        elf::EM_ARM => "arm",
        _ => UNKNOWN,
    }
}

fn pe_cpu(machine: u16) -> &'static str {
    match machine {
        pe::COFF_MACHINE_X86_64 => "x64",
        pe::COFF_MACHINE_X86 => "x86",
        pe::COFF_MACHINE_ARM64 => "arm64",
        _ => UNKNOWN,
    }
}

fn mach_o_cpu(cpu_type: u8) -> &'static str {
    match cpu_type {
        MACH_O_CPU_X86 => "x64",
        MACH_O_CPU_ARM => "arm64",
        _ => UNKNOWN,
    }
}

/// The sonames that a Linux binary asks the loader for. Any other file needs none.
pub fn needed_libraries(binary: &Path) -> Vec<String> {
    let bytes = files::read(binary, MAX_BINARY).unwrap_or_default();
    match Elf::parse(&bytes) {
        Ok(elf) => elf.libraries.iter().map(|&name| name.to_owned()).collect(),
        Err(_) => Vec::new(),
    }
}
