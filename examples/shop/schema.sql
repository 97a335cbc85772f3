-- A small shop for Firebird 3.0. Three things in its stored code do not survive the upgrade to 5.0.
create table customer (
  id integer primary key,
  name varchar(40) not null,
  city varchar(30));
create table invoice (
  id integer primary key,
  customer integer not null references customer,
  issued date not null,
  total numeric(15, 2) not null);
create table audit (
  invoice integer,
  changed_at varchar(24));
create sequence invoice_number;
create view turnover as
  select c.city, count(*) as invoices
  from invoice i join customer c on c.id = i.customer
  group by c.city;

set term ^;
create trigger note_change for invoice after update as
begin
  insert into audit values (new.id, current_timestamp);
end^

create procedure count_overdue (today date) returns (invoices integer) as
  declare window integer = 30;
begin
  select count(*) from invoice where issued < :today - :window into invoices;
  suspend;
end^

create procedure open_year (first_number integer) as
begin
  execute statement 'alter sequence invoice_number restart with ' || first_number;
end^

create procedure add_invoice (customer integer, total numeric(15, 2)) returns (id integer) as
begin
  insert into invoice values (next value for invoice_number, :customer, date '2026-12-01', :total)
    returning id into id;
end^
commit^

execute block as
  declare n integer = 0;
begin
  while (n < 2000) do
  begin
    n = n + 1;
    insert into customer values (:n, 'Customer ' || :n, 'City ' || mod(:n, 25));
  end
  n = 0;
  while (n < 40000) do
  begin
    n = next value for invoice_number;
    insert into invoice values (:n, 1 + mod(:n, 2000), date '2026-01-01' + mod(:n, 330), mod(:n * 37, 50000) / 100.0);
  end
end^
set term ;^
commit;
