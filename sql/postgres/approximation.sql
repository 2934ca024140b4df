WITH sized AS (
  SELECT
    "id",
    "income",
    "history",
    "default",
    COUNT(*) OVER (PARTITION BY "income", "history") AS class_size,
    CAST(SUM(CAST(CASE WHEN "default" = 'yes' THEN 1 ELSE 0 END AS BIGINT)) OVER (PARTITION BY "income", "history") AS BIGINT) AS value_size
  FROM loans
)
SELECT
  "id",
  "income",
  "history",
  "default",
  CASE
    WHEN value_size * 5 >= class_size * 4
    THEN 'lower'
    WHEN value_size * 5 > class_size AND NOT (
      value_size * 5 >= class_size * 4
    )
    THEN 'boundary'
    WHEN NOT (
      value_size * 5 > class_size
    )
    THEN 'negative'
  END AS region
FROM sized
