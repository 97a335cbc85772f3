SET NAMES WIN1251;
CONNECT 'shop.fdb' USER 'SYSDBA' PASSWORD 'masterkey';
select id from city where name = 'Тверь' and wide = 'Тверь'; -- gives 1
select id from city where octet_length('Тверь') = 5; -- gives 3
SET NAMES UTF8;
select id from city where wide = 'Тверь'; -- gives 1
select 1 from mon$database where mon$page_size = 16384; -- gives 1
select 1 from rdb$database where rdb$character_set_name = 'WIN1251'; -- gives 1
select 1 from rdb$character_sets where rdb$default_collate_name = 'PXW_CYRL'; -- gives 1
select 1 from rdb$database where gen_id(gen_id_of_t, 0) = 7; -- gives 1
select id from logins; -- gives 0
