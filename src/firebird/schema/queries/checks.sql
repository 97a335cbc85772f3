select c.rdb$schema_name, c.rdb$constraint_name, c.rdb$schema_name, c.rdb$relation_name, t.rdb$trigger_source
from rdb$relation_constraints c
left join rdb$check_constraints k on k.rdb$constraint_name = c.rdb$constraint_name
  and k.rdb$schema_name = c.rdb$schema_name
left join rdb$triggers t on t.rdb$trigger_name = k.rdb$trigger_name and t.rdb$schema_name = c.rdb$schema_name
where c.rdb$constraint_type = 'CHECK' and c.rdb$relation_name not starting with 'RDB$'
order by 2, 1
