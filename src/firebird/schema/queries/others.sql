select 0, rdb$schema_name, rdb$collation_name, 0
from rdb$collations
where coalesce(rdb$system_flag, 0) = 0
union all
select 1, rdb$schema_name, rdb$exception_name, hash(rdb$message)
from rdb$exceptions
where coalesce(rdb$system_flag, 0) = 0
