select c.rdb$relation_name, c.rdb$field_name, c.rdb$field_source,
  iif(f.rdb$dimensions > 0, 0, f.rdb$field_type),
  iif(f.rdb$computed_blr is null, 0, 1), f.rdb$computed_source, c.rdb$default_source,
  iif(c.rdb$default_value is null and f.rdb$default_value is null, 0, 1),
  iif(c.rdb$null_flag = 1 or f.rdb$null_flag = 1, 1, 0),
  iif(c.rdb$generator_name is null, 0, 1)
from rdb$relation_fields c
left join rdb$fields f on f.rdb$field_name = c.rdb$field_source
where coalesce(c.rdb$system_flag, 0) = 0
order by c.rdb$relation_name, c.rdb$field_position
