create database 'data-1.fdb' page_size 8192;
input sql/own-1.sql;
commit;
