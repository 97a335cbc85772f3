connect 'old.fdb';
select id from t where 1/2 = 0.5 and word = "abc" and extract(hour from day_of) = 3; -- gives 1
select 1 from mon$database where mon$sql_dialect = 1 and mon$page_size = 4096; -- gives 1
