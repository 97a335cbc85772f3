-- Stored code whose difference shows only in what it writes, for some values, or after an ALTER.
-- IS_NEW plants a difference that no known change explains.
create exception no_login 'The session is not set up';
create exception must_not_wait 'The transaction must be NO WAIT';
create exception never 'It never gets here';
create sequence tickets;
create sequence skipped;
create table acct (id int primary key, bal int);
create table audit (id int, stamp varchar(24));
create table big (id int primary key, n int, at_time timestamp);
create table ticket (id int primary key, label varchar(20));
create table stock (sku int primary key, qty int);
create table delivery (id int primary key, batch int, sku int, qty int);
create table contract (id int primary key, kind char(1), ends timestamp);
create table pair (id int primary key, same int);
create domain short_note varchar(2000) check (value similar to '[[:ALNUM:] ]{1,2000}');
create table memo (id int primary key, note short_note);
commit;
set term ^;
create function is_new returns boolean as begin
  return rdb$get_context('SYSTEM', 'ENGINE_VERSION') >= '4';
end^
execute block as declare i int = 1; begin
  while (i <= 1500) do begin insert into big values (:i, 0, '2020-01-02'); i = i + 1; end
  i = 1;
  while (i <= 40) do begin
    insert into stock values (:i, 0);
    insert into delivery values (:i, (:i - 1) / 2, iif(:i = 22, 21, :i), 1);
    i = i + 1;
  end
  insert into acct values (1, 10);
  insert into contract values (1, 'F', '2025-01-01');
  insert into pair values (1, 0);
  insert into pair values (2, 0);
  insert into memo values (1, 'hello');
end^
commit^

-- Writes.
create trigger loses_a_row for acct after update as begin
  insert into audit values (new.id, current_timestamp);
  when any do begin end
end^
create procedure writes_to_a_large_table as begin
  update big set n = iif(is_new(), 2, 1), at_time = cast('now' as timestamp) where id = 700;
end^
create procedure deletes_another_row as begin
  delete from pair where id = iif(is_new(), 2, 1);
end^
create procedure commits_another_value as begin
  in autonomous transaction do insert into ticket values (gen_id(tickets, 1), iif(is_new(), 'b', 'a'));
end^
create procedure skips_a_number as declare n bigint; begin
  n = gen_id(skipped, iif(is_new(), 2, 1));
end^

-- Values that vary.
create function with_a_zone returns varchar(100) as begin return 'at ' || current_timestamp; end^
create procedure beside_a_uuid returns (id char(36), n int) as begin
  id = uuid_to_char(gen_uuid());
  n = iif(is_new(), 2, 1);
  suspend;
end^
create procedure an_hour_later returns (due timestamp) as begin
  due = dateadd(iif(is_new(), 25, 24) hour to cast('now' as timestamp));
  suspend;
end^

create function a_fraction_later returns timestamp as begin
  return iif(is_new(), timestamp '2020-01-02 03:04:05.5', timestamp '2020-01-02 03:04:05');
end^

-- Order.
create procedure sorts returns (id int) as begin
  for select id from pair order by iif(is_new(), -id, id) into id do suspend;
end^
create view only_ties as select id from (
  select id, same from pair order by iif(is_new(), -id, id)) order by same + 0, 0 * id^

-- As production runs it.
create trigger sets_up on connect as begin rdb$set_context('USER_SESSION', 'FIRM', 7); end^
create procedure forgets as begin rdb$set_context('USER_SESSION', 'FIRM', null); end^
create procedure needs_a_login returns (n int) as begin
  if (rdb$get_context('USER_SESSION', 'FIRM') is null) then exception no_login;
  if (rdb$get_context('SYSTEM', 'LOCK_TIMEOUT') <> 0) then exception must_not_wait;
  n = iif(is_new(), 2, 1);
  suspend;
end^
create procedure reads_its_own_row returns (label varchar(20)) as declare n int; begin
  n = gen_id(tickets, 1);
  in autonomous transaction do insert into ticket values (:n, 'new');
  for select label from ticket where id = :n into label do suspend;
end^
create procedure for_the_clerk returns (n int) as begin
  n = iif(is_new() and current_user = 'CLERK', 2, 1);
  suspend;
end^
grant execute on procedure for_the_clerk to clerk^
grant execute on function is_new to public^

-- Branches.
create trigger of_one_kind for contract before insert as begin
  if (new.kind = 'U' and new.ends is null) then
    new.ends = '31.12.2099 23.59.59';
end^
create procedure deep (a int, b varchar(5), c date) returns (n int) as begin
  n = 0;
  if (a > 4711) then
    if (b in ('X', 'Y')) then
      if (c is null) then n = iif(is_new(), 2, 1);
  suspend;
end^
create procedure unreached (a int) returns (stamp varchar(24))
as
declare unused int;
begin
  if (exists (select 1 from acct where bal = -1)) then
    stamp = current_timestamp;
  if (exists (select 1 from acct where bal = -2)) then
    exception never;
  suspend;
end^

-- Compiled again.
create procedure posts (batch int) as begin
  merge into stock s using (select sku, qty from delivery where batch = :batch) d on d.sku = s.sku
  when matched then update set qty = s.qty + d.qty;
end^
create view of_the_system as select rdb$relation_name from rdb$relations^
commit^
