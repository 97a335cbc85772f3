select rdb$privilege, rdb$relation_schema_name, rdb$relation_name, rdb$object_type, rdb$field_name,
  rdb$user_schema_name, rdb$user, rdb$user_type, rdb$grant_option
from rdb$user_privileges
where rdb$user is distinct from rdb$grantor and rdb$relation_name not starting with 'RDB$'
  or rdb$privilege = 'M'
