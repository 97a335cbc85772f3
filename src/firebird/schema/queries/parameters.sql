select is_of_a_function, home, package_name, home, routine_name, is_output, number, udf_mechanism, name,
  home_of_source, source, p.default_source, mechanism, is_required, home_of_table, table_name, column_name,
  (select d.rdb$collation_name from rdb$collations d
   where d.rdb$character_set_id = f.rdb$character_set_id
     and (f.rdb$field_type in (14, 37) or (f.rdb$field_type = 261 and f.rdb$field_sub_type = 1))
     and d.rdb$collation_id = iif(column_name is null and source starting with 'RDB$',
       coalesce(p.collation_id, f.rdb$collation_id, 0), p.collation_id)
     and (p.collation_id is not null or d.rdb$collation_id <> 0
       or d.rdb$collation_name <> s.rdb$default_collate_name)),
  coalesce(f.rdb$field_precision, own_precision), coalesce(f.rdb$field_type, own_type),
  coalesce(f.rdb$field_sub_type, own_sub_type), coalesce(f.rdb$character_length, own_characters),
  coalesce(f.rdb$field_length, own_bytes), s.rdb$bytes_per_character,
  -coalesce(f.rdb$field_scale, own_scale),
  s.rdb$character_set_name, l.rdb$collation_name, f.rdb$dimensions
from (
  select 0, rdb$package_name, rdb$procedure_name, rdb$parameter_type, rdb$parameter_name,
    rdb$field_source, rdb$default_source, rdb$parameter_mechanism, rdb$null_flag,
    rdb$relation_name, rdb$field_name, rdb$collation_id, rdb$parameter_number,
    null, null, null, null, null, null, null, null,
    rdb$schema_name, rdb$field_source_schema_name, rdb$relation_schema_name
  from rdb$procedure_parameters
  union all
  select 1, a.rdb$package_name, a.rdb$function_name,
    iif(a.rdb$argument_position = coalesce(r.rdb$return_argument, 0), 1, 0), a.rdb$argument_name,
    a.rdb$field_source, a.rdb$default_source, a.rdb$argument_mechanism, a.rdb$null_flag,
    a.rdb$relation_name, a.rdb$field_name, a.rdb$collation_id, a.rdb$argument_position,
    iif(a.rdb$field_source is null, a.rdb$mechanism, null),
    a.rdb$field_precision, a.rdb$field_type, a.rdb$field_sub_type, a.rdb$character_length,
    a.rdb$field_length, a.rdb$field_scale, a.rdb$character_set_id,
    a.rdb$schema_name, a.rdb$field_source_schema_name, a.rdb$relation_schema_name
  from rdb$function_arguments a
  join rdb$functions r on r.rdb$function_name = a.rdb$function_name
    and r.rdb$package_name is not distinct from a.rdb$package_name and r.rdb$schema_name = a.rdb$schema_name
) p (is_of_a_function, package_name, routine_name, is_output, name, source, default_source,
  mechanism, is_required, table_name, column_name, collation_id, number, udf_mechanism,
  own_precision, own_type, own_sub_type, own_characters, own_bytes, own_scale, own_charset,
  home, home_of_source, home_of_table)
left join rdb$fields f on f.rdb$field_name = p.source and f.rdb$schema_name = p.home_of_source
left join rdb$character_sets s
  on s.rdb$character_set_id = coalesce(f.rdb$character_set_id, own_charset)
left join rdb$collations l on l.rdb$character_set_id = s.rdb$character_set_id
  and l.rdb$collation_id = coalesce(p.collation_id, f.rdb$collation_id) and l.rdb$collation_id <> 0
order by number
