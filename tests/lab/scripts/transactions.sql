connect 'shop.fdb';
set sqlda_display off;
select id from city where id = 3; -- gives 1

set autoddl off;
delete from t; -- gives 3
create table undone (id integer);
rollback;
select id from t; -- gives 3
select id from undone; -- gives an error
set autoddl on;

delete from t; -- gives 3
create table kept (id integer);
select id from t; -- gives 0
insert into kept values (1); -- gives 1
rollback;
select id from t; -- gives 3
select id from kept; -- gives 0

create table unseen (id integer);
set autoddl off;
select id from unseen; -- gives an error
set autoddl on;
select id from unseen; -- gives 0

update t set id = 9; -- gives 3
set transaction read only;
select id from t where id = 9; -- gives 0
delete from t; -- gives an error
commit;
delete from t where id = 1; -- gives 1
commit retain;
savepoint one;
delete from t; -- gives 2
rollback to one;
select id from t; -- gives 2

insert into t values (4); -- gives 1
connect 'shop.fdb';
select id from t where id = 4; -- gives 0

set sql dialect 1;
select id from t where 1/2 = 0.5 and "a" = 'a'; -- gives 2
set sql dialect 3;
select id from t where 1/2 = 0.5; -- gives 0

select nothing from t; -- gives an error
insert into city (id) values (1); -- gives an error
select 1 / (id - 3) from t; -- gives an error
create table t (id integer); -- gives an error
select m from twice(2) where m = 4; -- gives 1
select id from t for update with lock; -- gives 2

create generator counter;
set generator counter to 5;
alter table empty add more integer;
insert into empty values (1, 2); -- gives 1
alter table empty alter more type bigint;
select id from empty where more = 2; -- gives 1
rollback;
select id from t where id = 2 and gen_id(counter, 0) = 5; -- gives 1
select more from empty; -- gives 0

set keep_tran_params on;
set transaction read only;
commit;
delete from t; -- gives an error
set keep_tran_params off;
commit;
select id from t where id in (2, 3); -- gives 2
delete from t; -- gives 2
quit;
select nothing from t;
