select rdb$schema_name, rdb$generator_name, rdb$system_flag, rdb$initial_value, rdb$generator_increment
from rdb$generators
where coalesce(rdb$system_flag, 0) <> 1
