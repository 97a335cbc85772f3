select rdb$generator_name, rdb$system_flag
from rdb$generators
where coalesce(rdb$system_flag, 0) <> 1
