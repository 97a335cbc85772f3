//! These functions read what a program or a library says of itself in its header.

use std::path::Path;

use goblin::elf::{Elf, header as elf};
use goblin::pe::header as pe;

use crate::firebird::installation::{MAX_BINARY, Platform};
use crate::support::files;

const UNKNOWN: &str = "unknown";
const MACH_O_64_MAGIC: &[u8] = &[0xcf, 0xfa, 0xed, 0xfe];
const MACH_O_CPU_X86: u8 = 7;
const MACH_O_CPU_ARM: u8 = 12;

pub fn platform_of(binary: &[u8]) -> Platform {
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
