-- Each fault here is one that something else in the schema could hide, or could feign.
create table inbox (id int);
create table letter (id int);
create table customer (id int primary key);
create table profile (id int not null primary key references customer,
  made varchar(24) default current_timestamp);
create table logged (id int primary key, at_time varchar(24));
create table overlong (id int primary key, word varchar(3) character set unicode_fss);
create table below (id int not null references overlong, state int default 0);
create view of_overlong as select id from overlong;
create view about (file_name) as select rdb$get_context('SYSTEM', 'DB_NAME') from rdb$database;
create table job (id int);
create table guarded (state int, secret int);
create table document (id int not null primary key, created varchar(24) not null);
create view sites (db_name) as select rdb$get_context('SYSTEM', 'ENGINE_VERSION') as db_name
  from rdb$database;
create sequence invoices;
create exception refused 'refused';
commit;
insert into customer values (1);
insert into profile (id) values (1);
insert into logged values (1, null);
insert into overlong values (1, 'abcde');
commit;

set term ^;
create procedure adds returns (n int) as begin insert into inbox values (1) returning id into :n; end^
create trigger files for letter after insert as declare n int; begin
  insert into inbox values (1) returning id into :n;
end^
create function begins_import returns int as begin
  return rdb$set_context('USER_SESSION', 'NO_LOG', 1);
end^
create view importing (flag) as select begins_import() from rdb$database^
create trigger logs for logged before update as begin
  if (rdb$get_context('USER_SESSION', 'NO_LOG') is null) then new.at_time = current_timestamp;
end^
create procedure needs_a_row as begin
  if (not exists (select 1 from overlong)) then exception refused;
end^
create procedure adds_below as begin insert into below (id) values (1); end^
create trigger checks for job before insert as begin execute procedure needs_a_row; end^
create procedure adds_a_job as begin insert into job values (1); end^
create trigger guards for guarded after update as declare n int; begin
  insert into inbox values (1) returning id into :n;
end^
create trigger fills for document before insert as begin
  if (new.id is null) then new.id = next value for invoices;
  if (new.created is null) then new.created = current_timestamp;
end^
create procedure in_cyrillic as begin rdb$set_context('USER_SESSION', _win1251 x'D1EAEBE0E4', 1); end^
create procedure labels returns (text varchar(40)) as begin
  select first 1 rdb$relation_name || '.' from rdb$relations into text;
end^
create procedure new_year as begin
  execute statement 'alter sequence invoices restart with 0';
end^
create trigger gate on connect as declare text varchar(24); begin
  if (current_user = 'SYSDBA') then exception refused;
  text = current_timestamp;
end^
set term ;^
grant insert on inbox to procedure adds;
grant insert on inbox to trigger files;
grant insert on inbox to trigger guards;
grant update (state) on guarded to clerk;
grant execute on procedure adds to clerk;
grant insert on letter to clerk;
commit;
