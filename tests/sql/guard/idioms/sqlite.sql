select [name], `id`, "price" from main.[ITEM] order by main.item.id
select name from item not indexed where id == 1
select id as 'one', id 'two' from item order by id limit 1, 1
select name glob 'n*', name not like 'x', id is 1, id is not 2, id notnull, id not null, name collate nocase from item order by id
select id from item where id is distinct from 2 order by id
with ids as (select item_id from tag) select id from item where id in ids order by id
select (1, 1, 'a') in tag
select j.key, j.value -> '$.a', j.value ->> 'a' from item, json_each('[{"a": 1}]') j order by item.id
select strftime('%Y', made), date(made, '+1 day'), julianday(made), printf('%d', id), iif(id > 1, 1, 0), x'41' from item order by id
select total(price), group_concat(name, ';'), count(*) filter (where id > 1), max(1, 2) from item
with a as (select * from b), b as (select 1) select * from a
with n (i) as (select 1 union all select i + 1 from n where i < 3) select * from n
values (1, 'a'), (2, 'b')
select item.id, item.name, count(*) from item join tag on item_id = item.id group by item.id order by 1
select rowid, name from item where rowid = 1
