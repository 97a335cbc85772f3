select 'F', rdb$schema_name, rdb$package_name, rdb$schema_name, rdb$function_name,
  rdb$function_source, rdb$private_flag,
  rdb$deterministic_flag, rdb$module_name, rdb$engine_name, rdb$entrypoint
from rdb$functions
where coalesce(rdb$system_flag, 0) = 0
union all
select iif(coalesce(rdb$procedure_type, 0) in (0, 1) and rdb$procedure_outputs > 0, 'S', 'E'),
  rdb$schema_name, rdb$package_name, rdb$schema_name, rdb$procedure_name,
  rdb$procedure_source, rdb$private_flag,
  0, null, rdb$engine_name, rdb$entrypoint
from rdb$procedures
where coalesce(rdb$system_flag, 0) = 0
order by 3, 5, 2
