connect 'shop.fdb';
insert into city (id) values (3);
