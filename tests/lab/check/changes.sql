-- One object for each change that Firebird 4.0 or 5.0 brought.
declare external function half int returns int by value entry_point 'half' module_name 'site_udf';
create table note (id int primary key, state varchar(12));
create table line (id int primary key, note_id int references note, amends int references line,
  amount numeric(18, 2));
create table audit (at_time varchar(24));
create table stamped (id int primary key, at_time varchar(24));
create table defaulted (id int, at_time varchar(24) default current_timestamp);
create table inbox (id int);
create table visit (day_of date);
create table shifts (local int check (local > 0), twice computed by (local * 2));
create index shifts_next on shifts computed by (local + 1);
create view windows (n) as select id as window from note;
create sequence tickets;
grant insert on inbox to clerk;
grant select, update on note to clerk;
grant select on line to clerk;
commit;

set term ^;
execute block as declare i int = 0; begin
  while (i < 2000) do begin insert into note values (:i, 'done'); i = i + 1; end
  i = 0;
  while (i < 8000) do begin
    insert into line values (:i, mod(:i, 2000), null, 1.5);
    i = i + 1;
  end
  insert into stamped values (1, null);
  insert into shifts values (1);
end^

create procedure next_day returns (d date) as
  declare local date;
begin
  local = date '2020-01-01' + 1;
  d = local;
  suspend;
end^
create function frozen returns timestamp as begin return timestamp 'NOW'; end^
create package sales as begin function one (a int = 1) returns int; end^
create package body sales as begin
  function one (a int) returns int as declare lateral int = 1; begin return lateral; end
end^
create procedure dynamic (n int) as begin
  if (n = 4711) then execute statement 'select 1 as local from rdb$database' into n;
end^
create procedure stamp (id int) returns (text varchar(24)) as begin
  if (exists (select 1 from note where id = :id)) then text = current_timestamp;
end^
create trigger stamps for stamped before update as begin new.at_time = current_timestamp; end^
create trigger harmless for stamped before update position 1 as begin new.id = new.id; end^
create procedure restarts returns (n bigint) as begin
  in autonomous transaction do execute statement 'alter sequence tickets restart with 100';
  n = next value for tickets;
end^
create procedure pauses as begin insert into inbox values (1); suspend; end^
create procedure visits (since varchar(10)) returns (day_of date) as begin
  for select day_of from visit where :since > date '1900-01-01' into day_of
  do suspend;
end^
create procedure secret as begin end^
create exception always 'fails on both engines'^
create procedure refuses as begin exception always; end^
create procedure endless as begin while (true) do begin end end^
create function dice returns double precision as begin return rand(); end^
create trigger login on connect as begin insert into audit values (current_timestamp); end^
commit^
update rdb$procedures set rdb$procedure_source = null where rdb$procedure_name = 'SECRET'^
commit^
