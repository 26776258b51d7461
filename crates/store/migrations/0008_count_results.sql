-- The days counted the tests that were selected. They now count those that passed or failed, once
-- for each selection. A day that has lost selections to pruning cannot be counted again.

CREATE TABLE recounted AS
SELECT s.selected_at / 86400000000 AS day, s.product, count(*) AS selections,
       sum(coalesce(ran.tests, 0)) AS tests_run,
       sum(CASE WHEN d.json LIKE '%"full_run":true%' THEN coalesce(ran.tests, 0) ELSE 0 END) AS in_full_runs
FROM selections s
LEFT JOIN documents d ON d.digest = s.verdicts
LEFT JOIN (
    SELECT o.selection, count(DISTINCT r.test) AS tests
    FROM selections own JOIN outputs o ON o.selection = own.id JOIN results r ON r.output = o.id
    WHERE r.outcome NOT IN ('skip', 'not-run')
    AND (o.selected_at > 0 OR own.frame_key = '' AND EXISTS (SELECT 1 FROM batches b WHERE b.output = o.id))
    GROUP BY o.selection
) AS ran ON ran.selection = s.id
GROUP BY 1, 2;

-- Which of a full run's results had proof is not in any table, so the earlier figure is only capped.
UPDATE days
SET tests_run = r.tests_run,
    tests_skippable = CASE WHEN r.in_full_runs < days.tests_skippable THEN r.in_full_runs ELSE days.tests_skippable END
FROM recounted r
WHERE r.day = days.day AND r.product = days.product AND r.selections = days.selections;

DROP TABLE recounted;
