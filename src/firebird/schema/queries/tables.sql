select rdb$schema_name, rdb$relation_name, rdb$relation_id, iif(rdb$view_blr is null, 0, 1), rdb$view_source,
  rdb$external_file, rdb$relation_type, rdb$owner_name
from rdb$relations
where coalesce(rdb$system_flag, 0) = 0 and {package} is null
