select rdb$package_name, rdb$package_header_source, rdb$package_body_source
from rdb$packages
where coalesce(rdb$system_flag, 0) = 0
order by 1
