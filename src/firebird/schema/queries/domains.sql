select rdb$schema_name, rdb$field_name, rdb$default_source, iif(rdb$validation_blr is null, 0, 1),
  rdb$validation_source, rdb$field_type
from rdb$fields
where coalesce(rdb$system_flag, 0) = 0 and rdb$field_name not starting with 'RDB$'
order by 2, 1
