//! The order book has four tables. It grows in batches, each with a fixed number of rows.

use crate::support::units::Bytes;

/// One batch adds this much to a restored file, with indices and preallocation. It was measured
/// on 3.0, 4.0 and 5.0.
const BATCH_BYTES: u64 = 114_500;
const EMPTY_DATABASE_BYTES: u64 = 2_000_000;

/// A batch has this many customers and orders, and one document.
pub const CUSTOMERS: u64 = 20;
pub const ORDERS: u64 = 60;
pub const LINES_PER_ORDER: u64 = 4;
/// A document of this size fills its pages at every page size.
pub const DOCUMENT_BYTES: usize = 32_000;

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

pub fn batch_count(size: Bytes) -> u64 {
    size.0.saturating_sub(EMPTY_DATABASE_BYTES) / BATCH_BYTES
}
