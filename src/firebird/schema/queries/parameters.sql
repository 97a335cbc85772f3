select is_of_a_function, package_name, routine_name, is_output, name, source, p.default_source,
  mechanism, is_required, table_name, column_name,
  f.rdb$field_precision, coalesce(f.rdb$field_type, own_type), f.rdb$field_sub_type,
  f.rdb$character_length, f.rdb$field_length, s.rdb$bytes_per_character, -f.rdb$field_scale,
  s.rdb$character_set_name, l.rdb$collation_name, f.rdb$dimensions
from (
  select 0, rdb$package_name, rdb$procedure_name, rdb$parameter_type, rdb$parameter_name,
    rdb$field_source, rdb$default_source, rdb$parameter_mechanism, rdb$null_flag,
    rdb$relation_name, rdb$field_name, rdb$collation_id, null, rdb$parameter_number
  from rdb$procedure_parameters
  union all
  select 1, rdb$package_name, rdb$function_name, iif(rdb$argument_position = 0, 1, 0), rdb$argument_name,
    rdb$field_source, rdb$default_source, rdb$argument_mechanism, rdb$null_flag,
    rdb$relation_name, rdb$field_name, rdb$collation_id, rdb$field_type, rdb$argument_position
  from rdb$function_arguments
) p (is_of_a_function, package_name, routine_name, is_output, name, source, default_source,
  mechanism, is_required, table_name, column_name, collation_id, own_type, number)
left join rdb$fields f on f.rdb$field_name = p.source
left join rdb$character_sets s on s.rdb$character_set_id = f.rdb$character_set_id
left join rdb$collations l on l.rdb$character_set_id = f.rdb$character_set_id
  and l.rdb$collation_id = coalesce(p.collation_id, f.rdb$collation_id) and l.rdb$collation_id <> 0
order by number
