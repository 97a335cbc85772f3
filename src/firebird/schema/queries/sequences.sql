select rdb$generator_name
from rdb$generators
where coalesce(rdb$system_flag, 0) <> 1
