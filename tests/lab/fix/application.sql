select sum(cast(id as bigint)) from article;
select local from article order by id;
insert into journal (note) values ('direct') returning id;
select code, mark from article order by id;
