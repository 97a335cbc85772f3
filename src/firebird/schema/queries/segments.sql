select rdb$schema_name, rdb$index_name, rdb$field_name
from rdb$index_segments
where {package} is null
order by rdb$field_position
