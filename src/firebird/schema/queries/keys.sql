select c.rdb$schema_name, c.rdb$constraint_name, c.rdb$schema_name, c.rdb$index_name,
  replace(r.rdb$update_rule, 'RESTRICT', 'NO ACTION'), replace(r.rdb$delete_rule, 'RESTRICT', 'NO ACTION')
from rdb$relation_constraints c
left join rdb$ref_constraints r on r.rdb$constraint_name = c.rdb$constraint_name
  and r.rdb$schema_name = c.rdb$schema_name
where c.rdb$index_name is not null
