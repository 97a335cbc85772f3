//! A short script for isql makes a like order book, for those who have no fblab.

use super::schema::{
    CUSTOMERS, DOCUMENT_BYTES, INDICES, LINES_PER_ORDER, ORDERS, TABLES, batch_count,
};
use crate::support::units::Bytes;

/// The script makes the same tables, indices, row counts and widths as `statements`. Its random
/// values are other ones.
pub fn plain_script(size: Bytes) -> String {
    format!(
        "{tables};
commit;
set term ^;
execute block as declare b bigint = 0; declare i integer; declare j integer; begin
  while (b < {batches}) do begin
    i = 0; while (i < {CUSTOMERS}) do begin \
      insert into customers values (:b * {CUSTOMERS} + :i, {customer}); i = i + 1; end
    i = 0; while (i < {ORDERS}) do begin
      insert into orders values (:b * {ORDERS} + :i, {order});
      j = 0; while (j < {LINES_PER_ORDER}) do begin \
        insert into order_lines values (:b * {ORDERS} + :i, :j, {line}); j = j + 1; end
      i = i + 1;
    end
    insert into documents values (:b, :b * {ORDERS}, {document});
    b = b + 1;
  end
end^
set term ;^
commit;
{indices};
commit;
",
        tables = TABLES.join(";\n"),
        batches = batch_count(size),
        customer = customer_values(),
        order = order_values(),
        line = line_values(),
        document = random_text(DOCUMENT_BYTES),
        indices = INDICES.join(";\n"),
    )
}

fn customer_values() -> String {
    let name = random_text(30);
    let city = random_text(20);
    let notes = random_text(200);
    let joined = format!("date '2010-01-01' + {}", random_below("5000"));
    [name, city, notes, joined].join(", ")
}

fn order_values() -> String {
    let customer = random_below(&format!("(:b + 1) * {CUSTOMERS}"));
    let placed = format!("date '2020-01-01' + {}", random_below("2000"));
    let status = random_below("5");
    let reference = random_text(20);
    let comment = random_text(100);
    let message = random_text(200);
    [customer, placed, status, reference, comment, message].join(", ")
}

fn line_values() -> String {
    let article = random_text(10);
    let quantity = random_below("50");
    let price = format!("{} / 100.00", random_below("100000"));
    let description = random_text(60);
    [article, quantity, price, description].join(", ")
}

fn random_text(length: usize) -> String {
    format!("rpad('', {length}, uuid_to_char(gen_uuid()))")
}

fn random_below(limit: &str) -> String {
    format!("cast(floor(rand() * {limit}) as integer)")
}
