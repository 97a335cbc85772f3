//! Kits and databases as files.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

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
    let mut files = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    files
        .find(|file| {
            file.file_name()
                .unwrap()
                .to_string_lossy()
                .contains(version)
        })
        .unwrap()
}

/// The files below `firebird/embedded/runtime/` in a wheel.
pub fn runtime_of(wheel: &Path) -> Vec<(String, Vec<u8>)> {
    let mut zip = zip::ZipArchive::new(fs::File::open(wheel).unwrap()).unwrap();
    let entries = (0..zip.len()).filter_map(|index| {
        let mut entry = zip.by_index(index).unwrap();
        let name = String::from_utf8_lossy(entry.name_raw())
            .strip_prefix("firebird/embedded/runtime/")?
            .to_owned();
        let mut content = Vec::new();
        std::io::copy(&mut entry, &mut content).unwrap();
        Some((name, content))
    });
    entries.collect()
}

pub fn zipped(files: Vec<(String, Vec<u8>)>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(
            name,
            zip::write::SimpleFileOptions::default()
                .compression_method(zip::CompressionMethod::Stored),
        )
        .unwrap();
        zip.write_all(&content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Zeroes the data page that holds `text`, in a database with 8 KB pages.
pub fn zero_page_with(database: &Path, text: &[u8]) {
    let mut pages = fs::read(database).unwrap();
    let holds_text =
        |page: &&mut [u8]| page[0] == 5 && page.windows(text.len()).any(|bytes| bytes == text);
    pages.chunks_mut(8192).find(holds_text).unwrap().fill(0);
    fs::write(database, pages).unwrap();
}
