select 0, rdb$collation_name
from rdb$collations
where coalesce(rdb$system_flag, 0) = 0
union all
select 1, rdb$exception_name
from rdb$exceptions
where coalesce(rdb$system_flag, 0) = 0
