-- Prints the rows of each table, the value of each sequence, and the inactive indices. It changes nothing.
set list on;
set term ^;
execute block returns (line varchar(400) character set utf8) as
  declare kind varchar(10);
  declare name varchar(63) character set utf8;
  declare sql_name varchar(140) character set utf8;
  declare number varchar(30);
begin
  for select 'table', trim(trailing from rdb$relation_name) from rdb$relations
      where coalesce(rdb$system_flag, 0) = 0 and coalesce(rdb$relation_type, 0) = 0
        and rdb$view_blr is null and rdb$external_file is null
    union all
    select 'sequence', trim(trailing from rdb$generator_name) from rdb$generators
      where coalesce(rdb$system_flag, 0) = 0
    union all
    select 'inactive', trim(trailing from rdb$index_name) from rdb$indices
      where coalesce(rdb$index_inactive, 0) <> 0 and coalesce(rdb$system_flag, 0) = 0
    order by 1, 2
    into :kind, :name do
  begin
    select iif(mon$sql_dialect = 1, :name, '"' || replace(:name, '"', '""') || '"') from mon$database into :sql_name;
    number = '';
    if (kind = 'table') then
      execute statement 'select count(*) from ' || sql_name into :number;
    if (kind = 'sequence') then
      execute statement 'select gen_id(' || sql_name || ', 0) from rdb$database' into :number;
    line = trim(kind) || ' ' || name || ' ' || number;
    suspend;
  end
  line = 'end';
  suspend;
end^
