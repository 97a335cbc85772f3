-- `wrong_fix.sql` does harm to each part of this.
create table client (id int not null primary key, name varchar(20), code int, constraint one_code unique (code));
create table account (
  id int not null primary key,
  client int,
  balance numeric(10, 2),
  constraint of_a_client foreign key (client) references client (id) on delete cascade
);
create table history (id int, amount numeric(10, 2));
create table notes (id int, text varchar(10), remark varchar(10), unused int);
create table old_codes (code varchar(3) character set unicode_fss);
create table codes (code varchar(3) character set unicode_fss, amount int);
create exception negative 'negative';
set term ^;
create procedure difference (a int, b int) returns (n int) as begin n = a - b; suspend; end^
create procedure refuse (a int) as begin if (a < 0) then exception negative; end^
create procedure gross (a numeric(10, 2)) returns (n numeric(10, 2)) as begin n = a * 1.2; suspend; end^
create procedure trimmed (s varchar(30)) returns (r varchar(30)) as begin r = trim(s); suspend; end^
create procedure countdown (a int) returns (n int) as begin
  n = 0; while (a > 0) do begin a = a - 1; n = n + 1; end suspend;
end^
create procedure stamp returns (t varchar(60)) as begin t = current_timestamp; suspend; end^
create trigger account_history for account before update as begin
  if (new.balance is distinct from old.balance) then
    insert into history values (new.id, new.balance - old.balance);
end^
set term ;^
commit;
grant select, insert on client to clerk;
insert into client values (1, 'Ann', 1);
insert into account values (1, 1, 10);
insert into notes values (1, 'kept', 'lost', null);
insert into old_codes values ('abcdefg');
insert into codes values ('abcdefg', 5);
commit;
