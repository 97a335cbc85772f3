//! The description of a statement's columns, and the memory that the engine fetches a row into.

use std::ffi::c_void;
use std::ptr::null;

use anyhow::{Result, ensure};

use crate::firebird::constants::{SQL_VARYING, SQLDA_VERSION1};

const MAX_COLUMNS: usize = 2048;
/// This bit of a column's type says that it has a null indicator.
const NULLABLE: i16 = 1;
/// A VARCHAR starts with its length.
const LENGTH_BYTES: usize = 2;

/// `XSQLVAR`
#[repr(C)]
#[derive(Clone, Copy)]
struct ColumnDescriptor {
    kind: i16,
    scale: i16,
    subtype: i16,
    length: u16,
    data: *mut u128,
    null: *mut i16,
    names: [u8; 136],
}

/// `XSQLDA`
#[repr(C)]
struct RowDescriptor {
    version: u16,
    id: [u8; 8],
    size: i32,
    capacity: i16,
    count: i16,
    columns: [ColumnDescriptor; MAX_COLUMNS],
}

struct ColumnValue {
    /// Words of 128 bits give every type its alignment.
    data: Vec<u128>,
    null: i16,
}

/// The output of one statement at a time.
pub struct OutputRow {
    descriptor: Box<RowDescriptor>,
    values: Vec<ColumnValue>,
}

impl OutputRow {
    pub fn new() -> Self {
        // SAFETY: a descriptor holds only numbers and raw pointers, for which zero is valid.
        let mut descriptor = unsafe { Box::<RowDescriptor>::new_zeroed().assume_init() };
        descriptor.version = SQLDA_VERSION1;
        descriptor.capacity = MAX_COLUMNS as i16;
        Self {
            descriptor,
            values: Vec::new(),
        }
    }

    /// For `isc_dsql_prepare` to describe the columns in. Call `allocate` afterwards.
    pub fn descriptor_to_describe(&mut self) -> *mut c_void {
        (&raw mut *self.descriptor).cast()
    }

    /// Makes room for each described column.
    pub fn allocate(&mut self) -> Result<()> {
        let count = self.descriptor.count as usize;
        ensure!(
            count <= MAX_COLUMNS,
            "a statement may return at most {MAX_COLUMNS} columns"
        );
        let columns = &mut self.descriptor.columns[..count];
        self.values.clear();
        for column in columns.iter() {
            let bytes = usize::from(column.length) + LENGTH_BYTES;
            let data = vec![0; bytes.div_ceil(size_of::<u128>())];
            self.values.push(ColumnValue { data, null: 0 });
        }
        for (column, value) in columns.iter_mut().zip(&mut self.values) {
            column.kind |= NULLABLE;
            column.data = value.data.as_mut_ptr();
            column.null = &raw mut value.null;
        }
        Ok(())
    }

    /// For the engine to write a row through. It is null for a statement with no columns.
    pub fn descriptor_to_fill(&self) -> *const c_void {
        if self.values.is_empty() {
            return null();
        }
        (&raw const *self.descriptor).cast()
    }

    pub fn starts_with_text(&self) -> bool {
        !self.values.is_empty() && self.descriptor.columns[0].kind & !NULLABLE == SQL_VARYING
    }

    /// The first column of the last row, if the row `starts_with_text`.
    pub fn text(&self) -> String {
        let words = &self.values[0].data;
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
        let length = usize::from(u16::from_ne_bytes([bytes[0], bytes[1]]));
        String::from_utf8_lossy(&bytes[LENGTH_BYTES..][..length]).into_owned()
    }
}
