select i.rdb$relation_name, s.rdb$field_name, i.rdb$unique_flag,
  parent.rdb$relation_name, parent_segment.rdb$field_name
from rdb$indices i
left join rdb$index_segments s on s.rdb$index_name = i.rdb$index_name
left join rdb$indices parent on parent.rdb$index_name = i.rdb$foreign_key
left join rdb$index_segments parent_segment
  on parent_segment.rdb$index_name = parent.rdb$index_name
  and parent_segment.rdb$field_position = s.rdb$field_position
where coalesce(i.rdb$system_flag, 0) = 0
