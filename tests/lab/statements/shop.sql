create table note (id int primary key, state varchar(12));
create table line (id int primary key, note_id int references note, amends int references line);
create table bill (id int primary key, amount numeric(15,2), remark blob sub_type text);
-- 5.0 sorts wide rows in another way, so its ties come in another order.
create table wide (id int, kind varchar(5), text varchar(2000));
create sequence bill_no;
commit;
insert into bill values (1, 10.50, 'first');
insert into bill values (2, 20.25, 'second');
insert into wide values (2, 'a', 'b');
insert into wide values (1, 'a', 'a');
set term ^;
execute block as declare i int = 0; begin
  while (i < 20000) do begin insert into note values (:i, 'done'); i = i + 1; end
  i = 0;
  while (i < 80000) do begin insert into line values (:i, mod(:i, 20000), null); i = i + 1; end
end^
create procedure amending returns (id int) as begin
  for select l.id from line l left join note n on n.id = l.note_id
    where l.amends = 4711 and n.state = 'done' into :id do suspend;
end^
create procedure first_bill returns (id int) as begin id = 1; suspend; end^
