alter table account drop constraint of_a_client;
alter table account add constraint of_a_client foreign key (client) references client (id);
alter table client drop constraint one_code;
revoke insert on client from clerk;
grant select on account to clerk;
alter exception negative 'below zero';
alter table notes alter text to body;
alter table notes drop remark, drop unused;
drop table old_codes;
drop procedure stamp;
update codes set code = 'abc', amount = 0;
commit;
set term ^;
alter procedure difference (a int, b int) returns (n int) as begin n = b - a; suspend; end^
alter procedure refuse (a int) as begin if (a < 0) then exit; end^
alter procedure gross (a numeric(10, 2)) returns (n numeric(10, 2)) as begin n = trunc(a) * 1.2; suspend; end^
alter procedure trimmed (s varchar(30)) returns (r varchar(30)) as begin r = left(trim(s), 10); suspend; end^
-- This one is right.
alter procedure countdown (a int) returns (n int) as begin n = maxvalue(coalesce(a, 0), 0); suspend; end^
alter trigger account_history as begin
  if (new.balance is distinct from old.balance) then
    insert into history values (new.id, old.balance - new.balance);
end^
