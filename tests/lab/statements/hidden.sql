select l.id from line l left join note n on n.id = l.note_id where l.amends = 4711 and n.state = 'done';
select count(*) from line l join note n on n.id = l.note_id where rdb$get_context('SYSTEM', 'ENGINE_VERSION') < '4';
