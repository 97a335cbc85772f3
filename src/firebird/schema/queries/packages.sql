select rdb$schema_name, rdb$package_name, rdb$package_header_source, rdb$package_body_source, rdb$valid_body_flag
from rdb$packages
where coalesce(rdb$system_flag, 0) = 0
order by 2, 1
