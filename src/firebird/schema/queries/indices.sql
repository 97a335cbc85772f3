select i.rdb$schema_name, i.rdb$index_name, i.rdb$schema_name, i.rdb$relation_name,
  i.rdb$index_id, i.rdb$unique_flag, i.rdb$index_type,
  c.rdb$constraint_type, i.rdb$foreign_key_schema_name, i.rdb$foreign_key, i.rdb$index_inactive,
  iif(i.rdb$expression_blr is null, 0, 1), i.rdb$expression_source, iif({condition} is null, 0, 1)
from rdb$indices i
left join rdb$relation_constraints c on c.rdb$index_name = i.rdb$index_name
  and c.rdb$schema_name = i.rdb$schema_name
where coalesce(i.rdb$system_flag, 0) = 0 and i.{package} is null
