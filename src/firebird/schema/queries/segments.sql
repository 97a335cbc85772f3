select rdb$index_name, rdb$field_name
from rdb$index_segments
order by rdb$field_position
