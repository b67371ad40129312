create table customer (
    id integer primary key,
    name text not null,
    email text not null,
    country text not null
);
create table product (
    id integer primary key,
    name text not null,
    kind text not null check (kind in ('green', 'black', 'oolong', 'herbal')),
    price numeric not null,
    stock integer not null
);
create table purchase (
    id integer primary key,
    customer_id integer not null references customer (id),
    product_id integer not null references product (id),
    quantity integer not null,
    placed date not null,
    status text not null check (status in ('paid', 'shipped', 'refunded'))
);

insert into customer values
    (1, 'Ines Duarte', 'ines@example.com', 'Portugal'),
    (2, 'Kenji Mori', 'kenji@example.com', 'Japan'),
    (3, 'Amara Okafor', 'amara@example.com', 'Nigeria'),
    (4, 'Lars Nyström', 'lars@example.com', 'Sweden'),
    (5, 'Priya Nair', 'priya@example.com', 'India');

insert into product values
    (1, 'Sencha', 'green', 9.5, 120),
    (2, 'Dragon Well', 'green', 14.25, 8),
    (3, 'Assam', 'black', 7.75, 200),
    (4, 'Darjeeling First Flush', 'black', 18.5, 3),
    (5, 'Iron Goddess', 'oolong', 16, 45),
    (6, 'Rooibos', 'herbal', 6.25, 80);

insert into purchase values
    (101, 1, 1, 2, '2026-03-02', 'shipped'),
    (102, 2, 4, 5, '2026-03-04', 'shipped'),
    (103, 3, 5, 3, '2026-03-09', 'shipped'),
    (104, 4, 3, 4, '2026-03-11', 'refunded'),
    (105, 2, 2, 1, '2026-03-15', 'shipped'),
    (106, 5, 6, 6, '2026-03-18', 'shipped'),
    (107, 3, 2, 2, '2026-03-21', 'paid'),
    (108, 1, 5, 1, '2026-03-24', 'paid');
