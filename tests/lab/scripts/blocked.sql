-- isql fails each of these DDL statements with "object is in use".
insert into t values (4); -- gives 1
create unique index t_id on t (id);
insert into t values (4); -- gives an error
insert into t values (5); -- gives 1
select id from t where id > 0 plan (t index (t_id)); -- gives 5
rollback;
select id from t where id > 0 plan (t index (t_id)); -- gives 4

create table parent (id integer not null);
create table child (id integer);
insert into parent values (1); -- gives 1
insert into child values (1); -- gives 1
alter table parent add primary key (id);
insert into child values (1); -- gives 1
alter table child add foreign key (id) references parent;
delete from parent; -- gives an error

insert into child values (null); -- gives 1
alter table child alter id set not null; -- gives an error
insert into child values (1); -- gives 1
create unique index child_id on child (id); -- gives an error
select id from child; -- gives 4

insert into empty values (1); -- gives 1
insert into t values (6); -- gives 1
drop table empty;
select id from empty; -- gives an error
select id from t where id = 6 plan (t index (t_id)); -- gives 1
drop index t_id;
select m from twice(1); -- gives 1
drop procedure twice;
set autoddl off;
drop table child;
commit;
select id from t; -- gives 5
