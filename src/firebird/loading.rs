//! Why Windows does not load an engine, and what to do about it.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use goblin::pe::PE;

use super::conditions::Condition;
use super::failure::Failure;
use super::installation::{Installation, MAX_BINARY, TOOLS};
use crate::host::{self, LoadFault};
use crate::support::error::refuse;
use crate::support::files;

/// How the libraries of Microsoft's two C++ runtimes are named.
const RUNTIME_2010: [&str; 2] = ["msvcr100", "msvcp100"];
const RUNTIME_2015: [&str; 2] = ["vcruntime14", "msvcp14"];

/// The loader's fault behind `error`, if there is one.
pub fn fault_in(error: &anyhow::Error) -> Option<LoadFault> {
    if let Some(code) = error
        .downcast_ref::<io::Error>()
        .and_then(io::Error::raw_os_error)
    {
        return host::load_fault(code);
    }
    [LoadFault::Blocked, LoadFault::MissingLibrary]
        .into_iter()
        .find(|&fault| Failure::shows(error, Condition::NotLoaded(fault)))
}

/// `root` is the kit as it lies in its private root. The result can be downcast to the fault.
pub fn refusal(fault: LoadFault, error: &anyhow::Error, root: &Installation) -> anyhow::Error {
    let remedy = match fault {
        LoadFault::Blocked => blocked_remedy(root),
        LoadFault::MissingLibrary => missing_remedy(&missing_libraries(root), &root.platform.cpu),
    };
    refuse(format!("{}: {error:#}", root.build.name), remedy).context(fault)
}

fn blocked_remedy(root: &Installation) -> String {
    let roots = root.folder.parent().unwrap_or(&root.folder).display();
    format!(
        "fblab runs a private copy of the engine with two names changed, so no rule by signature \
         or by the kit's hash covers it. Have an administrator allow the programs and libraries \
         below {roots} by a path rule, or measure on a machine without that policy. Smart App \
         Control takes no such rule."
    )
}

fn missing_remedy(missing: &BTreeSet<String>, cpu: &str) -> String {
    let names: Vec<&str> = missing.iter().map(String::as_str).collect();
    let found = if names.is_empty() {
        String::new()
    } else {
        format!("Not found: {}. ", names.join(", "))
    };
    let remedy = if has_any(&names, RUNTIME_2010) {
        format!("Install Microsoft's Visual C++ 2010 Redistributable for {cpu}")
    } else if names.is_empty() || has_any(&names, RUNTIME_2015) {
        format!(
            "Install the newest Microsoft Visual C++ Redistributable (2015 and later) for {cpu}"
        )
    } else {
        "Use a complete official kit".to_owned()
    };
    format!(
        "{found}{remedy}. Or, with no administrator, add each library to the engine: `add_files: \
         {{ file: PATH, to: . }}`."
    )
}

fn has_any(names: &[&str], starts: [&str; 2]) -> bool {
    starts
        .iter()
        .any(|start| names.iter().any(|name| name.starts_with(start)))
}

/// The libraries that the kit's programs import, and that neither the kit nor the system has.
fn missing_libraries(root: &Installation) -> BTreeSet<String> {
    let system_folder = if root.platform.cpu == "x86" {
        "SysWOW64"
    } else {
        "System32"
    };
    let system =
        PathBuf::from(std::env::var_os("SystemRoot").unwrap_or_default()).join(system_folder);
    let mut binaries = vec![root.client(), root.engine()];
    binaries.extend(TOOLS.map(|tool| root.tool(tool)));
    let mut seen = BTreeSet::new();
    let mut missing = BTreeSet::new();
    while let Some(binary) = binaries.pop() {
        for name in imports_of(&binary) {
            // The loader resolves these by a table of its own.
            let is_api_set = name.starts_with("api-ms-") || name.starts_with("ext-ms-");
            if is_api_set || !seen.insert(name.clone()) {
                continue;
            }
            if root.folder.join(&name).is_file() {
                binaries.push(root.folder.join(name));
            } else if !system.join(&name).is_file() {
                missing.insert(name);
            }
        }
    }
    missing
}

fn imports_of(binary: &Path) -> Vec<String> {
    let bytes = files::read(binary, MAX_BINARY).unwrap_or_default();
    PE::parse(&bytes).map_or(Vec::new(), |program| {
        program
            .libraries
            .iter()
            .map(|name| name.to_lowercase())
            .collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remedy(name: &str) -> String {
        missing_remedy(&BTreeSet::from([name.to_owned()]), "x86")
    }

    #[test]
    fn each_runtime_is_named_by_its_installer() {
        assert!(remedy("msvcr100.dll").contains(
            "Not found: msvcr100.dll. Install Microsoft's Visual C++ 2010 Redistributable for x86"
        ));
        assert!(remedy("vcruntime140_1.dll").contains("(2015 and later)"));
        assert!(remedy("icuuc63.dll").contains("complete official kit"));
    }
}
