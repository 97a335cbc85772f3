//! Kits and databases as files.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

pub const PAGE_SIZE: usize = 8192;

/// A file in an archive.
pub struct Entry {
    pub name: String,
    pub content: Vec<u8>,
}

impl Entry {
    pub fn new(name: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        Self {
            name: name.into(),
            content: content.into(),
        }
    }
}

pub fn sha256(file: &Path) -> String {
    hex::encode(Sha256::digest(fs::read(file).unwrap()))
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_map(Result::ok);
    entries
        .filter(|entry| !entry.file_type().is_dir())
        .map(|entry| entry.into_path())
        .collect()
}

pub fn kit_in(folder: &Path, version: &str) -> PathBuf {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .find(|file| file_name(file).contains(version))
        .unwrap()
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap().to_string_lossy().into_owned()
}

/// The files below `firebird/embedded/runtime/` in a wheel.
pub fn runtime_of(wheel: &Path) -> Vec<Entry> {
    let mut zip = zip::ZipArchive::new(fs::File::open(wheel).unwrap()).unwrap();
    let mut runtime = Vec::new();
    for index in 0..zip.len() {
        let mut file = zip.by_index(index).unwrap();
        let path = String::from_utf8_lossy(file.name_raw()).into_owned();
        if let Some(name) = path.strip_prefix("firebird/embedded/runtime/") {
            let mut content = Vec::new();
            std::io::copy(&mut file, &mut content).unwrap();
            runtime.push(Entry::new(name, content));
        }
    }
    runtime
}

pub fn zipped(files: Vec<Entry>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for file in files {
        let options = zip::write::SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Stored);
        zip.start_file(file.name, options).unwrap();
        zip.write_all(&file.content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Where `part` first occurs in `bytes`.
pub fn offset_of(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|found| found == part)
}

/// Zeroes the data page that holds `text`, in a database with 8 KB pages.
pub fn zero_page_with(database: &Path, text: &[u8]) {
    const PAG_DATA: u8 = 5;
    let mut pages = fs::read(database).unwrap();
    let page = pages
        .chunks_mut(PAGE_SIZE)
        .find(|page| page[0] == PAG_DATA && offset_of(page, text).is_some())
        .unwrap();
    page.fill(0);
    fs::write(database, pages).unwrap();
}
