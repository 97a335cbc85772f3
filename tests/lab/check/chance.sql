-- Clocks, random values and UUIDs, which behave alike on all versions.
create exception unlucky 'Try again';
create sequence ids;
create table event (
  id bigint primary key,
  uid char(16) character set octets,
  made timestamp default current_timestamp,
  day_of date default current_date,
  time_of time default current_time,
  coin smallint,
  transaction_number bigint default current_transaction,
  note varchar(200)
);
create table journal (id bigint primary key, coin smallint, line varchar(200));
create table state (n int);
commit;
insert into state values (0);
insert into event (id) values (gen_id(ids, 1));
commit;
create view coins as select iif(rand() < 0.5, 0, 1) a, iif(rand() < 0.5, 'x', 'yy') b,
  iif(rand() < 0.5, null, 1) c, cast(rand() * 3 as int) d, iif(rand() < 0.9, 0, 1) e from rdb$database;
create view shuffled as select id from event order by rand();
create view some_rows as select 1 n from rdb$types where rand() < 0.004;
create view last_lines as select first 3 coin, line from journal order by id desc;
set term ^;
create trigger logs_in on connect as begin
  rdb$set_context('USER_SESSION', 'TOKEN', uuid_to_char(gen_uuid()));
  rdb$set_context('USER_SESSION', 'COIN', iif(rand() < 0.5, 0, 1));
end^
create trigger fills for event before insert or update as begin
  if (new.id is null) then new.id = gen_id(ids, 1);
  new.uid = gen_uuid();
  new.made = current_timestamp;
  new.coin = rand();
  new.note = 'by ' || current_connection || ' in ' || current_transaction || ' at '
    || cast('now' as timestamp) || ' as ' || rdb$get_context('USER_SESSION', 'TOKEN');
end^
create procedure a_logs as begin
  in autonomous transaction do begin
    insert into journal values (gen_id(ids, 1 + rand() * 3), rand(), uuid_to_char(gen_uuid()));
    update state set n = rand() * 2;
  end
end^
create procedure reads_the_state returns (n int, coin int) as begin
  select n from state into n;
  coin = rdb$get_context('USER_SESSION', 'COIN');
  suspend;
end^
create procedure fails_at_times (n int) returns (ok int) as begin
  if (rand() < 0.5) then exception unlucky;
  ok = 1;
  suspend;
end^
create procedure writes_at_times as begin
  if (rand() < 0.5) then insert into event (id) values (null); else delete from event;
end^
create procedure takes_its_time returns (ms int, line varchar(40), due timestamp, a_second int)
as declare began timestamp; declare i int = 0; begin
  began = 'now';
  while (i < 20000) do i = i + 1;
  ms = datediff(millisecond from began to cast('now' as timestamp));
  line = 'ms=' || ms;
  due = began + rand() * 400;
  a_second = extract(second from began);
  suspend;
end^
create procedure addresses returns (k char(8) character set octets) as begin
  for select rdb$db_key from event into k do suspend;
end^
create function code returns varchar(40) as begin
  return left(uuid_to_char(gen_uuid()), 3 + cast(rand() * 2 as int));
end^
commit^
