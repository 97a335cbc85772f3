set term ^;
update t set id = 9 where id = 1^ -- gives 1
execute block as begin delete from t; while (1 = 1) do begin end end^ -- gives a timeout
select id from t^ -- gives 3
select count(*) from rdb$types a, rdb$types b, rdb$types c, rdb$types d^ -- gives a timeout
execute block as begin in autonomous transaction do delete from t; end^ -- gives a timeout
commit^
select id from t where id = 9^ -- gives 1
