-- Run on each table format, beside the corpus's and the SQL reader's own cases.

MERGE INTO dw.user_stats t USING ods.orders s ON t.user_id = s.user_id
WHEN NOT MATCHED AND s.status = 'paid' THEN INSERT (user_id, spend) VALUES (s.user_id, s.amount);

MERGE INTO dw.kv t USING (SELECT k, max(v) AS v FROM dw.kv GROUP BY k) s ON t.k = s.k
WHEN MATCHED THEN UPDATE SET k = s.k;

MERGE INTO dw.kv t USING dw.kv s ON t.k = s.v WHEN MATCHED THEN UPDATE SET v = s.v;

MERGE INTO dw.user_dim t USING dim.vip_users s ON t.user_id = s.user_id
WHEN MATCHED THEN UPDATE SET name = t.name, level = s.level
WHEN NOT MATCHED THEN INSERT (user_id, city) VALUES (s.user_id, 'unknown');

MERGE INTO dw.kv t USING fx s ON t.k = s.currency WHEN MATCHED AND s.rate = 0 THEN DELETE;

UPDATE dw.user_dim SET name = IF(level > 3, city, name);

UPDATE dw.kv SET k = 'a', v = 'b' WHERE v IS NULL;

UPDATE ods.users SET address.city = address.province, address.geo.lat = level;

MERGE INTO ods.users t USING dim.shops s ON t.user_id = s.owner_id
WHEN MATCHED THEN UPDATE SET t.address.city = md5(s.name), t.address.province = s.city;

MERGE INTO ods.users t USING dim.shops s ON t.user_id = s.owner_id
WHEN MATCHED THEN UPDATE SET address = named_struct(
  'city', s.city, 'province', s.name, 'geo', named_struct('lat', 1.0, 'lon', s.shop_id));
