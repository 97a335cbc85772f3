-- Prints the rows of each table, the value of each sequence, and the inactive indices. It changes nothing.
set list on;
set term ^;
execute block returns (line varchar(400) character set utf8) as
  declare kind varchar(10);
  declare home varchar(63) character set utf8;
  declare name varchar(63) character set utf8;
  declare sql_name varchar(280) character set utf8;
  declare quote varchar(1);
  declare home_sql varchar(100) = 'null';
  declare number varchar(30);
begin
  select trim(iif(mon$sql_dialect = 1, '', '"')) from mon$database into :quote;
  if (exists(select 1 from rdb$relations where rdb$relation_name = 'RDB$SCHEMAS')) then
    home_sql = 'nullif(trim(trailing from rdb$schema_name), ''PUBLIC'')';
  for execute statement 'select * from (
      select ''table'', ' || home_sql || ', trim(trailing from rdb$relation_name) from rdb$relations
        where coalesce(rdb$system_flag, 0) = 0 and coalesce(rdb$relation_type, 0) = 0
          and rdb$view_blr is null and rdb$external_file is null
      union all
      select ''sequence'', ' || home_sql || ', trim(trailing from rdb$generator_name) from rdb$generators
        where coalesce(rdb$system_flag, 0) = 0
      union all
      select ''inactive'', ' || home_sql || ', trim(trailing from rdb$index_name) from rdb$indices
        where coalesce(rdb$index_inactive, 0) <> 0 and coalesce(rdb$system_flag, 0) = 0
    ) d (kind, home, name) where name not starting with ''PLG$'' order by 1, 2, 3'
    into :kind, :home, :name do
  begin
    sql_name = coalesce(quote || replace(home, '"', '""') || quote || '.', '') || quote || replace(name, '"', '""') || quote;
    number = '';
    if (kind = 'table') then
      execute statement 'select count(*) from ' || sql_name into :number;
    if (kind = 'sequence') then
      execute statement 'select gen_id(' || sql_name || ', 0) from rdb$database' into :number;
    line = trim(kind) || ' ' || coalesce(home || '.', '') || name || ' ' || number;
    suspend;
  end
  line = 'end';
  suspend;
end^
