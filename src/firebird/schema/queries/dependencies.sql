select d.rdb$dependent_schema_name, d.rdb$dependent_name, d.rdb$dependent_type, k.rdb$constraint_name,
  d.rdb$depended_on_schema_name, d.rdb$depended_on_name, d.rdb$depended_on_type, d.rdb$field_name, d.rdb$package_name
from rdb$dependencies d
left join rdb$check_constraints k on k.rdb$trigger_name = d.rdb$dependent_name and d.rdb$dependent_type = 2
  and k.rdb$schema_name = d.rdb$dependent_schema_name
