select c.rdb$schema_name, c.rdb$relation_name, c.rdb$field_name,
  c.rdb$field_source_schema_name, c.rdb$field_source,
  iif(f.rdb$computed_blr is null, 0, 1), f.rdb$computed_source, c.rdb$default_source,
  iif(c.rdb$default_value is null and f.rdb$default_value is null, 0, 1),
  iif(c.rdb$null_flag = 1 or f.rdb$null_flag = 1, 1, 0),
  c.rdb$schema_name, c.rdb$generator_name,
  f.rdb$field_precision, f.rdb$field_type, f.rdb$field_sub_type, f.rdb$character_length, f.rdb$field_length,
  s.rdb$bytes_per_character, -f.rdb$field_scale, s.rdb$character_set_name, l.rdb$collation_name,
  f.rdb$dimensions
from rdb$relation_fields c
left join rdb$fields f on f.rdb$field_name = c.rdb$field_source
  and f.rdb$schema_name = c.rdb$field_source_schema_name
left join rdb$character_sets s on s.rdb$character_set_id = f.rdb$character_set_id
left join rdb$collations l on l.rdb$character_set_id = f.rdb$character_set_id
  and l.rdb$collation_id = coalesce(c.rdb$collation_id, f.rdb$collation_id)
  and l.rdb$collation_id <> 0 and l.rdb$system_flag = 1
where coalesce(c.rdb$system_flag, 0) = 0 and c.{package} is null
order by c.rdb$relation_name, c.rdb$field_position
