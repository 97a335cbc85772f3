delete from t where id > ?; -- gives no run
delete from t where id > :least; -- gives no run
select nothing from t where id = ?; -- gives an error
select id from t; -- gives 3
