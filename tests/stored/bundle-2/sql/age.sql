-- Leaves an old version behind every tenth row, so that a sweep has work.
set term ^;
execute block as declare name varchar(255); begin
  for select trim(rdb$relation_name) from rdb$relations where coalesce(rdb$system_flag, 0) = 0 and coalesce(rdb$relation_type, 0) = 0 and rdb$view_blr is null and rdb$external_file is null order by 1 into :name do
    execute statement 'execute block as declare k char(8) character set octets; declare n integer = 0; declare x integer; begin for select rdb$db_key from "' || :name || '" into :k do begin n = n + 1; if (n = 10) then begin n = 0; select 1 from "' || :name || '" where rdb$db_key = :k with lock into :x; end end end';
end^
commit^
