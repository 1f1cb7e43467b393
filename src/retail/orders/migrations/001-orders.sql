-- older code: incompatible

create table orders (
  version  bigint not null,   -- the last one used up, by a refused event too
  epoch    bigint not null,
  steps    integer not null,  -- the length of its history
  awaited  integer not null,  -- how many of its SKUs have yet to be reserved
  id       text collate "C" primary key,
  status   text not null constraint order_status check (status in ('created', 'paid', 'fulfilled', 'cancelled')),
  stock    text not null constraint order_stock check (stock in ('pending', 'reserved', 'short', 'released', 'shipped')),
  branch   text collate "C" not null,
  email    text,
  lines    jsonb not null     -- [{sku, quantity}], with each quantity as a decimal string
) with (fillfactor = 80);

-- The events that applied to an order, in the order applied.
create table history (
  occurred_at  timestamptz not null,
  version      bigint not null,
  epoch        bigint not null,
  step         integer not null,
  order_id     text collate "C" not null,
  type         text not null,
  reason       text,
  primary key (order_id, step)
);
create index on history (occurred_at, order_id) where step = 1;

-- Stock's answers that were read before their order was. They count, and go, when it is created.
create table early_answers (
  order_id  text collate "C" primary key,
  types     jsonb not null
);
