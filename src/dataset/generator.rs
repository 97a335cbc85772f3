//! A synthetic order book. The same size and seed give the same rows on every engine and host.

use crate::firebird::sql::Statement;
use crate::units::Bytes;

/// Raise it when a size and a seed come to give other rows.
pub const REVISION: u32 = 1;
/// What one batch adds to a restored file, indices and preallocation included, as measured on 3.0, 4.0 and 5.0.
const BATCH_BYTES: u64 = 114_500;
const EMPTY_BYTES: u64 = 2_000_000;

const CUSTOMERS: u64 = 20;
const ORDERS: u64 = 60;
const LINES_PER_ORDER: u64 = 4;
/// Fills its pages at every page size.
const DOCUMENT_BYTES: usize = 32_000;

const TABLES: [&str; 4] = [
    "create table customers (id bigint not null, name varchar(40), city varchar(24), notes varchar(250), joined date)",
    "create table orders (id bigint not null, customer_id bigint, placed date, status smallint, reference varchar(20), \
     comment_text varchar(120), message blob sub_type text)",
    "create table order_lines (order_id bigint not null, line smallint not null, article varchar(12), quantity integer, \
     price numeric(12, 2), description varchar(80))",
    "create table documents (id bigint not null, order_id bigint, content blob sub_type binary)",
];

const INDICES: [&str; 9] = [
    "alter table customers add constraint customers_key primary key (id)",
    "alter table orders add constraint orders_key primary key (id)",
    "alter table order_lines add constraint order_lines_key primary key (order_id, line)",
    "alter table documents add constraint documents_key primary key (id)",
    "alter table orders add constraint orders_customer foreign key (customer_id) references customers (id)",
    "alter table order_lines add constraint order_lines_order foreign key (order_id) references orders (id)",
    "create index customers_name on customers (name)",
    "create index orders_placed on orders (placed)",
    "create index order_lines_article on order_lines (article)",
];

pub fn statements(size: Bytes, seed: u64) -> impl Iterator<Item = Statement> + Send {
    let mut random = Random(seed);
    let batches = (0..batches(size)).flat_map(move |number| {
        let commit = (number % 200 == 199).then(|| "commit".to_owned());
        batch(number, &mut random).into_iter().chain(commit)
    });
    let committed = |sql: &str| [sql.to_owned(), "commit".to_owned()];
    TABLES
        .into_iter()
        .flat_map(committed)
        .chain(batches)
        .chain(["commit".to_owned()])
        .chain(INDICES.into_iter().flat_map(committed))
        .map(Statement::new)
}

/// The same tables, indices, row counts and widths as a script for isql. Its random values are other ones.
pub fn plain_script(size: Bytes) -> String {
    let text = |length: usize| format!("rpad('', {length}, uuid_to_char(gen_uuid()))");
    let below = |limit: &str| format!("cast(floor(rand() * {limit}) as integer)");
    let customer = [text(30), text(20), text(200), format!("date '2010-01-01' + {}", below("5000"))].join(", ");
    let placed = format!("date '2020-01-01' + {}", below("2000"));
    let order =
        [below(&format!("(:b + 1) * {CUSTOMERS}")), placed, below("5"), text(20), text(100), text(200)].join(", ");
    let line = [text(10), below("50"), format!("{} / 100.00", below("100000")), text(60)].join(", ");
    format!(
        "{tables};\ncommit;\nset term ^;\nexecute block as declare b bigint = 0; declare i integer; declare j integer; begin\n  \
         while (b < {batches}) do begin\n    \
         i = 0; while (i < {CUSTOMERS}) do begin insert into customers values (:b * {CUSTOMERS} + :i, {customer}); i = i + 1; end\n    \
         i = 0; while (i < {ORDERS}) do begin\n      insert into orders values (:b * {ORDERS} + :i, {order});\n      \
         j = 0; while (j < {LINES_PER_ORDER}) do begin insert into order_lines values (:b * {ORDERS} + :i, :j, {line}); j = j + 1; end\n      \
         i = i + 1;\n    end\n    insert into documents values (:b, :b * {ORDERS}, {document});\n    b = b + 1;\n  end\n\
         end^\nset term ;^\ncommit;\n{indices};\ncommit;\n",
        tables = TABLES.join(";\n"),
        batches = batches(size),
        document = text(DOCUMENT_BYTES),
        indices = INDICES.join(";\n"),
    )
}

fn batches(size: Bytes) -> u64 {
    size.0.saturating_sub(EMPTY_BYTES) / BATCH_BYTES
}

/// Rows take their text from a literal of fresh random characters, each character once, so that neither Firebird nor
/// the storage can compress it away. A statement stays under the 64 KB that every version and tool accepts.
fn batch(number: u64, random: &mut Random) -> [String; 3] {
    let (first_customer, first_order) = (number * CUSTOMERS, number * ORDERS);
    let next = "r = mod(r * 48271, 2147483647);";
    let mut block = |characters: u64, body: String| {
        let (pool, start) = (random.text(characters as usize), random.next() % 2_147_483_646 + 1);
        format!(
            "execute block as declare p varchar({characters}) character set ascii = _ascii '{pool}'; declare r bigint = {start}; \
             declare i integer = 0; declare j integer; declare o integer = 1; begin {body} end"
        )
    };
    let people = block(
        CUSTOMERS * 250 + ORDERS * 320,
        format!(
            "while (i < {CUSTOMERS}) do begin {next} insert into customers values ({first_customer} + :i, substring(:p from :o for 30), \
             substring(:p from :o + 30 for 20), substring(:p from :o + 50 for 200), date '2010-01-01' + mod(:r, 5000)); \
             o = o + 250; i = i + 1; end i = 0; \
             while (i < {ORDERS}) do begin {next} insert into orders values ({first_order} + :i, mod(:r, {first_customer} + {CUSTOMERS}), \
             date '2020-01-01' + mod(:r / 7, 2000), mod(:r / 11, 5), substring(:p from :o for 20), substring(:p from :o + 20 for 100), \
             substring(:p from :o + 120 for 200)); o = o + 320; i = i + 1; end"
        ),
    );
    let lines = block(
        ORDERS * LINES_PER_ORDER * 70,
        format!(
            "while (i < {ORDERS}) do begin j = 0; while (j < {LINES_PER_ORDER}) do begin {next} \
             insert into order_lines values ({first_order} + :i, :j, substring(:p from :o for 10), mod(:r, 50) + 1, \
             mod(:r / 50, 100000) / 100.00, substring(:p from :o + 10 for 60)); o = o + 70; j = j + 1; end i = i + 1; end"
        ),
    );
    let content: Vec<u8> = (0..DOCUMENT_BYTES / 8).flat_map(|_| random.next().to_le_bytes()).collect();
    [people, lines, format!("insert into documents values ({number}, {first_order}, x'{}')", hex::encode(content))]
}

/// SplitMix64. A crate's generator may change between its versions, and a seed must mean the same rows for good.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    fn text(&mut self, length: usize) -> String {
        const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789.+";
        let bytes = std::iter::repeat_with(|| self.next().to_le_bytes()).flatten();
        bytes.take(length).map(|byte| char::from(ALPHABET[usize::from(byte % 64)])).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::MB;

    #[test]
    fn the_seed_decides_the_rows() {
        let digest = |seed| crate::files::digest(&statements(Bytes(3 * MB), seed).collect::<Vec<_>>());
        assert_eq!(digest(1), digest(1));
        assert_ne!(digest(1), digest(2));
    }
}
