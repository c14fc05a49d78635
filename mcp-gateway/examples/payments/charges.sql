-- Made-up charges, of two tenants.
CREATE TABLE charges (id TEXT PRIMARY KEY, tenant TEXT, customer_id TEXT, status TEXT, amount INTEGER);
INSERT INTO charges VALUES
  ('ch_1', 'acme', 'cus_1', 'captured', 4200),
  ('ch_2', 'acme', 'cus_2', 'captured', 900),
  ('ch_3', 'globex', 'cus_1', 'captured', 1500);
