WITH counts AS (
  SELECT
    "income",
    "history",
    "employment",
    "housing",
    "collateral",
    "term",
    "purpose",
    "default",
    COUNT(*) AS n
  FROM loans
  GROUP BY
    "income",
    "history",
    "employment",
    "housing",
    "collateral",
    "term",
    "purpose",
    "default"
), classes AS (
  SELECT
    CAST(SUM(n) AS BIGINT) AS size,
    MAX(n) AS majority_size
  FROM counts
  GROUP BY
    "income",
    "history",
    "employment",
    "housing",
    "collateral",
    "term",
    "purpose"
)
SELECT
  CAST(SUM(size) AS BIGINT) AS "rows",
  COUNT(*) AS classes,
  CAST(SUM(CASE WHEN majority_size >= size THEN size ELSE 0 END) AS BIGINT) AS positive,
  CAST(SUM(CASE WHEN NOT (
    majority_size >= size
  ) THEN size ELSE 0 END) AS BIGINT) AS conflicting,
  CAST(CAST(SUM(CASE WHEN majority_size >= size THEN size ELSE 0 END) AS BIGINT) AS DOUBLE) / CAST(SUM(size) AS BIGINT) AS gamma
FROM classes
