select id as local from note;
select sum(amount) from line;
update note set state = 'open' where id = 1 returning id;
insert into inbox values (1) returning id;
select l.id from line l left join note n on n.id = l.note_id where l.amends = 4711 and n.state = 'done';
select state from note where id = ?;
select nothing from nowhere;
