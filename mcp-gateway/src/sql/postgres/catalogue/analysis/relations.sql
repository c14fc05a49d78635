-- Describes each relation with an id in $1, as JSON. A partition, and any table that inherits, goes by the name of its
-- topmost parent, which gives the same rows.
WITH RECURSIVE
ancestry (id, ancestor) AS (
  SELECT id, id FROM unnest($1::oid[]) id
  UNION
  SELECT id, inhparent FROM ancestry JOIN pg_inherits ON inhrelid = ancestor
),
kin (id, member) AS (
  SELECT * FROM ancestry
  UNION
  SELECT id, inhrelid FROM kin JOIN pg_inherits ON inhparent = member
),
-- The columns that each column's foreign keys lead to. One partition's key counts for the whole table.
referred (id, own_name, relation, name) AS (
  SELECT id, direct.* FROM kin, LATERAL (
    SELECT own.attname, confrelid, other.attname
    FROM pg_constraint
    CROSS JOIN unnest(conkey, confkey) pair (own, other)
    JOIN pg_attribute own ON own.attrelid = conrelid AND own.attnum = pair.own
    JOIN pg_attribute other ON other.attrelid = confrelid AND other.attnum = pair.other
    WHERE conrelid = member AND contype = 'f' AND conparentid = 0
    -- Without this, the planner would join the whole catalogue.
    OFFSET 0
  ) direct
  UNION
  SELECT id, own_name, further.* FROM referred, LATERAL (
    SELECT confrelid, other.attname
    FROM pg_constraint
    CROSS JOIN unnest(conkey, confkey) pair (own, other)
    JOIN pg_attribute own ON own.attrelid = conrelid AND own.attnum = pair.own
    JOIN pg_attribute other ON other.attrelid = confrelid AND other.attnum = pair.other
    WHERE conrelid = relation AND contype = 'f' AND conparentid = 0 AND own.attname = name
    UNION ALL
    SELECT inhparent, name FROM pg_inherits WHERE inhrelid = relation
  ) further
)
SELECT c.oid, json_build_object(
  'names', ARRAY(
    SELECT ancestor::regclass::text FROM ancestry
    WHERE id = c.oid AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = ancestor)
  ),
  'depends_on', ARRAY(
    SELECT relname FROM pg_class
    WHERE oid = ANY (ARRAY(SELECT ancestor FROM ancestry WHERE id = c.oid UNION SELECT relation FROM referred WHERE id = c.oid))
  ),
  'is_known', c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
    AND c.oid NOT IN ('pg_statistic'::regclass, 'pg_statistic_ext_data'::regclass, 'pg_largeobject'::regclass),
  'may_repeat_key', c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
  'definition', (SELECT ev_action::text FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '1'),
  'columns', ARRAY(
    SELECT json_build_object(
      'name', attname,
      'is_dropped', attisdropped,
      'is_in_key', EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND attnum = ANY (conkey)),
      'references', ARRAY(SELECT json_build_array(relation::regclass::text, name) FROM referred WHERE id = c.oid AND own_name = attname),
      'definition', (SELECT adbin::text FROM pg_attrdef WHERE adrelid = c.oid AND adnum = attnum AND attgenerated <> ''),
      'type', (SELECT CASE typtype WHEN 'e' THEN 'text'::regtype WHEN 'd' THEN typbasetype::regtype ELSE oid::regtype END::text FROM pg_type WHERE oid = atttypid),
      'is_deterministic', NOT EXISTS (SELECT FROM pg_collation WHERE oid = attcollation AND NOT collisdeterministic)
    )
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum
  )
)::text
FROM pg_class c WHERE c.oid = ANY ($1::oid[])
