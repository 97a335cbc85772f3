select rdb$schema_name, rdb$trigger_name, rdb$schema_name, rdb$relation_name,
  rdb$trigger_type, rdb$trigger_inactive,
  rdb$trigger_source, rdb$engine_name, rdb$entrypoint
from rdb$triggers
where coalesce(rdb$system_flag, 0) = 0
order by rdb$trigger_sequence, rdb$trigger_name
