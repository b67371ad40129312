from item order by id
from item select name where id = 1
select * exclude (price) replace (id + 1 as id) from item order by all
select * rename (id as n) from item order by 1
select columns('id|name'), max(columns('id')) over () from item order by 1
select name, count(*) from item group by all order by all
select id from item qualify row_number() over (order by id) = 1
select [1, 2, 3][2:], [x + 1 for x in [1, 2] if x > 1], {'a':id, 'b': name}, map {1: 2}, {a: 1}.a from item order by id
select list_transform([1, 2], lambda x: x + 1), name.upper(), 'a'.concat('b'), 7 // 2, 2 ** 3, 1_000 from item order by id
select n: id + 1 from item order by n
select try_cast(name as integer), id::decimal(4, 1), '1'::varchar(3), {'a': 1}::struct(a integer) from item order by id
select * from range(2) t(a), unnest([1]) u(b), generate_series(1, 1) order by 1
select count(*) from item semi join tag on item_id = item.id
select count(*) from item asof join tag on item.id >= tag.id
select count(*) from item positional join tag
select id from item union all by name select 5 as id order by 1
select count(*) from item using sample 100 percent (bernoulli)
select count(*) from item tablesample reservoir(100 rows)
select arg_max(name, price), median(price), list(id order by id), histogram(id), quantile_cont(price, 0.5) from item
select extract(year from made), date_diff('day', made, made), made + interval 1 day, made + interval (id) day, strftime(made, '%Y') from item order by id
select * from (select item_id, label from tag) pivot (count(*) for label in ('a', 'b')) order by 1
select * from (select id, id as a, id as b from item) unpivot (v for k in (a, b)) order by 1, 2
select $$a$$, e'a\'b', '{"a": 1}'::json ->> 'a', name ilike 'N%', name similar to 'n.*' from main.item order by id
select id, name, from item order by id
select first_value(id ignore nulls) over (order by id) from item order by id limit 50%
table item
