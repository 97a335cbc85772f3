select rdb$index_name, rdb$relation_name, rdb$expression_source
from rdb$indices
where coalesce(rdb$system_flag, 0) = 0 and rdb$expression_blr is not null
order by 1
