select name from item where id in (1, 2) order by id desc limit 1 offset 1;
SeLeCt /* drop; it's :fine */ count(*) from item -- delete
select 'a; drop table item; --', '100%', 'at :noon' from item order by id
select i.name, t.label from item i left outer join tag as t on t.item_id = i.id and t.label <> 'x' order by 1, 2
select count(*) from item, tag where item.id = tag.item_id
select count(*) from (item a cross join tag b) left join item c on c.id = b.item_id
select count(*) from item natural join item j
select * from item join item j using (id) order by id
with a as (select id from item), b (n) as (select id + 1 from a) select max(n) from b
with recursive n (i) as (select 1 union all select i + 1 from n where i < 4) select sum(i) from n
with item as (select 7 as id) select id from item
select id from (with c as (select id from item) select * from c) d order by id
select id from item except select item_id from tag union select 9 order by 1
select id from item intersect select item_id from tag order by 1
select id, sum(price) over (partition by (id % 2) order by id rows between 1 preceding and current row) from item order by id
select rank() over w, lag(price, 1) over w from item window w as (order by id) order by id
select case when (price > 1) then (1) else (2) end, coalesce(nullif(name, ''), 'x') from item order by id
select cast(price as decimal(6, 1)), cast(id as char(3)), -id, - -id, id*-1, id<-1 from item order by id
select name from item where not (id between (1) and (2)) or name like ('n%') escape '!' order by id
select name from item i where exists (select 1 from tag where item_id = i.id) and id not in (select 9) order by id
select (select max(label) from tag where item_id = item.id) as label from item order by id
select name, count(distinct price) from item group by name having (count(*) > 0) order by (name)
select item.id, item.name, count(*) from item join tag on item_id = item.id group by item.id, item.name order by 1
select replace(upper(trim(name)), 'N', 'n'), substr(name, 1, 2), round(abs(price), 1) from item order by id
select id as updated, id as deleted, id as 顧客, 1.5e3, .5, 1. from item order by id
select count.* from item count order by 1
select i.id, abs(t.id) from item i left join tag t on t.item_id = i.id and t.item_id = i.price where i.id = 1
select abs(i.id), t.id from item i right join tag t on t.id = t.item_id where t.id = 2 order by 1
select i.* from item i order by i.id
select id from item where (id, name) in (select id, name from item) order by id
select count(*) from item where price is not null and made >= '2020-01-01' and id = -1
select id as date, name as comment, id as value, id as year, id as level, id as type, id as first from item order by 1
