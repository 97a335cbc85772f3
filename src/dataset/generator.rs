//! Generates a synthetic order book. The same size and seed give the same rows on every engine and
//! host, and stored labs and bundles rely on that.

use crate::firebird::statement::Statement;
use crate::support::random::SplitMix64;
use crate::support::units::Bytes;

/// One batch adds this much to a restored file, with indices and preallocation. It was measured
/// on 3.0, 4.0 and 5.0.
const BATCH_BYTES: u64 = 114_500;
const EMPTY_DATABASE_BYTES: u64 = 2_000_000;

/// A batch has this many customers and orders, and one document.
const CUSTOMERS: u64 = 20;
pub const ORDERS: u64 = 60;
const LINES_PER_ORDER: u64 = 4;
/// A document of this size fills its pages at every page size.
const DOCUMENT_BYTES: usize = 32_000;

pub const TABLES: [&str; 4] = [
    "create table customers (id bigint not null, name varchar(40), city varchar(24), \
     notes varchar(250), joined date)",
    "create table orders (id bigint not null, customer_id bigint, placed date, status smallint, \
     reference varchar(20), comment_text varchar(120), message blob sub_type text)",
    "create table order_lines (order_id bigint not null, line smallint not null, \
     article varchar(12), quantity integer, price numeric(12, 2), description varchar(80))",
    "create table documents (id bigint not null, order_id bigint, content blob sub_type binary)",
];

pub const INDICES: [&str; 9] = [
    "alter table customers add constraint customers_key primary key (id)",
    "alter table orders add constraint orders_key primary key (id)",
    "alter table order_lines add constraint order_lines_key \
     primary key (order_id, line)",
    "alter table documents add constraint documents_key primary key (id)",
    "alter table orders add constraint orders_customer \
     foreign key (customer_id) references customers (id)",
    "alter table order_lines add constraint order_lines_order \
     foreign key (order_id) references orders (id)",
    "create index customers_name on customers (name)",
    "create index orders_placed on orders (placed)",
    "create index order_lines_article on order_lines (article)",
];

fn batch_count(size: Bytes) -> u64 {
    size.0.saturating_sub(EMPTY_DATABASE_BYTES) / BATCH_BYTES
}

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::files;
    use crate::support::units::MB;

    const SIZE: Bytes = Bytes(3 * MB);

    fn digest_of_statements(seed: u64) -> String {
        let sql: Vec<String> = statements(SIZE, seed)
            .map(|statement| statement.sql)
            .collect();
        files::digest(&sql)
    }

    #[test]
    fn the_seed_decides_the_rows() {
        assert_eq!(digest_of_statements(1), digest_of_statements(1));
        assert_ne!(digest_of_statements(1), digest_of_statements(2));
    }

    /// If other rows are meant, raise `REVISION` with this hash.
    #[test]
    fn the_statements_are_those_of_this_revision() {
        assert_eq!(REVISION, 1);
        assert_eq!(
            digest_of_statements(1),
            "2fd9d8e698334fb9f995ca1c86b76c1b4645981f89532b2224147932ce4adae7"
        );
    }

    #[test]
    fn the_plain_script_stays_the_same() {
        assert_eq!(
            files::digest(&plain_script(SIZE)),
            "0a5f3f22427a037cdfef34d1676ebc63435d12d75becf779c05fe8b3b69874be"
        );
    }
}
