select count(*) from line l join note n on n.id = l.note_id where n.state = 'done';
select sum(amount) from line;
select id as local from note where id = 1;
