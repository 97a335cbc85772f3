create exception no_stock 'Only @1 of @2 left.';
create exception no_login 'The session is not set up.';
create table login_log (who varchar(31), at_text varchar(80));
create table visit (id int primary key);
create table visit_part (id int references visit on delete cascade);
create table query (text varchar(100));
create table memo (id int primary key, txt varchar(60));
create table memo_tag (id int, tag varchar(60));
commit;
insert into query values ('select count(*) from memo_tag where id < 0');
insert into visit values (1);
insert into visit_part values (1);
set term ^;
-- From 4.0 the text of the time ends with a zone.
create trigger visit_part_ad for visit_part after delete as begin
  insert into login_log values (current_user, current_timestamp);
end^
create trigger on_login on connect as declare firm int; begin
  rdb$set_context('USER_SESSION', 'FIRM', 1);
  delete from visit;
  execute statement (select replace(text, 'memo_tag', 'memo') from query) into :firm;
end^
create trigger memo_ai for memo after insert as begin
  insert into memo_tag values (new.id, substring(new.txt similar '%#"#{[^#}]*|[^#}]*#}#"%' escape '#'));
end^
create procedure sell returns (ok int) as begin
  if (rdb$get_context('USER_SESSION', 'FIRM') is null) then exception no_login;
  if (rand() < 0.02) then exception no_stock using (0, 'tea');
  ok = 1;
  suspend;
end^
create procedure counted returns (n int) as begin
  execute statement (select text from query) into n;
  suspend;
end^
-- It fails by chance, and one of its results is another on 5.0.
create procedure price (id int) returns (amount int) as begin
  if (id > 10 and rand() < 0.05) then exception no_stock using (0, 'jam');
  amount = iif(id = 7 and rdb$get_context('SYSTEM', 'ENGINE_VERSION') > '4', 0, id);
  suspend;
end^
create procedure stamp (id int) as declare text varchar(24); begin
  if (mod(id, 10) = 0) then text = current_timestamp;
end^
set term ;^
commit;
