create table note (id int primary key, state varchar(12));
create table line (id int primary key, note_id int references note, amount numeric(18, 2));
create sequence next_line;
set term ^;
execute block as declare i int = 0; begin
  while (i < 500) do begin insert into note values (:i, 'done'); i = i + 1; end
  i = 0;
  while (i < 2000) do begin insert into line values (:i, mod(:i, 500), 1.5); i = i + 1; end
end^
create procedure today returns (d date) as declare local date; begin local = current_date; d = local; suspend; end^
create procedure stamp returns (t varchar(24)) as begin t = current_timestamp; suspend; end^
commit^
