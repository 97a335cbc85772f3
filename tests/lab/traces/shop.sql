create table note (id int primary key, state varchar(12));
create table line (id int primary key, note_id int references note, amends int references line,
  amount numeric(18, 2));
create table visit (id int primary key, who varchar(30) character set win1252, at_time timestamp,
  is_new boolean, memo blob sub_type text, token char(4) character set octets);
create table journal (id int primary key);
create role clerks;
grant clerks to anna;
grant select on note to clerks;
grant select on line to clerks;
grant all on visit to clerks;
commit;
set term ^;
execute block as declare i int = 0; begin
  while (i < 5000) do begin insert into note values (:i, 'done'); i = i + 1; end
  i = 0;
  while (i < 20000) do begin
    insert into line values (:i, mod(:i, 5000), null, 1.5);
    i = i + 1;
  end
end^
create procedure book (id int) as begin
  execute statement 'insert into journal values (' || id || ')';
end^
create procedure book_and_show (id int) returns (n int) as begin
  in autonomous transaction do execute statement ('insert into journal values (?)') (id);
  n = id;
  suspend;
end^
commit^
