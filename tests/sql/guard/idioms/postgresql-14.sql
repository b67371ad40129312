with recursive t (n) as (select 1 union all select n % 2 + 1 from t) cycle n set seen using path select n from t order by path
select id, upper(name) from item group by all id order by 1
with recursive t (n) as (select 1 union all select n + 1 from t where n < 2) search depth first by n set o select n from t order by o
