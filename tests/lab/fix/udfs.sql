-- Has each kind of UDF that `fblab fix` knows. `site.so` loads on the new engine, and `gone.so` does not.
declare external function text_length cstring(255) returns integer by value
  entry_point 'IB_UDF_strlen' module_name 'ib_udf';
declare external function small_letters cstring(40) returns cstring(40) free_it
  entry_point 'IB_UDF_lower' module_name 'ib_udf';
declare external function abs double precision returns double precision by value
  entry_point 'IB_UDF_abs' module_name 'ib_udf';
declare external function pi returns double precision by value
  entry_point 'IB_UDF_pi' module_name 'ib_udf';
declare external function unused_floor double precision returns double precision by value
  entry_point 'IB_UDF_floor' module_name 'ib_udf';
declare external function add_hours timestamp, int returns timestamp
  entry_point 'addHour' module_name 'fbudf';
declare external function dnullif double precision by descriptor, double precision by descriptor
  returns double precision by descriptor entry_point 'dNullIf' module_name 'fbudf';
declare external function half int returns int by value entry_point 'half' module_name 'site';
declare external function send_mail cstring(80), int returns int by value
  entry_point 'mail' module_name 'gone';
create table person (id int, name varchar(40), letters computed by (text_length(name)));
create index person_by_name on person computed by (small_letters(name));
create view figures (id, letters, distance, later, halved) as
  select id, letters, abs(id - 8) / 2, add_hours(date '2024-01-01', id), half(id) from person;
-- Neither the index nor the trigger on connect calls ABS.
create table visit (id int);
set term ^;
create trigger person_id for person before insert as begin new.id = abs(new.id); end^
create trigger visit_id for visit before insert as begin new.id = abs(new.id); end^
create trigger greeting on connect as declare n int; begin select count(*) from visit into n; end^
set term ;^
commit;
insert into person (id, name) values (1, 'Anna');
insert into person (id, name) values (5, null);
commit;
