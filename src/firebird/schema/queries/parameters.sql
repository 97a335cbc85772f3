select 0, p.rdb$package_name, p.rdb$procedure_name, p.rdb$parameter_type, p.rdb$parameter_name,
  p.rdb$field_source, f.rdb$field_type, p.rdb$default_source, p.rdb$parameter_number
from rdb$procedure_parameters p
left join rdb$fields f on f.rdb$field_name = p.rdb$field_source
union all
select 1, a.rdb$package_name, a.rdb$function_name, iif(a.rdb$argument_position = 0, 1, 0), a.rdb$argument_name,
  a.rdb$field_source, coalesce(f.rdb$field_type, a.rdb$field_type), a.rdb$default_source, a.rdb$argument_position
from rdb$function_arguments a
left join rdb$fields f on f.rdb$field_name = a.rdb$field_source
order by 9
