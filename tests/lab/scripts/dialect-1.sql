SET SQL DIALECT 1;
CREATE DATABASE "old.fdb" PAGE_SIZE 1024;
create table t (id integer, word varchar(5), day_of date);
insert into t values (1, "abc", "2020-01-02 03:04");
