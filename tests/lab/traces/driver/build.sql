-- A small shop. Run this with isql in an empty database whose character set is UTF8.
-- Its data is the same every time.

create sequence order_numbers;

create exception no_branch 'This user works at no branch.';
create exception refused 'The shop refuses this.';
create exception out_of_stock 'Only @1 of @2 left, but @3 wanted.';

create role manager;

create table staff (
  login varchar(31) not null constraint staff_key primary key,
  branch varchar(10) not null
);

create table customers (
  id integer not null constraint customers_key primary key,
  name varchar(40) not null,
  city varchar(20) not null,
  is_blocked boolean default false not null
);

create table products (
  id integer not null constraint products_key primary key,
  name varchar(40) not null,
  price numeric(9, 2) not null,
  stock integer not null
);

create table orders (
  id integer not null constraint orders_key primary key,
  customer_id integer not null constraint orders_customer references customers,
  branch varchar(10) not null,
  due_on date not null,
  placed_at timestamp default current_timestamp not null
);

create table order_lines (
  order_id integer not null constraint lines_order references orders,
  product_id integer not null constraint lines_product references products,
  quantity integer not null,
  price numeric(9, 2) not null,
  constraint lines_key primary key (order_id, product_id)
);

create table price_audit (
  product_id integer not null,
  old_price numeric(9, 2) not null,
  new_price numeric(9, 2) not null,
  changed_by varchar(31) default current_user not null,
  changed_as varchar(31) default current_role not null
);

create table notes (
  id integer not null constraint notes_key primary key,
  customer_id integer not null constraint notes_customer references customers,
  title varchar(40) not null,
  body blob sub_type text,
  picture blob sub_type binary
);

create table visits (
  id integer not null constraint visits_key primary key,
  customer_id integer not null,
  visited_on date not null,
  page varchar(60) not null
);

set term ^ ;

create trigger audit_price for products after update as
begin
  if (new.price <> old.price) then
    insert into price_audit (product_id, old_price, new_price)
    values (new.id, old.price, new.price);
end^

-- The branch is known only in a connection that has fired the trigger choose_branch.
create function current_branch returns varchar(10) as
  declare branch varchar(10);
begin
  branch = rdb$get_context('USER_SESSION', 'BRANCH');
  if (branch is null) then
    exception no_branch;
  return branch;
end^

create procedure place_order (customer_id integer, due_on date) returns (order_id integer) as
begin
  if (exists (select 1 from customers where id = :customer_id and is_blocked)) then
    exception refused 'Customer ' || customer_id || ' is blocked.';
  insert into orders (id, customer_id, branch, due_on)
  values (next value for order_numbers, :customer_id, current_branch(), :due_on)
  returning id into order_id;
end^

create procedure add_line (order_id integer, product_id integer, quantity integer) as
  declare name varchar(40);
  declare price numeric(9, 2);
  declare stock integer;
begin
  if (not exists (select 1 from orders where id = :order_id and branch = current_branch())) then
    exception refused 'This branch has no order ' || order_id || '.';
  select name, price, stock from products where id = :product_id into name, price, stock;
  if (stock < quantity) then
    exception out_of_stock using (stock, name, quantity);
  update products set stock = stock - :quantity where id = :product_id;
  insert into order_lines values (:order_id, :product_id, :quantity, :price);
end^

-- Sums up the sales of this branch by a column that the caller names.
create procedure sales_by (column_name varchar(31))
returns (label varchar(40), total numeric(18, 2)) as
  declare query varchar(400);
begin
  query = 'select c.' || column_name || ', sum(l.quantity * l.price) from orders o'
    || ' join customers c on c.id = o.customer_id join order_lines l on l.order_id = o.id'
    || ' where o.branch = ? group by 1 order by 1';
  for execute statement (query) (current_branch()) into label, total do
    suspend;
end^

create trigger choose_branch on connect as
begin
  rdb$set_context('USER_SESSION', 'BRANCH', (select branch from staff where login = current_user));
end^

commit^

execute block as
  declare n integer = 1;
begin
  insert into staff values ('ANNA', 'North');
  insert into staff values ('BRUNO', 'South');
  insert into staff values ('CARLA', 'North');
  while (n <= 20) do
  begin
    insert into customers values (
      :n,
      'Customer ' || :n,
      trim(decode(mod(:n, 4), 0, 'Lyon', 1, 'Porto', 2, 'Graz', 'Turin')),
      :n = 13
    );
    insert into products values (:n, 'Product ' || :n, 1.25 * :n, 100);
    n = n + 1;
  end
end^

execute block as
  declare n integer = 1;
begin
  while (n <= 5000) do
  begin
    insert into visits values (
      :n, 1 + mod(:n * 7, 20), date '2024-01-01' + mod(:n, 365), '/products/' || (1 + mod(:n, 20))
    );
    n = n + 1;
  end
end^

set term ; ^
commit;

grant select on staff to public;
grant select, insert, update on customers to public;
grant select, update (stock) on products to public;
grant select, insert on orders to public;
grant select, insert on order_lines to public;
grant select, insert, update, delete on notes to public;
grant select on visits to public;
grant execute on function current_branch to public;
grant execute on procedure place_order to public;
grant execute on procedure add_line to public;
grant execute on procedure sales_by to public;
grant usage on sequence order_numbers to public;
grant usage on exception no_branch to public;
grant usage on exception refused to public;
grant usage on exception out_of_stock to public;
grant insert on price_audit to trigger audit_price;

-- Only a manager may change prices and see who did.
grant update on products to manager;
grant select on price_audit to manager;
grant manager to carla;
commit;
