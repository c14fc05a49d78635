-- A warning for each thing that the role could do beyond reading. $1 is whether tenants are kept apart by row.
WITH me AS (SELECT * FROM pg_roles WHERE rolname = current_user),
tables AS (
  SELECT c.oid, c.relowner, c.relrowsecurity, c.relforcerowsecurity
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'f') AND n.nspname NOT IN ('pg_catalog', 'information_schema')
)
SELECT format('the role %s could write: %s; give this source a role that can only SELECT', current_user, why) FROM (
  SELECT 'it is a superuser' AS why FROM me WHERE rolsuper
  UNION ALL
  SELECT format('it may change %s table(s), such as %s', count(*), min(tables.oid::regclass::text)) FROM tables, me
  WHERE NOT rolsuper
    AND (has_table_privilege(tables.oid, 'DELETE, TRUNCATE') OR has_any_column_privilege(tables.oid, 'INSERT, UPDATE'))
  HAVING count(*) > 0
  UNION ALL
  SELECT 'it may create schemas, databases or roles' FROM me
  WHERE NOT rolsuper AND (rolcreatedb OR rolcreaterole OR has_database_privilege(current_database(), 'CREATE'))
  UNION ALL
  SELECT format('it is a member of %s', other.rolname) FROM pg_roles other, me
  WHERE NOT me.rolsuper AND other.oid <> me.oid AND pg_has_role(other.oid, 'MEMBER')
    AND (other.rolsuper OR other.rolname IN ('pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend'))
) powers
UNION ALL
SELECT format('the role %s bypasses row-level security, so `tenant_setting` does not confine it', current_user) FROM me
WHERE $1 AND (rolsuper OR rolbypassrls OR EXISTS (
  SELECT FROM tables WHERE relrowsecurity AND NOT relforcerowsecurity AND pg_has_role(relowner, 'USAGE')
))
