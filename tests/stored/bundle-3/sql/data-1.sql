create database 'data-1.fdb' page_size 8192;
create table customers (id bigint not null, name varchar(40), city varchar(24), notes varchar(250), joined date);
create table orders (id bigint not null, customer_id bigint, placed date, status smallint, reference varchar(20), comment_text varchar(120), message blob sub_type text);
create table order_lines (order_id bigint not null, line smallint not null, article varchar(12), quantity integer, price numeric(12, 2), description varchar(80));
create table documents (id bigint not null, order_id bigint, content blob sub_type binary);
commit;
set term ^;
execute block as declare b bigint = 0; declare i integer; declare j integer; begin
  while (b < 129) do begin
    i = 0; while (i < 20) do begin insert into customers values (:b * 20 + :i, rpad('', 30, uuid_to_char(gen_uuid())), rpad('', 20, uuid_to_char(gen_uuid())), rpad('', 200, uuid_to_char(gen_uuid())), date '2010-01-01' + cast(floor(rand() * 5000) as integer)); i = i + 1; end
    i = 0; while (i < 60) do begin
      insert into orders values (:b * 60 + :i, cast(floor(rand() * (:b + 1) * 20) as integer), date '2020-01-01' + cast(floor(rand() * 2000) as integer), cast(floor(rand() * 5) as integer), rpad('', 20, uuid_to_char(gen_uuid())), rpad('', 100, uuid_to_char(gen_uuid())), rpad('', 200, uuid_to_char(gen_uuid())));
      j = 0; while (j < 4) do begin insert into order_lines values (:b * 60 + :i, :j, rpad('', 10, uuid_to_char(gen_uuid())), cast(floor(rand() * 50) as integer), cast(floor(rand() * 100000) as integer) / 100.00, rpad('', 60, uuid_to_char(gen_uuid()))); j = j + 1; end
      i = i + 1;
    end
    insert into documents values (:b, :b * 60, rpad('', 32000, uuid_to_char(gen_uuid())));
    b = b + 1;
  end
end^
set term ;^
commit;
alter table customers add constraint customers_key primary key (id);
alter table orders add constraint orders_key primary key (id);
alter table order_lines add constraint order_lines_key primary key (order_id, line);
alter table documents add constraint documents_key primary key (id);
alter table orders add constraint orders_customer foreign key (customer_id) references customers (id);
alter table order_lines add constraint order_lines_order foreign key (order_id) references orders (id);
create index customers_name on customers (name);
create index orders_placed on orders (placed);
create index order_lines_article on order_lines (article);
commit;
