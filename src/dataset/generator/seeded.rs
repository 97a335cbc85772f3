//! These statements fill the order book with the rows of one seed.
//!
//! Rows take their text from a literal of fresh random characters, each character once, so that
//! neither Firebird nor the storage can compress it away. A statement stays under the 64 KB that
//! every version and tool accepts.

use super::random::SplitMix64;
use super::schema::{
    CUSTOMERS, DOCUMENT_BYTES, INDICES, LINES_PER_ORDER, ORDERS, TABLES, batch_count,
};
use crate::firebird::statement::Statement;
use crate::support::units::Bytes;

/// Raise this when a size and a seed come to give other rows.
pub const REVISION: u32 = 1;

const COMMIT: &str = "commit";
const BATCHES_PER_COMMIT: u64 = 200;

/// One row of each table takes this many characters from the literal.
const CUSTOMER_CHARACTERS: u64 = 250;
const ORDER_CHARACTERS: u64 = 320;
const LINE_CHARACTERS: u64 = 70;

/// Inside the engine, numbers and dates come from the MINSTD generator, whose state is `r`.
const NEXT_RANDOM: &str = "r = mod(r * 48271, 2147483647);";
const MAX_RANDOM_STATE: u64 = 2_147_483_646;

/// The statements are made as they are read, as together they are about as large as the database.
pub fn statements(size: Bytes, seed: u64) -> impl Iterator<Item = Statement> + Send {
    let mut random = SplitMix64::new(seed);
    let tables = TABLES.into_iter().flat_map(then_commit);
    let rows = (0..batch_count(size)).flat_map(move |number| batch(number, &mut random));
    let indices = INDICES.into_iter().flat_map(then_commit);
    tables
        .chain(rows)
        .chain([COMMIT.to_owned()])
        .chain(indices)
        .map(Statement::new)
}

fn then_commit(sql: &str) -> [String; 2] {
    [sql.to_owned(), COMMIT.to_owned()]
}

fn batch(number: u64, random: &mut SplitMix64) -> Vec<String> {
    let first_customer = number * CUSTOMERS;
    let first_order = number * ORDERS;
    // Each of these draws from `random`, so their order decides the rows.
    let customers_and_orders = insert_customers_and_orders(first_customer, first_order, random);
    let lines = insert_lines(first_order, random);
    let document = insert_document(number, first_order, random);
    let mut statements = vec![customers_and_orders, lines, document];
    if (number + 1).is_multiple_of(BATCHES_PER_COMMIT) {
        statements.push(COMMIT.to_owned());
    }
    statements
}

fn insert_customers_and_orders(
    first_customer: u64,
    first_order: u64,
    random: &mut SplitMix64,
) -> String {
    let body = format!(
        "while (i < {CUSTOMERS}) do begin {NEXT_RANDOM} \
         insert into customers values ({first_customer} + :i, substring(:p from :o for 30), \
         substring(:p from :o + 30 for 20), substring(:p from :o + 50 for 200), \
         date '2010-01-01' + mod(:r, 5000)); \
         o = o + {CUSTOMER_CHARACTERS}; i = i + 1; end i = 0; \
         while (i < {ORDERS}) do begin {NEXT_RANDOM} \
         insert into orders values ({first_order} + :i, mod(:r, {first_customer} + {CUSTOMERS}), \
         date '2020-01-01' + mod(:r / 7, 2000), mod(:r / 11, 5), substring(:p from :o for 20), \
         substring(:p from :o + 20 for 100), substring(:p from :o + 120 for 200)); \
         o = o + {ORDER_CHARACTERS}; i = i + 1; end"
    );
    let characters = CUSTOMERS * CUSTOMER_CHARACTERS + ORDERS * ORDER_CHARACTERS;
    execute_block(&body, characters, random)
}

fn insert_lines(first_order: u64, random: &mut SplitMix64) -> String {
    let body = format!(
        "while (i < {ORDERS}) do begin j = 0; while (j < {LINES_PER_ORDER}) do begin {NEXT_RANDOM} \
         insert into order_lines values ({first_order} + :i, :j, substring(:p from :o for 10), \
         mod(:r, 50) + 1, mod(:r / 50, 100000) / 100.00, substring(:p from :o + 10 for 60)); \
         o = o + {LINE_CHARACTERS}; j = j + 1; end i = i + 1; end"
    );
    execute_block(&body, ORDERS * LINES_PER_ORDER * LINE_CHARACTERS, random)
}

fn insert_document(id: u64, order: u64, random: &mut SplitMix64) -> String {
    let content = hex::encode(random.bytes(DOCUMENT_BYTES));
    format!("insert into documents values ({id}, {order}, x'{content}')")
}

/// `body` may use the random text `p`, the offset `o` into it, the random number `r`, and the
/// counters `i` and `j`.
fn execute_block(body: &str, characters: u64, random: &mut SplitMix64) -> String {
    let text = random.text(characters as usize);
    let state = random.number() % MAX_RANDOM_STATE + 1;
    format!(
        "execute block as declare p varchar({characters}) character set ascii = _ascii '{text}'; \
         declare r bigint = {state}; declare i integer = 0; declare j integer; \
         declare o integer = 1; begin {body} end"
    )
}
